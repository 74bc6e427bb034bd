"""Run chains: a tempered warm-up, then rounds of draws at a doubling stride until they converge."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import numpy as np

from pacjax.model.activations import Activation
from pacjax.sampling import settings
from pacjax.sampling.convergence import THRESHOLDS
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.kernels import BLOCK, Chain, Draws, Kernel, Schedule, advance_chains
from pacjax.sampling.potentials import Problem
from pacjax.sampling.settings import Sampler

TEMPERED_SHARE = 0.6  # Of the warm-up.
PINNED = 0.2  # Where fewer fresh units than this are accepted, "auto" adds NUTS.
_RETUNING = 16  # Iterations that adapt the step size before each further round.


def default_batching(platform: str) -> str:
    """In turn on a CPU, where lock-step chains gain nothing; in lock-step on an accelerator."""
    return "map" if platform == "cpu" else "vmap"


class _Run(NamedTuple):
    """What stays fixed during a run. Its methods return new chains and change nothing."""

    problem: Problem
    activation: Activation
    sampler: Sampler
    width: int

    def kernel(self, acceptance: float) -> Kernel:
        name = self.sampler.kernel
        nuts = acceptance < PINNED if name == "auto" else name != "units"
        sweeps = name in ("auto", "units", "mixed")
        return Kernel(sweeps, nuts, name == "joint", self.sampler.tree_depth)

    def sweeps(self, kernel: Kernel) -> int:
        plain = settings.sweeps_per_iteration(self.width, len(self.problem.scale))
        return max(plain, 2**kernel.tree_depth // 4) if kernel.nuts else plain

    def iteration_seconds(self, kernel: Kernel) -> float:
        """Nominal, for all chains. A gradient costs about 0.6 sweeps."""
        work = kernel.sweeps * self.sweeps(kernel) + kernel.nuts * 0.6 * 2**kernel.tree_depth
        one = settings.sweep_seconds(self.width, len(self.problem.scale))
        return self.sampler.chains * work * one

    def advance(
        self,
        rng: np.random.Generator,
        chains: Chain,
        kernel: Kernel,
        fractions: np.ndarray,
        gains: np.ndarray,
        stride: int = 1,
    ) -> tuple[Chain, Draws]:
        batching = self.sampler.batching or default_batching(jax.default_backend())
        blocks = []
        for start in range(0, len(fractions), BLOCK):
            count = min(BLOCK, len(fractions) - start)
            padded = [np.resize(each[start : start + count], BLOCK) for each in (fractions, gains)]
            schedule = Schedule(count, stride, self.sweeps(kernel), *padded)  # type: ignore[arg-type]
            seeds = rng.integers(2**32, size=(self.sampler.chains, 2), dtype=np.uint32)
            chains, draws = jax.device_get(
                advance_chains(
                    seeds, chains, self.problem, schedule, self.activation, kernel, batching
                )
            )
            blocks.append(Draws(*(field[:, :count] for field in draws)))
        return chains, _join(blocks)

    def tune(
        self, rng: np.random.Generator, chains: Chain, kernel: Kernel, iterations: int
    ) -> Chain:
        """Settle the step size at the true temperature, with a gain that falls."""
        if iterations == 0:
            return chains
        gains = np.geomspace(2.0, 0.2, iterations)
        return self.advance(rng, chains, kernel, np.ones(iterations), gains)[0]

    def warm_up(self, rng: np.random.Generator, iterations: int) -> tuple[Chain, Kernel]:
        """Start from the prior, at a temperature where the data weigh as ten unit residuals."""
        inputs, outputs = self.problem.inputs.shape[1], self.problem.response.shape[1]
        kernel = self.kernel(acceptance=1.0)
        shape = (self.sampler.chains, inputs + kernel.joint * outputs, self.width)
        chains = Chain(rng.standard_normal(shape), np.full(shape[0], 0.1))  # type: ignore[arg-type]
        tempered = round(TEMPERED_SHARE * iterations)
        if tempered:
            first = 10 / max(10.0, float(np.sum(np.asarray(self.problem.response) ** 2)))
            fractions = np.geomspace(1.0, first, tempered)[::-1]
            chains, draws = self.advance(rng, chains, kernel, fractions, np.full(tempered, 2.0))
            kernel = self.kernel(float(np.mean(draws.health[:, -3:, 0])))
        return self.tune(rng, chains, kernel, iterations - tempered), kernel


def _join(blocks: list[Draws]) -> Draws:
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=1), *blocks)


def rounds(
    rng: np.random.Generator,
    problem: Problem,
    width: int,
    activation: Activation,
    sampler: Sampler,
    diagnose: Callable[[Draws, int], Diagnostics],
) -> Iterator[tuple[Draws, Diagnostics]]:
    """Ever longer runs, while the effort lasts. `diagnose` gets the draws and the iterations.

    Each further round doubles the stride. It is judged together with every other draw of the round
    before, so the last three quarters of a run are kept, evenly spaced, in bounded memory.
    Call it with float64 enabled. The draws come back as NumPy arrays.
    """
    run = _Run(problem, activation, sampler, width)
    iterations = warmup = settings.DEFAULT_WARMUP if sampler.warmup is None else sampler.warmup
    chains, kernel = run.warm_up(rng, warmup)
    count = sampler.draws or settings.DEFAULT_DRAWS
    earlier: list[Draws] = []
    stride, spent = 1, 0.0
    while True:
        chains, latest = run.advance(rng, chains, kernel, np.ones(count), np.zeros(count), stride)
        iterations += stride * count
        spent += stride * count * run.iteration_seconds(kernel)
        draws = _join([*earlier, latest])
        yield draws, (diagnostics := diagnose(draws, iterations))
        stride *= 2
        if not kernel.nuts:
            kernel = run.kernel(diagnostics.acceptance)
        spent_next = spent + stride * count * run.iteration_seconds(kernel)
        if spent_next > sampler.effort or not np.isfinite(latest.potential).all():
            return
        earlier = [Draws(*(field[:, 1::2] for field in latest))]
        if kernel.nuts and diagnostics.rhat_potential > THRESHOLDS.hidden_rhat:
            # The chains sit in different modes, which slower cooling avoids and waiting does not.
            chains, kernel = run.warm_up(rng, stride * warmup)
            earlier, iterations = [], iterations + stride * warmup
            spent += stride * warmup * run.iteration_seconds(kernel) * (1 - TEMPERED_SHARE)
        elif kernel.nuts:
            chains = run.tune(rng, chains, kernel, _RETUNING)
            iterations += _RETUNING
