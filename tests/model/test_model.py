import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jaxtyping import TypeCheckError

from pacjax.model import ensemble
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.network import Prior, network
from pacjax.model.observations import group_rows, spread_counts
from pacjax.targets.sobolev import CosineSeries, edge_sizes, sobolev
from pacjax.theory.rates import round_width, size_for_width, sobolev_exponent, sobolev_width

pytestmark = pytest.mark.usefixtures("x64")
TANH = ACTIVATIONS["tanh"]


@pytest.mark.parametrize("name", ["tanh", "logistic", "relu", "maiorov", "maiorov-hat"])
def test_activation_knows_its_constants(name):
    activation, x = ACTIVATIONS[name], np.linspace(-30, 30, 600_001)
    values = np.asarray(jax.jit(activation)(x))
    assert np.max(np.abs(np.diff(values) / np.diff(x))) == pytest.approx(activation.lipschitz, 1e-6)
    assert activation.vanishes_at_zero == (activation(jnp.zeros(())) == 0)
    if math.isfinite(activation.bound):
        assert np.max(np.abs(values)) == pytest.approx(activation.bound, rel=1e-11)


def test_maiorov_and_its_hand_written_slope_match_the_long_sum():
    def long_sum(x):
        return jnp.sum(jnp.exp(-((x - jnp.arange(1, 80)) ** 2) / 2)) / math.sqrt(2)

    x = np.concatenate([np.linspace(-12, 45, 4001), [0.5, -300.0]])
    ours = jax.jit(jax.vmap(jax.value_and_grad(ACTIVATIONS["maiorov"].function)))(x)
    theirs = jax.jit(jax.vmap(jax.value_and_grad(long_sum)))(x)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=5e-15)


@pytest.mark.parametrize("dim", [1, 7])
def test_network_is_equation_3(dim):
    w = Prior(1.0, 2.0).sample(jax.random.key(0), dim, width=5, outputs=2)
    x = np.random.default_rng(0).normal(size=(4, dim))
    expected = [np.asarray(w.output).T @ np.tanh(np.asarray(w.hidden).T @ [1, *row]) for row in x]
    np.testing.assert_allclose(network(w, jnp.asarray(x), TANH), expected, atol=1e-13)


def test_blocked_moments_keep_a_tiny_spread():
    rng = np.random.default_rng(0)
    hidden = np.repeat(rng.normal(size=(1, 2, 3)), 37, axis=0)
    output, x = 1 + 1e-9 * rng.normal(size=(37, 3, 2)), rng.normal(size=(600, 1))
    values = np.tanh(np.insert(x, 0, 1, axis=1) @ hidden) @ output
    np.testing.assert_allclose(ensemble.evaluate(hidden, output, x, TANH), values, atol=1e-13)
    mean, variance = ensemble.moments(hidden, output, x, TANH)
    np.testing.assert_allclose(mean, values.mean(axis=0), atol=1e-13)
    np.testing.assert_allclose(variance, values.var(axis=0), rtol=1e-4)


@given(st.integers(1, 10**15), st.integers(1, 500))
def test_counts_add_up_and_differ_by_at_most_one(n, points):
    counts = spread_counts(n, points)
    assert sum(map(int, counts)) == n
    assert np.ptp(counts) <= 1


def test_rows_are_grouped_by_weight():
    x, y = np.array([[1.0], [0.0], [1.0], [2.0]]), np.array([[1.0], [5.0], [4.0], [9.0]])
    data = group_rows(x, y, np.array([1.0, 1.0, 2.0, 0.0]))
    assert [field.ravel().tolist() for field in data[:3]] == [[0, 1], [1, 3], [5, 3]]
    assert (data.scatter, data.repeats) == (6, 1)


@pytest.mark.parametrize("shape", [(150,), (5, 4), (3, 4, 2)])
def test_cosine_series_matches_its_terms(shape):
    rng = np.random.default_rng(0)
    coefficients, x = rng.normal(size=shape), rng.uniform(size=(7, len(shape)))
    expected = sum(
        a * 2 ** (np.count_nonzero(k) / 2) * np.cos(np.pi * x * k).prod(axis=1)
        for k, a in np.ndenumerate(coefficients)
    )
    np.testing.assert_allclose(CosineSeries(coefficients)(x), expected, atol=1e-11)


def test_sobolev_norm_is_that_of_the_derivative():
    target, x = sobolev(1.0, 1, np.random.default_rng(0)), np.linspace(0, 1, 60_001)
    values = target(x[:, None])
    energy = np.mean((np.diff(values) / np.diff(x)) ** 2) + np.trapezoid(values, x) ** 2
    assert energy == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(("smoothness", "dim"), [(1, 1), (1.5, 1), (3, 1), (2, 2), (2, 3)])
def test_best_linear_risk_has_the_minimax_slope(smoothness, dim):
    series, exponent = CosineSeries(edge_sizes(smoothness, dim)), sobolev_exponent(smoothness, dim)
    sizes = [size_for_width(width * dim, 4, dim, 1 - exponent) for width in (16, 64)]
    risks = [series.linear_risk(n, 1) for n in sizes]
    assert series.sobolev_norm(smoothness) == pytest.approx(1)
    assert np.log(risks[0] / risks[1]) / np.log(sizes[1] / sizes[0]) == pytest.approx(
        exponent, abs=0.01
    )


def test_width_rule_has_its_reference_values():
    assert sobolev_width(10_000, 4, 2, 1) == pytest.approx(4.781762498950)
    assert sobolev_width(10_000, 4, 3, 4) == pytest.approx(13.13263902202)


@given(st.integers(2, 128), st.sampled_from([0.5, 1, 1.5, 2, 2.7, 3]), st.integers(1, 3))
def test_size_for_width_inverts_the_rule(width, smoothness, dim):
    n = size_for_width(width, 4, dim, 1 - sobolev_exponent(smoothness, dim))
    assert round_width(sobolev_width(n, 4, smoothness, dim)) == width


def test_shapes_are_checked_while_the_tests_run():
    with pytest.raises(TypeCheckError, match="group_rows"):
        group_rows(np.zeros((3, 1)), np.zeros((4, 1)), np.ones(3))
