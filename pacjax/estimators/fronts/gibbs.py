"""The Gibbs aggregate as a scikit-learn regressor."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from pacjax.arrays import check_array, round_size
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.estimators import predictive
from pacjax.estimators.fronts import defaults, validation
from pacjax.estimators.fronts.scaling import Scaling
from pacjax.estimators.fronts.habits import Front, all_or_nothing
from pacjax.estimators.gibbs import Posterior, fit_gibbs
from pacjax.model.activations import Activation, get_activation
from pacjax.model.observations import Observations, group_rows
from pacjax.model.priors import Law, get_law
from pacjax.sampling.diagnostics import probe_points
from pacjax.sampling.settings import Sampler

_MOST_ENERGY = 1e20
_CHUNK = 2048  # Points at which all the draws are held at once.
_JUDGED = 256  # Training points at which the Monte Carlo error is measured.


def _check_resolved(data: Observations, beta: float) -> None:
    """Beyond this, rounding decides the sampler's moves."""
    if (energy := float(np.sum(data.counts @ data.means**2)) / beta) > _MOST_ENERGY:
        raise UsageError(
            f"The sum of y² is {energy:.3g} times beta = {beta:g}, which float64 cannot resolve. "
            f"Centre y or raise beta, to bring that under {_MOST_ENERGY:g}."
        )


def _relative_error(posterior: Posterior, points: np.ndarray, beta: float) -> float:
    """The halves of a single chain stand in for two."""
    x = points[:: math.ceil(len(points) / _JUDGED)]
    runs = posterior.functions(x, conditional=True)
    if len(runs) == 1 and (half := runs.shape[1] // 2):
        runs = np.concatenate([runs[:, :half], runs[:, -half:]])
    return validation.relative_error(runs.mean(axis=1), posterior.std(x) ** 2 + beta / 2)


class GibbsRegressor(MultiOutputMixin, RegressorMixin, Front):
    r"""The mean of one-hidden-layer networks under the Gibbs posterior of section 4.1.

    $$\hat\pi(dw) \propto \exp(-\textstyle\sum_i \|y_i - f_w(x_i)\|^2/\beta)\, \pi(dw)$$

    Values that are given mean the paper's model on the raw data. Scales left at None are learned
    with the weights, which is outside the theorems. `fit` checks the arguments.

    Args:
        width: The number of hidden units $D_1$, at most 1024. If None, it is 16, 32 or 48, by the
            number of distinct points.
        activation: $\sigma$: "tanh", "logistic", "relu", "maiorov", "maiorov-hat", or an
            `Activation`.
        rho1: The prior scale $\rho_1$ of the hidden weights. If None, x is standardised, and each
            input and the bias learn one of their own.
        rho2: The prior standard deviation $\rho_2$ of the output weights; learned if None. If
            `beta` is None too, y is centred and scaled.
        beta: The temperature $\beta$. If None, it is $2\sigma^2$ with the noise $\sigma$ learned.
        chains: The number of independent chains.
        warmup: The iterations that each chain discards first. If None, 48, or 128 where a scale is
            learned.
        draws: If given, each chain has exactly that many. Otherwise the chains grow until they
            converge or `effort` is spent.
        random_state: A seed, a NumPy generator, or None for an unseeded run.
        kernel: "auto", "units", "mixed", "nuts" (collapsed) or "joint" (NUTS on all the weights).
        effort: The cap on the chains' growth, in nominal CPU seconds.
        prior: The law of the hidden weights: "gaussian", "laplace", "cauchy", "sharp", or a `Law`.
        verbose: Print the progress of `fit` on standard error.

    Attributes:
        converged_: The verdict on the chains.
        diagnostics_: A dict of the figures behind it.
        width_, rho1_, rho2_, beta_: The values used, or the posterior medians of those learned.
            They hold for the scaled data `(X - x_centre_) / x_scale_` and
            `(y - y_centre_) / y_scale_`.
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
        prior: str | Law = "gaussian",
        verbose: bool = False,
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
        self.prior = prior
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        r"""Sample the posterior.

        Args:
            X: The covariates, of shape (n, dim).
            y: The responses, of shape (n,) or (n, outputs).
            sample_weight: A weight multiplies its row's squared error, so the row's noise has the
                variance $\sigma^2$ over it. All are 1 by default.

        Returns:
            This estimator, fitted.

        Raises:
            UsageError: If a parameter is unknown or out of range, the data are not finite or of
                these shapes, the weights are negative or all zero, or the fit would need over 8000
                MB.

        Warns:
            scikit-learn's `ConvergenceWarning`, if the chains have not converged.
        """
        activation, law = get_activation(self.activation), get_law(self.prior, "prior")
        sampler = Sampler(self.kernel, self.chains, self.warmup, self.draws, self.effort)
        for name in ("rho1", "rho2", "beta"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        x = validation.check_points(self, X, reset=True)
        y = validation.check_responses(y, len(x))
        weights = validation.check_weights(sample_weight, len(x))
        self._flat, y = y.ndim == 1, y.reshape(len(x), -1)
        x, y, weights = defaults.merge_copies(x, y, weights)

        scale_x, scale_y = self.rho1 is None, self.rho2 is None and self.beta is None
        for name, values, scaled in (("x", x, scale_x), ("y", y, scale_y)):
            if not scaled:
                validation.check_size_of(name, values)
        self._x = Scaling.standard(x, weights) if scale_x else Scaling.none(x.shape[1])
        self._y = Scaling.standard(y, weights) if scale_y else Scaling.none(y.shape[1])
        data = group_rows(self._x.apply(x), self._y.apply(y), weights)
        chosen = defaults.default_width(len(data.points)) if self.width is None else self.width
        self.width_ = width = check_count("width", chosen)
        data, prior, beta = defaults.complete_model(
            data, width, law, self.rho1, self.rho2, self.beta
        )
        _check_resolved(data, beta)

        rng = validation.generator(self.random_state)
        sampler = defaults.suit_sampler(sampler, prior, round_size(len(data.points)))
        sample = partial(fit_gibbs, rng, data, width, activation, prior, beta)
        self._posterior, health = sample(sampler, self._reporter())
        if again := defaults.second_try(sampler, prior, health):
            self._posterior, health = sample(again, self._reporter())
        if not np.isfinite(self._posterior.output).all():
            raise UsageError(
                "The data are so nearly exact, beside the size of y, that rounding broke the "
                "sampler. Centre y, or give a larger beta."
            )
        self._probes, self._varies = probe_points(data.points), np.ptp(data.points, axis=0) > 0
        medians = np.median(self._scales, axis=(0, 1))
        self.rho1_, self.rho2_, self.beta_ = medians[[0, -2, -1]].tolist()
        rows = len(data.points) + data.repeats
        self._weight = float(data.counts.sum() / rows) if self.beta is None else 1.0
        error = _relative_error(self._posterior, data.points, self.beta_ / self._weight)
        remedy = "effort" if self.draws is None else "draws and warmup"
        validation.record_convergence(self, health, error, remedy)
        return self

    @property
    def _scales(self) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self._posterior.scales)

    @property
    def _sigmas(self) -> np.ndarray:
        """Each draw's noise level for a new row."""
        return np.asarray(np.sqrt(self._scales[..., -1] / (2 * self._weight)))

    @property
    def _stretch(self) -> np.ndarray:
        """Each input's median scale over the bias's. In x, it lets one scale serve them all."""
        return np.asarray(np.median(self._scales[..., 1:-2], axis=(0, 1)) / self.rho1_)

    @property
    def relevance_(self) -> np.ndarray:
        r"""Each input's median $\rho_1$: how fast units vary along it, for a standard deviation.

        It is 0 for a constant column, and is `rho1` for every other if that was given.
        """
        return np.asarray(self._stretch * self.rho1_ * self._varies)

    @property
    def x_centre_(self) -> np.ndarray:
        """What is subtracted from each input."""
        return self._x.centre

    @property
    def x_scale_(self) -> np.ndarray:
        """What each input is then divided by. It holds the relevance, so `rho1_` is one number."""
        return np.asarray(1 / self._stretch * self._x.spread)

    @property
    def y_centre_(self) -> np.ndarray:
        """What is subtracted from y, or from each of its columns."""
        return self._shaped(self._y.centre)[()]

    @property
    def y_scale_(self) -> np.ndarray:
        """What y, or each of its columns, is then divided by."""
        return self._shaped(self._y.spread)[()]

    @property
    def weights_(self) -> tuple[np.ndarray, np.ndarray]:
        """The draws of $w_1$ and $w_2$ for the scaled data.

        Their shapes are (chains, draws, 1 + dim, width), with the biases first, and
        (chains, draws, width, outputs).
        """
        stretch = np.append(1.0, self._stretch)[:, None]
        return self._posterior.hidden / stretch, self._posterior.output

    def _points(self, x: Any) -> np.ndarray:
        check_is_fitted(self, "converged_")
        return self._x.apply(validation.check_points(self, x, reset=False))

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return values[..., 0] if self._flat else values

    def predict(self, X: Any, return_std: bool = False) -> Any:
        r"""The aggregate $\hat f_n(x)$, which is the posterior mean of $f_w(x)$.

        Args:
            X: The points, of shape (points, dim).
            return_std: Also give the posterior standard deviation of $f_w(x)$, without the noise of
                y.

        Returns:
            The mean, or the pair (mean, standard deviation). Each has one entry a point, or one row
            if y was a matrix.

        Raises:
            NotFittedError: Before `fit`.
            ValueError: If `X` is not a finite matrix with the columns seen in `fit`.
        """
        points = self._points(X)
        mean = self._shaped(self._y.undo(self._posterior.mean(points)))
        if not return_std:
            return mean
        return mean, self._shaped(self._y.spread * self._posterior.std(points))

    def sample_functions(self, X: Any) -> np.ndarray:
        """Posterior draws of $f_w(x)$.

        Args:
            X: The points, of shape (points, dim).

        Returns:
            An array of shape (chains, draws, points), with a last axis of outputs if y was a
            matrix.

        Raises:
            NotFittedError: Before `fit`.
            ValueError: If `X` is not a finite matrix with the columns seen in `fit`.
        """
        points = self._points(X)
        return self._shaped(self._y.undo(self._posterior.functions(points)))

    def _predictive(self, function: Callable[..., np.ndarray], *rows: np.ndarray) -> np.ndarray:
        """`function(*rest, means, sigmas)` for the points in `rows[0]`, a chunk at a time."""
        sigmas, cuts = self._sigmas, range(_CHUNK, len(rows[0]), _CHUNK)
        pieces = []
        for points, *rest in zip(*(np.split(each, cuts) for each in rows), strict=True):
            means = np.concatenate(self._posterior.functions(points))
            pieces.append(function(*rest, means, sigmas.reshape(-1, 1, 1)))
        return np.concatenate(pieces)

    def _responses(self, y: Any, rows: int) -> np.ndarray:
        outputs = len(self._y.centre)
        shapes = [(rows,), (rows, 1)] if outputs == 1 else [(rows, outputs)]
        return check_array("y", y, *shapes).reshape(rows, outputs)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        r"""The central interval for a new response, noise included.

        The noise is normal with the variance $\beta/2$, also where `beta` was given. Where it was
        learned, the new row has the mean weight of those fitted, which divides that variance.

        Args:
            X: The points, of shape (points, dim).
            level: The chance that it holds the response.

        Returns:
            The low and the high ends, each in the shape of `predict`'s mean.

        Raises:
            NotFittedError: Before `fit`.
            ValueError: If `level` is not between 0 and 1, or `predict` refuses `X`.
        """
        if check_positive("level", level) >= 1:
            raise UsageError(f"level is {level}. Give a chance below 1, such as 0.9 for 90%.")
        points = self._points(X)
        low, high = (
            self._shaped(self._y.undo(self._predictive(partial(predictive.quantile, p), points)))
            for p in ((1 - level) / 2, (1 + level) / 2)
        )
        return low, high

    def log_predictive_density(self, X: Any, y: Any) -> np.ndarray:
        """The log density of new responses, under the law that `predict_interval` uses.

        Args:
            X: The points, of shape (points, dim).
            y: Their responses, with the columns seen in `fit`.

        Returns:
            One value a row, in the units of y.

        Raises:
            NotFittedError: Before `fit`.
            ValueError: If `y` is not finite or of that shape, or `predict` refuses `X`.
        """
        points = self._points(X)
        scaled = self._y.apply(self._responses(y, len(points)))
        logs = self._predictive(predictive.log_density, points, scaled)
        return np.asarray(logs - np.log(self._y.spread).sum())

    def to_arviz(self, X: Any = None) -> Any:
        """The chains, for ArviZ's summaries and plots.

        Args:
            X: The points at which to predict; by default the 16 by which the chains were judged.

        Returns:
            An `xarray.DataTree`. Its `posterior` has, by chain and draw, the predictions `f` and
            the `noise` in the units of y, `rho1` for the bias and each input (standardised, if it
            was learned), and `rho2` and `beta` for the scaled y. `sample_stats` has `lp` and the
            moves' health, and `constant_data` the points `x`.

        Raises:
            NotFittedError: Before `fit`.
            ValueError: If `predict` refuses `X`.
        """
        from arviz_base import from_dict  # Slow to import.

        scales = self._scales
        points = self._probes if X is None else self._points(X)
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(points.shape[1])]))
        posterior = {
            "f": self._shaped(self._y.undo(self._posterior.functions(points))),
            "noise": self._shaped(self._sigmas[..., None] * self._y.spread),
            "rho1": scales[..., :-2],
            "rho2": scales[..., -2],
            "beta": scales[..., -1],
        }
        groups = {"posterior": posterior, "constant_data": {"x": self._x.undo(points)}}
        if own := dict(self._posterior.statistics or {}):
            own |= {"lp": -own.pop("potential"), "diverging": own.pop("divergent") > 0}
            groups["sample_stats"] = own
        output = [] if self._flat else ["output"]
        dims = {
            "f": ["point", *output],
            "noise": output,
            "rho1": ["input"],
            "x": ["point", "column"],
        }
        return from_dict(groups, coords={"input": ["(bias)", *names], "column": names}, dims=dims)
