"""The kernel for posteriors whose output weights are normal given the hidden layers.

An iteration takes a Hamiltonian path, sweeps over the units, and draws the output weights. Each of
these leaves the posterior invariant.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.sampling import hamiltonian, leaps, scales, unit_sweep
from pacjax.sampling.chains import Health, choose
from pacjax.sampling.hamiltonian import Landscape, Point
from pacjax.sampling.output_layer import PRIOR, Layer, collapsed, hint, make_layer, output_layer
from pacjax.sampling.potentials import Problem, joint_misfit
from pacjax.sampling.settings import block_size, count_blocks
from pacjax.sampling.tuning import PINNED, Schedule, Tuning
from pacjax.sampling.variates import Key, normal, subkey, uniforms

_NARROW = 12  # Fewer units get more sweeps, as each carries more of the fit.


class State(NamedTuple):
    """All that a chain goes on from. Weights are in units of their prior scales."""

    point: Point
    output: Any
    tuning: Tuning
    iterations: Any
    turn: Any  # Visits made to blocks of units.

    @classmethod
    def start(cls, point: Point, output: Any) -> "State":
        """A new chain."""
        return cls(point, output, Tuning.start(point), np.int32(0), np.uint32(0))


class _Chain(NamedTuple):
    """The same with what the moves reuse."""

    layer: Layer
    eta: Array
    output: Array
    tuning: Tuning
    iterations: Array
    turn: Array
    mean: Array  # Of `output` given the hidden layers.
    summary: Array  # The misfit, and its error from rounding.
    health: Array  # Since the last record.


class Draws(NamedTuple):
    """Weights in units of the prior's given scales, and the health of the moves behind them."""

    hidden: Any
    output: Any
    output_mean: Any  # Given the hidden layers, unless the kernel is joint.
    potential: Any
    health: Any
    eta: Any
    error: Any  # In the potential, from rounding.


def _layer(point: Point, problem: Any) -> Layer:
    return make_layer(point.z, *problem.regression(point)[:2])


@dataclass(frozen=True)
class GibbsKernel:
    """Which moves an iteration makes. It is given a problem of any depth, and a `Schedule`.

    Attributes:
        sweeps: Whether units are moved one at a time. Any learned scales then get moves too.
        paths: None, "hmc" or "nuts", which see the collapsed posterior, or "joint" for NUTS on all
            the weights.
        always: Take a path in every iteration, and not only where a unit is pinned down.
        tree_depth: Of NUTS.
        mass: Whether the weights have masses.
        most_sweeps: In one iteration.
    """

    sweeps: bool = True
    paths: str | None = "hmc"
    always: bool = False
    tree_depth: int = 6
    mass: bool = True
    most_sweeps: int = 16

    def load(self, state: State, given: tuple[Any, Schedule]) -> _Chain:
        own: State = jax.tree.map(jnp.asarray, state)
        totals = own.output, jnp.zeros(2), Health().array()
        return _Chain(_layer(own.point, given[0]), own.point.eta, *own[1:], *totals)

    def save(self, chain: _Chain) -> State:
        return State(Point(chain.layer.z, chain.eta), *chain[2:6])

    def step(self, key: Key, chain: _Chain, given: tuple[Any, Schedule]) -> _Chain:
        (problem, schedule), wanted = given, self.paths is not None
        fraction, gain = schedule.stage(chain.iterations, problem.response)
        path = partial(self._path, subkey(key, 0), problem, fraction, gain)
        if wanted and self.sweeps and not self.always:
            chain = jax.lax.cond(wanted := chain.tuning.hold > PINNED, path, lambda own: own, chain)
        elif wanted:
            chain = path(chain)
        if self.sweeps and isinstance(problem, Problem):
            sweeps = jnp.minimum(chain.tuning.sweeps(problem.rows, wanted), self.most_sweeps)
            chain = _sweep(subkey(key, 1), chain, sweeps, fraction, problem)
        elif self.sweeps:
            layer, health = unit_sweep.visit_deep(subkey(key, 1), chain.layer, fraction, problem)
            chain = chain._replace(layer=layer, health=chain.health + health)
        (layer, output), mean = (chain.layer, chain.output), chain.output
        _, t, rest = problem.regression(Point(layer.z, chain.eta))
        solved = output_layer(layer, t, fraction)
        if self.paths == "joint":
            misfit = (jnp.sum((t - layer.h.T @ output) ** 2) + jnp.sum(output**2)) / 2
        else:
            output, mean, misfit = solved.draw(subkey(key, 2)), solved.mean, solved.misfit
        return chain._replace(
            output=output,
            mean=mean,
            summary=jnp.stack([misfit + rest, solved.rounding_error(layer, t, fraction)]),
            tuning=chain.tuning.after_solving(solved, problem.rows, gain),
            iterations=chain.iterations + 1,
        )

    def record(self, chain: _Chain, given: tuple[Any, Schedule]) -> tuple[_Chain, Draws]:
        hidden, rho2, prior = given[0].drawn(self.save(chain).point)
        outputs, (misfit, error) = (rho2 * chain.output, rho2 * chain.mean), chain.summary
        kept = Draws(hidden, *outputs, misfit + prior, chain.health, chain.eta, error)
        return chain._replace(health=jnp.zeros_like(chain.health)), kept

    def _path(self, key: Key, problem: Any, fraction: Array, gain: Array, chain: _Chain) -> _Chain:
        point, tuning, joint = Point(chain.layer.z, chain.eta), chain.tuning, self.paths == "joint"
        shapes = chain.output.shape, (1 + point.z.size + len(point.eta),), ()
        (noise, uniform, allowance), belief, weight = uniforms(key, *shapes), PRIOR, fraction
        if isinstance(problem, Problem) and not joint:
            belief = hint(chain.output, normal(noise))
            weight = fraction * (jnp.mean(belief.mean**2, axis=1) + belief.variance)[None]
        known = choose(tuning.paths > 0, tuning.information, problem.guess(point))
        landscape = Landscape(
            partial(collapsed, problem=problem.tempered(fraction), belief=belief),
            problem.scales,
            self.mass * weight * problem.fisher(known),
            jnp.maximum(known.force, 1),
        )
        idle = 1 + (belief is not PRIOR) * belief.variance * fraction * jnp.mean(known.pull)
        if joint:
            point, landscape = _joined(point, chain.output, landscape, problem.tempered(fraction))
        if self.paths == "hmc":
            path = hamiltonian.launch(landscape, point, tuning.size, uniform)
            found = hamiltonian.leapfrog(landscape, path, jnp.round(tuning.steps).astype(int))[1]
            passed = allowance < found.chance
        else:
            found = hamiltonian.nuts(subkey(key, 0), landscape, point, tuning.size, self.tree_depth)
            passed = jnp.array(True)
        (z, eta), (pull, force, scale) = choose(passed, found.point, point), found.information
        rows = len(chain.layer.z)
        found = found._replace(information=type(known)(pull[:rows] / weight, force, scale[:rows]))
        return chain._replace(
            layer=_layer(Point(z[:rows], eta), problem),
            eta=eta,
            output=z[rows:].T if joint else chain.output,
            tuning=tuning.after_path(found, passed, idle, problem.rows, gain),
            health=chain.health + found.health,
        )


def _joined(
    point: Point, output: Array, landscape: Landscape, problem: Problem
) -> tuple[Point, Landscape]:
    """The same on all the weights."""

    def stacked(hidden: Any, last: Any) -> Array:
        pairs = (hidden, point.z), (last, output.T)
        return jnp.concatenate([jnp.broadcast_to(own, like.shape) for own, like in pairs])

    return Point(stacked(point.z, output.T), point.eta), landscape._replace(
        misfit=partial(joint_misfit, problem=problem),
        scales=lambda eta: stacked(problem.scales(eta), 1.0),
        fisher=stacked(landscape.fisher, jnp.sum(problem.scale**2) / 2),
    )


def _sweep(key: Key, chain: _Chain, sweeps: Array, fraction: Array, problem: Problem) -> _Chain:
    """At least one visit, or one whole sweep if there are other moves to follow it."""
    width = len(chain.output)
    size, blocks = block_size(width), count_blocks(width)

    def visit(_: Array, chain: _Chain) -> _Chain:
        # If the blocks do not divide the width, the last overlaps the one before it.
        first = jnp.minimum(chain.turn % blocks * size, width - size)
        own = subkey(key, 2 * chain.turn), chain.layer, first, size, fraction
        layer, health = unit_sweep.visit(*own, problem.at(chain.eta))
        return chain._replace(layer=layer, turn=chain.turn + 1, health=chain.health + health)

    def with_others(_: Array, chain: _Chain) -> _Chain:
        chain = jax.lax.fori_loop(0, blocks, visit, chain)
        own, eta, layer = subkey(key, 2 * chain.turn + 1), chain.eta, chain.layer
        if problem.ranked is not None:
            layer = leaps.leap(subkey(own, 0), layer, fraction, problem.at(eta))
        if problem.learning is not None:
            eta, layer = scales.move(subkey(own, 1), scales.Scaled(eta, layer), fraction, problem)
        return chain._replace(layer=layer, eta=eta)

    alone = problem.learning is None and problem.ranked is None
    sweeps *= max(1, _NARROW / width) * (blocks if alone else 1)
    passes = jnp.maximum(sweeps, 1).astype(int)
    return jax.lax.fori_loop(0, passes, visit if alone else with_others, chain)
