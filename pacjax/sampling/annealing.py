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
from pacjax.compiling import compiled, own_settings
from pacjax.errors import check_count
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Prior, check_papers
from pacjax.sampling import units
from pacjax.sampling.moves import Stage
from pacjax.sampling.potentials import Problem, output_layer

_BATCH = 8  # Chains a call, so that their number is not compiled in.
_STEPS = 64  # The same for temperatures.


class Bracket(NamedTuple):
    """Two estimates of a free energy $F$, one from each side.

    `lower` is the mean work of heating, which is too low on average, and `upper` is that of
    cooling, which is too high on average. Each is a mean over `chains` independent chains, and
    comes with its standard error.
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

        `alarm` is the chance of a miss allowed. Each end has half of it.
        """
        quantile = float(stdtrit(self.chains - 1, 1 - alarm / 2))
        return self.lower - quantile * self.lower_error, self.upper + quantile * self.upper_error

    def scaled(self, factor: float) -> "Bracket":
        r"""The bracket times a positive factor. With $\beta/n$, a free energy becomes a risk."""
        lower, upper, lower_error, upper_error = (factor * each for each in self[:4])
        return Bracket(lower, upper, lower_error, upper_error, self.chains)


def _fractions(steps: int, scale: float) -> np.ndarray:
    """To 1 and back: evenly while fraction x `scale` is under one nat, then geometrically."""
    scale, last = max(scale, 1e-3), 2 * steps + steps // 4
    along = np.arange(last + 1)
    progress = np.minimum(np.minimum(along, last - along), steps) / steps
    return np.expm1(progress * math.log1p(scale)) / scale


@compiled("menu")
def _anneal(
    offers: units.Offers, z: Array, fractions: Array, problem: Problem, choice: Array, menu: tuple
) -> tuple[Array, Array]:
    """Step through pairs of fractions, and give each step's change of energy.

    The activation is `menu[choice]`, so that all built-in ones share a compilation.
    """

    def chosen(u: Array) -> Array:
        return jax.lax.switch(choice, [each.function for each in menu], u)

    activation = replace(menu[0], function=chosen)

    def energy(layer: units.Layer, fraction: Array) -> Array:
        root = jnp.sqrt(fraction)
        return output_layer(root * layer.h, root * problem.response, fraction * layer.gram).misfit

    def step(layer: units.Layer, own: tuple[units.Offers, Array]) -> tuple[units.Layer, Array]:
        before, after = jax.vmap(partial(energy, layer))(own[1])
        moved, _ = units.visit((0, own[0]), layer, Stage(own[1][1]), problem, activation)
        return moved, after - before

    def chain(offers: units.Offers, z: Array) -> tuple[Array, Array]:
        start = units.make_layer(z, problem, activation)
        layer, changes = jax.lax.scan(step, start, (offers, fractions))
        return layer.z, changes

    return jax.vmap(chain)(offers, z)


def _round_trips(
    rng: np.random.Generator, problem: Problem, width: int, activation: Activation, steps: int
) -> np.ndarray:
    """The works of heating and of cooling, for a batch of chains."""
    used = padded(np.ones(width), 8)
    menu = tuple(ACTIVATIONS.values()) if activation in ACTIVATIONS.values() else (activation,)
    z = rng.standard_normal((_BATCH + 1, problem.rows, len(used)))
    # The spare layer sets the schedule, which must not depend on the chains themselves.
    inputs, scale, response = map(np.asarray, problem[:3])
    spare, z = activate(activation, z[-1, :, :width].T @ inputs.T) * scale, z[:-1]
    plan = _fractions(steps, float(np.sum(response**2) + np.sum(spare**2)) / 2)
    pairs, changes = padded(np.stack([plan[:-1], plan[1:]], axis=1), _STEPS), []
    for part in pairs.reshape(-1, _STEPS, 2):
        offers = units.draw_offers(rng, (_BATCH, _STEPS), problem.rows, len(used))
        z, own = _anneal(offers, z, part, problem._replace(used=used), menu.index(activation), menu)
        changes.append(np.asarray(own))
    cooling, heating = np.split(np.hstack(changes), [steps], axis=1)
    return np.stack([-heating.sum(axis=1), cooling.sum(axis=1)], axis=1)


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

    The rows of `inputs` are the $x_i$, each with its constant coordinate in front. The $c_i$ are
    `weights`, and the $y_i$ are `values`, of shape (points,) or (points, outputs). The independent
    `chains`, at least 2, run in batches of 8. Each leg has `steps` temperatures, and a chain takes
    about 2.25 times as many sweeps.

    The bracket is in nats. A misfit that is NaN or infinite at a draw raises `FloatingPointError`.
    """
    check_papers(prior)
    check_count("chains", chains, least=2)
    check_count("steps", steps)
    x = check_array("inputs", inputs, ("points", "D0"))
    y = check_array("values", values, (len(x),), (len(x), "outputs")).reshape(len(x), -1)
    root = np.sqrt(2 * check_masses("weights", weights, len(x)))
    scale, response = padded(prior.rho2 * root, 16), padded(root[:, None] * y, 16)
    arrays = padded(prior.rho1 * x, 16, 3), scale, response
    model = Problem(*arrays), check_count("width", width), activation  # type: ignore[arg-type]
    with own_settings():
        batches = range(math.ceil(chains / _BATCH))
        works = np.concatenate([_round_trips(rng, *model, steps) for _ in batches])
    if not np.isfinite(works := works[:chains]).all():
        raise FloatingPointError("The misfit was NaN or infinite at a draw. It must be finite.")
    lower, upper = works.mean(axis=0).tolist()
    lower_error, upper_error = (works.std(axis=0, ddof=1) / math.sqrt(chains)).tolist()
    return Bracket(lower, upper, lower_error, upper_error, chains)
