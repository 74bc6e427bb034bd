r"""Disjoint bumps with signs, as in the proofs of minimax lower bounds; Sobolev norm 1.

A bump is a product of B-splines of order $\lceil r \rceil + 2$ that fills one cube of a regular
partition. It is held as a cosine series, as long as the edge-of-class target's, so that its
Sobolev norm is exact at every real order.
"""

import functools
import math

import numpy as np

from pacjax.targets.sobolev import CosineSeries, edge_sizes

_FREQUENCIES_A_BUMP = 4  # Along each axis, at least.


@functools.lru_cache(maxsize=32)
def _spline_coefficients(count: int, order: int, frequencies: int) -> np.ndarray:
    """Column j is the cosine series of the B-spline on [j, j + 1]/count, up to a common factor."""
    k = np.arange(frequencies)[:, None]
    transform = np.where(k > 0, np.sqrt(2), 1.0) * np.sinc(k / (2 * count * order)) ** order
    return np.asarray(transform * np.cos(np.pi * k * (np.arange(count) + 0.5) / count))


def _on_sphere(coefficients: np.ndarray, smoothness: float) -> CosineSeries:
    return CosineSeries(coefficients / CosineSeries(coefficients).sobolev_norm(smoothness))


def bump_series(heights: np.ndarray, smoothness: float) -> CosineSeries:
    """Disjoint bumps in proportion to `heights`, with Sobolev norm 1 at the order `smoothness`.

    `heights` has an axis for each covariate, at most `pacjax.targets.sobolev.MAX_DIM`, and an entry
    for each cube. Not all entries may be zero.
    """
    frequencies = len(edge_sizes(smoothness, heights.ndim))
    coefficients = heights
    for count in heights.shape:  # Each pass turns the first axis into a last one.
        splines = _spline_coefficients(count, math.ceil(smoothness) + 2, frequencies)
        coefficients = np.tensordot(coefficients, splines, axes=(0, 1))
    return _on_sphere(coefficients, smoothness)


def bumps(smoothness: float, dim: int, rng: np.random.Generator) -> CosineSeries:
    """Draw bumps with random signs at every dyadic width, each width with the same norm.

    Bumps of width $n^{-1/(2r + dim)}$ are least favourable at $n$. A class cannot depend on $n$, so
    this one holds them all. Their sum is scaled to Sobolev norm 1 at the order $r$, which is
    `smoothness`. `dim` may be at most `pacjax.targets.sobolev.MAX_DIM`.
    """
    finest = len(edge_sizes(smoothness, dim)) / _FREQUENCIES_A_BUMP
    counts = [2**level for level in range(int(math.log2(finest)) + 1)]
    layers = [bump_series(rng.choice([-1.0, 1.0], (count,) * dim), smoothness) for count in counts]
    return _on_sphere(np.sum([layer.coefficients for layer in layers], axis=0), smoothness)
