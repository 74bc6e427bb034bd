r"""Metropolis moves on one hidden unit at a time, on the collapsed posterior.

A unit's proposal depends on that unit alone, so a whole block's proposals are evaluated at once, in
matrix products. The decisions are then taken in turn on a small matrix, the *tableau*: the Gram
matrix of the block's old units, its proposals and the responses, with all old units eliminated by
pivots. Exchanging a unit for its proposal is a pivot on a 2 x 2 block, a
rank-one downdate and a rank-one update, and that block alone gives the exact change of potential.

Each block factors $A$ afresh. Carrying its inverse along would lose every digit where $A$ is 1e12.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import dynamic_slice_in_dim, dynamic_update_slice_in_dim
from jaxtyping import Array, Bool, Float

from pacjax.sampling.chains import Health, choose
from pacjax.sampling.deep_potentials import CollapsedProblem
from pacjax.sampling.hamiltonian import Point
from pacjax.sampling.output_layer import Layer, make_layer, output_layer
from pacjax.sampling.potentials import Problem
from pacjax.sampling.settings import MANY_ROWS
from pacjax.sampling.variates import Key, normal, subkey, uniforms

FRESH_SHARE = 0.7  # Of the proposals, those drawn afresh from the prior. It matters little.
SMALLEST_STEP = 0.003  # The rest are local, with steps log-uniform from here to 1.


class Offers(NamedTuple):
    r"""Proposals for a block of units: `kept` $\cdot z +$ `added`."""

    kept: Any
    added: Any
    allowance: Any  # For each unit. It is exponential, which gives the Metropolis rule.
    tally: Any  # What each acceptance adds to the share of fresh units accepted.


def draw_offers(key: Key, rows: int, size: int) -> Offers:
    r"""Proposals $\sqrt{1-s^2} z + s \xi$ (preconditioned Crank-Nicolson) for so many units.

    They are reversible for the prior at any steps $s$, so only the misfit enters the decision.
    $s = 1$ is a fresh draw.
    """
    many = rows > MANY_ROWS
    kinds, allowance, noise, some = uniforms(
        key, (size,), (size,), (rows, size), ((rows + 1) * many, size)
    )
    local = jnp.maximum(kinds - FRESH_SHARE, 0) / (1 - FRESH_SHARE)
    step, fresh, share = jnp.exp(math.log(SMALLEST_STEP) * local)[None], local == 0, FRESH_SHARE
    if many:
        step = step * (some[1:] < rows ** (2 * some[:1] - 1))
        fresh, share = fresh & (some[0] > 0.5), share / 2
    kept = jnp.sqrt(1 - step**2)
    return Offers(kept, step * normal(noise), -jnp.log(allowance), fresh / (share * size))


def _tableau(old: Layer, new: Layer, cross: Array, first: Array, fraction: Array) -> Array:
    """Columns: the block's old units, then its proposals. Rows: the same, then the outputs."""
    size, width = cross.shape
    factor = jax.lax.linalg.cholesky(fraction * old.gram + jnp.eye(width), symmetrize_input=False)
    picks = jnp.arange(size)[:, None] + first == jnp.arange(width)
    left = jnp.concatenate([jnp.where(picks, -1, 0.0), fraction * cross, fraction * old.overlap.T])
    half = jax.lax.linalg.triangular_solve(factor, left, lower=True, transpose_a=True)
    own = jnp.concatenate([fraction * new.gram + jnp.eye(size), fraction * new.overlap.T])
    return jnp.pad(own, ((size, 0), (size, 0))) - half @ half[: 2 * size].T


def _decide(tableau: Array, allowance: Array) -> Array:
    """Accept unit j, in turn, if it raises the potential by less than `allowance[j]`."""
    size, (length, _) = len(allowance), tableau.shape
    outputs = length - 2 * size

    def part(array: Array, *corner: Any, shape: tuple[int, ...] = (1, 1)) -> Array:
        """A slice that is not checked for a negative index, which would slow the loop."""
        corner = tuple(map(jnp.uint32, corner))
        return jax.lax.dynamic_slice(array, corner, shape, allow_negative_indices=False).ravel()

    def visit(j: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (tableau, taken), k = carry, size + j
        a, b, s = -part(tableau, j, j), part(tableau, j, k), part(tableau, k, k)
        u, v = (part(tableau, 2 * size, each, shape=(outputs, 1)) for each in (j, k))
        ratio = a * s + b * b  # det A after the exchange, over det A before.
        gain = jnp.sum(2 * b * u * v - s * u * u + a * v * v) / ratio
        accept = (outputs * jnp.log(ratio) - gain) / 2 < part(allowance, j, shape=(1,))
        old, new = (part(tableau, each, 0, shape=(1, tableau.shape[1])) for each in (j, k))
        pivots = jnp.stack([b * new - s * old, b * old + a * new]) / ratio
        pivots = jnp.where(accept, pivots, 0)  # A NaN is never accepted.
        left, right = (part(tableau, 0, each, shape=(length, 1))[:, None] for each in (j, k))
        tableau -= left * pivots[0] + right * pivots[1]
        return tableau, jax.lax.dynamic_update_slice(taken, accept, (j,))

    # Whole vectors of the processor make the loop twice as fast.
    start = jnp.pad(tableau, ((0, 0), (0, -2 * size % 16))), jnp.zeros(size, bool)
    return jax.lax.fori_loop(jnp.uint32(0), jnp.uint32(size), visit, start)[1]


def _merge(whole: Array, block: Array, taken: Array, first: Array, axis: int = 0) -> Array:
    old = dynamic_slice_in_dim(whole, first, block.shape[axis], axis)
    chosen = jnp.where(jnp.expand_dims(taken, 1 - axis), block, old)
    return dynamic_update_slice_in_dim(whole, chosen, first, axis)


def exchange_units(
    old: Layer, new: Layer, first: Any, allowance: Float[Array, " size"], fraction: Any
) -> tuple[Layer, Bool[Array, " size"]]:
    r"""Offer each unit of `new` in place of its twin in `old`, counting from the unit `first`, at
    inverse temperature `fraction`$/\beta$."""
    cross = (old.h @ new.h.T).T  # XLA copies the right factor, so that is the smaller.
    taken = _decide(_tableau(old, new, cross, first, fraction), allowance)
    rows = _merge(cross, new.gram, taken, first, axis=1)
    merged = Layer(
        _merge(old.z, new.z, taken, first, axis=1),
        _merge(old.h, new.h, taken, first),
        _merge(_merge(old.gram, rows, taken, first), rows.T, taken, first, axis=1),
        _merge(old.overlap, new.overlap, taken, first),
    )
    return merged, taken


def visit(
    key: Key, layer: Layer, first: Any, size: int, fraction: Any, problem: Problem
) -> tuple[Layer, Array]:
    """Move the block of `size` units from the unit `first`, and give the move's health.

    A sweep is a visit to every block.
    """
    offers = draw_offers(key, problem.rows, size)
    z = offers.kept * dynamic_slice_in_dim(layer.z, first, size, axis=1) + offers.added
    new = make_layer(z, problem.features(z), problem.response)
    layer, taken = exchange_units(layer, new, first, offers.allowance, fraction)
    counted = 1.0 if problem.used is None else problem.used / problem.used.mean()
    return layer, Health(visits=1, renewed=jnp.sum(taken * offers.tally * counted)).array()


def visit_deep(
    key: Key, layer: Layer, fraction: Any, problem: CollapsedProblem
) -> tuple[Layer, Array]:
    """A whole sweep of a deep network. A unit changes all those above it, so nothing is reused."""
    units, t = problem.units, problem.response
    kept, _, allowance, tally = draw_offers(key, 1, count := int(units.max()) + 1)

    def one(unit: Array, carry: tuple[Layer, Array, Array]) -> tuple[Layer, Array, Array]:
        (layer, before, renewed), share = carry, jnp.where(units == unit, kept[0, unit], 1)
        noise = normal(uniforms(subkey(key, unit), layer.z.shape)[0])
        z = share * layer.z + jnp.sqrt(1 - share**2) * noise
        new = make_layer(z, problem.regression(Point(z, jnp.zeros(0)))[0], t)
        after = output_layer(new, t, fraction).misfit
        return choose(after - before < allowance[unit], (new, after, renewed + tally[unit]), carry)

    start = layer, output_layer(layer, t, fraction).misfit, jnp.zeros(())
    layer, _, renewed = jax.lax.fori_loop(0, count, one, start)
    return layer, Health(visits=1, renewed=renewed).array()
