"""Classes whose roughness is local: cusps and jumps at random places.

Each is periodic in the first covariate and ignores the others. A shift or a change of sign leaves
its law as it is, so its best linear estimator is a filter that can be computed exactly.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from pacjax.errors import check_count, check_positive

_CUSPS = 2
_JUMPS = 4


@dataclass(frozen=True, eq=False)
class Cusps:
    r"""$\sum_k h_k \,\mathrm{sign}(\sin \pi u_k) |\sin \pi u_k|^\alpha \cos \pi u_k$.

    Here $u_k = x_1 - c_k$. The $c_k$ are `places`, the $h_k$ are `heights`, and $\alpha$ is
    `power`. Call it on (points, dim) for one value a point.
    """

    places: Float[np.ndarray, " cusps"]
    heights: Float[np.ndarray, " cusps"]
    power: float

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        angles = np.pi * (x[:, :1] - self.places)
        sines = np.sin(angles)
        shapes = np.sign(sines) * np.abs(sines) ** self.power * np.cos(angles)
        return np.asarray(shapes @ self.heights)


@dataclass(frozen=True, eq=False)
class Steps:
    """Constant between its jumps. Call it on (points, dim) for one value a point.

    It jumps along the first covariate at `places`, which are in rising order. `levels` are its
    values from left to right.
    """

    places: Float[np.ndarray, " jumps"]
    levels: Float[np.ndarray, " jumps+1"]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return np.asarray(self.levels[np.searchsorted(self.places, x[:, 0])])


def cusps(smoothness: float, dim: int, rng: np.random.Generator) -> Cusps:
    r"""Draw two cusps of height $\pm 1/2$ at uniform places.

    The `smoothness` $r$ gives the power $\alpha = r/(r + 3)$: a quarter at $r = 1$. The Sobolev
    order is $\alpha + 1/2$.
    """
    check_count("dim", dim)
    power = check_positive("smoothness", smoothness) / (smoothness + 3)
    return Cusps(rng.uniform(size=_CUSPS), rng.choice([-0.5, 0.5], _CUSPS), power)


def jumps(smoothness: float, dim: int, rng: np.random.Generator) -> Steps:
    r"""Draw a function that switches between $\pm 1/2$ at four uniform places.

    `smoothness` is unused. The Sobolev order is 1/2.
    """
    check_count("dim", dim)
    levels = rng.choice([-0.5, 0.5]) * (-1.0) ** np.arange(_JUMPS + 1)
    return Steps(np.sort(rng.uniform(size=_JUMPS)), levels)


# A few numbers fix a function of either class.
cusps.exponent = jumps.exponent = 1.0  # type: ignore[attr-defined]
