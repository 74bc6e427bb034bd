"""Count a user's rows for each prefix of the data, so that repeated rows cost nothing more."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pacjax.estimators.mirror.average import Prefixes
from pacjax.estimators.mirror.losses import NODE, OBSERVED
from pacjax.estimators.mirror.path import Tally
from pacjax.model.observations import midpoint_grid

CELL_SIDES = {1: 128, 2: 24, 3: 12}  # Of `by_cells`, in each dimension that it serves.
_NODE_SIDES = {1: 256, 2: 40, 3: 16}
_SOBOL_NODES = 4096


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is.

    The last is repeated up to a round number, so that similar data share a compilation.
    """
    groups = pd.DataFrame(rows).groupby(list(range(rows.shape[1])), sort=False).ngroup().to_numpy()
    count = int(groups.max()) + 1
    distinct = np.empty((count, rows.shape[1]))
    distinct[groups] = rows
    unit = max(64, 2 ** (count.bit_length() - 3))
    return np.pad(distinct, ((0, -count % unit), (0, 0)), mode="edge"), groups


def _running(
    groups: np.ndarray, size: int, lengths: np.ndarray, values: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """For each prefix: the number of its rows in each group, or the sum of their `values`."""
    total = np.zeros(size)
    for start, stop in zip([0, *lengths[:-1]], lengths, strict=True):
        weights = None if values is None else values[start:stop]
        total = total + np.bincount(groups[start:stop], weights, size)
        yield total


def by_pairs(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Prefixes]:
    """For any loss: count the rows that agree in both x and y."""
    pairs, groups = _distinct(np.column_stack([x, y]))

    def prefixes(lengths: np.ndarray) -> list[Tally]:
        return [Tally(c[None], pairs[None, :, -1]) for c in _running(groups, len(pairs), lengths)]

    return pairs[:, :-1], prefixes


def by_means(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Prefixes]:
    """For the squared error: the count and the mean response at each point are sufficient."""
    points, groups = _distinct(x)

    def prefixes(lengths: np.ndarray) -> list[Tally]:
        counts, sums = (_running(groups, len(points), lengths, values) for values in (None, y))
        pairs = zip(counts, sums, strict=True)
        return [Tally(c[None], (total / np.maximum(c, 1))[None]) for c, total in pairs]

    return points, prefixes


def quadrature_nodes(dim: int) -> np.ndarray:
    """Equally weighted points of $[-1, 1]^{dim}$."""
    if dim in _NODE_SIDES:
        return 2 * midpoint_grid(_NODE_SIDES[dim], dim) - 1
    from scipy.stats import qmc

    return np.asarray(2 * qmc.Sobol(dim, seed=0).random(_SOBOL_NODES) - 1)


def with_nodes(x: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, Prefixes]:
    r"""For a density: each observation also brings one $\|g\|^2$, spread over the nodes."""
    points, groups = _distinct(x)
    kinds = np.repeat([NODE, OBSERVED], [len(nodes), len(points)])[None]

    def prefixes(lengths: np.ndarray) -> list[Tally]:
        return [
            Tally(np.append(np.full(len(nodes), counts.sum() / len(nodes)), counts)[None], kinds)
            for counts in _running(groups, len(points), lengths)
        ]

    return np.vstack([nodes, points]), prefixes


def by_cells(x: np.ndarray) -> tuple[np.ndarray, Prefixes]:
    r"""For a density on $[-1, 1]^{dim}$, with each row moved to the middle of its cell in a grid.

    Up to a constant, $\|g\|^2 - 2g(x)$ then sums to the squared error against the histogram.
    """
    shape = (side := CELL_SIDES[x.shape[1]],) * x.shape[1]
    cells = np.ravel_multi_index(tuple(((x.T + 1) / 2 * side).astype(int)), shape, mode="clip")
    middles = (2 * np.indices(shape).reshape(len(shape), -1).T + 1) / side - 1

    def prefixes(lengths: np.ndarray) -> list[Tally]:
        return [
            Tally(np.full((1, len(c)), c.mean()), c[None] / (c.mean() or 1.0))
            for c in _running(cells, len(middles), lengths)
        ]

    return middles, prefixes
