"""NumPyro's NUTS as one pure transition, and the adaptation of its step size.

NumPyro's `hmc` keeps state in closures and fixes the warm-up's length at compile time. Its tree
builder does neither, so one compilation serves any data set, temperature and length of run.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from numpyro.infer import hmc_util

from pacjax.sampling.moves import Health, health

TARGET_ACCEPTANCE = 0.8


def nuts_step(
    key: Array,
    potential: Callable[[Array], Array],
    position: Array,
    step_size: Float[Array, ""],
    gain: Any,
    tree_depth: int,
) -> tuple[Array, Array, Health]:
    """One transition that leaves exp(-potential) invariant: new position, step size and health.

    The step size takes a Robbins-Monro step towards the target acceptance. Unlike dual averaging
    that has no memory, so it can follow a temperature that keeps falling.
    """
    kinetic = hmc_util.euclidean_kinetic_energy
    start, leapfrog = hmc_util.velocity_verlet(
        lambda flat: potential(flat.reshape(position.shape)), kinetic
    )
    momentum_key, tree_key = jax.random.split(key)
    state = start(position.ravel(), jax.random.normal(momentum_key, (position.size,)))
    mass = jnp.ones(position.size)
    tree = hmc_util.build_tree(
        leapfrog, kinetic, state, mass, step_size, tree_key, max_tree_depth=tree_depth
    )
    excess = tree.sum_accept_probs / tree.num_proposals - TARGET_ACCEPTANCE
    return (
        tree.z_proposal.reshape(position.shape),
        jnp.minimum(step_size * jnp.exp(gain * excess), 2.0),
        health(diverged=tree.diverging, saturated=~(tree.turning | tree.diverging)),
    )
