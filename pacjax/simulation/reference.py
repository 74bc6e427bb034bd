r"""The linear oracle, with which every estimator is compared.

It shrinks each cosine coefficient, seen with noise of variance $\sigma^2/n$, by the factor that is
ideal for its true size. No design limits it, so no estimator gains from a poor one.
"""

import functools

import numpy as np
import pandas as pd

from pacjax.model.observations import midpoint_grid
from pacjax.targets.sobolev import CosineSeries, cosines


def _inner_products(bases: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """With every product of one column of each basis. Two halves keep the memory small."""

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left[:, :, None] * right[:, None]).reshape(len(left), -1)

    half = len(bases) // 2
    first = functools.reduce(product, bases[:half], weights[:, None])
    second = functools.reduce(product, bases[half:])
    return np.asarray(first.T @ second).reshape([basis.shape[1] for basis in bases])


def noise_scores(
    points: np.ndarray, counts: np.ndarray, errors: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """The cosine coefficients of the points' mean errors, each scaled to the variance of a row."""
    bases = [cosines(x, count) for x, count in zip(points.T, shape, strict=True)]
    squares = _inner_products([basis**2 for basis in bases], counts)
    return np.asarray(_inner_products(bases, counts * errors) / np.sqrt(squares))


def linear_loss(
    series: CosineSeries, n: float, noise: float, tuned_for: float, scores: np.ndarray | None = None
) -> float:
    """The squared error of the shrinkage that would be ideal with `tuned_for` rows.

    `scores` is the noise in the lowest terms. The other terms count with their expected loss, so
    on any design the mean of the result is the exact risk, which it is without `scores`.
    """
    a = series.coefficients
    lost = 1 / (1 + a**2 * tuned_for / noise**2)
    losses = (lost * a) ** 2 + ((1 - lost) * noise) ** 2 / n
    if scores is not None:
        low = tuple(map(slice, scores.shape))
        losses[low] = ((1 - lost[low]) * scores / np.sqrt(n) - lost[low] * a[low]) ** 2
    return float(losses.sum())


def grid_risk(series: CosineSeries, n: float, noise: float, side: int) -> float:
    """The least risk, over random signs, of a linear estimator that sees only a midpoint grid.

    Each higher frequency folds onto one of the grid's own, and acts as noise on it.
    """
    axis = midpoint_grid(side, 1)[:, 0]
    squares = series.coefficients**2
    seen, explained = squares, squares**2
    for count in squares.shape:
        folds = (cosines(axis, count).T @ cosines(axis, min(side, count)) / side) ** 2
        seen, explained = (np.tensordot(each, folds, (0, 0)) for each in (seen, explained))
    return float(squares.sum() - np.sum(explained / (seen + noise**2 / n)))


def _size_means(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Rows of risk, the oracle's loss and its exact risk; and their means at each n."""
    own = cells.reindex(columns=["risk", "risk_oracle", "risk_linear"]).to_numpy(float, copy=True).T
    means, sizes, done = np.full_like(own, np.nan), cells["n"].to_numpy(), ~np.isnan(own[0])
    for n in np.unique(sizes[done]):
        rows = done & (sizes == n)
        if np.isnan(own[1, rows]).any():  # Its exact risk stands in.
            own[1, rows] = own[2, rows]
        means[:, rows] = own[:, rows].mean(axis=1, keepdims=True)
    return own, means


def over_oracle(cells: pd.DataFrame) -> np.ndarray:
    """For the cells of one curve: mean risk over the oracle's mean loss on the same noise.

    A ratio of means is no mean. Each cell gets the ratio at its n plus its own first-order
    influence, so that the intervals for means give the delta method's.
    """
    (risk, loss, _), (mean_risk, mean_loss, _) = _size_means(cells)
    return np.asarray((risk + mean_risk * (1 - loss / mean_loss)) / mean_loss)


def paired(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells with less noisy risks: their ratio to the linear oracle times its exact risk.

    That estimates the same mean, less the luck of the noise that the two estimators share.
    """
    if "risk_oracle" not in cells or cells["risk_oracle"].isna().all():
        return cells
    (risk, _, exact), (mean_risk, mean_loss, mean_exact) = _size_means(cells)
    steadier = over_oracle(cells) * mean_exact + mean_risk / mean_loss * (exact - mean_exact)
    return cells.assign(risk=np.where(np.isnan(steadier), risk, steadier))
