r"""Empirical Rademacher complexity, and its bounds in Section 4 of the notes.

$RAD_S(H) = E \sup_{h \in H} \frac1n \sum_i s_i h(x_i)$, with no absolute value. Without `draws`
the expectation is a sum over all $2^n$ sign vectors; with `draws` and `rng` it is sampled.

In Theorem 7's class, `weight_norm` is the bound $b$ on each node's $\|w\|_1$, and `bias` is the
bound $a$ on each node's bias, or 0 for no biases. `depth` is the number $\ell$ of layers of nodes,
the output node included.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pacjax.arrays import check_array
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.rates.interval import student_interval

MAX_ENUMERATED = 24
MAX_DRAWS = 10**7
_MAX_WORK = 2**32  # Sign vectors times functions in an enumeration: about a minute.
_CHUNK = 1024


class Complexity(NamedTuple):
    """An empirical Rademacher complexity, as a mean over sign vectors.

    `signs` is the number of vectors. `standard_error` is the Monte Carlo error of `value`, which is
    zero if the vectors were enumerated.
    """

    value: float
    standard_error: float
    signs: int

    def interval(self, alarm: float = 0.05) -> tuple[float, float]:
        """Student's interval for the mean over all sign vectors.

        `alarm` is about how often it may miss.
        """
        return student_interval(self.value, self.standard_error, self.signs - 1, alarm)[1:]


def check_enumeration(n: int, most: int = MAX_ENUMERATED) -> None:
    """Refuse to list the $2^n$ sign vectors of more than `most` points."""
    if n > most:
        raise UsageError(
            f"n is {n}, beyond the limit of {most} for enumerating the 2^n sign vectors of this "
            "class. Use fewer points, or Monte Carlo draws."
        )


def check_limits(depth: int, weight_norm: float, bias: float) -> None:
    r"""Refuse limits that do not define a class of Theorem 7.

    `depth` must be from 1 to 64. The class needs $b > 0$ and $a \ge 0$, both finite.
    """
    check_count("depth", depth, most=64)
    check_positive("weight_norm", weight_norm)
    if bias != 0:
        check_positive("bias", bias)


def complexity(
    supremum: Callable[[np.ndarray], np.ndarray],
    n: int,
    draws: int | None = None,
    rng: np.random.Generator | None = None,
) -> Complexity:
    r"""$RAD_S(H)$ for any class whose supremum can be computed.

    `supremum` maps signs of shape (vectors, n) to $\sup_h \sum_i s_i h(x_i)$ for each vector.
    `draws` runs from 2 to `MAX_DRAWS`. Without it, `n` may be at most `MAX_ENUMERATED`.
    """
    n = check_count("n", n)
    if draws is None:
        check_enumeration(n)
        total = 0.0
        for start in range(0, 2**n, _CHUNK):
            bits = np.arange(start, min(start + _CHUNK, 2**n))[:, None] >> np.arange(n) & 1
            total += float(np.sum(supremum(2.0 * bits - 1)))
        return Complexity(total / (n * 2**n), 0.0, 2**n)
    draws = check_count("draws", draws, least=2, most=MAX_DRAWS)
    if rng is None:
        raise UsageError("draws is given without rng. Pass numpy.random.default_rng(seed).")
    counts = [min(_CHUNK, draws - start) for start in range(0, draws, _CHUNK)]
    values = np.concatenate([supremum(rng.choice([-1.0, 1.0], (c, n))) for c in counts]) / n
    return Complexity(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(draws), draws)


def _check_work(n: int, functions: int, draws: int | None) -> None:
    if draws is None:
        check_enumeration(n, min(MAX_ENUMERATED, int(math.log2(_MAX_WORK / functions))))


def finite_complexity(
    values: ArrayLike, draws: int | None = None, rng: np.random.Generator | None = None
) -> Complexity:
    """$RAD_S(H)$ for a finite class.

    `values` has one row for each function, of its values at the $n$ points. An enumeration is
    refused beyond $2^{32}$ pairs of a sign vector and a function.
    """
    table = check_array("values", values, ("functions", "n"))
    _check_work(table.shape[1], len(table), draws)
    return complexity(lambda signs: (signs @ table.T).max(axis=1), table.shape[1], draws, rng)


def linear_complexity(
    x: ArrayLike,
    weight_norm: float = 1.0,
    bias: float = 0.0,
    depth: int = 1,
    draws: int | None = None,
    rng: np.random.Generator | None = None,
) -> Complexity:
    r"""$RAD_S$ for Theorem 7's networks with the identity activation.

    They are the affine maps with $\|w\|_1 \le B = b^\ell$ and $|w_0| \le A = a \sum_{i<\ell} b^i$,
    so the supremum is $B \max_j |\sum_i s_i x_{ij}| + A |\sum_i s_i|$. The defaults give
    Proposition 5's class.

    The sample `x` has the shape (n, dim). An enumeration is refused beyond $2^{32}$ pairs of a sign
    vector and a coordinate.
    """
    points = check_array("x", x, ("n", "dim"))
    check_limits(depth, weight_norm, bias)
    _check_work(len(points), points.shape[1], draws)
    slope, offset = weight_norm**depth, bias * sum(weight_norm**i for i in range(depth))

    def supremum(signs: np.ndarray) -> np.ndarray:
        return slope * np.abs(signs @ points).max(axis=1) + offset * np.abs(signs.sum(axis=1))

    return complexity(supremum, len(points), draws, rng)


def printed_bound(n: int, weight_norm: float = 1.0, bias: float = 0.0, depth: int = 1) -> float:
    r"""The bound of Theorem 7, and at depth 1 of Proposition 5, as printed. It is false.

    $$(b^\ell + a \sum_{i=0}^{\ell-2} b^i)/\sqrt n$$

    For a bound on $RAD_S$ that holds, see `repaired_bound`.
    """
    check_limits(depth, weight_norm, bias)
    biases = bias * sum(weight_norm**i for i in range(depth - 1))
    return (weight_norm**depth + biases) / math.sqrt(check_count("n", n))


def repaired_bound(
    n: int, dim: int, weight_norm: float = 1.0, bias: float = 0.0, depth: int = 1
) -> float:
    r"""A bound that holds for Theorem 7's networks, on points with $\|x\|_\infty \le 1$.

    $$(b^\ell \sqrt{2 \log 2d} + a \sum_{i=0}^{\ell-1} b^i)/\sqrt n$$

    Model-derived: Massart's lemma on the $2d$ signed coordinates, then Proposition 6 at each layer.
    Here $d$ is `dim`.
    """
    check_limits(depth, weight_norm, bias)
    massart = math.sqrt(2 * math.log(2 * check_count("dim", dim)))
    biases = bias * sum(weight_norm**i for i in range(depth))
    return (weight_norm**depth * massart + biases) / math.sqrt(check_count("n", n))
