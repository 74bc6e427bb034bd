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

    $w_1$ is `hidden`, whose first row holds the biases, and $w_2$ is `output`.
    """

    hidden: Float[np.ndarray, "inputs width"]
    output: Float[np.ndarray, " width"]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return np.asarray(np.tanh(self.hidden[0] + (2 * x - 1) @ self.hidden[1:]) @ self.output)


def teacher(smoothness: float, dim: int, rng: np.random.Generator) -> Teacher:
    """Draw Gaussian weights, each unit centred on a uniform point of the cube.

    The slopes are N(0, 9/dim) and the output weights N(0, 1/16). `smoothness` is unused.
    """
    slopes = 3 / math.sqrt(check_count("dim", dim)) * rng.standard_normal((dim, _UNITS))
    biases = -np.sum(slopes * rng.uniform(-1, 1, slopes.shape), axis=0)
    return Teacher(np.vstack([biases, slopes]), rng.standard_normal(_UNITS) / _UNITS)


teacher.exponent = 1.0  # type: ignore[attr-defined]
