"""What the errors of a fit show: outliers, and the law of the noise."""

from collections.abc import Callable

import numpy as np
from scipy import optimize, stats

_MOST_OUTLIERS = 0.15  # Of the rows.
GAP = 2.5
WIDE_GAP = 5.0  # For values that have gaps of their own, from the signal or from an uneven noise.
FENCE = 7.0  # Median deviations. A small sample has gaps by chance, but none so far out.
_VERY_LARGE = 20.0  # Median errors.
_LARGE = 3.5  # Times the 90% quantile of the errors' sizes.
_TIED = 0.1
_EVIDENT = 2.0  # Standard errors.
_MOST_FREEDOM = 30.0  # A sample cannot rule out a tail beyond its own range.


def gross(values: np.ndarray, gap: float = GAP) -> np.ndarray:
    """The few values that are `gap` times as far from the median as any of the rest.

    A long tail has no such gap, and nor does a rare event among exact zeros.
    """
    sizes = np.abs(values / 2 - np.median(values / 2))
    top = -np.sort(-sizes)[: int(_MOST_OUTLIERS * len(values)) + 1]
    beyond = (top[:-1] / gap > top[1:]) & (top[:-1] / FENCE > np.median(sizes))
    below = top[1:][beyond & (top[1:] > 0)]
    return np.asarray(sizes > below.min(initial=np.inf))


def is_tied(y: np.ndarray) -> bool:
    """Whether many rows have one value, as counts and labels do.

    Heavy tails would then fit that value exactly, and take every other for an outlier.
    """
    return bool(np.unique(y, return_counts=True)[1].max() > max(1, _TIED * len(y)))


def stand_out(errors: np.ndarray) -> np.ndarray:
    """The errors that are gross or very large. Outliers of many sizes leave no gap."""
    return np.asarray(gross(errors) | (np.abs(errors) / _VERY_LARGE > np.median(np.abs(errors))))


def suspect(errors: np.ndarray) -> np.ndarray:
    """Those that stand out, and smaller ones that rounding can hide. Real tables have a few."""
    return stand_out(errors) | (np.abs(errors) / _LARGE > np.quantile(np.abs(errors), 0.9))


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
