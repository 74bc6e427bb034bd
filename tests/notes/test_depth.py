import itertools
from fractions import Fraction

import numpy as np
import pytest

from pacjax.errors import UsageError
from pacjax.notes.depth import (
    alternating_points,
    breakpoints,
    count_pieces,
    empirical_risk,
    sawtooth,
    width_threshold,
)
from pacjax.notes.feedforward import FeedForward


def exact_value(network, x):
    values = [x]
    for index, (weights, biases) in enumerate(network.layers):
        values = [
            Fraction(bias) + sum(Fraction(w) * v for w, v in zip(column, values, strict=True))
            for column, bias in zip(weights.T, biases, strict=True)
        ]
        if index < network.depth:
            values = [max(value, 0) for value in values]
    return values[0]


def naive_breakpoints(network):
    """Solve every pattern of active units for its roots, then keep those where the slope turns."""
    lines, roots = [(np.array([Fraction(1)]), np.array([Fraction(0)]))], set()
    for layer in network.layers[:-1]:
        weights, biases = (np.vectorize(Fraction)(part) for part in layer)
        lines = [(slope @ weights, offset @ weights + biases) for slope, offset in lines]
        roots |= {-c / s for line in lines for s, c in zip(*line, strict=True) if s}
        masks = list(itertools.product((0, 1), repeat=len(biases)))
        lines = [(slope * mask, offset * mask) for slope, offset in lines for mask in masks]
    x = [min(roots) - 1, *sorted(roots), max(roots) + 1]
    y = [exact_value(network, point) for point in x]
    slopes = np.diff(y) / np.diff(x)
    return list(itertools.compress(x[1:], slopes[1:] != slopes[:-1]))


def test_the_tent_falls_as_two_minus_two_x():
    assert sawtooth(1)([-1, 0.25, 0.5, 0.75, 1, 2]).tolist() == [0, 0.5, 1, 0.5, 0, 0]


@pytest.mark.parametrize("k", [1, 2, 7, 12])
def test_the_sawtooth_hits_every_label_and_turns_at_every_point(k):
    network, (x, labels) = sawtooth(k), alternating_points(k)
    assert (network.width, network.depth) == (2, 2 * k)
    np.testing.assert_array_equal(network(x), labels)
    assert empirical_risk(network, x, 1 - labels) == 1
    assert breakpoints(network) == [Fraction(i, 2**k) for i in range(2**k + 1)]


def test_the_limit_on_k_is_where_float64_ends():
    index = 2**53 - np.arange(1, 100)
    np.testing.assert_array_equal(sawtooth(53)(index / 2**53), index % 2)
    assert (2**54 - 1) / 2**54 == 1
    for function in (sawtooth, alternating_points):
        with pytest.raises(UsageError, match="limit of 53"):
            function(54)
    with pytest.raises(UsageError, match="limit of 24"):
        alternating_points(25)


@pytest.mark.parametrize("sizes", [(1, 5, 1), (1, 3, 3, 1), (1, 2, 3, 2, 1)])
def test_breakpoints_match_a_search_over_all_patterns(sizes):
    rng = np.random.default_rng(0)
    for _ in range(8):
        network = FeedForward.random(rng, sizes)
        assert breakpoints(network) == naive_breakpoints(network)


@pytest.mark.parametrize(
    ("layers", "pieces"),
    [
        ([([[2]], [1])], 1),
        ([([[1, -1]], [-1, 1]), ([[1], [-1]], [0])], 1),  # Two kinks that cancel.
        ([([[1, 3]], [-1, -3]), ([[1], [1]], [0])], 2),  # Two that coincide.
        ([([[1, 1]], [-1, -1 - 2**-52]), ([[1], [-1]], [0])], 3),  # A piece one float long.
        ([([[1e-200]], [1]), ([[1]], [0])], 2),  # A kink far from any grid.
        ([([[1]], [0]), ([[-1]], [-1]), ([[1]], [0])], 1),  # A dead layer.
    ],
)
def test_pieces_that_a_grid_would_get_wrong(layers, pieces):
    assert count_pieces(FeedForward(layers)) == pieces


def test_counting_refuses_other_networks_and_endless_counts():
    rng = np.random.default_rng(0)
    for sizes, activation, message in [
        ((1, 2, 1), "tanh", "one input and relu"),
        ((2, 2, 1), "relu", "one input and relu"),
        ((1, 5000, 1), "relu", "beyond the limit of 1000"),
    ]:
        with pytest.raises(UsageError, match=message):
            count_pieces(FeedForward.random(rng, sizes, activation))


def test_the_threshold_is_the_last_width_that_meets_the_hypothesis():
    for k, depth in itertools.product(range(1, 54), range(1, 60)):
        m = width_threshold(k, depth)
        assert (2 * m) ** depth <= 2 ** (k - 1) < (2 * m + 2) ** depth


def test_one_unit_attains_a_quarter_at_k_two():
    unit = FeedForward([([[8]], [-4]), ([[1]], [0])])
    assert width_threshold(2, 1) == 1
    assert empirical_risk(unit, *alternating_points(2)) == 0.25
