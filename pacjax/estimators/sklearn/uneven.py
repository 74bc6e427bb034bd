"""A deep fit with a learned noise, whose law and mean are read from its residuals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from pacjax.arrays import chunks
from pacjax.estimators.deep_gibbs import DeepPosterior
from pacjax.estimators.sklearn import patterns, peaks, residuals
from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.scaling import Scaling
from pacjax.sampling.deep_potentials import Rows
from pacjax.sampling.diagnostics import Diagnostics

_POOLED = 4000  # Residuals from which the noise's law is fitted.


@dataclass(frozen=True)
class UnevenFit(Fitted):
    """A fit whose noise is σ(x) times a variable with the law of the rows' residuals.

    Attributes:
        freedom, stretch: The degrees of freedom and the scale of that law, which is Student's.
        variance: That of the residuals.
    """

    posterior: DeepPosterior
    freedom: float
    stretch: float
    variance: float

    def noise_variance(self, points: np.ndarray) -> np.ndarray:
        squares = [np.mean(self.posterior.evaluate(x)[1] ** 2, (0, 1)) for (x,) in chunks(points)]
        return self.variance * np.concatenate(squares)[:, None]

    def law(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        centres, sigmas = self.posterior.evaluate(points).reshape(2, -1, len(points), 1)
        return centres, self.stretch * sigmas, self.freedom

    def log_likelihood(self, points: np.ndarray, y: np.ndarray, roots: np.ndarray) -> np.ndarray:
        (centres, sigmas), freedom = self.posterior.evaluate(points), self.posterior.freedom
        return np.asarray(stats.t.logpdf(y.T, freedom[..., None], centres, sigmas / roots.T))


def with_noise(
    rng: np.random.Generator,
    posterior: DeepPosterior,
    health: Diagnostics,
    y: Scaling,
    rows: Rows,
    tied: bool,
) -> UnevenFit:
    """Fit the law of the residuals, and find how far the noise's mean is from its centre.

    Gross outliers have no part in the mean, or in the law of a new response. If y is `tied`, that
    law is normal.
    """
    pieces, squares, repeats = [], np.zeros(1), _POOLED // len(rows.y) + 1
    for x, responses, roots in chunks(*rows[:3]):
        centres, sigmas = posterior.evaluate(x)
        squares = squares + np.sum(sigmas**2, axis=2) / len(rows.y)
        errors, sigmas = (each.reshape(-1, len(x)) for each in (responses - centres, sigmas))
        some = rng.integers(len(errors), size=(repeats, len(x))), np.arange(len(x))
        pieces.append([errors.mean(axis=0), sigmas.mean(axis=0), *(errors * roots / sigmas)[some]])
    errors, sigmas, *draws = np.hstack(pieces)
    means = errors * rows.roots / sigmas
    if tied:
        far = residuals.among_ties(residuals.gross, rows.y, errors * rows.roots)
        kept = ~(peaks.unless_peak(rows.x, rows.y, far) | peaks.far_values(rows.x, rows.y))
    else:  # σ(x) can swell around an outlier and hide it, so the plain errors are searched too.
        kept = ~(residuals.gross(means) | residuals.gross(errors * rows.roots, residuals.WIDE_GAP))
    pooled, weights = np.array(draws)[:, kept].ravel(), kept * rows.roots**2
    skew = float(weights @ errors / (weights @ sigmas))
    if tied:
        freedom, stretch = np.inf, float(np.sqrt(np.mean(pooled**2)))
    else:
        skew, (freedom, stretch) = skew * residuals.skewed(means[kept]), residuals.student(pooled)
    variance = float(np.mean((pooled - skew) ** 2))
    left = (errors - skew * sigmas) * rows.roots / posterior.medians.spread
    missed = patterns.find(rng, rows.x, left).inputs  # Outliers that have one are in doubt too.
    sigmas = np.sqrt(variance * squares)[..., None]
    scales = np.concatenate([posterior.layer_scales, 2 * sigmas**2], axis=2)
    common = replace(posterior, skew=skew), health, y, scales, sigmas, None
    return UnevenFit(*common, freedom, stretch, variance, missed=tuple(np.flatnonzero(missed)))
