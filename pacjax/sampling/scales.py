r"""Metropolis moves on the learned scales, each of which is a function of a normal variable η.

Where the data say little, a $\rho_1$ moves best with the units' normals held. Where they pin the
weights down, it can only move with the weights held. So it gets one move of each kind.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pacjax.model.activations import Activation
from pacjax.sampling.moves import Health, Stage, choose, health, in_turn, repeat
from pacjax.sampling.potentials import Problem, output_layer
from pacjax.sampling.units import Layer, make_layer

_HELD_WEIGHTS = 3  # Tries an iteration. They do not touch the data.
_OUTER = 2  # The same for each of rho2 and the noise, which reuse the Gram matrix.


class Scaled(NamedTuple):
    r"""The state of a chain: $\eta$, and the hidden layer at those scales."""

    eta: Float[Array, " learned"]
    layer: Layer


class Shifts(NamedTuple):
    r"""Proposed steps for the log scales, and the exponential variables that accept them."""

    change: Any  # (..., tries, learned)
    allowance: Any  # (..., tries), or one for each scale.


def draw_shifts(
    rng: np.random.Generator, shape: tuple[int, ...], problem: Problem, width: int
) -> tuple[Shifts | None, ...] | None:
    """The noise of `move`. Steps are log-uniform, so nothing needs adapting."""
    if (learning := problem.learning) is None:
        return None
    owners, spread = np.asarray(learning.owners), float(learning.spread)
    each = np.eye(owners.max() + 1)
    inner, members = np.unique(owners[:-2][owners[:-2] >= 0], return_counts=True)

    def shifts(directions: np.ndarray, least: Any, most: Any, own: int = 0) -> Shifts:
        size = (*shape, directions.shape[-2], own or 1)
        steps = most * (least / most) ** rng.random(size) * rng.standard_normal(size) / spread
        allowance = rng.standard_exponential(size)
        return Shifts(steps * directions, allowance if own else allowance[..., 0])

    held_normals = held_weights = outer = None
    if len(inner):
        # One scale alone; then all together, along the ridge where flatter units need more output.
        alone, against = each[rng.choice(inner, shape)], rng.uniform(0, 4, (*shape, 1))
        together = each[inner].sum(axis=0) - against * each[owners[-2]] * (owners[-2] >= 0)
        held_normals = shifts(np.stack([alone, together], axis=-2), 0.08, 1.2)
        typical = np.ones(len(each))
        typical[inner] = 2 / np.sqrt(members * width)
        all_inner = np.tile(each[inner].sum(axis=0), (_HELD_WEIGHTS, 1))
        held_weights = shifts(all_inner, typical / 2, 1.5 * typical, len(each))
    if (kinds := np.flatnonzero(owners[-2:] >= 0)).size:
        kinds = np.tile(kinds, _OUTER)
        typical = np.array([0.5, 2 / math.sqrt(max(float(learning.responses), 1))])[kinds, None]
        outer = shifts(each[owners[-2:][kinds]], typical / 3, 2 * typical)
    return held_normals, held_weights, outer


def _energy(state: Scaled, problem: Problem, fraction: Array) -> Array:
    own, layer = problem.tempered(fraction), state.layer
    h, t = jnp.sqrt(fraction) * layer.h, own.at(state.eta).response
    return output_layer(h, t, fraction * layer.gram).misfit + own.of_scales(state.eta)


def _rescaled(layer: Layer, log_factors: Array) -> Layer:
    r"""After a change of $\rho_2$ and the noise by these factors."""
    of_h, of_t = jnp.exp(log_factors[-2] - log_factors[-1]), jnp.exp(-log_factors[-1])
    return Layer(layer.z, of_h * layer.h, of_h**2 * layer.gram, of_h * of_t * layer.overlap)


def log_jacobians(slopes: Array) -> Array:
    """The log Jacobian of an entrywise map, for each row."""
    return jnp.sum(jnp.log(slopes), axis=1)


def hold_weights(shifts: Shifts, eta: Array, z: Array, problem: Problem) -> tuple[Array, Array]:
    r"""Change each $\rho_1$ and undo that in the normals. The scales are independent given the
    weights, so each is decided on its own."""
    assert problem.learning is not None
    law, owners = problem.law, problem.learning.owners[:-2]
    shrink = jnp.exp(-problem.learning.log_factors(shifts.change)[:-2, None])

    def undo(u: Array) -> Array:
        stretched = law.unstretch(shrink[1:] * law.stretch(u[1:]))
        return jnp.concatenate([shrink[:1] * u[:1], stretched])

    old = z[: len(owners)]
    new, slopes = jax.jvp(undo, (old,), (jnp.ones_like(old),))
    by_row = jnp.sum(new**2 - old**2, axis=1) / 2 - log_jacobians(slopes)
    rise = jnp.zeros(len(eta) + 1).at[owners].add(by_row)[:-1]
    passed = rise + shifts.change * (eta + shifts.change / 2) < shifts.allowance
    moved = jnp.where(jnp.append(passed, False)[owners, None], new, old)
    return eta + passed * shifts.change, jnp.concatenate([moved, z[len(owners) :]])


def move(
    noise: Any, state: Scaled, stage: Stage, problem: Problem, activation: Activation
) -> tuple[Scaled, Health]:
    """All the moves of one iteration."""
    learning = problem.learning
    assert learning is not None
    Carry = tuple[Scaled, Array]

    def decide(own: Shifts, carry: Carry, layer: Layer) -> tuple[Carry, Health]:
        new = Scaled(carry[0].eta + own.change, layer)
        energy = _energy(new, problem, stage.fraction)
        return choose(energy - carry[1] < own.allowance, (new, energy), carry), health()

    def with_normals(own: Shifts, carry: Carry, stage: Stage) -> tuple[Carry, Health]:
        eta, layer = carry[0]
        return decide(own, carry, make_layer(layer.z, problem.at(eta + own.change), activation))

    def with_weights(own: Shifts, carry: Carry, stage: Stage) -> tuple[Carry, Health]:
        (old, layer), energy = carry
        eta, z = hold_weights(own, old, layer.z, problem)
        return (Scaled(eta, layer._replace(z=z)), energy + (eta @ eta - old @ old) / 2), health()

    def outer(own: Shifts, carry: Carry, stage: Stage) -> tuple[Carry, Health]:
        return decide(own, carry, _rescaled(carry[0].layer, learning.log_factors(own.change)))

    moves = in_turn(*map(repeat, (with_normals, with_weights, outer)))
    (state, _), shares = moves(noise, (state, _energy(state, problem, stage.fraction)), stage)
    return state, shares
