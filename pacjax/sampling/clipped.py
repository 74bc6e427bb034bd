r"""Markov moves for the posterior of a clipped network under any pointwise loss.

Nothing is conjugate here, but the loss is usually close to a parabola in the network's values.
That parabola gives the output weights a Gaussian law for each hidden layer, and a state is written
as the hidden layer and a standard normal residual of that law. Metropolis moves on either keep the
other, so the output weights follow when units are redrawn. They are accepted by the true posterior:
a poor parabola slows the chain and never biases it. NUTS on all the weights then takes over.

Weights are scaled to a standard normal prior.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from pacjax.compiling import compiled, over_chains
from pacjax.model.activations import Activation
from pacjax.model.network import hidden_layer
from pacjax.sampling.moves import Health, Stage, choose, health, in_turn, repeat
from pacjax.sampling.nuts import nuts_step

PointLoss = Callable[[Array, Array], Array]  # Q(y, g), entry by entry.

BLOCK = 16  # Iterations a compiled call.
_TREE_DEPTH = 6
_TARGET_ACCEPTANCE = 0.4


class Conditions(NamedTuple):
    """One posterior as arrays, so that a compilation serves every prefix and temperature."""

    inputs: Any  # rho1 * (1, x), of shape (points, inputs).
    rho2: Any
    bounds: Any  # Where the network is clipped.
    weights: Any  # Counts over beta, of shape (kinds, points).
    responses: Any  # Of the same shape.
    reference: Any  # The values about which the loss is taken for a parabola.


class State(NamedTuple):
    """A position, and the sizes of the three moves."""

    hidden: Any
    output: Any
    boldness: Any  # Units redrawn at once; below one, the step of a single unit.
    refresh: Any  # The step of the residual; one draws it afresh.
    step_size: Any


class Noise(NamedTuple):
    """The randomness of one block. The leading axes are chains, iterations and moves in each."""

    hidden: Any
    residual: Any
    uniform: Any
    seed: Any


class Record(NamedTuple):
    """What each iteration leaves."""

    hidden: Any
    output: Any
    values: Any  # Clipped.
    evidence: Any  # Of the hidden layer, by Laplace's method; fresh residuals cannot blur it.
    acceptance: Any  # Of the moves of the hidden layer.
    diverged: Any


class _Layer(NamedTuple):
    hidden: Float[Array, "inputs width"]
    units: Float[Array, "width points"]
    factor: Float[Array, "width width"]  # Lower Cholesky factor of the output's precision.
    centre: Float[Array, " width"]  # The output's mean, times the transposed factor.
    log_volume: Float[Array, ""]


class _Fit(NamedTuple):
    residual: Float[Array, " width"]
    output: Float[Array, " width"]
    values: Float[Array, " points"]
    potential: Float[Array, ""]  # Of the output weights, given the hidden layer.
    energy: Float[Array, ""]  # Minus the log density, against a standard normal state.


def draw_noise(rng: np.random.Generator, chains: int, inputs: int, width: int) -> Noise:
    """Draw the random numbers of one block. Wider layers get more moves an iteration."""
    shape = chains, BLOCK, max(2, width // 12)
    return Noise(
        rng.standard_normal((*shape, inputs, width)),
        rng.standard_normal((*shape, width)),
        rng.uniform(size=(*shape, 3)),
        rng.integers(2**31, size=shape[:2]),
    )


def _chance(new: _Fit, old: _Fit) -> Array:
    return jnp.nan_to_num(jnp.exp(jnp.minimum(old.energy - new.energy, 0.0)))


def _crank_nicolson(position: Array, noise: Array, step: Array) -> Array:
    """A proposal that leaves the standard normal law invariant."""
    return jnp.sqrt(1 - step**2) * position + step * noise


def _adapted(size: Array, chance: Array, stage: Stage, most: float) -> Array:
    return jnp.clip(size * jnp.exp(stage.gain * (chance - _TARGET_ACCEPTANCE)), 1e-6, most)


class _Moves:
    """The moves for one posterior. Their state is (state, layer, fit)."""

    def __init__(self, conditions: Conditions, loss: PointLoss, activation: Activation) -> None:
        self.conditions, self.loss, self.activation = conditions, loss, activation
        ones = jnp.ones_like(conditions.reference)
        slope, curvature = jax.jvp(jax.grad(self.misfit), (conditions.reference,), (ones,))
        self.curvature = jnp.where(jnp.isfinite(curvature), jnp.maximum(curvature, 0.0), 0.0)
        self.pull = jnp.nan_to_num(self.curvature * conditions.reference - slope)

    def misfit(self, values: Array) -> Array:
        responses = self.conditions.responses
        losses = self.loss(responses, jnp.broadcast_to(values, responses.shape))
        return jnp.sum(self.conditions.weights * losses)

    def units(self, hidden: Array) -> Array:
        return self.conditions.rho2 * hidden_layer(hidden, self.conditions.inputs, self.activation)

    def layer(self, hidden: Array) -> _Layer:
        units = self.units(hidden)
        precision = (units * self.curvature) @ units.T + jnp.eye(len(units))
        factor = jax.lax.linalg.cholesky(precision, symmetrize_input=False)
        centre = solve_triangular(factor, units @ self.pull, lower=True)
        return _Layer(hidden, units, factor, centre, jnp.sum(jnp.log(jnp.diagonal(factor))))

    def fit(self, layer: _Layer, residual: Array) -> _Fit:
        output = solve_triangular(layer.factor, layer.centre + residual, lower=True, trans="T")
        values = jnp.clip(output @ layer.units, *self.conditions.bounds)
        potential = self.misfit(values) + output @ output / 2
        energy = potential + layer.log_volume - residual @ residual / 2
        return _Fit(residual, output, values, potential, energy)

    def locate(self, hidden: Array, output: Array) -> tuple[_Layer, _Fit]:
        layer = self.layer(hidden)
        return layer, self.fit(layer, output @ layer.factor - layer.centre)

    def metropolis(self, noise: tuple, carry: tuple, stage: Stage) -> tuple[tuple, Health]:
        """Move a run of neighbouring units, and then the residual."""
        (state, layer, fit), (hidden_noise, residual_noise, uniform) = carry, noise
        width = len(fit.output)
        chosen = (jnp.arange(width) + jnp.floor(uniform[0] * width)) % width < state.boldness
        step = chosen * jnp.minimum(state.boldness, 1.0)
        new_layer = self.layer(_crank_nicolson(layer.hidden, hidden_noise, step))
        new_fit = self.fit(new_layer, fit.residual)
        moved = _chance(new_fit, fit)
        layer, fit = choose(uniform[1] < moved, (new_layer, new_fit), (layer, fit))

        new_fit = self.fit(layer, _crank_nicolson(fit.residual, residual_noise, state.refresh))
        refreshed = _chance(new_fit, fit)
        # After a change of posterior, a start beyond the clip can hold the chain for ever. So while
        # it warms up, the chain also takes whatever lowers the true potential by much.
        better = (stage.gain > 0) & (new_fit.potential < fit.potential - width)
        fit = choose((uniform[2] < refreshed) | better, new_fit, fit)
        state = state._replace(
            boldness=_adapted(state.boldness, moved, stage, width),
            refresh=_adapted(state.refresh, jnp.maximum(refreshed, better), stage, 1.0),
        )
        return (state, layer, fit), health(moved)

    def potential(self, weights: Array) -> Array:
        values = jnp.clip(weights[-1] @ self.units(weights[:-1]), *self.conditions.bounds)
        return self.misfit(values) + jnp.sum(weights**2) / 2

    def nuts(self, seed: Array, carry: tuple, stage: Stage) -> tuple[tuple, Health]:
        (state, layer, fit), key = carry, jax.random.key(seed)
        start = jnp.vstack([layer.hidden, fit.output]), state.step_size
        weights, step, shares = nuts_step(key, self.potential, *start, 3 * stage.gain, _TREE_DEPTH)
        return (state._replace(step_size=step), *self.locate(weights[:-1], weights[-1])), shares


def advance(
    state: State,
    conditions: Conditions,
    noise: Noise,
    gain: Any,
    loss: PointLoss,
    activation: Activation,
    nuts: bool,
) -> tuple[State, Record]:
    """Run `BLOCK` iterations. With a gain of zero nothing adapts."""
    moves = _Moves(conditions, loss, activation)
    move = in_turn(repeat(moves.metropolis), moves.nuts)

    def iterate(carry: tuple, noise: Noise) -> tuple[tuple, Record]:
        carry, shares = move((noise[:3], noise.seed if nuts else None), carry, Stage(gain=gain))
        _, layer, fit = carry
        # By the true loss: the parabola's own value has an offset that differs between chains.
        evidence = -moves.fit(layer, jnp.zeros_like(fit.residual)).energy
        return carry, Record(layer.hidden, fit.output, fit.values, evidence, shares[0], shares[1])

    start = state, *moves.locate(state.hidden, state.output)
    (state, layer, fit), record = jax.lax.scan(iterate, start, noise)
    return state._replace(hidden=layer.hidden, output=fit.output), record


@compiled("loss", "activation", "nuts", "batching")
def advance_chains(
    states: State,
    conditions: Conditions,
    noise: Noise,
    gain: Any,
    loss: PointLoss,
    activation: Activation,
    nuts: bool,
    batching: str,
) -> tuple[State, Record]:
    """`advance` for several chains, each with its own data, in turn or in lock-step."""

    def one(state: State, data: tuple, noise: Noise) -> tuple[State, Record]:
        own = Conditions(*conditions[:3], *data)
        return advance(state, own, noise, gain, loss, activation, nuts)

    return over_chains(one, batching)(states, conditions[3:], noise)
