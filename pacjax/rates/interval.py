"""An estimate with its confidence interval, and the verdict that the interval gives."""

import math
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from scipy.special import stdtrit

MAX_FAILED = 0.1  # The share of one size's replicates that may fail before nothing is decided.


class Verdict(StrEnum):
    """What the data say of a claim."""

    CONSISTENT = auto()
    INCONCLUSIVE = auto()
    CONTRADICTED = auto()


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The least favourable verdict."""
    return max(verdicts, key=list(Verdict).index)


class Interval(NamedTuple):
    """An estimate and its ends. The ends are NaN where there is too little data."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Interval":
        """A number without noise."""
        return cls(float(value), float(value), float(value))

    def verdict(self, least: float, most: float) -> Verdict:
        """Consistent if it lies within these limits, and contradicted if wholly outside them."""
        if least <= self.low and self.high <= most:
            return Verdict.CONSISTENT
        outside = self.low > most or self.high < least
        return Verdict.CONTRADICTED if outside else Verdict.INCONCLUSIVE

    @property
    def excludes_zero(self) -> bool:
        """Whether the sign of the estimate is certain."""
        return self.low > 0 or self.high < 0


UNKNOWN = Interval(math.nan, math.nan, math.nan)


def student_interval(value: float, error: float, freedom: float, alarm: float = 0.05) -> Interval:
    """`value` ± Student's quantile times the standard `error`. It misses with chance `alarm`."""
    half = float(stdtrit(freedom, 1 - alarm / 2)) * error
    return Interval(float(value), float(value - half), float(value + half))
