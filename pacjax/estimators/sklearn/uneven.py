"""A deep fit with a learned noise, whose mean and law are read from its errors."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.interpolate import make_interp_spline
from scipy.special import ndtr, ndtri

from pacjax.arrays import chunks
from pacjax.estimators.deep_gibbs import DeepPosterior
from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.scaling import Scaling
from pacjax.sampling.deep_potentials import Rows
from pacjax.sampling.diagnostics import Diagnostics

_KNOTS = ndtri(0.95) / 3 * np.arange(-6, 7)
_IMAGINED = 8  # Normal errors that are added to the real ones, for very small tables.
_EVENNESS = 0.0, 0.01, 0.06, 0.2, 0.5, 0.95
_MOST_LEVERAGE = 0.75
_SHARES = np.array([2, 1]) / 3  # Of the trial's errors and of the fit's own, in the law.


class ErrorLaw(NamedTuple):
    """A law for which asinh(error) is a rising, piecewise linear function of a standard normal."""

    scores: np.ndarray  # Of the normal variable, at the knots.
    values: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray, counts: np.ndarray) -> "ErrorLaw":
        """The knots are quantiles, as far out as there are errors.

        Given the trial's errors and the fit's own, each knot is a weighted mean of their two
        quantiles, or the fit's own where that is further out.
        """
        imagined = ndtri((np.arange(_IMAGINED) + 0.5) / _IMAGINED)
        counts = np.r_[counts, np.ones(_IMAGINED)]
        scores, knots = _KNOTS[ndtr(-np.abs(_KNOTS)) > 1 / counts.sum()], []
        for errors in (np.r_[each, imagined] for each in np.atleast_2d(samples)):
            own = counts[order := np.argsort(errors)]
            chances = (np.cumsum(own) + (1 - own) / 2) / (own.sum() + 1)
            knots.append(np.interp(ndtr(scores), chances, errors[order]))
        both = np.average(np.arcsinh(knots), 0, _SHARES[: len(knots)]), np.arcsinh(knots[-1])
        values = np.where(scores < 0, np.minimum(*both), np.maximum(*both)) + 1e-6 * scores
        # Beyond the errors seen, neither tail is lighter than the law is as a whole.
        slopes = np.maximum(
            np.diff(values)[[0, -1]] / np.diff(_KNOTS)[0], values.std() / scores.std()
        )
        ends = values[[0, -1]] + [-1, 1] * slopes
        return cls(np.r_[scores[0] - 1, scores, scores[-1] + 1], np.r_[ends[0], values, ends[1]])

    def quantile(self, chance: Any) -> np.ndarray:
        return np.asarray(np.sinh(make_interp_spline(*self, k=1)(ndtri(chance))))

    def log_density(self, errors: np.ndarray) -> np.ndarray:
        score, values = make_interp_spline(self.values, self.scores, k=1), np.arcsinh(errors)
        slopes = score(values, nu=1) / np.hypot(1, errors)
        return np.asarray(stats.norm.logpdf(score(values)) + np.log(slopes))


def _pooled(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the squared scale of a new response, from `DeepPosterior.moments`."""
    means, variances, sigmas = moments
    noise = np.exp(2 * np.log(sigmas).mean(axis=0))
    return means.mean(axis=0), means.var(axis=0) + variances.mean(axis=0) + noise


def _evened(squares: np.ndarray, mean: Any, evenness: float) -> np.ndarray:
    """Among ties a scale can shrink to nothing, so its square is drawn towards the mean."""
    return np.asarray(np.sqrt((1 - evenness) * squares + evenness * mean))


@dataclass(frozen=True)
class UnevenFit(Fitted):
    """A new response is the networks' mean, plus a scale that varies with x times an error.

    Attributes:
        evenness: The share of the squared scale that is replaced by its mean over the rows.
        mean_square: That mean.
        stretch: The ratio of the errors' standard deviation to that scale.
        common: The values that y takes again and again.
    """

    posterior: DeepPosterior
    errors: ErrorLaw
    evenness: float
    mean_square: float
    stretch: float
    common: np.ndarray

    def _place(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the scale, as columns."""
        centres, squares = _pooled(self.posterior.moments(points))
        return centres[:, None], _evened(squares, self.mean_square, self.evenness)[:, None]

    def response_spread(self, points: np.ndarray) -> np.ndarray:
        return np.maximum(self.stretch * self._place(points)[1], self.posterior.std(points))

    def response_quantile(self, chance: float, points: np.ndarray) -> np.ndarray:
        """Among ties no end has the right chance, so it moves out to take the next one in."""
        (centres, scales), side = self._place(points), np.sign(chance - 0.5)
        ends = centres + scales * self.errors.quantile(chance)
        gaps = side * (self.common - ends) + 1e-9 * scales
        return np.asarray(ends + side * np.where(gaps < scales, gaps, 0).max(1, initial=0)[:, None])

    def log_density(self, points: np.ndarray, y: np.ndarray) -> np.ndarray:
        centres, scales = self._place(points)
        return np.asarray(self.errors.log_density((y - centres) / scales) - np.log(scales))[:, 0]

    def log_likelihood(self, points: np.ndarray, y: np.ndarray, roots: np.ndarray) -> np.ndarray:
        centres, sigmas = self.posterior.evaluate(points)
        powers = np.reshape([each.power for each in self.posterior.medians], (-1, 1, 1))
        law = stats.t(self.posterior.freedom[..., None], centres, sigmas / roots.T)
        return np.asarray(powers * law.logpdf(y.T))


def _left_out(rows: Rows, moments: np.ndarray) -> np.ndarray:
    """What each chain's moments would be without the row, if its posterior were normal."""
    means, variances, sigmas = moments
    rest = 1 - np.minimum(variances * (rows.roots / sigmas) ** 2, _MOST_LEVERAGE)
    return np.array([rows.y - (rows.y - means) / rest, variances / rest, sigmas])


def _error_law(
    rows: Rows, held_out: np.ndarray, own: np.ndarray
) -> tuple[ErrorLaw, float, float, float]:
    """The `errors`, `evenness`, `mean_square` and `stretch` of an `UnevenFit`.

    The errors of the trial's short chains tend to be too large. The fit's own are too small, as it
    has seen the rows. So the two are averaged, and the fit's own are the least that is allowed.
    """
    centres, squares = np.stack([_pooled(held_out), _pooled(_left_out(rows, own))], axis=1)
    errors = (rows.y - centres) * rows.roots
    mean = partial(np.average, axis=-1, weights=rows.powers)
    scales = partial(_evened, squares, mean(squares)[:, None])

    def pinball_loss(evenness: float) -> float:
        scale, chances = scales(evenness)[0], np.array([[0.05], [0.95]])
        misses = errors[0] - scale * ErrorLaw.of(errors[0] / scale, rows.powers).quantile(chances)
        return float(mean(misses * (chances - (misses < 0))).sum())

    best = scales(evenness := min(_EVENNESS, key=pinball_loss))
    stretches = np.sqrt(mean(errors**2) / mean(best**2))
    stretch = max(stretches[-1], np.prod(stretches**_SHARES))
    return ErrorLaw.of(errors / best, rows.powers), evenness, mean(_pooled(own)[1]), stretch


def with_noise(
    rng: np.random.Generator,
    posterior: DeepPosterior,
    health: Diagnostics,
    y: Scaling,
    rows: Rows,
    held_out: np.ndarray,
    **found: Any,
) -> UnevenFit:
    """Make each draw's mean right, and read the law of an error from the `held_out` moments."""
    own, sums = [], np.zeros((3, *posterior.draws.w.shape[:2]))
    for x, responses, roots, powers in chunks(*rows):
        centres, sigmas = posterior.evaluate(x)
        errors = responses - centres
        # The Bayesian bootstrap gives the draws the doubt about the noise's mean.
        drawn = rng.standard_gamma(np.broadcast_to(powers, errors.shape)) * roots**2
        sums[:2] += np.sum(drawn * errors, axis=2), np.sum(drawn * sigmas, axis=2)
        sums[2] += errors**2 @ (powers * roots**2)
        own.append([centres.mean(1), centres.var(1), sigmas.mean(1)])
    posterior = replace(posterior, skew=sums[0] / sums[1])
    law = _error_law(rows, held_out, np.concatenate(own, axis=2))
    values, value = np.unique(rows.y, return_inverse=True)
    common = values[np.bincount(value, rows.powers) > max(1, 0.05 * rows.powers.sum())]
    sigmas = np.sqrt(sums[2] / rows.powers.sum())[..., None]
    scales = np.concatenate([posterior.layer_scales, 2 * sigmas**2], axis=2)
    return UnevenFit(posterior, health, y, scales, sigmas, None, *law, common, **found)
