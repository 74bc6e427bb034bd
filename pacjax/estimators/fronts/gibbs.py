"""The Gibbs aggregate as a scikit-learn regressor."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from pacjax.errors import check_count, check_positive
from pacjax.estimators.fronts import defaults, validation
from pacjax.estimators.fronts.defaults import Scaling
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, group_rows
from pacjax.sampling.settings import Sampler, check_size
from pacjax.theory.temperatures import GAUSSIAN_RATIO


class GibbsRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    r"""The mean of one-hidden-layer networks under the Gibbs posterior.

    The posterior is proportional to $\exp(-\sum_i \|y_i - f_w(x_i)\|^2/\beta)\,\pi(w)$. Values
    that are given mean the paper's model on the raw data. Those left at None are chosen from the
    data, which is convenient and outside the theorems.

    Parameters
    ----------
    width : the number of hidden units.
    activation : "tanh", "logistic", "relu", "maiorov", "maiorov-hat", or an `Activation`.
    rho1 : prior standard deviation of the hidden weights. If None, x is standardised.
    rho2, beta : prior standard deviation of the output weights, and the temperature. If both are
        None, y is centred and scaled. The default `beta` is 4 x the estimated noise variance.
    chains, warmup, draws : given `draws`, each chain has exactly that many. Otherwise the chains
        grow until they converge or `effort` is spent.
    random_state : a seed, a NumPy generator or None.
    kernel : "auto", "units", "mixed", "nuts" (collapsed) or "joint" (NUTS on all the weights).
    effort : the cap on the chains' growth, in nominal CPU seconds.

    Attributes
    ----------
    converged_, diagnostics_ : the verdict on the chains, and a dict of the figures behind it.
    width_, rho1_, rho2_, beta_ : the values used, in the units of the scaled data.
    """

    def __init__(
        self,
        width: int | None = None,
        activation: str | Activation = "tanh",
        rho1: float | None = None,
        rho2: float | None = None,
        beta: float | None = None,
        chains: int = 2,
        warmup: int | None = None,
        draws: int | None = None,
        random_state: Any = 0,
        *,
        kernel: str = "auto",
        effort: float = 60.0,
    ) -> None:
        self.width = width
        self.activation = activation
        self.rho1 = rho1
        self.rho2 = rho2
        self.beta = beta
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.random_state = random_state
        self.kernel = kernel
        self.effort = effort

    def fit(self, x: Any, y: Any, sample_weight: Any = None) -> Self:
        """`x` is (n, dim) and `y` is (n,) or (n, outputs). A weight multiplies its row's error."""
        activation = get_activation(self.activation)
        sampler = Sampler(self.kernel, self.chains, self.warmup, self.draws, self.effort)
        for name in ("rho1", "rho2", "beta"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        x = validation.check_points(self, x, reset=True)
        y = validation.check_responses(y, len(x))
        weights = validation.check_weights(sample_weight, len(x))
        self._flat, y = y.ndim == 1, y.reshape(len(x), -1)

        scale_x, scale_y = self.rho1 is None, self.rho2 is None and self.beta is None
        self._x = Scaling.standard(x, weights) if scale_x else Scaling.none(x.shape[1])
        self._y = Scaling.standard(y, weights) if scale_y else Scaling.none(y.shape[1])
        x, y = self._x.apply(x), self._y.apply(y)
        data = group_rows(x, y, weights)
        chosen = defaults.default_width(len(data.points)) if self.width is None else self.width
        self.width_ = check_count("width", chosen)
        check_size(self.width_, len(data.points), x.shape[1] + 1, sampler)

        rng = validation.generator(self.random_state)
        self._choose(rng, data, y, weights, activation)
        prior = Prior(self.rho1_, self.rho2_)
        self._posterior, health = fit_gibbs(
            rng, data, self.width_, activation, prior, self.beta_, sampler
        )
        validation.record_convergence(self, health, "effort")
        return self

    def _choose(
        self,
        rng: np.random.Generator,
        data: Observations,
        y: np.ndarray,
        weights: np.ndarray,
        activation: Activation,
    ) -> None:
        rho1, rho2, beta = self.rho1, self.rho2, self.beta
        if rho1 is None or rho2 is None or beta is None:
            within = np.sum(weights @ y**2 - data.counts @ data.means**2) / y.shape[1]
            repeats = int(np.count_nonzero(weights)) - len(data.points)
            scales = defaults.rho1_candidates(data.points.shape[1]) if rho1 is None else [rho1]
            pilot = defaults.run_pilot(
                rng, data, max(within, 0.0) * (repeats > 0), repeats, activation, scales
            )
            rho1 = pilot.rho1
            rho2 = pilot.amplitude / math.sqrt(self.width_) if rho2 is None else rho2
            beta = GAUSSIAN_RATIO * pilot.variance if beta is None else beta
        self.rho1_, self.rho2_, self.beta_ = float(rho1), float(rho2), float(beta)

    def _points(self, x: Any) -> np.ndarray:
        check_is_fitted(self, "converged_")
        return self._x.apply(validation.check_points(self, x, reset=False))

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[..., 0] if self._flat else values

    def predict(self, x: Any, return_std: bool = False) -> Any:
        """The posterior mean. `return_std` adds the spread of $f_w(x)$, without the noise of y."""
        points = self._points(x)
        mean = self._shaped(self._y.undo(self._posterior.mean(points)))
        if not return_std:
            return mean
        return mean, self._shaped(self._y.spread * self._posterior.std(points))

    def sample_functions(self, x: Any) -> np.ndarray:
        """Posterior draws of $f_w(x)$, of shape (chains, draws, len(x))."""
        points = self._points(x)
        return self._shaped(self._y.undo(self._posterior.functions(points)))
