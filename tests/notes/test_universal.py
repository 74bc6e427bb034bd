import math

import jax.numpy as jnp
import numpy as np
import pytest

from pacjax.errors import UsageError
from pacjax.model.activations import Activation
from pacjax.notes.exponentials import (
    fit_exponentials,
    grid_error,
    sparse_exponentials,
    universal_network,
)
from pacjax.notes.universal import ExponentialSum, OutOfReachError, lipschitz_network

SIGMOIDS = ["step", "logistic", "tanh"]


def test_the_staircase_is_the_formula_of_proposition_2():
    m, alpha, x = 5, 3.0, np.linspace(0, 1, 11)
    f = np.cos(3 * np.arange(m + 1) / m)
    steps = [(f[i + 1] - f[i]) / (1 + np.exp(-alpha * (m * x - i))) for i in range(1, m)]
    network = lipschitz_network(lambda u: np.cos(3 * u), (0, 1), m, "logistic", alpha)
    np.testing.assert_allclose(network(x), f[1] + sum(steps), atol=1e-14)
    assert network.sizes == (1, m, 1)
    assert not network.layers[-1].biases.any()


@pytest.mark.parametrize("activation", SIGMOIDS)
@pytest.mark.parametrize("width", [1, 2, 37])
def test_the_constant_one_holds_and_a_line_attains_it(activation, width):
    x, bound = np.linspace(-2, 5, 2001), 3 * 7 / width
    errors = [
        np.abs(lipschitz_network(f, (-2, 5), width, activation)(x) - f(x)).max()
        for f in (lambda u: 3 * u + 4, lambda u: np.sin(3 * u), lambda u: 3 * np.abs(u % 2 - 1))
    ]
    assert errors[0] == pytest.approx(bound, rel=1e-12)
    assert max(errors) <= bound * (1 + 1e-12)


def test_the_slip_in_the_proof_of_proposition_2():
    """The proof allows (1 + sup|σ|) L/m = 1/2 between h and the step function g, here 1/2."""
    dip = Activation("dip", lambda z: 2.0 * (z >= 1) - jnp.where(z > -1, 1, 0), 1, math.inf, False)
    once, twice = (lipschitz_network(lambda x: x, (0, 1), 4, dip, a)(3 / 8) for a in (1, 2))
    assert (abs(0.5 - once), abs(0.5 - twice)) == (0.75, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.sin, (0, 1), 4, "relu"), "distinct finite limits"),
        ((np.sin, (0, 1), 4, "maiorov"), "distinct finite limits"),
        ((np.sin, (1, 1), 4), "low < high"),
        ((np.sin, (0, 1), 10**9), "beyond the limit"),
        ((np.sum, (0, 1), 4), r"Give it the shape \(4,\)"),
        ((lambda x: np.full_like(x, np.nan), (0, 1), 4), "must be finite"),
    ],
)
def test_the_staircase_refuses_bad_input(arguments, message):
    with pytest.raises(UsageError, match=message):
        lipschitz_network(*arguments)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.slow
def test_exponentials_converge_off_their_grid(dim):
    def function(x):
        return np.cos(x.sum(axis=1) / dim)

    box, x = [(2, 4)] * dim, np.random.default_rng(0).uniform(2, 4, (200, dim))
    coarse, fine = (fit_exponentials(function, box, degree) for degree in (2, 8))
    assert len(fine.coefficients) == math.comb(8 + dim, dim)
    assert np.abs(fine(x) - function(x)).max() < 1e-3 < grid_error(function, coarse, box)


def test_the_linear_programme_finds_a_single_exponential():
    found = sparse_exponentials(lambda x: 3 * np.exp(2 * x[:, 0]), (-1, 1), 1e-4)
    largest = np.argmax(np.abs(found.coefficients))
    assert found.exponents[largest, 0] == 2
    assert found.coefficients[largest] == pytest.approx(3, rel=0.05)


def test_the_second_stage_nearly_spends_its_tolerance():
    """One exponential is steepest at the end, where a step is a whole cell out."""
    term = ExponentialSum(np.array([-2.0]), np.array([[1.0]]), np.array([[3.0, 4.0]]))
    network, x = term.network(0.1, "step"), np.linspace(3.9, 4, 4001)[:, None]
    assert network.width == math.ceil(2 * 2 * math.e / 0.1)
    assert 0.095 < np.abs(network(x) - term(x)).max() <= 0.1


@pytest.mark.parametrize("activation", SIGMOIDS)
@pytest.mark.slow
def test_theorem_3_meets_epsilon_with_one_hidden_layer(activation):
    def function(x):
        return 10 + x[:, 0] * np.sin(x[:, 1])

    network = universal_network(function, [(1, 2), (-1, 0.5)], 0.1, activation)
    x = np.random.default_rng(0).uniform([1, -1], [2, 0.5], (500, 2))
    assert network.depth == 1
    assert np.abs(network(x) - function(x)).max() <= 0.1


def test_a_constant_takes_one_unit():
    network = universal_network(lambda x: np.full(len(x), -3.0), (0, 1), 1e-9)
    assert (network.width, network(0.3)) == (1, pytest.approx(-3))


def test_theorem_3_says_why_it_cannot():
    with pytest.raises(OutOfReachError, match="found no sum"):
        universal_network(lambda x: np.sign(x[:, 0]), (-1, 1), 0.5)
    with pytest.raises(OutOfReachError, match="between the points"):
        universal_network(lambda x: np.sin(1024 * np.pi * x[:, 0]), (0, 1), 0.5)
    with pytest.raises(OutOfReachError, match="limit of 100,") as refusal:
        universal_network(lambda x: x[:, 0] ** 2, (0, 1), 0.01, max_width=100)
    assert refusal.value.width == universal_network(lambda x: x[:, 0] ** 2, (0, 1), 0.01).width
