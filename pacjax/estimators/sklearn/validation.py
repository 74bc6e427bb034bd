"""Checks of users' data and of the chains, which all our scikit-learn estimators share."""

import dataclasses
import math
import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array as check_matrix
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from pacjax.arrays import as_numbers, check_array, check_masses
from pacjax.errors import Notice, UsageError
from pacjax.model.observations import Observations

_EXTREME = 1e60
_MOST_ENERGY = 1e20
_REAL_SHARE = 0.02


def check_points(estimator: BaseEstimator, x: Any, reset: bool) -> np.ndarray:
    """`x` as finite float64 of shape (n, dim). With `reset`, the estimator learns its columns."""
    table = x if hasattr(x, "shape") else np.asarray(x)
    if len(table.shape) != 2:
        raise UsageError(
            f"x must have shape (n, dim), but has shape {table.shape}. "
            "Reshape your data with x.reshape(-1, 1) if there is one covariate."
        )
    numbers = table
    if isinstance(table, np.ndarray) and table.size:
        columns = enumerate(table.T)
        numbers = np.column_stack([as_numbers(f"Column {j} of x", each) for j, each in columns])
    elif not issparse(x):
        numbers = as_numbers("x", table)
    numbers = check_matrix(numbers, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, x, reset=reset, skip_check_array=True)
    names = list(getattr(estimator, "feature_names_in_", range(table.shape[1])))
    return check_array("x", numbers, ("n", "dim"), columns=names)


def check_size_of(name: str, values: Any) -> None:
    """Refuse numbers that are used in their own units, if their squares would leave float64."""
    if (size := float(np.max(np.abs(values)))) and not 1 / _EXTREME < size < _EXTREME:
        raise UsageError(
            f"{name} reaches {size:.3g} in size, and is used here as it stands. Change its units, "
            f"to lie between {1 / _EXTREME:g} and {_EXTREME:g}."
        )


def check_resolved(data: Observations, beta: float) -> None:
    """Refuse data so large beside the temperature that rounding would steer the sampler."""
    if (energy := float(np.sum(data.counts @ data.means**2)) / beta) > _MOST_ENERGY:
        raise UsageError(
            f"The sum of y² is {energy:.3g} times beta = {beta:g}, which float64 cannot resolve. "
            f"Centre y or raise beta, to bring that under {_MOST_ENERGY:g}."
        )


def check_responses(y: Any, rows: int) -> np.ndarray:
    """`y` as finite float64, with one entry or row for each row of x."""
    if y is None:
        raise UsageError("This estimator requires y to be passed, but the target y is None.")
    return check_array("y", y, (rows,), (rows, "outputs"))


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Non-negative weights, all one by default."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    check_size_of("sample_weight", weights := check_masses("sample_weight", sample_weight, rows))
    return weights


def generator(random_state: Any) -> np.random.Generator:
    """A NumPy generator, from whatever scikit-learn accepts as `random_state`."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def relative_error(means: np.ndarray, variance: Any) -> float:
    """The Monte Carlo error of the mean of independent `means`, over the root of `variance`.

    Both are root mean squares over the points. Unlike an effective size, it sees stuck chains.
    """
    if len(means) < 2:
        return math.inf
    error, spread = np.mean(means.var(axis=0, ddof=1)) / len(means), np.mean(variance)
    return math.sqrt(error / spread) if spread > 0 else math.inf if error else 0.0


def record_convergence(
    estimator: Any, mixing: Any, error: float, settled: bool, remedy: str, stacklevel: int = 4
) -> None:
    """Set `converged_` and `diagnostics_`, and warn the caller of `fit` unless it is `settled`.

    `error` is from `relative_error`.
    """
    estimator.converged_ = settled
    estimator.diagnostics_ = dataclasses.asdict(mixing) | {"relative_error": error}
    if not settled:
        rhat, draws, hidden = mixing.worst()
        warnings.warn(
            f"The chains are too short or too far apart to trust (R-hat {max(rhat, hidden):.3g} "
            f"and {draws:.0f} effective draws at worst). From one seed to the next, predictions "
            f"vary by about {error:.0%} of the predictive spread. Please raise {remedy}.",
            ConvergenceWarning,
            stacklevel=stacklevel,
        )


def record_pattern(estimator: Any, columns: list[int], remedy: str) -> None:
    """If the errors have a pattern along any `columns`, clear `converged_` and warn of it."""
    if columns:
        estimator.converged_ = False
        names = getattr(estimator, "feature_names_in_", range(estimator.n_features_in_))
        warnings.warn(
            f"The errors have a pattern along these columns of X: {[names[k] for k in columns]}. "
            f"The fit may have taken signal for noise. Please raise {remedy}. If that does not "
            "help, look for a column of identifiers, or a noise that is correlated between rows.",
            ConvergenceWarning,
            stacklevel=5,
        )


def record_outliers(y: np.ndarray, weights: np.ndarray, outliers: np.ndarray) -> None:
    """Tell the caller of `fit` if the outliers hold a real share of y, or move its mean by one."""
    shares, kept = weights / weights.sum(), weights * ~outliers
    before, after, size = shares @ y, kept / kept.sum() @ y, (shares @ np.abs(y)).clip(1e-300)
    held = shares * outliers @ np.abs(y) / size
    worst = np.argmax(effects := np.maximum(held, np.abs(after - before) / size))
    if effects[worst] > _REAL_SHARE:
        warnings.warn(
            f"{outliers.sum()} row(s) with {held[worst]:.0%} of the total of |y| were left out as "
            f"outliers, which moves the mean of y from {before[worst]:.3g} to {after[worst]:.3g}. "
            "outliers_ marks them, and outliers='keep' makes them count.",
            Notice,
            stacklevel=4,
        )
