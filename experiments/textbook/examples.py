"""Twelve known rates. Each function can be given to `pacjax.simulate` as it stands."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import isotonic_regression, linear_sum_assignment
from scipy.stats import norm, qmc


def sample_mean(n: int, rng: Generator, heavy: bool = False) -> float:
    """The squared error of a mean. Pareto data of index 1.5 have a mean, but no variance."""
    data = rng.pareto(1.5, n) if heavy else rng.normal(2, 1, n)
    return (data.mean() - 2) ** 2


def maximum(n: int, rng: Generator, moments: bool = False) -> float:
    """The squared error in the upper end of a uniform law, by the maximum or twice the mean."""
    data = rng.uniform(size=n)
    return ((2 * data.mean() if moments else data.max()) - 1) ** 2


def histogram(n: int, rng: Generator, power: float = 1 / 3) -> float:
    """The integrated squared error of 2 n^power bins, for the density 2x on [0, 1]."""
    bins = round(2 * n**power)
    heights, edges = np.histogram(np.sqrt(rng.uniform(size=n)), bins, (0, 1), density=True)
    within_bins = 1 / (3 * bins**2)
    return np.mean((heights - (edges[:-1] + edges[1:])) ** 2) + within_bins


def kernel_density(n: int, rng: Generator, jump: bool = False) -> float:
    """The integrated squared error on a fine grid. A half-normal density jumps at zero."""
    data, step, bandwidth = rng.normal(size=n), 0.004, 0.5 * n ** (-1 / 5)
    counts, edges = np.histogram(np.abs(data) if jump else data, 3000, (-6, 6))
    estimate = gaussian_filter1d(counts / (n * step), bandwidth / step)
    x = edges[:-1] + step / 2
    truth = norm.pdf(x) * (2 * (x > 0) if jump else 1)
    return np.sum((estimate - truth) ** 2) * step


def neighbours(n: int, rng: Generator, k: int | None = None) -> float:
    """The squared error of k = √n neighbours at the tip of the cone |x|, in two dimensions."""
    distances = np.hypot(*rng.uniform(-1, 1, (2, n)))
    y = distances + rng.normal(size=n)
    k = k or round(n**0.5)
    return y[np.argpartition(distances, k - 1)[:k]].mean() ** 2


def isotonic(n: int, rng: Generator, slope: float = 1) -> float:
    """The squared error of a monotone fit to a noisy line, at the middle of the design."""
    truth = slope * np.linspace(-1, 1, n)
    fit = isotonic_regression(truth + rng.normal(0, 0.5, n)).x
    return (fit[n // 2] - truth[n // 2]) ** 2


def wasserstein(n: int, rng: Generator, dim: int = 3) -> float:
    """The Wasserstein-1 distance between two uniform samples, on a torus to avoid edges."""
    gaps = np.abs(rng.uniform(size=(dim, n, 1)) - rng.uniform(size=(dim, 1, n)))
    costs = np.linalg.norm(np.minimum(gaps, 1 - gaps), axis=0)
    return costs[linear_sum_assignment(costs)].mean()


def distribution(n: int, rng: Generator, bins: int | None = None) -> float:
    """The largest error of the empirical distribution function of uniform data."""
    data = np.sort(rng.uniform(size=n))
    data = np.ceil(data * bins) / bins if bins else data
    gaps = data - np.arange(n) / n
    return max(gaps.max(), 1 / n - gaps.min())


def sobol(n: int, rng: Generator, jump: bool = False) -> float:
    """The error of an integral over the unit square, where n is a power of two.

    The scrambling is Owen's nested one. SciPy's has the same variance, but owes it to rare draws.
    """
    digits = (n * qmc.Sobol(2, scramble=False).random(n)).astype(int)
    for place in range(n.bit_length() - 1):
        flips = rng.integers(2, size=(n >> (place + 1), 2))
        digits ^= np.take_along_axis(flips, digits >> (place + 1), axis=0) << place
    x, y = (digits + rng.uniform(size=(n, 2))).T / n
    return abs(np.mean(x**2 + y**2 < 1) - np.pi / 4 if jump else np.mean(x * y) - 1 / 4)


def euler_maruyama(h: float, rng: Generator, milstein: bool = False) -> float:
    """The absolute error at time 1 for dX = X dW with the step h, averaged over 100 paths."""
    moves = rng.normal(0, h**0.5, (round(1 / h), 100))
    factors = 1 + moves + ((moves**2 - h) / 2 if milstein else 0)
    return np.abs(factors.prod(axis=0) - np.exp(moves.sum(axis=0) - 1 / 2)).mean()


def simpson(n: int, rng: Generator, root: bool = False) -> float:
    """The error of Simpson's rule with an even number n of intervals, for exp x or √x."""
    x = np.linspace(0, 1, n + 1)
    y, exact = (np.sqrt(x), 2 / 3) if root else (np.exp(x), np.e - 1)
    return abs(np.sum(y[:-1:2] + 4 * y[1::2] + y[2::2]) / (3 * n) - exact)


def gradient(n: int, rng: Generator, averaged: bool = True) -> float:
    """The squared distance to the minimum of a quadratic, after n noisy steps of fixed length."""
    curvatures = np.linspace(1, 2, 100)
    point, total = np.ones(100), np.zeros(100)
    for noise in rng.normal(size=(n, 100)):
        point -= 0.4 * (curvatures * point + noise)
        total += point
    return np.sum((total / n if averaged else point) ** 2)


class Example(NamedTuple):
    """`miss` holds the parameters of the near miss, and `test` the arguments of `rate_test`."""

    trial: Callable[..., float]
    title: str
    axes: tuple[str, str]
    words: tuple[str, str]  # For the known rate, and for the near miss.
    miss: dict[str, Any]
    sizes: Sequence[float]
    replicates: int
    test: dict[str, Any]
    seconds: float  # For one replicate at the largest size.

    @property
    def random(self) -> bool:
        """A method without randomness needs one replicate, whatever is asked for."""
        return self.replicates > 1

    @property
    def rate(self) -> str:
        """The known slope as a fraction."""
        return str(Fraction(self.test["theory"]).limit_denominator(10)).replace("-", "−")


def _powers(base: float, first: int, last: int) -> list[float]:
    return [base**power for power in range(first, last + 1)]


_N, _MSE, _MISE = "sample size", "mean squared error", "mean integrated squared error"
# fmt: off
_TABLE = [
    Example(sample_mean, "Sample mean", (_N, "median squared error"),
            ("normal data", "Pareto data"), {"heavy": True},
            _powers(4, 3, 8), 3000, {"theory": -1, "summary": "median"}, 1.5e-3),
    Example(maximum, "Uniform endpoint", (_N, _MSE),
            ("maximum", "twice the mean"), {"moments": True},
            _powers(4, 3, 8), 600, {"theory": -2}, 4e-4),
    Example(histogram, "Histogram", (_N, _MISE),
            ("cube-root rule", "square-root rule"), {"power": 1 / 2},
            _powers(4, 4, 9), 200, {"theory": -2 / 3}, 4e-3),
    Example(kernel_density, "Kernel density", (_N, _MISE),
            ("smooth", "with a jump"), {"jump": True},
            _powers(4, 5, 9), 300, {"theory": -4 / 5}, 6e-3),
    Example(neighbours, "Nearest neighbours", (_N, _MSE),
            ("k = √n", "k = 1"), {"k": 1},
            _powers(4, 2, 7), 2000, {"theory": -1 / 2}, 1e-3),
    Example(isotonic, "Isotonic regression", (_N, _MSE),
            ("rising target", "flat target"), {"slope": 0},
            _powers(4, 3, 7), 1800, {"theory": -2 / 3}, 6e-4),
    Example(wasserstein, "Empirical measure", (_N, "mean Wasserstein distance"),
            ("3 dimensions", "1 dimension"), {"dim": 1},
            _powers(2, 5, 9), 130, {"theory": -1 / 3}, 2e-2),
    Example(distribution, "Distribution function", (_N, "mean largest error"),
            ("exact data", "data in 5 bins"), {"bins": 5},
            _powers(4, 4, 8), 400, {"theory": -1 / 2}, 1e-3),
    Example(sobol, "Sobol points", ("points", "root mean squared error"),
            ("smooth", "with a jump"), {"jump": True},
            _powers(4, 2, 6), 400, {"theory": -3 / 2, "summary": "rms", "log_power": 1 / 2}, 1e-3),
    Example(euler_maruyama, "Diffusion paths", ("time step", "mean absolute error"),
            ("Euler–Maruyama", "Milstein"), {"milstein": True},
            _powers(1 / 2, 4, 10), 200, {"theory": 1 / 2, "size": "h"}, 2e-3),
    Example(simpson, "Simpson's rule", ("intervals", "absolute error"),
            ("exp x", "√x"), {"root": True},
            _powers(2, 2, 7), 1, {"theory": -4}, 1e-4),
    Example(gradient, "Stochastic gradient", ("steps", _MSE),
            ("averaged", "last iterate"), {"averaged": False},
            _powers(2, 6, 12), 60, {"theory": -1}, 2e-2),
]
# fmt: on
EXAMPLES = {each.trial.__name__.replace("_", "-"): each for each in _TABLE}
