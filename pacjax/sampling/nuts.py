"""NumPyro's NUTS as one pure transition, and the adaptation of its step size and mass matrix.

NumPyro's `hmc` keeps state in closures and fixes the warm-up's length at compile time. Its tree
builder does neither, so one compilation serves any data set, temperature and length of run.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from pacjax.sampling.moves import Health, choose, health

TARGET_ACCEPTANCE = 0.8
_MASS_RATE = 0.15


class Tuning(NamedTuple):
    """The step size, and a diagonal mass matrix that treats all units alike."""

    step_size: Any
    rows: Any  # The mass of each of a unit's normals, when eta is `anchor`.
    scales: Any  # That of each eta.
    anchor: Any


def _transition(
    key: Array,
    potential: Callable[[Array], Array],
    position: Array,
    mass: Array,
    step_size: Array,
    gain: Any,
    tree_depth: int,
) -> tuple[Array, Array, Array, Health]:
    from numpyro.infer import hmc_util  # Slow to import, and most fits never need it.

    kinetic = hmc_util.euclidean_kinetic_energy
    start, leapfrog = hmc_util.velocity_verlet(potential, kinetic)
    momentum_key, tree_key = jax.random.split(key)
    state = start(position, jnp.sqrt(mass) * jax.random.normal(momentum_key, position.shape))
    tree = hmc_util.build_tree(
        leapfrog, kinetic, state, 1 / mass, step_size, tree_key, max_tree_depth=tree_depth
    )
    excess = tree.sum_accept_probs / tree.num_proposals - TARGET_ACCEPTANCE
    return (
        tree.z_proposal,
        tree.z_proposal_grad,
        jnp.minimum(step_size * jnp.exp(gain * excess), 2.0),
        health(diverged=tree.diverging, saturated=~(tree.turning | tree.diverging)),
    )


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
    flat, shape = position.ravel(), position.shape
    moved, _, step, shares = _transition(
        key, lambda x: potential(x.reshape(shape)), flat, 0 * flat + 1, step_size, gain, tree_depth
    )
    return moved.reshape(shape), step, shares


def _towards(mass: Array, curvature: Array, rate: Array) -> Array:
    """One gradient can be huge, so it counts for at most ten times the mass."""
    return mass + rate * (jnp.minimum(curvature, 10 * mass) - mass)


def nuts_with_scales(
    key: Array,
    potential: Callable[[Array, Array], Array],
    log_rho1: Callable[[Array], Array],
    start: tuple[Array, Array],
    tuning: Tuning,
    gain: Any,
    tree_depth: int,
    adapt_mass: bool,
) -> tuple[tuple[Array, Array], Tuning, Health]:
    r"""The same for a potential of the units' normals and $\eta$ together.

    The mass follows the mean squared gradient, which is the mean curvature. Units trade places, so
    they share one mass for each input, and one transition gives as many samples of it as there are
    units.

    If the data pin an input's weights down, its $\rho_1$ can move only with the weights held. So
    NUTS sees the normals times $\rho_1^c$, where $c = 1 - 1/mass$ is the data's share of the
    curvature. `log_rho1` gives the logarithm for each row, and is linear in $\eta$.
    """
    width, share = start[0].shape[1], 1 - 1 / jnp.maximum(tuning.rows, 1.0)

    def log_stretch(eta: Array) -> Array:
        return (share * log_rho1(eta - tuning.anchor))[:, None]

    flat, unflatten = ravel_pytree((start[0] * jnp.exp(log_stretch(start[1])), start[1]))

    def of_flat(flat: Array) -> Array:
        x, eta = unflatten(flat)
        return potential(x * jnp.exp(-log_stretch(eta)), eta) + width * jnp.sum(log_stretch(eta))

    mass = jnp.append(jnp.repeat(tuning.rows, width), tuning.scales)
    moved, slope, step, shares = _transition(
        key, of_flat, flat, mass, tuning.step_size, gain, tree_depth
    )
    (x, eta), tuning = unflatten(moved), tuning._replace(step_size=step)
    stretch = jnp.exp(log_stretch(eta))
    if adapt_mass:
        of_units, of_eta = unflatten(slope**2)
        rate = jnp.minimum(gain, 1.0) * _MASS_RATE
        rows = _towards(tuning.rows, of_units.mean(axis=1), rate) * stretch[:, 0] ** 2
        scales = _towards(tuning.scales, of_eta, rate)
        adapted = Tuning(step, jnp.maximum(rows, 1.0), jnp.maximum(scales, 1.0), eta)
        tuning = choose(gain > 0, adapted, tuning)
    return (x / stretch, eta), tuning, shares
