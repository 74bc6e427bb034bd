"""The potentials and the tableau, against naive twins."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pacjax.model.activations import ACTIVATIONS
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, group_rows, midpoint_grid
from pacjax.sampling import unit_sweep
from pacjax.sampling.hamiltonian import Point
from pacjax.sampling.output_layer import collapsed, make_layer
from pacjax.sampling.potentials import joint_potential, make_problem

pytestmark = pytest.mark.usefixtures("x64")
TANH = ACTIVATIONS["tanh"]
PRIOR, BETA = Prior(1.5, 0.7), 0.8


def collapsed_potential(z, problem):
    return collapsed(Point(z, jnp.zeros(0)), problem)[0] + jnp.sum(z**2) / 2


def rows(outputs):
    rng = np.random.default_rng(0)
    return rng.integers(5, size=(40, 1)) / 4, rng.normal(size=(40, outputs))


def marginal_potential(z, x, y, activation):
    """With w2 integrated out, each output is a Gaussian vector over the rows."""
    hidden = activation(np.insert(x, 0, 1, axis=1) @ (PRIOR.rho1 * z))
    covariance = PRIOR.rho2**2 * hidden @ hidden.T + BETA / 2 * jnp.eye(len(x))
    density = jax.scipy.stats.multivariate_normal.logpdf(y.T, jnp.zeros(len(x)), covariance)
    return jnp.sum(z**2) / 2 - jnp.sum(density)


@pytest.mark.parametrize(("outputs", "name"), [(1, "tanh"), (2, "maiorov")])
@pytest.mark.slow
@pytest.mark.unoptimised
def test_collapsed_potential_and_hand_written_gradient_match_the_marginal(outputs, name):
    (x, y), activation = rows(outputs), ACTIVATIONS[name]
    problem = make_problem(group_rows(x, y, np.ones(40)), activation, PRIOR, BETA)
    ours = jax.jit(jax.value_and_grad(lambda z: collapsed_potential(z, problem)))
    naive = jax.jit(jax.value_and_grad(lambda z: marginal_potential(z, x, y, activation)))
    first, second = np.random.default_rng(1).normal(size=(2, 2, 3))
    np.testing.assert_allclose(ours(first)[1], naive(first)[1], rtol=1e-9)
    assert ours(first)[0] - ours(second)[0] == pytest.approx(naive(first)[0] - naive(second)[0])


@pytest.mark.slow
def test_grouped_data_and_their_rows_give_the_same_potential():
    x, y = rows(2)
    grouped = make_problem(group_rows(x, y, np.ones(40)), TANH, PRIOR, BETA)
    written_out = make_problem(Observations(x, np.ones(40), y), TANH, PRIOR, BETA)
    offsets = []
    for w in np.random.default_rng(1).normal(size=(3, 4, 3)):
        fitted = np.tanh(np.insert(x, 0, 1, axis=1) @ (PRIOR.rho1 * w[:2])) @ (PRIOR.rho2 * w[2:].T)
        definition = np.sum((y - fitted) ** 2) / BETA + np.sum(w**2) / 2
        assert joint_potential(w, written_out) == pytest.approx(definition)
        offsets.append(definition - joint_potential(w, grouped))
        both = [collapsed_potential(w[:2], problem) for problem in (written_out, grouped)]
        offsets.append(both[0] - both[1])
    np.testing.assert_allclose(offsets, offsets[0], rtol=1e-10)


def test_points_of_count_zero_change_nothing():
    problem = make_problem(group_rows(*rows(2), np.ones(40)), ACTIVATIONS["logistic"], PRIOR, BETA)
    z, larger = np.random.default_rng(1).normal(size=(2, 3)), problem.padded()
    assert len(larger.scale) == 32
    potential = jax.jit(collapsed_potential)
    np.testing.assert_allclose(potential(z, larger), potential(z, problem), rtol=1e-12)


def misfit_by_qr(h, t):
    """Never forms the Gram matrix, so it loses half as many digits."""
    augmented = np.block([[h.T, t], [np.eye(len(h)), np.zeros((len(h), t.shape[1]))]])
    r = np.linalg.qr(augmented, mode="r")
    log_volume = np.log(np.abs(np.diag(r)[: len(h)])).sum()
    return t.shape[1] * log_volume + np.sum(r[len(h) :, len(h) :] ** 2) / 2


@pytest.mark.parametrize(
    ("width", "block", "outputs", "count", "fraction", "accuracy"),
    [
        (6, range(6), 2, 10.0, 0.3, 1e-8),
        (9, range(3, 8), 2, 10.0, 0.3, 1e-8),
        (48, range(12, 44), 1, 1.2e10, 1.0, 2e-2),
    ],
)
@pytest.mark.slow
@pytest.mark.unoptimised
def test_tableau_decides_as_if_it_recomputed_the_potential(
    width, block, outputs, count, fraction, accuracy
):
    """Each allowance misses the true change by `accuracy`. The last case is the hardest cell."""
    rng, x = np.random.default_rng(0), 2 * midpoint_grid(192, 1) - 1
    prior = Prior(width / 4, 0.26 / width**0.5)
    z, proposed = rng.normal(size=(2, 2, width))
    fitted = np.tanh(np.insert(x, 0, 1, axis=1) @ z * prior.rho1) @ rng.normal(
        size=(width, outputs)
    )
    y = prior.rho2 * fitted + rng.normal(size=fitted.shape) / count**0.5
    problem = make_problem(Observations(x, np.full(192, count), y), TANH, prior, 4.0)
    layer_of = jax.jit(lambda z: make_layer(z, problem.features(z), problem.response))
    old, new = layer_of(z), layer_of(proposed[:, block])
    h, t = fraction**0.5 * np.array(old.h), fraction**0.5 * np.asarray(problem.response)
    expected, allowance = [], []
    for j in block:
        moved = h.copy()
        moved[j] = fraction**0.5 * np.asarray(new.h)[j - block[0]]
        change = misfit_by_qr(moved, t) - misfit_by_qr(h, t)
        expected.append(bool(change < 30 and j % 3 != 1))  # A chain never climbs further.
        allowance.append(change + accuracy if expected[-1] else min(change - accuracy, 30))
        h = moved if expected[-1] else h
    merged, taken = jax.jit(unit_sweep.exchange_units)(
        old, new, block[0], np.array(allowance), fraction
    )
    assert np.asarray(taken).tolist() == expected
    assert 0 < sum(expected) < len(block)
    for ours, direct in zip(merged, layer_of(merged.z), strict=True):
        np.testing.assert_allclose(ours, direct, atol=1e-12 * np.abs(direct).max())
