"""The squared error of an aggregate on the unit cube."""

import functools
import math

import numpy as np

from pacjax.estimators.gibbs import Posterior
from pacjax.model import ensemble
from pacjax.model.observations import midpoint_grid
from pacjax.simulation.data import centred
from pacjax.sweep.cells import Result, rounded

_RISK_SIDE = {1: 1024, 2: 64, 3: 16}
_BATCHES = 4  # Of each chain, for the Monte Carlo error of the risk.


@functools.lru_cache(maxsize=16)
def risk_points(dim: int, side: int) -> np.ndarray:
    """Equally weighted points, off a design of this side, for integrals over the unit cube."""
    if dim not in _RISK_SIDE:
        from scipy.stats import qmc

        return np.asarray(qmc.Sobol(dim, seed=0).random(4096))
    fine = _RISK_SIDE[dim]
    while fine < 1.5 * side:  # A finer grid with more factors of two shares no midpoint.
        fine *= 2
    return midpoint_grid(fine, dim)


def risk_of(posterior: Posterior, points: np.ndarray, truth: np.ndarray) -> Result:
    """The aggregate's risk over points of the unit cube, with its Monte Carlo error.

    `risk_corrected` is the product of the errors of independent chains, in which Monte Carlo noise
    averages to zero.
    """
    chains, draws = posterior.hidden.shape[:2]
    batches = np.array_split(np.arange(draws), min(_BATCHES, draws))
    x, shares = centred(points), np.array([len(batch) / draws for batch in batches])
    means = [
        ensemble.moments(hidden[batch], output[batch], x, posterior.activation)[0][:, 0]
        for hidden, output in zip(posterior.hidden, posterior.output_mean, strict=True)
        for batch in batches
    ]
    errors = np.array(means) - truth
    by_chain = shares @ errors.reshape(chains, len(batches), -1)
    error = by_chain.mean(axis=0)
    result = {"risk": rounded(np.mean(error**2))}
    if len(errors) > 1:
        linear = 2 * np.std(errors @ error / len(error), ddof=1) / math.sqrt(len(errors))
        quadratic = np.mean(np.var(errors, axis=0, ddof=1)) / len(errors)
        result["risk_error"] = rounded(math.hypot(linear, quadratic), 3)
    if chains > 1:
        products = by_chain @ by_chain.T / len(error)
        result["risk_corrected"] = rounded(np.mean(products[np.triu_indices(chains, 1)]))
    return result
