"""Metropolis moves on one weight of each unit, for heavy tails over many covariates.

There a weight that matters lies about four deviations out in its normal, so a sweep, which pays for
every covariate, hardly ever proposes one. These moves cost the same at any number of covariates.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.model.activations import Activation
from pacjax.sampling.moves import Health, Stage, health, repeat
from pacjax.sampling.potentials import Problem
from pacjax.sampling.units import SMALLEST_STEP, Layer, exchange_units

WIDE = 3.0  # Half of the proposals are drawn afresh with this deviation. The rest are local.
_BIAS_SHARE = 0.15


class Leaps(NamedTuple):
    r"""For each try and unit, the normal in `row` is offered `kept` $\cdot z +$ `added`."""

    row: Any
    kept: Any
    added: Any
    allowance: Any
    tilt: Any  # Times the rise of z², it is the log of Hastings's correction.


def draw_leaps(
    rng: np.random.Generator, shape: tuple[int, ...], ranked: np.ndarray, width: int
) -> Leaps:
    """The covariate of rank k is chosen with a chance proportional to 1/k, so none is left out."""
    size, chances = (*shape, max(2, len(ranked) // 8), width), 1 / np.arange(1, len(ranked) + 1)
    chances = np.append(_BIAS_SHARE, (1 - _BIAS_SHARE) * chances / chances.sum())
    row = rng.choice(np.append(0, 1 + ranked), size, p=chances)
    wide, step = (rng.random(size) < 0.5) & (row > 0), SMALLEST_STEP ** rng.random(size)
    return Leaps(
        row,
        np.sqrt(1 - step**2) * ~wide,
        np.where(wide, WIDE, step) * rng.standard_normal(size),
        rng.standard_exponential(size),
        wide * (1 - WIDE**-2) / 2,
    )


def leap(
    noise: Leaps, layer: Layer, stage: Stage, problem: Problem, activation: Activation
) -> tuple[Layer, Health]:
    """All the tries of one iteration. The units' sums over their inputs are carried along."""
    inputs = problem.inputs.T * (1 if problem.factors is None else problem.factors)
    units, used = jnp.arange(len(layer.h)), 1 if problem.used is None else problem.used[:, None]

    def one(own: Leaps, carry: tuple[Layer, Array], stage: Stage) -> tuple[tuple, Health]:
        (z, *products), sums = carry
        old = z[own.row, units]
        new = own.kept * old + own.added
        change = problem.law.stretch(new) - problem.law.stretch(old)
        moved = sums + jnp.where(own.row > 0, change, new - old)[:, None] * inputs[own.row]
        h = used * activation(moved) * problem.scale
        offered = Layer(new[None], h, h @ h.T, h @ problem.response)
        allowance = own.allowance - own.tilt * (new**2 - old**2)
        held = Layer(old[None], *products)
        after, taken = exchange_units(held, offered, 0, allowance, stage.fraction)
        after = after._replace(z=z.at[own.row, units].set(after.z[0]))
        return (after, jnp.where(taken[:, None], moved, sums)), health()

    (layer, _), shares = repeat(one)(noise, (layer, problem.law.weights(layer.z).T @ inputs), stage)
    return layer, shares
