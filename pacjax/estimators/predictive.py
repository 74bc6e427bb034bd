"""The law of a new response: an equal mixture with one normal component for each draw.

The draws run along the first axis of `centres` and `sigmas`, which broadcast together.
"""

import numpy as np
from scipy import stats
from scipy.optimize.elementwise import find_root
from scipy.special import logsumexp, ndtr, ndtri


def log_density(y: np.ndarray, centres: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The log density of each row of `y`, with its outputs together."""
    each = stats.norm.logpdf(y, centres, sigmas)
    return np.asarray(logsumexp(each.sum(axis=-1), axis=0) - np.log(len(centres)))


def quantile(chance: float, centres: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The quantile of each output at each point."""
    means, widths = (a.reshape(len(centres), -1) for a in np.broadcast_arrays(centres, sigmas))
    own = means + widths * ndtri(chance)

    def excess(y: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.asarray(ndtr((y - means[:, which]) / widths[:, which]).mean(axis=0) - chance)

    bracket = (own - widths).min(axis=0), (own + widths).max(axis=0)
    found = find_root(excess, bracket, args=(np.arange(own.shape[1]),), tolerances={"fatol": 1e-12})
    return np.asarray(found.x).reshape(centres.shape[1:])
