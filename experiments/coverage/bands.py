"""One credible band on one data set. `band` can be given to `pacjax.simulate`."""

import warnings

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning

from pacjax import GibbsRegressor
from pacjax.simulation.data import centred, known_of
from pacjax.simulation.priors import rule
from pacjax.targets.classes import get_target
from pacjax.targets.sobolev import CosineSeries, edge_sizes
from pacjax.theory.temperatures import GAUSSIAN_RATIO

LEVEL = 0.9
ORDERS = {"rougher": 0.5, "matched": 1.0, "smoother": 2.0}  # The prior is made for the order 1.
_WIDTH, _POINTS = 32, 128


def _fixed_scales(n: int) -> tuple[float, float]:
    """For the order 1 and σ = 1. All truths and temperatures share them."""
    given = {"n": n, "noise": 1.0, "width": _WIDTH, "beta": GAUSSIAN_RATIO}
    return rule(known_of(get_target("sobolev"), smoothness=1, dim=1, **given))


def _draw_truth(rng: Generator, truth: str, n: int, x: np.ndarray) -> np.ndarray:
    """Series of all orders share their first two terms, so that only their roughness differs."""
    if truth in ORDERS:
        sizes = edge_sizes(1, 1)
        sizes = sizes * np.arange(len(sizes)).clip(1) ** (1 - ORDERS[truth])
        return CosineSeries(sizes * rng.choice([-1.0, 1.0], len(sizes)))(x)
    rho1, rho2 = _fixed_scales(n)
    bias, slope, output = rng.normal(0, [[rho1], [rho1], [rho2]], (3, _WIDTH))
    return np.asarray(np.tanh(bias + centred(x) * slope) @ output)


def band(n: int, rng: Generator, truth: str, learned: bool, beta: float) -> dict[str, float]:
    """Whether the band holds the truth at one random point of the design, and its mean length."""
    rng = np.random.default_rng([n, int(rng.integers(2**63))])  # Sizes are independent too.
    x, counts = (np.arange(_POINTS)[:, None] + 0.5) / _POINTS, np.full(_POINTS, n / _POINTS)
    values, point = _draw_truth(rng, truth, n, x), rng.integers(_POINTS)
    means = values + rng.normal(0, counts**-0.5)
    rho1, rho2 = (None, None) if learned else _fixed_scales(n)
    sampler: dict = {"kernel": "units", "effort": 4, "random_state": rng}
    model = GibbsRegressor(_WIDTH, rho1=rho1, rho2=rho2, beta=beta, **sampler)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(centred(x), means, sample_weight=counts)
    low, high = model.predict_interval(centred(x), LEVEL, of="mean")
    covered = ((low < values) & (values < high))[point]
    return {"covered": covered, "length": np.mean(high - low), "rhat": model.diagnostics_["rhat"]}
