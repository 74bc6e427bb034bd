"""Intervals for the largest of several mean risks, and for its slope against n.

The family that looks worst in a sample is partly just the unluckiest, so its own interval would
be too high and too narrow. Cells have the columns family, n, replicate and risk. Families share
the noise of a replicate, and sizes are independent.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pacjax.evidence.intervals import UNKNOWN, Interval, student_interval
from pacjax.rates.line import slope_weights

_SCREENING_ALARM = 0.01  # Of the 5% that the slope's interval may miss.


def _by_size(cells: pd.DataFrame) -> dict[int, np.ndarray]:
    """Risks as (replicates, families). A replicate that lacks a family is left out whole."""
    table = cells.pivot_table("risk", ["n", "replicate"], "family")
    complete = {n: rows.dropna(axis=1, how="all").dropna() for n, rows in table.groupby("n")}
    return {n: rows.to_numpy() for n, rows in complete.items() if len(rows)}


def _errors(values: np.ndarray) -> np.ndarray:
    if len(values) < 2:
        return np.full(values.shape[1:], math.nan)
    return np.asarray(values.std(axis=0, ddof=1) / math.sqrt(len(values)))


def largest_means(cells: pd.DataFrame) -> pd.DataFrame:
    """For each n: the largest mean risk as `value`, with a 95% interval from `low` to `high`.

    Any family can raise the lower end by chance, so that end is Bonferroni's. The upper end need
    only hold for the one family that is truly the worst.
    """
    rows = []
    for n, risks in _by_size(cells).items():
        means, (replicates, families) = risks.mean(axis=0), risks.shape
        below, above = stdtrit(replicates - 1, [0.025 / families, 0.975])
        relative = _errors(risks) / means
        ends = [np.max(means * np.exp(quantile * relative)) for quantile in (below, above)]
        rows.append((n, means.max(), *ends))
    return pd.DataFrame(rows, columns=["n", "value", "low", "high"])


def _contenders(risks: np.ndarray, alarm: float) -> np.ndarray:
    """The families that no other beats in a paired test. The worst is lost with chance `alarm`."""
    leads = risks[:, :, None] - risks[:, None, :]
    quantile = stdtrit(len(risks) - 1, 1 - alarm / max(1, risks.shape[1] - 1))
    return risks[:, ~np.any(leads.mean(axis=0) > quantile * _errors(leads), axis=0)]


def slope_of_largest(cells: pd.DataFrame) -> Interval:
    """The least-squares slope of the log of the largest mean risk on log n.

    The 95% interval covers the slope's own interval for every choice of one contender at each
    size, so it stays valid where families tie.
    """
    sizes = _by_size(cells)
    if len(sizes) < 2:
        return UNKNOWN
    weights = slope_weights(np.log(np.array(list(sizes), dtype=float)))
    slope = float(weights @ np.log([risks.mean(axis=0).max() for risks in sizes.values()]))
    freedoms = np.array([len(risks) - 1 for risks in sizes.values()])
    if freedoms.min() < 1:
        return Interval(slope, math.nan, math.nan)
    parts = []
    for weight, risks in zip(weights, sizes.values(), strict=True):
        kept = _contenders(risks, _SCREENING_ALARM / len(sizes))
        means = kept.mean(axis=0)
        terms = weight * np.log(means)
        parts.append((terms.min(), terms.max(), (weight * np.max(_errors(kept) / means)) ** 2))
    least, most, variances = np.array(parts).T
    variances = np.maximum(variances, 1e-100)
    freedom = variances.sum() ** 2 / np.sum(variances**2 / freedoms)  # Satterthwaite's.
    noise = student_interval(0.0, math.sqrt(variances.sum()), freedom, 0.05 - _SCREENING_ALARM)
    return Interval(slope, float(least.sum() + noise.low), float(most.sum() + noise.high))
