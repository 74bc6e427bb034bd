"""Data as points with counts, so that the cost of a fit does not depend on n."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class Observations(NamedTuple):
    """Rows of a regression, grouped by their point.

    These are sufficient: the Gibbs posterior is exactly that of the rows written out.

    Attributes:
        points: The points $x_i$, without the constant coordinate.
        counts: The number of rows at each point, or their total weight.
        means: The mean response of those rows.
        scatter: The weighted sum of squares of the rows about their points' means.
        repeats: The number of rows beyond the first at each point. It and `scatter` matter only
            where the noise is learned.
    """

    points: Float[np.ndarray, "points dim"]
    counts: Float[np.ndarray, " points"]
    means: Float[np.ndarray, "points outputs"]
    scatter: float = 0.0
    repeats: float = 0


def group_rows(
    x: Float[np.ndarray, "rows dim"],
    y: Float[np.ndarray, "rows outputs"],
    weights: Float[np.ndarray, " rows"],
) -> Observations:
    """Merge the rows that share a point, and drop those of weight zero.

    `weights` say how many observations each row counts for. The distinct points come in
    lexicographic order, with their total weights and weighted means.
    """
    used = weights > 0
    points, group = np.unique(x[used], axis=0, return_inverse=True)
    counts = np.bincount(group.ravel(), weights[used])
    sums = [np.bincount(group.ravel(), weights[used] * column) for column in y[used].T]
    means = np.stack(sums, axis=1) / counts[:, None]
    scatter = float(np.sum(weights[used] @ (y[used] - means[group.ravel()]) ** 2))
    return Observations(points, counts, means, scatter, len(group) - len(points))


def midpoint_grid(side: int, dim: int) -> Float[np.ndarray, "points dim"]:
    """The centres of the `side ** dim` equal cubes that tile the unit cube.

    The last coordinate varies fastest.
    """
    axis = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(*[axis] * dim, indexing="ij"), axis=-1).reshape(-1, dim)


def spread_counts(n: int, points: int) -> Float[np.ndarray, " points"]:
    """Share `n` rows among points. Counts differ by at most one, the larger ones evenly spaced."""
    each, extra = divmod(n, points)
    edges = (2 * np.arange(points + 1) * extra + points) // (2 * points)
    return float(each) + np.diff(edges)
