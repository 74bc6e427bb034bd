"""The bracket against exact free energies. Each interval has a false-alarm rate of 1e-4."""

import numpy as np
import pytest
from scipy import special

from pacjax.errors import UsageError
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.sampling.annealing import bracket_network

ALARM = 1e-4


@pytest.mark.slow
def test_the_upper_end_holds_however_hurried_and_both_do_given_time():
    """Identity units on one point: given the hidden weight z, the value is normal."""
    z = np.linspace(-9, 9, 20_001)
    inflation = 1 + 2 * 400 * 0.3**2 * z**2
    exact = -np.log(special.softmax(-(z**2) / 2) @ (np.exp(-400 * 4 / inflation) / inflation**0.5))
    model = 1, get_activation("identity"), Prior(1.0, 0.3)
    rng, data = np.random.default_rng(1), ([[1.0]], [400.0], [2.0])
    hurried = bracket_network(rng, *data, *model, 512, 4)
    assert exact < hurried.upper - 4 * hurried.upper_error
    low, high = bracket_network(rng, *data, *model, 32, 1000).ends(ALARM)
    assert low < exact < high < low + 0.25 * exact


@pytest.mark.slow
def test_a_network_against_a_grid_over_all_its_weights():
    """One tanh unit and two outputs; the annealer pads it with seven idle units."""
    inputs, weights = np.array([[1, -1.0], [1, 0.3], [1, 2.0]]), np.array([4.0, 1.0, 2.5])
    values, prior = np.array([[0.5, -1.0], [0.2, 0.1], [-0.8, 1.0]]), Prior(1.5, 0.7)
    nodes = np.linspace(-7, 7, 141)
    shares = special.softmax(-(nodes**2) / 2)
    unit = np.tanh(prior.rho1 * np.stack(np.meshgrid(nodes, nodes), axis=-1) @ inputs.T)
    given = 1.0
    for y in values.T:
        given *= sum(
            share * np.exp(-((prior.rho2 * w * unit - y) ** 2) @ weights)
            for w, share in zip(nodes, shares, strict=True)
        )
    exact = -np.log(shares @ given @ shares)
    rng, tanh = np.random.default_rng(2), get_activation("tanh")
    low, high = bracket_network(rng, inputs, weights, values, 1, tanh, prior, 32, 300).ends(ALARM)
    assert low < exact < high < low + 0.1 * exact


@pytest.mark.parametrize(
    ("weights", "chains", "message"),
    [
        ([1.0, 1.0], 8, "shape"),
        ([-1.0], 8, "negative"),
        ([0.0], 8, "not all zero"),
        ([1.0], 1, "chains"),
    ],
)
def test_bad_arguments_are_refused(weights, chains, message):
    model = 2, get_activation("tanh"), Prior(1.0, 1.0)
    with pytest.raises(UsageError, match=message):
        bracket_network(np.random.default_rng(0), [[1.0]], weights, [0.0], *model, chains)
