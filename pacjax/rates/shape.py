"""Find the straight stretch of a curve, its floor and its bend. The theory is never looked at.

Two spans differ if the change in slope between them is both large enough to matter and too large
to be noise. Slopes here are against `LogCurve.x`, so falling errors have a negative one.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from pacjax.rates.interval import UNKNOWN, Interval
from pacjax.rates.jackknife import Noise
from pacjax.rates.line import LogCurve, slope_weights

LEVEL = 0.1  # A slope smaller than this counts as flat.
_ALARM = 0.005  # The chance of finding a kink in a straight curve, from each side's scatter.
_HINT = 0.2
_KNOTS = 13  # The most places at which a curve is cut.
_ROUNDING = 1e-11
_CANCELLATION = 1e-7  # Differences of nearby numbers lose half of the digits.


def default_tolerance(slope: float) -> float:
    """0.05, or 5% of the slope if that is more."""
    return 0.05 * max(1.0, abs(slope))


class Floor(NamedTuple):
    """A constant at which errors stop falling. `slope` is that of the part above it, or NaN."""

    level: float
    slope: float
    beats_line: bool


@dataclass(frozen=True)
class Shape:
    """What a curve looks like.

    Attributes:
        stretch: The points to fit.
        bent: Even the stretch is not straight.
        floor: The error at which the curve has stopped falling, if it has.
        rounding: Whether rounding error explains that floor.
        ending: The slope after the stretch, if the last points leave it without reaching a floor.
    """

    stretch: range
    bent: bool = False
    floor: float | None = None
    rounding: bool = False
    ending: Interval | None = None


@dataclass(frozen=True, eq=False)
class Survey:
    """The search for a curve's straight stretch. Changes in slope below `tolerance` are ignored."""

    curve: LogCurve
    tolerance: float | None = None

    @cached_property
    def knots(self) -> list[int]:
        """Every point of a short curve, and evenly spaced ones of a long curve."""
        x = self.curve.x
        if len(x) <= _KNOTS:
            return list(range(len(x)))
        nearest = np.interp(np.linspace(x[0], x[-1], _KNOTS), x, np.arange(len(x)))
        return sorted(set(nearest.round().astype(int).tolist()))

    @cached_property
    def pieces(self) -> list[range]:
        """The spans between neighbouring knots, whose slopes are the local slopes."""
        return [range(a, b + 1) for a, b in itertools.pairwise(self.knots)]

    def _matters(self, span: range) -> float:
        return self.tolerance or default_tolerance(self.curve.tilt(span))

    @cached_property
    def _smooth(self) -> bool:
        """Whether the local slopes move steadily one way, as noise would hardly make them."""
        changes = np.diff([self.curve.tilt(piece) for piece in self.pieces])
        if len(changes) < 3 or (len(changes) == 3 and np.any(np.diff(np.abs(changes)) > 0)):
            return False
        large = changes[np.abs(changes) > self._matters(self.pieces[-1]) / 20]
        return bool(np.all(large > 0) or np.all(large < 0))

    @property
    def exact(self) -> bool:
        """Whether the errors seem free of noise."""
        return self._smooth and not self.curve.replicated

    def change(self, left: range, right: range, scatter: range | None) -> tuple[float, Noise]:
        """The right slope less the left one, and its noise. A smooth curve has no scatter."""
        curve = self.curve
        weights = curve.weights(right) - curve.weights(left)
        noise = curve.noise(weights, None if self._smooth else scatter)
        return float(weights @ curve.y), Noise(0.0, 1) if self.exact else noise

    def slope(self, span: range) -> Interval:
        """If exact local slopes converge, their limit lies within twice their last change."""
        found = self.curve.slope(span, span)
        changes = np.abs(np.diff([self.curve.tilt(piece) for piece in self.pieces[-3:]]))
        exact = self.exact and span.stop == len(self.curve.x)
        if not (exact and len(span) == 3 and changes[1] < 0.6 * changes[0]):
            return found
        half = min(2 * changes[1], found.high - found.value)
        return Interval(found.value, found.value - half, found.value + half)

    def halves(self, span: range) -> tuple[range, range]:
        """They share the point that is nearest to the span's middle."""
        x = self.curve.x[span.start : span.stop]
        middle = span.start + 1 + int(np.argmin(np.abs(x[1:-1] - (x[0] + x[-1]) / 2)))
        return range(span.start, middle + 1), range(middle, span.stop)

    def trend(self, alarm: float = 0.05) -> Interval:
        """The change in slope from the first half of the whole curve to the second."""
        if len(whole := range(len(self.curve.x))) < 3:
            return UNKNOWN
        left, right = self.halves(whole)
        change, noise = self.change(left, right, max(right, left, key=len))
        return noise.around(change, alarm) if abs(change) > 1e-9 else UNKNOWN

    @np.errstate(all="ignore")
    def power_plus_floor(self, start: int) -> Floor:
        """The power and the constant whose sum fits the errors best, from `start` on."""
        knots = [knot for knot in self.knots if knot >= start]
        knots = knots if len(knots) > 4 else self.knots
        x, y, slopes = self.curve.x[knots], self.curve.y[knots], -np.geomspace(0.05, 12, 500)
        power, constant = np.exp(y[0] + np.outer(slopes, x - x[0]) - y), np.exp(y.min() - y)
        # Least squares on the relative errors, with the constant projected out.
        apart = power - np.outer(power @ constant / (constant @ constant), constant)
        rest = 1 - (apart.sum(axis=1) / np.sum(apart**2, axis=1))[:, None] * power
        levels = rest @ constant / (constant @ constant)
        misfits = np.nan_to_num(np.mean((rest - np.outer(levels, constant)) ** 2, axis=1), nan=1)
        best, freedom = int(np.argmin(misfits)), len(knots) - 3
        noise = self.curve.rows.variances.mean() if self.curve.replicated else 0.0
        good = freedom > 1 and misfits[best] < 0.002 + 3 * noise and slopes[best] > -10
        of_line = np.var(y - slope_weights(x) @ y * x)
        needed = freedom > 0 and of_line > misfits[best] * (1 + fdtri(1, freedom, 0.99) / freedom)
        level = levels[best] * self.curve.rows.summaries[knots].min()
        return Floor(float(level), float(slopes[best]) if good else np.nan, bool(needed))

    def _differ(self, left: range, right: range, share: float) -> bool:
        """By at least this `share` of what matters, and beyond the scatter of one of them."""
        curve = self.curve
        change = curve.tilt(right) - curve.tilt(left)
        if abs(change) <= share * self._matters(right):
            return False
        alarm = (_ALARM if curve.replicated else 2 * _ALARM) / (len(self.knots) - 2)

        def beyond(scatter: range | None) -> bool:
            return self.change(left, right, scatter)[1].around(change, alarm).excludes_zero

        sides = [side for side in (left, right) if len(side) > 2] or [right]
        return (not curve.replicated or beyond(None)) and any(map(beyond, sides))

    def _straight(self, span: range, share: float = 0.5) -> bool:
        cuts = [knot for knot in self.knots if knot in span[1:-1]] or [span[len(span) // 2]]
        sides = ((range(span.start, cut + 1), range(cut, span.stop)) for cut in cuts)
        return not any(self._differ(left, right, share) for left, right in sides)

    def _longest(self, ends: list[int]) -> range | None:
        """The longest straight span of three points or more that has one of these ends."""
        spans = [range(a, b + 1) for a in self.knots for b in ends if b - a >= 2]
        spans.sort(key=lambda span: (self._reach(span), span.stop), reverse=True)
        return next(filter(self._straight, spans), None)

    def _reach(self, span: range) -> int:
        return sum(knot in span for knot in self.knots)

    def _is_rounding(self, piece: range) -> bool:
        """Within this piece the errors, after a long fall, reach where float64 has few digits."""
        errors = self.curve.rows.summaries
        least, first = errors[piece.start : piece.stop].min(), errors[: piece.start + 1].max()
        rises = errors[-1] > 3 * least and errors[piece.start :].min() > least / 30
        limit = _CANCELLATION if rises else _ROUNDING * np.clip(first, 1, 1000)
        return bool(least <= min(limit, first / 1000))

    def _stays_level(self, tail: range, before: float) -> bool:
        """Neither the tail as a whole nor its first step falls much, and noise hides no fall."""
        x, y, flat = self.curve.x[tail.start :], self.curve.y[tail.start :], max(before / 4, -LEVEL)
        level = self.curve.tilt(tail) > flat and y[1:].mean() - y[0] > flat * (x[1:].mean() - x[0])
        return bool(level and not self.curve.slope(tail).low < min(before / 2, -LEVEL))

    def _floor(self) -> Shape | None:
        """The first knot after which the errors stay level, or flatten at rounding error."""
        for place, knot in enumerate(self.knots[1:-1], 1):
            tail, before = range(knot, len(self.curve.x)), self.curve.tilt(range(knot + 1))
            rounding = self._is_rounding(self.pieces[place])
            flattens = (
                min(self.curve.tilt(self.pieces[place]), self.curve.tilt(tail)) > 0.75 * before
            )
            if before > -LEVEL or not ((rounding and flattens) or self._stays_level(tail, before)):
                continue
            errors = self.curve.rows.summaries
            floor = float(min(np.median(errors[tail[len(tail) // 2] :]), 3 * errors[knot:].min()))
            clear = [each for each in self.knots[: place + 1] if errors[each] > 3 * floor]
            head = self._longest(clear) or range(min(knot, 2) + 1)
            # A flat start is straight too, but it is not where the errors fall.
            head = head if self.curve.tilt(head) < before / 2 else range(knot + 1)
            if self._differ(head, tail, 1):
                # Errors that fall little before they stop have no other straight stretch.
                far = errors[head.start] > (5 if len(head) > 2 else 30) * floor
                falls = rounding or len(tail) < 3 or far
                return Shape(head if falls else tail, floor=floor, rounding=rounding)
        return None

    def _past_the_bend(self, span: range) -> range:
        """A start that is known to bend dies down gradually, so a hint of that bend is enough."""
        known = self.curve.tilt(span) - self.curve.tilt(range(span.start + 1))
        while self._reach(span) > 4:
            left, right = self.halves(span)
            change, noise = self.change(left, right, span)
            hinted = noise.around(change, _HINT).excludes_zero and change * known > 0
            if not hinted or abs(change) <= self._matters(right) / 2:
                break
            span = range(self.knots[self.knots.index(span.start) + 1], span.stop)
        return span

    def shape(self) -> Shape:
        """A rate is about the limit, so the stretch reaches the last point if it can."""
        count = len(self.curve.x)
        if count < 3:
            return Shape(range(count))
        if floored := self._floor():
            return floored
        last = self._longest([count - 1]) or range(min(self.knots[-2], count - 3), count)
        head = self._longest(self.knots[:-1]) if last.start else None
        if head and self._reach(head) >= self._reach(last):
            settled = head.stop - 1 <= last.start and self._reach(last) >= min(4, self._reach(head))
            ends = range(head.stop - 1, count), self.pieces[-1]
            # A curve that grows steeper over many points has left its start behind.
            if self._reach(ends[0]) > 3 and self.curve.tilt(ends[1]) < self.curve.tilt(head):
                return Shape(last, bent=not self._straight(last, 1))
            if not (settled and self._straight(last)) and all(
                self._differ(head, e, 2) for e in ends
            ):
                return Shape(head, ending=self.curve.slope(self.pieces[-1], head))
        last = self._past_the_bend(last) if last.start in self.knots[1:] else last
        return Shape(last, bent=not self._straight(last, 1))
