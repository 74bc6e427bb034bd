"""A curve of errors on logarithmic axes: its plain straight lines, and what the model takes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pacjax.rates.interval import UNKNOWN, Interval
from pacjax.rates.jackknife import Jackknife, Noise

_MOST_POINTS = 20  # Longer curves are averaged over so many equal parts of their range.
_POOLING = 10  # With this many degrees of freedom, a size's own noise counts half.


def slope_weights(x: np.ndarray) -> np.ndarray:
    """The least-squares slope of any y on x is the sum of y with these weights."""
    centred = x - x.mean()
    return np.asarray(centred / (centred @ centred))


def plain_slope(sizes: ArrayLike, values: ArrayLike) -> float:
    """The slope of log `values` on log `sizes`, for numbers that need no interval."""
    x, y = np.log(np.asarray([sizes, values], dtype=float))
    return float(slope_weights(x) @ y)


class Series(NamedTuple):
    """A curve in a few points, each of which may be the average of several sizes."""

    x: np.ndarray
    y: np.ndarray  # Log errors.
    known: np.ndarray  # The part of the response that `log_power` accounts for.
    sizes: np.ndarray  # How many each point averages.
    covariance: np.ndarray | None = None  # Of y, if there are replicates to measure it.
    freedom: float = 0.0  # Of that measurement.
    straight: float = 1.0  # A factor on the prior chance that there is no transient.


@dataclass(frozen=True, eq=False)
class LogCurve:
    """The summaries of `rows` against `x`, which rises towards the limit: log n, or minus log h."""

    x: np.ndarray
    rows: Jackknife
    log_power: float = 0.0

    @cached_property
    def replicated(self) -> bool:
        """Whether the noise can be measured at most sizes. Equal replicates measure none."""
        return bool(np.mean(self.rows.counts > 1) >= 0.5 and self.rows.variances.max() > 1e-24)

    def known(self, x: np.ndarray) -> np.ndarray:
        """The logarithm of the factor that `log_power` divides out."""
        return self.log_power * np.log(x) if self.log_power else np.zeros_like(x)

    def line(self, floor: float = 0.0, span: slice = slice(None)) -> Interval:
        """The least-squares slope of the errors above `floor`, in which all sizes count the same.

        Its interval is the jackknife's, or without replicates that of the residuals.
        """
        own = np.arange(len(self.x))[span][self.rows.summaries[span] > floor]
        if len(own) < 2:
            return UNKNOWN
        x, errors, every = self.x[own], self.rows.summaries[own], np.zeros(len(self.x))
        y, weights = np.log(errors - floor) - self.known(x), slope_weights(x)
        every[own], slope, freedom = weights * errors / (errors - floor), weights @ y, len(own) - 2
        if self.replicated:
            return self.rows.noise(every).around(slope)
        variance = np.var(y - slope * x) * len(own) / freedom if freedom else math.nan
        return Noise(math.sqrt(variance * weights @ weights), freedom).around(slope)

    @cached_property
    def series(self) -> Series:
        """What the model is fitted to."""
        point = np.arange(len(self.x))
        if len(point) > _MOST_POINTS:
            edges = np.linspace(self.x[0], self.x[-1], _MOST_POINTS + 1)[1:-1]
            point = np.unique(np.searchsorted(edges, self.x), return_inverse=True)[1]
            point[[0, -1]] += -1, 1  # The ends stand alone, so that the range stays whole.
            point = np.unique(point, return_inverse=True)[1]
        sizes, rows = np.bincount(point), self.rows
        fields = self.x, np.log(rows.summaries), self.known(self.x), rows.counts
        x, y, known, counts = (np.bincount(point, each) / sizes for each in fields)
        if not self.replicated:
            return Series(x, y, known, sizes)
        own = point[rows.group]
        moves = sparse.csr_array((rows.influence / sizes[own], (rows.replicate, own)))
        single = np.bincount(point, rows.variances * (rows.counts == 1)) / sizes**2
        covariance = _steadied((moves.T @ moves).toarray() + np.diag(single), counts)
        tilt = x - x.mean()
        noise, implied = rows.noise((tilt / sizes)[point]), tilt @ covariance @ tilt
        if noise.error**2 > implied > 0:  # Pooling must not make the line's slope look surer.
            covariance *= noise.error**2 / implied
        return Series(x, y, known, sizes, covariance, noise.freedom)


def _steadied(covariance: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A covariance from few replicates is too rough to invert, so it moves towards a plain one.

    In that one, neighbours pool their variances, and the correlation falls geometrically.
    """
    lags = np.abs(np.subtract.outer(*[np.arange(len(counts))] * 2))
    near = np.exp(-lags / 3)
    spread = np.sqrt(near @ (np.diag(covariance) * counts) / near.sum(1) / counts)
    correlation = np.clip(np.diag(covariance, 1).sum() / (spread[1:] @ spread[:-1] or 1), 0, 1)
    share = _POOLING / (_POOLING + np.median(counts) - 1)
    return np.asarray(
        (1 - share) * covariance + share * np.outer(spread, spread) * correlation**lags
    )
