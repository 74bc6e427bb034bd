"""Temperatures on a fixed design, condition (9), and best approximation."""

import math

import numpy as np
import pytest
from scipy import special, stats

from pacjax.errors import UsageError
from pacjax.estimators.approximation import best_network
from pacjax.estimators.dictionary import Dictionary
from pacjax.model.activations import get_activation
from pacjax.model.ensemble import activate
from pacjax.theory.admissibility import (
    admissibility_integral,
    fourier_transform,
    gaussian_phi,
    gaussian_psi,
)
from pacjax.theory.temperatures import fixed_design_temperature


@pytest.mark.parametrize(
    ("law", "values", "mass", "beta", "risk", "right", "digits"),
    [
        ("rademacher", (-10, 11), 0.5, 4, 109.300129182, 102.751653530, 10),
        ("rademacher", (-10, 11), 0.5, 17.1965733746, 64.2173234136, 107.475799834, 10),
        ("laplace", (0, 8), 1e-6, 4, 6.775e-4, 4.000e-6, 3),
        ("laplace", (0, 8), 1e-6, 13.4891252931, 9.950e-9, 1.337e-5, 3),
        ("gaussian", (0, 6), 1e-8, 2, 2.288e-8, 2.000e-8, 3),
        ("gaussian", (0, 4), 1e-3, 1, 0.026254, 0.0010005, 4),
        ("gaussian", (0, 2), 0.5, 0.25, 0.580297, 0.173287, 5),
        ("gaussian", (0, 2), 0.5, 4, 0.501288, 1.519542, 5),
        ("uniform", (0, 2), 0.1, 0.5, 0.391114, 0.052662, 4),
        ("uniform", (0, 2), 0.1, 6, 0.022422, 0.299292, 4),
    ],
)
def test_two_functions_on_one_point(law, values, mass, beta, risk, right, digits):
    dictionary = Dictionary(np.reshape(values, (2, 1)), [1 - mass, mass])
    found = dictionary.risk([0], beta, law), dictionary.right_side([0], beta)
    assert found == pytest.approx((risk, right), rel=10.0**-digits, abs=0)


def test_thresholds_have_their_reference_values():
    assert fixed_design_temperature("gaussian", 3, outputs=2) == 36
    assert fixed_design_temperature("uniform", 3) == 54
    assert fixed_design_temperature("rademacher", 2, 42) == pytest.approx(4 * 17.1965733746)
    assert fixed_design_temperature("laplace", 2, 16) == pytest.approx(4 * 13.4891252931)


def test_exact_risk_on_two_points_against_monte_carlo():
    """False-alarm rate 1e-4. The standard error is 0.3% of the risk."""
    rng = np.random.default_rng(0)
    values, prior, truth = rng.normal(size=(3, 2)), np.array([0.2, 0.3, 0.5]), np.array([0.3, -1])
    y = truth + rng.laplace(0, 0.8 / math.sqrt(2), (100_000, 1, 2))
    weights = special.softmax(np.log(prior) - np.sum((y - values) ** 2, axis=2) / 2, axis=1)
    losses = np.mean((weights @ values - truth) ** 2, axis=1)
    exact = Dictionary(values, prior).risk(truth, 2, "laplace", 0.8)
    assert stats.ttest_1samp(losses, exact).pvalue > 1e-4


def test_maiorov_has_its_reference_values():
    maiorov, x = get_activation("maiorov"), np.array([-5, -1, 0.5, 3, 10, 10.5])
    left, right = [1.07854217819243e-8, 0.103791597120955], [1.77245386038917, 1.77245384142187]
    expected = [*left, 0.886226920710934, 1.76435875977862, *right]
    np.testing.assert_allclose(activate(maiorov, x), expected, rtol=1e-13)
    assert (maiorov.bound, maiorov.lipschitz) == pytest.approx((right[0], 0.7395682774442), 1e-12)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_repaired_psi_has_its_transform_and_meets_equation_9(order):
    def psi(x):
        return gaussian_psi(x, order)

    z = np.linspace(-6, 6, 13)
    transform = 8**0.5 / math.factorial(order - 1) * z ** (2 * order) * np.exp(-(z**2) / 2)
    np.testing.assert_allclose(fourier_transform(psi, z), transform, atol=1e-12)
    assert admissibility_integral(gaussian_phi, psi, -2.5) == pytest.approx(1, abs=1e-10)


def test_printed_psi_gives_a_quarter():
    def psi(x):
        return (1 - x**2) * np.exp(-(x**2) / 2) / math.sqrt(2)

    assert admissibility_integral(gaussian_phi, psi, 1.0) == pytest.approx(0.25, abs=1e-10)


X = (np.arange(256)[:, None] + 0.5) / 256


def test_identity_units_are_least_squares():
    y, inputs = np.exp(3 * X[:, 0]), np.insert(X, 0, 1, axis=1)
    network = best_network(np.random.default_rng(0), X, y, 5, "identity", steps=0)
    np.testing.assert_allclose(network(X), inputs @ np.linalg.lstsq(inputs, y)[0], atol=1e-9)


def test_relu_units_reach_the_best_spline_for_a_parabola():
    """Eight units hold a line and at least six knots; k equal pieces err by 1/(k² √180)."""
    network = best_network(np.random.default_rng(0), 5 + X, X[:, 0] ** 2, 8, "relu")
    error = np.sqrt(np.mean((network(5 + X) - X[:, 0] ** 2) ** 2))
    assert error == pytest.approx(np.nanmin(network.errors))
    assert 1 / 9**2 < error * math.sqrt(180) < 1.05 / 7**2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fixed_design_temperature("rademacher", 1), "bounded predictors"),
        (lambda: fixed_design_temperature("uniform", 1, outputs=2), "one output"),
        (lambda: fixed_design_temperature("gauss", 1), "Did you mean 'gaussian'"),
        (lambda: fixed_design_temperature("laplace", 1, -1), "distance"),
        (lambda: Dictionary([0, 1]), "shape"),
        (lambda: Dictionary([[0], [1]], [1, 0]), "prior must be positive"),
        (lambda: Dictionary(np.eye(9)).risk(np.zeros(9), 4), "beyond the limit"),
        (lambda: admissibility_integral(gaussian_phi, gaussian_phi, 1), "integral zero"),
        (lambda: best_network(None, X, X, 4), "shape"),
    ],
)
def test_arguments_outside_the_hypotheses_are_refused(call, message):
    with pytest.raises(UsageError, match=message):
        call()
