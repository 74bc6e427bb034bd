"""A Gaussian process tuned by its evidence: a rival that is linear once it is tuned."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from pacjax.model.observations import Observations


def fit_gaussian_process(
    data: Observations, noise: float, smoothness: float, scale: float
) -> Callable[[np.ndarray], np.ndarray]:
    r"""The posterior mean under a Matérn kernel, whose size and length maximise the evidence.

    Its order is $r$, raised to the next of 1/2, 3/2 and 5/2, for which the kernel is elementary.
    A group mean has variance $\sigma^2/count$, so this is the fit to all n rows.
    """
    order = next((nu for nu in (0.5, 1.5, 2.5) if nu >= smoothness), smoothness)
    kernel = kernels.ConstantKernel(1.0, (1e-4, 1e4)) * kernels.Matern(1.0, (1e-2, 1e2), order)
    seen = data.counts > 0
    variances = (noise / scale) ** 2 / data.counts[seen]
    model = GaussianProcessRegressor(kernel, alpha=np.maximum(variances, 1e-12))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A flat fit ends on a bound.
        model.fit(data.points[seen], data.means[seen, 0] / scale)
    return lambda x: scale * model.predict(x)
