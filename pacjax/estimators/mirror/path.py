"""One chain that follows the posterior of a clipped network as the data grow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model import ensemble
from pacjax.model.activations import Activation
from pacjax.model.network import Prior
from pacjax.sampling.clipped import BLOCK, Conditions, PointLoss, Record, State, advance, draw_noise
from pacjax.sampling.settings import MAX_WIDTH

_GAIN = 0.3
_LARGEST_JUMP = 8.0  # In the amount of data. Longer jumps are bridged by tempering.
_TIMID = 0.3  # Metropolis steps below this call for NUTS.


class Tally(NamedTuple):
    r"""Data whose total loss is $\sum_{k,j} count_{kj}\, Q(response_{kj}, g(x_j))$."""

    counts: Float[np.ndarray, "kinds points"]
    responses: Float[np.ndarray, "kinds points"]


@dataclass(frozen=True)
class ClippedModel:
    """Networks clipped to `bounds`, their prior, a loss `loss(y, g)` and a temperature."""

    loss: PointLoss
    bounds: tuple[float, float]
    beta: float
    width: int
    activation: Activation
    prior: Prior

    def __post_init__(self) -> None:
        check_positive("beta", self.beta)
        check_count("width", self.width, most=MAX_WIDTH)
        if not self.bounds[0] < self.bounds[1]:
            raise UsageError(f"The bounds are {self.bounds}. Put the lower one first.")

    def values(self, hidden: np.ndarray, output: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The clipped networks at `x`. The weights' leading axes are kept."""
        flat = hidden.reshape(-1, *hidden.shape[-2:]), output.reshape(-1, self.width, 1)
        values = ensemble.evaluate(*flat, x, self.activation)
        return np.clip(values, *self.bounds).reshape(*output.shape[:-1], len(x))


class Path(NamedTuple):
    """Draws from each posterior in turn."""

    hidden: Float[np.ndarray, "... draws inputs width"]
    output: Float[np.ndarray, "... draws width"]
    evidence: Float[np.ndarray, "... draws"]
    acceptance: Float[np.ndarray, "... draws"]
    diverged: Float[np.ndarray, "... draws"]
    nuts: Float[np.ndarray, "..."]  # One where NUTS was called for.


class _Chain:
    def __init__(self, rng: np.random.Generator, model: ClippedModel, points: np.ndarray) -> None:
        self.rng, self.model, self.nuts = rng, model, False
        self.inputs = model.prior.rho1 * np.insert(points, 0, 1.0, axis=1)
        self.reference = np.full(len(points), np.mean(model.bounds))
        start = rng.standard_normal((self.inputs.shape[1] + 1, model.width))
        self.state = State(start[:-1], start[-1], *np.array([model.width, 1.0, 0.1]))

    def run(self, tally: Tally, fraction: float = 1.0, gain: float = 0.0) -> Record:
        model, weights = self.model, tally.counts * (fraction / self.model.beta)
        scales = np.float64(model.prior.rho2), np.array(model.bounds, dtype=float)
        given = Conditions(self.inputs, *scales, weights, tally.responses, self.reference)
        noise = draw_noise(self.rng, self.inputs.shape[1], model.width)
        self.state, record = advance(
            self.state, given, noise, np.float64(gain), model.loss, model.activation, self.nuts
        )
        return Record(*map(np.asarray, record))

    def warm(self, tally: Tally, fraction: float = 1.0) -> None:
        while True:
            self.reference = self.run(tally, fraction, _GAIN).values[BLOCK // 2 :].mean(axis=0)
            if self.nuts or min(float(self.state.boldness), float(self.state.refresh)) >= _TIMID:
                return
            self.nuts = True  # For good, and with a warm-up of its own.


def follow(
    rng: np.random.Generator,
    model: ClippedModel,
    points: Float[np.ndarray, "points dim"],
    lengths: Sequence[float] | np.ndarray,
    tallies: Sequence[Tally],
    warmup: int,
    draws: int,
) -> Path:
    """Sample the posterior of each tally, starting where the last one ended.

    `lengths` rise, and say how many observations each tally holds.
    """
    chain, previous, stages = _Chain(rng, model, points), 1.0, []
    for length, tally in zip(lengths, tallies, strict=True):
        jump = max(length / previous, 1.0)
        bridges = math.ceil(math.log(jump, _LARGEST_JUMP))
        with jax.enable_x64(True):
            for left in range(bridges - 1, 0, -1):
                chain.warm(tally, jump ** (-left / bridges))
            for _ in range(math.ceil(warmup / BLOCK)):
                chain.warm(tally)
            blocks = [chain.run(tally)._replace(values=[]) for _ in range(math.ceil(draws / BLOCK))]
        kept = Record(*(np.concatenate(parts)[:draws] for parts in zip(*blocks, strict=True)))
        weights = model.prior.rho1 * kept.hidden, model.prior.rho2 * kept.output
        stages.append((*weights, kept.evidence, kept.acceptance, kept.diverged, chain.nuts))
        previous = max(length, 1.0)
    return Path(*(np.array(parts, dtype=float) for parts in zip(*stages, strict=True)))
