"""NumPyro's NUTS as one pure transition, and the adaptation of its step size.

NumPyro's `hmc` keeps state in closures and fixes the warm-up's length at compile time. Its tree
builder does neither, so one compilation serves any data set, temperature and length of run.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float
from numpyro.infer import hmc_util

TARGET_ACCEPTANCE = 0.8


class Transition(NamedTuple):
    """Where a NUTS step went, and how it fared."""

    position: Array
    acceptance: Float[Array, ""]
    diverged: Bool[Array, ""]
    saturated: Bool[Array, ""]  # The tree reached its greatest depth before turning.


def nuts_step(
    key: Array,
    potential: Callable[[Array], Array],
    position: Array,
    step_size: Float[Array, ""],
    tree_depth: int,
) -> Transition:
    """One transition that leaves exp(-potential) invariant, with an identity mass matrix."""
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
    return Transition(
        tree.z_proposal.reshape(position.shape),
        tree.sum_accept_probs / tree.num_proposals,
        tree.diverging,
        ~(tree.turning | tree.diverging),
    )


def adapt_step_size(
    step_size: Float[Array, ""], acceptance: Float[Array, ""], gain: Float[Array, ""]
) -> Float[Array, ""]:
    """A Robbins-Monro step towards the target acceptance; a gain of zero changes nothing.

    Unlike dual averaging it has no memory, so it can follow a temperature that keeps falling.
    """
    return jnp.minimum(step_size * jnp.exp(gain * (acceptance - TARGET_ACCEPTANCE)), 2.0)
