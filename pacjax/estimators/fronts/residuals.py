"""What the errors of a fit show: outliers, peaks, and the law of the noise."""

from collections.abc import Callable

import numpy as np
from scipy import optimize, stats
from sklearn.neighbors import NearestNeighbors

_MOST_OUTLIERS = 0.15  # Of the rows.
_GAP = 2.5
WIDE_GAP = 5.0  # For values that have gaps of their own, from the signal or from an uneven noise.
_FENCE = 7.0  # Median deviations. A small sample has gaps by chance, but none so far out.
_VERY_LARGE = 20.0, 3.5  # Times the median size of the errors, or their 90% quantile.
_SEARCHED = 2048  # The most rows whose neighbours are sought.
_NEIGHBOURS = 4
_TIED = 0.1
_EVIDENT = 2.0  # Standard errors.
_MOST_FREEDOM = 30.0  # A sample cannot rule out a tail beyond its own range.


def gross(values: np.ndarray, gap: float = _GAP) -> np.ndarray:
    """The few values that are `gap` times as far from the median as any of the rest.

    A long tail has no such gap, and nor does a rare event among exact zeros.
    """
    sizes = np.abs(values / 2 - np.median(values / 2))
    top = -np.sort(-sizes)[: int(_MOST_OUTLIERS * len(values)) + 1]
    beyond = (top[:-1] / gap > top[1:]) & (top[:-1] / _FENCE > np.median(sizes))
    below = top[1:][beyond & (top[1:] > 0)]
    return np.asarray(sizes > below.min(initial=np.inf))


def is_tied(y: np.ndarray) -> bool:
    """Whether many rows have one value, as counts and labels do.

    Heavy tails would then fit that value exactly, and take every other for an outlier.
    """
    return bool(np.unique(y, return_counts=True)[1].max() > max(1, _TIED * len(y)))


def stand_out(errors: np.ndarray) -> np.ndarray:
    """The errors that are gross or very large. Outliers of many sizes leave no gap."""
    usual = np.min(np.quantile(np.abs(errors), [0.5, 0.9]) * _VERY_LARGE)
    return np.asarray(gross(errors) | (np.abs(errors) > usual))


def step(y: np.ndarray) -> tuple[float, float]:
    """The commonest value, and how far it is from the next. That is 0 if there is no other."""
    values, counts = np.unique(y, return_counts=True)
    common = values[counts.argmax()]
    return float(common), float(np.sort(np.abs(values - common))[:2].max())


def among_ties(
    rule: Callable[[np.ndarray], np.ndarray], y: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """The outliers by a `rule` such as `gross`, for a tied y, where many errors can be zero.

    Rows with the commonest value are left aside, and no error counts as less than half of the step
    to the next value. So a rare event is not an outlier.
    """
    (common, size), far = step(y), np.zeros(len(y), bool)
    if (other := y != common).any():
        sizes = np.maximum(np.abs(errors[other]), size / 2)
        far[other] = rule(np.r_[sizes, -sizes])[: len(sizes)]  # Mirrored, to be about zero.
    return far


def _shuffled(count: int) -> np.ndarray:
    """Rows at one point come sorted by y, and that order must not decide who is a neighbour."""
    return np.random.default_rng(0).permutation(count)


def _neighbours(x: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """For each of the `rows`, so many others that are nearest."""
    order = _shuffled(len(x))
    search = NearestNeighbors(n_neighbors=min(count + 1, len(x)), algorithm="brute").fit(x[order])
    found = order[search.kneighbors(x[rows], return_distance=False)]
    return np.take_along_axis(found, np.argsort(found == rows[:, None], stable=True)[:, :-1], 1)


def lone(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values that are much larger than all their neighbours', by more than the noise can be."""
    largest, usual = np.argsort(-np.abs(values))[:_SEARCHED], _shuffled(len(x))[:_SEARCHED]
    # By rank, a row has neighbours on both sides, even next to a gap in x.
    nearby = values[
        _neighbours(stats.rankdata(x, axis=0), rows := np.r_[largest, usual], _NEIGHBOURS)
    ]
    steps = np.abs(values[rows] - np.median(nearby, axis=1))
    beyond = np.abs(values[rows]) / _GAP > np.abs(nearby).max(axis=1)
    found = rows[beyond & (steps / _FENCE > np.median(steps[len(largest) :]))]
    return np.isin(np.arange(len(x)), found)


def peak_inputs(x: np.ndarray, y: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The inputs along which the `far` rows are mostly neighbours, on one side of the median.

    They are then a peak or a rare group, unless they repeat one or two values, as codes do. If no
    single input shows that, all are tried together.
    """
    if len(np.unique(y[far])) < 3:
        return np.zeros(x.shape[1], bool)
    side = far * np.where(y > np.quantile(y, 0.5, method="lower"), 1, -1)
    order = _shuffled(len(x))
    lined_up = side[order][np.argsort(x[order], axis=0, stable=True)]
    pairs = sum(np.sum(lined_up[lag:] * lined_up[:-lag] > 0, axis=0) for lag in (1, 2))
    if (along := np.asarray(pairs > far.sum())).any():  # Of the 2 that each row could start.
        return along
    some = np.flatnonzero(far)[:_SEARCHED]
    return np.full(x.shape[1], np.mean(side[_neighbours(x, some, 1)[:, 0]] == side[some]) >= 0.5)


def unless_peak(x: np.ndarray, y: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The `far` rows, less those of a peak."""
    along = peak_inputs(x, y, far)
    return far & lone(x[:, along], y - np.median(y)) if along.any() else far


def far_values(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows whose y is an outlier before any fit."""
    return unless_peak(x, y, gross(y, WIDE_GAP))


def skewed(residuals: np.ndarray) -> float:
    """How sure it is, from 0 to 1, that the mean of the values is not their median."""
    gap = (residuals.mean() - np.median(residuals)) ** 2
    doubt = _EVIDENT**2 * residuals.var() / len(residuals)
    return float(1 - (doubt / gap) ** 2) if gap > doubt else 0.0


def student(residuals: np.ndarray) -> tuple[float, float]:
    """The degrees of freedom and the scale of the likeliest Student's law about zero."""

    def cost(logs: np.ndarray) -> float:
        return -float(stats.t.logpdf(residuals, np.exp(logs[0]), scale=np.exp(logs[1])).mean())

    best = optimize.minimize(cost, [1.5, 0.0], bounds=[(0, np.log(_MOST_FREEDOM)), (-3, 5)])
    return float(np.exp(best.x[0])), float(np.exp(best.x[1]))
