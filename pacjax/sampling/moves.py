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
    """Leaves the posterior at `stage.fraction` invariant. `noise` is a key, or variates."""

    def __call__(self, noise: Any, state: Any, stage: Stage, /) -> tuple[Any, Health]: ...


def health(accepted: Any = 0.0, diverged: Any = 0.0, saturated: Any = 0.0) -> Health:
    """What a move reports."""
    return jnp.array([accepted, diverged, saturated], dtype=float)


def repeat(move: Move, times: Any) -> Move:
    """`move` several times, with its mean health. Variates have one row for each time."""

    def repeated(noise: Any, state: Any, stage: Stage) -> tuple[Any, Health]:
        def once(i: Array, carry: tuple[Any, Health]) -> tuple[Any, Health]:
            drawn = isinstance(noise, tuple)
            own = tuple(each[i] for each in noise) if drawn else jax.random.fold_in(noise, i)
            state, shares = move(own, carry[0], stage)
            return state, carry[1] + shares / times

        return jax.lax.fori_loop(0, times, once, (state, health()))

    return repeated


def in_turn(*moves: Move | None) -> Move:
    """One move after another, with their healths added. None is a move that is left out."""

    def composed(noise: Any, state: Any, stage: Stage) -> tuple[Any, Health]:
        total = health()
        parts = noise if isinstance(noise, tuple) else jax.random.split(noise, len(moves))
        for move, own in zip(moves, parts, strict=True):
            if move is not None:
                state, shares = move(own, state, stage)
                total += shares
        return state, total

    return composed
