"""Judge one curve against a theory, and say why in plain sentences."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacjax.errors import UsageError
from pacjax.rates.fit import Fit, central
from pacjax.rates.interval import UNKNOWN, Interval, Verdict
from pacjax.rates.line import LogCurve
from pacjax.rates.screening import Points

_PIECES = 12  # A long curve has so many local slopes.
_LEVEL = 0.1  # A slope smaller than this counts as flat.
_EXACT = 1e-13  # Errors that never exceed it, and do not fall, are those of an exact method.


def default_tolerance(slope: float) -> float:
    """0.05, or 5% of the slope if that is more."""
    return 0.05 * max(1.0, abs(slope))


@dataclass(frozen=True, eq=False)
class Judgement:
    """One curve beside its `theory`, which is NaN if there is none. A `floor` of None is fitted.

    Private methods measure slopes towards the limit, so that falling errors have a negative one.
    """

    points: Points
    theory: float = math.nan
    upper: bool = False
    given_tolerance: float | None = None
    floor: float | None = 0.0

    @property
    def tolerance(self) -> float:
        """How far the slope may be from the theory."""
        usual = default_tolerance(self.theory)
        if self.points.base and self.theory:  # A geometric rate can be as small as it likes.
            usual = min(usual, abs(self.theory) / 10)
        return self.given_tolerance or usual

    @property
    def _curve(self) -> LogCurve:
        assert self.points.curve
        return self.points.curve

    @cached_property
    def fit(self) -> Fit | None:
        """The model needs three sizes, and one more to fit a floor."""
        if len(self.points.sizes) < 3 + (self.floor is None):
            return None
        curve = self._curve
        return Fit.with_floor(curve) if self.floor is None else Fit.above(curve, self.floor)

    @property
    def level(self) -> Interval:
        """The floor, given or fitted."""
        if self.floor is None:
            return self.fit.floor if self.fit else UNKNOWN
        return Interval.exact(self.floor)

    def signed(self, slope: Interval) -> Interval:
        """A slope towards the limit, as a slope against the logarithm of the size."""
        return slope if self.points.sign > 0 else Interval(-slope.value, -slope.high, -slope.low)

    def _line(self, span: slice = slice(None)) -> Interval:
        floor = float(np.nan_to_num(self.level.value))
        return self._curve.line(floor, span) if self.points.curve else UNKNOWN

    @cached_property
    def _slope(self) -> Interval:
        return central(self.fit.slopes) if self.fit else UNKNOWN._replace(value=self._line().value)

    @property
    def _departs(self) -> bool:
        chance = self.fit.posterior.chance("departure", least=0.1) if self.fit else 0
        return chance > 0.5 and not self.points.rounding

    @property
    def slope(self) -> Interval:
        """In the limit. If the bend grows, it is the last local slope, with no interval."""
        if self._departs:
            return UNKNOWN._replace(value=self.local_slopes[-1][2])
        return self.signed(self._slope)

    @property
    def line(self) -> Interval:
        """The plain fit over all sizes."""
        return self.signed(self._line())

    @cached_property
    def local_slopes(self) -> list[tuple[float, ...]]:
        """For each piece of the curve: its first and last size, and its slope with an interval."""
        sizes, knots = self.points.sizes, np.arange(len(self.points.sizes))
        if len(sizes) > _PIECES + 1:
            even = np.linspace(self._curve.x[0], self._curve.x[-1], _PIECES + 1)
            knots = np.unique(np.interp(even, self._curve.x, knots).round().astype(int))
        return [
            (sizes[first], sizes[last], *self.signed(self._line(slice(first, last + 1))))
            for first, last in itertools.pairwise(knots)
        ]

    @property
    def _theory(self) -> float:
        return self.points.sign * self.theory

    def _judge(self, slope: Interval) -> Verdict:
        least = -math.inf if self.upper else self._theory - self.tolerance
        most = self._theory + self.tolerance  # Errors that do not fall bear out no rate.
        return slope.verdict(least, min(most, 0) if self._theory < 0 else most)

    def check_sign(self) -> None:
        """Refuse a theory by which the errors grow, where they plainly fall."""
        if self._theory > 0 and ((line := self._line()).high < 0 or line.value < -self._theory / 2):
            steps = self.points.base is None and self.points.sizes.max() <= 1
            raise UsageError(
                f"theory = {self.theory:.4g} says that the errors grow, but they fall, with the "
                f"slope {self.line.value:.2f} against {self.points.name}. "
                f"Did you mean {-self.theory:.4g}?"
                + " If the sizes are steps, name their column h."
                * bool(steps)
            )

    def _of_stall(self, fit: Fit, verdict: Verdict) -> tuple[Verdict, str] | None:
        """Errors stall if they may end flat, or a fitted floor is surely a tenth of the least."""
        errors, rejected = np.exp(self._curve.series.y), verdict == Verdict.CONTRADICTED
        flat = self._theory < -_LEVEL < self._slope.high and self._slope.low < _LEVEL
        bent = len(errors) > 3 and fit.posterior.chance("none") < 0.5
        above = Fit.with_floor(self._curve) if bent else None
        if above and above.floor.low > errors.min() / 10:
            said = f"The errors may be levelling off at a floor near {above.floor.value:.3g}"
        elif rejected and flat and not self._departs:
            above, said = None, "The last errors barely fall and may be near a floor"
        else:
            return None
        if errors.max() > 2 * errors.min():  # The theory may describe what came before the floor.
            rejected &= bool(above and self._judge(central(above.slopes)) == Verdict.CONTRADICTED)
        verdict = Verdict.CONTRADICTED if rejected else Verdict.INCONCLUSIVE
        return verdict, f'{said}, so give floor="fit" for the rate above it.'

    def _of_bend(self, fit: Fit) -> str:
        if fit.posterior.chance("logarithm") > 0.8:
            factor = f"a power of {self.points.logarithm}"
            return f"The curve bends as {factor} would, which you can give as log_power."
        if fit.posterior.chance("none") > 0.2:
            return ""
        slopes = [piece[2] for piece in self.local_slopes if not math.isnan(piece[2])]
        if not slopes or (first := f"{slopes[0]:z.2f}") == (last := f"{slopes[-1]:z.2f}"):
            return ""
        return f"The curve bends: its local slope goes from {first} to {last}."

    def _needed(self) -> str:
        """For a curve that looks straight, whose line grows surer with the root of the replicates.

        Half of the margin is left for the estimate to move in, and for bends that stay hidden.
        """
        curve, (slope, low, high) = self._curve, self._line()
        if not curve.replicated:
            return ""
        gap = 0 if low < self._theory < high else slope - self._theory
        margin = abs(self.tolerance - (gap if self.upper else abs(gap)))
        margin, now = max(margin, self.tolerance / 2), int(np.median(curve.rows.counts))
        total = max(2, ((high - low) / margin) ** 2) * now
        return f"About {float(f'{total - now:.2g}'):.0f} more replicates a size should decide it."

    def _comparison(self, verdict: Verdict) -> str:
        within = f"{self.tolerance:.2g} of the theory"
        if verdict == Verdict.CONSISTENT:
            if self.upper:
                return f"The errors fall at least as fast as the bound, to within {within}."
            return f"The interval lies within {within}."
        if verdict == Verdict.INCONCLUSIVE:
            if self.upper:
                return "The interval holds slopes on both sides of the bound."
            return f"Only part of the interval lies within {within}."
        if self._slope.low > 0 > self._theory:
            return "The errors grow, where the theory says that they fall."
        pace = "fall more slowly" if self._slope.value > self._theory else "fall faster"
        pace = "grow at another rate" if self._slope.low > 0 else pace
        return f"The errors {pace} than the theory says, by more than {self.tolerance:.2g}."

    def _of_model(self, fit: Fit) -> tuple[Verdict, str, str]:
        """The verdict, a sentence that says why, and one that adds to it."""
        verdict, undecided = self._judge(self._slope), Verdict.INCONCLUSIVE
        if self._curve.rows.summaries.max() < _EXACT and not self._slope.high < -_LEVEL:
            return undecided, "Every error is as small as rounding error.", ""
        if (
            self.floor == 0
            and not self.points.rounding
            and (stalled := self._of_stall(fit, verdict))
        ):
            return *stalled, ""
        if self._departs:
            return undecided, "The curve bends more and more, so its limit cannot be seen.", ""
        bend, near = self._of_bend(fit), fit.posterior.slopes_past_a_crossing() - self._theory
        if math.isnan(self.theory):
            return verdict, bend, ""
        if verdict == Verdict.CONTRADICTED and np.any(np.abs(near) < self.tolerance):
            return undecided, "The curve may still be bending towards the theory.", ""
        hint = self._needed() if verdict == undecided and not bend else ""
        return verdict, self._comparison(verdict), bend or hint

    @cached_property
    def conclusion(self) -> tuple[Verdict | None, str]:
        """The verdict, which is None without a theory, and its reason."""
        points, verdict, more = self.points, Verdict.INCONCLUSIVE, ""
        if points.doubt or not points.curve:
            said = points.doubt or "A slope needs positive errors at two sizes or more."
        elif self.fit:
            verdict, said, more = self._of_model(self.fit)
        elif self.floor is None:
            said = "Fitting a floor takes four sizes or more, so this is the slope with no floor."
        else:
            said = "Two sizes cannot show whether the curve bends, so the limit has no interval."
        if remarks := "; ".join(points.remarks):
            more = f"{remarks[0].upper()}{remarks[1:]}."
        sentences = (more, said) if points.doubt else (said, more)
        return None if math.isnan(self.theory) else verdict, " ".join(sentences).strip()
