r"""Pinsker's minimax risk for the unit Sobolev ball, as an ellipsoid in the cosine basis.

The ball is $\sum_k w_k^2 a_k^2 \le 1$ with $w_k = \max(1, \pi|k|)^r$, and each coefficient is seen
with Gaussian noise of variance $\sigma^2/n$. The best linear estimator for the whole ball
multiplies coefficient $k$ by $(1 - \kappa w_k)_+$, where $\kappa$ solves

$$\frac{\sigma^2}{n} \sum_k w_k (1 - \kappa w_k)_+ = \kappa.$$

By Pinsker's theorem, the ratio of its worst-case risk to the minimax risk over all estimators
tends to 1 as $n$ grows.
"""

import numpy as np

from pacjax.errors import UsageError, check_count, check_positive

_MAX_COEFFICIENTS = 2**22


def _filter(n: float, smoothness: float, dim: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    r"""$(1 - \kappa w_k)_+$ and $\kappa w_k$, on a cube of frequencies that holds the cutoff."""
    variance = check_positive("noise", noise) ** 2 / check_positive("n", n)
    check_positive("smoothness", smoothness)
    side = 2
    while side ** check_count("dim", dim) <= _MAX_COEFFICIENTS:
        squares = sum(np.ix_(*[np.arange(side) ** 2] * dim))
        weights = np.maximum(1, np.pi * np.sqrt(squares)) ** smoothness
        ordered = np.sort(weights, axis=None)
        # With the first j weights active the equation is linear in kappa. Its root is the largest
        # of these, because dropping the positive part can only lower the left side.
        kappa = np.max(np.cumsum(ordered) / (1 / variance + np.cumsum(ordered**2)))
        if kappa * (np.pi * side) ** smoothness >= 1:
            return np.maximum(1 - kappa * weights, 0.0), kappa * weights
        side += max(1, side // dim)
    raise UsageError(
        f"At n = {n:g}, r = {smoothness:g} and dim {dim}, Pinsker's filter needs more than "
        f"{_MAX_COEFFICIENTS} coefficients. Use a smaller n or a larger smoothness."
    )


def pinsker_risk(n: float, smoothness: float, dim: int, noise: float = 1.0) -> float:
    r"""The minimax risk among linear estimators.

    $$\frac{\sigma^2}{n} \sum_k (1 - \kappa w_k)_+$$

    Here $r$ is `smoothness`, $D_0$ is `dim`, and $\sigma$ is `noise`, the standard deviation in one
    observation. The sum is exact at every $n$, and falls as $n^{-2r/(2r + D_0)}$. A filter that
    needs more than $2^{22}$ coefficients is refused.
    """
    return float(np.sum(_filter(n, smoothness, dim, noise)[0]) * noise**2 / n)


def least_favourable_sizes(n: float, smoothness: float, dim: int, noise: float = 1.0) -> np.ndarray:
    r"""The sizes $|a_k|$, of Sobolev norm 1, at which no linear estimator beats `pinsker_risk`.

    $$a_k^2 = \frac{\sigma^2}{n} (1/(\kappa w_k) - 1)_+$$

    The arguments and limits are those of `pinsker_risk`. The result has one axis for each
    covariate, and covers a cube of frequencies that holds all the sizes that are not zero.
    """
    kept, lost = _filter(n, smoothness, dim, noise)
    return np.asarray(noise * np.sqrt(kept / lost / n))
