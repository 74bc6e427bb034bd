"""The logarithm of the errors' summary in each group, and the noise of any weighted sum of those.

Each row has an influence: how far its group's logarithm moves when the row is left out. Rows of
one replicate may share their noise, so their influences are added before they are squared.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from pacjax.rates.interval import Interval, student_interval

SUMMARIES = ("mean", "rms", "median")
_LEAST_SHARE = 1e-3  # Of a mean, that is taken to remain when a row is left out.


class Noise(NamedTuple):
    """A standard error and its degrees of freedom."""

    error: float
    freedom: float

    def around(self, value: float) -> Interval:
        """Student's interval."""
        return student_interval(value, *self)


def _of_means(values: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(group)
    means, others = np.bincount(group, values) / counts, np.maximum(counts - 1, 1)[group]
    moves = np.log(np.maximum(1 + (1 - values / means[group]) / others, _LEAST_SHARE))
    moves -= (np.bincount(group, moves) / counts)[group]
    variances = np.bincount(group, moves**2) * (1 - 1 / counts)
    # Few skewed rows understate their own noise, and the more so the noisier their mean is.
    allowance = 1 + np.minimum(variances, 1)
    return means, moves * np.sqrt((1 - 1 / counts) * allowance)[group]


def _of_medians(values: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The jackknife fails for a median, so it is applied to Harrell and Davis's smoothed one.

    That gives the pattern of the influences. Their size is the exact bootstrap's standard error.
    """
    counts, order = np.bincount(group), np.lexsort((values, group))
    firsts, ordered, own = np.cumsum(counts) - counts, values[order], group[order]
    medians = (ordered[firsts + (counts - 1) // 2] + ordered[firsts + counts // 2]) / 2
    logs = np.log(np.maximum(ordered / medians[own], _LEAST_SHARE))
    logs = np.where(medians[own] > 0, logs, 0.0)
    rank, count = np.arange(len(own)) - firsts[own], counts[own]
    above = betainc((count + 1) / 2, (count + 1) / 2, (rank + 1) / count)
    weights = above - np.where(rank > 0, np.roll(above, 1), 0.0)
    variances = np.bincount(own, weights * (logs - np.bincount(own, weights * logs)[own]) ** 2)
    gaps = np.where(rank > 0, logs - np.roll(logs, 1), 0.0)
    moves = -np.cumsum(gaps * (weights + np.roll(weights, 1)))
    moves -= (np.bincount(own, moves) / counts)[own]
    scales = variances / np.bincount(own, moves**2)
    influence = np.empty_like(moves)
    influence[order] = np.where(variances[own] > 0, moves * np.sqrt(scales)[own], 0.0)
    return medians, influence


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A summary for each group. For each row: its group, its replicate and its influence."""

    summaries: np.ndarray
    group: np.ndarray
    replicate: np.ndarray
    influence: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, group: np.ndarray, replicate: np.ndarray, summary: str = "mean"
    ) -> "Jackknife":
        """`group` and `replicate` number the rows' labels from 0, and no group is empty."""
        with np.errstate(all="ignore"):  # A summary that is not positive has no logarithm.
            if summary == "rms":
                unit = np.abs(values).max() or 1.0
                squares, influence = _of_means((values / unit) ** 2, group)
                summaries, influence = unit * np.sqrt(squares), influence / 2
            else:
                summarise = _of_means if summary == "mean" else _of_medians
                summaries, influence = summarise(values, group)
        return cls(summaries, group, replicate, influence)

    def above(self, floor: float, kept: np.ndarray) -> "Jackknife":
        """The same for the `kept` groups, less a floor that is under their summaries."""
        rows, errors = kept[self.group], self.summaries[kept]
        group = (np.cumsum(kept) - 1)[self.group[rows]]
        influence = self.influence[rows] * (errors / (errors - floor))[group]
        return Jackknife(errors - floor, group, self.replicate[rows], influence)

    def over(self, other: "Jackknife") -> "Jackknife":
        """The ratios to the summaries of the same groups. A replicate's influences are merged."""
        keys = [own.replicate * len(self.summaries) + own.group for own in (self, other)]
        distinct, row = np.unique(np.concatenate(keys), return_inverse=True)
        replicate, group = np.divmod(distinct, len(self.summaries))
        influence = np.bincount(row, np.append(self.influence, -other.influence))
        return Jackknife(self.summaries / other.summaries, group, replicate, influence)

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows of each group."""
        return np.bincount(self.group)

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each logarithm. A group of one row is taken to be as noisy as a row of the others."""
        own, several = np.bincount(self.group, self.influence**2), self.counts > 1
        usual = np.mean((own * self.counts)[several]) if several.any() else math.nan
        return np.where(several, own, usual)

    def noise(self, weights: np.ndarray) -> Noise:
        """Of the weighted sum of the logarithms, with Satterthwaite's degrees of freedom."""
        shares = weights**2 * self.variances
        if not shares.sum() > 0:
            return Noise(shares.sum(), 1.0)
        sums = np.bincount(self.replicate, weights[self.group] * self.influence)
        error = math.sqrt(sums @ sums + shares[self.counts == 1].sum())
        freedom = 1 / np.sum((shares / shares.sum()) ** 2 / np.maximum(self.counts - 1, 1))
        replicates = int(np.count_nonzero(np.bincount(self.replicate)))
        return Noise(error, max(1, min(freedom, replicates - 1)))
