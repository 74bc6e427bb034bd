"""A claim is one statement, a rule fixed before the run, and the verdict that the rule gives.

A simulation never proves a theorem, and an unmixed chain never refutes one. A NaN anywhere in a
comparison makes the verdict inconclusive.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pacjax.evidence.intervals import UNKNOWN, Interval

MAX_UNCONVERGED = 0.1
_SOURCE = re.compile(r"conjecture|(paper|notes) [A-Z][a-z]+ [0-9]+(\.[0-9]+)?")


class Verdict(StrEnum):
    """What the stored cells say."""

    CONSISTENT = auto()
    CONTRADICTED = auto()
    INCONCLUSIVE = auto()


class Role(StrEnum):
    """Errata and controls should come out contradicted."""

    STATEMENT = auto()  # As printed or as repaired, or a conjecture of ours.
    ERRATUM = auto()  # A false printed form, on its counterexample.
    CONTROL = auto()  # The same check with a hypothesis broken on purpose.


@dataclass(frozen=True)
class Claim:
    """A row of claims.csv."""

    claim: str
    source: str
    role: Role
    verdict: Verdict
    measured: float
    low: float
    high: float
    reference: float
    note: str = ""

    def __post_init__(self) -> None:
        if not _SOURCE.fullmatch(self.source):
            raise ValueError(
                f"The source {self.source!r} must name one statement, as in 'paper Theorem 6' or "
                "'notes Proposition 5', or be 'conjecture'."
            )

    def noted(self, note: str) -> "Claim":
        """The same claim with a further remark."""
        return replace(self, note=f"{self.note} {note}".strip())

    def undecided(self, reason: str) -> "Claim":
        """The same claim made inconclusive."""
        return replace(self.noted(reason), verdict=Verdict.INCONCLUSIVE)

    def only_exhibits(self) -> "Claim":
        """For a claim of existence, which a search that fails cannot contradict."""
        missed = self.role == Role.STATEMENT and self.verdict == Verdict.CONTRADICTED
        return self.undecided("None was found; one may still exist.") if missed else self


@dataclass(frozen=True)
class Statement:
    """What is claimed, and where it is printed. Each method is a rule that judges it."""

    text: str
    source: str
    role: Role = Role.STATEMENT

    def _between(
        self, measured: Interval | float, reference: float, least: float, most: float
    ) -> Claim:
        value, low, high = measured if isinstance(measured, Interval) else Interval.exact(measured)
        verdict = Verdict.INCONCLUSIVE
        if least <= low and high <= most:
            verdict = Verdict.CONSISTENT
        elif low > most or high < least:
            verdict = Verdict.CONTRADICTED
        return Claim(self.text, self.source, self.role, verdict, value, low, high, float(reference))

    def at_most(self, measured: Interval | float, bound: float, tolerance: float = 0.0) -> Claim:
        """Consistent if the interval lies below bound + tolerance, contradicted if above."""
        return self._between(measured, bound, -np.inf, bound + tolerance)

    def at_least(self, measured: Interval | float, bound: float, tolerance: float = 0.0) -> Claim:
        """Consistent if the interval lies above bound - tolerance, contradicted if below."""
        return self._between(measured, bound, bound - tolerance, np.inf)

    def within(self, measured: Interval | float, reference: float, tolerance: float) -> Claim:
        """Consistent if the interval lies within the tolerance, contradicted if wholly outside."""
        return self._between(measured, reference, reference - tolerance, reference + tolerance)

    def all_at_most(self, cases: ArrayLike, bound: float, tolerance: float = 0.0) -> Claim:
        """`at_most` for the largest of many `cases`: their values, low ends and high ends.

        The ends should be family-wise.
        """
        ends = np.asarray(cases, dtype=float).reshape(3, -1)
        largest = Interval(*ends.max(axis=1).tolist()) if ends.size else UNKNOWN
        return self.at_most(largest, bound, tolerance)

    def never_above(self, cases: ArrayLike, bound: float, tolerance: float = 0.0) -> Claim:
        """For bounds that are attained, and identities: noise cannot show that these hold.

        Contradicted if some case's lower end is above the bound; otherwise consistent. It reports
        the case that comes closest. Its control must show that the check has power.
        """
        ends = np.asarray(cases, dtype=float).reshape(3, -1)
        if ends.size == 0 or np.isnan(ends).any():
            return self.at_most(UNKNOWN, bound)
        claim = self.at_most(Interval(*ends[:, np.argmax(ends[1])].tolist()), bound, tolerance)
        violated = claim.verdict == Verdict.CONTRADICTED
        return claim if violated else replace(claim, verdict=Verdict.CONSISTENT)


def guarded(
    judge: Callable[[pd.DataFrame], Claim], cells: pd.DataFrame, size: str | Sequence[str] = "n"
) -> Claim:
    """Judge sampled cells, unless the sampler could be what decides.

    The claim is inconclusive if more than a tenth of the cells at any one `size` are unconverged
    or failed, or if leaving those cells out changes the verdict.
    """
    good = cells["converged"].astype(bool)
    claim = judge(cells)
    if good.all():
        return claim
    keys = [cells[column] for column in ([size] if isinstance(size, str) else size)]
    worst = float((~good).groupby(keys).mean().max())
    if worst > MAX_UNCONVERGED + 1e-12:
        return claim.undecided(f"{worst:.0%} of the cells at one size are unconverged or failed.")
    if judge(cells[good]).verdict != claim.verdict:
        return claim.undecided("Leaving out the unconverged cells changes the verdict.")
    return claim
