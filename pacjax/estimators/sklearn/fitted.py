"""One Gibbs posterior on a user's rows, and its law for a new response."""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import norm

from pacjax.estimators import predictive
from pacjax.estimators.deep_gibbs import DeepPosterior
from pacjax.estimators.gibbs import Posterior
from pacjax.estimators.sklearn.scaling import Scaling
from pacjax.sampling.diagnostics import Diagnostics


@dataclass(frozen=True)
class Fitted:
    """A posterior for one or more scaled outputs, whose noise is normal and the same at every x.

    Attributes:
        scales: The draws of the bias's ρ1, each input's, ρ2 and β.
        sigmas: The noise of a new row, by chain, draw and output.
        widening: Where β was given: for each output, what the draws' spread is multiplied by to
            suit that noise.
        outliers: Marks the rows that were left out.
        models: The name of each chain's model, if there was a choice.
    """

    posterior: Posterior | DeepPosterior
    health: Diagnostics
    y: Scaling
    scales: np.ndarray
    sigmas: np.ndarray
    widening: np.ndarray | None
    outliers: np.ndarray | bool = field(default=False, kw_only=True)
    models: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def medians(self) -> np.ndarray:
        """Of `scales`."""
        return np.asarray(np.median(self.scales, axis=(0, 1)))

    def response_spread(self, points: np.ndarray) -> np.ndarray:
        """The standard deviation of a new response."""
        own = self.posterior.std(points) * (1 if self.widening is None else self.widening)
        return np.asarray(np.sqrt(own**2 + np.mean(self.sigmas**2, axis=(0, 1))))

    def _mixture(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That of a new response, as `pacjax.estimators.predictive` takes it."""
        centres = np.concatenate(self.posterior.functions(points))
        if self.widening is not None:
            centres += (self.widening - 1) * (centres - self.posterior.mean(points))
        return centres, np.concatenate(self.sigmas)[:, None]

    def response_quantile(self, chance: float, points: np.ndarray) -> np.ndarray:
        """Of a new response, by point and output."""
        return predictive.quantile(chance, *self._mixture(points))

    def mean_quantile(self, chance: float, points: np.ndarray) -> np.ndarray:
        """The same of the mean function. Its draws are smoothed, as few of them reach the tails.

        They are first drawn together, so that the smoothing leaves their variance as it is.
        """
        draws = np.concatenate(self.posterior.functions(points))
        mean, share = draws.mean(axis=0), len(draws) ** -0.2
        sigmas = np.maximum(share * draws.std(axis=0), 1e-15 * np.abs(mean) + 1e-300)
        return predictive.quantile(chance, mean + np.sqrt(1 - share**2) * (draws - mean), sigmas)

    def log_density(self, points: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of each new row, with its outputs together."""
        return predictive.log_density(y, *self._mixture(points))

    def log_likelihood(self, points: np.ndarray, y: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """By chain, draw and row. A row's noise is divided by its entry of `roots`."""
        own = self.sigmas if self.widening is None else np.sqrt(self.scales[..., -1:] / 2)
        logs = norm.logpdf(y, self.posterior.functions(points), own[:, :, None] / roots)
        return np.asarray(logs.sum(axis=3))
