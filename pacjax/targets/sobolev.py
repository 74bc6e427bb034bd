r"""Cosine series on the unit cube, and the one that sits on the edge of a Sobolev class.

A fixed smooth function converges faster than the minimax rate and so tests nothing. Here term
$j$ of the tensor cosine basis, in order of frequency, has size $(j - 1/2)^{-(r/dim + 1/2)}$:
the Sobolev norm diverges logarithmically, and the series stops far beyond what any fit resolves.
"""

import functools
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from pacjax.errors import check_count, check_positive

MAX_DIM = 6
_FREQUENCIES = {1: 2048, 2: 96, 3: 32, 4: 14, 5: 8, 6: 6}  # Along each axis.
_CHUNK = 2048


def cosines(x: np.ndarray, count: int) -> np.ndarray:
    """The basis $c_k(x)$ at points of [0, 1], for $k$ below `count`, with one row a point."""
    k = np.arange(count)
    return np.where(k > 0, np.sqrt(2), 1.0) * np.cos(np.pi * np.outer(x, k))


def _long_series(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Split each frequency as 64a + b, so that two exponentials and their powers serve all."""
    table = np.sqrt(2) * np.pad(coefficients, (0, -len(coefficients) % 64)).reshape(-1, 64)
    table[0, 0] = coefficients[0]
    coarse = np.vander(np.exp(64j * np.pi * x), len(table), increasing=True)
    fine = np.vander(np.exp(1j * np.pi * x), 64, increasing=True)
    return np.einsum("pa,pa->p", coarse, fine @ table.T).real


def frequency_norms(shape: tuple[int, ...]) -> np.ndarray:
    """The Euclidean norm $|k|$ at each index $k$ of a coefficient array of this shape."""
    return np.sqrt(np.sum(np.indices(shape) ** 2, axis=0))


@dataclass(frozen=True, eq=False)
class CosineSeries:
    r"""$\sum_k a_k \prod_i c_{k_i}(x_i)$, with $c_0 = 1$ and $c_k = \sqrt2 \cos \pi k x$.

    Call it on (points, dim) for one value a point. The $a_k$ are `coefficients`, with one axis for
    each covariate.
    """

    coefficients: np.ndarray

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        chunks = np.split(np.asarray(x, dtype=float), range(_CHUNK, len(x), _CHUNK))
        return np.concatenate([self._evaluate(chunk) for chunk in chunks])

    def _evaluate(self, x: np.ndarray) -> np.ndarray:
        shape = self.coefficients.shape
        if len(shape) == 1:
            return _long_series(self.coefficients, x[:, 0])
        values = np.tensordot(cosines(x[:, 0], shape[0]), self.coefficients, axes=1)
        for axis in range(1, len(shape)):
            values = np.einsum("pk...,pk->p...", values, cosines(x[:, axis], shape[axis]))
        return values

    def sobolev_norm(self, smoothness: float) -> float:
        r"""The root of $\sum_k \max(1, \pi|k|)^{2r} a_k^2$.

        Here $r$ is `smoothness`. At $r = 0$ this is the norm of $L_2$ on the unit cube.
        """
        weights = np.maximum(1, np.pi * frequency_norms(self.coefficients.shape)) ** smoothness
        return float(np.linalg.norm(weights * self.coefficients))

    def linear_risk(self, n: float, noise: float) -> float:
        r"""The exact risk of the best linear estimator, $\sum_k a_k^2/(1 + a_k^2 n/\sigma^2)$.

        It shrinks each empirical coefficient by the factor that is ideal for its true size. The
        risk is the expected squared $L_2$ error, and `noise` is the standard deviation $\sigma$ of
        one response.
        """
        squares = self.coefficients**2
        return float(np.sum(squares / (1 + squares * n / noise**2)))


@functools.lru_cache(maxsize=32)
def edge_sizes(smoothness: float, dim: int, first: int = 0) -> np.ndarray:
    """The sizes $|a_k|$ of the edge-of-class target, scaled to Sobolev norm 1.

    The array is cached and read-only. It has one axis for each covariate, at most `MAX_DIM`. The
    terms before the `first` are zero, and the others are counted from it.
    """
    check_positive("smoothness", smoothness)
    shape = (_FREQUENCIES[check_count("dim", dim, most=MAX_DIM)],) * dim
    rank = np.argsort(np.argsort(frequency_norms(shape).ravel(), kind="stable")).reshape(shape)
    sizes = (rank >= first) * np.abs(rank - first + 0.5) ** -(smoothness / dim + 0.5)
    sizes /= CosineSeries(sizes).sobolev_norm(smoothness)
    sizes.flags.writeable = False
    return sizes


def sobolev(smoothness: float, dim: int, rng: np.random.Generator) -> CosineSeries:
    """Draw the edge-of-class target: the sizes are `edge_sizes` and the signs are random.

    Its Sobolev norm of the order `smoothness` is 1. `dim` may be at most `MAX_DIM`.
    """
    sizes = edge_sizes(smoothness, dim)
    return CosineSeries(sizes * rng.choice([-1.0, 1.0], sizes.shape))


def zero_mean(smoothness: float, dim: int, rng: np.random.Generator) -> CosineSeries:
    """The same without a constant term. It suits densities, whose constant term is known."""
    sizes = edge_sizes(smoothness, dim, first=1)
    return CosineSeries(sizes * rng.choice([-1.0, 1.0], sizes.shape))
