"""The Gibbs aggregate as a scikit-learn regressor."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from pacjax.arrays import check_array, in_chunks
from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.estimators.sklearn import defaults, doubt, outliers, validation
from pacjax.estimators.sklearn.base import AggregateEstimator, all_or_nothing
from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.many_layers import fit_layers
from pacjax.estimators.sklearn.one_layer import fit_layer
from pacjax.estimators.sklearn.scaling import InputMap, Scaling
from pacjax.model.activations import Activation, get_activation
from pacjax.model.deep import check_widths
from pacjax.model.priors import GAUSSIAN, Law, get_law
from pacjax.sampling.diagnostics import probe_points
from pacjax.sampling.settings import Sampler

_SCORED = 20_000  # The most training rows whose likelihood `to_arviz` gives unasked.


def _is_mean(of: str) -> bool:
    if of not in ("response", "mean"):
        raise unknown_name("choice for `of`:", of, ["response", "mean"])
    return of == "mean"


class GibbsRegressor(MultiOutputMixin, RegressorMixin, AggregateEstimator):
    r"""The mean of neural networks under the Gibbs posterior of section 4.1.

    $$\hat\pi(dw) \propto \exp(-\textstyle\sum_i \|y_i - f_w(x_i)\|^2/\beta)\, \pi(dw)$$

    With no arguments it has two hidden layers, and learns its scales and the noise. That is outside
    the theorems. Values that are given mean the paper's model on the raw data.

    Args:
        width: The number of hidden units $D_1$, at most 1024, or a tuple with one for each hidden
            layer. If None, it is (24, 16). But if a scale, `prior` or `kernel` is given, it is 16,
            32 or 48, by the number of distinct points.
        activation: $\sigma$: "tanh", "logistic", "relu", "maiorov", "maiorov-hat", or an
            `Activation`. If None, it is tanh. In the default network, every second unit is the
            smooth ramp $u (1 + \tanh u)/2$.
        rho1: The prior scale $\rho_1$ of the first layer's weights. If None, x is standardised, and
            each input and the bias learn one of their own.
        rho2: The prior standard deviation $\rho_2$ of the output weights; learned if None. If
            `beta` is None too, y is centred and scaled.
        beta: The temperature $\beta$. If None, it is $2\sigma^2$ with the noise $\sigma$ learned,
            and each column of y gets a network and a noise of its own. With a tuple of widths, the
            noise's tails and its dependence on x are learned too.
        chains: The number of independent chains. If None, 4 for a tuple of widths, and else 2.
        warmup: The iterations that each chain discards first. If None, it suits the problem.
        draws: If given, each chain has exactly that many. Otherwise `effort` decides.
        random_state: A seed, a NumPy generator, or None for an unseeded run.
        kernel: For a single width: "auto", "units", "mixed", "hmc", "nuts" (collapsed) or "joint"
            (NUTS on all the weights).
        effort: The most work, in nominal CPU seconds. A run for a tuple of widths is in proportion
            to it, and None is then 3 up to 1,000 rows, rising to 30. For a single width, chains
            grow until they converge, and None is 60.
        prior: For a single width, the law of the hidden weights: "gaussian", "laplace", "cauchy",
            "sharp", or a `Law`.
        outliers: With "auto", a few gross errors in y are left out, but large responses count if
            ten other rows have errors of a like size. With "keep", every row counts. With "ignore",
            gross errors are left out even if they are up to a sixth of the rows. Only a tuple of
            widths with a learned noise leaves any row out.
        verbose: Print the progress of `fit` on standard error. If None, only a long fit does.

    Attributes:
        converged_: Whether another seed would give much the same predictions, and no pattern was
            found in the errors.
        diagnostics_: A dict of the figures behind it, and R-hat.
        outliers_: For each training row, whether it was left out for any column of y.
        models_: The model of each chain: "heavy", "light", "warm" or "rough". It is empty unless a
            tuple of widths learns the noise.
        width_, rho1_, rho2_, beta_: The values used, or the posterior medians of those learned.
            They hold for the scaled data `(warp(X) - x_centre_) / x_scale_` and
            `(y - y_centre_) / y_scale_`. With a network for each output, they have an entry each.
    """

    def __init__(
        self,
        width: int | tuple[int, ...] | None = None,
        activation: str | Activation | None = None,
        rho1: float | None = None,
        rho2: float | None = None,
        beta: float | None = None,
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        random_state: Any = 0,
        *,
        kernel: str = "auto",
        effort: float | None = None,
        prior: str | Law = "gaussian",
        outliers: str = "auto",
        verbose: bool | None = None,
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
        self.outliers = outliers
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        r"""Sample the posterior, for X of shape (n, dim) and y of shape (n,) or (n, outputs).

        A weight multiplies its row's squared error, so the row's noise has the variance $\sigma^2$
        over it. If the predictions are in doubt, scikit-learn's `ConvergenceWarning` says so.
        """
        given = self.rho1, self.rho2, self.beta
        for name, value in zip(("rho1", "rho2", "beta"), given, strict=True):
            if value is not None:
                check_positive(name, value)
        x = validation.check_points(self, X, reset=True)
        y = validation.check_responses(y, len(x))
        weights = validation.check_weights(sample_weight, len(x))
        self._flat, y = y.ndim == 1, y.reshape(len(x), -1)
        used = weights > 0
        x, y, weights = x[used], y[used], weights[used]
        if self.rho1 is None:
            self._x = InputMap.standard(x, weights)
        else:
            validation.check_size_of("x", x)
            self._x = InputMap.affine(Scaling.none(x.shape[1]))
        points, rng = self._x.apply(x), validation.generator(self.random_state)
        self.width_ = self._width(points)
        self._fits = list(self._fit_networks(rng, points, y, weights))
        self.outliers_ = np.zeros(len(used), bool)
        for fit in self._fits:
            self.outliers_[used] |= fit.outliers
        self._rows = tuple(each[~self.outliers_[used]] for each in (x, y, weights))
        self.models_ = self._by_network(np.array(fit.models, str) for fit in self._fits)
        self.rho1_, self.rho2_, self.beta_ = (
            self._by_network(fit.medians[place] for fit in self._fits) for place in (0, -2, -1)
        )
        self._judge(points)
        if self.outliers == "auto":
            validation.record_outliers(y, weights, self.outliers_[used])
        return self

    def _judge(self, points: np.ndarray) -> None:
        errors = [doubt.seed_error(fit, doubt.new_points(points)) for fit in self._fits]
        health, deep = self._fits[np.argmax(errors)].health, isinstance(self.width_, tuple)
        settled = doubt.is_settled(health.iterations, max(errors))
        remedy = "effort" if (self.draws, self.warmup) == (None, None) else "draws and warmup"
        if deep and self.warmup is not None and self.warmup < doubt.LEAST_WARMUP:
            settled, remedy = False, f"{remedy}, the latter to at least {doubt.LEAST_WARMUP}"
        validation.record_convergence(self, health, max(errors), settled, remedy, stacklevel=5)
        if settled and deep and self.beta is None:
            x, pairs = self._x.apply(self._rows[0]), zip(self._fits, self._rows[1].T, strict=True)
            missed = np.any([doubt.missed_inputs(fit, x, y[:, None]) for fit, y in pairs], axis=0)
            validation.record_pattern(self, np.flatnonzero(missed).tolist(), remedy)

    def _width(self, points: np.ndarray) -> int | tuple[int, ...]:
        plain = self.kernel == "auto" and get_law(self.prior, "prior") == GAUSSIAN
        if self.width is None:
            if plain and (self.rho1, self.rho2, self.beta) == (None, None, None):
                return defaults.WIDTHS
            return defaults.default_width(len(np.unique(points, axis=0)))
        if np.ndim(self.width) == 0:
            return check_count("width", self.width)
        if not plain:
            raise UsageError(
                f"prior={self.prior!r} and kernel={self.kernel!r} need one hidden layer, but width "
                f"is {self.width}. Leave them out, or give width as one number."
            )
        return check_widths(self.width)

    def _fit_networks(
        self, rng: np.random.Generator, points: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Iterator[Fitted]:
        """One for all the columns of y where the paper's model is asked for, and else one each."""
        given, deep = (self.rho1, self.rho2, self.beta), isinstance(self.width_, tuple)
        activation = get_activation("tanh" if self.activation is None else self.activation)
        blocks = np.hsplit(y, y.shape[1]) if deep or self.beta is None else [y]
        chains = (defaults.CHAINS if deep else 2) if self.chains is None else self.chains
        sampler = Sampler(self.kernel, chains, self.warmup, self.draws)
        if effort := None if self.effort is None else check_positive("effort", self.effort):
            sampler = replace(sampler, effort=(effort := effort / len(blocks)))
        if not isinstance(self.outliers, str) or self.outliers not in outliers.COMPANY:
            raise unknown_name("choice for `outliers`:", self.outliers, outliers.COMPANY)
        if self.outliers == "ignore" and not (deep and self.beta is None):
            raise UsageError(
                "outliers='ignore' needs a deep network with a learned noise. Leave out beta, and "
                "give width as a tuple such as (24, 16)."
            )
        report, company = self._reporter(), outliers.COMPANY[self.outliers]
        for rows in ((points, block, weights) for block in blocks):
            if isinstance(self.width_, tuple):
                mixed = self.width is None and self.activation is None
                units = self.width_, defaults.STEPS_AND_RAMPS if mixed else (activation,)
                yield fit_layers(rng, rows, *units, given, sampler, effort, company, report)
            else:
                law = get_law(self.prior, "prior")
                yield fit_layer(rng, rows, self.width_, activation, law, given, sampler, report)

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
    def weights_(self) -> tuple[np.ndarray, ...]:
        """The draws of each layer's weights, for the scaled data.

        A hidden layer's have the shape (chains, draws, 1 + inputs, width), with the biases first,
        and the last have (chains, draws, width, outputs). With a network for each output, the
        hidden layers have that axis too.
        """
        networks = []
        for fit in self._fits:
            first, *rest = fit.posterior.layers
            networks.append([first * fit.medians[0] / fit.medians[:-2, None], *rest])
        *hidden, output = (list(map(self._draws, each)) for each in zip(*networks, strict=True))
        return *map(self._by_network, hidden), np.concatenate(output, axis=-1)

    def warp(self, X: Any) -> np.ndarray:
        """X before it is centred and scaled. Ordinary columns are unchanged.

        A column that spanned decades in training is on a logarithmic scale, values far from the
        bulk of a column are drawn in, and a column that was constant keeps its value.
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
        points, of_mean = self._points(X), _is_mean(of)
        mean = self._by_output(lambda fit: fit.y.undo(fit.posterior.mean(points)))
        if not return_std:
            return mean

        def spread(fit: Fitted) -> np.ndarray:
            own = fit.posterior.std if of_mean else fit.response_spread
            return np.asarray(fit.y.spread * in_chunks(own, points))

        return mean, self._by_output(spread)

    def _functions(self, points: np.ndarray) -> np.ndarray:
        return self._by_output(lambda fit: fit.y.undo(self._draws(fit.posterior.functions(points))))

    def sample_functions(self, X: Any) -> np.ndarray:
        """Posterior draws of $f_w(x)$, by chain, draw, point and, if y was a matrix, output.

        Where a deep network learns the noise, each draw includes the mean of that noise at x.
        """
        return self._functions(self._points(X))

    def predict_interval(
        self, X: Any, level: float = 0.9, of: str = "response"
    ) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high ends of the central interval for a new response, noise included.

        The new row has the mean weight of those fitted, or the weight 1 if `beta` was given. With
        `of="mean"`, it is the credible interval for the regression function at each point.
        """
        if check_positive("level", level) >= 1:
            raise UsageError(f"level is {level}. Give a chance below 1, such as 0.9 for 90%.")
        points, of_mean = self._points(X), _is_mean(of)

        def end(chance: float, fit: Fitted) -> np.ndarray:
            quantile = fit.mean_quantile if of_mean else fit.response_quantile
            return fit.y.undo(in_chunks(partial(quantile, chance), points))

        low, high = (self._by_output(partial(end, (1 + side * level) / 2)) for side in (-1, 1))
        return low, high

    def _responses(self, y: Any, rows: int) -> np.ndarray:
        outputs = self._rows[1].shape[1]
        shapes = [(rows,), (rows, 1)] if outputs == 1 else [(rows, outputs)]
        return check_array("y", y, *shapes).reshape(rows, outputs)

    def log_predictive_density(self, X: Any, y: Any) -> np.ndarray:
        """The log density of each new row, under the law that `predict_interval` uses."""
        points = self._points(X)
        blocks = np.hsplit(self._responses(y, len(points)), len(self._fits))
        logs = [
            in_chunks(fit.log_density, points, fit.y.apply(block))
            for fit, block in zip(self._fits, blocks, strict=True)
        ]
        return np.asarray(np.sum(logs, axis=0) - np.log(self.y_scale_).sum())

    def _log_likelihood(self, x: np.ndarray, y: np.ndarray, weights: Any) -> np.ndarray:
        """By chain, draw and row. It is the posterior's own, as leaving a row out needs."""
        roots = np.sqrt(weights / (np.mean(weights) if self.beta is None else 1))[:, None]
        logs = [
            self._draws(fit.log_likelihood(self._x.apply(x), fit.y.apply(block), roots))
            for fit, block in zip(self._fits, np.hsplit(y, len(self._fits)), strict=True)
        ]
        return np.asarray(np.sum(logs, axis=0) - np.log(self.y_scale_).sum())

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
