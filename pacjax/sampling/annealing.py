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
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from pacjax.arrays import check_array, check_masses, padded
from pacjax.errors import check_count
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.network import Prior
from pacjax.sampling import units
from pacjax.sampling.moves import Move, Stage
from pacjax.sampling.potentials import Problem, output_layer

_BATCH = 8  # Chains a call, so that their number is not compiled in.


class Bracket(NamedTuple):
    """Two estimates of a free energy $F$, one from each side.

    Attributes:
        lower: The mean work of heating, which is too low on average.
        upper: The mean work of cooling, which is too high on average.
        lower_error: The standard error of `lower`.
        upper_error: The standard error of `upper`.
        chains: The number of independent chains behind each mean.
    """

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
        """The bracket, widened for Monte Carlo error by Student's quantile.

        Args:
            alarm: The chance of a miss allowed. Each end has half of it.

        Returns:
            The lower and the upper end.
        """
        quantile = float(stdtrit(self.chains - 1, 1 - alarm / 2))
        return self.lower - quantile * self.lower_error, self.upper + quantile * self.upper_error

    def scaled(self, factor: float) -> "Bracket":
        r"""The bracket in other units.

        Args:
            factor: A positive number: $\beta/n$ turns a free energy into a risk.

        Returns:
            The means and their errors, each times `factor`.
        """
        lower, upper, lower_error, upper_error = (factor * each for each in self[:4])
        return Bracket(lower, upper, lower_error, upper_error, self.chains)


def _fraction(progress: Array, scale: Array) -> Array:
    """From 0 to 1: evenly while fraction x `scale` is under one nat, then geometrically."""
    scale = jnp.maximum(scale, 1e-3)
    return jnp.expm1(progress * jnp.log1p(scale)) / scale


def _round_trip(
    key: Array, layer: units.Layer, problem: Problem, move: Move, steps: Array, scale: Array
) -> Array:
    """The works of heating and of cooling."""
    last = 2 * steps + steps // 4

    def fraction(i: Array) -> Array:
        return _fraction(jnp.minimum(jnp.minimum(i, last - i), steps) / steps, scale)

    def energy(layer: units.Layer, fraction: Array) -> Array:
        root = jnp.sqrt(fraction)
        return output_layer(root * layer.h, root * problem.response, fraction * layer.gram).misfit

    def step(i: Array, carry: tuple[units.Layer, Array]) -> tuple[units.Layer, Array]:
        layer, works = carry
        before, after = jax.vmap(partial(energy, layer))(fraction(i + jnp.arange(2)))
        change = jnp.where(i < steps, jnp.array([0.0, 1.0]), jnp.array([-1.0, 0.0]))
        layer, _ = move(jax.random.fold_in(key, i), layer, Stage(fraction(i + 1)))
        return layer, works + change * (after - before)

    return jax.lax.fori_loop(0, last, step, (layer, jnp.zeros(2)))[1]


@partial(jax.jit, static_argnames="menu")
def _anneal(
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
    move = partial(units.sweep, problem=problem, activation=activation)
    starts = jax.random.split(key, _BATCH), jax.tree.map(lambda field: field[:-1], layers)
    return jax.lax.map(lambda s: _round_trip(s[0], s[1], problem, move, steps, scale), starts)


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
    r"""Bracket the free energy of a network's weighted squared error.

    $$F = -\log \int \exp(-\textstyle\sum_i c_i \|f_w(x_i) - y_i\|^2)\, \pi(dw)$$

    With $c = (n/\beta)\mu$, this is $n/\beta$ times $\mathrm{Rem}_n(\bar w)$ if the $y_i$ are the
    values of $f_{\bar w}$, and times the right side of (2) if they are those of $f_P$. The output
    layer is integrated out exactly, and the hidden layer is moved one unit at a time.

    Args:
        rng: The source of all the randomness.
        inputs: The points $x_i$, one a row, each with its constant coordinate in front.
        weights: The $c_i$.
        values: The $y_i$, of shape (points,) or (points, outputs).
        width: The number of hidden units $D_1$.
        activation: $\sigma$.
        prior: $\pi$.
        chains: The number of independent chains, at least 2. They run in batches of 8.
        steps: The number of temperatures in each leg. A chain takes about 2.25 times as many
            sweeps.

    Returns:
        The bracket on $F$, in nats.

    Raises:
        UsageError: If an array is not finite or of the wrong shape, the weights are negative or all
            zero, or a count is out of range.
        FloatingPointError: If the misfit is NaN or infinite at a draw.
    """
    check_count("chains", chains, least=2)
    check_count("steps", steps)
    x = check_array("inputs", inputs, ("points", "D0"))
    y = check_array("values", values, (len(x),), (len(x), "outputs")).reshape(len(x), -1)
    root = np.sqrt(2 * check_masses("weights", weights, len(x)))
    arrays = (
        padded(prior.rho1 * x, 16, 3),
        padded(prior.rho2 * root, 16),
        padded(root[:, None] * y, 16),
    )
    used = padded(np.ones(check_count("width", width)), 8)
    menu = tuple(ACTIVATIONS.values()) if activation in ACTIVATIONS.values() else (activation,)
    seeds = rng.integers(2**32, size=(math.ceil(chains / _BATCH), 2), dtype=np.uint32)
    with jax.enable_x64(True):
        problem, choice = Problem(*map(jnp.asarray, arrays)), menu.index(activation)
        works = np.concatenate([_anneal(s, problem, used, steps, choice, menu) for s in seeds])
    if not np.isfinite(works := works[:chains]).all():
        raise FloatingPointError("The misfit was NaN or infinite at a draw. It must be finite.")
    lower, upper = works.mean(axis=0).tolist()
    lower_error, upper_error = (works.std(axis=0, ddof=1) / math.sqrt(chains)).tolist()
    return Bracket(lower, upper, lower_error, upper_error, chains)
