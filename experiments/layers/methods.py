"""The targets of `layers`, and the risk of each method. `risk` can be given to `simulate`."""

import math
from collections.abc import Callable

import jax
import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import ndtr
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from pacjax.estimators.tabular import Trees, fit_boosting
from pacjax.targets.sobolev import CosineSeries, sobolev
from pacjax_experiments.layers import networks

NOISE = 0.5
BETA = 4 * NOISE**2
DEPTHS = {"one": 1, "two": 2, "three": 3, "fixed": 2}  # Hidden layers.
_TERMS, _TEST_POINTS = 256, 2048


def make_target(target: str, dim: int) -> Callable[[np.ndarray], np.ndarray]:
    """A fixed function on the unit cube, with the mean 0 and the variance 1."""
    rng = np.random.default_rng(0)
    terms = np.arange(1, _TERMS + 1) ** -1.5 * rng.choice([-1.0, 1.0], _TERMS)
    rough = CosineSeries(np.append(0, terms))  # On the edge of the Sobolev class of order 1.

    def composition(x: np.ndarray) -> np.ndarray:
        u = 2 * x - 1
        products = np.sum(u[:, :-1:2] * u[:, 1::2], axis=1, keepdims=True)
        return rough(ndtr(3 * products / math.sqrt(dim // 2)))  # Its argument is nearly uniform.

    function = sobolev(2, dim, rng) if target == "sobolev" else composition
    values = function(rng.uniform(size=(_TEST_POINTS, dim)))
    return lambda x: (function(x) - values.mean()) / values.std()


def _best_process(x: np.ndarray, y: np.ndarray, new: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The posterior mean, with the Matérn order, length and size that come nearest to the truth."""

    def fitted(logs: np.ndarray, order: float) -> np.ndarray:
        model = KernelRidge(math.exp(logs[1]), kernel=Matern(math.exp(logs[0]), nu=order))
        return np.asarray(model.fit(x, y).predict(new))

    def log_risk(logs: np.ndarray, order: float) -> float:
        return math.log(np.mean((fitted(logs, order) - truth) ** 2))

    start, found = np.array([1.0, -2.0]), {}
    for order in (np.inf, 2.5, 1.5, 0.5):
        options = {"initial_simplex": start + np.eye(3, 2), "xatol": 0.5, "fatol": 0.005}
        bounds = [(-2, 5), (-12, 4)]
        found[order] = minimize(
            log_risk, start, order, "Nelder-Mead", bounds=bounds, options=options
        )
        start = found[order].x.clip(max=3)
    best = min(found, key=lambda order: found[order].fun)
    return fitted(found[best].x, best)


def risk(
    n: int, rng: Generator, target: str, dim: int, method: str, iterations: int = 1800
) -> dict[str, float]:
    """The mean squared distance from the target at new points. A larger n adds to the same rows."""
    function, (of_x, of_noise, own) = make_target(target, dim), rng.spawn(3)
    new, x = np.split(of_x.uniform(size=(_TEST_POINTS + n, dim)), [_TEST_POINTS])
    y, truth = function(x) + NOISE * of_noise.normal(size=n), function(new)
    x, new, facts = math.sqrt(12) * (x - 0.5), math.sqrt(12) * (new - 0.5), dict[str, float]()
    with jax.enable_x64(False):
        start, key = jax.random.split(jax.random.key(own.integers(2**31)))
        if method == "process":
            fits = [_best_process(x, y, new, truth)]
        elif method == "boosting":
            fits = [fit_boosting(own, x, y, np.ones(n), Trees((2, 4, 7), 300, 5, 64))(new)]
        elif method == "trained":
            laws = (networks.posterior(x, y, depth, BETA) for depth in (2, 3))
            fits = [fit for law in laws for fit in np.asarray(networks.trained(key, law, new))]
        else:
            law = networks.posterior(x, y, DEPTHS[method], BETA)
            if method == "fixed":
                law, new = networks.with_fixed_first(start, law, new)
            mean, facts = networks.aggregate(key, law, new, iterations)
            fits, facts["width"] = [mean], law.widths[-1]
    return {"risk": float(np.mean((fits - truth) ** 2, axis=1).min()), **facts}
