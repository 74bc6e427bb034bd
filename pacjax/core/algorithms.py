"""The kernels in BlackJAX's form: a pair of `init` and `step`."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from pacjax.core.normals import check_key, is_bad, problem_of, to_normals, to_weights, tracing
from pacjax.core.posterior import GibbsPosterior, Weights
from pacjax.errors import check_count
from pacjax.sampling.chains import Health, run_chain
from pacjax.sampling.kernels import GibbsKernel, State
from pacjax.sampling.output_layer import MOST_ERROR
from pacjax.sampling.tuning import Schedule
from pacjax.sampling.variates import own_key


class Info(NamedTuple):
    """The health of a chain after its warm-up, or of one step.

    Attributes:
        acceptance: The mean chance of acceptance of the Hamiltonian paths. If there were none, the
            share of the units drawn afresh from the prior that were accepted.
        divergences: The number of paths whose energy blew up. They are refused.
        gradients: The number of gradients taken.
        lost_precision: Whether rounding was too coarse for this posterior. Use float64.
        bad_input: Whether the data hold a NaN, an infinity or a negative count, or a scale or
            `beta` is not positive. If either flag is set, the weights are NaN.
    """

    acceptance: Array
    divergences: Array
    gradients: Array
    lost_precision: Array
    bad_input: Array

    @classmethod
    def of(cls, counts: Array, error: Array, posterior: GibbsPosterior) -> "Info":
        """From the kernels' own counts, and their largest error from rounding."""
        health, bad = Health.of(counts), is_bad(posterior)
        whole = health.divergent.astype(int), health.gradients.astype(int)
        accepted = jnp.minimum(health.shares()["accepted"], 1)  # That of units is an estimate.
        return cls(accepted, *whole, ~(error < MOST_ERROR) & ~bad, bad)

    def masked(self, arrays: Any) -> Any:
        """NaN in place of numbers that cannot be trusted."""
        failed = self.lost_precision | self.bad_input
        return jax.tree.map(lambda each: jnp.where(failed, jnp.nan, each), arrays)


class ChainState(NamedTuple):
    """Where a chain is, and what it has learned in its steps so far."""

    position: Weights
    history: Any


@partial(jax.jit, static_argnames="kernel")
def _step(
    key: Array, state: ChainState, posterior: GibbsPosterior, warmup: int, kernel: GibbsKernel
) -> tuple[ChainState, Info]:
    check_key(key)
    posterior.check_weights(state.position)
    with tracing():
        start = State(*to_normals(state.position, posterior), *state.history)
        given = problem_of(posterior), Schedule.of(warmup)
        end, kept = run_chain(own_key(key), kernel, start, given, jnp.ones(1, int))
        info = Info.of(kept.health[0], kept.error[0], posterior)
        weights = info.masked(to_weights(end.point.z, end.output, posterior))
    return ChainState(
        jax.tree.unflatten(jax.tree.structure(state.position), weights), end[2:]
    ), info


@dataclass(frozen=True, eq=False)
class Steps:
    """One of our kernels on one posterior. `sample` takes the kernel out, and runs it itself."""

    kernel: GibbsKernel
    posterior: GibbsPosterior
    warmup: int

    def init(self, position: Weights, rng_key: Any = None) -> ChainState:
        self.posterior.check_weights(position)
        position = jax.tree.map(lambda own: jnp.asarray(own, float), position)
        start = State.start(*to_normals(position, self.posterior))
        return ChainState(position, jax.tree.map(jnp.asarray, start[2:]))

    def __call__(self, rng_key: Array, state: ChainState) -> tuple[ChainState, Info]:
        return _step(rng_key, state, self.posterior, self.warmup, self.kernel)


def _algorithm(kernel: GibbsKernel, posterior: GibbsPosterior, warmup: int) -> Any:
    from blackjax.base import SamplingAlgorithm  # Slow to import.

    steps = Steps(kernel, posterior, check_count("warmup", warmup, least=0))
    return SamplingAlgorithm(steps.init, steps)  # type: ignore[arg-type]


def unit_sweep(posterior: GibbsPosterior, warmup: int = 0) -> Any:
    """Metropolis moves on one hidden unit at a time, as a BlackJAX algorithm.

    Each unit is offered a fresh draw from the prior or a small step. That is fast with one hidden
    layer and few inputs, and slow where the data pin a unit down.

    `init(weights)` gives a state, whose `position` holds the weights. `step(key, state)` gives the
    next state and an `Info`. The first `warmup` steps bring the data in by degrees and tune the
    moves. Every later step leaves the posterior exactly invariant. The output weights are
    integrated out during a move, and then drawn from their normal law.
    """
    return _algorithm(GibbsKernel(paths=None), posterior, warmup)


def hmc(posterior: GibbsPosterior, warmup: int = 0) -> Any:
    """Hamiltonian Monte Carlo on the hidden layers, as a BlackJAX algorithm like `unit_sweep`.

    The warm-up tunes the step size, the masses and the length of a path. Without one, the paths are
    short and cautious.
    """
    return _algorithm(GibbsKernel(sweeps=False), posterior, warmup)


def nuts(posterior: GibbsPosterior, warmup: int = 0, tree_depth: int = 8) -> Any:
    """The same with BlackJAX's No-U-Turn sampler, which takes at most 2^`tree_depth` steps."""
    depth = check_count("tree_depth", tree_depth, most=12)
    return _algorithm(GibbsKernel(sweeps=False, paths="nuts", tree_depth=depth), posterior, warmup)
