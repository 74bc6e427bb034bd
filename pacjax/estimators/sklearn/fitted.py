"""One Gibbs posterior on a user's rows, and its law for a new response."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import norm

from pacjax.arrays import chunks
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
        missed: The inputs along which the errors were found to have a pattern.
    """

    posterior: Posterior | DeepPosterior
    health: Diagnostics
    y: Scaling
    scales: np.ndarray
    sigmas: np.ndarray
    widening: np.ndarray | None
    missed: tuple[int, ...] = field(default=(), kw_only=True)

    @property
    def medians(self) -> np.ndarray:
        """Of `scales`."""
        return np.asarray(np.median(self.scales, axis=(0, 1)))

    def noise_variance(self, points: np.ndarray) -> np.ndarray:
        """Of a new row, for each output."""
        return np.asarray(np.mean(self.sigmas**2, axis=(0, 1)))

    def spread(self, points: np.ndarray, of_mean: bool = False) -> np.ndarray:
        """The standard deviation of a new response, or of the mean function, in units of y."""
        own = self.posterior.std(points)
        if not of_mean:
            own = own if self.widening is None else self.widening * own
            own = np.sqrt(own**2 + self.noise_variance(points))
        return np.asarray(self.y.spread * own)

    def law(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The mixture for a new response, as `pacjax.estimators.predictive` takes it."""
        centres = np.concatenate(self.posterior.functions(points))
        if self.widening is not None:
            centres += (self.widening - 1) * (centres - self.posterior.mean(points))
        return centres, np.concatenate(self.sigmas)[:, None], np.inf

    def law_of_mean(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The same for the mean function. Its draws are smoothed, as few of them reach the tails.

        They are first drawn together, so that the smoothing leaves their variance as it is.
        """
        draws = np.concatenate(self.posterior.functions(points))
        mean, share = draws.mean(axis=0), len(draws) ** -0.2
        sigmas = np.maximum(share * draws.std(axis=0), 1e-15 * np.abs(mean) + 1e-300)
        return mean + np.sqrt(1 - share**2) * (draws - mean), sigmas, np.inf

    def predictive(
        self, function: Callable[..., np.ndarray], *rows: np.ndarray, of_mean: bool = False
    ) -> np.ndarray:
        """`function(*rest, *law)` for the points in `rows[0]`, a chunk at a time."""
        law = self.law_of_mean if of_mean else self.law
        return np.concatenate([function(*rest, *law(x)) for x, *rest in chunks(*rows)])

    def log_likelihood(self, points: np.ndarray, y: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """By chain, draw and row. A row's noise is divided by its entry of `roots`."""
        own = self.sigmas if self.widening is None else np.sqrt(self.scales[..., -1:] / 2)
        logs = norm.logpdf(y, self.posterior.functions(points), own[:, :, None] / roots)
        return np.asarray(logs.sum(axis=3))
