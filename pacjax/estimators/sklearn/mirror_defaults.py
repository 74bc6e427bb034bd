"""Cheap pilot fits, from which mirror averaging takes its defaults. No theorem covers them.

A pilot is a wide network whose hidden layer is drawn from the prior and left there. Its inputs and
its scales are those that best predict held-out rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, ndtr

from pacjax.compiling import own_settings
from pacjax.estimators import screening
from pacjax.estimators.mirror.average import Prefixes
from pacjax.estimators.mirror.path import Tally
from pacjax.estimators.sklearn.choice import halves
from pacjax.model import ensemble
from pacjax.model.activations import Activation
from pacjax.sampling.clipped import PointLoss

_UNITS = 192
_ROWS = 4000  # That a pilot sees. Of two classes, each may bring half.
_RHO1 = 0.5, 1.0, 2.0, 4.0, 8.0, 16.0
_SIZES = np.geomspace(0.05, 3.0, 13)  # Of the network, over the standard deviation of y.
_LEAST_NOISE = 1e-3  # Of the variance of y. Colder chains get stuck.
_RIDGES = np.geomspace(_LEAST_NOISE / _SIZES[-1] ** 2, _SIZES[0] ** -2, 30)
_FAINT = 0.1  # The relevance of an input that a screening has passed over.
_LOGIT_SIZES = 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0
_HANDICAP = 1.5  # On the loss with fewer inputs. Idle ones harm a pilot more than a real network.
_BUMPS = 12


class Pilot(NamedTuple):
    """A pilot's choices: the constant `centre`, the scale `rho1`, and rho2 = `size` / √width."""

    centre: float
    rho1: float
    size: float
    beta: float | None  # None leaves it at the threshold.
    reach: float  # A clipping level that leaves the fit free.
    relevance: Any = 1.0  # What each input is multiplied by.

    def for_own(self, loss: PointLoss, y: np.ndarray, clip: float) -> "Pilot":
        """About the constant that is best for a user's loss, which keeps its own temperature."""

        def risk(share: float) -> float:
            return float(jnp.mean(loss(jnp.asarray(y), jnp.full(len(y), share * clip))))

        with own_settings():
            best = minimize_scalar(risk, bounds=(-1, 1), options={"xatol": 1e-12})
        return self._replace(centre=clip * float(best.x), size=min(self.size, clip), beta=None)


class Features(NamedTuple):
    """The hidden layers to choose from: one for each rho1, unless that is given."""

    activation: Activation
    rho1: float | None

    def at(
        self, x: np.ndarray, y: np.ndarray | None = None
    ) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        """Each rho1 and relevance, with the units' values in columns. `y` screens the inputs."""
        rng, choices = np.random.default_rng(0), [np.ones(x.shape[1], bool)]
        hidden = rng.standard_normal((1, x.shape[1] + 1, _UNITS))
        output = np.eye(_UNITS)[None] / math.sqrt(_UNITS)
        if y is not None and self.rho1 is None:
            choices += [screening.useful_to_trees(rng, x, y), screening.strongest_alone(rng, x, y)]
        for chosen in np.unique(choices, axis=0)[::-1]:
            relevance = np.where(chosen, chosen.mean() ** -0.5, _FAINT)
            for rho1 in _RHO1 if self.rho1 is None else [self.rho1]:
                units = ensemble.evaluate(rho1 * hidden, output, x * relevance, self.activation)
                yield rho1, relevance, units[0]


def squared_pilot(features: Features, x: np.ndarray, y: np.ndarray) -> Pilot:
    """The pilot for regression: about the mean of y, at the temperature 2σ²."""
    centre, keep, fits = float(y.mean()), _some(np.arange(len(y)), _ROWS), []
    spread = float(y.std()) or 1e-6 * (abs(centre) or 1.0)
    reach = 2 * max(float(np.abs(y - centre).max()), spread)
    own = (y[keep] - y[keep].mean()) / (y[keep].std() or 1.0)
    for rho1, relevance, units in features.at(x[keep], own):
        basis, lengths, _ = np.linalg.svd(units, full_matrices=False)
        for ridge in _RIDGES:
            shares = lengths**2 / (lengths**2 + ridge)
            errors = own - basis @ (shares * (own @ basis))
            held_out = errors / (1 - basis**2 @ shares)
            noise = max(np.mean(errors * held_out), _LEAST_NOISE)
            if (size := max(math.sqrt(noise / ridge), _SIZES[0])) <= _SIZES[-1]:
                pilot = Pilot(centre, rho1, size * spread, 2 * noise * spread**2, reach, relevance)
                fits.append((max(np.mean(held_out**2), _LEAST_NOISE), pilot))
    return _best(fits)


def _best(fits: list[tuple[float, Pilot]]) -> Pilot:
    return min(fits, key=lambda fit: fit[0] * _HANDICAP ** np.any(fit[1].relevance != 1))[1]


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:most]


def logistic_pilot(features: Features, x: np.ndarray, signs: np.ndarray) -> Pilot:
    """The pilot for the logistic loss: about the base rate's log odds, at the temperature 1."""
    keep = np.concatenate([_some(np.flatnonzero(signs == s), _ROWS // 2) for s in (-1, 1)])
    events, fits = signs[keep] > 0, []
    offset, centre = logit(events.mean()), float(logit(np.mean(signs > 0)))
    first = halves(np.random.default_rng(0), signs[keep])
    for rho1, relevance, units in features.at(x[keep], signs[keep]):
        values, vectors = np.linalg.eigh(units.T @ units)
        units = units @ vectors[:, values >= 1e-6 * values[-1]]
        paths = [_logistic_path(units[seen], events[seen], offset) for seen in (~first, first)]
        for size, *weights in zip(_LOGIT_SIZES, *paths, strict=True):
            scores = np.where(first, *(weights @ units.T))
            loss = np.logaddexp(0, -signs[keep] * (offset + scores)).sum()
            reach = min(float(np.abs(centre + scores).max()) + 4, 30.0)
            fits.append((loss, Pilot(centre, rho1, size, 1.0, reach, relevance)))
    return _best(fits)


def _logistic_path(units: np.ndarray, events: np.ndarray, offset: float) -> Iterator[np.ndarray]:
    """The weights for each size, by Newton's steps from those for the size before."""
    weights, identity = np.zeros(units.shape[1]), np.eye(units.shape[1])
    for size in _LOGIT_SIZES:
        for _ in range(3):
            chance = expit(offset + units @ weights)
            precision = (units.T * (chance * (1 - chance))) @ units + identity / size**2
            slope = (events - chance) @ units - weights / size**2
            weights = weights + np.linalg.solve(precision, slope)
        yield weights


def density_pilot(features: Features, x: np.ndarray, nodes: np.ndarray) -> Pilot:
    """The pilot for a density: about the uniform one, with counts of variance 1 on average."""
    x, fits = x[_some(np.arange(len(x)), _ROWS)], []
    for rho1, _, units in features.at(np.vstack([nodes, x])):
        even, seen = np.split(units - units[: len(nodes)].mean(axis=0), [len(nodes)])
        values, vectors = np.linalg.eigh(even.T @ even / len(nodes))
        pull = (seen := seen @ vectors).mean(axis=0)
        pull_of_others = pull**2 - seen.var(axis=0) / max(1, len(x) - 1)
        for size in _SIZES:
            totals = values + 1 / (len(x) * size**2)
            loss = np.sum(values * (pull / totals) ** 2 - 2 * pull_of_others / totals)
            peak = 1 + float(np.max(seen @ (pull / totals), initial=0.0))
            fits.append((loss, Pilot(1.0, rho1, size, 2.0, 4 * peak)))
    return _best(fits)


def margin_pilot(features: Features, x: np.ndarray, signs: np.ndarray, loss: str | None) -> Pilot:
    """The pilot for a classifier with any of the built-in losses."""
    if loss in ("squared", "soft-hinge"):
        return squared_pilot(features, x, signs)
    own, share = logistic_pilot(features, x, signs), 0.5 if loss == "exponential" else 1.0
    return own._replace(centre=share * own.centre, size=share * own.size, reach=share * own.reach)


@dataclass(frozen=True)
class Shifted:
    """A loss for the network plus a constant. The constant is data, so fits share their code."""

    loss: PointLoss

    def __call__(self, responses: Array, g: Array) -> Array:
        return self.loss(responses[:1], g[:1] + responses[1:])


def with_centre(prefixes: Prefixes, centre: float) -> Prefixes:
    """The tallies for a `Shifted` loss."""
    return lambda lengths: [
        Tally(counts, np.vstack([responses, np.full_like(responses, centre)]))
        for counts, responses in prefixes(lengths)
    ]


class Marginal(NamedTuple):
    """A law on [-1, 1]: a uniform part, and normal bumps that are folded back at the ends."""

    weights: np.ndarray = np.ones(1)  # The uniform part's is the first.
    means: np.ndarray = np.empty(0)
    spreads: np.ndarray = np.empty(0)

    @classmethod
    def of(cls, column: np.ndarray, finest: float) -> "Marginal":
        """Add bumps, none narrower than `finest`, while the BIC falls."""
        column, law = column[_some(np.arange(len(column)), _ROWS)], cls()
        fits = [(len(column) * math.log(2), law)]
        while len(fits) <= _BUMPS and min(cost for cost, _ in fits[-2:]) <= min(c for c, _ in fits):
            law = law._grown(column, finest)
            for _ in range(30):
                law = law._improved(column, finest)
            penalty = 1.5 * len(law.means) * math.log(len(column) + 1)
            fits.append((penalty - np.log(law.density(column)).sum(), law))
        return min(fits, key=lambda fit: fit[0])[1]

    def _scores(self, column: np.ndarray) -> np.ndarray:
        """Of shape (3, bumps, points): each point, and its images in the two ends."""
        images = np.stack([column, -2 - column, 2 - column])[:, None]
        return np.asarray((images - self.means[:, None]) / self.spreads[:, None])

    def _bumps(self, scores: np.ndarray) -> np.ndarray:
        heights = self.weights[1:] / self.spreads / math.sqrt(2 * math.pi)
        return np.asarray(heights[:, None] * np.exp(-np.minimum(scores**2, 200) / 2))

    def _grown(self, column: np.ndarray, finest: float) -> "Marginal":
        """With one more bump: the best of those that span a run of the sorted points."""
        runs = [(k / parts, (k + 1) / parts) for parts in (1, 2, 4, 8, 32) for k in range(parts)]
        (low, high), shares = np.quantile(column, runs).T, np.ptp(runs, axis=1) / 2
        new = Marginal(np.append(0, shares), (low + high) / 2, np.clip((high - low) / 3, finest, 1))
        mixed = np.outer(1 - shares, self.density(column)) + new._bumps(new._scores(column)).sum(0)
        k = np.argmax(np.log(mixed).sum(axis=1))
        old = self._replace(weights=(1 - shares[k]) * self.weights)
        return Marginal(*map(np.append, old, (shares[k], new.means[k], new.spreads[k])))

    def _improved(self, column: np.ndarray, finest: float) -> "Marginal":
        """One step of EM. Each part is given half a row more, so that none vanishes."""
        bumps = self._bumps(scores := self._scores(column))
        total = self.weights[0] / 2 + bumps.sum(axis=(0, 1))
        count, first, second = (np.sum(bumps / total * scores**k, axis=(0, 2)) for k in range(3))
        shift, square = first / (count + 0.5), (second + 0.5) / (count + 0.5)
        spreads = np.clip(self.spreads * np.sqrt(square - shift**2), finest, 1.0)
        counts = np.append(np.sum(self.weights[0] / 2 / total), count) + 0.5
        return Marginal(counts / counts.sum(), self.means + self.spreads * shift, spreads)

    def density(self, column: np.ndarray) -> np.ndarray:
        """The slope of `mass`."""
        return np.asarray(self.weights[0] / 2 + self._bumps(self._scores(column)).sum(axis=(0, 1)))

    def mass(self, column: np.ndarray) -> np.ndarray:
        """Below each value. The total is a little under one if a bump is wide."""
        own, left, right = ndtr(self._scores(column))
        top = ndtr((3 - self.means) / self.spreads)[:, None]
        bumps = self.weights[1:] @ (own - left + top - right)
        return np.asarray(self.weights[0] * (column + 1) / 2 + bumps)


class Stretch(NamedTuple):
    """A map of the cube [-1, 1]^dim onto itself, which spreads each column of the data evenly."""

    marginals: list[Marginal]

    def apply(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The images of the points, and the factor by which volume grows at each."""
        images, growth = np.empty_like(x), np.ones(len(x))
        for j, law in enumerate(self.marginals):
            scale = 2 / law.mass(np.ones(1))
            images[:, j] = scale * law.mass(x[:, j]) - 1
            growth *= scale * law.density(x[:, j])
        return images, growth


def spread_out(rng: np.random.Generator, x: np.ndarray) -> tuple[Stretch, np.ndarray]:
    """The stretch for points of the cube, and their images.

    Each value first moves within its rounding interval, or ties would pass for narrow peaks.
    """
    gaps = [np.diff(np.unique(column.round(12))) for column in x.T]
    steps = np.array([np.quantile(gap, 0.25) if len(gap) else 1e-3 for gap in gaps])
    x = x + steps * rng.uniform(-0.5, 0.5, x.shape)
    x = 2 * np.clip(x, -1, 1) - x
    stretch = Stretch([Marginal.of(c, step / 2) for c, step in zip(x.T, steps, strict=True)])
    return stretch, stretch.apply(x)[0]
