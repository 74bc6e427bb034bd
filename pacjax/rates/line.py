"""Straight lines through a curve of errors on logarithmic axes, with their intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri

from pacjax.rates.interval import Interval
from pacjax.rates.jackknife import Jackknife, Noise

_MISFIT_ALARM = 0.01


def slope_weights(x: np.ndarray) -> np.ndarray:
    """The least-squares slope of any y on x is the sum of y with these weights."""
    centred = x - x.mean()
    return np.asarray(centred / (centred @ centred))


def plain_slope(sizes: ArrayLike, values: ArrayLike) -> float:
    """The slope of log `values` on log `sizes`, for numbers that need no interval."""
    x, y = np.log(np.asarray([sizes, values], dtype=float))
    return float(slope_weights(x) @ y)


@dataclass(frozen=True, eq=False)
class LogCurve:
    """The log summary `y` of the errors against `x`, which rises towards the limit.

    So `x` is log n, or minus log h for a step h. A span is a `range` of the points.
    """

    x: np.ndarray
    y: np.ndarray
    rows: Jackknife

    @cached_property
    def replicated(self) -> bool:
        """Whether the noise can be measured at most sizes."""
        return bool(np.mean(self.rows.counts > 1) >= 0.5)

    def weights(self, span: range) -> np.ndarray:
        """Those of the slope over the span. Every size counts the same."""
        weights = np.zeros(len(self.x))
        weights[span.start : span.stop] = slope_weights(self.x[span.start : span.stop])
        return weights

    @cached_property
    def tilt(self) -> Callable[[range], float]:
        """The slope over a span, without its interval. A search asks for each many times."""
        x, y = self.x, self.y
        return cache(lambda s: float(slope_weights(x[s.start : s.stop]) @ y[s.start : s.stop]))

    def residuals(self, span: range) -> np.ndarray:
        """About the span's own line."""
        x, y = self.x[span.start : span.stop], self.y[span.start : span.stop]
        return np.asarray(y - y.mean() - self.tilt(span) * (x - x.mean()))

    def _scatter(self, span: range) -> Noise:
        """Of one point about the line. Neighbours that err alike count as fewer points."""
        residuals, count = self.residuals(span), len(span)
        squares = residuals @ residuals
        alike = residuals[1:] @ residuals[:-1] / squares if squares else 0.0
        effective = count * (1 - alike) / (1 + alike) if alike > 2 / math.sqrt(count) else count
        if count > 12 and alike > 0.7:  # One run, recorded densely, has about two points a decade.
            effective = min(effective, 1 + 2 * (self.x[span[-1]] - self.x[span[0]]) / math.log(10))
        freedom = max(1, effective - 2)
        return Noise(math.sqrt(squares / freedom), freedom)

    def _misfits(self, span: range) -> bool:
        """Whether the points stray from their line by more than the replicates explain."""
        inside = np.zeros(len(self.x))
        inside[span.start : span.stop] = 1
        height, slope = (
            self.rows.noise(each / np.linalg.norm(each)) for each in (inside, self.weights(span))
        )
        expected = inside @ self.rows.variances - height.error**2 - slope.error**2
        limit = fdtri(len(span) - 2, slope.freedom, 1 - _MISFIT_ALARM)
        return bool(np.sum(self.residuals(span) ** 2) > limit * expected)

    def noise(self, weights: np.ndarray, scatter: range | None = None) -> Noise:
        """Of a weighted sum of `y`, from the replicates.

        The `scatter` of that span about its line stands in where there are no replicates, or where
        they cannot explain it.
        """
        own = self.rows.noise(weights) if self.replicated else Noise(math.nan, 1)
        if scatter is None or len(scatter) < 3 or (self.replicated and not self._misfits(scatter)):
            return own
        point = self._scatter(scatter)
        other = Noise(point.error * float(np.linalg.norm(weights)), point.freedom)
        return own if own.around(0).high > other.around(0).high else other

    def slope(self, span: range, scatter: range | None = None) -> Interval:
        """The least-squares slope over the span, with its 95% interval."""
        weights = self.weights(span)
        return self.noise(weights, scatter).around(weights @ self.y)
