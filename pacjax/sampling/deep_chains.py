"""Hamiltonian Monte Carlo for deep networks: how chains warm up, tune themselves and draw."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from pacjax.model.deep import Architecture, typical_noise
from pacjax.sampling.hamiltonian import Information, Path, Point, Problem, leapfrog
from pacjax.sampling.progress import Report

STEPS = 64  # Leapfrog steps an iteration.
_JOINED = 6  # Iterations that share a momentum. Long paths cross the flat directions far sooner.
_ACCEPTANCE = 0.75
_SEARCH = 0.6  # In this first share of the warm-up, inputs' switches and the noise's shape stay.
_NOISY = 1 / 200  # Data are noisy if the noise has more than this share of the variance of y.
_EARLY = 0.2  # In this first share of the warm-up, a learned noise is mostly misfit.
_DIVERGENT = 1000.0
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
    accepted: Any
    divergent: Any


class _Chains(NamedTuple):
    point: Point
    potential: np.ndarray
    information: Information  # The pull is for one block, at the full likelihood.
    size: np.ndarray


def gradient_seconds(net: Architecture, rows: int) -> float:
    """The nominal time of one leapfrog step on one core. The formula is fixed."""
    of_row = 6e-5 * net.weights + 1e-3 * sum(net.sizes[1:])
    return 1e-6 * (12 + 6e-3 * net.weights + rows * of_row)


def acceptance(rise: np.ndarray) -> np.ndarray:
    """Metropolis's rule. A path that overflowed is refused."""
    return np.exp(-np.maximum(np.where(np.isfinite(rise), rise, np.inf), 0))


def _where(chosen: np.ndarray, new: Any, old: Any) -> Any:
    return jax.tree.map(lambda a, b: np.where(chosen, a.T, b.T).T, new, old)


def _held(net: Architecture, share: float, pressed: bool) -> np.ndarray:
    """The entries of eta that stay where they are, at this share of the warm-up."""
    own = net.normals(held := np.zeros(sum(net.counts), bool))
    own.law[:] = own.shares[0] = own.switches[: net.sizes[0]] = share < _SEARCH
    own.noise[:] = pressed and share < _EARLY
    return held


def _metric(chains: _Chains, problem: Problem, held: Any) -> Point:
    """A quiet weight borrows from its layer, since it can wake in the middle of a path."""
    net, (pull, mass, scale) = problem.net, chains.information
    layers = (each.reshape(len(each), -1) for each in net.layers(pull * scale**problem.noisy))
    fisher = np.hstack([layer + 0.1 * layer.mean(axis=1, keepdims=True) for layer in layers])
    # Far from equilibrium, a force varies more than any curvature could explain. But a scale that
    # the weights follow is held by the data as firmly as they are.
    most = 1e4 if problem.noisy else 10
    mass = np.clip(mass, 4, most * problem.blocks * problem.rows.y.shape[1])
    return Point(problem.blocks * problem.fraction * fisher, np.where(held, _HELD, mass))


def _paths(
    rng: np.random.Generator, chains: _Chains, problem: Problem, pieces: list[int], held: Any
) -> Iterator[Path]:
    """One path for each chain, in pieces. Each `rise` is since the start."""
    point, dtype = chains.point, chains.point.w.dtype
    momenta = rng.standard_normal((len(point.w), point.w.shape[1] + point.eta.shape[1]), dtype)
    sizes = chains.size * rng.uniform(0.6, 1.2, len(point.w))
    given = jax.tree.map(lambda each: each.astype(dtype), (_metric(chains, problem, held), sizes))
    batching, rise = "map" if jax.default_backend() == "cpu" else "vmap", 0.0
    for steps in pieces:
        path = jax.tree.map(np.asarray, leapfrog(point, momenta, *given, steps, problem, batching))
        point, momenta, rise = path.point, path.momentum, rise + path.rise
        yield path._replace(rise=rise)


def _decide(
    rng: np.random.Generator, chains: _Chains, path: Path, gain: float
) -> tuple[_Chains, np.ndarray]:
    """The chains after accepting or refusing the path, and where it was accepted."""
    chance = acceptance(path.rise)
    passed = rng.random(len(chance)) < chance
    point, potential = _where(passed, (path.point, path.potential), chains[:2])
    size = chains.size * np.exp(gain * (chance - _ACCEPTANCE))
    return _Chains(point, potential, chains.information, size), passed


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
    chains: _Chains,
    problem: Problem,
    length: Length,
    pressed: bool,
    report: Report,
) -> tuple[_Chains, bool]:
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
        noise = np.median(typical_noise(net, problem.medians, chains.point.eta.astype(float)))
        known = share > _EARLY or "noise" not in net.learned
        noisy = bool(known and noise**2 > _NOISY * variance)
        fraction = math.exp(np.interp(share, shares, logs))
        own = problem._replace(blocks=blocks, fraction=fraction, noisy=noisy)
        (path,) = _paths(rng, chains, own, [steps], _held(net, share, pressed))
        gain = 1.0 if index < 8 else 0.3 if share < 0.8 else 0.15
        chains, passed = _decide(rng, chains, path, gain)
        if share < 0.9:
            seen = path.information._replace(pull=path.information.pull / (blocks * fraction))
            seen = _where(passed, seen, chains.information)
            blend = jax.tree.map(lambda old, new: 0.75 * old + 0.25 * new, chains.information, seen)
            chains = chains._replace(information=blend)
    return chains, noisy


def sample(
    rng: np.random.Generator,
    problem: Problem,
    start: Point,
    information: Information,
    length: Length,
    pressed: bool,
    report: Report,
) -> DeepDraws:
    """Run one chain from each row of `start`. `information` is a first guess, for one block.

    If `pressed`, the noise at first keeps its size, so that the network must fit the data to it.

    Each iteration's draw is the path so far, accepted or refused against the path's start. That is
    a valid move too, and costs nothing (Nishimura and Dunson, 2020).
    """
    count, kept = len(start.w), []
    chains = _Chains(start, np.full(count, np.inf), information, np.full(count, 0.05))
    chains, noisy = _warm_up(rng, chains, problem, length, pressed, report)
    problem, joined = problem._replace(noisy=noisy), min(_JOINED, math.ceil(length.draws / 8))
    for index, done in enumerate(range(0, length.draws, joined)):
        report(f"{done} of {length.draws} draws")
        pieces = [length.steps] * min(joined, length.draws - done)
        for path in _paths(rng, chains, problem, pieces, held=False):
            # The step size goes on adapting, by ever less, which leaves the limit as it is.
            moved, passed = _decide(rng, chains, path, 3 / (20 + index))
            kept.append((*moved.point, moved.potential, passed, ~(path.rise < _DIVERGENT)))
        chains = moved
    return DeepDraws(
        *(np.stack(field, axis=1) for field in zip(*kept[:: length.stride], strict=True))
    )
