"""Decide whether another seed would give other predictions at new inputs."""

import numpy as np
from scipy.spatial.distance import cdist

from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.validation import relative_error
from pacjax.sampling.diagnostics import Diagnostics

MOST_ERROR = 0.5  # Of the predictive spread.
LEAST_ITERATIONS = 50  # Shorter chains can agree only because none has got anywhere.
LEAST_WARMUP = 25  # Of a deep network, whose first draws have a spread that would hide any error.
_JUDGED, _SEARCHED, _NEIGHBOURS = 256, 4096, 4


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
    variance = (fit.spread(points) / fit.y.spread) ** 2
    return relative_error(runs.mean(axis=1), variance)


def is_settled(health: Diagnostics, error: float) -> bool:
    """Whether the predictions can be trusted. They can, even where R-hat is large."""
    return error <= MOST_ERROR and health.iterations >= LEAST_ITERATIONS
