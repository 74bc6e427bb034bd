"""The ReLU exponents and widths, against values computed independently (n = 10000, β = 4)."""

import pytest

from pacjax.errors import UsageError
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent


@pytest.mark.parametrize(
    ("s", "dim", "order", "log_power", "exponent", "width"),
    [
        (1 / 2, 1, 1 / 2, 0, 1 / 2, 50),
        (2, 1, 5 / 4, 0, 5 / 7, 9.350611267693),
        (7 / 2, 1, 2, 5 / 2, 4 / 5, 4.781762498950),
        (4, 1, 2, 1, 4 / 5, 4.781762498950),
        (1, 2, 2 / 3, 0, 4 / 7, 21.24453102460),
        (2, 2, 1, 0, 2 / 3, 10.77217345016),
        (5, 2, 2, 5 / 2, 4 / 5, 4.162766037009),
        (2, 3, 7 / 8, 0, 7 / 11, 11.53761148492),
        (2, 4, 4 / 5, 0, 8 / 13, 11.89428849886),
    ],
)
def test_theorem_5_and_proposition_7(s, dim, order, log_power, exponent, width):
    assert relu_rates.barron_orders(s, dim) == pytest.approx((order, log_power), rel=1e-12)
    assert relu_rates.barron_exponent(s, dim) == pytest.approx(exponent, rel=1e-12)
    assert relu_rates.barron_width(10_000, 4, s, dim) == pytest.approx(width, rel=1e-11)
    assert relu_rates.barron_minimax_exponent(s, dim) > exponent


@pytest.mark.parametrize(
    ("r", "dim", "exponent", "width", "gap"),
    [
        (1, 1, 1 / 2, 50, 1 / 6),
        (2, 1, 2 / 3, 13.57208808297, 2 / 15),
        (1, 2, 2 / 5, 72.13499529536, 1 / 10),
        (2, 2, 4 / 7, 21.24453102460, 2 / 21),
        (3, 4, 6 / 11, 18.65754738744, 3 / 55),
    ],
)
def test_proposition_8(r, dim, exponent, width, gap):
    assert relu_rates.relu_sobolev_exponent(r, dim) == pytest.approx(exponent, rel=1e-12)
    assert relu_rates.relu_sobolev_width(10_000, 4, r, dim) == pytest.approx(width, rel=1e-11)
    assert relu_rates.relu_sobolev_gap(r, dim) == pytest.approx(gap, rel=1e-12)


@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("s", [0.5, 1.7, 3.5, 5, 9.5, 12])
def test_proposition_8_is_proposition_7_through_the_embedding(s, dim):
    embedded = relu_rates.relu_sobolev_exponent(s + dim / 2, dim)
    assert embedded == pytest.approx(relu_rates.barron_exponent(s, dim), rel=1e-12)


def test_section_6_3():
    gains = [relu_rates.barron_improvement(dim) for dim in range(1, 6)]
    assert gains == pytest.approx([5 / 56, 1 / 15, 7 / 132, 4 / 91, 3 / 80], rel=1e-12)
    minimax = sobolev_exponent(2, 3)
    expected = [1 / 2, 1 / 3, minimax, 1 / 3, 7 / 12, minimax]
    assert list(relu_rates.quoted_exponents(2, 3).values()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (relu_rates.barron_orders, (0.49, 1), "s ≥ 1/2"),
        (relu_rates.barron_orders, (float("nan"), 1), "positive"),
        (relu_rates.barron_exponent, (2, 0), "dim"),
        (relu_rates.barron_width, (-1, 4, 2, 1), "n must"),
        (relu_rates.barron_minimax_exponent, (2, "1"), "dim"),
        (relu_rates.relu_sobolev_exponent, (0.9, 2), "dim/2"),
        (relu_rates.relu_sobolev_width, (100, 0, 2, 1), "beta"),
        (relu_rates.relu_sobolev_gap, (4.1, 1), "holds up to"),
        (relu_rates.barron_improvement, (1.5,), "dim"),
    ],
)
def test_arguments_outside_the_hypotheses_are_refused(function, arguments, message):
    with pytest.raises(UsageError, match=message):
        function(*arguments)
