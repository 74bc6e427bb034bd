"""The networks of `layers`: their sizes and priors, the aggregate, and training."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax import core
from pacjax.model.deep import Architecture
from pacjax.model.descent import minimise
from pacjax.sampling import convergence
from pacjax.sampling.diagnostics import PROBES, effective_draws, worst_rhat

FIRST_DRAWS, GROWTH = 200, 3
PENALTIES = (0.5, 1.0, 2.0, 4.0, 8.0)  # 1 is the prior's own.
_STEPS, _LEARNING_RATE = 10_000, 0.05


def layer_sizes(n: int, dim: int, depth: int) -> tuple[int, ...]:
    """The inputs, and equal hidden layers that have about 4 (dim + 4) n^(1/3) weights in all."""
    aim = 4 * (dim + 4) * n ** (1 / 3)
    choices = ((dim, *[width] * depth) for width in range(2, round(aim)))
    return min(choices, key=lambda sizes: abs(Architecture(sizes, ()).weights - aim))


@functools.cache  # JAX compiles once for each function.
def _steep(steepness: float) -> Callable[[Array], Array]:
    return lambda u: jnp.tanh(steepness * u)


def posterior(x: np.ndarray, y: np.ndarray, depth: int, beta: float) -> core.GibbsPosterior:
    """The sums that units take have about the size n^(1/3) / depth under the prior.

    In the first of several layers they have the size 1, which suits a smooth inner function.
    """
    n, dim = x.shape
    widths, steepness = layer_sizes(n, dim, depth)[1:], n ** (1 / 3) / depth
    rho1 = (1 if depth == 1 else 1 / steepness) / math.sqrt(dim)
    return core.GibbsPosterior(x, y, widths, rho1, widths[-1] ** -0.5, beta, _steep(steepness))


def with_fixed_first(
    key: Array, law: core.GibbsPosterior, new: np.ndarray
) -> tuple[core.GibbsPosterior, np.ndarray]:
    """The posterior of the later layers, and their new inputs, if the first is a prior draw."""
    first, width = law.prior_draw(key)[0], law.widths[0]
    x, inputs = (core.network((first, jnp.eye(width)), own, law.activation) for own in (law.x, new))
    rest = law.widths[1:], width**-0.5, law.rho2, law.beta, law.activation
    return core.GibbsPosterior(x, law.y, *rest), np.asarray(inputs)


class Mixing(NamedTuple):
    """What the rule of convergence looks at."""

    rhat: float
    ess_min: float
    rhat_potential: float

    def worst(self) -> tuple[float, float, float]:
        return self


def _rounds(
    key: Array, law: core.GibbsPosterior, probes: np.ndarray, most: int
) -> Iterator[tuple[list[core.Draws], Mixing]]:
    """Each round starts again, as slower cooling joins chains that waiting would leave apart."""
    draws = min(FIRST_DRAWS, most)
    while draws <= most:
        keys = jax.random.split(jax.random.fold_in(key, draws))
        chains = [core.sample(own, law, draws, draws // 2) for own in keys]
        values = np.array([own.functions(probes) for own in chains])
        logs = np.array([_log_densities(law, own.weights) for own in chains])[..., None]
        yield chains, Mixing(worst_rhat(values), effective_draws(values).min(), worst_rhat(logs))
        draws *= GROWTH


@jax.jit
def _log_densities(law: core.GibbsPosterior, weights: tuple[Array, ...]) -> Array:
    return jax.lax.map(law.log_density, weights)


def aggregate(
    key: Array, law: core.GibbsPosterior, new: np.ndarray, most: int
) -> tuple[np.ndarray, dict[str, float]]:
    """The predictions of two chains that grow until they converge or have `most` draws."""
    chains, mixing = convergence.grow(_rounds(key, law, new[:PROBES], most), fixed=False)
    health = {"converged": convergence.converged(mixing), "draws_taken": len(chains[0].weights[0])}
    return np.mean([own.predict(new) for own in chains], axis=0), mixing._asdict() | health


@jax.jit
def trained(key: Array, law: core.GibbsPosterior, new: Array) -> Array:
    """For each penalty, the predictions of the network that Adam finds from a draw of the prior."""

    def weights(normals: tuple[Array, ...]) -> tuple[Array, ...]:
        return jax.tree.map(jnp.multiply, normals, law.scales)

    def one(penalty: Array) -> Array:
        def loss(normals: tuple[Array, ...]) -> Array:
            squares = sum(jnp.sum(each**2) for each in normals)
            return (penalty - 1) * squares / 2 - law.log_density(weights(normals))

        start = jax.tree.map(jnp.divide, law.prior_draw(key), law.scales)
        found = minimise(loss, start, _STEPS, _LEARNING_RATE)[0]
        return core.network(weights(found), new, law.activation)

    return jax.lax.map(one, jnp.array(PENALTIES))
