"""Hamiltonian Monte Carlo for deep networks: how chains warm up, tune themselves and draw.

Unless the noise is small, a move that changes a scale also stretches the weights that have this
scale. Without that, the scales would take thousands of iterations to settle.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pacjax.model.deep import Architecture, flat_scales, typical_noise
from pacjax.sampling.chains import Health, choose, run_chains
from pacjax.sampling.deep_potentials import DeepProblem, borrowed, deep_misfit
from pacjax.sampling.hamiltonian import (
    Information,
    Landscape,
    Path,
    Point,
    launch,
    leapfrog,
    resized,
)
from pacjax.sampling.progress import Report
from pacjax.sampling.variates import Key, uniforms

STEPS = 64  # Leapfrog steps an iteration.
_JOINED = 6  # Iterations that share a momentum. Long paths cross the flat directions far sooner.
_ACCEPTANCE = 0.75
_SEARCH = 0.6  # In this first share of the warm-up, inputs' switches and the noise's shape stay.
_NOISY = 1 / 200  # Data are noisy if the noise has more than this share of the variance of y.
_EARLY = 0.2  # In this first share of the warm-up, a learned noise is mostly misfit.
_HELD = 1e24  # The mass of what is held.


class Length(NamedTuple):
    """The length of a run. The warm-up costs as much as that many iterations on all the rows."""

    chains: int
    warmup: int
    draws: int
    steps: int = STEPS  # An iteration.
    stride: int = 1  # Every such draw is kept.

    @property
    def gradients(self) -> int:
        """In all."""
        return self.chains * (self.warmup + self.draws) * (self.steps + 1)


class DeepDraws(NamedTuple):
    """The draws of a run, indexed by chain and then by draw."""

    w: Any
    eta: Any
    potential: Any
    health: Any


class _Stage(NamedTuple):
    """What the next iterations do."""

    steps: Any
    gain: Any  # Of the step size's tuning.
    held: Any  # The entries of eta that stay where they are.
    noisy: Any
    memory: Any = 1.0  # Of the information.
    joined: Any = 1


class _Chain(NamedTuple):
    draw: tuple[Point, Any]  # With its potential.
    origin: tuple[Point, Any]  # Of the path.
    path: Path
    information: Information  # The pull is for one block, at the full likelihood.
    size: Any
    done: Any  # Iterations on this path.
    health: Any


@dataclass(frozen=True)
class _Kernel:
    """Each iteration's draw is the path so far, accepted or refused against the path's start.

    That is a valid move too, and costs nothing (Nishimura and Dunson, 2020).
    """

    def load(self, chain: _Chain, given: Any) -> _Chain:
        return chain

    def save(self, chain: _Chain) -> _Chain:
        return chain

    def step(self, key: Key, chain: _Chain, given: tuple[DeepProblem, _Stage]) -> _Chain:
        (problem, stage), (pull, force, scale) = given, chain.information
        weight, scales = problem.blocks * problem.fraction, partial(flat_scales, *problem[:2])
        fisher = weight * borrowed(problem.net, pull * jnp.where(stage.noisy, scale, 1))
        # Far from equilibrium, a force varies more than any curvature could explain. But a scale
        # that the weights follow is held by the data as firmly as they are.
        most = jnp.where(stage.noisy, 1e4, 10) * problem.blocks * problem.rows.y.shape[1]
        mass = jnp.where(stage.held, _HELD, jnp.clip(force, 4, most))
        landscape = Landscape(
            partial(deep_misfit, problem=problem), scales, fisher, mass, stage.noisy
        )
        uniform, allowance = uniforms(key, (1 + len(chain.path.momentum),), ())
        fresh = chain.draw, launch(landscape, chain.draw[0], chain.size, uniform)
        origin, path = choose(chain.done == 0, fresh, (chain.origin, chain.path))
        path, found = leapfrog(landscape, path, stage.steps)
        passed, done = allowance < found.chance, (chain.done + 1) % stage.joined
        seen = found.information._replace(pull=found.information.pull / weight)
        return _Chain(
            choose(passed, (found.point, found.potential), origin),
            origin,
            path,
            choose(passed, chain.information.blend(seen, stage.memory), chain.information),
            resized(chain.size, found.chance - _ACCEPTANCE, stage.gain * (done == 0)),
            done,
            chain.health + found.health,
        )

    def record(self, chain: _Chain, given: tuple[DeepProblem, _Stage]) -> tuple[_Chain, DeepDraws]:
        (z, eta), potential = chain.draw
        kept = DeepDraws(flat_scales(*given[0][:2], eta) * z, eta, potential, chain.health)
        return chain._replace(health=0 * chain.health), kept


def gradient_seconds(net: Architecture, rows: int) -> float:
    """The nominal time of one leapfrog step on one core. The formula is fixed."""
    of_row = 6e-5 * net.weights + 1e-3 * sum(net.sizes[1:])
    return 1e-6 * (12 + 6e-3 * net.weights + rows * of_row)


def _held(net: Architecture, share: float, pressed: bool) -> np.ndarray:
    """The entries of eta that stay where they are, at this share of the warm-up."""
    own = net.normals(held := np.zeros(sum(net.counts), bool))
    own.law[:] = own.shares[0] = own.switches[: net.sizes[0]] = share < _SEARCH
    own.noise[:] = pressed and share < _EARLY
    return held


def _advance(
    rng: np.random.Generator, chains: _Chain, problem: DeepProblem, stage: _Stage, iterations: int
) -> tuple[_Chain, DeepDraws]:
    return run_chains(rng, _Kernel(), chains, (problem, stage), [iterations], vectorised=True)


def _stages(length: Length, blocks: int) -> Iterator[tuple[float, int, int]]:
    """For each path of the warm-up: the share of the work done, the blocks in use and the steps.

    Many rows are taken in by degrees, so that most steps are made while they are cheap.
    """
    work, done = length.warmup * length.steps * blocks, 0
    while done < work:
        used = math.ceil(blocks ** min(1, (share := done / work) / 0.75))
        steps = max(1, round(min(STEPS / 2 * (2 * _JOINED) ** share, work / used / 24)))
        yield share, used, steps
        done += used * (steps + 1)


def warmup_steps(length: Length, blocks: int) -> int:
    """The leapfrog steps in the warm-up of one chain."""
    return sum(steps for *_, steps in _stages(length, blocks))


def _warm_up(
    rng: np.random.Generator,
    chains: _Chain,
    problem: DeepProblem,
    length: Length,
    pressed: bool,
    report: Report,
) -> tuple[_Chain, bool]:
    """The tuned chains, and whether they found the data noisy."""
    net, rows, noisy = problem.net, problem.rows, False
    signal = float(np.average((rows.y * rows.roots.astype(float)) ** 2, weights=rows.powers))
    spread = np.ptp(np.quantile(rows.y[rows.powers > 0], [0.16, 0.84])) / 2  # Despite outliers.
    variance = np.average((float(spread) * rows.roots.astype(float)) ** 2, weights=rows.powers)
    # A given noise is approached from above, and overshot. A chain that has only the smooth part
    # of a function finds the rough part much sooner while the likelihood is too strong.
    first = 1 / max(1.0, signal / problem.medians.sigma**2)
    shares, logs = (0, 0.3, 0.6, 0.85), np.log([first, 2, 2, 1]) * ("noise" not in net.learned)
    for index, (share, blocks, steps) in enumerate(_stages(length, problem.blocks)):
        report(f"warm-up, {share:.0%} done")
        noise = np.median(typical_noise(net, problem.medians, chains.draw[0].eta))
        known = share > _EARLY or "noise" not in net.learned
        noisy = bool(known and noise**2 > _NOISY * variance)
        fraction = math.exp(np.interp(share, shares, logs))
        gain = 1.0 if index < 8 else 0.3 if share < 0.8 else 0.15
        stage = _Stage(steps, gain, _held(net, share, pressed), noisy, 0.75 if share < 0.9 else 1.0)
        own = problem._replace(blocks=blocks, fraction=fraction)
        chains = _advance(rng, chains, own, stage, 1)[0]
    return chains, noisy


def sample(
    rng: np.random.Generator,
    problem: DeepProblem,
    start: Point,
    information: Information,
    length: Length,
    pressed: bool,
    report: Report,
) -> DeepDraws:
    """Run one chain from each row of `start`. `information` is a first guess, for one block.

    If `pressed`, the noise at first keeps its size, so that the network must fit the data to it.
    """
    zeros, flat, kept = np.zeros(count := len(start.z)), np.hstack(start), []
    first = (start, zeros + np.inf), (start, zeros), Path(flat, flat, zeros, zeros), information
    chains = _Chain(*first, zeros + 0.05, zeros.astype(int), np.zeros((count, len(Health()))))
    chains, noisy = _warm_up(rng, chains, problem, length, pressed, report)
    joined, free = min(_JOINED, math.ceil(length.draws / 8)), _held(problem.net, 1, pressed)
    for done in range(0, length.draws, length.stride):
        report(f"{done} of {length.draws} draws")
        # The step size goes on adapting, by ever less, which leaves the limit as it is.
        stage = _Stage(length.steps, 3 / (20 + done // joined), free, noisy, joined=joined)
        chains, draws = _advance(
            rng, chains, problem, stage, min(length.stride, length.draws - done)
        )
        kept.append(draws)
    return jax.tree.map(lambda *fields: np.concatenate(fields, axis=1), *kept)
