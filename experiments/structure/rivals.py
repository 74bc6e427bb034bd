"""The rivals of the aggregate. Each is tuned with the true function in view, as no user could."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg
from sklearn.gaussian_process.kernels import Matern

from pacjax.estimators.erm import fit_erm
from pacjax.simulation.data import Data, centred
from pacjax.simulation.trial import Trial
from pacjax.targets.classes import Target

MOST_FEATURES = 1024
PENALTIES = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)  # 1 is the prior's own.
_STEPS, _RESTARTS = 120, 2
_RIDGES = np.logspace(-12, 0, 49)  # Over the largest eigenvalue.
_DOUBLINGS = 6  # Of a scale, in either direction.


class Contest(NamedTuple):
    """What every rival gets."""

    trial: Trial
    data: Data
    truth: Target
    rng: Generator

    def best_ridge(self, features: Callable[[np.ndarray], np.ndarray]) -> float:
        """The least risk of a ridge regression on these features, with a free constant."""
        points, y = self.trial.risk_points, self.data.means
        seen, new = features(centred(self.data.points)), features(centred(points))
        seen, new = seen - seen.mean(axis=0), new - seen.mean(axis=0)
        sizes, axes = linalg.eigh(seen.T @ seen, driver="evd")
        weights = (y @ seen @ axes)[:, None] / (sizes.clip(0)[:, None] + sizes[-1] * _RIDGES)
        errors = new @ (axes @ weights) + (y.mean() - self.truth(points))[:, None]
        return float(np.mean(errors**2, axis=0).min())


def _best_scale(risk: Callable[[float], float]) -> float:
    """Double or halve a scale, from 1, for as long as the risk falls."""
    at, power = functools.cache(lambda power: risk(2.0**power)), 0
    while (best := min((power, power - 1, power + 1), key=at)) != power and abs(best) < _DOUBLINGS:
        power = best
    return at(best)


def random_features(contest: Contest) -> float:
    """4 · width · dim tanh units with normal weights, of the best steepness."""
    dim = contest.trial.dim
    hidden = contest.rng.normal(size=(dim + 1, min(4 * contest.trial.width * dim, MOST_FEATURES)))
    hidden[1:] /= math.sqrt(dim)

    def risk(steepness: float) -> float:
        return contest.best_ridge(lambda u: np.tanh(steepness * (hidden[0] + u @ hidden[1:])))

    return _best_scale(risk)


def process(contest: Contest) -> float:
    """A Matérn process of order r + 1/2. An input's length is shorter, the more it matters.

    Beyond `MOST_FEATURES` rows, the kernel is approximated by Nyström's method on so many.
    """
    trial, x = contest.trial, contest.data.points
    steps = 0.05 * np.eye(trial.dim)
    moves = [np.std(contest.truth(x[:500] + h) - contest.truth(x[:500] - h)) for h in steps]
    lengths, knots = np.linalg.norm(moves) / np.array(moves), centred(x[:MOST_FEATURES])

    def risk(scale: float) -> float:
        kernel = Matern(2 * scale * lengths, nu=trial.smoothness + 0.5)
        root = linalg.cholesky(kernel(knots) + 1e-9 * np.eye(len(knots)), lower=True)
        return contest.best_ridge(
            lambda u: linalg.solve_triangular(root, kernel(u, knots).T, lower=True).T
        )

    return _best_scale(risk)


def trained(contest: Contest) -> float:
    """The aggregate's own network, trained with the best of several amounts of weight decay."""
    trial, points = contest.trial, contest.trial.risk_points
    model = trial.width, trial.activation.function, trial.scales(), trial.beta
    path = fit_erm(contest.rng, contest.data.observations, *model, PENALTIES, _STEPS, _RESTARTS)
    errors = (each.predict(centred(points))[:, 0] - contest.truth(points) for each in path)
    return min(float(np.mean(each**2)) for each in errors)


RIVALS = {"features": random_features, "process": process, "trained": trained}
