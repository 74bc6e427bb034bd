"""The model of a curve of log errors: a line, plus a transient that dies away, plus noise.

The transient and the noise are each normal, with one of a few covariances and one of many sizes.
Each choice is a normal linear model, so the posterior is a finite mixture. The line has a flat
prior, and the theory is never looked at. `prior.py` lists the choices.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from pacjax.rates import prior
from pacjax.rates.line import Series
from pacjax.rates.prior import AMPLITUDES, SIGMAS

_DRAWS = 2048
_UNFINISHED = 0.2  # What a crossing still adds to the log error at the last size.
# A lattice stands in for random numbers, so that the same table always gives the same result.
UNIFORMS, _OTHERS = (0.5 + np.outer([(5**0.5 - 1) / 2, 2**0.5], np.arange(_DRAWS))) % 1
_RATIOS, _RATIO_OF = np.unique((AMPLITUDES[:, None] / SIGMAS).astype("f"), return_inverse=True)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Given one or more readings of a series.

    Attributes:
        responses: A row for each reading, such as the log of the errors less one floor.
        stretches: The derivative of each response by its log error, which magnifies the noise.
        chances: In proportion to the prior probability of each reading.
        floored: Whether a floor was taken out, so that what is left must fall.
    """

    series: Series
    responses: np.ndarray
    stretches: np.ndarray
    chances: np.ndarray
    floored: Any = False

    @cached_property
    def _line(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the least-squares slope and height, and a basis of the residuals."""
        design = np.vander(self.series.x - self.series.x.mean(), 2)
        return np.linalg.pinv(design), np.linalg.svd(design).U[:, 2:]

    @cached_property
    def _prior(self) -> prior.Choices:
        return prior.choices(self.series, np.zeros(0))

    @cached_property
    def weights(self) -> np.ndarray:
        """The probabilities, by reading, kind of noise, transient, amplitude and σ.

        The residuals have the covariance σ²N + a²K. In axes that make N and K both diagonal, their
        density is cheap for all sizes at once.
        """
        own, basis = self._prior, self._line[1]
        stretched = self.stretches[:, None, :, None] * basis
        roots = np.linalg.qr(np.linalg.cholesky(own.noises).mT @ stretched).R.mT
        whiten = (np.linalg.inv(roots) @ basis.T)[:, :, None]
        variances, axes = np.linalg.eigh(whiten @ own.covariances @ whiten.mT)
        residuals = axes.mT @ whiten @ (self.responses[:, None, None] - own.means)[..., None]
        spreads = 1 + np.maximum(variances, 0)[..., None] * _RATIOS.astype(float) ** 2
        volume, misfit = np.log(spreads).sum(-2), (residuals**2 / spreads).sum(-2)
        if self.floored:
            volume -= 2 * np.log(self._falling(axes.mT @ whiten, residuals / spreads))
        volume += 2 * np.log(np.abs(np.linalg.diagonal(roots))).sum(-1)[..., None, None]
        volume -= 2 * (np.log(self.stretches).sum(-1) + np.log(self.chances))[:, None, None, None]
        logs = -(volume[..., _RATIO_OF] + misfit[..., _RATIO_OF] / SIGMAS**2) / 2
        logs += np.log(own.chances + 1e-300) - basis.shape[1] * np.log(SIGMAS)
        weights = np.exp(np.maximum(logs - logs.max(), -99))  # Underflow is slow.
        return np.asarray(weights / weights.sum())

    def _falling(self, axes: np.ndarray, solved: np.ndarray) -> np.ndarray:
        """A prior weight against limits that are much flatter than the line.

        Without it, too low a floor would fit as well, with the rest of the floor as the limit.
        """
        own, line = self._prior, self._line[0][0]
        noise = self.stretches[:, None] * np.einsum(
            "nij,rj->rni", own.noises, self.stretches * line
        )
        pulls = axes @ (own.covariances @ line)[..., None], axes @ noise[:, :, None, :, None]
        of_transient, of_noise = (np.sum(each * solved, axis=-2) for each in pulls)
        plain = (self.responses @ line)[:, None, None, None]
        limit = plain - (own.means @ line)[:, None] - _RATIOS**2 * of_transient - of_noise
        return np.asarray(np.clip(limit / np.minimum(plain, -1e-9), 1e-4, 1) ** 4)

    def chance(self, family: str, least: float = 0.0) -> float:
        """That the transient is of this family, with at least this amplitude."""
        own = self.weights.sum((0, 1, 4))[self._prior.families == family]
        return float(own[:, least <= AMPLITUDES].sum())

    def slopes_past_a_crossing(self) -> np.ndarray:
        """The limits of unfinished crossings that the data have left at least half as likely."""
        own, likeliest = self._prior, self.weights.sum((1, 2, 3, 4)).argmax()
        kept = self.weights[:, :, :, 0].sum((0, 1, 3)) > own.chances[:, :, 0].sum((0, 2)) / 2
        kept &= np.abs(own.means[:, -1]) > _UNFINISHED
        return np.asarray((self.responses[likeliest] - own.means[kept]) @ self._line[0][0])

    @cached_property
    def _drawn(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The distinct choices of a systematic sample, and which of them each draw has."""
        picks = np.searchsorted(np.cumsum(self.weights), (np.arange(_DRAWS) + 0.5) / _DRAWS)
        distinct, own = np.unique(picks, return_inverse=True)
        return np.unravel_index(distinct, self.weights.shape), own

    @property
    def readings(self) -> np.ndarray:
        """That of each draw."""
        return np.asarray(self._drawn[0][0][self._drawn[1]])

    def draws(self, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Draws of the slope and of the response at each `new` x, and of the noise there."""
        (reading, noise, transient, amplitude, sigma), drawn = self._drawn
        (fit, basis), own, count = self._line, prior.choices(self.series, new), 1 + len(new)
        line = np.vstack([[1, 0], np.vander(new - self.series.x.mean(), 2)]) @ fit
        # As sums of the random terms: what the line gets wrong, the new noise, and the residuals.
        seen, wanted = np.vstack([-line, 0 * line, basis.T]), 2 * count
        sums, others = (
            np.hstack([seen, np.eye(len(seen), count, -first)[:, 1:]]) for first in (0, count)
        )
        others = (
            others * np.pad(self.stretches, ((0, 0), (0, len(new))), constant_values=1)[:, None]
        )
        of_noise = (others[:, None] @ own.noises @ others[:, None].mT)[reading, noise]
        of_transient = (sums @ own.covariances @ sums.T)[transient]
        both = (SIGMAS[sigma] ** 2 * of_noise.T + AMPLITUDES[amplitude] ** 2 * of_transient.T).T
        gain = np.linalg.solve(both[:, wanted:, wanted:], both[:, wanted:, :wanted])
        response, expected = self.responses[reading], (own.means @ sums.T)[transient]
        surprise = response @ basis - expected[:, wanted:]
        mean = expected[:, :wanted] - response @ seen[:wanted].T + (surprise[:, None] @ gain)[:, 0]
        left = both[:, :wanted, :wanted] - both[:, :wanted, wanted:] @ gain
        first, second = np.split(np.linalg.diagonal(left).clip(1e-30)[drawn] ** 0.5, 2, axis=1)
        along = (np.linalg.diagonal(left, offset=count)[drawn] / first).clip(-second, second)
        one, other = ndtri([UNIFORMS, _OTHERS])[..., None]
        scatter = along * one + np.sqrt(second**2 - along**2) * other
        return mean[drawn, :count] + first * one, mean[drawn, count:] + scatter
