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
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from pacjax.arrays import check_array, check_masses, padded
from pacjax.compiling import own_settings
from pacjax.errors import check_count
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Prior, check_papers
from pacjax.sampling import unit_sweep
from pacjax.sampling.chains import run_chains
from pacjax.sampling.output_layer import make_layer, output_layer
from pacjax.sampling.potentials import Problem
from pacjax.sampling.variates import Key

_BATCH = 8  # Chains a call, so that their number is not compiled in.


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


def _fraction(count: Array, steps: Array, scale: Array) -> Array:
    """To 1 and back: evenly while fraction x `scale` is under one nat, then geometrically."""
    progress = jnp.minimum(jnp.minimum(count, 2 * steps + steps // 4 - count), steps) / steps
    return jnp.expm1(progress * jnp.log1p(scale)) / scale


@dataclass(frozen=True)
class _Annealing:
    """A step changes the temperature and sweeps. A record is the work since the one before.

    The activation is chosen from the `menu`, so that all built-in ones share a compilation.
    """

    menu: tuple[Activation, ...]

    def _problem(self, problem: Problem, choice: Array, *_: Any) -> Problem:
        def chosen(u: Array) -> Array:
            return jax.lax.switch(choice, [each.function for each in self.menu], u)

        return problem._replace(activation=replace(self.menu[0], function=chosen))

    def load(self, z: Array, given: tuple) -> tuple:
        problem = self._problem(*given)
        return make_layer(z, problem.features(z), problem.response), jnp.zeros(()), jnp.zeros(())

    def save(self, state: tuple) -> Array:
        return state[0].z

    def step(self, key: Key, state: tuple, given: tuple) -> tuple:
        (layer, count, work), problem = state, self._problem(*given)
        fractions = _fraction(count + jnp.arange(2), *given[2:])
        before, after = jax.vmap(lambda f: output_layer(layer, problem.response, f).misfit)(
            fractions
        )
        layer = unit_sweep.visit(key, layer, 0, len(layer.h), fractions[1], problem)[0]
        return layer, count + 1, work + after - before

    def record(self, state: tuple, given: tuple) -> tuple[tuple, Array]:
        return (*state[:2], jnp.zeros(())), state[2]


def _round_trips(
    rng: np.random.Generator, problem: Problem, width: int, activation: Activation, steps: int
) -> np.ndarray:
    """The works of heating and of cooling, for a batch of chains."""
    used = padded(np.ones(width), 8)
    menu = tuple(ACTIVATIONS.values()) if activation in ACTIVATIONS.values() else (activation,)
    z = rng.standard_normal((_BATCH + 1, problem.rows, len(used)))
    # The spare layer sets the schedule, which must not depend on the chains themselves.
    inputs, scale, response = map(np.asarray, problem[:3])
    spare = activate(activation, z[-1, :, :width].T @ inputs) * scale
    size = max(float(np.sum(response**2) + np.sum(spare**2)) / 2, 1e-3)
    given = problem._replace(used=used), menu.index(activation), steps, size
    works = run_chains(rng, _Annealing(menu), z[:-1], given, [steps, steps + steps // 4], "vmap")[1]
    return works[:, ::-1] * [-1, 1]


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
    arrays = padded(prior.rho1 * x.T, 3, 16), scale, response
    model = Problem(*arrays), check_count("width", width), activation  # type: ignore[arg-type]
    with own_settings():
        batches = range(math.ceil(chains / _BATCH))
        works = np.concatenate([_round_trips(rng, *model, steps) for _ in batches])
    if not np.isfinite(works := works[:chains]).all():
        raise FloatingPointError("The misfit was NaN or infinite at a draw. It must be finite.")
    lower, upper = works.mean(axis=0).tolist()
    lower_error, upper_error = (works.std(axis=0, ddof=1) / math.sqrt(chains)).tolist()
    return Bracket(lower, upper, lower_error, upper_error, chains)
