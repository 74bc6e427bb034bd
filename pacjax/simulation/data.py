"""What an estimator is given: the data, and what may be known beforehand."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from pacjax.model.observations import Observations
from pacjax.simulation.sizes import class_radius
from pacjax.targets.classes import TargetClass, class_scale


def centred(x: np.ndarray) -> np.ndarray:
    """Points of the unit cube as the networks see them."""
    return 2 * x - 1


class Data(NamedTuple):
    r"""The $n$ rows of a trial, grouped by their point.

    Attributes:
        points: The $m$ points of the design, in the unit cube.
        counts: The rows at each point. They add up to $n$.
        means: The mean response at each point, whose variance is $\sigma^2$ over its count.
    """

    points: Float[np.ndarray, "m dim"]
    counts: Float[np.ndarray, " m"]
    means: Float[np.ndarray, " m"]

    @property
    def observations(self) -> Observations:
        """The same as the networks see them, on $[-1, 1]^{dim}$."""
        return Observations(centred(self.points), self.counts, self.means[:, None])


@dataclass(frozen=True)
class Known:
    r"""What an estimator or a prior may know before it sees data. The target is never part of it.

    Attributes:
        n: The number of rows.
        noise: The noise level $\sigma$.
        dim: The number of covariates $D_0$.
        smoothness: The order $r$ of the class.
        width: The number of hidden units $D_1$, from equation (12) unless the experiment varies it.
        beta: The temperature $\beta$.
        scale: The root mean square of the class, from draws that no run uses.
        exponent: The $e$ for which the class's minimax risk falls as $n^{-e}$, if it declares one.
        radius: That of the class's ball: 1, unless the class is a user's and of another size.
        effective_dim: `dim`, or any lower dimension that the class or the design declares.
    """

    n: int
    noise: float
    dim: int
    smoothness: float
    width: int
    beta: float
    scale: float
    exponent: float | None = None
    radius: float = 1.0
    effective_dim: float | None = None


def known_of(target: TargetClass, *, smoothness: float, dim: int, **others: Any) -> Known:
    """`Known` with the class's `scale`, `exponent`, `radius` and dimension filled in."""
    case = smoothness, dim
    others |= {"scale": class_scale(target, *case), "radius": class_radius(target, *case)}
    others.setdefault("effective_dim", target.effective_dim(dim))
    return Known(smoothness=smoothness, dim=dim, exponent=target.declared_exponent(*case), **others)
