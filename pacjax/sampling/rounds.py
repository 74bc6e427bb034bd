"""Grow chains of one hidden layer: a warm-up, then rounds of draws at a doubling stride."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from pacjax.arrays import padded
from pacjax.sampling import settings
from pacjax.sampling.chains import Health, run_chains
from pacjax.sampling.convergence import THRESHOLDS
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.hamiltonian import Point
from pacjax.sampling.kernels import Draws, GibbsKernel, State
from pacjax.sampling.output_layer import MOST_ERROR
from pacjax.sampling.potentials import Problem
from pacjax.sampling.progress import Report, silent
from pacjax.sampling.settings import Sampler
from pacjax.sampling.tuning import PINNED, Schedule

_RETUNING = 16  # Iterations before each further round.
_LEAST_WIDTH = 8  # Narrower networks get idle units, and so share its compilation.
_FEW_ROWS = 4  # With no more normals a unit, paths are rare, so they are compiled only if needed.


def kernel_of(sampler: Sampler) -> GibbsKernel:
    """The moves that `sampler.kernel` names."""
    sweeps = sampler.kernel in ("auto", "units", "mixed")
    paths = {"units": None, "nuts": "nuts", "joint": "joint"}.get(sampler.kernel, "hmc")
    how = sampler.kernel == "mixed", sampler.tree_depth, sampler.mass is not False, sampler.passes
    return GibbsKernel(sweeps, paths, *how)


def _join(blocks: list[Draws]) -> Draws:
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=1), *blocks)


class _Run(NamedTuple):
    """What stays fixed during a run."""

    rng: np.random.Generator
    problem: Problem
    sampler: Sampler
    width: int
    report: Report

    def start(self) -> State:
        """Draw the first weights from the prior, and learned scales near the given ones."""
        spread, learned = 1.0, 0
        if (own := self.problem.learning) is not None:
            spread, learned = min(1, 0.7 / own.prior.spread), max(own.prior.owners) + 1

        def one() -> State:
            z = self.rng.standard_normal((self.problem.rows, self.width))
            output = self.rng.standard_normal((self.width, self.problem.response.shape[1]))
            return State.start(Point(z, self.rng.normal(0, spread, learned)), output)

        chains = [one() for _ in range(self.sampler.chains)]
        return jax.tree.map(lambda *fields: np.stack(fields), *chains)

    def advance(
        self,
        kernel: GibbsKernel,
        states: State,
        schedule: Schedule,
        strides: np.ndarray,
        stage: str,
    ) -> tuple[State, Draws]:
        """A draw after each stride. The chains' count of iterations starts anew."""
        states, kept = states._replace(iterations=0 * states.iterations), []
        given, batch = (self.problem, Schedule(*map(float, schedule))), self.sampler.batch
        for start in range(0, len(strides), batch):
            self.report(f"{stage}, {strides[:start].sum()} of {strides.sum()} iterations")
            part = strides[start : start + batch]
            how = padded(part, batch), self.sampler.batching
            states, draws = run_chains(self.rng, kernel, states, given, *how)
            kept.append(Draws(*(field[:, : len(part)].astype(float) for field in draws)))
        return states, _join(kept)

    def tune(
        self, kernel: GibbsKernel, states: State, schedule: Schedule
    ) -> tuple[GibbsKernel, State, float]:
        """The kernel to go on with, the tuned chains, and the nominal seconds spent."""
        if schedule.warmup == 0:
            return kernel, states, 0.0
        strides, full = np.ones(schedule.warmup, int), kernel_of(self.sampler)
        tuned, draws = self.advance(kernel, states, schedule, strides, "warm-up")
        if kernel != full and np.any(tuned.tuning.hold > PINNED):
            return self.tune(full, states, schedule)
        return kernel, tuned, self.seconds(draws)

    def seconds(self, draws: Draws) -> float:
        """Nominal. A gradient costs 0.8 sweeps, and the scales' moves as much as one."""
        health = Health(*draws.health.sum(axis=(0, 1)))
        sweeps = health.visits / settings.count_blocks(self.width)
        sweeps = sweeps * (1 + (self.problem.learning is not None)) + 0.8 * health.gradients
        return float(sweeps * settings.sweep_seconds(self.width, *self.problem.inputs.shape[::-1]))


def _finished(draws: Draws, width: int) -> Draws:
    """Without idle units. Where rounding has spoilt the potential, chains cannot converge."""
    output, mean = (each[:, :, :width] for each in (draws.output, draws.output_mean))
    potential = np.where(draws.error < MOST_ERROR, draws.potential, np.nan)
    return Draws(draws.hidden[..., :width], output, mean, potential, *draws[4:])


def rounds(
    rng: np.random.Generator,
    problem: Problem,
    width: int,
    sampler: Sampler,
    diagnose: Callable[[Draws, int], Diagnostics],
    report: Report = silent,
) -> Iterator[tuple[Draws, Diagnostics]]:
    """Yield ever longer runs while the effort lasts, each judged by `diagnose`.

    Each further round doubles the stride. It is judged together with every other draw of the round
    before, so the last three quarters of a run are kept, evenly spaced, in bounded memory.
    It works in JAX's current precision. The draws come back as NumPy arrays of float64.
    """
    # Idle units would slow learned scales, and blur the joint potential.
    shared = width <= _LEAST_WIDTH and problem.learning is None and sampler.kernel != "joint"
    problem = problem._replace(used=padded(np.ones(width), _LEAST_WIDTH)) if shared else problem
    run = _Run(rng, problem.padded(), sampler, _LEAST_WIDTH if shared else width, report)
    kernel = kernel_of(sampler)
    if sampler.kernel == "auto" and problem.rows <= _FEW_ROWS:
        kernel = replace(kernel, paths=None)
    iterations = warmup = settings.DEFAULT_WARMUP if sampler.warmup is None else sampler.warmup
    kernel, states, _ = run.tune(kernel, run.start(), Schedule.of(warmup))
    earlier: list[Draws] = []
    stride, spent = 1, 0.0
    while True:
        strides, stage = np.full(sampler.round_draws, stride), f"round {stride.bit_length()}"
        states, latest = run.advance(kernel, states, Schedule(0, 0), strides, stage)
        iterations, spent = iterations + int(strides.sum()), spent + run.seconds(latest)
        draws = _finished(_join([*earlier, latest]), width)
        yield draws, (diagnostics := diagnose(draws, iterations))
        if spent + 2 * run.seconds(latest) > sampler.effort or np.isnan(draws.potential).any():
            return
        stride, schedule = 2 * stride, Schedule(0, _RETUNING)
        earlier = [Draws(*(field[:, 1::2] for field in latest))]
        apart = sampler.recool and diagnostics.rhat_potential > THRESHOLDS.hidden_rhat
        if diagnostics.nuts and apart:
            # The chains sit in different modes, which slower cooling avoids and waiting does not.
            states, schedule, earlier = run.start(), Schedule.of(stride * warmup), []
        kernel, states, seconds = run.tune(kernel, states, schedule)
        iterations, spent = iterations + schedule.warmup, spent + seconds
