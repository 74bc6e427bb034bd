"""Which rows are gross errors: those that no model foresees, and that too few others resemble."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor

from pacjax.estimators.sklearn.choice import Trial
from pacjax.estimators.sklearn.scaling import Scaling
from pacjax.sampling.deep_potentials import Rows

# For each setting of `outliers`: so many other rows with a like error show that a row belongs.
COMPANY = {"auto": 10, "keep": 0, "ignore": np.inf}
_ALIKE = 5.0  # An error is like one that is at most so many times as large.
_ALIKE_HELD_OUT = 3.0  # Less, since a short fit to half of the rows has large ordinary errors.
_MOST_SHARE = 1 / 6  # Of the rows. As many always suffice.
_FOREST_ROWS = 1024


def lack_company(
    errors: np.ndarray, rows: Rows, company: float, alike: float = _ALIKE
) -> np.ndarray:
    """The rows whose error is like that of too few rows, or of too few values of y.

    Only rows with another y count, so a code such as -999 is no company for itself. Zero is no
    code. Rows at the median are not expected to count, so rare events need only each other.
    """
    copies = np.maximum(1, rows.powers.round()).astype(int)
    sizes, y = np.abs(errors).repeat(copies), rows.y.repeat(copies)
    count, (_, value, tied) = len(y), np.unique(y, return_inverse=True, return_counts=True)
    rank, least = rankdata(sizes, "ordinal") - 1, np.searchsorted(np.sort(sizes), sizes / alike)
    keys, ends = np.sort(value * count + rank), np.cumsum(tied)
    same = ends[value] - np.searchsorted(keys, value * count + least)
    like_values = len(tied) - np.searchsorted(np.sort(keys[ends - 1] % count), least)
    apart = y != np.quantile(y, 0.5, method="lower")
    like = np.array([count - least - same, like_values - 1])
    others = np.array([apart.sum() - apart * tied[value], len(tied) - 1 - apart])
    like[:, y == 0] += same[y == 0] - 1
    few = np.any(like < np.minimum(company, _MOST_SHARE * others), axis=0)
    return np.asarray(few & (count - least <= _MOST_SHARE * count))[np.cumsum(copies) - 1]


def _by_trees(rng: np.random.Generator, rows: Rows, wanted: np.ndarray) -> np.ndarray:
    """A forest's held-out predictions for the `wanted` rows. Trees see a group of very few rows."""
    used = wanted | (rng.permutation(len(wanted)) < _FOREST_ROWS)
    forest = RandomForestRegressor(64, oob_score=True, random_state=rng.integers(2**31))
    return np.asarray(forest.fit(rows.x[used], rows.y[used]).oob_prediction_[wanted[used]])


def find(
    rng: np.random.Generator,
    given: Rows,
    rows: Rows,
    scaling: Scaling,
    trial: Trial,
    company: float,
) -> np.ndarray:
    """Marks the outliers among the `given` rows, for which `scaling` gave the trial its `rows`.

    Their errors lack company under heavy tails, both when fitted and when held out. And no
    held-out prediction gets halfway to them, as one would in a narrow peak or a rare group.
    """

    def errors(predictions: np.ndarray, which: Any = ...) -> np.ndarray:
        return np.asarray(np.abs(given.y[which] / 2 - scaling.undo(predictions) / 2))

    far = lack_company(errors(trial.robust) * rows.roots, given, company)
    centres, variances, sigmas = trial.moments[:, 0]
    surprises = errors(centres) / np.sqrt(variances + (sigmas / rows.roots) ** 2)
    far &= lack_company(surprises, given, company, _ALIKE_HELD_OUT)
    if far.any():
        guesses = np.vstack([trial.held_out[:, far], _by_trees(rng, rows, far)])
        far[far] = errors(guesses, far).min(axis=0) > errors(trial.robust)[far] / 2
    return far
