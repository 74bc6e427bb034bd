"""Confidence intervals for means, and for slopes and ratios of means in a table of cells.

Slopes and ratios get the jackknife of `pacjax.rates`. Rows with the same label in the column `pair`
may be dependent. `y` is the column to average, and `x` the column of sizes.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pacjax.rates.interval import UNKNOWN as UNKNOWN
from pacjax.rates.interval import Interval as Interval
from pacjax.rates.interval import student_interval as student_interval
from pacjax.rates.jackknife import Jackknife
from pacjax.rates.line import slope_weights

FAMILY_ALARM = 1e-3  # The chance that a claim over many cases raises any false alarm.


def mean_interval(values: ArrayLike, alarm: float = 0.05) -> Interval:
    """Student's interval for the mean of independent values.

    `alarm` is the chance of a miss. Over k cases, pass `FAMILY_ALARM / k`.
    """
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return Interval(float(sample[0]) if len(sample) else math.nan, math.nan, math.nan)
    error = sample.std(ddof=1) / math.sqrt(len(sample))
    return student_interval(sample.mean(), error, len(sample) - 1, alarm)


def _exponentiated(interval: Interval) -> Interval:
    with np.errstate(over="ignore"):
        return Interval(*np.exp(interval).tolist())


def positive_mean_interval(values: ArrayLike, alarm: float = 0.05) -> Interval:
    """An interval for a mean that is symmetric on a log axis. NaNs are dropped."""
    sample = np.asarray(values, dtype=float)
    mean, low, _ = mean_interval(sample[~np.isnan(sample)], alarm)
    if not mean > 0:
        return UNKNOWN
    half = 1 - low / mean  # On the log scale.
    return _exponentiated(Interval(*(math.log(mean) + np.array([0, -half, half]))))


def size_means(cells: pd.DataFrame, y: str = "risk", x: str = "n") -> pd.DataFrame:
    """One row a size, in rising order: the mean as `value`, and its interval `low` to `high`."""
    groups = cells.dropna(subset=[y]).groupby(x)[y]
    rows = [(size, *positive_mean_interval(values)) for size, values in groups]
    return pd.DataFrame(rows, columns=[x, "value", "low", "high"], dtype=float)


def _weighted_logs(
    values: ArrayLike, group: np.ndarray, pairs: ArrayLike, weights: np.ndarray
) -> Interval:
    """The weighted sum of the logs of the groups' means. Its ends need two rows in each group."""
    rows = Jackknife.of(np.asarray(values, dtype=float), group, pd.factorize(pairs)[0])
    if not (rows.summaries > 0).all():
        return UNKNOWN
    value = float(weights @ np.log(rows.summaries))
    if rows.counts.min() > 1:
        return rows.noise(weights).around(value)
    return UNKNOWN._replace(value=value)


def slope_interval(
    table: pd.DataFrame, y: str = "risk", x: str = "n", pair: str = "replicate"
) -> Interval:
    """The least-squares slope of log(mean of y) on log x over every size, with a 95% interval.

    Rows where y is NaN are dropped. It is the `line` of `pacjax.rate_test`.
    """
    rows = table.dropna(subset=[y])
    group, sizes = pd.factorize(rows[x].astype(float), sort=True)
    if len(sizes) < 2:
        return UNKNOWN
    return _weighted_logs(rows[y], group, rows[pair], slope_weights(np.log(sizes.to_numpy())))


def _of_twins(
    top: pd.DataFrame, bottom: pd.DataFrame, y: str, x: str, pair: str, weigh: Callable, least: int
) -> Interval:
    """A weighted sum of the logs of the ratios at each size. `weigh` gets the distinct sizes."""
    columns = [x, pair, y]
    twins = top[columns].merge(bottom[columns], on=[x, pair], suffixes=("+", "-")).dropna()
    group, sizes = pd.factorize(twins[x].astype(float), sort=True)
    if len(sizes) < least:
        return UNKNOWN
    weights, values = weigh(sizes.to_numpy()), np.append(twins[f"{y}+"], twins[f"{y}-"])
    groups, pairs = np.append(group, group + len(sizes)), np.tile(twins[pair], 2)
    return _weighted_logs(values, groups, pairs, np.append(weights, -weights))


def ratio_interval(
    top: pd.DataFrame, bottom: pd.DataFrame, y: str = "risk", x: str = "n", pair: str = "replicate"
) -> Interval:
    """The ratio of the mean of y in two tables, as a geometric mean over the sizes in both.

    Only rows that have a twin in the other table count, so what twins share cancels.
    """
    return _exponentiated(_of_twins(top, bottom, y, x, pair, lambda n: 0 * n + 1 / len(n), 1))


def last_ratio_interval(top: pd.DataFrame, bottom: pd.DataFrame) -> Interval:
    """The ratio of the mean risks at the largest n of `top`."""
    return ratio_interval(top[top["n"] == top["n"].max()], bottom)


def slope_gap_interval(
    top: pd.DataFrame, bottom: pd.DataFrame, y: str = "risk", x: str = "n", pair: str = "replicate"
) -> Interval:
    """The slope in one table less that in another, from the rows that both have."""
    return _of_twins(top, bottom, y, x, pair, lambda n: slope_weights(np.log(n)), 2)
