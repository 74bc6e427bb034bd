r"""The paper's own network, equation (3), with four tanh units: a parametric class.

A student of width four or more has no approximation error, and the minimax exponent is 1.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from pacjax.errors import check_count

_UNITS = 4


@dataclass(frozen=True, eq=False)
class Teacher:
    r"""$w_2^\top \tanh(w_1^\top (1, 2x - 1))$. Call it on (points, dim) for one value a point.

    Attributes:
        hidden: $w_1$. Its first row holds the biases.
        output: $w_2$.
    """

    hidden: Float[np.ndarray, "inputs width"]
    output: Float[np.ndarray, " width"]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return np.asarray(np.tanh(self.hidden[0] + (2 * x - 1) @ self.hidden[1:]) @ self.output)


def teacher(smoothness: float, dim: int, rng: np.random.Generator) -> Teacher:
    """Draw Gaussian weights, each unit centred on a uniform point of the cube.

    Args:
        smoothness: Unused.
        dim: The number of covariates.
        rng: The source of the weights.

    Returns:
        Four units, with slopes N(0, 9/dim) and output weights N(0, 1/16).

    Raises:
        UsageError: If `dim` is not a positive integer.
    """
    slopes = 3 / math.sqrt(check_count("dim", dim)) * rng.standard_normal((dim, _UNITS))
    biases = -np.sum(slopes * rng.uniform(-1, 1, slopes.shape), axis=0)
    return Teacher(np.vstack([biases, slopes]), rng.standard_normal(_UNITS) / _UNITS)


teacher.exponent = 1.0  # type: ignore[attr-defined]
