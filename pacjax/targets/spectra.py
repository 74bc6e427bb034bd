"""Norms of a cosine series from its values alone, as a check on the way it was built."""

from collections.abc import Callable

import numpy as np
from scipy.fft import dctn

from pacjax.model.observations import midpoint_grid
from pacjax.targets.sobolev import edge_sizes

NORM_TOLERANCE = 1e-3
_ROUNDING = 16 * np.finfo(float).eps  # Of a function's values, relative to the largest.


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
