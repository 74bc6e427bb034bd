"""Fit the model to a curve whose errors fall to a floor, which is zero, given or unknown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacjax.rates.interval import Interval
from pacjax.rates.line import LogCurve, Series
from pacjax.rates.model import UNIFORMS, Posterior

_FLOORS = 16  # That are tried at a time.
_ZOOMS = 7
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

    Once the errors have sunk into the noise about the floor, the logarithm is replaced by its
    tangent at the height that the earlier points lead one to expect.
    """
    if not floor:
        return series.y - series.known, np.ones_like(series.y)
    shares = -np.expm1(np.minimum(np.log(floor) - series.y, 9))
    clear = shares >= min(2 * max(_blur(series), -shares.min()), 0.5, np.sort(shares)[-2])
    clear &= np.cumsum(~clear & (np.cumsum(clear) > 1)) == 0
    logs = series.y + np.log(np.where(clear, shares, 1))
    line = np.polyfit(series.x[clear], logs[clear], 1, w=shares[clear] / shares.max())
    logs = np.where(clear, logs, np.polyval(line, series.x))
    expected = np.logaddexp(logs, np.log(floor))
    stretches = np.minimum(np.exp((expected - logs).clip(max=99)), 1 / _FINEST)
    return logs + (series.y - expected) * stretches - series.known, stretches


def _posterior(series: Series, floors: np.ndarray, chances: np.ndarray) -> Posterior:
    responses, stretches = zip(*(_reading(series, floor) for floor in floors), strict=True)
    # Jeffreys' prior for the line. A flat one would favour the floors that leave it least sure.
    designs = np.vander(series.x, 2) / np.array(stretches)[..., None]
    chances = chances * np.linalg.svd(designs, compute_uv=False).prod(axis=1)
    return Posterior(series, np.array(responses), np.array(stretches), chances, floors.any())


@dataclass(frozen=True, eq=False)
class Fit:
    """A curve's posterior. Each of the `floors` stands for the cell between two `edges`."""

    curve: LogCurve
    posterior: Posterior
    floors: np.ndarray
    edges: np.ndarray

    @classmethod
    def above(cls, curve: LogCurve, floor: float, straight: float = 1.0) -> "Fit":
        """With a known floor."""
        floors, series = np.array([floor]), curve.series._replace(straight=straight)
        return cls(curve, _posterior(series, floors, np.ones(1)), floors, floors.repeat(2))

    @classmethod
    def with_floor(cls, curve: LogCurve) -> "Fit":
        """A priori the floor is zero one time in five, and else uniform up to the least error.

        Its grid starts finest near the top, and then moves to the quantiles of the posterior.
        """
        errors, blur = np.exp(np.sort(curve.series.y)), _blur(curve.series)
        top = min(errors[0] * np.exp(blur), errors[-2] * (1 - _FINEST))
        beyond = top + min(errors[-1] - top, top) * 1e-3 + blur * top
        floors = beyond - np.geomspace(beyond, beyond - top, _FLOORS)
        for _ in range(_ZOOMS):
            edges = np.array([-top / 4, *(floors[1:] + floors[:-1]) / 2, top])
            fit = cls(curve, _posterior(curve.series, floors, np.diff(edges)), floors, edges)
            masses = fit.posterior.weights.sum((1, 2, 3, 4))
            masses[0] *= edges[1] / (edges[1] - edges[0])  # What lies below zero counts as zero.
            if masses.max() < 0.25:
                break
            masses = np.cumsum([0, *np.convolve(masses, [1, 4, 1], "same") + 1 / _FLOORS])
            floors = np.interp(np.linspace(0, masses[-1], _FLOORS), masses, edges.clip(0))
        return fit

    @cached_property
    def slopes(self) -> np.ndarray:
        """Draws of the slope in the limit."""
        return self.posterior.draws(np.zeros(0))[0][:, 0]

    @cached_property
    def floor(self) -> Interval:
        """With its interval, which for a known floor is a point."""
        places = self.posterior.readings + UNIFORMS
        return central(np.interp(places, range(len(self.edges)), self.edges).clip(0))

    @np.errstate(over="ignore", invalid="ignore")
    def predict(self, x: np.ndarray) -> np.ndarray:
        """A row for each x: the error, and the ends of its interval."""
        floors, found = self.floors[self.posterior.readings, None], []
        for part in np.split(x, range(_NEW, len(x), _NEW)):
            logs, noise = self.posterior.draws(part)
            errors = (floors + np.exp(logs[:, 1:] + self.curve.known(part))) * np.exp(noise[:, 1:])
            found.append(np.quantile(errors, [0.5, 0.025, 0.975], axis=0, method="nearest").T)
        return np.vstack(found)
