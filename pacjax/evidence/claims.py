"""A claim is one statement, a rule fixed before the run, and the verdict that the rule gives.

A simulation never proves a theorem, and an unmixed chain never refutes one. A NaN anywhere in a
comparison makes the verdict inconclusive.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pacjax.rates.interval import MAX_FAILED, UNKNOWN, Interval, worst
from pacjax.rates.interval import Verdict as Verdict

CHECK = "check"  # The source of a test of pacjax or of a run, which is kept apart from the claims.
_SOURCE = re.compile(r"conjecture|user|check|(paper|notes) [A-Z][a-z]+ [0-9]+(\.[0-9]+)?")


class Role(StrEnum):
    """Errata and controls should come out contradicted."""

    STATEMENT = auto()  # As printed or as repaired, or a conjecture of ours.
    ERRATUM = auto()  # A false printed form, on its counterexample.
    CONTROL = auto()  # The same check with a hypothesis broken on purpose.


@dataclass(frozen=True)
class Claim:
    """A row of claims.csv.

    Attributes:
        claim: What is claimed, and of which case.
        source: One statement, as in "paper Theorem 6", or "conjecture", "user" or "check".
        role: Whether it should hold or fail.
        verdict: What the cells say.
        measured: The figure that was judged.
        low, high: The ends of its interval.
        reference: What it was compared with.
        note: Why it is inconclusive, which hypothesis is missing, or why a slope is off.
        outside: The statement under which it would stand, if the cells met its hypotheses.
        unmet: The hypotheses that they miss.
    """

    claim: str
    source: str
    role: Role
    verdict: Verdict
    measured: float
    low: float
    high: float
    reference: float
    note: str = ""
    outside: str = ""
    unmet: str = ""

    def __post_init__(self) -> None:
        if not _SOURCE.fullmatch(self.source):
            raise ValueError(
                f"The source {self.source!r} must name one statement, as in 'paper Theorem 6' or "
                "'notes Proposition 5', or be 'conjecture', 'user' or 'check'."
            )

    def noted(self, note: str) -> "Claim":
        """The same claim, with this sentence after its note."""
        return replace(self, note=f"{self.note} {note}".strip())

    def undecided(self, reason: str) -> "Claim":
        """The same claim, made inconclusive for this reason."""
        return replace(self.noted(reason), verdict=Verdict.INCONCLUSIVE)

    def needing(self, other: "Claim") -> "Claim":
        """This claim, with the worse of its own verdict and the other's."""
        return replace(self, verdict=worst([self.verdict, other.verdict]))

    def as_check(self) -> "Claim":
        """For a test of the code or of the run. It goes into checks.csv, and counts as no claim."""
        return replace(self, source=CHECK)

    def only_exhibits(self) -> "Claim":
        """For a claim of existence, which a search that fails cannot contradict."""
        missed = self.role == Role.STATEMENT and self.verdict == Verdict.CONTRADICTED
        return self.undecided("The search found none; one may exist.") if missed else self


def _undecided(low: float, high: float, least: float, most: float) -> str:
    if np.isnan([low, high, least, most]).any():
        return "It has no interval: there are too few cells, or a mean is not positive."
    limits = " and ".join(f"{limit:.4g}" for limit in (least, most) if low <= limit <= high)
    return f"The interval lies on both sides of {limits}, so it is too wide to decide."


@dataclass(frozen=True)
class Statement:
    """What is claimed, and where it is printed. Each method is a rule that judges it.

    A figure is `measured` with its interval, or exactly. `cases` has three rows: the values, and
    their family-wise low and high ends.
    """

    text: str
    source: str
    role: Role = Role.STATEMENT

    def _between(
        self, measured: Interval | float, reference: float, least: float, most: float
    ) -> Claim:
        interval = measured if isinstance(measured, Interval) else Interval.exact(measured)
        (value, low, high), verdict = interval, interval.verdict(least, most)
        figures = value, low, high, float(reference)
        reason = _undecided(low, high, least, most) if verdict == Verdict.INCONCLUSIVE else ""
        return Claim(self.text, self.source, self.role, verdict, *figures, reason)

    def at_most(self, measured: Interval | float, bound: float, tolerance: float = 0.0) -> Claim:
        """Judge that a figure is at most `bound` + `tolerance`."""
        return self._between(measured, bound, -np.inf, bound + tolerance)

    def at_least(self, measured: Interval | float, bound: float, tolerance: float = 0.0) -> Claim:
        """Judge that a figure is at least `bound` - `tolerance`."""
        return self._between(measured, bound, bound - tolerance, np.inf)

    def within(self, measured: Interval | float, reference: float, tolerance: float) -> Claim:
        """Judge that a figure equals `reference`, up to `tolerance` on each side."""
        return self._between(measured, reference, reference - tolerance, reference + tolerance)

    def of_slope(self, row: Any) -> Claim:
        """Take the verdict of a row of `RateTest.slopes`, which must have a theory."""
        figures = row.slope, row.low, row.high, row.theory
        return Claim(self.text, self.source, self.role, Verdict(row.verdict), *figures, row.reason)

    def all_at_most(self, cases: ArrayLike, bound: float, tolerance: float = 0.0) -> Claim:
        """`at_most` for the largest of many cases."""
        ends = np.asarray(cases, dtype=float).reshape(3, -1)
        largest = Interval(*ends.max(axis=1).tolist()) if ends.size else UNKNOWN
        return self.at_most(largest, bound, tolerance)

    def never_above(self, cases: ArrayLike, bound: float, tolerance: float = 0.0) -> Claim:
        """For bounds that are attained, and identities: noise cannot show that these hold.

        The claim is contradicted if the low end of some case is above the bound, and otherwise
        consistent. Its control must show that the check has power.
        """
        ends = np.asarray(cases, dtype=float).reshape(3, -1)
        if ends.size == 0 or np.isnan(ends).any():
            return self.at_most(UNKNOWN, bound)
        claim = self.at_most(Interval(*ends[:, np.argmax(ends[1])].tolist()), bound, tolerance)
        violated = claim.verdict == Verdict.CONTRADICTED
        return claim if violated else replace(claim, verdict=Verdict.CONSISTENT, note="")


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
    share = float((~good).groupby(keys).mean().max())
    if share > MAX_FAILED + 1e-12:
        return claim.undecided(f"{share:.0%} of the fits at one size failed or did not converge.")
    if judge(cells[good]).verdict != claim.verdict:
        return claim.undecided("Leaving out the fits that did not converge changes the verdict.")
    return claim
