"""What the errors of a fit show: outliers, a pattern that it missed, and the law of the noise."""

import numpy as np
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor

_MOST_OUTLIERS = 0.15  # Of the rows.
_GAP = 2.5
WIDE_GAP = 5.0  # For values that have gaps of their own, from the signal or from an uneven noise.
_FENCE = 7.0  # Median deviations. A small sample has gaps by chance, but none so far out.
_VERY_LARGE = 20.0  # Median errors.
_SEARCHED = 64
_FEWEST_POINTS, _MOST_POINTS = 20, 1024  # In which a pattern is sought.
_PREDICTABLE = 0.25  # Of the variance.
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
    return np.asarray(gross(errors) | (np.abs(errors) / _VERY_LARGE > np.median(np.abs(errors))))


def unless_peak(x: np.ndarray, y: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The `far` rows, or none if they are a narrow peak: three or more, mostly neighbours.

    Neighbours on opposite sides of the median are no peak.
    """
    some = np.flatnonzero(far)[:_SEARCHED]
    distances = cdist(x[some], x)
    distances[np.arange(len(some)), some] = np.inf
    side = far * np.where(y > np.quantile(y, 0.5, method="lower"), 1, -1)
    peak = (
        len(np.unique(y[far])) > 2 and np.mean(side[distances.argmin(axis=1)] == side[some]) >= 0.5
    )
    return far & (not peak)


def pattern(rng: np.random.Generator, x: np.ndarray, errors: np.ndarray) -> np.ndarray | None:
    """If trees can predict errors that they have not seen, each input's share in that."""
    some = rng.permutation(np.unique(x, axis=0, return_index=True)[1])[:_MOST_POINTS]
    if len(some) < _FEWEST_POINTS:
        return None
    trees = ExtraTreesRegressor(64, min_samples_leaf=2, bootstrap=True, oob_score=True)
    trees.set_params(random_state=rng.integers(2**31))
    trees.fit(stats.rankdata(x[some], axis=0), stats.rankdata(errors[some]))
    return trees.feature_importances_ if trees.oob_score_ > _PREDICTABLE else None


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
