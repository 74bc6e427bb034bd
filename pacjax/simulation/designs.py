"""Where the rows of a trial lie."""

import math

import numpy as np

from pacjax.errors import check_count
from pacjax.model.observations import midpoint_grid, spread_counts

MAX_POINTS = 100_000
_LEAST_SIDE = {1: 96, 2: 24, 3: 10, 4: 6, 5: 4, 6: 3}


def grid_side(width: int, dim: int) -> int:
    """Design points along each axis: at least four for each unit in all."""
    check_count("dim", dim, most=max(_LEAST_SIDE))
    return max(_LEAST_SIDE[dim], math.ceil((4 * width) ** (1 / dim) - 1e-9))


def centred(x: np.ndarray) -> np.ndarray:
    """Points of the unit cube as the network sees them."""
    return 2 * x - 1


def grouped_design(n: int, side: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """A midpoint grid on the unit cube, and how many of the n rows each point gets."""
    points = midpoint_grid(side, dim)
    return points, spread_counts(n, len(points))
