"""The targets of `layers`, and the risk of each method. `risk` can be given to `simulate`."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import ndtr
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from pacjax.estimators.deep_gibbs import fit_deep
from pacjax.estimators.tabular import Trees, fit_boosting
from pacjax.model import deep
from pacjax.model.activations import ACTIVATIONS
from pacjax.sampling.deep_chains import Length
from pacjax.sampling.deep_potentials import Rows
from pacjax.sampling.diagnostics import worst_rhat
from pacjax.targets.sobolev import CosineSeries, sobolev

NOISE = 0.5
DEPTHS = {"one": 1, "two": 2, "three": 3, "waist": 3, "fixed": 2}  # Hidden layers.
_TERMS, _TEST_POINTS, _PROBES = 256, 2048, 16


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


def layer_sizes(n: int, dim: int, depth: int) -> tuple[int, ...]:
    """The inputs, and equal hidden layers that have about 4 (dim + 4) n^(1/3) weights in all."""
    aim = 4 * (dim + 4) * n ** (1 / 3)
    choices = ((dim, *[width] * depth) for width in range(2, round(aim)))
    return min(choices, key=lambda sizes: abs(deep.Architecture(sizes, ()).weights - aim))


def _network(
    rng: Generator, x: np.ndarray, y: np.ndarray, method: str, iterations: int
) -> np.ndarray:
    """Two chains of draws of the network, at the rows of x that have no response."""
    n, sizes = len(y), layer_sizes(len(y), x.shape[1], DEPTHS[method])
    net, medians = deep.model(sizes, (ACTIVATIONS["tanh"],), (None, None, 4 * NOISE**2))
    if method == "fixed":  # The first layer is drawn from the prior, at its median scales.
        sums = x @ rng.normal(0, medians.rho1, sizes[:2]) + rng.normal(0, medians.bias, sizes[1])
        x, net = np.tanh(sums), replace(net, sizes=sizes[1:])
        medians = medians._replace(rho1=sizes[1] ** -0.5)  # As a second layer has.
    net = net if method == "waist" else replace(net, learned=net.learned - {"waist"})
    # The scales go on settling after the warm-up, so the first draws are dropped too.
    length = Length(2, 2 * iterations // 5, 3 * iterations // 5, stride=max(1, iterations // 200))
    posterior = fit_deep(rng, Rows(x[:n], y, *np.ones((2, n))), net, medians, length)[0]
    draws = posterior.functions(x[n:])[..., 0]
    return draws[:, draws.shape[1] // 6 :]


def _best_process(x: np.ndarray, y: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The posterior mean, with the Matérn order, length and size that come nearest to the truth."""

    def fitted(logs: np.ndarray, order: float) -> np.ndarray:
        model = KernelRidge(math.exp(logs[1]), kernel=Matern(math.exp(logs[0]), nu=order))
        return np.asarray(model.fit(x[: len(y)], y).predict(x[len(y) :]))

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
    n: int, rng: Generator, target: str, dim: int, method: str, iterations: int = 400
) -> dict[str, float]:
    """The mean squared distance from the target at new points. A larger n adds to the same rows."""
    function, (of_x, of_noise, own) = make_target(target, dim), rng.spawn(3)
    new, x = np.split(of_x.uniform(size=(_TEST_POINTS + n, dim)), [_TEST_POINTS])
    y, truth = function(x) + NOISE * of_noise.normal(size=n), function(new)
    x, facts = math.sqrt(12) * (np.vstack([x, new]) - 0.5), {}
    if method == "process":
        predicted = _best_process(x, y, truth)
    elif method == "boosting":
        predicted = fit_boosting(own, x[:n], y, np.ones(n), Trees((2, 4, 7), 300, 5, 64))(x[n:])
    else:
        draws = _network(own, x, y, method, iterations)
        predicted, (first, second) = draws.mean(axis=(0, 1)), draws.mean(axis=1) - truth
        # The chains' own noise cancels in the product of their errors.
        facts = {
            "risk_corrected": np.mean(first * second),
            "rhat": worst_rhat(draws[..., :_PROBES]),
        }
    return {"risk": float(np.mean((predicted - truth) ** 2)), **facts}
