import math

import jax
import numpy as np
import pytest
from matplotlib.figure import Figure

from pacjax.errors import UsageError
from pacjax.notes.feedforward import FeedForward, forward
from pacjax.notes.training import train_networks

SCALAR = {
    "relu": lambda u: max(u, 0.0),
    "tanh": math.tanh,
    "logistic": lambda u: 1 / (1 + math.exp(-u)),
    "step": lambda u: float(u > 0),
}


def naive(network, point):
    values = list(point)
    for index, (weights, biases) in enumerate(network.layers):
        values = [bias + math.fsum(values * w) for w, bias in zip(weights.T, biases, strict=True)]
        if index < network.depth:
            values = [SCALAR[network.activation.name](value) for value in values]
    return values


@pytest.mark.parametrize("activation", SCALAR)
@pytest.mark.parametrize("sizes", [(3, 2), (3, 5, 2), (3, 4, 1, 6, 2)])
def test_a_network_matches_a_scalar_loop_in_float64(activation, sizes):
    rng = np.random.default_rng(0)
    network, x = FeedForward.random(rng, sizes, activation), rng.normal(size=(7, 3))
    np.testing.assert_allclose(network(x), [naive(network, point) for point in x], atol=1e-13)
    assert network.sizes == sizes
    assert not jax.config.jax_enable_x64


def test_the_jax_function_agrees_across_many_blocks(x64):
    rng = np.random.default_rng(1)
    network, x = FeedForward.random(rng, (2, 301, 7, 1), "tanh"), rng.normal(size=(1001, 2))
    expected = jax.jit(forward, static_argnums=2)(network.layers, x, network.activation)
    np.testing.assert_allclose(network(x), expected[:, 0], atol=1e-12)


def test_the_step_is_zero_at_zero_and_single_axes_are_left_out():
    step = FeedForward([([[1]], [0]), ([[1]], [0])], "step")
    assert step([-1e-9, 0, 1e-9]).tolist() == [0, 0, 1]
    assert (step(1.0).shape, step([[1.0]]).shape, step([]).shape) == ((), (1,), (0,))


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "no layers"),
        ([([[1, 2]], [0])], "biases of shape"),
        ([([[1, 2]], [0, 0]), ([[1]], [0])], "takes 1 inputs"),
        ([([[np.nan]], [0])], "NaN"),
    ],
)
def test_bad_layers_are_refused(layers, message):
    with pytest.raises(UsageError, match=message):
        FeedForward(layers)


def test_plots_show_the_network():
    rng = np.random.default_rng(2)
    curve, square, cube = (FeedForward.random(rng, (dim, 3, 1)) for dim in (1, 2, 3))
    x, y = curve.plot((-2, 5), Figure().add_subplot()).lines[0].get_data()
    assert (x[0], x[-1]) == (-2, 5)
    np.testing.assert_array_equal(y, curve(x))
    mesh = square.plot((0, 1), Figure().add_subplot()).collections[0].get_array()
    assert mesh[0, -1] == pytest.approx(square([[1, 0]])[0])
    with pytest.raises(UsageError, match="along a line"):
        cube.plot()
    with pytest.raises(UsageError, match=r"\(points, 3\)"):
        cube(np.zeros(3))


def test_training_recovers_one_unit_in_the_units_of_the_data():
    """Padding would add three logistic units, none of which vanishes at zero."""
    x = np.linspace(100, 140, 32)
    y = 50 / (1 + np.exp(-(x - 125) / 4)) - 7
    networks = train_networks(np.random.default_rng(3), x, y, 1, activation="logistic", restarts=2)
    assert [network.sizes for network in networks] == [(1, 1, 1)] * 2
    np.testing.assert_allclose(networks[0](x), y, atol=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"activation": "step"}, "no gradient"), ({"loss": "logistic"}, "labels other than")],
)
def test_training_refuses_what_it_cannot_do(options, message):
    with pytest.raises(UsageError, match=message):
        train_networks(np.random.default_rng(0), [0, 1], [-1, 1], 2, **options)
