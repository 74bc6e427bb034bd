r"""Lacunary series in the unit ball of the Hölder-Zygmund class of order $r$.

The ball is $|\Delta_h^m f| \le \|h\|^r$ for differences of order $m = \lceil r \rceil + 1$. The
series has one plane wave in each octave, of frequency $\omega = 2^l \pi$ and amplitude
$c\,\omega^{-r}$. Like Weierstrass's function, it is equally rough at every point and scale.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from pacjax.errors import check_count, check_positive

_OCTAVES = 11


@dataclass(frozen=True, eq=False)
class PlaneWaves:
    r"""$\sum_l a_l \cos(z_l^\top x + \phi_l)$. Call it on (points, dim) for one value a point.

    The $a_l$ are `amplitudes`, the $z_l$ are the rows of `frequencies`, and the $\phi_l$ are
    `phases`, in radians.
    """

    amplitudes: Float[np.ndarray, " waves"]
    frequencies: Float[np.ndarray, "waves dim"]
    phases: Float[np.ndarray, " waves"]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return np.asarray(np.cos(x @ self.frequencies.T + self.phases) @ self.amplitudes)


def holder(smoothness: float, dim: int, rng: np.random.Generator) -> PlaneWaves:
    """Draw eleven waves, one an octave, each with a random direction and phase.

    Their sum lies in the unit ball of the order `smoothness`.
    """
    spare = math.ceil(check_positive("smoothness", smoothness)) + 1 - smoothness
    # A wave's difference is at most min(2, ω|h|)^m: two geometric series, below and above 2/|h|.
    bound = 2**spare * (1 / (1 - 2**-spare) + 1 / (1 - 2**-smoothness))
    omega = np.pi * 2.0 ** np.arange(_OCTAVES)
    directions = rng.standard_normal((_OCTAVES, check_count("dim", dim)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    phases = rng.uniform(0, 2 * np.pi, _OCTAVES)
    return PlaneWaves(omega**-smoothness / bound, omega[:, None] * directions, phases)
