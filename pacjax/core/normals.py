"""Between a posterior's weights and the standard normals that the kernels move."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from pacjax.core.posterior import GibbsPosterior, Weights
from pacjax.errors import UsageError
from pacjax.model import deep
from pacjax.sampling.deep_potentials import CollapsedProblem
from pacjax.sampling.hamiltonian import Point
from pacjax.sampling.potentials import Problem


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    """While the kernels are traced. A GPU's default would round their products to ten bits."""
    with (
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        yield


def problem_of(posterior: GibbsPosterior) -> Problem | CollapsedProblem:
    """The posterior as the kernels take it."""
    own, root = posterior, jnp.sqrt(2 * posterior.counts / posterior.beta)
    response = root[:, None] * own.y.reshape(len(root), -1)
    if len(own.widths) == 1:
        inputs = own.rho1 * jnp.pad(own.x.T, ((1, 0), (0, 0)), constant_values=1)
        return Problem(inputs, own.rho2 * root, response, own.activation)
    given = own.rho1, own.rho2, own.beta
    model = deep.model((own.x.shape[1], *own.widths), (own.activation,), given)
    return CollapsedProblem(*model, own.x.T, root, response)


def check_key(key: Array) -> None:
    """Refuse a batch of keys."""
    if jax.random.key_data(key).ndim != 1:
        raise UsageError(f"key has shape {key.shape}. Give one key, or use jax.vmap over several.")


def is_bad(posterior: GibbsPosterior) -> Array:
    """Whether a leaf is not finite, a count is negative, or a scale or `beta` is not positive."""
    x, y, counts, *numbers = jax.tree.leaves(posterior)
    roots = jnp.sqrt(counts) + sum(jnp.log(number) for number in numbers)
    # One pass, since each would be compiled apart.
    return ~jnp.isfinite(jnp.column_stack([x, y, roots])).all()


def to_normals(weights: Weights, posterior: GibbsPosterior) -> tuple[Point, Array]:
    """Those of the hidden layers, and those of the output."""
    *hidden, output = (w / scale for w, scale in zip(weights, posterior.scales, strict=True))
    flat = [part.ravel() for own in hidden for part in (own[1:].T, own[0])]
    z = hidden[0] if len(hidden) == 1 else jnp.concatenate(flat)
    return Point(z, jnp.zeros(0)), output.reshape(len(output), -1)


def to_weights(z: Array, output: Array, posterior: GibbsPosterior) -> Weights:
    """The inverse, along any leading axes."""
    problem: Any = problem_of(posterior)
    hidden = [z] if isinstance(problem, Problem) else problem.net.matrices(problem.whole(z))[:-1]
    normals = *hidden, output if posterior.y.ndim == 2 else output[..., 0]
    return tuple(scale * own for scale, own in zip(posterior.scales, normals, strict=True))
