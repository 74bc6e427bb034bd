"""Locate a width on a measured curve of risk against width, and fit how it grows with n."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from pacjax.evidence.intervals import UNKNOWN, Interval, student_interval
from pacjax.rates.line import slope_weights

NEAR = 1.25

Locator = Callable[[np.ndarray, np.ndarray], float]


def best(widths: np.ndarray, risks: np.ndarray) -> float:
    """The vertex of the parabola, on log axes, through the least risk and its two neighbours.

    NaN if the least risk is at an end, since the best width may then lie beyond it.
    """
    least = int(np.argmin(risks))
    if least in (0, len(risks) - 1):
        return math.nan
    near = slice(least - 1, least + 2)
    curvature, slope, _ = np.polyfit(np.log(widths[near]), np.log(risks[near]), 2)
    return float(np.exp(-slope / (2 * curvature)))


def least_good(widths: np.ndarray, risks: np.ndarray) -> float:
    """Where the risk first falls to `NEAR` times its least. NaN if it starts below that."""
    level = NEAR * risks.min()
    first = int(np.argmax(risks <= level))
    if first == 0:
        return math.nan
    pair = [first, first - 1]
    return float(np.exp(np.interp(np.log(level), np.log(risks[pair]), np.log(widths[pair]))))


LOCATORS = best, least_good


def growth(cells: pd.DataFrame, locate: Locator) -> Interval:
    """The slope of the log of the located width on log n, with a 95% interval.

    The interval is the jackknife's, which leaves out one replicate at every width of one n. Sizes
    have independent noise, and the degrees of freedom are Satterthwaite's.
    """
    logs, variances, counts = {}, [], []
    for n, sweep in cells.groupby("n"):
        table = sweep.pivot_table("risk", "replicate", "width")
        widths, count = table.columns.to_numpy(float), len(table)
        logs[math.log(n)] = math.log(locate(widths, table.mean().to_numpy()))
        rests = [table.drop(each).mean().to_numpy() for each in table.index] if count > 1 else []
        left_out = [math.log(locate(widths, rest)) for rest in rests]
        variances.append((count - 1) * np.var(left_out) if left_out else math.nan)
        counts.append(count)
    if len(logs) < 2:
        return UNKNOWN
    weights = slope_weights(np.array(list(logs)))
    slope, shares = float(weights @ list(logs.values())), weights**2 * variances
    if not shares.sum() > 0:
        return Interval(slope, math.nan, math.nan)
    freedom = shares.sum() ** 2 / np.sum(shares**2 / (np.array(counts) - 1))
    return student_interval(slope, math.sqrt(shares.sum()), freedom)
