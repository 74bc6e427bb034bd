"""The cell of `langevin`: every sampler on one posterior, measured at doubling lengths."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pacjax.estimators.gibbs import Posterior
from pacjax.sampling import langevin
from pacjax.sampling.potentials import make_problem
from pacjax.simulation.data import Data, centred
from pacjax.simulation.methods import Aggregate
from pacjax.simulation.timing import timed
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded

OURS = "sweeps"
METHODS = (OURS, "ula", "mala", "sgld")
_MEASURES = ("risk", "distance", "bias", "variance")
COLUMNS = ("method", "step", "length", "gradients", "seconds", *_MEASURES)
_CHAINS = 2
_DIVERGED = 1e3  # Standard deviations of the prior.
_FIRST_STEPS, _MOST_STEPS = 8, 2**16
_OUR_LENGTHS = (1, 2, 4, 8, 16, 32, 64)


class Stop(NamedTuple):
    """A sampler's estimate from the second half of its run, and what the whole run cost a chain."""

    method: str
    step: float
    length: int
    gradients: float  # Counted in whole passes over the rows.
    seconds: float
    posterior: Posterior | None  # None once it has diverged.


def _rows(trial: Trial, method: str) -> int:
    return min(trial.n, langevin.BATCH) if method == "sgld" else trial.n


def _step_seconds(trial: Trial, method: str) -> float:
    """Nominal, for all chains."""
    return _CHAINS * (1.5e-5 + 1e-8 * _rows(trial, method) * trial.width)


def _ours(seeds: Seeds, trial: Trial, data: Data) -> Iterator[Stop]:
    sweeping = replace(trial, chains=_CHAINS, kernel="units", strict=None)
    for length in _OUR_LENGTHS:
        own = replace(sweeping, warmup=length, draws=length)
        fit, seconds = timed(lambda own=own: own.fit(seeds.rng(OURS), data, None))  # type: ignore[misc,arg-type]
        assert isinstance(fit, Aggregate)
        yield Stop(OURS, 0.0, 2 * length, 0.0, seconds, fit.posterior)


def _theirs(
    seeds: Seeds, trial: Trial, data: Data, method: str, factor: float, allowed: float
) -> Iterator[Stop]:
    """From draws of the prior, in the units in which that is standard normal."""
    prior, sigma = trial.scales(), trial.activation.function
    problem, rows = make_problem(data.observations, sigma, prior, trial.beta), _rows(trial, method)
    step = factor / langevin.curvature_bound(problem, trial.width)
    own = langevin.Langevin(method)
    rng = seeds.rng(f"{method} {factor}")
    draws, done, spent = rng.standard_normal((_CHAINS, 1, trial.dim + 2, trial.width)), 0, 0.0
    while not done or 2 * done <= min(_MOST_STEPS, allowed / _step_seconds(trial, method)):
        steps, seed = max(done, _FIRST_STEPS), rng.integers(2**31)
        call = partial(langevin.advance, seed, own, problem, draws[:, -1], step, steps)
        draws, seconds = timed(call)
        done, spent = done + steps, spent + seconds
        stop = partial(Stop, method, factor, done, done * rows / trial.n, spent)
        if not np.all(np.abs(draws) < _DIVERGED):
            yield stop(None)
            return
        output = prior.rho2 * draws[:, :, -1, :, None]
        yield stop(Posterior(prior.rho1 * draws[:, :, :-1], output, output, sigma))


def compute(seeds: Seeds, runs: list[list[Any]], allowed: float, **settings: Any) -> Result:
    """Distances are mean squares, over the exact posterior's variance.

    `bias` is the product of the two chains' errors, each against its own half of the exact chains,
    so that all their noise averages to zero.
    """
    trial = Trial.from_settings(settings)
    truth = trial.truth(seeds)
    data, points = trial.observe(seeds, truth), trial.risk_points[::17]
    exact = trial.fit(seeds.rng(), data, truth)
    assert isinstance(exact, Aggregate)
    x, variance = centred(points), np.mean(exact.spread(points) ** 2)
    halves = exact.posterior.chain_means(x).reshape(_CHAINS, -1, len(x)).mean(axis=1)

    def measure(stop: Stop) -> tuple:
        costs = *stop[:3], *rounded(stop[3:5], 3)
        if stop.posterior is None:
            return *costs, None, None, None, None
        chains = stop.posterior.chain_means(x)[..., 0]
        errors, spread = chains - halves, stop.posterior.std(x)
        risks = [np.mean((each.mean(axis=0) - truth(points)) ** 2) for each in (chains, halves)]
        squares = errors.mean(axis=0) ** 2, errors[0] * errors[1], spread**2
        shares = np.mean([each.ravel() for each in squares], axis=1) / variance
        return *costs, *rounded([risks[0] / risks[1], *shares], 3)

    races = [_ours(seeds, trial, data)]
    races += [_theirs(seeds, trial, data, method, step, allowed) for method, step in runs]
    rows = [measure(stop) for race in races for stop in race]
    path = {f"path_{name}": list(column) for name, *column in zip(COLUMNS, *rows, strict=True)}
    return trial.score(truth, data, exact) | path


TASK = Task("langevin", 1, compute, verify={"risk": "risk_error"})


def cell(trial: Trial, runs: list[list[Any]], allowed: float) -> Cell:
    """`runs` has pairs of a method and its step, each of which may take `allowed` seconds."""
    trial.scales()  # Refuses any prior but the paper's.
    own = trial.cell({}, TASK, runs=runs, allowed=allowed)
    seconds = sum(min(allowed, _MOST_STEPS * _step_seconds(trial, method)) for method, _ in runs)
    return replace(own, cost=replace(own.cost, seconds=own.cost.seconds + 0.7 * seconds))
