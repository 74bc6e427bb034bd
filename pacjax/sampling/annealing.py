r"""Bracket a free energy $F = -\log E \exp(-misfit(z))$, for a standard normal $z$, by annealing.

Each chain cools from the prior to the Gibbs distribution, settles there, and is heated back. The
work of each leg is the sum of the changes in energy as the temperature steps (Neal's annealed
importance sampling, run in both directions).

The two ends are not equally safe. Cooling starts from an exact draw, so its mean work is at least
$F$ however badly the chains mix. Heating has mean work at most $F$ only if it starts from the Gibbs
distribution, and it starts where the chain settled: if every chain misses a mode that matters,
both ends are too high. The margins for Monte Carlo error are Student's, over independent chains.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.network import Prior
from pacjax.sampling import units
from pacjax.sampling.nuts import adapt_step_size
from pacjax.sampling.potentials import Problem, output_layer

_BATCH = 8  # Chains a call, so that their number is not compiled in.
_LEAPFROGS = 8
_KNOTS = 64  # Temperatures at which the step size is tuned.
_TUNING = 6  # Iterations at each of them.


class Bracket(NamedTuple):
    """Mean works with their standard errors. `upper` is too high on average, `lower` too low."""

    lower: float
    upper: float
    lower_error: float
    upper_error: float
    chains: int

    @property
    def value(self) -> float:
        """The midpoint, in which the two biases cancel to first order."""
        return (self.lower + self.upper) / 2

    def ends(self, alarm: float = 0.05) -> tuple[float, float]:
        """The bracket widened for Monte Carlo error; each end has half of `alarm`."""
        quantile = float(stdtrit(self.chains - 1, 1 - alarm / 2))
        return self.lower - quantile * self.lower_error, self.upper + quantile * self.upper_error

    def scaled(self, factor: float) -> "Bracket":
        r"""In other units: $\beta/n$ turns a free energy into a risk."""
        lower, upper, lower_error, upper_error = (factor * each for each in self[:4])
        return Bracket(lower, upper, lower_error, upper_error, self.chains)


def _fraction(progress: Array, scale: Array) -> Array:
    """From 0 to 1: evenly while fraction x `scale` is under one nat, then geometrically."""
    scale = jnp.maximum(scale, 1e-3)
    return jnp.expm1(progress * jnp.log1p(scale)) / scale


def _round_trip(
    key: Array,
    state: Any,
    energy: Callable[[Any, Array], Array],
    move: Callable[[Array, Any, Array], Any],
    steps: Array,
) -> Array:
    """The works of heating and of cooling. `energy` and `move` take the progress, from 0 to 1."""
    last = 2 * steps + steps // 4

    def progress(i: Array) -> Array:
        return jnp.minimum(jnp.minimum(i, last - i), steps) / steps

    def step(i: Array, carry: tuple[Any, Array]) -> tuple[Any, Array]:
        state, works = carry
        before, after = jax.vmap(partial(energy, state))(progress(i + jnp.arange(2)))
        change = jnp.where(i < steps, jnp.array([0.0, 1.0]), jnp.array([-1.0, 0.0]))
        state = move(jax.random.fold_in(key, i), state, progress(i + 1))
        return state, works + change * (after - before)

    return jax.lax.fori_loop(0, last, step, (state, jnp.zeros(2)))[1]


def _collect(rng: np.random.Generator, run: Callable[[np.ndarray], Array], chains: int) -> Bracket:
    seeds = rng.integers(2**32, size=(math.ceil(chains / _BATCH), 2), dtype=np.uint32)
    works = np.concatenate([np.asarray(run(seed)) for seed in seeds])[:chains]
    if not np.isfinite(works).all():
        raise FloatingPointError("The misfit was NaN or infinite at a draw. It must be finite.")
    lower, upper = works.mean(axis=0).tolist()
    lower_error, upper_error = (works.std(axis=0, ddof=1) / math.sqrt(chains)).tolist()
    return Bracket(lower, upper, lower_error, upper_error, chains)


def _hamiltonian_step(
    key: Array, z: Array, misfit: Callable[[Array], Array], fraction: Array, step_size: Array
) -> tuple[Array, Array, Array]:
    """The new position, its misfit, and the chance of acceptance. The prior's flow is exact."""
    momentum_key, key = jax.random.split(key)
    jitter, uniform = jax.random.uniform(key, (2,))
    angle = step_size * (0.2 + 0.8 * jitter)  # Jitter keeps trajectories from closing up.
    cos, sin, slope = jnp.cos(angle), jnp.sin(angle), jax.value_and_grad(misfit)

    def leapfrog(_: Array, point: tuple[Array, ...]) -> tuple[Array, ...]:
        z, p, _, gradient = point
        p = p - angle * fraction * gradient / 2
        z, p = cos * z + sin * p, cos * p - sin * z
        value, gradient = slope(z)
        return z, p - angle * fraction * gradient / 2, value, gradient

    start = z, jax.random.normal(momentum_key, z.shape), *slope(z)
    end = jax.lax.fori_loop(0, _LEAPFROGS, leapfrog, start)
    old, new = (jnp.sum(z**2 + p**2) / 2 + fraction * value for z, p, value, _ in (start, end))
    chance = jnp.nan_to_num(jnp.exp(jnp.minimum(old - new, 0.0)))
    accept = uniform < chance
    return jnp.where(accept, end[0], z), jnp.where(accept, end[2], start[2]), chance


@partial(jax.jit, static_argnames=("misfit", "shape"))
def _anneal_any(
    seed: Array, args: tuple, steps: Array, misfit: Callable[..., Array], shape: tuple[int, ...]
) -> Array:
    keys = jax.random.split(jax.random.wrap_key_data(seed, impl="threefry2x32"), 4)
    pilots, starts = jax.random.normal(keys[0], (2, _BATCH, *shape))

    def own(z: Array) -> Array:
        return misfit(z, *args)

    scale = jnp.mean(jnp.abs(jax.vmap(own)(pilots)))

    def tune(carry: tuple[Array, Array], i: Array) -> tuple[tuple[Array, Array], Array]:
        z, size = carry
        fraction = _fraction((i // _TUNING + 1) / _KNOTS, scale)
        own_keys = jax.random.split(jax.random.fold_in(keys[1], i), _BATCH)
        z, _, chance = jax.vmap(lambda k, z: _hamiltonian_step(k, z, own, fraction, size))(
            own_keys, z
        )
        size = jnp.minimum(adapt_step_size(size, chance.mean(), jnp.asarray(1.0)), 0.4)
        return (z, size), size

    # Tuned on other chains, because a kernel that adapts to its own chain would void the bound.
    sizes = jax.lax.scan(tune, (pilots, jnp.asarray(0.4)), jnp.arange(_KNOTS * _TUNING))[1]
    sizes = sizes.reshape(_KNOTS, _TUNING).mean(axis=1)

    def move(key: Array, state: tuple[Array, Array], progress: Array) -> tuple[Array, Array]:
        size = sizes[jnp.minimum((progress * _KNOTS).astype(int), _KNOTS - 1)]
        return _hamiltonian_step(key, state[0], own, _fraction(progress, scale), size)[:2]

    def energy(state: tuple[Array, Array], progress: Array) -> Array:
        return _fraction(progress, scale) * state[1]

    def chain(key: Array, z: Array) -> Array:
        return _round_trip(key, (z, own(z)), energy, move, steps)

    return jax.vmap(chain)(jax.random.split(keys[2], _BATCH), starts)


def bracket_free_energy(
    rng: np.random.Generator,
    misfit: Callable[..., Array],
    shape: tuple[int, ...],
    args: tuple = (),
    chains: int = 8,
    steps: int = 1000,
) -> Bracket:
    """Bracket the free energy of `misfit(z, *args)`, with z of this shape, by Hamiltonian moves.

    `misfit` is a differentiable JAX function. Pass data as arrays in `args` and reuse the function:
    it is then compiled once. A chain costs about 20 x `steps` + 3500 gradients, in batches of 8
    chains, and the gap between the ends falls like 1/`steps`.
    """
    check_count("chains", chains, least=2)
    check_count("steps", steps)
    with jax.enable_x64(True):
        return _collect(rng, lambda s: _anneal_any(s, args, steps, misfit, tuple(shape)), chains)


@partial(jax.jit, static_argnames="menu")
def _anneal_network(
    seed: Array, problem: Problem, used: Array, steps: Array, choice: Array, menu: tuple
) -> Array:
    """The activation is `menu[choice]`, and only `used` units count: so shapes can be shared."""

    def masked(u: Array) -> Array:
        return used[:, None] * jax.lax.switch(choice, [each.function for each in menu], u)

    activation = replace(menu[0], function=masked)
    start_key, key = jax.random.split(jax.random.wrap_key_data(seed, impl="threefry2x32"))
    z = jax.random.normal(start_key, (_BATCH + 1, problem.inputs.shape[1], len(used)))
    layers = jax.vmap(lambda z: units.make_layer(z, problem, activation))(z)
    # The spare layer sets the schedule, which must not depend on the chains themselves.
    scale = (jnp.sum(problem.response**2) + jnp.trace(layers.gram[-1])) / 2

    def energy(layer: units.Layer, progress: Array) -> Array:
        fraction = _fraction(progress, scale)
        root = jnp.sqrt(fraction)
        return output_layer(root * layer.h, root * problem.response, fraction * layer.gram).misfit

    def move(key: Array, layer: units.Layer, progress: Array) -> units.Layer:
        return units.sweep(key, layer, problem, activation, _fraction(progress, scale))[0]

    starts = jax.random.split(key, _BATCH), jax.tree.map(lambda field: field[:-1], layers)
    return jax.lax.map(lambda start: _round_trip(start[0], start[1], energy, move, steps), starts)


def _padded(array: np.ndarray, *multiples: int) -> np.ndarray:
    return np.pad(array, [(0, -size % k) for size, k in zip(array.shape, multiples, strict=True)])


def bracket_network(
    rng: np.random.Generator,
    inputs: ArrayLike,
    weights: ArrayLike,
    values: ArrayLike,
    width: int,
    activation: Activation,
    prior: Prior,
    chains: int = 8,
    steps: int = 1000,
) -> Bracket:
    r"""Bracket $-\log \int \exp(-\sum_i weights_i \|f_w(inputs_i) - values_i\|^2)\, \pi(dw)$.

    A row of `inputs` is $(1, x)$. With `weights` $= (n/\beta)\mu$, this is $n/\beta$ times
    $\mathrm{Rem}_n(\bar w)$ if `values` are those of $f_{\bar w}$, and times the right side of (2)
    if they are those of $f_P$. The output layer is integrated out exactly, and the hidden layer is
    moved one unit at a time: about 2.25 x `steps` sweeps a chain, in batches of 8 chains.
    """
    check_count("chains", chains, least=2)
    check_count("steps", steps)
    x, mass, y = (np.asarray(each, dtype=float) for each in (inputs, weights, values))
    y = y[:, None] if y.ndim == 1 else y
    if not (x.ndim == y.ndim == 2 and mass.shape == (len(x),) == (len(y),) and np.all(mass >= 0)):
        raise UsageError(
            f"inputs, weights and values have shapes {x.shape}, {mass.shape} and {y.shape}. "
            "Give each one row a point, and weights that are not negative."
        )
    check_positive("The sum of the weights", float(mass.sum()))
    root = np.sqrt(2 * mass)
    arrays = (
        _padded(prior.rho1 * x, 16, 3),
        _padded(prior.rho2 * root, 16),
        _padded(root[:, None] * y, 16, 1),
    )
    used = _padded(np.ones(check_count("width", width)), 8)
    menu = tuple(ACTIVATIONS.values()) if activation in ACTIVATIONS.values() else (activation,)
    with jax.enable_x64(True):
        problem, choice = Problem(*map(jnp.asarray, arrays)), menu.index(activation)
        return _collect(
            rng, lambda seed: _anneal_network(seed, problem, used, steps, choice, menu), chains
        )
