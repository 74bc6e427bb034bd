"""The best linear estimator of a cosine series whose terms have known sizes and random signs."""

import numpy as np
from scipy import linalg

from pacjax.model.observations import Observations
from pacjax.targets.sobolev import CosineSeries, cosines


def fit_linear(data: Observations, sizes: np.ndarray, noise: float) -> CosineSeries:
    r"""The ridge regression on the cosine basis whose prior deviations are `sizes`.

    On a midpoint grid it multiplies each empirical coefficient by $a_k^2/(a_k^2 + \sigma^2/n)$.
    The points lie in the unit cube, and `sizes` has one axis a covariate.
    """
    basis = np.ones((len(data.points), 1))
    for x, count in zip(data.points.T, sizes.shape, strict=True):
        basis = (basis[:, :, None] * cosines(x, count)[:, None]).reshape(len(x), -1)
    root = np.sqrt(data.counts) / noise
    design = root[:, None] * basis * sizes.ravel()
    factor = linalg.cho_factor(design.T @ design + np.eye(sizes.size))
    signs = linalg.cho_solve(factor, design.T @ (root * data.means[:, 0]))
    return CosineSeries(sizes * signs.reshape(sizes.shape))
