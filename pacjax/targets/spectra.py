"""The cosine series of any function on the unit cube, measured from its values."""

from collections.abc import Callable

import numpy as np
from scipy.fft import dctn

from pacjax.model.observations import midpoint_grid
from pacjax.targets.classes import Target
from pacjax.targets.sobolev import CosineSeries, edge_sizes

NORM_TOLERANCE = 1e-3
_SIDES = {1: 8192, 2: 192, 3: 32, 4: 14, 5: 8, 6: 6}
_ROUNDING = 16 * np.finfo(float).eps  # Of a function's values, relative to the largest.


def cosine_coefficients(
    function: Callable[[np.ndarray], np.ndarray], side: int, dim: int
) -> np.ndarray:
    """From the values on a midpoint grid, onto whose frequencies the higher ones fold."""
    points = midpoint_grid(side, dim)
    values = np.concatenate([function(x) for x in np.split(points, range(4096, len(points), 4096))])
    return np.asarray(dctn(values.reshape((side,) * dim), norm="ortho") / np.sqrt(len(points)))


def cosine_series(target: Target, dim: int) -> CosineSeries:
    """The function's own series if it is one, and otherwise a long measured one."""
    if isinstance(target.function, CosineSeries):
        return target.function
    return CosineSeries(cosine_coefficients(target, _SIDES[dim], dim))


def measure_norm(
    function: Callable[[np.ndarray], np.ndarray], dim: int, norm: Callable[[np.ndarray], float]
) -> dict[str, float]:
    """`norm` of the cosine transform of the values on a grid as fine as the built-in series.

    High orders magnify rounding, so `norm_error` is the norm of a transform of rounding errors.
    """
    shape = edge_sizes(1.0, dim).shape
    values = function(midpoint_grid(shape[0], dim)).reshape(shape) / np.sqrt(np.prod(shape))
    rounding = np.full(shape, _ROUNDING * np.max(np.abs(values)))
    return {"norm": norm(dctn(values, norm="ortho")), "norm_error": norm(rounding)}
