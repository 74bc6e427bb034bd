r"""Markov moves for the posterior of a clipped network under any pointwise loss.

Nothing is conjugate here, but the loss is usually close to a parabola in the network's values.
That parabola gives the output weights a Gaussian law for each hidden layer, and a state is written
as the hidden layer and a standard normal residual of that law. Metropolis moves on either keep the
other, so the output weights follow when units are redrawn. They are accepted by the true posterior:
a poor parabola slows the chain and never biases it. NUTS on all the weights then takes over.

Weights are scaled to a standard normal prior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from pacjax.model.activations import Activation
from pacjax.model.network import hidden_layer
from pacjax.sampling import hamiltonian
from pacjax.sampling.chains import Health, choose
from pacjax.sampling.hamiltonian import Landscape, Point, acceptance
from pacjax.sampling.variates import Key, normal, subkey, uniforms

PointLoss = Callable[[Array, Array], Array]  # Q(y, g), entry by entry.

BLOCK = 16  # Iterations a compiled call.
_TREE_DEPTH = 6
_TARGET_ACCEPTANCE, _OF_NUTS = 0.4, 0.8


class Conditions(NamedTuple):
    """What all chains share, as arrays, so that one compilation serves many models."""

    inputs: Any  # rho1 * (1, x), of shape (points, inputs).
    rho2: Any
    bounds: Any  # Where the network is clipped.
    gain: Any  # Of the tuning of the moves; zero after the warm-up.


class Prefix(NamedTuple):
    """The data, which differ between chains."""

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


def _crank_nicolson(position: Array, noise: Array, step: Array) -> Array:
    """A proposal that leaves the standard normal law invariant."""
    return jnp.sqrt(1 - step**2) * position + step * noise


def _adapted(size: Array, chance: Array, gain: Array, most: float) -> Array:
    return jnp.clip(hamiltonian.resized(size, chance - _TARGET_ACCEPTANCE, gain), 1e-6, most)


class _Moves:
    """The moves for one posterior. Their state is (state, layer, fit)."""

    def __init__(self, kernel: "ClippedKernel", conditions: Conditions, prefix: Prefix) -> None:
        self.loss, self.activation = kernel.loss, kernel.activation
        self.conditions, self.prefix, ones = conditions, prefix, jnp.ones_like(prefix.reference)
        slope, curvature = jax.jvp(jax.grad(self.misfit), (prefix.reference,), (ones,))
        self.curvature = jnp.where(jnp.isfinite(curvature), jnp.maximum(curvature, 0.0), 0.0)
        self.pull = jnp.nan_to_num(self.curvature * prefix.reference - slope)

    def misfit(self, values: Array) -> Array:
        responses = self.prefix.responses
        losses = self.loss(responses, jnp.broadcast_to(values, responses.shape))
        return jnp.sum(self.prefix.weights * losses)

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

    def metropolis(self, carry: tuple, noise: tuple) -> tuple[tuple, Array]:
        """Move a run of neighbouring units, and then the residual."""
        (state, layer, fit), (hidden_noise, residual_noise, uniform) = carry, noise
        width, gain = len(fit.output), self.conditions.gain
        chosen = (jnp.arange(width) + jnp.floor(uniform[0] * width)) % width < state.boldness
        step = chosen * jnp.minimum(state.boldness, 1.0)
        new_layer = self.layer(_crank_nicolson(layer.hidden, hidden_noise, step))
        new_fit = self.fit(new_layer, fit.residual)
        moved = acceptance(new_fit.energy - fit.energy)
        layer, fit = choose(uniform[1] < moved, (new_layer, new_fit), (layer, fit))

        new_fit = self.fit(layer, _crank_nicolson(fit.residual, residual_noise, state.refresh))
        refreshed = acceptance(new_fit.energy - fit.energy)
        # After a change of posterior, a start beyond the clip can hold the chain for ever. So while
        # it warms up, the chain also takes whatever lowers the true potential by much.
        better = (gain > 0) & (new_fit.potential < fit.potential - width)
        fit = choose((uniform[2] < refreshed) | better, new_fit, fit)
        state = state._replace(
            boldness=_adapted(state.boldness, moved, gain, width),
            refresh=_adapted(state.refresh, jnp.maximum(refreshed, better), gain, 1.0),
        )
        return (state, layer, fit), moved

    def joint_misfit(self, point: Point) -> tuple[Array, Array]:
        values = jnp.clip(point.z[-1] @ self.units(point.z[:-1]), *self.conditions.bounds)
        return self.misfit(values), values

    def nuts(self, key: Key, carry: tuple) -> tuple[tuple, Array]:
        state, layer, fit = carry
        start = Point(jnp.vstack([layer.hidden, fit.output]), jnp.zeros(0))
        landscape = Landscape(self.joint_misfit, lambda _: 1.0, 0 * start.z, start.eta)
        found = hamiltonian.nuts(key, landscape, start, state.step_size, _TREE_DEPTH)
        size = hamiltonian.resized(
            state.step_size, found.chance - _OF_NUTS, 3 * self.conditions.gain
        )
        located = self.locate(found.point.z[:-1], found.point.z[-1])
        return (state._replace(step_size=jnp.minimum(size, 2)), *located), found.health


@dataclass(frozen=True)
class ClippedKernel:
    """It is given the `Conditions`. A chain is saved as its `State` and its `Prefix`."""

    loss: PointLoss
    activation: Activation
    nuts: bool

    def load(self, saved: tuple[State, Prefix], given: Conditions) -> tuple:
        state, prefix = saved
        located = _Moves(self, given, prefix).locate(state.hidden, state.output)
        return (state, *located), prefix, jnp.zeros(2)

    def save(self, chain: tuple) -> tuple[State, Prefix]:
        (state, layer, fit), prefix, _ = chain
        return state._replace(hidden=layer.hidden, output=fit.output), prefix

    def step(self, key: Key, chain: tuple, given: Conditions) -> tuple:
        """Wider layers get more moves."""
        (carry, prefix, _), (inputs, width) = chain, chain[0][0].hidden.shape
        moves, tries, diverged = _Moves(self, given, prefix), max(2, width // 12), 0.0
        *normals, uniform = uniforms(key, (tries, inputs, width), (tries, width), (tries, 3))
        carry, chances = jax.lax.scan(moves.metropolis, carry, (*map(normal, normals), uniform))
        if self.nuts:
            carry, health = moves.nuts(subkey(key, 0), carry)
            diverged = Health.of(health).divergent
        return carry, prefix, jnp.array([chances.mean(), diverged])

    def record(self, chain: tuple, given: Conditions) -> tuple[tuple, Record]:
        (_, layer, fit), prefix, shares = chain
        # By the true loss: the parabola's own value has an offset that differs between chains.
        evidence = -_Moves(self, given, prefix).fit(layer, jnp.zeros_like(fit.residual)).energy
        return chain, Record(layer.hidden, fit.output, fit.values, evidence, *shares)
