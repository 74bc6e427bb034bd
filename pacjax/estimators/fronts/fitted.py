"""One Gibbs posterior on a user's rows, and its law for a new response."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pacjax.arrays import round_size
from pacjax.errors import UsageError
from pacjax.estimators.fronts import defaults, noise, validation
from pacjax.estimators.fronts.scaling import Scaling
from pacjax.estimators.gibbs import Posterior, fit_gibbs
from pacjax.model.activations import Activation
from pacjax.model.observations import Observations, group_rows
from pacjax.model.priors import Law
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.progress import Report
from pacjax.sampling.settings import Sampler

_MOST_ENERGY = 1e20
_CHUNK = 2048  # Points at which all the draws are held at once.
_JUDGED = 256  # Training points at which the Monte Carlo error is measured.


@dataclass(frozen=True)
class Fitted:
    """The posterior for one or more outputs, which `y` has scaled.

    Attributes:
        sigmas: The noise of a new row, by chain, draw and output.
        widening: For each output, what the draws' spread is multiplied by to suit that noise.
        error: The Monte Carlo error of the predictions, over the predictive spread.
    """

    posterior: Posterior
    health: Diagnostics
    y: Scaling
    sigmas: np.ndarray
    widening: np.ndarray
    error: float

    @property
    def scales(self) -> np.ndarray:
        """The draws of the bias's ρ1, each input's, ρ2 and β."""
        return np.asarray(self.posterior.scales)

    @property
    def medians(self) -> np.ndarray:
        """Of `scales`."""
        return np.asarray(np.median(self.scales, axis=(0, 1)))

    def spread(self, points: np.ndarray, of: str) -> np.ndarray:
        """The standard deviation of a new "response", or of the "mean" function, in units of y."""
        own = self.posterior.std(points)
        if of == "response":
            own = np.sqrt((self.widening * own) ** 2 + np.mean(self.sigmas**2, axis=(0, 1)))
        return np.asarray(self.y.spread * own)

    def predictive(self, function: Callable[..., np.ndarray], *rows: np.ndarray) -> np.ndarray:
        """`function(*rest, means, sigmas)` for the points in `rows[0]`, a chunk at a time."""
        sigmas, cuts = np.concatenate(self.sigmas)[:, None], range(_CHUNK, len(rows[0]), _CHUNK)
        pieces = []
        for points, *rest in zip(*(np.split(each, cuts) for each in rows), strict=True):
            means = np.concatenate(self.posterior.functions(points))
            means += (self.widening - 1) * (means - self.posterior.mean(points))
            pieces.append(function(*rest, means, sigmas))
        return np.concatenate(pieces)


def _check_resolved(data: Observations, beta: float) -> None:
    """Beyond this, rounding decides the sampler's moves."""
    if (energy := float(np.sum(data.counts @ data.means**2)) / beta) > _MOST_ENERGY:
        raise UsageError(
            f"The sum of y² is {energy:.3g} times beta = {beta:g}, which float64 cannot resolve. "
            f"Centre y or raise beta, to bring that under {_MOST_ENERGY:g}."
        )


def _relative_error(posterior: Posterior, points: np.ndarray, sigmas: np.ndarray) -> float:
    """The halves of a single chain stand in for two."""
    x = points[:: math.ceil(len(points) / _JUDGED)]
    runs = posterior.functions(x, conditional=True)
    if len(runs) == 1 and (half := runs.shape[1] // 2):
        runs = np.concatenate([runs[:, :half], runs[:, -half:]])
    return validation.relative_error(runs.mean(axis=1), posterior.std(x) ** 2 + np.mean(sigmas**2))


def _noise_at(
    beta: float, posterior: Posterior, columns: list[Observations]
) -> tuple[np.ndarray, np.ndarray]:
    """A given temperature need not be the noise's, so the residuals measure it. Rows weigh 1."""
    points = columns[0].points
    moments = zip(columns, posterior.mean(points).T, posterior.std(points).T ** 2, strict=True)
    of_means = np.array([noise.residual_variance(*each, beta) for each in moments])
    squares = len(points) * of_means + [each.scatter for each in columns]
    sigmas = np.sqrt(squares / (len(points) + columns[0].repeats)).clip(1e-150)
    return np.tile(sigmas, (*posterior.output.shape[:2], 1)), np.sqrt(2 * of_means / beta)


def fit_rows(
    rng: np.random.Generator,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    width: int,
    activation: Activation,
    law: Law | str,
    given: tuple[float | None, float | None, float | None],
    sampler: Sampler,
    report: Report,
) -> Fitted:
    """`rows` are the scaled x, y and the weights. Of (ρ1, ρ2, β), those not `given` are learned.

    A learned noise is that of one output.
    """
    (x, y, weights), (_, rho2, given_beta) = rows, given
    if rho2 is None and given_beta is None:
        scaling = Scaling.standard(y, weights)
    else:
        validation.check_size_of("y", y)
        scaling = Scaling.none(y.shape[1])
    x = x if given_beta else noise.snapped(x)
    data = group_rows(x, y := scaling.apply(y), weights)
    used = data if given_beta else noise.discounted(data)
    used, prior, beta = defaults.complete_model(used, width, law, *given)
    _check_resolved(used, beta)
    sampler = defaults.suit_sampler(sampler, prior, round_size(len(data.points)))
    sample = partial(fit_gibbs, rng, used, width, activation, prior, beta)
    posterior, health = sample(sampler, report)
    if again := defaults.second_try(sampler, prior, health):
        posterior, health = sample(again, report)
    if not np.isfinite(posterior.output).all():
        raise UsageError(
            "The data are so nearly exact, beside the size of y, that rounding broke the "
            "sampler. Centre y, or give a larger beta."
        )
    if given_beta:
        columns = [group_rows(x, column[:, None], weights) for column in y.T]
        sigmas, widening = _noise_at(beta, posterior, columns)
    else:  # The noise of the points' means, and the rows' scatter about them, for a mean weight.
        squares = len(data.points) * np.asarray(posterior.scales)[..., -1:] / 2 + data.scatter
        sigmas, widening = np.sqrt(squares / data.counts.sum()), np.ones(1)
    error = _relative_error(posterior, data.points, sigmas)
    return Fitted(posterior, health, scaling, sigmas, widening, error)
