"""Hamiltonian Monte Carlo for deep networks: how chains warm up, tune themselves and draw.

Unless the noise is small, a move that changes a scale also stretches the weights that have this
scale. Without that, the scales would take thousands of iterations to settle.

Only the leapfrog steps are compiled. What happens between paths takes no time in NumPy, but would
take a second to compile.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pacjax.compiling import compiled, over_chains
from pacjax.model.deep import Architecture, flat_scales, typical_noise
from pacjax.sampling import kronecker
from pacjax.sampling.deep_potentials import DeepProblem, borrowed, deep_misfit
from pacjax.sampling.hamiltonian import Information, Landscape, Outcome, Path, Point, leapfrog
from pacjax.sampling.progress import Report

STEPS = 64  # Leapfrog steps an iteration.
_JOINED = 4  # Iterations that share a momentum. Long paths cross the flat directions far sooner.
_ACCEPTANCE = 0.75
_SEARCH = 0.6  # In this first share of the warm-up, inputs' switches and the noise's shape stay.
_LENIENCE = 10.0  # The warm-up need not be exact, so at first it allows such a rise in energy.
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


class Chains(NamedTuple):
    """Where the chains are, and how they are tuned. Every array has a row for each."""

    point: Point
    information: Information  # The pull is for one block, at the full likelihood.
    factors: kronecker.Factors
    size: Any  # Of a leapfrog step.
    noisy: Any


class _Flight(NamedTuple):
    """A path so far, and the units in which it moves."""

    point: Point
    path: Path
    held: Any  # The entries of eta that stay where they are.
    inverse: kronecker.Factors


@compiled(vectorised=True)
def _fly(problem: DeepProblem, chains: Chains, flight: _Flight, steps: Any) -> Any:
    """Go on for this many steps. The results are the path, its end, and the weights there."""
    net, weight = problem.net, problem.blocks * problem.fraction

    def one(medians: Any, chain: Chains, own: _Flight) -> tuple[Path, Outcome, Any]:
        (pull, force, scale), noisy = chain.information, chain.noisy
        # Far from equilibrium, a force varies more than any curvature could explain. But a scale
        # that the weights follow is held by the data as firmly as they are.
        most = jnp.where(noisy, 1e4, 10) * problem.blocks * problem.rows.y.shape[1]
        landscape = Landscape(
            partial(deep_misfit, problem=problem._replace(medians=medians)),
            partial(flat_scales, net, medians),
            weight * borrowed(net, pull * jnp.where(noisy, scale, 1)),
            jnp.where(own.held, _HELD, jnp.clip(force, 4, most)),
            noisy,
            partial(kronecker.times, net, own.inverse),
        )
        path = own.path._replace(coordinates=landscape.coordinates(own.point))
        path, found = leapfrog(landscape, path, steps)
        seen = found.information._replace(pull=found.information.pull / weight)
        w = landscape.scales(found.point.eta) * found.point.z
        return path._replace(coordinates=None), found._replace(information=seen), w

    return over_chains(one)(problem.medians, chains, flight)


def _launch(rng: np.random.Generator, net: Architecture, chains: Chains, held: Any) -> _Flight:
    """The step size varies, so that no path keeps coming back to where it began."""
    inverse, root = kronecker.inverse_and_root(chains.factors)
    momentum = kronecker.times(net, root, rng.standard_normal(np.hstack(chains.point).shape))
    size = chains.size * rng.uniform(0.6, 1.2, len(momentum))
    return _Flight(chains.point, Path(None, momentum, size, 0 * size), held, inverse)


def _where(passed: np.ndarray, new: Any, old: Any) -> Any:
    return jax.tree.map(lambda a, b: np.where(passed, a.T, b.T).T, new, old)


def gradient_seconds(net: Architecture, rows: int) -> float:
    """The nominal time of one leapfrog step on one core. The formula is fixed."""
    of_row = 6e-5 * net.weights + 1e-3 * sum(net.sizes[1:])
    return 1e-6 * (12 + 6e-3 * net.weights + rows * of_row)


def _held(problem: DeepProblem, share: float) -> np.ndarray:
    """The entries of eta that stay where they are, at this share of the warm-up."""
    net, rough = problem.net, problem.medians.rough
    own = net.normals(held := np.zeros((len(rough), sum(net.counts)), bool))
    own.law[:] = own.shares[:, 0] = own.switches[:, : net.sizes[0]] = share < _SEARCH
    own.noise[:, 0] = rough * (share < _EARLY)  # The network must then fit to it.
    return held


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
    rng: np.random.Generator, chains: Chains, problem: DeepProblem, length: Length, report: Report
) -> Chains:
    net, rows, learned = problem.net, problem.rows, "noise" in problem.net.learned
    signal = float(np.average((rows.y * rows.roots.astype(float)) ** 2, weights=rows.powers))
    spread = np.ptp(np.quantile(rows.y[rows.powers > 0], [0.16, 0.84])) / 2  # Despite outliers.
    variance = np.average((float(spread) * rows.roots.astype(float)) ** 2, weights=rows.powers)
    # A given noise is approached from above, and overshot. A chain that has only the smooth part
    # of a function finds the rough part much sooner while the likelihood is too strong.
    first = 1 / max(1.0, signal / problem.medians.sigma[0] ** 2)
    shares, logs = (0, 0.3, 0.6, 0.85), np.log([first, 2, 2, 1]) * (not learned)
    for index, (share, blocks, steps) in enumerate(_stages(length, problem.blocks)):
        report(f"warm-up, {share:.0%} done")
        noise = typical_noise(net, problem.medians, chains.point.eta)
        noisy = (share > _EARLY or not learned) & (noise**2 > _NOISY * variance)
        chains = chains._replace(noisy=noisy)
        own = problem._replace(blocks=blocks, fraction=math.exp(np.interp(share, shares, logs)))
        flight = _launch(rng, net, chains, _held(problem, share))
        path, found, _ = jax.device_get(_fly(own, chains, flight, steps))
        lenience, memory = np.interp(share, (0.7, 0.85), (_LENIENCE, 1)), 0.75
        with np.errstate(all="ignore"):  # A path that overflowed is refused.
            chance = np.nan_to_num(np.exp(-np.maximum(path.rise, 0) / lenience))
            information = chains.information.blend(found.information, memory)
            factors = kronecker.blend(net, chains.factors, found.slopes, memory)
        moved = chains._replace(point=found.point, information=information, factors=factors)
        chains = _where(rng.uniform(size=len(chance)) < chance, moved, chains)
        gain = 1.0 if index < 8 else 0.3
        chains = chains._replace(size=chains.size * np.exp(gain * (chance - _ACCEPTANCE)))
    return chains


def sample(
    rng: np.random.Generator, problem: DeepProblem, chains: Chains, length: Length, report: Report
) -> DeepDraws:
    """Warm the chains up and draw. Each chain has medians of its own in `problem`.

    Each iteration's draw is the path so far, accepted or refused against the path's start. That is
    a valid move too, and costs nothing (Nishimura and Dunson, 2020).
    """
    chains, net = _warm_up(rng, chains, problem, length, report), problem.net
    joined, free = min(_JOINED, math.ceil(length.draws / 8)), _held(problem, 1)
    _, found, w = jax.device_get(_fly(problem, chains, _launch(rng, net, chains, free), 0))
    draw, kept, health = (chains.point, w, found.potential), [], 0
    for done in range(length.draws):
        report(f"{done} of {length.draws} draws")
        if done % joined == 0:
            origin, flight = draw, _launch(rng, net, chains, free)
        path, found, w = jax.device_get(_fly(problem, chains, flight, length.steps))
        flight, health = flight._replace(point=found.point, path=path), health + found.health
        passed = rng.uniform(size=len(w)) < found.chance
        draw = _where(passed, (found.point, w, found.potential), origin)
        # The step size goes on adapting, by ever less, which leaves the limit as it is.
        gain = 6 / (20 + done // joined) * ((done + 1) % joined == 0)
        size = chains.size * np.exp(gain * (found.chance - _ACCEPTANCE))
        chains = chains._replace(point=draw[0], size=size)
        if (done + 1) % length.stride == 0 or done + 1 == length.draws:
            kept.append(DeepDraws(draw[1], draw[0].eta, draw[2], health))
            health = 0
    return jax.tree.map(lambda *fields: np.stack(fields, axis=1), *kept)
