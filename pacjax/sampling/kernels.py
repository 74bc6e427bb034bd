"""The Markov kernels, and the one compiled function that advances chains by a block of draws."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, Int

from pacjax.model.activations import Activation
from pacjax.sampling import units
from pacjax.sampling.moves import Health, Move, Stage, in_turn, repeat
from pacjax.sampling.nuts import nuts_step
from pacjax.sampling.potentials import Problem, collapsed_potential, joint_potential, output_layer

BLOCK = 32  # Draws a call. Shorter runs leave slots empty, so that no length is compiled in.


class Kernel(NamedTuple):
    """Which moves an iteration makes. Each leaves the exact posterior invariant."""

    sweeps: bool  # Metropolis on one unit at a time.
    nuts: bool
    joint: bool = False  # NUTS moves all the weights, not the collapsed hidden layer.
    tree_depth: int = 6


class Chain(NamedTuple):
    """One chain's state. The position is z, with the scaled output weights below it if joint."""

    position: Float[Array, "rows width"]
    step_size: Float[Array, ""]


class Schedule(NamedTuple):
    """What a block does. All of it is traced, so changing it compiles nothing."""

    draws: Int[Array, ""]  # At most BLOCK.
    stride: Int[Array, ""]  # Iterations a draw.
    sweeps: Int[Array, ""]  # Sweeps an iteration.
    fractions: Float[Array, " block"]  # Of the inverse temperature, for each draw.
    gains: Float[Array, " block"]  # Of the step size's adaptation; zero after the warm-up.


class Draws(NamedTuple):
    """Weights in units of the prior's scales, and the health of the moves that led to them."""

    hidden: Float[Array, "*draws inputs width"]
    output: Float[Array, "*draws width outputs"]
    output_mean: Float[Array, "*draws width outputs"]  # Given the hidden layer, unless joint.
    potential: Float[Array, " *draws"]
    health: Float[Array, "*draws 3"]  # Shares: fresh units accepted, divergences, saturated trees.


class _Walk(NamedTuple):
    chain: Chain
    layer: units.Layer


def _iteration(problem: Problem, activation: Activation, kernel: Kernel, sweeps: Array) -> Move:
    def sweep(key: Array, walk: _Walk, stage: Stage) -> tuple[_Walk, Health]:
        layer, health = units.sweep(key, walk.layer, stage, problem, activation)
        return _Walk(walk.chain._replace(position=layer.z), layer), health

    def nuts(key: Array, walk: _Walk, stage: Stage) -> tuple[_Walk, Health]:
        potential = joint_potential if kernel.joint else collapsed_potential
        own = partial(potential, problem=problem.tempered(stage.fraction), activation=activation)
        position, step, health = nuts_step(key, own, *walk.chain, stage.gain, kernel.tree_depth)
        layer = units.make_layer(position[: len(walk.layer.z)], problem, activation)
        return _Walk(Chain(position, step), layer), health

    return in_turn(repeat(sweep, sweeps) if kernel.sweeps else None, nuts if kernel.nuts else None)


def _read_out(key: Array, walk: _Walk, health: Health, problem: Problem, kernel: Kernel) -> Draws:
    z, position = walk.layer.z, walk.chain.position
    if kernel.joint:
        output = position[z.shape[0] :].T
        misfit = jnp.sum((problem.response - walk.layer.h.T @ output) ** 2)
        return Draws(z, output, output, (misfit + jnp.sum(position**2)) / 2, health)
    given = output_layer(walk.layer.h, problem.response, walk.layer.gram)
    noise = jax.random.normal(key, given.mean.shape)
    output = given.mean + solve_triangular(given.factor, noise, lower=True, trans="T")
    return Draws(z, output, given.mean, given.misfit + jnp.sum(z**2) / 2, health)


def advance(
    key: Array,
    chain: Chain,
    problem: Problem,
    schedule: Schedule,
    activation: Activation,
    kernel: Kernel,
) -> tuple[Chain, Draws]:
    """Run one chain for a block. It can be `vmap`-ed over chains and over problems."""
    inputs = problem.inputs.shape[1]
    move = repeat(_iteration(problem, activation, kernel, schedule.sweeps), schedule.stride)

    def draw(slot: Array, carry: tuple[_Walk, Draws]) -> tuple[_Walk, Draws]:
        move_key, read_key = jax.random.split(jax.random.fold_in(key, slot))
        walk, health = move(
            move_key, carry[0], Stage(schedule.fractions[slot], schedule.gains[slot])
        )
        new = _read_out(read_key, walk, health, problem, kernel)
        return walk, jax.tree.map(lambda block, one: block.at[slot].set(one), carry[1], new)

    width, outputs = chain.position.shape[1], problem.response.shape[1]
    shapes = [(inputs, width), (width, outputs), (width, outputs), (), (3,)]
    empty = Draws(*(jnp.zeros((BLOCK, *shape)) for shape in shapes))
    walk = _Walk(chain, units.make_layer(chain.position[:inputs], problem, activation))
    walk, draws = jax.lax.fori_loop(0, schedule.draws, draw, (walk, empty))
    return walk.chain, draws


@partial(jax.jit, static_argnames=("activation", "kernel", "batching"))
def advance_chains(
    seeds: Array,
    chains: Chain,
    problem: Problem,
    schedule: Schedule,
    activation: Activation,
    kernel: Kernel,
    batching: str,
) -> tuple[Chain, Draws]:
    """`advance` for several chains, in turn ("map") or in lock-step ("vmap").

    `seeds` holds two 32-bit words for each chain.
    """

    def one(pair: tuple[Array, Chain]) -> tuple[Chain, Draws]:
        key = jax.random.wrap_key_data(pair[0], impl="threefry2x32")
        return advance(key, pair[1], problem, schedule, activation, kernel)

    return (
        jax.vmap(one)((seeds, chains)) if batching == "vmap" else jax.lax.map(one, (seeds, chains))
    )
