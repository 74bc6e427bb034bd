"""How strictly a rate curve is judged."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pacjax.rates.line import plain_slope
from pacjax.theory.rates import sobolev_exponent


def rival_exponent(smoothness: float, dim: float) -> float:
    """The minimax exponent for one more input, which is the nearest wrong answer."""
    return sobolev_exponent(smoothness, dim + 1)


def rival_slope(theory: float, smoothness: float, dim: int) -> float:
    """The minimax slope for one more input; NaN unless `theory` is the Sobolev slope."""
    usual = math.isclose(theory, -sobolev_exponent(smoothness, dim))
    return -rival_exponent(smoothness, dim) if usual else math.nan


def log_allowance(sizes: Collection[float], beta: float, power: float = 2) -> float:
    r"""The slope that a power of $\log(n/\beta)$ adds over these $n$."""
    n = np.unique(np.asarray(sizes, dtype=float))
    if len(n) < 2:
        return math.nan
    return power * plain_slope(n, np.log(np.maximum(n / beta, math.e)))


@dataclass(frozen=True)
class Standard:
    """The limits of a curve's claims.

    Attributes:
        tolerances: How far a slope may be from theory, at dims 1 and 2 and above them.
        level: The most that the risk may be, over the best linear estimator's.
        tight: The tolerance is at most half the distance to the rival exponent, and a claim under
            a theorem's name gets the allowance of its logarithms instead.
        logarithms: Their power in the bound, which is 2 in Theorem 6.
        share: Scales the tolerance: a half for the root of a risk.
    """

    tolerances: tuple[float, float]
    level: float
    tight: bool
    logarithms: float = 2.0
    share: float = 1.0

    def tolerance(self, smoothness: float, dim: float) -> float:
        """For one curve, rounded down to three decimals, and at least 0.01."""
        most = self.tolerances[int(dim > 2)]
        distance = sobolev_exponent(smoothness, dim) - rival_exponent(smoothness, dim)
        return self.share * (
            min(most, max(10, math.floor(500 * distance)) / 1000) if self.tight else most
        )


TIGHT = Standard((0.02, 0.03), 2.0, tight=True)
LOOSE = Standard((0.05, 0.08), 3.0, tight=False)  # For curves of one or two decades.
STANDARDS = {"tight": TIGHT, "loose": LOOSE}
