"""Data-driven choices of width, prior and sampler. The theorems cover none of them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from pacjax.arrays import round_size
from pacjax.estimators.sklearn.noise import FLOOR
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.deep import Architecture
from pacjax.model.observations import Observations
from pacjax.model.priors import GeneralPrior, Law, shrunk
from pacjax.sampling.convergence import converged
from pacjax.sampling.deep_chains import STEPS, Length, gradient_seconds
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.settings import DEFAULT_DRAWS, Sampler, sweep_seconds

SPREAD = 1.0  # Of the logarithm of each learned scale.
_NOISE_SHARE = 0.1  # Of the variance of y: the prior median of σ².
_MANY_INPUTS = 20
_POINT_STEPS = 2**14  # Points times steps between two reports of progress.
_LEARNING_WARMUP = 128
_LEARNING_PASSES = 4
_LEARNING_SWEEPS = 60  # Allowed for an iteration with a path.
_LEARNING_COST = 8.0  # With warm-up and compiling, such a fit takes that many nominal times.
_KEPT_DRAWS = 64  # Of each chain of a deep network, unless `draws` is given.
_TRIAL = 0.25  # Of the effort.
WIDTHS = (24, 16)
CHAINS = 4


def _ramp(u: Any) -> Any:
    return u * (1 + jnp.tanh(u)) / 2


# Steps suit a response that levels off, and ramps one that grows ever faster.
STEPS_AND_RAMPS = ACTIVATIONS["tanh"], Activation("ramp", _ramp, math.inf, 1.1, True)


def deep_lengths(
    net: Architecture, rows: int, sampler: Sampler, effort: float | None, tried: bool
) -> tuple[Length, Length]:
    """Of the trial on half of the rows, if models are `tried`, and of the fit itself.

    The warm-up and the draws that `sampler` leaves open are in proportion to the effort. A small
    problem takes only a part of it. Further chains share an effort that is given.
    """
    usual = float(np.clip(0.003 * rows, 3, 30))
    total = min(np.clip(400 * rows, 30_000, 120_000), usual / gradient_seconds(net, rows))
    total *= (effort or usual) / usual
    each = total * (1 - _TRIAL * tried) / (sampler.chains if effort else CHAINS)
    free = (sampler.warmup, sampler.draws) == (None, None)
    steps = int(np.clip(each / 32, 1, STEPS)) if free else STEPS
    half = max(2, round(each / (steps + 1) / 2))
    warmup, stride = half if sampler.warmup is None else sampler.warmup, -(-half // _KEPT_DRAWS)
    short = min(_TRIAL * total / CHAINS / (steps + 1), warmup)
    trial = Length(CHAINS * tried, math.ceil(0.8 * short), math.ceil(0.2 * short + 1e-9), steps)
    trial = trial._replace(stride=math.ceil(trial.draws / 8))
    if sampler.draws:
        return trial, Length(sampler.chains, warmup, sampler.draws, steps)
    return trial, Length(sampler.chains, warmup, half, steps, stride)


def default_width(points: int) -> int:
    """The width for so many rows. It takes few values, so that fits share compilations."""
    return 16 if points < 50 else 32 if points < 2000 else 48


class Model(NamedTuple):
    """What `fit_gibbs` is given."""

    data: Observations
    prior: GeneralPrior
    beta: float


def is_sparse(law: Law, dim: int) -> bool:
    """Whether the weights' scale must be fixed, and fall as 1/dim.

    A sum of Cauchy weights grows as their number, not its root. At the usual scale every unit would
    be saturated by idle inputs, and so many weights would hold a learned scale where it started.
    """
    return law.heavy and dim > _MANY_INPUTS


def complete_model(
    data: Observations,
    width: int,
    law: Law | str,
    rho1: float | None,
    rho2: float | None,
    beta: float | None,
) -> Model:
    """Make a model in which each scale that is None is learned."""
    rows, outputs = len(data.points) + data.repeats, data.means.shape[1]
    mean = np.average(data.means, axis=0, weights=data.counts)
    squares = float(np.sum(data.counts @ (data.means - mean) ** 2)) + data.scatter
    size = math.sqrt(squares / (outputs * data.counts.sum()) + np.mean(mean**2)) or 1.0
    medians = data.points.shape[1] ** -0.5, size / math.sqrt(width)
    learned = ["inputs", "rho2", *(["noise"] if beta is None else [])]
    prior = GeneralPrior(*medians, law, learned, SPREAD).fixing(rho1, rho2)
    if rho1 is None and is_sparse(prior.unit_law, dim := data.points.shape[1]):
        prior = replace(prior, law=shrunk(prior.unit_law, 0.1 / dim)).fixing(1.0, None)
    if beta is not None:
        return Model(data, prior, beta)
    squares = squares or size**2 * data.counts.sum()  # y may be constant.
    floored = data._replace(scatter=data.scatter + FLOOR * squares)
    return Model(floored, prior, 2 * _NOISE_SHARE * squares / (rows * outputs))


def suit_sampler(sampler: Sampler, prior: GeneralPrior, width: int, data: Observations) -> Sampler:
    """Adjust the sampler to learned scales, which need a longer warm-up and gradient moves.

    On real data their chains stay apart however they cool, so no draws are given up for that.
    """
    points, inputs = round_size(len(data.points)), data.points.shape[1] + 1
    sampler = replace(sampler, batch=min(sampler.batch, max(1, _POINT_STEPS // points)))
    if not prior.learned:
        return sampler
    warmup, draws = _LEARNING_WARMUP if sampler.warmup is None else sampler.warmup, sampler.draws
    seconds = _LEARNING_SWEEPS * sampler.chains * sweep_seconds(width, points, inputs)
    share = sampler.effort / (seconds * (warmup + DEFAULT_DRAWS))
    if share < 1 and (sampler.warmup, draws) == (None, None):  # Even one round is too much.
        warmup, draws = max(8, round(share * warmup)), max(4, round(share * DEFAULT_DRAWS))
    changes = {"warmup": warmup, "draws": draws, "effort": sampler.effort / _LEARNING_COST}
    return replace(sampler, **changes, passes=_LEARNING_PASSES, recool=False)  # type: ignore[arg-type]


def second_try(sampler: Sampler, prior: GeneralPrior, health: Diagnostics) -> Sampler | None:
    """The sampler for a second run, after sweeps alone have mistaken signal for noise."""
    stuck = prior.learned and not (health.nuts or converged(health))
    free = sampler.kernel == "auto" and sampler.draws is None
    return replace(sampler, kernel="mixed") if stuck and free else None
