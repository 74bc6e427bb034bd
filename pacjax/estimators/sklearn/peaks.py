"""Tell outliers from far rows that the inputs explain: a narrow peak, or a rare group."""

import numpy as np
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from pacjax.estimators.sklearn.patterns import groups
from pacjax.estimators.sklearn.residuals import FENCE, GAP, WIDE_GAP, gross

_NEIGHBOURS = 4
_SEARCHED = 2048  # The most rows whose neighbours are sought.
_CODE = 50.0  # Times as far from the median as any other y.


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
    ranks = stats.rankdata(x, axis=0)  # A row then has neighbours on both sides, even beside a gap.
    nearby = values[_neighbours(ranks, rows := np.r_[largest, usual], _NEIGHBOURS)]
    steps = np.abs(values[rows] - np.median(nearby, axis=1))
    beyond = np.abs(values[rows]) / GAP > np.abs(nearby).max(axis=1)
    found = rows[beyond & (steps / FENCE > np.median(steps[len(largest) :]))]
    return np.isin(np.arange(len(x)), found)


def _in_one_input(x: np.ndarray, side: np.ndarray) -> np.ndarray:
    """The inputs in which most far rows are side by side, or share a value of their own."""
    order, far = _shuffled(len(x)), side != 0
    lined_up = side[order][np.argsort(x[order], axis=0, stable=True)]
    pairs = sum(np.sum(lined_up[lag:] * lined_up[:-lag] > 0, axis=0) for lag in (1, 2))
    own = [np.unique(c[far & ~np.isin(c, c[~far])], return_counts=True)[1] for c in x.T]
    shared = np.array([counts[counts > 1].sum() for counts in own])
    return np.asarray(np.maximum(pairs / 2, shared) > far.sum() / 2)  # A row starts two pairs.


def _in_several_inputs(x: np.ndarray, side: np.ndarray) -> np.ndarray:
    """A pair of inputs in which the far rows' neighbours are mostly far, or else all the inputs."""
    order, inputs = _shuffled(len(x)), np.arange(x.shape[1])
    some, others = order[side[order] != 0][: _SEARCHED // 8], order[side[order] == 0][:_SEARCHED]
    x, side, rows = x[np.r_[some, others]], side[np.r_[some, others]], np.arange(len(some))

    def share(group: tuple[int, ...], count: int) -> float:
        return float(np.mean(side[_neighbours(x[:, group], rows, count)] == side[rows, None]))

    shares = {pair: share(pair, _NEIGHBOURS) for pair in groups(len(inputs)) if len(pair) == 2}
    if max(shares.values(), default=0) > 0.5:
        return np.isin(inputs, max(shares, key=shares.__getitem__))
    return np.full(len(inputs), len(some) > 2 and share(tuple(inputs), 1) >= 0.5)


def peak_inputs(x: np.ndarray, y: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The inputs in which the `far` rows are mostly neighbours, on one side of the median.

    One or two values that are extremely far out are codes for a missing y, wherever they lie.
    """
    steps = y / 2 - np.quantile(y, 0.5, method="lower") / 2
    sizes = np.abs(steps)
    codes = len(np.unique(y[far])) < 3 and np.all(sizes[far] / _CODE > sizes[~far].max(initial=0))
    if codes or far.sum() < 2:
        return np.zeros(x.shape[1], bool)
    side = far * np.where(steps > 0, 1, -1)
    return along if (along := _in_one_input(x, side)).any() else _in_several_inputs(x, side)


def unless_peak(x: np.ndarray, y: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The `far` rows, less those of a peak."""
    along = peak_inputs(x, y, far)
    return far & lone(x[:, along], y - np.median(y)) if along.any() else far


def far_values(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows whose y is an outlier before any fit."""
    return unless_peak(x, y, gross(y, WIDE_GAP))
