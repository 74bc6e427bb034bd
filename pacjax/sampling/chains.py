"""Run chains: a tempered warm-up, then rounds of draws at a doubling stride until they converge."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from pacjax.arrays import padded
from pacjax.model.activations import Activation
from pacjax.sampling import kernels, settings
from pacjax.sampling.convergence import THRESHOLDS
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.kernels import Chain, Draws, Kernel, Schedule
from pacjax.sampling.potentials import Problem
from pacjax.sampling.progress import Report, silent
from pacjax.sampling.settings import Sampler

TEMPERED_SHARE = 0.6  # Of the warm-up.
PINNED = 0.2  # Where fewer fresh units than this are accepted, "auto" adds NUTS.
PINNED_LEARNING = 0.45  # Learned scales can leave many units idle, while the rest are pinned.
_RETUNING = 16  # Iterations that adapt the step size before each further round.
_LEAST_WIDTH = 8  # Narrower networks get idle units, and so share its compilation.
_VARIATES = 2**17  # For one chain and call. Large networks get fewer slots.
_CHEAP_SWEEP = 7e-5  # Nominal seconds. Cooling gets several such sweeps an iteration.


class _Pace(NamedTuple):
    """An iteration is some steps of a kernel. Their number is not compiled in."""

    kernel: Kernel
    steps: int


class _Run(NamedTuple):
    """What stays fixed during a run. Its methods return new chains and change nothing."""

    problem: Problem
    activation: Activation
    sampler: Sampler
    width: int
    report: Report = silent
    stage: str = "warm-up"

    @property
    def sweep_seconds(self) -> float:
        return settings.sweep_seconds(self.width, *self.problem.inputs.shape)

    def pace(self, acceptance: float | None) -> _Pace:
        """For this share of fresh units accepted; None while the chains cool."""
        name, blocks = self.sampler.kernel, settings.count_blocks(self.width)
        learning = self.problem.learning is not None
        pinned = acceptance is not None and acceptance < (PINNED_LEARNING if learning else PINNED)
        if name == "units" or (name == "auto" and not pinned):
            visits = blocks if blocks <= 2 else blocks // 2
            sweeps = 4.0 if self.sweep_seconds < _CHEAP_SWEEP else 1.0
            sweeps = sweeps if acceptance is None else settings.sweeps_per_iteration(acceptance)
            return _Pace(Kernel(visits, nuts=False), max(1, round(sweeps * blocks / visits)))
        visits = blocks * (name in ("auto", "mixed"))
        mass = learning if self.sampler.mass is None else self.sampler.mass
        how = name == "joint", self.sampler.tree_depth, mass, self.sampler.passes
        return _Pace(Kernel(visits, True, *how), 1)

    def iteration_seconds(self, pace: _Pace) -> float:
        """Nominal, for all chains. A gradient costs 0.8 sweeps, and the scales' moves 1."""
        visits, passes = pace.kernel.visits, pace.kernel.passes
        rescaling = bool(visits) and self.problem.learning is not None
        sweeps = passes * (visits / settings.count_blocks(self.width) + rescaling)
        gradients = pace.kernel.nuts * 2**pace.kernel.tree_depth
        return self.sampler.chains * pace.steps * (sweeps + 0.8 * gradients) * self.sweep_seconds

    def _call(
        self, rng: np.random.Generator, chains: Chain, kernel: Kernel, plan: Schedule
    ) -> tuple[Chain, Draws]:
        slots, steps = len(plan.fractions), int(plan.draws * plan.stride)
        firsts, *own = kernels.draw_noise(
            rng, self.sampler.chains, steps, self.problem, self.width, kernel
        )
        noise = kernels.Noise(
            jax.tree.map(lambda each: padded(each, slots), firsts),
            *jax.tree.map(lambda each: padded(each, 1, slots), own),
        )
        batching = self.sampler.batching or settings.default_batching(
            jax.default_backend(), self.width, kernel.nuts, len(self.problem.scale)
        )
        moved = kernels.advance_chains(
            noise, chains, self.problem, plan, self.activation, kernel, batching
        )
        chains, draws = jax.tree.map(np.asarray, moved)
        return chains, Draws(*(field[:, : plan.draws] for field in draws))

    def advance(
        self,
        rng: np.random.Generator,
        chains: Chain,
        pace: _Pace,
        fractions: np.ndarray,
        gains: np.ndarray,
        stride: int = 1,
    ) -> tuple[Chain, Draws]:
        """One draw for each fraction, `stride` iterations apart."""
        visits = max(1, pace.kernel.visits * pace.kernel.passes)
        each = visits * self.problem.rows * settings.block_size(self.width)
        # Steps a call. Shorter runs leave slots empty, so that no length is compiled in.
        slots = 2 ** int(np.log2(np.clip(_VARIATES / each, 1, self.sampler.batch)))
        steps = min(stride * pace.steps, slots)  # All of these are powers of two.
        calls = stride * pace.steps // steps  # For one draw.
        plans, kept = np.repeat([fractions, gains], calls, axis=1), []
        for start in range(0, plans.shape[1], slots // steps):
            self.report(f"{self.stage}, {start // calls} of {len(fractions)} steps")
            part = plans[:, start : start + slots // steps]
            plan = Schedule(part.shape[1], steps, *padded(part, 1, slots))  # type: ignore[arg-type]
            chains, draws = self._call(rng, chains, pace.kernel, plan)
            if (start + 1) % calls == 0:
                kept.append(draws)
        return chains, _join(kept)

    def tune(self, rng: np.random.Generator, chains: Chain, pace: _Pace, iterations: int) -> Chain:
        """Settle NUTS at the true temperature, with a gain that falls."""
        if iterations == 0:
            return chains
        gains = np.geomspace(2.0, 0.2, iterations)
        return self.advance(rng, chains, pace, np.ones(iterations), gains)[0]

    def warm_up(self, rng: np.random.Generator, iterations: int) -> tuple[Chain, _Pace]:
        """Start from the prior, at a temperature where the data weigh as ten unit residuals."""
        pace = self.pace(None)
        chains = kernels.start_chains(
            rng, self.sampler.chains, self.problem, self.width, pace.kernel
        )
        tempered = round(TEMPERED_SHARE * iterations)
        if tempered:
            first = 10 / max(10.0, float(np.sum(np.asarray(self.problem.response) ** 2)))
            fractions = np.geomspace(1.0, first, tempered)[::-1]
            cooling = self._replace(stage="cooling")
            chains, draws = cooling.advance(rng, chains, pace, fractions, np.full(tempered, 2.0))
            pace = self.pace(float(np.mean(draws.health[:, -3:, 0])))
        return self.tune(rng, chains, pace, iterations - tempered), pace


def _join(blocks: list[Draws]) -> Draws:
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=1), *blocks)


def _narrowed(draws: Draws, width: int) -> Draws:
    output, mean = (each[:, :, :width] for each in (draws.output, draws.output_mean))
    return draws._replace(hidden=draws.hidden[..., :width], output=output, output_mean=mean)


def rounds(
    rng: np.random.Generator,
    problem: Problem,
    width: int,
    activation: Activation,
    sampler: Sampler,
    diagnose: Callable[[Draws, int], Diagnostics],
    report: Report = silent,
) -> Iterator[tuple[Draws, Diagnostics]]:
    """Yield ever longer runs while the effort lasts, each judged by `diagnose`.

    Each further round doubles the stride. It is judged together with every other draw of the round
    before, so the last three quarters of a run are kept, evenly spaced, in bounded memory.
    Call it with float64 enabled. The draws come back as NumPy arrays.
    """
    # Idle units would slow learned scales, and blur the joint potential.
    shared = width <= _LEAST_WIDTH and problem.learning is None and sampler.kernel != "joint"
    problem = problem._replace(used=padded(np.ones(width), _LEAST_WIDTH)) if shared else problem
    run = _Run(problem.padded(), activation, sampler, _LEAST_WIDTH if shared else width, report)
    iterations = warmup = settings.DEFAULT_WARMUP if sampler.warmup is None else sampler.warmup
    chains, pace = run.warm_up(rng, warmup)
    count = sampler.round_draws
    earlier: list[Draws] = []
    stride, spent = 1, 0.0
    while True:
        drawing = run._replace(stage=f"round {stride.bit_length()} of draws")
        chains, latest = drawing.advance(rng, chains, pace, np.ones(count), np.zeros(count), stride)
        iterations += stride * count
        spent += stride * count * run.iteration_seconds(pace)
        draws = _narrowed(_join([*earlier, latest]), width)
        diagnostics = replace(diagnose(draws, iterations), nuts=pace.kernel.nuts)
        yield draws, diagnostics
        stride *= 2
        if not pace.kernel.nuts:
            pace = run.pace(diagnostics.acceptance)
        spent_next = spent + stride * count * run.iteration_seconds(pace)
        if spent_next > sampler.effort or not np.isfinite(latest.potential).all():
            return
        earlier = [Draws(*(field[:, 1::2] for field in latest))]
        apart = sampler.recool and diagnostics.rhat_potential > THRESHOLDS.hidden_rhat
        if pace.kernel.nuts and apart:
            # The chains sit in different modes, which slower cooling avoids and waiting does not.
            chains, pace = run.warm_up(rng, stride * warmup)
            earlier, iterations = [], iterations + stride * warmup
            spent += stride * warmup * run.iteration_seconds(pace) * (1 - TEMPERED_SHARE)
        elif pace.kernel.nuts:
            chains = run.tune(rng, chains, pace, _RETUNING)
            iterations += _RETUNING
