"""The cell of `baselines`: one data set, fitted by the aggregate and by each of its rivals."""

import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import jax.monitoring
import numpy as np
from scipy import fft, linalg

from pacjax.model import ensemble
from pacjax.model.activations import get_activation
from pacjax.model.observations import Observations
from pacjax.simulation import designs
from pacjax.simulation.trial import Trial, score
from pacjax.sweep.cells import Result, Seeds, Task, rounded
from pacjax.targets.drawing import Target, class_scale
from pacjax.targets.sobolev import CosineSeries, frequency_norms

PENALTIES = (10.0, 1.0, 0.1, 0.01)  # 1 is the prior's own.
PLAIN_STEPS = 2  # Times the steps that each penalty gets.
FROZEN_FREQUENCY = 1

Fitted = TypeVar("Fitted")


def timed(fit: Callable[[], Fitted]) -> tuple[Fitted, float]:
    """A fit and its CPU seconds. If it had to compile anything, a second run is timed instead."""
    events: list[str] = []

    def listen(event: str, duration_secs: float, **_: Any) -> None:
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        start = time.process_time()
        fitted = fit()
        if any("/compile/" in event for event in events):
            start = time.process_time()
            fitted = fit()
        return fitted, time.process_time() - start
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def gaussian_process(
    data: Observations, noise: float, smoothness: float, scale: float
) -> Callable[[np.ndarray], np.ndarray]:
    r"""The posterior mean under a Matérn kernel, whose size and length maximise the evidence.

    Its order is $r$, raised to the next of 1/2, 3/2 and 5/2, for which the kernel is elementary.
    A group mean has variance $\sigma^2/count$, so this is the fit to all n rows.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    order = next((nu for nu in (0.5, 1.5, 2.5) if nu >= smoothness), smoothness)
    kernel = kernels.ConstantKernel(1.0, (1e-4, 1e4)) * kernels.Matern(1.0, (1e-2, 1e2), order)
    seen = data.counts > 0
    variances = (noise / scale) ** 2 / data.counts[seen]
    model = GaussianProcessRegressor(kernel, alpha=np.maximum(variances, 1e-12))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A flat fit ends on a bound.
        model.fit(data.points[seen], data.means[seen, 0] / scale)
    return lambda x: scale * model.predict(x)


def linear_oracle(
    data: Observations, values: np.ndarray, noise: float, highest: float = np.inf
) -> CosineSeries:
    """The best linear estimator of a cosine series whose terms have known sizes and random signs.

    The sizes are those of the target's `values` on the design grid, so it is an oracle.
    Frequencies above `highest` are left out.
    """
    points, dim = data.points.shape
    shape = (round(points ** (1 / dim)),) * dim
    axes = tuple(range(1, dim + 1))
    transform = fft.dctn(np.eye(points).reshape(points, *shape), axes=axes, norm="ortho")
    basis = np.sqrt(points) * transform.reshape(points, points)
    sizes = np.abs(values @ basis) / points * (frequency_norms(shape).ravel() <= highest)
    root = np.sqrt(data.counts) / noise
    design = root[:, None] * basis * sizes
    factor = linalg.cho_factor(design.T @ design + np.eye(points))
    signs = linalg.cho_solve(factor, design.T @ (root * data.means[:, 0]))
    return CosineSeries((sizes * signs).reshape(shape))


def _networks(
    seeds: Seeds, trial: Trial, data: Observations, truth: Target, steps: int, restarts: int
) -> Result:
    from pacjax.estimators.erm import fit_erm

    model = data, trial.width, get_activation(trial.activation), trial.prior(), trial.beta
    (plain,), plain_seconds = timed(
        lambda: fit_erm(seeds.rng("plain"), *model, [0.0], PLAIN_STEPS * steps, restarts)
    )
    path, path_seconds = timed(
        lambda: fit_erm(seeds.rng("penalised"), *model, PENALTIES, steps, restarts)
    )
    x, values = designs.centred(trial.risk_points), truth(trial.risk_points)
    *risks, plain_risk = (np.mean((net.predict(x)[:, 0] - values) ** 2) for net in [*path, plain])
    chosen = int(np.argmin([network.mallows(trial.noise) for network in path]))
    return {
        "risk_erm": plain_risk,
        "risk_penalised": risks[chosen],
        "risk_penalised_oracle": min(risks),
        "penalty": PENALTIES[chosen],
        "squares_erm": plain.squares,
        "seconds_erm": plain_seconds,
        "seconds_penalised": path_seconds,
    }


def _linear_smoothers(trial: Trial, data: Observations, truth: Target) -> Result:
    import sklearn.gaussian_process  # noqa: F401  (Before the clock starts.)

    scale = class_scale(trial.target, trial.smoothness, trial.dim)
    on_design, values = truth((data.points + 1) / 2), truth(trial.risk_points)
    process, process_seconds = timed(
        lambda: gaussian_process(data, trial.noise, trial.smoothness, scale)
    )
    linear, linear_seconds = timed(lambda: linear_oracle(data, on_design, trial.noise))
    frozen = linear_oracle(data, on_design, trial.noise, FROZEN_FREQUENCY)
    return {
        "risk_gp": np.mean((process(designs.centred(trial.risk_points)) - values) ** 2),
        "risk_oracle": np.mean((linear(trial.risk_points) - values) ** 2),
        "risk_frozen": np.mean((frozen(trial.risk_points) - values) ** 2),
        "seconds_gp": process_seconds,
        "seconds_oracle": linear_seconds,
    }


def compute(seeds: Seeds, steps: int, restarts: int, **settings: Any) -> Result:
    """Every estimator's risk and CPU time on one data set."""
    trial = Trial.from_settings(settings)
    truth = trial.truth(seeds)
    data = trial.observe(seeds, truth)
    (posterior, diagnostics), seconds = timed(lambda: trial.fit(seeds, data))
    draws = [layer.reshape(-1, *layer.shape[2:]) for layer in (posterior.hidden, posterior.output)]
    x = designs.centred(trial.risk_points)
    centre, variance = ensemble.moments(draws[0], draws[1], x, posterior.activation)
    rivals = {
        # The risk of one draw, averaged over the draws.
        "risk_draw": np.mean((centre[:, 0] - truth(trial.risk_points)) ** 2 + variance[:, 0]),
        "squares": data.counts @ (data.means - posterior.mean(data.points))[:, 0] ** 2,
        "seconds_aggregate": seconds,
        **_networks(seeds, trial, data, truth, steps, restarts),
        **_linear_smoothers(trial, data, truth),
    }
    digits = {name: 3 if name.startswith("seconds") else 6 for name in rivals}
    kept = {name: rounded(value, digits[name]) for name, value in rivals.items()}
    return score(trial, truth, data, posterior, diagnostics) | kept


# Plain ERM is left out: it has no unique minimiser, and rounding decides where Adam ends.
TASK = Task(
    "baselines",
    1,
    compute,
    verify={
        "risk": "risk_error",
        "risk_oracle": 1e-4,
        "risk_frozen": 1e-4,
        "risk_gp": 0.02,
        "risk_penalised_oracle": 0.25,
    },
)
