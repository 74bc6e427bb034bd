r"""Metropolis moves on one hidden unit at a time, on the collapsed posterior.

A unit's proposal depends on that unit alone, so a whole sweep's proposals are drawn and evaluated
at once, in matrix products. The decisions are then taken in turn on a small matrix, the *tableau*:
the Gram matrix of old units, proposed units and responses, with the old units swept out
(Goodnight's sweep operator). Exchanging a unit for its proposal is a pivot on a 2 x 2 block, a
rank-one downdate and a rank-one update, and that block alone gives the exact change of potential.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import ndtr
from jaxtyping import Array, Bool, Float

from pacjax.model.activations import Activation
from pacjax.sampling.moves import Health, Stage, health
from pacjax.sampling.potentials import Problem, features

FRESH_SHARE = 0.7  # Of the proposals, those drawn afresh from the prior.
SMALLEST_STEP = 0.003  # The rest are local, with steps log-uniform from here to 1.


class Layer(NamedTuple):
    """A hidden layer with the products that a sweep reuses, all for the untempered problem."""

    z: Float[Array, "inputs width"]
    h: Float[Array, "width points"]
    gram: Float[Array, "width width"]  # H H^T
    overlap: Float[Array, "width outputs"]  # H t


def make_layer(z: Float[Array, "inputs width"], problem: Problem, activation: Activation) -> Layer:
    """Evaluate the units `z` on the data."""
    h = features(z, problem, activation)
    return Layer(z, h, h @ h.T, h @ problem.response)


def _tableau(old: Layer, new: Layer, cross: Array, fraction: Array) -> Array:
    """Rows: old units, then proposals. Columns: the same, then the outputs."""
    width = cross.shape[0]
    eye = jnp.eye(width)
    factor = jax.lax.linalg.cholesky(fraction * old.gram + eye, symmetrize_input=False)
    right = jnp.concatenate([-eye, fraction * cross, fraction * old.overlap], axis=1)
    half = solve_triangular(factor, right, lower=True)
    own = jnp.concatenate([fraction * new.gram + eye, fraction * new.overlap], axis=1)
    return jnp.pad(own, ((width, 0), (width, 0))) - half[:, : 2 * width].T @ half


def _decide(tableau: Array, allowance: Array) -> Array:
    """Accept unit j, in turn, if it raises the potential by less than `allowance[j]`.

    Earlier pivots are applied only to the two rows in hand, which is several times faster than
    updating the whole tableau after each decision.
    """
    width = allowance.shape[0]
    outputs = tableau.shape[1] - 2 * width

    def visit(pivots: tuple[Array, Array], unit: tuple[Array, ...]) -> tuple[tuple, Array]:
        (solved, rows), (j, pair, allowed) = pivots, unit
        pair = pair - jnp.stack([solved[:, j], solved[:, width + j]]) @ rows
        old, new = pair
        a, b, s = -old[j], old[width + j], new[width + j]
        ratio = a * s + b * b  # det A after the exchange, over det A before.
        pivot = jnp.stack([b * new - s * old, b * old + a * new]) / ratio
        gain = jnp.sum((pivot * pair)[:, 2 * width :])
        accept = (outputs * jnp.log(ratio) - gain) / 2 < allowed  # False on NaN too.
        solved = jax.lax.dynamic_update_slice_in_dim(solved, jnp.where(accept, pivot, 0), 2 * j, 0)
        return (solved, jax.lax.dynamic_update_slice_in_dim(rows, pair, 2 * j, 0)), accept

    pairs = jnp.stack([tableau[:width], tableau[width:]], axis=1)
    empty = jnp.zeros_like(tableau)
    return jax.lax.scan(visit, (empty, empty), (jnp.arange(width), pairs, allowance))[1]


def exchange_units(
    old: Layer, new: Layer, allowance: Float[Array, " width"], fraction: Float[Array, ""]
) -> tuple[Layer, Bool[Array, " width"]]:
    r"""Offer each unit of `new` in place of its twin in `old`, at inverse temperature
    `fraction`$/\beta$. With exponential allowances this is the Metropolis rule."""
    cross = old.h @ new.h.T
    taken = _decide(_tableau(old, new, cross, fraction), allowance)
    row = taken[:, None]
    gram = jnp.where(row, jnp.where(taken, new.gram, cross.T), jnp.where(taken, cross, old.gram))
    merged = Layer(
        jnp.where(taken, new.z, old.z),
        jnp.where(row, new.h, old.h),
        gram,
        jnp.where(row, new.overlap, old.overlap),
    )
    return merged, taken


def sweep(
    key: Array, layer: Layer, stage: Stage, problem: Problem, activation: Activation
) -> tuple[Layer, Health]:
    r"""The move that visits every unit once. It reports how often fresh draws pass.

    The proposal $\sqrt{1-s^2} z + s \xi$ (preconditioned Crank-Nicolson) is reversible for the
    prior at any step $s$, so only the misfit enters the decision. $s = 1$ is a fresh draw.
    """
    inputs, width = layer.z.shape
    normal = jax.random.normal(key, (inputs + 3, width))  # One call costs less than three.
    uniform, exponential = ndtr(normal[0]), (normal[1] ** 2 + normal[2] ** 2) / 2
    fresh = uniform < FRESH_SHARE
    step = jnp.where(fresh, 1.0, SMALLEST_STEP ** ((uniform - FRESH_SHARE) / (1 - FRESH_SHARE)))
    z = jnp.sqrt(1 - step**2) * layer.z + step * normal[3:]
    new = make_layer(z, problem, activation)
    layer, taken = exchange_units(layer, new, exponential, stage.fraction)
    return layer, health(jnp.sum(taken & fresh) / (FRESH_SHARE * width))
