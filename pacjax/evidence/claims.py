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
CHECK = "check"  # The source of a test of pacjax or of a run, which is kept apart from the claims.
_SOURCE = re.compile(r"conjecture|user|check|(paper|notes) [A-Z][a-z]+ [0-9]+(\.[0-9]+)?")


class Verdict(StrEnum):
    """What the stored cells say."""

    CONSISTENT = auto()
    CONTRADICTED = auto()
    INCONCLUSIVE = auto()


_SEVERITY = [Verdict.CONSISTENT, Verdict.INCONCLUSIVE, Verdict.CONTRADICTED]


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

    Raises:
        ValueError: If `source` has none of those forms.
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

    def __post_init__(self) -> None:
        if not _SOURCE.fullmatch(self.source):
            raise ValueError(
                f"The source {self.source!r} must name one statement, as in 'paper Theorem 6' or "
                "'notes Proposition 5', or be 'conjecture', 'user' or 'check'."
            )

    def noted(self, note: str) -> "Claim":
        """Add a remark.

        Args:
            note: A sentence.

        Returns:
            The same claim, with that after its note.
        """
        return replace(self, note=f"{self.note} {note}".strip())

    def undecided(self, reason: str) -> "Claim":
        """Withdraw the verdict.

        Args:
            reason: A sentence that says why.

        Returns:
            The same claim, made inconclusive.
        """
        return replace(self.noted(reason), verdict=Verdict.INCONCLUSIVE)

    def needing(self, other: "Claim") -> "Claim":
        """Join two conditions.

        Args:
            other: A claim that must hold too.

        Returns:
            This claim, with the worse of the two verdicts.
        """
        return replace(self, verdict=max(self.verdict, other.verdict, key=_SEVERITY.index))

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

    Attributes:
        text: The claim in words.
        source: One statement, as in "paper Theorem 6", or "conjecture", "user" or "check".
        role: Whether it should hold or fail.
    """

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
        figures = value, low, high, float(reference)
        reason = _undecided(low, high, least, most) if verdict == Verdict.INCONCLUSIVE else ""
        return Claim(self.text, self.source, self.role, verdict, *figures, reason)

    def at_most(self, measured: Interval | float, bound: float, tolerance: float = 0.0) -> Claim:
        """Judge that a figure is at most `bound` + `tolerance`.

        Args:
            measured: A figure with its interval, or an exact one.
            bound: The reference.
            tolerance: What is allowed beyond it.

        Returns:
            Consistent if the interval lies below, contradicted if above, and else inconclusive.
        """
        return self._between(measured, bound, -np.inf, bound + tolerance)

    def at_least(self, measured: Interval | float, bound: float, tolerance: float = 0.0) -> Claim:
        """Judge that a figure is at least `bound` - `tolerance`.

        Args:
            measured: A figure with its interval, or an exact one.
            bound: The reference.
            tolerance: What is allowed short of it.

        Returns:
            Consistent if the interval lies above, contradicted if below, and else inconclusive.
        """
        return self._between(measured, bound, bound - tolerance, np.inf)

    def within(self, measured: Interval | float, reference: float, tolerance: float) -> Claim:
        """Judge that a figure equals `reference`.

        Args:
            measured: A figure with its interval, or an exact one.
            reference: The value that it should have.
            tolerance: What is allowed on each side.

        Returns:
            Consistent if the interval lies within, contradicted if outside, and else inconclusive.
        """
        return self._between(measured, reference, reference - tolerance, reference + tolerance)

    def all_at_most(self, cases: ArrayLike, bound: float, tolerance: float = 0.0) -> Claim:
        """`at_most` for the largest of many cases.

        Args:
            cases: Three rows: the values, and their family-wise low and high ends.
            bound: The reference.
            tolerance: What is allowed beyond it.

        Returns:
            The claim, with the largest value and the largest of each end.
        """
        ends = np.asarray(cases, dtype=float).reshape(3, -1)
        largest = Interval(*ends.max(axis=1).tolist()) if ends.size else UNKNOWN
        return self.at_most(largest, bound, tolerance)

    def never_above(self, cases: ArrayLike, bound: float, tolerance: float = 0.0) -> Claim:
        """For bounds that are attained, and identities: noise cannot show that these hold.

        Its control must show that the check has power.

        Args:
            cases: Three rows: the values, and their family-wise low and high ends.
            bound: The reference.
            tolerance: What is allowed beyond it.

        Returns:
            The case that comes closest: contradicted if its low end is above, and else consistent.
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

    Args:
        judge: Gives the claim from some of the cells.
        cells: One row a cell, with the column `converged`.
        size: The column or columns whose values are the sizes.

    Returns:
        The claim from all the cells, made inconclusive if need be.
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
