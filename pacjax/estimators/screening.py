"""Quick guesses at which inputs matter. They only say where a search begins."""

import numpy as np
from scipy.stats import chatterjeexi, rankdata
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import scale

_ROWS = 1024  # The most that are looked at.
_ROWS_AN_INPUT = 20


def useful_to_trees(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Marks as many inputs as the rows can support.

    Among many idle inputs, a gradient cannot find one whose effect has no linear part. Trees can.
    """
    if x.shape[1] <= (room := max(4, len(y) // _ROWS_AN_INPUT)):
        return np.ones(x.shape[1], bool)
    some = rng.permutation(len(y))[:_ROWS]
    trees = ExtraTreesRegressor(32, min_samples_leaf=5, random_state=rng.integers(2**31))
    # The ranks show what moves most rows, and the values what moves a few rows far.
    useful = trees.fit(x[some], scale(np.c_[rankdata(y[some]), y[some]])).feature_importances_
    return np.asarray(rankdata(-useful, "ordinal") <= room)


def strongest_alone(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Marks the inputs with the largest Chatterjee's correlation, which sees fast waves too."""
    some = rng.permutation(len(y))[:_ROWS]
    if np.ptp(y[some]) == 0:
        return np.ones(x.shape[1], bool)
    alone = chatterjeexi(x[some].T, y[some], axis=1).statistic.clip(0)
    return np.asarray(alone >= alone.max() / 2)
