"""The law of a new response: an equal mixture of normals, one for each draw.

The draws run along the first axis of `means` and `sigmas`, which broadcast together.
"""

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import norm


def log_density(y: np.ndarray, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Of each row of `y`, with its outputs together."""
    each = norm.logpdf(y, means, sigmas).sum(axis=-1)
    return np.asarray(logsumexp(each, axis=0) - np.log(len(means)))


def quantile(chance: float, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Of each output at each point. Those of the components bracket it."""
    centres, widths = (a.reshape(len(means), -1) for a in np.broadcast_arrays(means, sigmas))
    own, margin = centres + widths * ndtri(chance), widths.min(axis=0)

    def excess(y: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.asarray(ndtr((y - centres[:, which]) / widths[:, which]).mean(axis=0) - chance)

    bracket = own.min(axis=0) - margin, own.max(axis=0) + margin
    found = find_root(excess, bracket, args=(np.arange(len(margin)),))
    return np.asarray(found.x).reshape(means.shape[1:])
