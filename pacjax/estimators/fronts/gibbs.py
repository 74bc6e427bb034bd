"""The Gibbs aggregate as a scikit-learn regressor."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.stats import norm
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from pacjax.arrays import check_array
from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.estimators import predictive
from pacjax.estimators.fronts import defaults, validation
from pacjax.estimators.fronts.fitted import Fitted, fit_rows
from pacjax.estimators.fronts.habits import Front, all_or_nothing
from pacjax.estimators.fronts.scaling import InputMap, Scaling
from pacjax.model.activations import Activation, get_activation
from pacjax.model.priors import Law, get_law
from pacjax.sampling.convergence import converged
from pacjax.sampling.diagnostics import probe_points
from pacjax.sampling.settings import Sampler

_SCORED = 20_000  # The most training rows whose likelihood `to_arviz` gives unasked.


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
        beta: The temperature $\beta$. If None, it is $2\sigma^2$ with the noise $\sigma$ learned,
            and each column of y gets a network and a noise of its own.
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
            They hold for the scaled data `(warp(X) - x_centre_) / x_scale_` and
            `(y - y_centre_) / y_scale_`. With a network for each output, they have an entry each.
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
        r"""Sample the posterior, for X of shape (n, dim) and y of shape (n,) or (n, outputs).

        A weight multiplies its row's squared error, so the row's noise has the variance $\sigma^2$
        over it. Chains that have not converged give scikit-learn's `ConvergenceWarning`.
        """
        activation, law = get_activation(self.activation), get_law(self.prior, "prior")
        sampler = Sampler(self.kernel, self.chains, self.warmup, self.draws, self.effort)
        given = self.rho1, self.rho2, self.beta
        for name, value in zip(("rho1", "rho2", "beta"), given, strict=True):
            if value is not None:
                check_positive(name, value)
        x = validation.check_points(self, X, reset=True)
        y = validation.check_responses(y, len(x))
        weights = validation.check_weights(sample_weight, len(x))
        self._flat, y = y.ndim == 1, y.reshape(len(x), -1)
        self._rows = x, y, weights = x[weights > 0], y[weights > 0], weights[weights > 0]
        if self.rho1 is None:
            self._x = InputMap.standard(x, weights)
        else:
            validation.check_size_of("x", x)
            self._x = InputMap.affine(Scaling.none(x.shape[1]))
        points, self._noise_learned = self._x.apply(x), self.beta is None
        chosen = defaults.default_width(len(np.unique(points, axis=0)))
        self.width_ = check_count("width", chosen if self.width is None else self.width)
        model = self.width_, activation, law, given, sampler, self._reporter()
        rng = validation.generator(self.random_state)
        blocks = np.hsplit(y, y.shape[1]) if self._noise_learned else [y]
        self._fits = [fit_rows(rng, (points, block, weights), *model) for block in blocks]
        self.rho1_, self.rho2_, self.beta_ = (
            self._by_network(fit.medians[place] for fit in self._fits) for place in (0, -2, -1)
        )
        worst = max(self._fits, key=lambda fit: (not converged(fit.health), fit.error))
        remedy = "effort" if self.draws is None else "draws and warmup"
        validation.record_convergence(self, worst.health, worst.error, remedy)
        return self

    def _by_network(self, values: Iterable[Any]) -> Any:
        """One network's value as it is, and those of several along a last axis."""
        first, *others = values
        return np.stack([first, *others], axis=-1) if others else first

    def _by_output(self, function: Callable[[Fitted], np.ndarray]) -> np.ndarray:
        """Joins the networks' outputs, and drops their axis if y had none."""
        check_is_fitted(self, "converged_")
        values = np.concatenate([function(fit) for fit in self._fits], axis=-1)
        return values[..., 0][()] if self._flat else values

    def _draws(self, values: np.ndarray) -> np.ndarray:
        """As many as every network has, since chains grow until they converge."""
        return values[:, -min(fit.sigmas.shape[1] for fit in self._fits) :]

    @property
    def relevance_(self) -> np.ndarray:
        r"""Each input's median $\rho_1$: how fast units vary along it, for a standard deviation.

        It is 0 for a constant column, and is `rho1` for every other if that was given.
        """
        check_is_fitted(self, "converged_")
        varies = np.ptp(self._x.apply(self._rows[0]), axis=0) > 0
        return self._by_network(fit.medians[1:-2] * varies for fit in self._fits)

    @property
    def x_centre_(self) -> np.ndarray:
        """What is subtracted from each input."""
        return self._x.scaling.centre

    @property
    def x_scale_(self) -> np.ndarray:
        """What each input is then divided by. It holds the relevance, so `rho1_` is one number."""
        spread = self._x.scaling.spread
        return self._by_network(spread * fit.medians[0] / fit.medians[1:-2] for fit in self._fits)

    @property
    def y_centre_(self) -> np.ndarray:
        """What is subtracted from y, or from each of its columns."""
        return self._by_output(lambda fit: fit.y.centre)

    @property
    def y_scale_(self) -> np.ndarray:
        """What y, or each of its columns, is then divided by."""
        return self._by_output(lambda fit: fit.y.spread)

    @property
    def weights_(self) -> tuple[np.ndarray, np.ndarray]:
        """The draws of $w_1$ and $w_2$ for the scaled data.

        Their shapes are (chains, draws, 1 + dim, width), with the biases first, and
        (chains, draws, width, outputs). With a network for each output, $w_1$ has that axis too.
        """
        hidden = (f.posterior.hidden * f.medians[0] / f.medians[:-2, None] for f in self._fits)
        output = [self._draws(fit.posterior.output) for fit in self._fits]
        return self._by_network(map(self._draws, hidden)), np.concatenate(output, axis=-1)

    def warp(self, X: Any) -> np.ndarray:
        """X before it is centred and scaled. Ordinary columns are unchanged.

        A column that spanned decades in training is on a logarithmic scale, values far from all the
        others are drawn in, and a column that was constant keeps its value.
        """
        check_is_fitted(self, "converged_")
        return self._x.warped(validation.check_points(self, X, reset=False))

    def _points(self, x: Any) -> np.ndarray:
        warped = self.warp(x)
        return self._x.scaling.apply(warped)

    def predict(self, X: Any, return_std: bool = False, of: str = "response") -> Any:
        r"""The aggregate $\hat f_n(x)$, which is the posterior mean of $f_w(x)$.

        `return_std` adds the standard deviation of a new response, noise included. With
        `of="mean"`, it is that of $f_w(x)$ under the posterior.
        """
        if of not in ("response", "mean"):
            raise unknown_name("choice for `of`:", of, ["response", "mean"])
        points = self._points(X)
        mean = self._by_output(lambda fit: fit.y.undo(fit.posterior.mean(points)))
        return (mean, self._by_output(lambda fit: fit.spread(points, of))) if return_std else mean

    def _functions(self, points: np.ndarray) -> np.ndarray:
        return self._by_output(lambda fit: fit.y.undo(self._draws(fit.posterior.functions(points))))

    def sample_functions(self, X: Any) -> np.ndarray:
        """Posterior draws of $f_w(x)$, by chain, draw, point and, if y was a matrix, output."""
        return self._functions(self._points(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high ends of the central interval for a new response, noise included.

        The new row has the mean weight of those fitted, or the weight 1 if `beta` was given.
        """
        if check_positive("level", level) >= 1:
            raise UsageError(f"level is {level}. Give a chance below 1, such as 0.9 for 90%.")
        points = self._points(X)

        def end(chance: float) -> np.ndarray:
            quantile = partial(predictive.quantile, chance)
            return self._by_output(lambda fit: fit.y.undo(fit.predictive(quantile, points)))

        return end((1 - level) / 2), end((1 + level) / 2)

    def _responses(self, y: Any, rows: int) -> np.ndarray:
        outputs = self._rows[1].shape[1]
        shapes = [(rows,), (rows, 1)] if outputs == 1 else [(rows, outputs)]
        return check_array("y", y, *shapes).reshape(rows, outputs)

    def log_predictive_density(self, X: Any, y: Any) -> np.ndarray:
        """The log density of each new row, under the law that `predict_interval` uses."""
        points = self._points(X)
        blocks = np.hsplit(self._responses(y, len(points)), len(self._fits))
        logs = [
            fit.predictive(predictive.log_density, points, fit.y.apply(block))
            for fit, block in zip(self._fits, blocks, strict=True)
        ]
        return np.asarray(np.sum(logs, axis=0) - np.log(self.y_scale_).sum())

    def _log_likelihood(self, x: np.ndarray, y: np.ndarray, weights: Any) -> np.ndarray:
        """By chain, draw and row. It is the posterior's own, as leaving a row out needs."""
        means = self._functions(self._x.apply(x))
        if self._noise_learned:
            noise = self._by_output(lambda fit: self._draws(fit.sigmas) * fit.y.spread)
            variances = noise.reshape(*means.shape[:2], 1, -1) ** 2 * np.mean(weights)
        else:
            variances = self.beta_ / 2
        deviations = np.sqrt(variances / np.reshape(weights, (-1, 1)))
        return np.asarray(norm.logpdf(y, means.reshape(*means.shape[:3], -1), deviations).sum(3))

    def to_arviz(self, X: Any = None, y: Any = None) -> Any:
        """The chains as an `xarray.DataTree`, for ArviZ's summaries, plots and `loo`.

        Its `posterior` has the predictions `f` at the points X, by default 16 of the training rows,
        and the `noise` in the units of y. It also has `rho1` for the bias and each input, and
        `rho2` and `beta` for the scaled y. `sample_stats` has `lp` and the moves' health.
        `log_likelihood` is that of (X, y) if y is given, and else that of the training rows, unless
        there are over 20,000.
        """
        from arviz_base import from_dict  # Slow to import.

        check_is_fitted(self, "converged_")
        rows, fits = self._rows, self._fits
        x = probe_points(np.unique(rows[0], axis=0)) if X is None else X
        x = x if X is None else validation.check_points(self, x, reset=False)
        if y is not None and X is None:
            raise UsageError("to_arviz got y without X. Give both, or neither.")
        rows = rows if y is None else (x, self._responses(y, len(x)), np.ones(len(x)))
        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(x.shape[1])]))
        posterior = {
            "f": self._functions(self._x.apply(x)),
            "noise": self._by_output(lambda fit: self._draws(fit.sigmas) * fit.y.spread),
        }
        for name, place in (("rho1", slice(-2)), ("rho2", -2), ("beta", -1)):
            posterior[name] = self._by_network(self._draws(fit.scales[..., place]) for fit in fits)
        chains = [fit.posterior.statistics or {} for fit in fits]
        own = {key: np.mean([self._draws(each[key]) for each in chains], 0) for key in chains[0]}
        own |= {"lp": -len(fits) * own.pop("potential"), "diverging": own.pop("divergent") > 0}
        groups = {"posterior": posterior, "constant_data": {"x": x}, "sample_stats": own}
        if y is not None or len(rows[0]) <= _SCORED:
            groups["log_likelihood"] = {"y": self._log_likelihood(*rows)}
        output, each = [] if self._flat else ["output"], ["output"] if len(fits) > 1 else []
        dims = {"f": ["point", *output], "noise": output, "x": ["point", "column"], "y": ["row"]}
        dims |= {"rho1": ["input", *each], "rho2": each, "beta": each}
        return from_dict(groups, coords={"input": ["(bias)", *names], "column": names}, dims=dims)
