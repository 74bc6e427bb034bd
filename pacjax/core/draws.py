"""Run one chain, and predict from its draws."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from pacjax.core.algorithms import Info, Steps
from pacjax.core.normals import check_key, is_bad, problem_of, to_normals, to_weights, tracing
from pacjax.core.posterior import GibbsPosterior, Weights, as_points, network
from pacjax.errors import UsageError, check_count
from pacjax.model.activations import Activation
from pacjax.sampling.chains import run_chain
from pacjax.sampling.kernels import GibbsKernel, State
from pacjax.sampling.output_layer import MOST_ERROR
from pacjax.sampling.settings import MAX_DRAWS
from pacjax.sampling.tuning import Schedule
from pacjax.sampling.variates import Key, jax_key, normal, own_key, uniforms


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Draws:
    """The networks that a chain drew. It is a pytree, and under `vmap` its results gain an axis.

    Attributes:
        weights: As `network` takes them, with one more axis in front for the draws.
        output_means: For each draw, the mean of the output weights given the hidden layers.
        info: The chain's health.
    """

    weights: Weights
    output_means: Array
    info: Info
    activation: Activation = field(metadata={"static": True})

    def functions(self, x: Any) -> Array:
        """Each network at the rows of `x`, with the shape (draws, points)."""
        return _evaluate(self.weights, self._points(x), self.activation, mean=False)

    def predict(self, x: Any) -> Array:
        """The aggregate, which is the posterior mean of the network, with the shape (points,).

        It averages over `output_means`, so it varies less than the mean of `functions` does.
        """
        weights = *self.weights[:-1], self.output_means
        return _evaluate(weights, self._points(x), self.activation, mean=True)

    def _points(self, x: Any) -> Array:
        return as_points(x, self.weights[0].shape[-2] - 1)


@partial(jax.jit, static_argnames=("activation", "mean"))
def _evaluate(weights: Weights, x: Array, activation: Activation, mean: bool) -> Array:
    """A draw at a time, so that the memory is that of one network."""
    if weights[0].ndim > 3:
        return jax.lax.map(lambda own: _evaluate(own, x, activation, mean), weights)
    one = partial(network, x=x, activation=activation)
    if not mean:
        return jax.lax.map(one, weights)
    zeros = jnp.zeros((len(x), *weights[-1].shape[2:]))
    total = jax.lax.scan(lambda total, own: (total + one(own), None), zeros, weights)[0]
    return total / len(weights[0])


def _chain(
    key: Key, posterior: GibbsPosterior, kernel: GibbsKernel, draws: int, warmup: int
) -> Draws:
    problem, noise = problem_of(posterior), uniforms(key, *map(jnp.shape, posterior.scales))
    weights = tuple(scale * normal(own) for scale, own in zip(posterior.scales, noise, strict=True))
    start = State.start(*to_normals(weights, posterior))
    strides = jnp.ones(1 + draws, jnp.int32).at[0].set(warmup) * ~is_bad(posterior)
    kept = run_chain(key, kernel, start, (problem, Schedule.of(warmup)), strides)[1]
    kept = jax.tree.map(lambda each: each[1:], kept)
    info = Info.of(kept.health.sum(axis=0), kept.error.max(), posterior)
    weights, means = (
        to_weights(kept.hidden, own, posterior) for own in (kept.output, kept.output_mean)
    )
    return Draws(info.masked(weights), info.masked(means[-1]), info, posterior.activation)


@partial(jax.jit, static_argnames=("kernel", "draws", "warmup"))
def _sample(key: Key, posterior: GibbsPosterior, **how: Any) -> Draws:
    def chain(*given: Any) -> Draws:
        with tracing():
            # Folding the caller's constants would round differently, and so give another chain.
            return _chain(*jax.lax.optimization_barrier(given), **how)

    # In lock-step, every chain would take the moves and the steps that any of them needs.
    in_turn = jax.default_backend() == "cpu"
    return (jax.custom_batching.sequential_vmap(jax.jit(chain)) if in_turn else chain)(
        key, posterior
    )


@dataclass(frozen=True)
class _Foreign:
    """Any BlackJAX algorithm, as a kernel that keeps the statistics which most of them have."""

    move: Callable[[Array, Any], tuple[Any, Any]]

    def load(self, state: Any, given: None) -> tuple:
        return state, jnp.zeros(3)

    def save(self, carry: tuple) -> Any:
        return carry[0]

    def step(self, key: Key, carry: tuple, given: None) -> tuple:
        state, info = self.move(jax_key(key), carry[0])
        names = {"acceptance_rate": 1, "is_divergent": 0, "num_integration_steps": 0}
        return state, jnp.array([getattr(info, *each) for each in names.items()], dtype=float)

    def record(self, carry: tuple, given: None) -> tuple[tuple, tuple]:
        return carry, (tuple(carry[0].position), carry[1])


def _sample_foreign(key: Array, posterior: GibbsPosterior, algorithm: Any, strides: Array) -> Draws:
    first, second, key = jax.random.split(key, 3)
    start = algorithm.init(posterior.prior_draw(first), second)
    kept = run_chain(own_key(key), _Foreign(algorithm.step), start, None, strides)[1]
    weights, counts = jax.tree.map(lambda each: each[1:], kept)
    (divergences, steps), bad = counts[:, 1:].sum(axis=0).astype(int), is_bad(posterior)
    coarse = jnp.finfo(float).eps * -posterior.log_density(tuple(w[-1] for w in weights))
    info = Info(counts[:, 0].mean(), divergences, steps, ~(coarse < MOST_ERROR) & ~bad, bad)
    return Draws(info.masked(weights), info.masked(weights[-1]), info, posterior.activation)


def sample(
    key: Array, posterior: GibbsPosterior, draws: int = 200, warmup: int = 100, kernel: Any = None
) -> Draws:
    """Run one Markov chain from a draw of the prior. Use `jax.vmap` over keys for several.

    It is a pure function of `key` and `posterior`. It has no gradient, so under `jax.grad` give it
    `jax.lax.stop_gradient(posterior)`. Nothing checks that the chain has converged, so compare a
    few chains before you trust one.

    Args:
        key: A JAX random key.
        posterior: What is sampled.
        draws: The number of iterations kept.
        warmup: The number discarded before them, in which the moves are tuned. It replaces any
            warm-up that `kernel` has.
        kernel: `unit_sweep`, `hmc` or `nuts`. By default, one hidden layer gets sweeps, with
            Hamiltonian paths added where the data pin a unit down, and a deep network gets `hmc`.
            Any other function from a posterior to a BlackJAX algorithm serves too, but is not
            tuned. Give the function itself, as in `kernel=core.hmc`.
    """
    if not isinstance(posterior, GibbsPosterior):
        raise UsageError(f"posterior is a {type(posterior).__name__}. Give a GibbsPosterior.")
    posterior.check_shapes()
    draws = check_count("draws", draws, most=MAX_DRAWS)
    warmup = check_count("warmup", warmup, least=0, most=MAX_DRAWS)
    check_key(key)
    own = GibbsKernel(sweeps=len(posterior.widths) == 1)
    if kernel is not None:
        algorithm = kernel(posterior) if callable(kernel) else kernel
        if not hasattr(algorithm, "step"):
            raise UsageError(f"kernel is {kernel!r}. Give core.unit_sweep, core.hmc or core.nuts.")
        if not isinstance(algorithm.step, Steps):
            strides = jnp.ones(1 + draws, jnp.int32).at[0].set(warmup)
            return _sample_foreign(key, posterior, algorithm, strides)
        own = algorithm.step.kernel
    return _sample(own_key(key), posterior, kernel=own, draws=draws, warmup=warmup)
