"""Full-batch Adam with restarts: the one optimiser loop that every trained network uses."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.linalg import cho_solve
from jaxtyping import Array
from numpy.typing import ArrayLike

from pacjax.arrays import check_array


def check_data(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Finite points of shape (n, dim) and values of shape (n,). A flat `x` is one covariate."""
    points = check_array("x", x, ("n", "dim"), ("n",))
    return points.reshape(len(points), -1), check_array("y", y, (len(points),))


def solve_ridge(h: Array, t: Array, penalty: Array | float, floor: float) -> tuple[Array, Array]:
    """The output layer for units `h`, and the ridge used: at least `floor` of the Gram's trace."""
    gram = h @ h.T
    ridge = jnp.maximum(penalty, floor * jnp.trace(gram) + 1e-100)
    factor = jax.lax.linalg.cholesky(gram + ridge * jnp.eye(len(h)), symmetrize_input=False)
    return cho_solve((factor, True), h @ t), ridge


def minimise(
    loss: Callable[[Any], Array],
    start: Any,
    steps: int | Array,
    learning_rate: float | Array,
    project: Callable[[Any], Any] = lambda parameters: parameters,
) -> tuple[Any, Array]:
    """The best parameters met and their loss, with a step size that falls along a cosine.

    `project` maps parameters back into a constraint set, at the start and after every step. Call
    it under `jit`, and `vmap` or `lax.map` it over starts for restarts. `steps` may be traced.
    """
    adam = optax.scale_by_adam()

    def step(i: Array, carry: tuple) -> tuple:
        parameters, state, best, least = carry
        value, gradient = jax.value_and_grad(loss)(parameters)
        best = jax.tree.map(lambda new, old: jnp.where(value < least, new, old), parameters, best)
        direction, state = adam.update(gradient, state)
        rate = learning_rate * (1 + jnp.cos(jnp.pi * i / steps)) / 2
        moved = project(jax.tree.map(lambda p, d: p - rate * d, parameters, direction))
        return moved, state, best, jnp.fmin(value, least)

    start = project(start)
    carry = start, adam.init(start), start, jnp.asarray(jnp.inf, dtype=float)
    return jax.lax.fori_loop(0, steps, step, carry)[2:]
