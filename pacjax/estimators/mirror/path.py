"""Chains that follow the posterior of a clipped network as the data grow."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Real

from pacjax.compiling import own_settings
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.limits import MAX_WIDTH
from pacjax.model import ensemble
from pacjax.model.activations import Activation
from pacjax.model.network import Prior, check_papers
from pacjax.sampling.chains import run_chains
from pacjax.sampling.clipped import (
    BLOCK,
    ClippedKernel,
    Conditions,
    PointLoss,
    Prefix,
    Record,
    State,
)
from pacjax.sampling.progress import Report, silent

_GAIN = 0.3
_LARGEST_JUMP = 8.0  # In the amount of data. Longer jumps are bridged by tempering.
_TIMID = 0.3  # Metropolis steps below this call for NUTS.


class Tally(NamedTuple):
    r"""Data whose total loss is $\sum_{k,j} count_{kj}\, Q(response_{kj}, g(x_j))$."""

    counts: Float[np.ndarray, "*chains kinds points"]
    responses: Float[np.ndarray, "*chains kinds points"]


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
        check_papers(self.prior)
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


class _Chains:
    """They visit prefixes of their own, and share only the choice of moves, made in warm-ups."""

    def __init__(
        self,
        rng: np.random.Generator,
        model: ClippedModel,
        points: np.ndarray,
        count: int,
        batching: str | None,
        gradients: bool,
    ) -> None:
        self.timid = _TIMID if gradients else 0.0
        self.rng, self.model, self.batching, self.nuts = rng, model, batching, False
        self.inputs = model.prior.rho1 * np.insert(points, 0, 1.0, axis=1)
        self.reference = np.full((count, len(points)), np.mean(model.bounds))
        start = rng.standard_normal((count, self.inputs.shape[1] + 1, model.width))
        sizes = np.outer([model.width, 1.0, 0.1], np.ones(count))
        self.state = State(start[:, :-1], start[:, -1], *sizes)

    def run(self, tally: Tally, gain: float = 0.0) -> Record:
        model, weights = self.model, tally.counts / self.model.beta
        scales = np.float64(model.prior.rho2), np.array(model.bounds, dtype=float)
        given = Conditions(self.inputs, *scales, np.float64(gain))
        kernel, how = ClippedKernel(model.loss, model.activation, self.nuts), np.ones(BLOCK, int)
        chains = self.state, Prefix(weights, tally.responses, self.reference)
        (self.state, _), record = run_chains(self.rng, kernel, chains, given, how, self.batching)
        return record

    def warm(self, tally: Tally) -> None:
        while True:
            self.reference = self.run(tally, _GAIN).values[:, BLOCK // 2 :].mean(axis=1)
            if self.nuts or np.min([self.state.boldness, self.state.refresh]) >= self.timid:
                return
            self.nuts = True  # For good, and with a warm-up of its own.


def follow(
    rng: np.random.Generator,
    model: ClippedModel,
    points: Float[np.ndarray, "points dim"],
    lengths: Real[np.ndarray, "chains stages"],
    tallies: Mapping[Any, Tally],
    warmup: int,
    draws: int,
    batching: str | None = None,
    report: Report = silent,
    gradients: bool = True,
) -> Path:
    """Each chain samples the posterior of each of its prefixes, starting where the last one ended.

    `lengths` rise, and `tallies` has the data of each length.
    """
    chains, previous = _Chains(rng, model, points, len(lengths), batching, gradients), 1.0
    stages: list[tuple] = []
    for length in lengths.T:
        report(f"{draws} draws a prefix, {len(stages)} of {lengths.shape[1]} prefixes")
        tally = Tally(*map(np.stack, zip(*(tallies[each] for each in length), strict=True)))
        jump = np.maximum(length / previous, 1.0)[:, None, None]
        bridges = math.ceil(math.log(jump.max(), _LARGEST_JUMP))
        with own_settings():
            for left in range(bridges - 1, 0, -1):
                chains.warm(tally._replace(counts=tally.counts * jump ** (-left / bridges)))
            for _ in range(math.ceil(warmup / BLOCK)):
                chains.warm(tally)
            blocks = [
                chains.run(tally)._replace(values=np.empty((len(lengths), 0)))
                for _ in range(math.ceil(draws / BLOCK))
            ]
        kept = Record(*(np.concatenate(parts, 1)[:, :draws] for parts in zip(*blocks, strict=True)))
        weights = model.prior.rho1 * kept.hidden, model.prior.rho2 * kept.output
        nuts = np.full(len(lengths), chains.nuts)
        stages.append((*weights, kept.evidence, kept.acceptance, kept.diverged, nuts))
        previous = np.maximum(length, 1.0)
    return Path(*(np.stack(parts, axis=1).astype(float) for parts in zip(*stages, strict=True)))
