import itertools
import math

import numpy as np
import pytest
from scipy.linalg import hadamard

from pacjax.errors import UsageError
from pacjax.notes.ascent import network_complexity
from pacjax.notes.rademacher import (
    finite_complexity,
    linear_complexity,
    printed_bound,
    repaired_bound,
)


def naive(values):
    n = len(values[0])
    vectors = itertools.product((-1, 1), repeat=n)
    return sum(max(np.dot(signs, row) for row in values) for signs in vectors) / (n * 2**n)


@pytest.mark.parametrize("n", [1, 3, 11])
def test_enumeration_matches_a_plain_loop(n):
    values = np.random.default_rng(n).normal(size=(3, n))
    assert finite_complexity(values) == (pytest.approx(naive(values)), 0, 2**n)


@pytest.mark.parametrize(
    ("n", "exact", "printed", "repaired"),
    [
        (2, 1, 0.707106781187, 1.17741002252),
        (4, 3 / 4, 0.5, 1.01966699017),
        (8, 21 / 32, 0.353553390593, 0.832554611158),
    ],
)
def test_hadamard_rows_refute_proposition_5(n, exact, printed, repaired):
    assert linear_complexity(hadamard(n)).value == exact
    assert printed_bound(n) == pytest.approx(printed, rel=1e-11)
    assert repaired_bound(n, n) == pytest.approx(repaired, rel=1e-11)


def test_the_closed_form_is_that_of_a_chain_of_extreme_nodes():
    x, a, b = np.random.default_rng(0).uniform(-1, 1, (5, 3)), 0.3, 1.7
    rows = list(x.T)
    for depth in (1, 2, 3):
        rows = [w * row + v for row in rows for w in (-b, b) for v in (-a, a)]
        assert linear_complexity(x, b, a, depth).value == pytest.approx(naive(rows))


def test_the_repaired_bound_applies_proposition_6_once_a_layer():
    bound = math.sqrt(2 * math.log(14) / 50)
    for depth in range(1, 5):
        bound = 0.3 / math.sqrt(50) + 1.7 * bound
        assert repaired_bound(50, 7, 1.7, 0.3, depth) == pytest.approx(bound)


def test_monte_carlo_intervals_cover_the_exact_value():
    """Raises a false alarm under once in 10^4; an error off by a factor 1.5 either way fails."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (10, 4))
    exact = linear_complexity(x).value
    ends = [linear_complexity(x, draws=1100, rng=rng).interval(0.2) for _ in range(400)]
    assert 47 <= sum(not low <= exact <= high for low, high in ends) <= 115


@pytest.mark.parametrize(
    ("depth", "a", "b", "exact", "printed"),
    [(1, 1, 0.5, 0.905148253645, 0.5), (2, 0.1, 0.1, 0.119168566002, 0.11)],
)
@pytest.mark.slow
def test_ascent_finds_the_counterexamples_to_theorem_7(depth, a, b, exact, printed):
    found = network_complexity(np.random.default_rng(0), [[1]], b, a, depth, width=1, restarts=6)
    assert found.value == pytest.approx(exact, rel=1e-9)
    assert printed_bound(1, b, a, depth) == pytest.approx(printed)
    assert printed < exact < repaired_bound(1, 1, b, a, depth)


@pytest.mark.slow
def test_ascent_comes_close_to_the_closed_form_from_below():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (5, 40))
    found = network_complexity(rng, x, 1.5, 0.5, depth=3, activation="identity")
    assert 0.97 < found.value / linear_complexity(x, 1.5, 0.5, depth=3).value <= 1 + 1e-12


def test_endless_enumerations_are_refused_with_the_limit():
    with pytest.raises(UsageError, match="limit of 24"):
        linear_complexity(np.ones((25, 2)))
    with pytest.raises(UsageError, match="limit of 18"):
        finite_complexity(np.ones((2**14, 20)))
    with pytest.raises(UsageError, match="limit of 12"):
        network_complexity(np.random.default_rng(0), np.ones((13, 2)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": [1, 2]}, "shape"),
        ({"x": [[np.inf]]}, "infinity"),
        ({"bias": -1}, "bias"),
        ({"draws": 10}, "without rng"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        linear_complexity(**{"x": [[1]], **options})
