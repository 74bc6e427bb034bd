"""What every Markov move looks like, and the two ways in which moves combine."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Health = Float[Array, "3"]  # Shares: proposals accepted, divergences, saturated trees.


class Stage(NamedTuple):
    """Where a chain is in its run. With a gain of zero nothing adapts."""

    fraction: Any = 1.0  # Of the inverse temperature.
    gain: Any = 0.0


class Move(Protocol):
    """A Markov move, which leaves the posterior at `stage.fraction` invariant.

    `noise` holds its random variates. They are drawn with NumPy: JAX's generator would take longer
    to compile than the rest of a sweep, and longer to run than a narrow network's products.
    """

    def __call__(self, noise: Any, state: Any, stage: Stage, /) -> tuple[Any, Health]: ...


def health(accepted: Any = 0.0, diverged: Any = 0.0, saturated: Any = 0.0) -> Health:
    return jnp.array([accepted, diverged, saturated], dtype=float)


def choose(condition: Array, new: Any, old: Any) -> Any:
    """The state after a Metropolis decision."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), new, old)


def repeat(move: Move) -> Move:
    """`move` once for each row of the noise, with its mean health."""

    def repeated(noise: Any, state: Any, stage: Stage) -> tuple[Any, Health]:
        state, shares = jax.lax.scan(lambda state, own: move(own, state, stage), state, noise)
        return state, shares.mean(axis=0)

    return repeated


def in_turn(*moves: Move) -> Move:
    """Make one move after another, and add up their statistics. Skip one whose noise is None."""

    def composed(noise: Any, state: Any, stage: Stage) -> tuple[Any, Health]:
        total = health()
        for move, own in zip(moves, noise, strict=True):
            if own is not None:
                state, shares = move(own, state, stage)
                total += shares
        return state, total

    return composed
