"""Metropolis moves on one weight of each unit, for heavy tails over many covariates.

There a weight that matters lies about four deviations out in its normal, so a sweep, which pays for
every covariate, hardly ever proposes one. These moves cost the same at any number of covariates.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.sampling.output_layer import Layer, make_layer
from pacjax.sampling.potentials import Problem
from pacjax.sampling.unit_sweep import SMALLEST_STEP, exchange_units
from pacjax.sampling.variates import Key, normal, uniforms

WIDE = 3.0  # Half of the proposals are drawn afresh with this deviation. The rest are local.
_BIAS_SHARE = 0.15


class Leaps(NamedTuple):
    r"""For each try and unit, the normal in `row` is offered `kept` $\cdot z +$ `added`."""

    row: Any
    kept: Any
    added: Any
    allowance: Any
    tilt: Any  # Times the rise of z², it is the log of Hastings's correction.


def draw_leaps(key: Key, ranked: Array, width: int) -> Leaps:
    """The covariate of rank k is chosen with a chance proportional to 1/k, so none is left out."""
    totals = np.cumsum(1 / np.arange(1, len(ranked) + 1))
    edges = _BIAS_SHARE + (1 - _BIAS_SHARE) * np.append(0, totals[:-1]) / totals[-1]
    place, kind, size, noise, allowance = uniforms(key, *[(max(2, len(ranked) // 8), width)] * 5)
    row = jnp.append(0, 1 + ranked)[jnp.searchsorted(edges, place)]
    wide, step = (kind < 0.5) & (row > 0), SMALLEST_STEP**size
    return Leaps(
        row,
        jnp.sqrt(1 - step**2) * ~wide,
        jnp.where(wide, WIDE, step) * normal(noise),
        -jnp.log(allowance),
        wide * (1 - WIDE**-2) / 2,
    )


def leap(key: Key, layer: Layer, fraction: Array, problem: Problem) -> Layer:
    """All the tries of one iteration. The units' sums over their inputs are carried along."""
    inputs = problem.inputs * (1 if problem.factors is None else problem.factors)
    units, used = jnp.arange(len(layer.h)), 1 if problem.used is None else problem.used[:, None]

    def one(carry: tuple[Layer, Array], own: Leaps) -> tuple[tuple[Layer, Array], None]:
        (z, *products), sums = carry
        old = z[own.row, units]
        new = own.kept * old + own.added
        change = problem.law.stretch(new) - problem.law.stretch(old)
        moved = sums + jnp.where(own.row > 0, change, new - old)[:, None] * inputs[own.row]
        h = used * problem.activation(moved) * problem.scale
        offered = make_layer(new[None], h, problem.response)
        allowance = own.allowance - own.tilt * (new**2 - old**2)
        after, taken = exchange_units(Layer(old[None], *products), offered, 0, allowance, fraction)
        after = after._replace(z=z.at[own.row, units].set(after.z[0]))
        return (after, jnp.where(taken[:, None], moved, sums)), None

    start = layer, problem.law.weights(layer.z).T @ inputs
    return jax.lax.scan(one, start, draw_leaps(key, problem.ranked, len(units)))[0][0]
