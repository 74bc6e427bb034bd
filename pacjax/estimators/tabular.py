"""The lasso and boosted trees from scikit-learn, tuned by cross-validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold

FOLDS = 4


class Trees(NamedTuple):
    """What boosting may try. The default suits few noisy rows with many inputs."""

    depths: tuple[int, ...] = (1, 2, 3)
    most: int = 300
    least_leaf: int = 5
    bins: int = 32


_SMALL_TREES = Trees()


def _folds(rng: np.random.Generator) -> KFold:
    return KFold(FOLDS, shuffle=True, random_state=int(rng.integers(2**31)))


def fit_lasso(
    rng: np.random.Generator, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """With the penalty that has the least held-out error."""
    return LassoCV(cv=_folds(rng), eps=1e-2).fit(x, y, sample_weight=weights).predict


def fit_boosting(
    rng: np.random.Generator,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    room: Trees = _SMALL_TREES,
) -> Callable[[np.ndarray], np.ndarray]:
    """With the depth and the number of trees that have the least held-out error."""

    def boosted(rows: np.ndarray | slice, depth: int, trees: int) -> HistGradientBoostingRegressor:
        model = HistGradientBoostingRegressor(
            max_iter=trees,
            max_depth=depth,
            min_samples_leaf=room.least_leaf,
            max_bins=room.bins,
            early_stopping=False,
        )
        unequal = np.ptp(weights) > 0  # Weights make the binning far slower.
        return model.fit(x[rows], y[rows], sample_weight=weights[rows] if unequal else None)

    errors = np.zeros((len(room.depths), room.most))
    for train, test in _folds(rng).split(x):
        for row, depth in zip(errors, room.depths, strict=True):
            stages = np.array(list(boosted(train, depth, room.most).staged_predict(x[test])))
            row += (stages - y[test]) ** 2 @ weights[test]
    best, last = np.unravel_index(errors.argmin(), errors.shape)
    return boosted(slice(None), room.depths[best], int(last) + 1).predict
