"""Judge one curve against a theory, and say why in plain sentences."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacjax.errors import UsageError
from pacjax.rates.interval import UNKNOWN, Interval, Verdict
from pacjax.rates.line import LogCurve
from pacjax.rates.screening import Points
from pacjax.rates.shape import LEVEL, Shape, Survey, default_tolerance

_POWER = 3.3  # Standard errors between the truth and a limit, for a verdict four times in five.
_LOG_POWERS = 0.3, 3.0  # The sizes of a power of the logarithm that are worth suggesting.
_INDEPENDENT = "Rows were taken to be independent, as no column numbers the replicates."
_EXACT = 1e-13  # Errors that never exceed it, and do not fall, are those of an exact method.


def _rounded_up(count: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(0, math.floor(math.log10(count)) - 1)
    return int(unit * math.ceil(count / unit))


@dataclass(frozen=True, eq=False)
class Judgement:
    """One curve beside its `theory`, which is NaN if there is none.

    Private methods measure slopes towards the limit, so that falling errors have a negative one.
    """

    points: Points
    theory: float = math.nan
    upper: bool = False
    given_tolerance: float | None = None

    @property
    def tolerance(self) -> float:
        """How far the slope may be from the theory."""
        return self.given_tolerance or default_tolerance(self.theory)

    @property
    def _curve(self) -> LogCurve:
        assert self.points.curve
        return self.points.curve

    @cached_property
    def survey(self) -> Survey:
        """The search along the curve."""
        return Survey(self._curve, self.given_tolerance)

    @cached_property
    def shape(self) -> Shape:
        """What that search found."""
        return self.survey.shape() if self.points.curve else Shape(range(0))

    @cached_property
    def _slope(self) -> Interval:
        stretch = self.shape.stretch
        return self.survey.slope(stretch) if stretch else UNKNOWN

    def signed(self, slope: Interval) -> Interval:
        """A slope towards the limit, as a slope against the logarithm of the size."""
        return slope if self.points.sign > 0 else Interval(-slope.value, -slope.high, -slope.low)

    @property
    def slope(self) -> Interval:
        """Of the log error on the log size, over the straight stretch."""
        return self.signed(self._slope)

    @cached_property
    def local_slopes(self) -> list[tuple[float, ...]]:
        """For each piece of the curve: its first and last size, and its slope with an interval."""
        pieces, sizes = self.survey.pieces if self.points.curve else [], self.points.sizes
        return [(*sizes[[p[0], p[-1]]], *self.signed(self._curve.slope(p))) for p in pieces]

    def _written(self, slope: float) -> str:
        return f"{self.points.sign * slope + 0:.2f}"

    @property
    def _theory(self) -> float:
        return self.points.sign * self.theory

    @property
    def _limits(self) -> tuple[float, float]:
        least = -math.inf if self.upper else self._theory - self.tolerance
        return least, self._theory + self.tolerance

    def check_sign(self) -> None:
        """Refuse a theory by which the errors grow, where they plainly fall."""
        slope = self._slope
        if self._theory > 0 and (slope.high < 0 or slope.value < -self._theory / 2):
            raise UsageError(
                f"theory = {self.theory:.4g} says that the errors grow, but they fall, with the "
                f"slope {self._written(slope.value)} against {self.points.name}. "
                f"Did you mean {-self.theory:.4g}?"
                + " If the sizes are steps, name their column h."
                * bool(self.points.sizes.max() <= 1)
            )

    @cached_property
    def _approaches(self) -> bool:
        """Whether the curve bends towards the theory, and would reach it if the bend went on.

        The slowest bend that we allow for is that of a logarithmic factor.
        """
        stretch, x = self.shape.stretch, self._curve.x
        gap = self._theory - self._slope.value
        trend, tilts = self.survey.trend(), [self._curve.tilt(own) for own in self.survey.pieces]
        # Four single errors are too few to measure their scatter, so a steady bend must do.
        if len(x) == 4 and not self._curve.replicated and np.all(np.diff(tilts) * gap > 1e-9):
            trend = Interval.exact(trend.value)
        if not (trend.excludes_zero and trend.value * gap > 0) or len(stretch) < 3:
            return False
        change, noise = self.survey.change(*self.survey.halves(stretch), stretch)
        first, last = x[stretch[0]], x[stretch[-1]]
        pace = 2 * (np.sign(gap) * change + np.nan_to_num(noise.error)) / (last - first)
        pace = min(pace, 3 * abs(trend.value) / (x[-1] - x[0]))  # A bend does not gather speed.
        return bool(pace * max((first + last) / 2, x[-1] - x[0]) > abs(gap) - self.tolerance)

    def _logarithmic(self) -> list[str]:
        """Whether a power of the logarithm would close the gap, and would bend the curve so."""
        curve, stretch = self._curve, self.shape.stretch
        if (
            curve.x[0] <= 0
            or len(stretch) < 3
            or self._slope.low <= self._theory <= self._slope.high
        ):
            return []
        logs, whole = np.log(curve.x), range(len(curve.x))
        power = (self._slope.value - self._theory) / (curve.weights(stretch) @ logs)
        if not _LOG_POWERS[0] <= abs(power) <= _LOG_POWERS[1]:
            return []
        rest = Survey(replace(curve, y=curve.y - power * logs), self.given_tolerance)
        for span in (whole, stretch):
            left, right = rest.halves(span)
            unexplained, noise = rest.change(left, right, span)
            predicted = power * (curve.weights(right) - curve.weights(left)) @ logs
            if noise.around(unexplained).excludes_zero and abs(unexplained) > abs(predicted) / 3:
                return []
        factor, trend = (
            f"a further factor ({self.points.logarithm})^{power:.1f}",
            self.survey.trend(),
        )
        if trend.excludes_zero and trend.value * power < 0:
            return [f"The bend would fit {factor}. If the theory has one, give it as log_power."]
        return [f"These data cannot tell another exponent from {factor}."] if power > 0 else []

    def _above(self, slope: float) -> str:
        words = f" Above it, the errors have a slope of about {self._written(slope)}."
        return "" if math.isnan(slope) else words

    def _of_floor(self, verdict: Verdict) -> tuple[list[str], bool] | None:
        """Sentences on errors that have stopped falling, and whether the verdict is left open."""
        shape, slope, errors = self.shape, self._slope, self._curve.rows.summaries
        if shape.rounding:
            return [f"Rounding error sets a floor near {shape.floor:.0e}."], False
        if shape.floor:
            above = self._above(self.survey.power_plus_floor(shape.stretch.start).slope)
            rises = ", and then rise" if errors[-1] > 3 * shape.floor else ""
            single = ", or for single precision" if 1e-8 < shape.floor < 1e-5 else ""
            return [
                f"The errors stop falling at a floor near {shape.floor:.2g}{rises}.{above} Look "
                f"for a bias, for a step or a tolerance that is held fixed{single}."
            ], verdict != Verdict.CONTRADICTED
        if errors.max() < _EXACT and not slope.high < -LEVEL:
            return ["Every error is as small as rounding error, so no rate can show."], True
        flat = abs(slope.value) < LEVEL / (2 if slope.excludes_zero else 1)
        steady = not (shape.ending or shape.bent or self._approaches)
        if flat and steady and verdict == Verdict.CONTRADICTED and self._theory < 0:
            return [f"The errors do not fall: they stay at a floor near {errors[-1]:.2g}."], False
        return None

    def _of_bend(self, verdict: Verdict) -> tuple[list[str], bool]:
        """Sentences on a slope that changes, and whether the verdict is left open."""
        shape, survey, passed = self.shape, self.survey, verdict == Verdict.CONSISTENT
        first, last = self._curve.tilt(survey.pieces[0]), self._curve.tilt(survey.pieces[-1])
        if len(survey.pieces) > 5 and not (shape.ending or shape.bent):
            first, last = map(self._curve.tilt, survey.halves(range(len(self._curve.x))))
        first = self._slope.value if shape.ending else first
        # A few errors without replicates prove no bend, but last ones that stall are a warning.
        stalls = not self._curve.replicated and first < -LEVEL and last > first / 4
        moves = f"its slope moves from {self._written(first)} to {self._written(last)}"
        more = "A few more sizes" if survey.exact else "Another decade or two"
        more += f" of {self.points.name} would show where it settles."
        unsettled, towards = shape.ending or shape.bent, (last - first) * (self._theory - last) > 0
        if (self.upper and passed and last < first) or (passed and not unsettled):
            return [], False
        if (unsettled and towards) or self._approaches:
            bend = f"The curve still bends towards the theory: {moves}."
            level = f"The last errors may be at a floor, near {self._curve.rows.summaries[-1]:.2g}."
            return [bend, *[level] * (abs(last) < LEVEL), *self._logarithmic(), more], True
        end = shape.ending.verdict(*self._limits) if shape.ending else verdict
        undecided = bool(unsettled or stalls) and not verdict == end == Verdict.CONTRADICTED
        said = [f"The curve bends: {moves}."]
        said += ["The errors may fall faster than any power."] * (last < min(3 * first, -2))
        floor = survey.power_plus_floor(shape.stretch.start)
        shown = stalls or floor.beats_line or survey.trend(0.01).low > 0
        least = self._curve.rows.summaries.min() / (20 if unsettled else 5)
        if last > first and floor.level > least and (unsettled or (shown and not towards)):
            said += [
                "It may be settling on a slower rate, or nearing a floor of about "
                f"{floor.level:.2g}." + self._above(floor.slope)
            ]
        elif not unsettled:
            return self._logarithmic(), False
        return [*said, more] if undecided else said, undecided

    def _needed(self) -> str:
        """The replicates or the decades with which the interval would be short enough."""
        curve, stretch, slope = self._curve, self.shape.stretch, self._slope
        if math.isnan(slope.low):
            return "There is no interval. It takes a third size, or replicates at each size."
        margin = self._limits[1] - min(self._theory, slope.value)
        if not self.upper or slope.low > self._theory:
            gap = 0.0 if slope.low <= self._theory <= slope.high else slope.value - self._theory
            margin = max(abs(abs(gap) - self.tolerance), self.tolerance / 2)
        weights = curve.weights(stretch)
        noise = curve.noise(weights, stretch)
        excess = max(math.sqrt(2), _POWER * noise.error / margin)
        span = (curve.x[stretch[-1]] - curve.x[stretch[0]]) / math.log(10)
        decades = max(0.5, math.ceil(2 * span * (excess ** (2 / 3) - 1)) / 2)
        wider = f"{decades:g} more decade{'' if decades == 1 else 's'} of {self.points.name}"
        if decades > 6 and not curve.replicated:
            return "The errors scatter too much to decide. Give several replicates at each size."
        if not curve.replicated or noise != curve.noise(weights):
            noisy = "" if curve.replicated else " If the errors are random, so would replicates."
            return f"About {wider} would decide it.{noisy}"
        now = int(np.median(curve.rows.counts[stretch.start : stretch.stop]))
        # A few replicates give a long interval even where their spread is small.
        more = _rounded_up(max(now * (excess**2 - 1), 10 - now, 1))
        return f"About {more} more replicates at each size, or {wider}, would decide it."

    def _comparison(self, verdict: Verdict) -> str:
        within = f"{self.tolerance:.2g} of the theory"
        if self.upper:
            return {
                Verdict.CONSISTENT: f"The errors fall at least as fast as the bound, to {within}.",
                Verdict.CONTRADICTED: "The errors fall more slowly than the bound allows.",
                Verdict.INCONCLUSIVE: "The interval holds slopes on both sides of the bound.",
            }[verdict]
        pace = "fall more slowly" if self._slope.value > self._theory else "fall faster"
        pace = "grow at another rate" if self._slope.low > 0 else pace
        if self._slope.low > 0 > self._theory and verdict == Verdict.CONTRADICTED:
            return "The errors grow, where the theory says that they fall."
        return {
            Verdict.CONSISTENT: f"The interval lies within {within}.",
            Verdict.CONTRADICTED: f"The errors {pace} than the theory says, and no slope in "
            f"the interval is within {self.tolerance:.2g} of it.",
            Verdict.INCONCLUSIVE: f"Only part of the interval lies within {within}.",
        }[verdict]

    def _left_out(self) -> list[str]:
        points, stretch = self.points, self.shape.stretch
        early, late = points.sizes[: stretch.start], points.sizes[stretch.stop :]
        return [
            f"The fit leaves out {points.at(sizes)}, {where} the straight stretch."
            for where, sizes in (("before", early), ("after", late))
            if len(sizes)
        ]

    def conclude(self) -> tuple[Verdict | None, str]:
        """The verdict, which is None without a theory, and its reason."""
        points, asked = self.points, not math.isnan(self.theory)
        if not points.curve:
            said = ["A slope needs positive errors at two sizes or more.", *points.remarks]
            return Verdict.INCONCLUSIVE if asked else None, " ".join(said + points.doubts)
        verdict = self._slope.verdict(*self._limits)
        of_shape, undecided = self._of_floor(verdict) or self._of_bend(verdict)
        said = [*of_shape, *self._left_out(), *points.remarks, *points.doubts]
        if not asked:
            return None, " ".join(said)
        if undecided or points.doubts:
            return Verdict.INCONCLUSIVE, " ".join(said)
        first = [] if math.isnan(self._slope.low) else [self._comparison(verdict)]
        needed = [self._needed()] if verdict == Verdict.INCONCLUSIVE else []
        rows = self._curve.rows
        if verdict == Verdict.CONTRADICTED and rows.replicate.max() + 1 == len(rows.replicate):
            said += [_INDEPENDENT] * (self._curve.replicated)
        return verdict, " ".join([*first, *needed, *said])
