r"""Metropolis moves on the learned scales, each of which is a function of a normal variable η.

Where the data say little, a $\rho_1$ moves best with the units' normals held. Where they pin the
weights down, it can only move with the weights held. So it gets one move of each kind.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pacjax.sampling.chains import choose
from pacjax.sampling.output_layer import Layer, make_layer, output_layer
from pacjax.sampling.potentials import Learning, Problem
from pacjax.sampling.variates import Key, normal, uniforms

_HELD_WEIGHTS = 3  # Tries an iteration. They do not touch the data.
_OUTER = 2  # The same for each of rho2 and the noise, which reuse the Gram matrix.


class Scaled(NamedTuple):
    r"""The state of a chain: $\eta$, and the hidden layer at those scales."""

    eta: Float[Array, " learned"]
    layer: Layer


class Shifts(NamedTuple):
    r"""Proposed steps for the log scales, and the exponential variables that accept them."""

    change: Any  # (tries, learned)
    allowance: Any  # (tries, 1), or one for each scale.


def draw_shifts(key: Key, learning: Learning, width: int) -> list[Shifts | None]:
    """For the three kinds of move. Steps are log-uniform, so nothing needs adapting."""
    owners, spread = np.array(learning.prior.owners), learning.prior.spread
    each = np.eye(owners.max() + 1)
    inner, members = np.unique(owners[:-2][owners[:-2] >= 0], return_counts=True)
    kinds = np.tile(np.flatnonzero(owners[-2:] >= 0), _OUTER)
    shapes = (2,), (3, 2, 1), (3, _HELD_WEIGHTS, len(each)), (3, len(kinds), 1)
    (which, against), *noise = uniforms(key, *shapes)

    def shifts(uniform: Array, directions: Any, least: Any, most: Any) -> Shifts:
        steps = most * (least / most) ** uniform[0] * normal(uniform[1]) / spread
        return Shifts(steps * directions, -jnp.log(uniform[2]))

    found: list[Shifts | None] = [None] * 3
    if len(inner):
        # One scale alone; then all together, along the ridge where flatter units need more output.
        alone = jnp.asarray(each[inner])[(which * len(inner)).astype(int)]
        together = each[inner].sum(axis=0) - 4 * against * each[owners[-2]] * (owners[-2] >= 0)
        found[0] = shifts(noise[0], jnp.stack([alone, together]), 0.08, 1.2)
        typical = np.ones(len(each))
        typical[inner] = 2 / np.sqrt(members * width)
        found[1] = shifts(noise[1], each[inner].sum(axis=0), typical / 2, 1.5 * typical)
    if len(kinds):
        usual = jnp.where(kinds, 2 / jnp.sqrt(jnp.maximum(learning.responses, 1)), 0.5)[:, None]
        found[2] = shifts(noise[2], each[owners[-2:][kinds]], usual / 3, 2 * usual)
    return found


def _energy(state: Scaled, problem: Problem, fraction: Array) -> Array:
    eta, layer = state
    misfit = output_layer(layer, problem.at(eta).response, fraction).misfit
    return misfit + fraction * problem.of_scales(eta) + eta @ eta / 2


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
    law, owners = problem.law, np.array(problem.learning.prior.owners[:-2])
    shrink = jnp.exp(-problem.learning.prior.log_factors(shifts.change)[:-2, None])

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


def move(key: Key, state: Scaled, fraction: Array, problem: Problem) -> Scaled:
    """All the moves of one iteration."""
    learning = problem.learning
    assert learning is not None
    Carry = tuple[Scaled, Array]

    def decide(own: Shifts, carry: Carry, layer: Layer) -> Carry:
        new = Scaled(carry[0].eta + own.change, layer)
        energy = _energy(new, problem, fraction)
        return choose(energy - carry[1] < own.allowance[0], (new, energy), carry)

    def with_normals(own: Shifts, carry: Carry) -> Carry:
        eta, layer = carry[0]
        moved = problem.at(eta + own.change)
        return decide(own, carry, make_layer(layer.z, moved.features(layer.z), moved.response))

    def with_weights(own: Shifts, carry: Carry) -> Carry:
        (old, layer), energy = carry
        eta, z = hold_weights(own, old, layer.z, problem)
        return Scaled(eta, layer._replace(z=z)), energy + (eta @ eta - old @ old) / 2

    def outer(own: Shifts, carry: Carry) -> Carry:
        return decide(own, carry, _rescaled(carry[0].layer, learning.prior.log_factors(own.change)))

    def repeat(one: Callable[[Shifts, Carry], Carry], tries: Shifts, start: Carry) -> Carry:
        return jax.lax.scan(lambda carry, own: (one(own, carry), None), start, tries)[0]

    carry, kinds = (state, _energy(state, problem, fraction)), (with_normals, with_weights, outer)
    for one, tries in zip(kinds, draw_shifts(key, learning, len(state.layer.h)), strict=True):
        carry = carry if tries is None else repeat(one, tries, carry)
    return carry[0]
