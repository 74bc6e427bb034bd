r"""Runge's function, analytic wherever $\|\mathrm{Im}\, x\| < r/4$.

It lies in every Sobolev space. The minimax exponent of such a class is 1, up to logarithms.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from pacjax.errors import check_count, check_positive


@dataclass(frozen=True, eq=False)
class Runge:
    r"""$h/(1 + \|x - c\|^2/a^2)$. Call it on (points, dim) for one value a point.

    $h$ is `height`, $c$ is `centre`, and $a$ is `strip`, the distance of the nearest poles.
    """

    height: float
    centre: Float[np.ndarray, " dim"]
    strip: float

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return np.asarray(self.height / (1 + np.sum(((x - self.centre) / self.strip) ** 2, axis=1)))


def analytic(smoothness: float, dim: int, rng: np.random.Generator) -> Runge:
    """Draw a peak of height ±1/2 at a uniform point of the cube, with the strip `smoothness`/4."""
    centre = rng.uniform(size=check_count("dim", dim))
    strip = check_positive("smoothness", smoothness) / 4
    return Runge(float(rng.choice([-0.5, 0.5])), centre, strip)


analytic.exponent = 1.0  # type: ignore[attr-defined]
