r"""The three problems of sections 4.2 to 4.4, with covariates drawn from a grid.

A problem turns a function of the target class into $f_P$, gives the law of one observation as a
`Tally` of probabilities, and simulates the tallies of growing prefixes without drawing the rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.compiling import compiled, own_settings
from pacjax.estimators.mirror import losses
from pacjax.estimators.mirror.path import Tally
from pacjax.model.observations import midpoint_grid
from pacjax.sampling.clipped import PointLoss
from pacjax.simulation.noise import NoiseLaw
from pacjax.theory import mirror_temperatures as temperatures

REACH = 0.9  # The functions that a problem is given lie within this of zero.


def design_masses(design: str, x: np.ndarray) -> np.ndarray:
    """The law of a covariate on the grid `x` in [0, 1]: "skewed" is ten times denser at 1."""
    masses = np.ones(len(x)) if design == "uniform" else 1 + 9 * x**2
    return np.asarray(masses / masses.sum())


def _running_counts(
    rng: np.random.Generator, chances: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    steps = rng.multinomial(np.diff(lengths, prepend=0), chances.ravel())
    return np.cumsum(steps, axis=0, dtype=float).reshape(-1, *chances.shape)


@dataclass(frozen=True)
class Regression:
    """Noise about a function in [-1, 1]."""

    noise: float = 1.0
    errors: NoiseLaw = NoiseLaw.get()
    bounds = (-1.0, 1.0)
    curvature = 2.0
    loss = staticmethod(losses.squared_error)

    @property
    def threshold(self) -> float:
        """The least temperature that is known to give (1), or for another law the Gaussian one."""
        law = self.errors.name if self.errors.traits.tempered else "gaussian"
        return temperatures.regression_temperature(self.bounds[1], self.noise, law)

    def truth(self, profile: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The regression function."""
        return profile

    def law(self, truth: np.ndarray, mu: np.ndarray) -> Tally:
        """The noise only adds a constant to the mean loss."""
        return Tally(mu[None], truth[None])

    def simulate(
        self, rng: np.random.Generator, law: Tally, lengths: np.ndarray
    ) -> Iterator[Tally]:
        """Counts and mean responses."""
        counts = _running_counts(rng, law.counts, lengths)
        points, added = midpoint_grid(counts.shape[-1], 1), np.diff(counts, axis=0, prepend=0)
        errors = self.noise * added * [[self.errors.means(points, new[0], rng)] for new in added]
        return map(Tally, counts, law.responses + errors.cumsum(axis=0) / np.maximum(counts, 1))

    def outcomes(self, law: Tally) -> Iterator[tuple[float, Tally]]:
        """A finite list of observations with their chances: here the noise is Rademacher's."""
        for at, chance in zip(np.eye(law.counts.size), law.counts[0], strict=True):
            for error in (-self.noise, self.noise):
                yield chance / 2, Tally(at[None], law.responses + error)

    def errors_in(self, tally: Tally, truth: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The error of the pointwise estimate of $f_P$, to first order, times the rows."""
        return np.asarray(tally.counts[0] * (tally.responses[0] - truth) / mu)


def _loss_about_one(kind: Array, g: Array) -> Array:
    return losses.density_loss(kind, 1 + g)


@dataclass(frozen=True)
class Density:
    r"""A density in [0, 2] with respect to $\mu$, which is `base` plus the function estimated.

    With a base of 0, half of the prior lies in the clipped region, where chains stick.
    """

    base: int = 0
    noise = 1.0
    curvature = 2.0
    threshold = temperatures.density_temperature(2.0)

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0 - self.base, 2.0 - self.base

    @property
    def loss(self) -> PointLoss:
        return _loss_about_one if self.base else losses.density_loss

    def truth(self, profile: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The density is one plus the centred profile, shrunk if it would leave the range."""
        centred = profile - mu @ profile
        return np.asarray(1 - self.base + centred / max(1.0, np.abs(centred).max() / REACH))

    def law(self, truth: np.ndarray, mu: np.ndarray) -> Tally:
        """The first row integrates the square, and the second holds the observations."""
        kinds = np.outer([losses.NODE, losses.OBSERVED], np.ones(len(mu)))
        return Tally(np.stack([mu, mu * (self.base + truth)]), kinds)

    def simulate(
        self, rng: np.random.Generator, law: Tally, lengths: np.ndarray
    ) -> Iterator[Tally]:
        """Histograms."""
        for counts in _running_counts(rng, law.counts[1], lengths):
            yield Tally(np.stack([counts.sum() * law.counts[0], counts]), law.responses)

    def outcomes(self, law: Tally) -> Iterator[tuple[float, Tally]]:
        for at, chance in zip(np.eye(law.counts.shape[1]), law.counts[1], strict=True):
            yield chance, Tally(np.stack([law.counts[0], at]), law.responses)

    def errors_in(self, tally: Tally, truth: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """As for regression."""
        return np.asarray((tally.counts[1] - tally.counts[0] * (self.base + truth)) / mu)


@dataclass(frozen=True)
class Classification:
    """Labels whose best score, for the loss `margin`, is the given function."""

    margin: str

    @property
    def noise(self) -> float:
        r"""The $\sigma$ at which a response says as much about a small score as a label does."""
        return 2.0 if self.margin == "logistic" else 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        """On [-1, 1] the soft hinge would be the squared loss again, so it gets more room."""
        return (-1.5, 1.5) if self.margin == "soft-hinge" else (-1.0, 1.0)

    @property
    def curvature(self) -> float:
        """The largest second derivative of the loss."""
        return temperatures.classification_curvature(self.margin, self.bounds[1])

    @property
    def threshold(self) -> float:
        """The least temperature that is known to give (1)."""
        return temperatures.classification_temperature(self.margin, self.bounds[1])

    @property
    def loss(self) -> PointLoss:
        return losses.MARGINS[self.margin].function

    def truth(self, profile: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The best score."""
        return profile

    def law(self, truth: np.ndarray, mu: np.ndarray) -> Tally:
        """A row for each label."""
        chance = losses.MARGINS[self.margin].probability(truth)
        return Tally(mu * np.stack([1 - chance, chance]), np.outer([-1, 1], np.ones(len(mu))))

    def simulate(
        self, rng: np.random.Generator, law: Tally, lengths: np.ndarray
    ) -> Iterator[Tally]:
        """The counts of each label."""
        return (Tally(c, law.responses) for c in _running_counts(rng, law.counts, lengths))

    def outcomes(self, law: Tally) -> Iterator[tuple[float, Tally]]:
        for at, chance in zip(np.eye(law.counts.size), law.counts.ravel(), strict=True):
            yield chance, Tally(at.reshape(law.counts.shape), law.responses)

    def errors_in(self, tally: Tally, truth: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """As for regression. The chance of a label is linearised in the score."""
        step, probability = 1e-5, losses.MARGINS[self.margin].probability
        below, chance, above = probability(truth + np.array([[-step], [0], [step]]))
        surplus = tally.counts[1] - chance * tally.counts.sum(axis=0)
        return np.asarray(surplus * 2 * step / (mu * (above - below)))


Problem = Regression | Density | Classification


def get_problem(name: str, noise: float | None = None, errors: NoiseLaw | None = None) -> Problem:
    """By "regression", "density" or the name of a classification loss."""
    if name == "regression":
        return Regression(noise or 1.0, NoiseLaw.get(errors))
    return Density() if name == "density" else Classification(name)


@compiled("loss")
def _totals(loss: PointLoss, tally: Tally, values: Array) -> Array:
    return jnp.sum(tally.counts * loss(jnp.asarray(tally.responses), values[:, None]), axis=(1, 2))


def total_loss(problem: Problem, tally: Tally, values: np.ndarray) -> np.ndarray:
    """Of each function, whose values on the grid lie along the last axis."""
    rows = values.reshape(-1, values.shape[-1])
    padded = np.resize(rows, (16 ** math.ceil(math.log(len(rows) + 1, 16)), rows.shape[1]))
    with own_settings():  # Few lengths, so few compilations.
        totals = np.asarray(_totals(problem.loss, tally, padded))
    return totals[: len(rows)].reshape(values.shape[:-1])


def excess_risk(
    problem: Problem, truth: np.ndarray, mu: np.ndarray, values: np.ndarray
) -> np.ndarray:
    r"""The loss $\ell(g, f_P)$ of the paper: the squared $L_2(\mu)$ error, or excess Φ-risk."""
    law = problem.law(truth, mu)
    return np.asarray(total_loss(problem, law, values) - total_loss(problem, law, truth))
