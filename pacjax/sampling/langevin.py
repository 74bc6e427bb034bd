r"""BlackJAX's Langevin samplers, on the potentials that our own sampler uses.

A step of size $h$ proposes $w - h \nabla U(w) + \sqrt{2h}\,\xi$. `ula` always takes it, `mala`
puts it to Metropolis's test, and `sgld` estimates the gradient from a batch of the points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pacjax.arrays import padded
from pacjax.compiling import own_settings
from pacjax.sampling.chains import run_chains
from pacjax.sampling.potentials import Problem, joint_potential
from pacjax.sampling.variates import Key, jax_key, subkey

KEPT = 64  # Draws of a call, at most.
BATCH = 128


def curvature_bound(problem: Problem, width: int) -> float:
    """A bound on the potential's curvature in the output weights, for units in [-1, 1]."""
    return float(1 + width * np.sum(np.square(problem.scale)))


def _minibatch(key: Array, problem: Problem) -> Problem:
    """Points drawn with replacement, weighted so that the gradient is unbiased."""
    size = min(BATCH, len(problem.scale))
    rows = jax.random.randint(key, (size,), 0, len(problem.scale))
    inputs, scale, response = problem.inputs[:, rows], problem.scale[rows], problem.response[rows]
    some = problem._replace(inputs=inputs, scale=scale, response=response)
    return some.tempered(jnp.asarray(len(problem.scale) / size))


@dataclass(frozen=True)
class Langevin:
    """One of the methods, as a kernel that is given the problem and the step."""

    method: str
    potential: Callable[[Array, Problem], Array] = joint_potential

    def _sampler(self, problem: Problem, step: Array) -> Any:
        import blackjax  # Slow to import.

        if self.method == "mala":
            return blackjax.mala(lambda position: -self.potential(position, problem), step)
        return blackjax.sgld(jax.grad(lambda position, data: -self.potential(position, data)))

    def load(self, position: Array, given: tuple[Problem, Array]) -> Any:
        return self._sampler(*given).init(position)

    def save(self, state: Any) -> Array:
        return state.position if self.method == "mala" else state

    def step(self, key: Key, state: Any, given: tuple[Problem, Array]) -> Any:
        (problem, step), move = given, self._sampler(*given).step
        if self.method == "mala":
            return move(jax_key(key), state)[0]
        data = problem if self.method == "ula" else _minibatch(jax_key(subkey(key, 0)), problem)
        return move(jax_key(key), state, data, step)

    def record(self, state: Any, given: Any) -> tuple[Any, Array]:
        return state, self.save(state)


def advance(
    seed: Any,
    own: Langevin,
    problem: Problem,
    starts: Float[np.ndarray, "chains *position"],
    step: float,
    steps: int,
) -> Float[np.ndarray, "chains draws *position"]:
    """Evenly spaced draws from a power of two of steps. A chain that diverges gives NaN."""
    draws, rng = min(steps, KEPT), np.random.default_rng(seed)
    strides, given = padded(np.full(draws, steps // draws), KEPT), (problem, np.float64(step))
    with own_settings():
        return run_chains(rng, own, starts, given, strides, "map")[1][:, :draws]
