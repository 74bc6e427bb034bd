r"""Single-index functions $g(\theta^\top x)$, with $g$ on the edge of the unit Sobolev ball.

The minimax exponent of this class is that of one covariate, $2r/(2r + 1)$, in every dimension.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from pacjax.errors import check_count
from pacjax.targets.sobolev import CosineSeries, sobolev
from pacjax.theory.rates import sobolev_exponent


@dataclass(frozen=True, eq=False)
class Ridge:
    r"""$g(1/2 + \theta^\top (x - 1/2))$. Call it on (points, dim) for one value a point.

    $g$ is `profile`, a series in one covariate, and $\theta$ is `direction`. As $\|\theta\|_1 = 1$,
    the index spans $[0, 1]$.
    """

    direction: Float[np.ndarray, " dim"]
    profile: CosineSeries

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return self.profile(0.5 + (x - 0.5) @ self.direction[:, None])


def ridge(smoothness: float, dim: int, rng: np.random.Generator) -> Ridge:
    """Draw a direction uniformly, and a profile from the class `sobolev` in one covariate.

    The profile has Sobolev norm 1 at the order `smoothness`.
    """
    direction = rng.standard_normal(check_count("dim", dim))
    return Ridge(direction / np.abs(direction).sum(), sobolev(smoothness, 1, rng))


ridge.exponent = lambda smoothness, dim: sobolev_exponent(smoothness, 1)  # type: ignore[attr-defined]
