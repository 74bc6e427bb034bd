"""The law of a new response: an equal mixture with one component for each draw.

The draws run along the first axis of `centres` and `sigmas`, which broadcast together. Components
have Student's law with `freedom` degrees, which is normal if those are infinite.
"""

from collections.abc import Callable

import numpy as np
from scipy import stats
from scipy.optimize.elementwise import find_root
from scipy.special import logsumexp, ndtr, stdtr, stdtrit

_STEP, _REACH = 1e-3, 16  # Of the table of a distribution function, in asinh of its argument.


def log_density(
    y: np.ndarray, centres: np.ndarray, sigmas: np.ndarray, freedom: float
) -> np.ndarray:
    """The log density of each row of `y`, with its outputs together."""
    each = stats.t.logpdf((y - centres) / sigmas, freedom) - np.log(sigmas)
    return np.asarray(logsumexp(each.sum(axis=-1), axis=0) - np.log(len(centres)))


def _distribution(freedom: float) -> Callable[[np.ndarray], np.ndarray]:
    """Student's is slow to compute, so it is read from a table, to seven digits."""
    if freedom == np.inf:
        return ndtr
    table = stdtr(freedom, np.sinh(np.arange(-_REACH, _REACH + 2 * _STEP, _STEP)))

    def look_up(z: np.ndarray) -> np.ndarray:
        place = (np.arcsinh(z).clip(-_REACH, _REACH) + _REACH) / _STEP
        below = place.astype(int)
        return np.asarray(table[below] + (place - below) * np.diff(table)[below])

    return look_up


def quantile(chance: float, centres: np.ndarray, sigmas: np.ndarray, freedom: float) -> np.ndarray:
    """The quantile of each output at each point."""
    means, widths = (a.reshape(len(centres), -1) for a in np.broadcast_arrays(centres, sigmas))
    own, below = means + widths * stdtrit(freedom, chance), _distribution(freedom)

    def excess(y: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.asarray(below((y - means[:, which]) / widths[:, which]).mean(axis=0) - chance)

    bracket = (own - widths).min(axis=0), (own + widths).max(axis=0)
    found = find_root(excess, bracket, args=(np.arange(own.shape[1]),), tolerances={"fatol": 1e-12})
    return np.asarray(found.x).reshape(centres.shape[1:])
