"""Weigh a few plain models by their squared error on rows that they have not seen."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from pacjax.estimators.deep_gibbs import fit_deep
from pacjax.model import deep
from pacjax.sampling.deep_chains import Length
from pacjax.sampling.deep_potentials import Rows
from pacjax.sampling.progress import Report

MODELS = "heavy", "light", "warm", "rough"
_TEMPERATURE = 4.0  # Of the weights, in variances of the noise: the paper's for normal noise.
_PREFERENCE = 4.0  # In the logarithm of the prior. The light and the warm model share it.
_LIGHT_TAILS = 9.0  # Errors with a larger kurtosis shift the prior towards the warm model.
_LUCK = 1 / 40  # On exact data, the luck of short chains makes a trial worth at most 40 rows.
_LEAST_NOISE = 0.5  # Of the standard deviation of y, where the inputs explain nothing.


def plain_models(usual: deep.Medians) -> list[deep.Medians]:
    """They share one network and its prior, and are in the order of `MODELS`."""
    return [
        usual._replace(freedom=2.0),  # It is hardly moved by far rows.
        usual._replace(freedom=100.0, uneven=0.6),  # It takes every row seriously.
        usual._replace(freedom=30.0, power=0.5, floor=usual.sigma / 3),  # It follows less noise.
        usual._replace(freedom=30.0, rough=True),  # It finds fast waves and narrow peaks.
    ]


def halves(rng: np.random.Generator, y: np.ndarray) -> np.ndarray:
    """Marks a random half of the rows. Rare responses are shared evenly between the halves."""
    ranks = np.argsort(np.lexsort([rng.uniform(size=len(y)), y]))
    return np.asarray(ranks % 2 == rng.integers(2, size=len(y))[ranks // 2])


class Trial(NamedTuple):
    """Short fits of every model to each half of the rows."""

    held_out: np.ndarray  # By model and row: the mean that the other half predicts.
    moments: np.ndarray  # Likewise, what `DeepPosterior.moments` gives.
    robust: np.ndarray  # For each row, the nearer of the two fits with heavy tails.

    @classmethod
    def run(
        cls,
        rng: np.random.Generator,
        rows: Rows,
        net: deep.Architecture,
        models: list[deep.Medians],
        length: Length,
        room: int,
        report: Report,
    ) -> "Trial":
        """`room` is as for `fit_deep`. A single row stands in both halves."""
        first, means, moments = halves(rng, rows.y), [], []
        for seen in (first, ~first):
            own = Rows(*(each[seen | (len(seen) == 1)] for each in rows))
            posterior = fit_deep(rng, own, net, models, length, report, room)
            moments.append(posterior.moments(rows.x))
            centres, _, sigmas = moments[-1]
            weights = rows.weights * (seen | (len(seen) == 1))
            skew = (rows.y - centres) @ weights / (sigmas @ weights)
            means.append(centres + skew[:, None] * sigmas)
        robust = [each[0, 0] for each in moments]
        nearer = np.choose(np.abs(rows.y - robust).argmin(axis=0), robust)
        return cls(np.where(first, *means[::-1]), np.where(first, *moments[::-1]), nearer)

    def _noisiness(self, rows: Rows) -> tuple[float, float]:
        """2u - 1, where the best model leaves the share u of y unexplained; and y's variance."""
        variance = float(np.cov(rows.y, aweights=rows.weights, ddof=0)) + 1e-100
        unexplained = np.average((rows.y - self.held_out) ** 2, 1, rows.weights).min() / variance
        return min(2 * unexplained - 1, 1), variance

    def restrained(
        self, rows: Rows, models: list[deep.Medians]
    ) -> tuple[list[deep.Medians], np.ndarray]:
        """The models and their `moments`, warmer and noisier if none explained half of y.

        On tied responses, a long chain would otherwise shrink the noise and pass through every row.
        With heavy tails it passes through the ties alone, which does no harm.
        """
        noisiness, variance = self._noisiness(rows)
        caution, (heavy, *rest) = max(noisiness, 0), models
        floor, power = _LEAST_NOISE * caution * np.sqrt(variance), 1 - caution / 2
        rest = [m._replace(floor=max(m.floor, floor), power=min(m.power, power)) for m in rest]
        sigmas = np.maximum(self.moments[2], [[m.floor] for m in (heavy, *rest)])
        return [heavy, *rest], np.array([*self.moments[:2], sigmas])

    def share_out(self, rows: Rows, chains: int) -> np.ndarray:
        """The model of each chain, by exponential weights such as networks get in the paper.

        Given long chains, the light model gains more than a short trial shows, but it also overfits
        more. So the prior favours it if half of y is explained and few errors are far out. As
        either ceases to hold, the prior shifts to the warm model.
        """
        noisiness, _ = self._noisiness(rows)
        losses = (squares := ((rows.y - self.held_out) * rows.roots) ** 2 + 1e-100) @ rows.powers
        losses, best = losses / losses.min(), squares[losses.argmin()] / losses.min()
        kurtosis = (count := rows.powers.sum()) * (best**2 @ rows.powers)
        safety = min(1, 1 - noisiness) * min(1, _LIGHT_TAILS / kurtosis)
        # If a few rows make up the loss, it says as little as fewer normal errors would.
        effective_rows = 1 / (max(1, kurtosis / 3) / count + max(-noisiness, 0) * _LUCK)
        prior = _PREFERENCE * np.array([0, safety, 1 - safety, 0])
        shares = softmax(prior - losses * effective_rows / _TEMPERATURE)
        claims = shares[:, None] / (np.arange(chains) + 0.5)  # Sainte-Laguë's rule for seats.
        return np.sort(np.argsort(-claims, axis=None)[:chains] // chains)
