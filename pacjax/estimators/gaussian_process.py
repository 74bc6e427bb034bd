"""A Gaussian process whose kernel is tuned by marginal likelihood."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from pacjax.limits import POOLED_POINTS
from pacjax.model.observations import Observations

ORDERS = (0.5, 1.5, 2.5)  # For which the Matérn kernel is elementary.


def _fitted(
    data: Observations, noise: float, order: float, scale: float
) -> GaussianProcessRegressor:
    r"""A group mean has variance $\sigma^2/count$, so this is the fit to all n rows."""
    kernel = kernels.ConstantKernel(1.0, (1e-4, 1e4)) * kernels.Matern(1.0, (1e-2, 1e2), order)
    seen = data.counts > 0
    variances = (noise / scale) ** 2 / data.counts[seen]
    model = GaussianProcessRegressor(kernel, alpha=np.maximum(variances, 1e-12))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A flat fit ends on a bound.
        return model.fit(data.points[seen], data.means[seen, 0] / scale)


def fit_gaussian_process(
    data: Observations, noise: float, smoothness: float, scale: float
) -> Callable[[np.ndarray], np.ndarray]:
    """The posterior mean under a Matérn kernel, whose size and length maximise the evidence.

    Its order is $r$, raised to the next of `ORDERS`.
    """
    model = _fitted(data, noise, next((nu for nu in ORDERS if nu >= smoothness), smoothness), scale)
    return lambda x: scale * model.predict(x)


def _pooled(data: Observations) -> Observations:
    """Neighbours on a line are merged, as the cost is cubic and a stationary fit is smooth."""
    seen = np.flatnonzero(data.counts)
    if data.points.shape[1] > 1 or len(seen) <= POOLED_POINTS:
        return data
    runs = np.array_split(seen[np.argsort(data.points[seen, 0])], POOLED_POINTS)
    points, means = (
        np.array([np.average(each[run], 0, data.counts[run]) for run in runs])
        for each in (data.points, data.means)
    )
    return Observations(points, np.array([data.counts[run].sum() for run in runs]), means)


def fit_adaptive_process(data: Observations, noise: float) -> Callable[[np.ndarray], np.ndarray]:
    """The posterior mean when the marginal likelihood also chooses the kernel's order."""
    data = _pooled(data)
    scale = float(np.sqrt(np.average(data.means[:, 0] ** 2, weights=data.counts)))
    models = (_fitted(data, noise, order, scale) for order in (*ORDERS, np.inf))
    best = max(models, key=lambda model: model.log_marginal_likelihood_value_)
    return lambda x: scale * best.predict(x)
