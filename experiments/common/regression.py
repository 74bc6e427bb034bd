"""The regression cell: simulate one data set, fit the Gibbs aggregate, and measure its risk."""

import dataclasses
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacjax.errors import TheoremWarning, UsageError, check_count
from pacjax.estimators import ensemble
from pacjax.estimators.gibbs import Posterior, fit_gibbs, fit_random_features
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations
from pacjax.sampling import settings as sampling
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task
from pacjax.targets.classes import TargetClass
from pacjax.targets.drawing import Target, class_scale, draw_target
from pacjax.targets.sobolev import CosineSeries
from pacjax_experiments.common import simulation

_SAMPLER = ("kernel", "chains", "warmup", "draws", "effort")
_BATCHES = 4  # Of each chain, for the Monte Carlo error of the risk.
_CURVE_POINTS = 160


def sampler_settings(settings: Settings) -> dict[str, Any]:
    """The part of an experiment's settings that sampler.toml declares."""
    return {name: getattr(settings, name) for name in _SAMPLER}


def temperature(noise: float, beta: float | None = None) -> float:
    r"""$4\sigma^2$ unless `beta` is given. A lower one runs, with a warning."""
    if beta is not None and beta < 4 * noise**2 * (1 - 1e-12):
        warnings.warn(
            f"beta = {beta:g} is below 4σ² = {4 * noise**2:g}, so the theorem does not cover it.",
            TheoremWarning,
            stacklevel=2,
        )
    return 4 * noise**2 if beta is None else beta


def rounded(values: Any, digits: int = 6) -> Any:
    """Fewer digits keep the published store small. An infinite R-hat becomes None."""
    if np.ndim(values):
        return [rounded(value, digits) for value in values]
    return None if values == math.inf else float(f"{values:.{digits}g}")


@dataclass(frozen=True)
class Regression:
    """The settings of one fit. Fields left at None follow the rules of `simulation`."""

    target: TargetClass
    dim: int
    smoothness: float
    n: int
    width: int
    replicate: int
    activation: str = "tanh"
    noise: float = 1.0
    beta: float = 4.0
    draw: int | None = None  # Which function of the class; by default one for each replicate.
    side: int | None = None  # Of the design grid.
    design: str | None = None  # "distinct": n uniform points in place of the grid.
    hidden: str | None = None  # "prior": the hidden layer stays at a prior draw.
    rho1: float | None = None
    rho2: float | None = None
    curve: bool | None = None  # Also keep the fit along one line, for a figure.
    kernel: str | None = None
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    effort: float | None = None

    @property
    def sampler(self) -> sampling.Sampler:
        """How the posterior is sampled."""
        given = {name: getattr(self, name) for name in _SAMPLER}
        return sampling.Sampler(**{k: v for k, v in given.items() if v is not None})

    @property
    def grid_side(self) -> int:
        """Design points along each axis."""
        return self.side or simulation.grid_side(self.width, self.dim)

    @property
    def risk_points(self) -> np.ndarray:
        """Where the risk is measured."""
        return simulation.risk_points(self.dim, self.grid_side)

    def prior(self) -> Prior:
        """It depends on the class and the width, never on the drawn target or the data."""
        rho1 = self.rho1 or simulation.default_rho1(self.width, self.dim)
        if self.rho2:
            return Prior(rho1, self.rho2)
        scale = class_scale(self.target, self.smoothness, self.dim)
        return Prior(rho1, simulation.default_rho2(self.width, scale))

    def truth(self, seeds: Seeds) -> Target:
        """The same function at every n and in every arm."""
        index = self.replicate if self.draw is None else self.draw
        rng = seeds.shared("target", self.target, self.dim, self.smoothness, index)
        return draw_target(self.target, self.smoothness, self.dim, rng)

    def observe(self, seeds: Seeds, truth: Target) -> Observations:
        """Fits that differ only in width, prior or estimator see the same noise on one grid."""
        rng = seeds.shared("noise", self.target, self.dim, self.smoothness, self.n, self.replicate)
        if self.design == "distinct":
            design = rng.uniform(size=(self.n, self.dim)), np.ones(self.n)
        else:
            design = simulation.grouped_design(self.n, self.grid_side, self.dim)
        return simulation.simulate(rng, truth, *design, self.noise)

    def fit(self, seeds: Seeds, data: Observations) -> tuple[Posterior, Diagnostics | None]:
        """The diagnostics are None where the posterior is exact."""
        model = data, self.width, get_activation(self.activation), self.prior(), self.beta
        if self.hidden == "prior":
            return fit_random_features(seeds.rng(), *model), None
        return fit_gibbs(seeds.rng(), *model, self.sampler)

    def cost(self) -> Cost:
        """Also refuses a fit beyond the limits."""
        check_count("n", self.n, most=simulation.MAX_N)
        check_count(f"The width at n = {self.n}", self.width, most=sampling.MAX_WIDTH)
        points = self.n if self.design == "distinct" else self.grid_side**self.dim
        if points > simulation.MAX_POINTS:
            raise UsageError(
                f"The design would have {points} points, beyond the limit of "
                f"{simulation.MAX_POINTS}. Use a smaller grid."
            )
        sampler = self.sampler
        sampling.check_size(self.width, points, self.dim + 1, sampler)
        sweep = sampling.sweep_seconds(self.width, points)
        length = (sampler.warmup or sampling.DEFAULT_WARMUP) + (
            sampler.draws or sampling.DEFAULT_DRAWS
        )
        seconds = (
            sampler.chains * length * sampling.sweeps_per_iteration(self.width, points) * sweep
        )
        if sampler.draws is None:  # Measured: chains grow once n/β passes about 3e8.
            seconds = min(seconds * max(1.0, self.n / self.beta / 3e8) ** 0.7, sampler.effort)
        return Cost(
            0.02 if self.hidden == "prior" else 0.05 + seconds,
            sampling.megabytes(self.width, points, self.dim + 1, sampler),
            f"{self.activation} {self.dim} {self.width} {points} {self.hidden}",
        )

    def cell(self, labels: Mapping[str, Any], task: Task | None = None, **more: Any) -> Cell:
        """This fit as a cell. Another `task` gets the fields, and `more`, as its settings."""
        return Cell(task or TASK, {**vars(self), **more}, labels, self.cost())


def health(diagnostics: Diagnostics | None) -> Result:
    """The columns on convergence that every sampled cell has."""
    if diagnostics is None:
        return {"converged": True}
    kept = ("rhat", "rhat_mean", "rhat_potential", "ess_min")
    figures = dataclasses.asdict(diagnostics)
    return {
        **{name: rounded(figures[name], 5) for name in kept},
        "iterations": diagnostics.iterations,
        "converged": diagnostics.converged,
    }


def risk_of(posterior: Posterior, points: np.ndarray, truth: np.ndarray) -> Result:
    """The aggregate's risk over points of the unit cube, with its Monte Carlo error.

    `risk_corrected` is the product of the errors of independent chains, in which Monte Carlo noise
    averages to zero.
    """
    chains, draws = posterior.hidden.shape[:2]
    batches = np.array_split(np.arange(draws), min(_BATCHES, draws))
    x, shares = simulation.centred(points), np.array([len(batch) / draws for batch in batches])
    means = [
        ensemble.moments(hidden[batch], output[batch], x, posterior.activation)[0][:, 0]
        for hidden, output in zip(posterior.hidden, posterior.output_mean, strict=True)
        for batch in batches
    ]
    errors = np.array(means) - truth
    by_chain = shares @ errors.reshape(chains, len(batches), -1)
    error = by_chain.mean(axis=0)
    result = {"risk": rounded(np.mean(error**2))}
    if len(errors) > 1:
        linear = 2 * np.std(errors @ error / len(error), ddof=1) / math.sqrt(len(errors))
        quadratic = np.mean(np.var(errors, axis=0, ddof=1)) / len(errors)
        result["risk_error"] = rounded(math.hypot(linear, quadratic), 3)
    if chains > 1:
        products = by_chain @ by_chain.T / len(error)
        result["risk_corrected"] = rounded(np.mean(products[np.triu_indices(chains, 1)]))
    return result


def _curve(fit: Regression, truth: Target, data: Observations, posterior: Posterior) -> Result:
    """Along the first axis, through the middle of the grid. Errors are kept, being so small."""
    middle = (fit.grid_side // 2 + 0.5) / fit.grid_side
    line = np.full((_CURVE_POINTS, fit.dim), middle)
    line[:, 0] = np.linspace(0, 1, _CURVE_POINTS)
    points, x = (data.points + 1) / 2, simulation.centred(line)
    seen = np.isclose(points[:, 1:], middle).all(axis=1) & (data.counts > 0)
    return {
        "line_target": rounded(truth(line)),
        "line_error": rounded(posterior.mean(x)[:, 0] - truth(line), 3),
        "line_std": rounded(posterior.std(x)[:, 0], 3),
        "data_x": rounded(points[seen, 0], 4),
        "data_error": rounded((data.means[:, 0] - truth(points))[seen], 3),
    }


def score(
    fit: Regression,
    truth: Target,
    data: Observations,
    posterior: Posterior,
    diagnostics: Diagnostics | None,
) -> Result:
    """The risks and the health of a finished fit."""
    result = risk_of(posterior, fit.risk_points, truth(fit.risk_points))
    on_design = posterior.mean(data.points)[:, 0] - truth((data.points + 1) / 2)
    result["risk_design"] = rounded(np.average(on_design**2, weights=data.counts))
    if isinstance(truth.function, CosineSeries):
        result["risk_linear"] = rounded(truth.function.linear_risk(fit.n, fit.noise))
    return result | health(diagnostics) | (_curve(fit, truth, data, posterior) if fit.curve else {})


def compute(seeds: Seeds, **settings: Any) -> Result:
    """One cell."""
    fit = Regression(**settings)
    truth = fit.truth(seeds)
    data = fit.observe(seeds, truth)
    return score(fit, truth, data, *fit.fit(seeds, data))


TASK = Task("regression", 1, compute, verify={"risk": "risk_error", "risk_linear": 1e-5})
