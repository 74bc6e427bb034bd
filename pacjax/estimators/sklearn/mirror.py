"""Mirror averaging as scikit-learn estimators: regression, densities and classification."""

import dataclasses
import math
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, DensityMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.estimators.mirror import losses, rows
from pacjax.estimators.mirror.average import DEFAULT_STRATA, MirrorSampler, Prefixes, fit_mirror
from pacjax.estimators.mirror.path import ClippedModel
from pacjax.estimators.sklearn import doubt, validation
from pacjax.estimators.sklearn import mirror_defaults as defaults
from pacjax.estimators.sklearn.base import AggregateEstimator, all_or_nothing
from pacjax.estimators.sklearn.mirror_defaults import Pilot
from pacjax.estimators.sklearn.scaling import InputMap, Scaling
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Prior
from pacjax.sampling.clipped import PointLoss
from pacjax.sampling.convergence import converged
from pacjax.sampling.diagnostics import probe_points
from pacjax.theory import mirror_temperatures as temperatures
from pacjax.theory.temperatures import choose_temperature

_FIXED_PEAK = 4.0  # The clip of a density at the threshold, in multiples of the uniform one.
_FLOOR = 0.01  # Of a default density, in multiples of its reference.
_FIXED_SCORE = 2.0  # That of a classifier.
_CHEAP_LAYER = 10_000  # Units times distinct points, up to which chains grow longer and use NUTS.
_TINY_LAYER = 1024  # The same, up to which the chains of a default fit grow longer.
_NARROW, _WIDE, _STEEP = 16, 48, 4.0  # A pilot whose rho1 is this large calls for more units.


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class _Mirror(AggregateEstimator):
    """The parameters and the fit that the three estimators share."""

    beta: float | str | None = None
    width: int | None = None
    activation: str | Activation = "tanh"
    rho1: float | None = None
    rho2: float | None = None
    strata: int = DEFAULT_STRATA
    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    shuffle: bool = True
    random_state: Any = 0
    verbose: bool = False
    _floor = -math.inf  # Of the aggregate.

    def _order(self, rng: np.random.Generator, n: int) -> np.ndarray | slice:
        return rng.permutation(n) if self.shuffle else slice(None)

    def _papers(self, *given: float | None) -> bool:
        """Whether the model is the paper's, and not one that follows the data."""
        if isinstance(self.beta, str) and self.beta != "threshold":
            raise unknown_name("beta", self.beta, ["threshold"])
        return self.beta == "threshold" or any(value is not None for value in given)

    def _features(self) -> defaults.Features:
        rho1 = None if self.rho1 is None else check_positive("rho1", self.rho1)
        return defaults.Features(get_activation(self.activation), rho1)

    def _standardised(self, x: np.ndarray, papers: bool) -> np.ndarray:
        if self.rho1 is not None:
            validation.check_size_of("x", x)
            self._x = InputMap.affine(Scaling.none(x.shape[1]))
            return x
        self._x = InputMap.standard(x, np.ones(len(x)))
        if not papers:  # All the columns together weigh as much as a unit's bias.
            centre, spread = self._x.scaling
            self._x = self._x._replace(scaling=Scaling(centre, spread * math.sqrt(x.shape[1])))
        return self._x.apply(x)

    def _fit(
        self,
        rng: np.random.Generator,
        n: int,
        data: tuple[np.ndarray, Prefixes],
        loss: PointLoss,
        bounds: tuple[float, float],
        threshold: float | None,
        pilot: Pilot | None,
        steepness: float = 2.0,
    ) -> Self:
        """The loss sees the pilot's centre plus a network, clipped to `bounds`."""
        (points, prefixes), width = data, _WIDE if pilot and pilot.rho1 >= _STEEP else _NARROW
        self.width_ = width = width if self.width is None else check_count("width", self.width)
        cheap = width * len(points) <= _CHEAP_LAYER
        most = 2048 if cheap else 512
        if pilot:  # Its chains are colder, and cost more a draw.
            most = 512 if width * len(points) <= _TINY_LAYER else 128
        lengths = self.strata, self.chains, self.warmup, self.draws, most
        sampler = MirrorSampler(*lengths, nuts=cheap)
        if papers := pilot is None:
            pilot = Pilot(0.0, steepness / math.sqrt(points.shape[1]), bounds[1] / 2, None, 0.0)
        else:
            loss, prefixes = defaults.Shifted(loss), defaults.with_centre(prefixes, pilot.centre)
        self._centre, bounds = pilot.centre, (bounds[0] - pilot.centre, bounds[1] - pilot.centre)
        self._relevance, points = pilot.relevance, points * pilot.relevance
        self.rho1_ = pilot.rho1 if self.rho1 is None else self.rho1
        self.rho2_ = float(pilot.size / math.sqrt(width)) if self.rho2 is None else self.rho2
        if self.beta is None and pilot.beta is not None:
            self.beta_ = float(pilot.beta)
        else:
            beta = None if isinstance(self.beta, str) else self.beta
            self.beta_ = choose_temperature(beta, threshold)
        prior, activation = Prior(self.rho1_, self.rho2_), get_activation(self.activation)
        model = ClippedModel(loss, bounds, self.beta_, width, activation, prior)
        self._average, health = fit_mirror(
            rng, model, points, n, prefixes, sampler, self._reporter()
        )
        probes = probe_points(points)
        variance = self._average.functions(probes)[:, -1].var(axis=(0, 1))
        error = validation.relative_error(self._average.chain_means(probes), variance)
        settled = converged(health) or (not papers and doubt.is_settled(health.draws, error))
        validation.record_convergence(self, health, error, settled, "draws or strata", stacklevel=5)
        return self

    def _inputs(self, x: Any) -> np.ndarray:
        check_is_fitted(self, "converged_")
        points = validation.check_points(self, x, reset=False)
        return self._x.apply(points)

    def _aggregate(
        self, inputs: np.ndarray, return_error: bool, shift: float = 0.0, scale: Any = 1.0
    ) -> Any:
        means = self._average.chain_means(inputs * self._relevance)
        mean = shift + scale * np.maximum(self._centre + means.mean(axis=0), self._floor)
        error = scale * means.std(axis=0, ddof=1) / math.sqrt(len(means))
        return (mean, error) if return_error else mean


def _own(loss: object, y: np.ndarray, clip: float) -> tuple[PointLoss, float | None]:
    own = losses.checked_loss(loss, y, clip)
    return own.function, None if own.threshold is None else own.threshold(clip)


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class MirrorRegressor(RegressorMixin, _Mirror):
    r"""Section 4.2: the mean, over all prefixes of the data, of the posterior mean network.

    $$\hat f_n = \frac{1}{n+1} \sum_{m=0}^n \int f_w\, \hat\pi_m(dw)$$

    This is (7), where $\hat\pi_m(dw) \propto \exp(-\sum_{i \le m} Q(Z_i, f_w)/\beta)\, \pi(dw)$ and
    by default $Q = (y - f_w(x))^2$.

    By default a pilot fit chooses the temperature, the prior and the inputs by held-out error, and
    networks are added to the mean of y. No theorem covers that. Giving `clip`, `noise` or
    `beta="threshold"` selects the paper's model, which needs many more rows.

    Args:
        clip: Networks are clipped to $[-L, L]$ at this $L$, which should hold the regression
            function. If None in the paper's model, it is half the range of y, and y is centred on
            that range. With a loss of your own it is $\max|y|$ if None.
        noise: The standard deviation $\sigma$ of Gaussian, uniform or Rademacher noise, for the
            squared loss's threshold $2\sigma^2 + 8L^2$. If None, the threshold is
            $2(L + \max|y|)^2$.
        loss: $Q$: "squared", a `MirrorLoss`, or a function `(y, g)` written with `jax.numpy`.
        beta: The temperature $\beta$, or "threshold". If None, it is the pilot's $2\sigma^2$, but
            the threshold in the paper's model or with a loss of your own. A number below the
            threshold warns.
        width: The number of hidden units $D_1$, at most 1024. If None, it is 16, or 48 if the pilot
            finds fine detail.
        activation: $\sigma$, as for `GibbsRegressor`.
        rho1: The prior standard deviation $\rho_1$ of the hidden weights. If None, x is
            standardised, and it is the pilot's, or $2/\sqrt{dim}$ in the paper's model.
        rho2: The prior standard deviation $\rho_2$ of the output weights. If None, it is the
            pilot's, or $L/(2\sqrt{D_1})$ in the paper's model.
        strata: Each chain visits one prefix from each of this many runs, and the first and the
            last.
        chains: The number of independent chains, at least 2.
        warmup: The iterations discarded at each prefix; a quarter of the draws if None.
        draws: The draws kept at each prefix. If None, they grow from 64 until the chains converge:
            to at most 128, or 512 in the paper's model. On few points they may grow further.
        shuffle: Whether to permute the rows first. The estimate depends on their order, in which
            they must look independent.
        random_state: A seed, a NumPy generator, or None for an unseeded run.
        verbose: Print the progress of `fit` on standard error.

    Attributes:
        converged_: The verdict on the chains.
        diagnostics_: A dict of the figures behind it.
        clip_, beta_, width_, rho1_, rho2_: The values used.
    """

    clip: float | None = None
    noise: float | None = None
    loss: Any = "squared"

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posteriors of the prefixes. Chains that do not converge give a warning."""
        x = validation.check_points(self, X, reset=True)
        y = column_or_1d(validation.check_responses(y, len(x)), warn=True)
        validation.check_size_of("y", y)
        if (squared := isinstance(self.loss, str)) and self.loss != "squared":
            raise unknown_name("loss", self.loss, ["squared"])
        papers = self._papers(self.clip, self.noise)
        x = self._standardised(x, papers)
        pilot = None if papers else defaults.squared_pilot(self._features(), x, y)
        self._shift = (y.min() + y.max()) / 2 if squared and self.clip is None else 0.0
        if pilot and squared:
            self._shift, pilot = pilot.centre, pilot._replace(centre=0.0)
        reach = float(np.abs(y - self._shift).max())
        level = pilot.reach if pilot and squared else reach or 1.0
        self.clip_ = level if self.clip is None else check_positive("clip", self.clip)
        loss: PointLoss = losses.squared_error
        if not squared:
            loss, threshold = _own(self.loss, y, self.clip_)
            pilot = pilot and pilot.for_own(loss, y, self.clip_)
        elif self.noise is None:
            threshold = temperatures.bounded_regression_temperature(self.clip_ + reach)
        else:
            threshold = temperatures.regression_temperature(self.clip_, self.noise)
        rng = validation.generator(self.random_state)
        order, group = self._order(rng, len(x)), rows.by_means if squared else rows.by_pairs
        data = group(x[order], y[order] - self._shift)
        return self._fit(rng, len(x), data, loss, (-self.clip_, self.clip_), threshold, pilot)

    def predict(self, X: Any, return_error: bool = False) -> Any:
        r"""The aggregate $\hat f_n(x)$ at each row of `X`.

        With `return_error`, it is the pair (values, standard errors of the computation). The errors
        come from the spread of the chains.
        """
        return self._aggregate(self._inputs(X), return_error, shift=self._shift)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The threshold is too warm for a few rows.
        return tags


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class MirrorDensity(DensityMixin, _Mirror):
    r"""Section 4.3: mirror averaging with $Q(x, g) = \|g\|^2 - 2g(x)$, on a box.

    The aggregate is not negative, but need not integrate to one, so `density` divides it by
    `integral_`. In the paper's model it does not, since the bound (1) is for the aggregate itself.

    The networks see the box as $[-1, 1]^{dim}$, and model the density in multiples of a reference
    one. `beta`, `rho1` and `rho2` are in those units. By default the reference is a product of
    mixtures fitted to the columns, and the box is stretched to make it uniform. Giving `clip` or
    `beta="threshold"` selects the paper's model, in which the reference is uniform.

    Args:
        domain: The box (low, high). Each end is a number, or has one for each coordinate.
        clip: An upper bound on the density. If None in the paper's model, it is four times the
            uniform one. $L$ is `clip` times the box's volume.
        beta: As for `MirrorRegressor`. The threshold is $3L(L+1)$ in the paper's model.
        rho1: The prior standard deviation $\rho_1$ of the hidden weights. If None, it is the
            pilot's, or $4/\sqrt{dim}$ in the paper's model. If given, the box is not stretched.
        rho2, width, activation, strata, chains, warmup, draws, shuffle, random_state, verbose:
            As for `MirrorRegressor`.

    Attributes:
        integral_: The integral of the estimate over the box, by quadrature.
        domain_: The box, as a row of low ends and a row of high ends.
        clip_: $L$ over the box's volume. It bounds the density before the stretch is undone.
        converged_, diagnostics_, beta_, width_, rho1_, rho2_: As for `MirrorRegressor`.
    """

    domain: Any = (0.0, 1.0)
    clip: float | None = None

    def _box(self, dim: int) -> np.ndarray:
        try:
            low, high = (np.broadcast_to(np.asarray(end, dtype=float), dim) for end in self.domain)
            valid = bool(np.all(low < high) and np.isfinite(high - low).all())
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise UsageError(
                f"domain is {self.domain!r}. Give (low, high) with low < high, each a finite "
                f"number or one for each of the {dim} coordinate(s)."
            )
        return np.stack([low, high])

    def _in_cube(self, x: np.ndarray) -> np.ndarray:
        low, high = self.domain_
        if (outside := ((x < low) | (x > high)).any(axis=1)).any():
            row = int(np.argmax(outside))
            raise UsageError(
                f"Row {row} of x, {x[row].tolist()}, lies outside the domain from {low.tolist()} "
                f"to {high.tolist()}. Widen domain, or drop such rows."
            )
        return self._x.apply(x)

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Sample the posteriors of the prefixes. `X` must lie inside the domain."""
        x = validation.check_points(self, X, reset=True)
        self.domain_ = low, high = self._box(x.shape[1])
        with np.errstate(over="ignore"):
            self._volume = np.prod(high - low)
        if not 1e-300 < self._volume < 1e300:
            raise UsageError(
                f"The domain has the volume {self._volume:g}, so float64 cannot hold a density on "
                "it. Change the units of x."
            )
        self._x = InputMap.affine(Scaling(low / 2 + high / 2, (high - low) / 2))
        rng, nodes = validation.generator(self.random_state), rows.quadrature_nodes(x.shape[1])
        x, level, pilot = self._in_cube(x)[self._order(rng, len(x))], _FIXED_PEAK, None
        self._stretch = defaults.Stretch([defaults.Marginal()] * x.shape[1])
        if not self._papers(self.clip):
            if self.rho1 is None:
                self._stretch, x = defaults.spread_out(rng, x)
            pilot = defaults.density_pilot(self._features(), x, nodes)
            level = pilot.reach
        given = level / self._volume if self.clip is None else self.clip
        self.clip_ = check_positive("clip", given)
        if (peak := float(self.clip_ * self._volume)) < 1 - 1e-12:
            raise UsageError(
                f"clip is {self.clip:g}, but every density on this domain reaches "
                f"{1 / self._volume:g}. Use a larger value."
            )
        loss: PointLoss
        if pilot and x.shape[1] in rows.CELL_SIDES:
            data, loss = rows.by_cells(x), losses.squared_error
        else:
            data, loss = rows.with_nodes(x, nodes), losses.density_loss
        # A cold chain that is clipped at zero can lose a peak for good, so the floor comes last.
        bounds, self._floor = ((-peak, peak), _FLOOR) if pilot else ((0.0, peak), 0.0)
        threshold = temperatures.density_temperature(peak, "signed" if pilot else "positive")
        self._fit(rng, len(x), data, loss, bounds, threshold, pilot, steepness=4.0)
        self.integral_ = float(self._aggregate(nodes, False).mean())
        self._normalised = pilot is not None
        return self

    def density(self, X: Any, normalise: bool | None = None, return_error: bool = False) -> Any:
        r"""The aggregate $\hat f_n(x)$, as a density for Lebesgue measure in the units of x.

        `normalise` divides it by `integral_`. That is the default, except in the paper's model.
        `return_error` is as for `MirrorRegressor.predict`.
        """
        check_is_fitted(self, "integral_")
        mass = self.integral_ if (self._normalised if normalise is None else normalise) else 1.0
        points = self._in_cube(validation.check_points(self, X, reset=False))
        inputs, growth = self._stretch.apply(points)
        return self._aggregate(inputs, return_error, scale=growth / (self._volume * mass))

    def score_samples(self, X: Any) -> np.ndarray:
        """The logarithm of the normalised estimate: minus infinity where that is zero."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.density(X, normalise=True)))

    def score(self, X: Any, y: Any = None) -> float:
        """The sum, not the mean, of `score_samples`."""
        return float(self.score_samples(X).sum())


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class MirrorClassifier(ClassifierMixin, _Mirror):
    r"""Section 4.4: mirror averaging with $Q((x, y), g) = \Phi(-y g(x))$, for two classes.

    By default networks are added to the score of the base rate, and a pilot fit chooses the rest.
    Giving `clip` or `beta="threshold"` selects the paper's model.

    Args:
        loss: "logistic" or "exponential", whose threshold for `beta` is $e^L$; "squared" or
            "soft-hinge", with $2(1+L)^2$; or your own, as a `MirrorLoss` or a function `(y, g)`.
        clip: Scores are clipped to $[-L, L]$ at this $L$, which also limits the predicted
            probabilities. If None, it is 2 where `beta` is the threshold, and else the pilot's.
        beta, width, activation, rho1, rho2, strata, chains, warmup, draws, shuffle, random_state:
            As for `MirrorRegressor`.
        verbose: The same.

    Attributes:
        classes_: The two labels, sorted. The loss sees `classes_[1]` as $y = +1$.
        converged_, diagnostics_, clip_, beta_, width_, rho1_, rho2_: As for `MirrorRegressor`.
    """

    loss: Any = "logistic"
    clip: float | None = None

    def _signs(self, y: Any, count: int) -> np.ndarray:
        if y is None or np.asarray(y).dtype.kind in "fc":
            validation.check_responses(y, count)
        labels = column_or_1d(y, warn=True)
        if (missing := pd.isna(labels) | np.ma.getmaskarray(np.ma.asarray(y)).ravel()).any():
            raise UsageError(f"y has no label in row {missing.argmax()}. Drop such rows.")
        if len(labels) != count:
            raise UsageError(f"x has {count} rows, but y has {len(labels)}. Give one label a row.")
        if (kind := type_of_target(labels)) not in ("binary", "multiclass"):
            raise UsageError(f"Unknown label type: {kind}. Give whole numbers or text as labels.")
        self.classes_ = np.unique(labels)
        if (found := len(self.classes_)) != 2:
            raise UsageError(
                f"Only binary classification is supported. y has {found} class(es), starting "
                f"{self.classes_[:3].tolist()}. Give two, or wrap this in OneVsRestClassifier."
            )
        return np.where(labels == self.classes_[1], 1.0, -1.0)

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posteriors of the prefixes. Chains that do not converge give a warning."""
        x = validation.check_points(self, X, reset=True)
        signs, papers = self._signs(y, len(x)), self._papers(self.clip)
        margin = temperatures.check_margin_loss(self.loss) if isinstance(self.loss, str) else None
        self._margin, x = margin, self._standardised(x, papers)
        pilot = None if papers else defaults.margin_pilot(self._features(), x, signs, margin)
        level = pilot.reach if pilot and (margin or self.beta) else _FIXED_SCORE
        self.clip_ = level if self.clip is None else check_positive("clip", self.clip)
        threshold: float | None
        if margin:
            threshold = temperatures.classification_temperature(margin, self.clip_)
            loss = losses.MARGINS[margin].function
        else:
            loss, threshold = _own(self.loss, signs, self.clip_)
            pilot = pilot and pilot.for_own(loss, signs, self.clip_)
        rng = validation.generator(self.random_state)
        order = self._order(rng, len(x))
        data = rows.by_pairs(x[order], signs[order])
        return self._fit(rng, len(x), data, loss, (-self.clip_, self.clip_), threshold, pilot)

    def decision_function(self, X: Any, return_error: bool = False) -> Any:
        r"""The aggregate $\hat f_n(x)$: a score in $[-L, L]$, positive for `classes_[1]`.

        `return_error` is as for `MirrorRegressor.predict`.
        """
        return self._aggregate(self._inputs(X), return_error)

    def predict(self, X: Any) -> np.ndarray:
        """The class on whose side the aggregate lies."""
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    @available_if(lambda self: isinstance(self.loss, str))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The class probabilities for which the aggregate would be the best score.

        At the score $g$, that of `classes_[1]` is $1/(1 + e^{-g})$ for "logistic",
        $1/(1 + e^{-2g})$ for "exponential", and otherwise $(1 + g)/2$ clipped to [0, 1]. With a
        loss of your own, this method does not exist.
        """
        score = self.decision_function(X)
        if (margin := self._margin) is None:  # `loss` may have been set since the fit.
            raise NotFittedError("This model was fitted with a loss of your own. Fit it again.")
        chance = losses.MARGINS[margin].probability(score)
        return np.column_stack([1 - chance, chance])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
