"""Checks of users' data that the scikit-learn fronts share. Each error is one line."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from pacjax.errors import UsageError


def check_finite(name: str, values: np.ndarray) -> None:
    """Name the first row that holds a NaN or an infinity."""
    if not np.isfinite(values).all():
        where = tuple(np.argwhere(~np.isfinite(values))[0])
        kind = "NaN" if np.isnan(values[where]) else "infinity"
        raise UsageError(f"{name} contains {kind} in row {where[0]}. Drop or impute that row.")


def check_points(estimator: BaseEstimator, x: Any, reset: bool) -> np.ndarray:
    """`x` as finite float64 of shape (n, dim). With `reset`, the estimator learns `dim`."""
    shape = x.shape if hasattr(x, "shape") else np.asarray(x).shape
    if len(shape) != 2:
        raise UsageError(
            f"x must have shape (n, dim), but has shape {shape}. "
            "Reshape your data with x.reshape(-1, 1) if there is one covariate."
        )
    points = validate_data(estimator, x, reset=reset, dtype=np.float64, ensure_all_finite=False)
    check_finite("x", points)
    return np.asarray(points)


def check_rows(name: str, values: Any, rows: int, axes: tuple[int, ...] = (1,)) -> np.ndarray:
    """`values` as finite float64, with one entry or row for each row of x."""
    if values is None:
        raise UsageError(f"This estimator requires {name} to be passed, but the target y is None.")
    if np.iscomplexobj(array := np.asarray(values)):
        raise UsageError(f"Complex data not supported, but {name} is complex. Pass real numbers.")
    array = array.astype(np.float64)
    if array.ndim not in axes or len(array) != rows or array.size == 0:
        raise UsageError(
            f"x has {rows} rows, but {name} has shape {array.shape}. Give one entry for each row."
        )
    check_finite(name, array)
    return array


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Non-negative weights, all one by default."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    weights = check_rows("sample_weight", sample_weight, rows)
    if weights.min() < 0 or weights.max() == 0:
        raise UsageError(
            f"sample_weight runs from {weights.min():g} to {weights.max():g}. "
            "Use weights that are not negative and not all zero."
        )
    return weights


def generator(random_state: Any) -> np.random.Generator:
    """From whatever scikit-learn accepts as `random_state`, or from a NumPy `Generator`."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
