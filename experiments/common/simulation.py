r"""The regression problem behind the rate experiments: design, prior and simulated data.

The network sees $2x - 1$. The paper leaves the prior open; ours depends on the class and the width
alone, never on the drawn target or the data: $\rho_1 = c\,D_1^{1/dim}$, and $\rho_2$ is the root
mean square of the class over $\sqrt{D_1}$.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from pacjax.errors import check_count
from pacjax.model.observations import Observations, midpoint_grid, simulate_means, spread_counts

MAX_POINTS = 100_000
MAX_N = 10**18
_LEAST_SIDE = {1: 96, 2: 24, 3: 10, 4: 6, 5: 4, 6: 3}
_RISK_SIDE = {1: 1024, 2: 64, 3: 16}


def default_rho1(width: int, dim: int) -> float:
    """Units grow sharper as there are more of them along each axis."""
    return float((0.25 if dim == 1 else 0.5) * width ** (1 / dim))


def default_rho2(width: int, scale: float) -> float:
    """Prior draws of the network are about as large as the class."""
    return scale / math.sqrt(width)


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


def simulate(
    rng: np.random.Generator,
    target: Callable[[np.ndarray], np.ndarray],
    points: np.ndarray,
    counts: np.ndarray,
    noise: float,
) -> Observations:
    """Noisy responses at points of the unit cube. The result's points are `centred`."""
    return Observations(centred(points), counts, simulate_means(rng, target(points), counts, noise))


@functools.lru_cache(maxsize=16)
def risk_points(dim: int, side: int) -> np.ndarray:
    """Equally weighted points, off a design of this side, for integrals over the unit cube."""
    if dim not in _RISK_SIDE:
        from scipy.stats import qmc

        return np.asarray(qmc.Sobol(dim, seed=0).random(4096))
    fine = _RISK_SIDE[dim]
    while fine < 1.5 * side:  # A finer grid with more factors of two shares no midpoint.
        fine *= 2
    return midpoint_grid(fine, dim)
