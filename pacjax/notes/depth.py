"""Theorem 4 of the notes: the sawtooth, its labelled points, and exact counts of linear pieces."""

import itertools
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from pacjax.errors import UsageError, check_count
from pacjax.notes.feedforward import FeedForward, Layer

MAX_K = 53  # The bits of a float64: beyond them, odd i/2^k near 1 round to even ones.
MAX_LISTED_K = 24
MAX_PIECES = 150_000
_MAX_PRODUCTS = 10**8  # Of long integers, in one layer.
_MAX_ENTRIES = 5 * 10**6


def _check_k(k: int) -> int:
    if check_count("k", k) > MAX_K:
        raise UsageError(
            f"k is {k}, beyond the limit of {MAX_K}: float64 cannot represent the points i/2^k. "
            "Use a smaller value."
        )
    return int(k)


def sawtooth(k: int) -> FeedForward:
    r"""The tent $g(x) = \sigma(2\sigma(x) - 4\sigma(x - 1/2))$, composed with itself.

    The `k` tents, at most `MAX_K`, make a ReLU network of depth $2k$ and width 2, which fits
    `alternating_points` exactly.
    """
    tent = [([[1, 1]], [0, -0.5]), ([[2], [-4]], [0])]
    return FeedForward([*tent * _check_k(k), ([[1]], [0])], "relu")


def alternating_points(k: int) -> tuple[np.ndarray, np.ndarray]:
    r"""Theorem 4's sample $S$: $x_i = i/2^k$ and $y_i = i \bmod 2$, for $0 \le i < 2^k$.

    `k` may be at most `MAX_LISTED_K`.
    """
    if _check_k(k) > MAX_LISTED_K:
        raise UsageError(
            f"k is {k}, beyond the limit of {MAX_LISTED_K} for listing all 2^k points. "
            "Use a smaller value, or evaluate the network on a sample of them."
        )
    index = np.arange(2**k)
    return index / 2**k, index % 2


def empirical_risk(network: FeedForward, x: ArrayLike, labels: ArrayLike) -> float:
    r"""$\hat R_S(f)$: the share of the labels, 0 or 1, that a network with one output gets wrong.

    The classifier predicts 1 where $f(x) \ge 1/2$.
    """
    return float(np.mean((network(x) >= 0.5) != np.asarray(labels)))


def width_threshold(k: int, depth: int) -> int:
    r"""The width up to which Theorem 4 makes the empirical risk at least 1/4.

    It is the largest integer $m \le 2^{(k-1)/\ell - 1}$, which may be 0. The sample has $2^k$
    points, with `k` at most `MAX_K`, and `depth` is the number $\ell$ of hidden layers.
    """
    half = 2 ** (_check_k(k) - 1)
    near = round(half ** (1 / check_count("depth", depth)) / 2)
    return near if (2 * near) ** depth <= half else near - 1


def _integers(layer: Layer) -> tuple[np.ndarray, np.ndarray, int]:
    """Weights and biases as whole numbers over one denominator, which is a power of two."""
    entries = np.vstack(layer)
    ratios = [entry.as_integer_ratio() for entry in entries.ravel().tolist()]
    common = max(bottom for _, bottom in ratios)
    whole = np.array([top * (common // bottom) for top, bottom in ratios], dtype=object)
    whole = whole.reshape(entries.shape)
    return whole[:-1], whole[-1], common


def _ends(knots: list[Fraction]) -> tuple[np.ndarray, np.ndarray]:
    """Columns of numerators and denominators, between -1/0 and 1/0 for the two infinities."""
    pairs = np.array([(-1, 0), *(knot.as_integer_ratio() for knot in knots), (1, 0)], dtype=object)
    return pairs[:, :1], pairs[:, 1:]


def _check_size(pieces: int, layer: Layer) -> None:
    inputs, outputs = layer.weights.shape
    most = min(
        MAX_PIECES, _MAX_ENTRIES // max(inputs, outputs), _MAX_PRODUCTS // (inputs * outputs)
    )
    if pieces > most:
        raise UsageError(
            f"A layer splits the line into {pieces} intervals, beyond the limit of {most} for an "
            "exact count at this width. Use a smaller network."
        )


def breakpoints(network: FeedForward) -> list[Fraction]:
    """The exact points, in rising order, where a ReLU network with one input changes its slope.

    The whole line is searched. Floats are rational, so each unit's line on each interval is carried
    in whole numbers. Nothing is rounded: no piece is too short to be found, and kinks that cancel
    are not counted. A network is refused if a layer splits the line into more than `MAX_PIECES`
    intervals (fewer for a wide layer).
    """
    if network.activation.name != "relu" or network.sizes[0] != 1:
        raise UsageError(
            f"This network has {network.sizes[0]} inputs and the activation "
            f"{network.activation.name}. Pieces are counted for one input and relu."
        )
    knots, scale = [Fraction(0)], 1  # With a knot, every interval has a finite end.
    slopes, offsets = np.ones((2, 1), dtype=object), np.zeros((2, 1), dtype=object)
    for layer, following in itertools.pairwise([*network.layers, None]):
        assert layer is not None
        _check_size(len(slopes), layer)
        weights, biases, common = _integers(layer)
        slopes, offsets = slopes @ weights, offsets @ weights + scale * biases
        scale *= common
        if following is None:
            break
        top, bottom = _ends(knots)
        left, right = (slopes * top[e] + offsets * bottom[e] for e in (np.s_[:-1], np.s_[1:]))
        crosses = ((left < 0) & (right > 0)) | ((left > 0) & (right < 0))
        roots: list[set[Fraction]] = [set() for _ in slopes]
        for piece, unit in np.argwhere(crosses).tolist():
            roots[piece].add(Fraction(-offsets[piece, unit], slopes[piece, unit]))
        parent = np.repeat(np.arange(len(roots)), [len(inside) + 1 for inside in roots])
        _check_size(len(parent), following)
        merged = sorted(roots[0])
        for knot, inside in zip(knots, roots[1:], strict=True):
            merged += [knot, *sorted(inside)]
        knots, slopes, offsets = merged, slopes[parent], offsets[parent]
        # The mediant of an interval's ends lies strictly inside it.
        top, bottom = (ends[:-1] + ends[1:] for ends in _ends(knots))
        active = slopes * top + offsets * bottom > 0
        slopes, offsets = np.where(active, slopes, 0), np.where(active, offsets, 0)
    return list(itertools.compress(knots, (slopes[1:] != slopes[:-1]).any(axis=1)))


def count_pieces(network: FeedForward) -> int:
    """Count the maximal intervals on which a network is affine: one more than its `breakpoints`."""
    return len(breakpoints(network)) + 1
