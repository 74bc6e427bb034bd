"""The Markov kernels, and the one compiled function that advances chains by some draws."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, Int

from pacjax.compiling import compiled, over_chains
from pacjax.model.activations import Activation
from pacjax.sampling import leaps, scales, units
from pacjax.sampling.moves import Health, Move, Stage, health, in_turn, repeat
from pacjax.sampling.nuts import Tuning, nuts_with_scales
from pacjax.sampling.potentials import Problem, collapsed_potential, joint_potential, output_layer
from pacjax.sampling.settings import block_size


class Kernel(NamedTuple):
    """Which moves one step makes. Each leaves the exact posterior invariant."""

    visits: int  # To blocks of units, by Metropolis. The learned scales' moves follow them.
    nuts: bool
    joint: bool = False  # NUTS moves all the weights, not the collapsed hidden layer.
    tree_depth: int = 6
    mass: bool = False  # Adapt NUTS's mass matrix.
    passes: int = 1  # Of the visits and the scales' moves, before NUTS.


class Chain(NamedTuple):
    """One chain's state. The position is z, with the scaled output weights below it if joint."""

    position: Float[Array, "rows width"]
    eta: Float[Array, " learned"]
    tuning: Tuning


class Noise(NamedTuple):
    """The random numbers of a call, by step. All but `firsts` may have an axis of chains."""

    firsts: Any
    offers: Any
    leaps: Any
    shifts: Any
    seeds: Any  # Of NUTS.
    output: Any


class Schedule(NamedTuple):
    """What a call does. All of it is traced, so changing it compiles nothing."""

    draws: Int[Array, ""]  # With the stride, they use at most the steps of the noise.
    stride: Int[Array, ""]  # Steps a draw.
    fractions: Float[Array, " slots"]  # Of the inverse temperature, for each draw.
    gains: Float[Array, " slots"]  # Of the adaptation of NUTS; zero after the warm-up.


class Draws(NamedTuple):
    """Weights in units of the prior's given scales, and the health of the moves behind them."""

    hidden: Float[Array, "*draws inputs width"]
    output: Float[Array, "*draws width outputs"]
    output_mean: Float[Array, "*draws width outputs"]  # Given the hidden layer, unless joint.
    potential: Float[Array, " *draws"]
    health: Float[Array, "*draws 3"]  # Shares: fresh units accepted, divergences, saturated trees.
    eta: Float[Array, "*draws learned"]


class _Walk(NamedTuple):
    state: scales.Scaled
    output: Float[Array, "outputs_if_joint width"]
    tuning: Tuning


def start_chains(
    rng: np.random.Generator, count: int, problem: Problem, width: int, kernel: Kernel
) -> Chain:
    """Draw the first weights from the prior, and learned scales near the given ones."""
    rows = problem.rows + kernel.joint * problem.response.shape[1]
    eta, mass = np.empty((count, 0)), 1.0
    if (own := problem.learning) is not None:
        eta = rng.normal(0, min(1, 0.7 / float(own.spread)), (count, int(own.owners.max()) + 1))
        mass = max(1.0, 2 * width * float(own.spread) ** 2)  # The curvature with the weights held.
    tuning = Tuning(np.full(count, 0.1), np.ones((count, rows)), np.full(eta.shape, mass), eta)
    return Chain(rng.standard_normal((count, rows, width)), eta, tuning)  # type: ignore[arg-type]


def draw_noise(
    rng: np.random.Generator, chains: int, steps: int, problem: Problem, width: int, kernel: Kernel
) -> Noise:
    """Draw the random numbers for this many steps. None stands for a move that is left out."""
    shape, firsts, offers, single, shifts = (chains, steps), None, None, None, None
    if kernel.visits:
        passes = (*shape, kernel.passes)
        firsts = units.draw_firsts(rng, (*passes[1:], kernel.visits), width)
        offers = units.draw_offers(rng, (*passes, kernel.visits), problem.rows, block_size(width))
        if problem.ranked is not None:
            single = leaps.draw_leaps(rng, passes, problem.ranked, width)
        shifts = scales.draw_shifts(rng, passes, problem, width)
    seeds = rng.integers(2**32, size=(*shape, 2), dtype=np.uint32) if kernel.nuts else None
    output = rng.standard_normal((*shape, width, problem.response.shape[1]))
    return Noise(firsts, offers, single, shifts, seeds, output)


def _step(problem: Problem, activation: Activation, kernel: Kernel) -> Move:
    def of_layer(move: Callable, noise: Any, walk: _Walk, stage: Stage) -> tuple[_Walk, Health]:
        eta, layer = walk.state
        layer, shares = move(noise, layer, stage, problem.at(eta), activation)
        return walk._replace(state=scales.Scaled(eta, layer)), shares

    def rescale(noise: Any, walk: _Walk, stage: Stage) -> tuple[_Walk, Health]:
        state, shares = scales.move(noise, walk.state, stage, problem, activation)
        return walk._replace(state=state), shares

    def nuts(seed: Array, walk: _Walk, stage: Stage) -> tuple[_Walk, Health]:
        own = problem.tempered(stage.fraction)
        of_weights = joint_potential if kernel.joint else collapsed_potential

        def potential(position: Array, eta: Array) -> Array:
            return of_weights(position, own.at(eta), activation) + own.of_scales(eta)

        def log_rho1(eta: Array) -> Array:
            logs = jnp.zeros(0) if own.learning is None else own.learning.log_factors(eta)[:-2]
            return jnp.pad(logs, (0, len(walk.tuning.rows) - len(logs)))

        key = jax.random.wrap_key_data(seed, impl="threefry2x32")
        start = jnp.concatenate([walk.state.layer.z, walk.output]), walk.state.eta
        (position, eta), tuning, shares = nuts_with_scales(
            key, potential, log_rho1, start, walk.tuning, stage.gain, kernel.tree_depth, kernel.mass
        )
        return _walk(Chain(position, eta, tuning), problem, activation), shares

    moves = partial(of_layer, units.visit_all), partial(of_layer, leaps.leap), rescale
    return in_turn(repeat(in_turn(*moves)), nuts)


def _walk(chain: Chain, problem: Problem, activation: Activation) -> _Walk:
    layer = units.make_layer(chain.position[: problem.rows], problem.at(chain.eta), activation)
    return _Walk(scales.Scaled(chain.eta, layer), chain.position[problem.rows :], chain.tuning)


def _read_out(normals: Array, walk: _Walk, shares: Health, problem: Problem) -> Draws:
    (eta, layer), own = walk.state, problem.at(walk.state.eta)
    if len(walk.output):
        output = mean = walk.output.T
        misfit = (jnp.sum((own.response - layer.h.T @ output) ** 2) + jnp.sum(output**2)) / 2
    else:
        mean, factor, _, misfit = output_layer(layer.h, own.response, layer.gram, layer.overlap)
        output = mean + solve_triangular(factor, normals, lower=True, trans="T")
    if problem.learning is not None:
        rho2 = jnp.exp(problem.learning.log_factors(eta)[-2])
        output, mean = rho2 * output, rho2 * mean
    z = layer.z if problem.used is None else layer.z * problem.used
    potential = misfit + jnp.sum(z**2) / 2 + problem.of_scales(eta)
    return Draws(own.weights(layer.z), output, mean, potential, shares, eta)


def _row(index: Array, array: Array) -> Array:
    """`array[index]`, which compiles sooner without its care for a negative index."""
    return jax.lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def _set_row(index: Array, array: Array, row: Array) -> Array:
    return jax.lax.dynamic_update_index_in_dim(array, row, index, 0, allow_negative_indices=False)


def advance(
    noise: Noise,
    chain: Chain,
    problem: Problem,
    schedule: Schedule,
    activation: Activation,
    kernel: Kernel,
) -> tuple[Chain, Draws]:
    """Run one chain for a call. It can be `vmap`-ed over chains and over problems."""
    move = _step(problem, activation, kernel)
    variates = (noise[:2], noise.leaps, noise.shifts) if kernel.visits else None, noise.seeds

    def draw(slot: Array, carry: tuple[_Walk, Draws]) -> tuple[_Walk, Draws]:
        def iterate(i: Array, inner: tuple[_Walk, Health]) -> tuple[_Walk, Health]:
            own = jax.tree.map(partial(_row, slot * schedule.stride + i), variates)
            walk, shares = move(own, inner[0], stage)
            return walk, inner[1] + shares / schedule.stride

        stage = Stage(_row(slot, schedule.fractions), _row(slot, schedule.gains))
        walk, shares = jax.lax.fori_loop(0, schedule.stride, iterate, (carry[0], health()))
        new = _read_out(_row(slot, noise.output), walk, shares, problem)
        return walk, jax.tree.map(partial(_set_row, slot), carry[1], new)

    block, width, outputs = noise.output.shape
    shapes = (problem.inputs.shape[1], width), *[(width, outputs)] * 2, (), (3,), chain.eta.shape
    empty = Draws(*(jnp.zeros((block, *shape)) for shape in shapes))
    start = _walk(chain, problem, activation), empty
    ((eta, layer), output, tuning), draws = jax.lax.fori_loop(0, schedule.draws, draw, start)
    return Chain(jnp.concatenate([layer.z, output]), eta, tuning), draws


@compiled("activation", "kernel", "batching")
def advance_chains(
    noise: Noise,
    chains: Chain,
    problem: Problem,
    schedule: Schedule,
    activation: Activation,
    kernel: Kernel,
    batching: str,
) -> tuple[Chain, Draws]:
    """`advance` for several chains, in turn ("map") or in lock-step ("vmap")."""

    def one(own: tuple, chain: Chain) -> tuple[Chain, Draws]:
        return advance(Noise(noise.firsts, *own), chain, problem, schedule, activation, kernel)

    return over_chains(one, batching)(noise[1:], chains)
