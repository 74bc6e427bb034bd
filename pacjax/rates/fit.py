"""Fit the model to a curve whose errors fall to a floor, which is zero, given or unknown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacjax.rates.interval import Interval
from pacjax.rates.line import LogCurve, Series
from pacjax.rates.model import UNIFORMS, Posterior

_FLOORS = 14  # That are tried at a time.
_ZOOMS = 6
_FINEST = 1e-5  # The least noise of a log error.
_NEW = 16  # Sizes that are predicted at a time.


def central(draws: np.ndarray) -> Interval:
    """The median, and the central 95%."""
    return Interval(*np.quantile(draws, [0.5, 0.025, 0.975]).tolist())


def _blur(series: Series) -> float:
    """About how far noise can move a log error. Without replicates, its rises at the end show."""
    late = slice(len(series.y) // 2, None)
    if series.covariance is not None:
        blur = 2 * np.sqrt(np.diag(series.covariance)[late].mean())
    else:
        blur = np.max(series.y[late] - np.minimum.accumulate(series.y[late]))
    return float(np.clip(blur, _FINEST, 0.5))


def _reading(series: Series, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """log(error − floor), and its derivative by the log error.

    Noise can put an error near the floor or under it. The logarithm is then replaced by its tangent
    at the height that the clear points lead one to expect.
    """
    shares = -np.expm1(np.log(floor) - series.y) if floor else np.ones_like(series.y)
    clear = shares >= min(_blur(series), np.sort(shares)[-2])
    logs = series.y + np.log(np.where(clear, shares, 1))
    if clear.all():
        return logs - series.known, 1 / shares
    line = np.polyfit(series.x[clear], logs[clear], 1, w=shares[clear])
    least = np.log(floor) - 9  # So far down, a point says only where the floor is.
    logs = np.where(clear, logs, np.maximum(np.polyval(line, series.x), least))
    expected = np.logaddexp(logs, np.log(floor))
    stretches = np.exp(expected - logs)
    return logs + (series.y - expected) * stretches - series.known, stretches


def _posterior(series: Series, floors: np.ndarray, chances: np.ndarray) -> Posterior:
    responses, stretches = zip(*(_reading(series, floor) for floor in floors), strict=True)
    # Jeffreys' prior for the line. A flat one would favour the floors that leave it least sure.
    designs = np.vander(series.x, 2) / np.array(stretches)[..., None]
    chances = chances * np.linalg.svd(designs, compute_uv=False).prod(axis=1)
    return Posterior(series, np.array(responses), np.array(stretches), chances)


@dataclass(frozen=True, eq=False)
class Fit:
    """A curve's posterior. Each of the `floors` stands for a cell of its own width around it."""

    curve: LogCurve
    posterior: Posterior
    floors: np.ndarray
    widths: np.ndarray

    @classmethod
    def above(cls, curve: LogCurve, floor: float) -> "Fit":
        """With a known floor."""
        floors = np.array([floor])
        return cls(curve, _posterior(curve.series, floors, np.ones(1)), floors, np.zeros(1))

    @classmethod
    def with_floor(cls, curve: LogCurve) -> "Fit":
        """The floor's prior is uniform, up to about the least error.

        Its grid is finest near the top, where the fit changes most, and closes in on the posterior.
        """
        errors, blur = np.exp(np.sort(curve.series.y)), _blur(curve.series)
        top = min(errors[0] * np.exp(blur), errors[-2] * (1 - _FINEST))
        beyond = top + min(errors[-1] - top, top) * 1e-3 + blur * top
        ends = beyond, beyond - top
        for _ in range(_ZOOMS):
            gaps = np.geomspace(*ends, _FLOORS)
            floors, widths = beyond - gaps, gaps * np.log(gaps[0] / gaps[1])
            posterior = _posterior(curve.series, floors, widths)
            first, last = np.flatnonzero(posterior.weights.sum((1, 2, 3, 4)) > 1e-3)[[0, -1]]
            if last - first >= _FLOORS // 2:
                break
            ends = gaps[max(first - 1, 0)], gaps[min(last + 1, _FLOORS - 1)]
        return cls(curve, posterior, floors, widths)

    @cached_property
    def slopes(self) -> np.ndarray:
        """Draws of the slope in the limit."""
        return self.posterior.draws(np.zeros(0))[:, 0]

    @cached_property
    def floor(self) -> Interval:
        """With its interval, which for a known floor is a point."""
        own = self.posterior.readings
        return central(np.maximum(self.floors[own] + self.widths[own] * (UNIFORMS - 0.5), 0))

    @np.errstate(over="ignore", invalid="ignore")
    def predict(self, x: np.ndarray) -> np.ndarray:
        """A row for each x: the error, and the ends of its interval."""
        parts = np.split(x, range(_NEW, len(x), _NEW))
        logs = np.hstack([self.posterior.draws(part)[:, 1:] for part in parts])
        errors = self.floors[self.posterior.readings, None] + np.exp(logs + self.curve.known(x))
        return np.asarray(np.quantile(errors, [0.5, 0.025, 0.975], axis=0, method="nearest").T)
