"""Data as points with counts, so that the cost of a fit does not depend on n."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class Observations(NamedTuple):
    """`counts[i]` rows at `points[i]`, whose responses average to `means[i]`.

    These are sufficient: the Gibbs posterior is exactly that of the rows written out.
    """

    points: Float[np.ndarray, "points dim"]
    counts: Float[np.ndarray, " points"]
    means: Float[np.ndarray, "points outputs"]


def group_rows(
    x: Float[np.ndarray, "rows dim"],
    y: Float[np.ndarray, "rows outputs"],
    weights: Float[np.ndarray, " rows"],
) -> Observations:
    """Merge the rows that share a point, and drop those of weight zero."""
    used = weights > 0
    points, group = np.unique(x[used], axis=0, return_inverse=True)
    counts = np.bincount(group.ravel(), weights[used])
    sums = [np.bincount(group.ravel(), weights[used] * column) for column in y[used].T]
    return Observations(points, counts, np.stack(sums, axis=1) / counts[:, None])


def midpoint_grid(side: int, dim: int) -> Float[np.ndarray, "points dim"]:
    """The centres of the `side ** dim` equal cubes of the unit cube."""
    axis = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(*[axis] * dim, indexing="ij"), axis=-1).reshape(-1, dim)


def spread_counts(n: int, points: int) -> Float[np.ndarray, " points"]:
    """Share n rows among the points: counts differ by at most one, the larger evenly spaced."""
    each, extra = divmod(n, points)
    edges = (2 * np.arange(points + 1) * extra + points) // (2 * points)
    return float(each) + np.diff(edges)


def simulate_means(
    rng: np.random.Generator,
    values: Float[np.ndarray, " points"],
    counts: Float[np.ndarray, " points"],
    noise: float,
) -> Float[np.ndarray, "points 1"]:
    """Draw the mean of `counts` Gaussian responses at each point, without drawing the rows."""
    errors = noise * rng.standard_normal(len(values)) / np.sqrt(np.maximum(counts, 1))
    return np.where(counts > 0, values + errors, 0.0)[:, None]
