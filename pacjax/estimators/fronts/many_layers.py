"""Fit a network of any depth to one column of a user's rows."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import stats

from pacjax.arrays import chunks
from pacjax.errors import UsageError
from pacjax.estimators.deep_gibbs import DeepPosterior, fit_deep
from pacjax.estimators.fronts import defaults, noise, residuals, validation
from pacjax.estimators.fronts.fitted import Fitted
from pacjax.estimators.fronts.scaling import Scaling
from pacjax.model import deep
from pacjax.model.activations import Activation
from pacjax.model.observations import group_rows
from pacjax.sampling.deep_chains import gradient_seconds
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.hamiltonian import Rows
from pacjax.sampling.progress import Report
from pacjax.sampling.settings import Sampler, check_memory

_FAR = 5.0  # A gap in y itself must be this wide, as the signal can have gaps of its own.
_FARTHEST = 1e6  # Where gross outliers are cut, in units of the other rows' spread.
_WITH_OUTLIERS = 2.5  # The least degrees of freedom of the noise, if y has gross outliers.
_MOST_OFFSET = 10.0  # Further out, the learned noise swallows the offset before the network does.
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


def _with_noise(
    rng: np.random.Generator, posterior: DeepPosterior, health: Diagnostics, y: Scaling, rows: Rows
) -> UnevenFit:
    """The network fits the noise's centre, so the residuals must say how far its mean is from that.

    Gross outliers have no part in the mean, or in the law of a new response.
    """
    pieces, squares, repeats = [], np.zeros(1), _POOLED // len(rows.y) + 1
    for x, responses, roots in chunks(*rows[:3]):
        centres, sigmas = posterior.evaluate(x)
        squares = squares + np.sum(sigmas**2, axis=2) / len(rows.y)
        errors, sigmas = (each.reshape(-1, len(x)) for each in (responses - centres, sigmas))
        some = rng.integers(len(errors), size=(repeats, len(x))), np.arange(len(x))
        pieces.append([errors.mean(axis=0), sigmas.mean(axis=0), *(errors * roots / sigmas)[some]])
    errors, sigmas, *draws = np.hstack(pieces)
    means, tails = errors * rows.roots / sigmas, "tails" in posterior.net.learned
    kept = ~(residuals.gross(means) & tails)
    pooled, weights = np.array(draws)[:, kept].ravel(), kept * rows.roots**2
    skew, freedom, stretch = float(weights @ errors / (weights @ sigmas)), np.inf, 1.0
    if tails:
        skew, (freedom, stretch) = skew * residuals.skewed(means[kept]), residuals.student(pooled)
    variance = float(np.mean((pooled - skew) ** 2))
    sigmas = np.sqrt(variance * squares)[..., None]
    scales = np.concatenate([posterior.layer_scales, 2 * sigmas**2], axis=2)
    common = replace(posterior, skew=skew), health, y, scales, sigmas, None
    return UnevenFit(*common, freedom, stretch, variance)


def _scaled(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, scale: bool
) -> tuple[Rows, Scaling, float, bool]:
    """For a learned noise: the rows, their scaling, y's spread, and whether some are far out."""
    distinct = np.unique(np.hstack([x, y]), axis=0)
    far = np.isin(y, distinct[residuals.outliers(distinct[:, :-1], distinct[:, -1], _FAR), -1])
    standard = Scaling.standard(y, weights * ~far[:, 0])
    if not scale and (offset := abs(standard.centre / standard.spread).item()) > _MOST_OFFSET:
        raise UsageError(
            f"The mean of y is {offset:.3g} standard deviations from zero, too far for a deep "
            "network with a given rho2. Centre y, or leave rho2 out."
        )
    cut = standard.apply(y).clip(-_FARTHEST, _FARTHEST)
    y = cut if scale else np.where(far, standard.undo(cut), y)
    scaling, spread = (standard, 1.0) if scale else (Scaling.none(1), standard.spread.item())
    return noise.separate_rows(noise.snapped(x), y, weights), scaling, spread, bool(far.any())


def fit_layers(
    rng: np.random.Generator,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    widths: tuple[int, ...],
    activations: tuple[Activation, ...],
    given: tuple[float | None, float | None, float | None],
    sampler: Sampler,
    effort: float | None,
    report: Report,
) -> Fitted:
    """`rows` are the scaled x, y and the weights. Of (ρ1, ρ2, β), those not `given` are learned."""
    (x, y, weights), (_, rho2, beta) = rows, given
    if (rho2, beta) != (None, None):
        validation.check_size_of("y", y)
    model = partial(deep.model, (x.shape[1], *widths), activations, given)
    if beta is None:
        own, scaling, spread, far = _scaled(x, y, weights, rho2 is None)
        net, medians = model(spread, far or not residuals.is_tied(noise.written_out(own).y))
        if residuals.outliers(own.x, own.y).any():
            medians = medians._replace(freedom=_WITH_OUTLIERS)
    else:
        validation.check_resolved(data := group_rows(x, y, weights), beta)
        own = Rows(data.points, data.means[:, 0], np.sqrt(data.counts), np.ones(len(data.counts)))
        scaling, (net, medians) = Scaling.none(1), model(math.sqrt(np.mean(y**2)) or 1.0)
    length = defaults.deep_length(net, count := len(own.y), sampler, effort)
    check_memory(2e-5 * length.chains * (length.draws + 32) * net.weights, max(widths), count)
    report(f"starting on {count} rows", length.gradients * gradient_seconds(net, count))
    posterior, health = fit_deep(rng, own, net, medians, length, report)
    if beta is None:
        return _with_noise(rng, posterior, health, scaling, noise.written_out(own))
    scales = np.insert(posterior.layer_scales, x.shape[1] + 2, beta, axis=2)
    sigmas, widening = noise.at_temperature(beta, posterior, x, y, weights)
    return Fitted(
        posterior, health, scaling, scales, np.tile(sigmas, (*scales.shape[:2], 1)), widening
    )
