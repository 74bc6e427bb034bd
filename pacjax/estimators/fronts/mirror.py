"""Mirror averaging as scikit-learn estimators: regression, densities and classification."""

import dataclasses
import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.estimators.fronts import validation
from pacjax.estimators.fronts.defaults import Scaling
from pacjax.estimators.mirror import losses, rows
from pacjax.estimators.mirror.average import DEFAULT_STRATA, MirrorSampler, Prefixes, fit_mirror
from pacjax.estimators.mirror.path import ClippedModel
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Prior
from pacjax.sampling.clipped import PointLoss
from pacjax.theory import mirror_temperatures as temperatures
from pacjax.theory.temperatures import choose_temperature

_DEFAULT_PEAK = 4.0  # Of a density, in multiples of the uniform one.
_CHEAP_LAYER = 10_000  # Units times distinct points, up to which chains may grow longer.


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class _Mirror(BaseEstimator):
    """The parameters and the fit that the three estimators share."""

    beta: float | None = None
    width: int = 16
    activation: str | Activation = "tanh"
    rho1: float | None = None
    rho2: float | None = None
    strata: int = DEFAULT_STRATA
    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    shuffle: bool = True
    random_state: Any = 0

    def _order(self, rng: np.random.Generator, n: int) -> np.ndarray | slice:
        return rng.permutation(n) if self.shuffle else slice(None)

    def _standardised(self, x: np.ndarray) -> np.ndarray:
        given = self.rho1 is not None
        self._x = Scaling.none(x.shape[1]) if given else Scaling.standard(x, np.ones(len(x)))
        return self._x.apply(x)

    def _fit(
        self,
        rng: np.random.Generator,
        n: int,
        data: tuple[np.ndarray, Prefixes],
        loss: PointLoss,
        bounds: tuple[float, float],
        threshold: float | None,
        sharpness: float = 2.0,
    ) -> Self:
        (points, prefixes), width = data, check_count("width", self.width)
        most_draws = 2048 if width * len(points) <= _CHEAP_LAYER else 512
        sampler = MirrorSampler(self.strata, self.chains, self.warmup, self.draws, most_draws)
        self.rho1_ = sharpness / math.sqrt(points.shape[1]) if self.rho1 is None else self.rho1
        self.rho2_ = bounds[1] / (2 * math.sqrt(width)) if self.rho2 is None else self.rho2
        self.beta_ = choose_temperature(self.beta, threshold)
        prior, activation = Prior(self.rho1_, self.rho2_), get_activation(self.activation)
        model = ClippedModel(loss, bounds, self.beta_, width, activation, prior)
        self._average, health = fit_mirror(rng, model, points, n, prefixes, sampler)
        validation.record_convergence(self, health, "strata")
        return self

    def _points(self, x: Any) -> np.ndarray:
        check_is_fitted(self, "converged_")
        return validation.check_points(self, x, reset=False)

    def _aggregate(self, x: Any, return_error: bool, shift: float = 0.0, scale: float = 1.0) -> Any:
        points = self._points(x)
        means = shift + scale * self._average.chain_means(self._x.apply(points))
        error = means.std(axis=0, ddof=1) / math.sqrt(len(means))
        return (means.mean(axis=0), error) if return_error else means.mean(axis=0)


def _own(loss: object, y: np.ndarray, clip: float) -> tuple[PointLoss, float | None]:
    own = losses.checked_loss(loss, y, clip)
    return own.function, None if own.threshold is None else own.threshold(clip)


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class MirrorRegressor(RegressorMixin, _Mirror):
    r"""Section 4.2: the mean, over all prefixes of the data, of the posterior mean network.

    Values that are given mean the paper's model on the raw data. A `clip`, `noise` or `rho1` left
    at None is taken from the data, which is convenient and outside the theorems.

    Parameters
    ----------
    clip : networks are clipped to [-clip, clip], which should hold the regression function. If
        None, it is half the range of y, and the squared loss centres y on that range.
    noise : the standard deviation of Gaussian, uniform or Rademacher noise, for the threshold
        $2\sigma^2 + 8L^2$. If None, the threshold is $2(L + \max|y|)^2$.
    loss : "squared", a `MirrorLoss`, or a function `(y, g)` written with `jax.numpy`.
    beta : the temperature. The default is the loss's threshold, and a lower value warns.
    width, activation : the hidden layer, as for `GibbsRegressor`.
    rho1, rho2 : prior standard deviations of the layers. If `rho1` is None, x is standardised.
    strata : each chain visits one prefix from each of this many runs, and the first and the last.
    chains, warmup, draws : lengths are for each prefix. Without `draws`, they grow from 64 until
        the chains converge: to at most 512, or 2048 on few distinct points.
    shuffle : the estimate depends on the order of the rows, which must look independent.
    random_state : a seed, a NumPy generator or None.

    Attributes
    ----------
    converged_, diagnostics_ : the verdict on the chains, and a dict of the figures behind it.
    clip_, beta_, rho1_, rho2_ : the values used.
    """

    clip: float | None = None
    noise: float | None = None
    loss: Any = "squared"

    def fit(self, x: Any, y: Any) -> Self:
        """`x` is (n, dim) and `y` is (n,)."""
        x = validation.check_points(self, x, reset=True)
        y = column_or_1d(validation.check_responses(y, len(x)), warn=True)
        if (squared := isinstance(self.loss, str)) and self.loss != "squared":
            raise unknown_name("loss", self.loss, ["squared"])
        self._centre = (y.min() + y.max()) / 2 if squared and self.clip is None else 0.0
        reach = float(np.abs(y - self._centre).max())
        self.clip_ = (reach or 1.0) if self.clip is None else check_positive("clip", self.clip)
        loss: PointLoss = losses.squared_error
        if not squared:
            loss, threshold = _own(self.loss, y, self.clip_)
        elif self.noise is None:
            threshold = temperatures.bounded_regression_temperature(self.clip_ + reach)
        else:
            threshold = temperatures.regression_temperature(self.clip_, self.noise)
        rng = validation.generator(self.random_state)
        order, group = self._order(rng, len(x)), rows.by_means if squared else rows.by_pairs
        data = group(self._standardised(x)[order], y[order] - self._centre)
        return self._fit(rng, len(x), data, loss, (-self.clip_, self.clip_), threshold)

    def predict(self, x: Any, return_error: bool = False) -> Any:
        """The aggregate. `return_error` adds the standard error of its computation."""
        check_is_fitted(self, "converged_")
        return self._aggregate(x, return_error, shift=self._centre)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The threshold is too warm for a few rows.
        return tags


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class MirrorDensity(DensityMixin, _Mirror):
    r"""Section 4.3: mirror averaging with $Q(x, g) = \|g\|^2 - 2g(x)$, on a box.

    The estimate is not negative, but need not integrate to one: divide it by `integral_`, as
    `density(x, normalise=True)` does. The bound (1) is for the estimate as it stands.

    The networks see the box as $[-1, 1]^{dim}$, and model the density in multiples of the uniform
    one. `beta`, `rho1` and `rho2` are in those units.

    Parameters
    ----------
    domain : the box (low, high). Each end is a number, or has one for each coordinate.
    clip : an upper bound on the density; by default four times the uniform one. With $L$ = `clip`
        times the box's volume, the threshold for `beta` is $3L(L+1)$.

    The other parameters and attributes are those of `MirrorRegressor`.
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

    def _inside(self, x: np.ndarray) -> np.ndarray:
        low, high = self.domain_
        if (outside := ((x < low) | (x > high)).any(axis=1)).any():
            row = int(np.argmax(outside))
            raise UsageError(
                f"Row {row} of x, {x[row].tolist()}, lies outside the domain from {low.tolist()} "
                f"to {high.tolist()}. Widen domain, or drop such rows."
            )
        return x

    def _points(self, x: Any) -> np.ndarray:
        return self._inside(super()._points(x))

    def fit(self, x: Any, y: Any = None) -> Self:
        """`x` is (n, dim), inside the domain. `y` is ignored."""
        x = validation.check_points(self, x, reset=True)
        self.domain_ = low, high = self._box(x.shape[1])
        self._x, self._volume = Scaling((low + high) / 2, (high - low) / 2), np.prod(high - low)
        given = _DEFAULT_PEAK / self._volume if self.clip is None else self.clip
        self.clip_ = check_positive("clip", given)
        if (peak := float(self.clip_ * self._volume)) < 1 - 1e-12:
            raise UsageError(
                f"clip is {self.clip:g}, but every density on this domain reaches "
                f"{1 / self._volume:g}. Use a larger value."
            )
        rng, nodes = validation.generator(self.random_state), rows.quadrature_nodes(x.shape[1])
        data = rows.with_nodes(self._x.apply(self._inside(x))[self._order(rng, len(x))], nodes)
        threshold = temperatures.density_temperature(peak)
        self._fit(rng, len(x), data, losses.density_loss, (0.0, peak), threshold, sharpness=4.0)
        self.integral_ = float(self._average.chain_means(nodes).mean())
        return self

    def density(self, x: Any, normalise: bool = False, return_error: bool = False) -> Any:
        """The aggregate. `return_error` adds the standard error of its computation."""
        check_is_fitted(self, "integral_")
        mass = self.integral_ if normalise else 1.0
        return self._aggregate(x, return_error, scale=1 / (self._volume * mass))

    def score_samples(self, x: Any) -> np.ndarray:
        """The logarithm of the normalised estimate."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.density(x, normalise=True)))

    def score(self, x: Any, y: Any = None) -> float:
        """The log likelihood of the rows under the normalised estimate."""
        return float(self.score_samples(x).sum())


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class MirrorClassifier(ClassifierMixin, _Mirror):
    r"""Section 4.4: mirror averaging with $Q((x, y), g) = \Phi(-y g(x))$, for two classes.

    Parameters
    ----------
    loss : "logistic" or "exponential", whose threshold for `beta` is $e^L$; "squared" or
        "soft-hinge", with $2(1+L)^2$; or your own, for which `classes_[1]` is y = +1.
    clip : scores are clipped to [-clip, clip], which also limits the predicted probabilities.

    The other parameters and attributes are those of `MirrorRegressor`.
    """

    loss: Any = "logistic"
    clip: float = 2.0

    def _signs(self, y: Any, count: int) -> np.ndarray:
        if y is None or np.asarray(y).dtype.kind in "fc":
            validation.check_responses(y, count)
        labels = column_or_1d(y, warn=True)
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

    def fit(self, x: Any, y: Any) -> Self:
        """`x` is (n, dim), and `y` holds labels of exactly two classes."""
        x = validation.check_points(self, x, reset=True)
        signs, self.clip_ = self._signs(y, len(x)), check_positive("clip", self.clip)
        threshold: float | None
        if isinstance(self.loss, str):
            threshold = temperatures.classification_temperature(self.loss, self.clip_)
            loss = losses.MARGINS[self.loss].function
        else:
            loss, threshold = _own(self.loss, signs, self.clip_)
        rng = validation.generator(self.random_state)
        order = self._order(rng, len(x))
        data = rows.by_pairs(self._standardised(x)[order], signs[order])
        return self._fit(rng, len(x), data, loss, (-self.clip_, self.clip_), threshold)

    def decision_function(self, x: Any, return_error: bool = False) -> Any:
        """The aggregate. `return_error` adds the standard error of its computation."""
        return self._aggregate(x, return_error)

    def predict(self, x: Any) -> np.ndarray:
        """The class on whose side the aggregate lies."""
        positive = self.decision_function(x) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    @available_if(lambda self: isinstance(self.loss, str))
    def predict_proba(self, x: Any) -> np.ndarray:
        """The class probabilities for which the aggregate would be the best score."""
        score = self.decision_function(x)
        chance = losses.MARGINS[self.loss].probability(score)
        return np.column_stack([1 - chance, chance])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
