r"""BlackJAX's Langevin samplers, on the potentials that our own sampler uses.

A step of size $h$ proposes $w - h \nabla U(w) + \sqrt{2h}\,\xi$. `ula` always takes it, `mala`
puts it to Metropolis's test, and `sgld` estimates the gradient from a batch of the points.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pacjax.compiling import compiled, over_chains, own_settings
from pacjax.model.activations import Activation
from pacjax.sampling.potentials import Problem, joint_potential

KEPT = 64  # Draws of a call, at most.
BATCH = 128
Potential = Callable[[Array, Problem, Activation], Array]


class Langevin(NamedTuple):
    """The method, the activation and the potential, which are fixed at compile time."""

    method: str
    activation: Activation
    potential: Potential = joint_potential


def curvature_bound(problem: Problem, width: int) -> float:
    """A bound on the potential's curvature in the output weights, for units in [-1, 1]."""
    return float(1 + width * np.sum(np.square(problem.scale)))


def _minibatch(key: Array, problem: Problem) -> Problem:
    """Points drawn with replacement, weighted so that the gradient is unbiased."""
    size = min(BATCH, len(problem.scale))
    rows = jax.random.randint(key, (size,), 0, len(problem.scale))
    some = Problem(*(each[rows] for each in problem[:3]))  # type: ignore[arg-type]
    return some.tempered(jnp.asarray(len(problem.scale) / size))


def _kernel(own: Langevin, problem: Problem, step: Array) -> tuple[Callable, Callable, Callable]:
    """From a position to a state, from a key and a state to the next, and back to a position."""
    import blackjax  # Slow to import.

    def log_density(position: Array, data: Problem = problem) -> Array:
        return -own.potential(position, data, own.activation)

    if own.method == "mala":
        mala = blackjax.mala(log_density, step)
        return mala.init, lambda key, state: mala.step(key, state)[0], lambda state: state.position
    sgld = blackjax.sgld(jax.grad(log_density))

    def move(key: Array, position: Array) -> Array:
        if own.method == "ula":
            return sgld.step(key, position, problem, step)
        key, other = jax.random.split(key)
        return sgld.step(key, position, _minibatch(other, problem), step)

    return sgld.init, move, jnp.asarray


@compiled("own")
def _advance(seeds: Any, starts: Any, problem: Problem, plan: tuple, own: Langevin) -> Array:
    step, draws, stride = plan
    state_of, move, position_of = _kernel(own, problem, step)

    def chain(seed: Array, start: Array) -> Array:
        def iterate(i: Array, carry: tuple) -> tuple:
            state = move(jax.random.fold_in(jax.random.key(seed), i), carry[0])
            return state, carry[1].at[i // stride].set(position_of(state))

        kept = jnp.zeros((KEPT, *start.shape))
        return jax.lax.fori_loop(0, draws * stride, iterate, (state_of(start), kept))[1]

    return over_chains(chain, "map")(seeds, starts)


def advance(
    seed: Any,
    own: Langevin,
    problem: Problem,
    starts: Float[np.ndarray, "chains *position"],
    step: float,
    steps: int,
) -> Float[np.ndarray, "chains draws *position"]:
    """Evenly spaced draws from a power of two of steps. A chain that diverges gives NaN."""
    draws, seeds = min(steps, KEPT), np.random.default_rng(seed).integers(2**31, size=len(starts))
    with own_settings():
        plan = np.float64(step), np.int64(draws), np.int64(steps // draws)
        return np.asarray(_advance(seeds, starts, problem, plan, own))[:, :draws]
