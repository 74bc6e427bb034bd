"""Data-driven choices of width, prior and sampler. The theorems cover none of them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacjax.estimators.fronts.noise import FLOOR
from pacjax.model.observations import Observations
from pacjax.model.priors import GeneralPrior, Law
from pacjax.sampling.convergence import converged
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.settings import Sampler

SPREAD = 1.0  # Of the logarithm of each learned scale.
_NOISE_SHARE = 0.1  # Of the variance of y: the prior median of σ².
_POINT_STEPS = 2**14  # Points times steps between two reports of progress.
_LEARNING_WARMUP = 128
_LEARNING_PASSES = 4
_LEARNING_COST = 8.0  # With warm-up and compiling, such a fit takes that many nominal times.


def default_width(points: int) -> int:
    """Few different values, so that fits on similar data share a compilation."""
    return 16 if points < 50 else 32 if points < 2000 else 48


class Model(NamedTuple):
    """What `fit_gibbs` is given."""

    data: Observations
    prior: GeneralPrior
    beta: float


def complete_model(
    data: Observations,
    width: int,
    law: Law | str,
    rho1: float | None,
    rho2: float | None,
    beta: float | None,
) -> Model:
    """Each scale that is None is learned, about a median of the size of the data."""
    rows, outputs = len(data.points) + data.repeats, data.means.shape[1]
    mean = np.average(data.means, axis=0, weights=data.counts)
    squares = float(np.sum(data.counts @ (data.means - mean) ** 2)) + data.scatter
    size = math.sqrt(squares / (outputs * data.counts.sum()) + np.mean(mean**2)) or 1.0
    medians = data.points.shape[1] ** -0.5, size / math.sqrt(width)
    learned = ["inputs", "rho2", *(["noise"] if beta is None else [])]
    prior = GeneralPrior(*medians, law, learned, SPREAD).fixing(rho1, rho2)
    if beta is not None:
        return Model(data, prior, beta)
    squares = squares or size**2 * data.counts.sum()  # y may be constant.
    floored = data._replace(scatter=data.scatter + FLOOR * squares)
    return Model(floored, prior, 2 * _NOISE_SHARE * squares / (rows * outputs))


def suit_sampler(sampler: Sampler, prior: GeneralPrior, points: int) -> Sampler:
    """Learned scales take longer to settle, and gain more from gradients than from sweeps.

    On real data their chains stay apart however they cool, so no draws are given up for that.
    """
    sampler = replace(sampler, batch=min(sampler.batch, max(1, _POINT_STEPS // points)))
    if not prior.learned:
        return sampler
    warmup = _LEARNING_WARMUP if sampler.warmup is None else sampler.warmup
    effort = sampler.effort / _LEARNING_COST
    return replace(sampler, warmup=warmup, effort=effort, passes=_LEARNING_PASSES, recool=False)


def second_try(sampler: Sampler, prior: GeneralPrior, health: Diagnostics) -> Sampler | None:
    """Sweeps alone can leave the scales where much of the signal passes for noise."""
    stuck = prior.learned and not (health.nuts or converged(health))
    free = sampler.kernel == "auto" and sampler.draws is None
    return replace(sampler, kernel="mixed") if stuck and free else None
