"""Decide whether a fit is in doubt: another seed would change it, or it has missed signal."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import norm

from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.validation import relative_error

MOST_ERROR = 0.5  # Of the predictive spread.
LEAST_ITERATIONS = 50  # Shorter chains can agree only because none has got anywhere.
LEAST_WARMUP = 25  # Of a deep network, whose first draws have a spread that would hide any error.
_JUDGED, _SEARCHED, _NEIGHBOURS = 256, 4096, 4
_MOST_MISSED = 0.25  # Of the standard deviation of y.
_FALSE_ALARMS = 0.001


def new_points(points: np.ndarray) -> np.ndarray:
    """Inputs between the training rows, where no response holds the chains together.

    Each lies halfway between a training point and a near neighbour.
    """
    rng = np.random.default_rng(0)
    pool = rng.permutation(np.unique(points, axis=0))[:_SEARCHED]
    own = pool[np.arange(_JUDGED) % len(pool)]
    ranks = rng.integers(1, 1 + _NEIGHBOURS, _JUDGED) % len(pool)
    near = pool[np.argsort(cdist(own, pool), axis=1)[np.arange(_JUDGED), ranks]]
    return np.asarray((own + near) / 2)


def seed_error(fit: Fitted, points: np.ndarray) -> float:
    """The predictions' standard deviation over seeds, as a share of the predictive spread.

    Chains are as independent as seeds are. The halves of a single chain stand in for two.
    """
    runs = fit.posterior.functions(points, conditional=True)
    if len(runs) == 1 and (half := runs.shape[1] // 2):
        runs = np.concatenate([runs[:, :half], runs[:, -half:]])
    return relative_error(runs.mean(axis=1), fit.response_spread(points) ** 2)


def missed_inputs(fit: Fitted, points: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Marks the inputs along which neighbouring rows clearly share a large part of their errors."""
    firsts = np.unique(points, axis=0, return_index=True)[1]
    some = np.random.default_rng(0).permutation(firsts)[: _JUDGED * _NEIGHBOURS]
    x, y = points[some], fit.y.apply(y[some])
    errors = (y - fit.posterior.mean(x))[np.argsort(x, axis=0, kind="stable")]
    shared = (products := errors[1:] * errors[:-1]).sum(axis=0)
    by_chance = norm.isf(_FALSE_ALARMS / shared.size) * np.linalg.norm(products, axis=0)
    large = len(y) * _MOST_MISSED**2 * y.var(axis=0)
    return np.asarray(np.any((shared > np.maximum(by_chance, large)) & (np.ptp(y) > 0), axis=1))


def is_settled(iterations: int, error: float) -> bool:
    """Whether the predictions can be trusted. They can, even where R-hat is large."""
    return error <= MOST_ERROR and iterations >= LEAST_ITERATIONS
