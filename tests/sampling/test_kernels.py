"""The potentials, and that every kernel leaves the exact posterior invariant."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from pacjax.model.activations import ACTIVATIONS
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, group_rows, midpoint_grid
from pacjax.sampling import units
from pacjax.sampling.kernels import BLOCK, Chain, Kernel, Schedule, advance
from pacjax.sampling.potentials import (
    Problem,
    collapsed_potential,
    features,
    joint_potential,
    make_problem,
)

pytestmark = pytest.mark.usefixtures("x64")
TANH = ACTIVATIONS["tanh"]
PRIOR, BETA = Prior(1.5, 0.7), 0.8
FALSE_ALARM = 1e-4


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
def test_collapsed_potential_and_hand_written_gradient_match_the_marginal(outputs, name):
    (x, y), activation = rows(outputs), ACTIVATIONS[name]
    problem = make_problem(group_rows(x, y, np.ones(40)), PRIOR, BETA)
    ours = jax.jit(jax.value_and_grad(lambda z: collapsed_potential(z, problem, activation)))
    naive = jax.jit(jax.value_and_grad(lambda z: marginal_potential(z, x, y, activation)))
    first, second = np.random.default_rng(1).normal(size=(2, 2, 3))
    np.testing.assert_allclose(ours(first)[1], naive(first)[1], rtol=1e-9)
    assert ours(first)[0] - ours(second)[0] == pytest.approx(naive(first)[0] - naive(second)[0])


@pytest.mark.slow
def test_grouped_data_and_their_rows_give_the_same_potential():
    x, y = rows(2)
    grouped = make_problem(group_rows(x, y, np.ones(40)), PRIOR, BETA)
    written_out = make_problem(Observations(x, np.ones(40), y), PRIOR, BETA)
    offsets = []
    for w in np.random.default_rng(1).normal(size=(3, 4, 3)):
        fitted = np.tanh(np.insert(x, 0, 1, axis=1) @ (PRIOR.rho1 * w[:2])) @ (PRIOR.rho2 * w[2:].T)
        definition = np.sum((y - fitted) ** 2) / BETA + np.sum(w**2) / 2
        assert joint_potential(w, written_out, TANH) == pytest.approx(definition)
        offsets.append(definition - joint_potential(w, grouped, TANH))
        collapsed = [
            collapsed_potential(w[:2], problem, TANH) for problem in (written_out, grouped)
        ]
        offsets.append(collapsed[0] - collapsed[1])
    np.testing.assert_allclose(offsets, offsets[0], rtol=1e-10)


def misfit_by_qr(h, t):
    """Never forms the Gram matrix, so it loses half as many digits."""
    augmented = np.block([[h.T, t], [np.eye(len(h)), np.zeros((len(h), t.shape[1]))]])
    r = np.linalg.qr(augmented, mode="r")
    log_volume = np.log(np.abs(np.diag(r)[: len(h)])).sum()
    return t.shape[1] * log_volume + np.sum(r[len(h) :, len(h) :] ** 2) / 2


@pytest.mark.parametrize(
    ("width", "outputs", "count", "fraction", "accuracy"),
    [(6, 2, 10.0, 0.3, 1e-8), (48, 1, 1.2e10, 1.0, 2e-2)],
)
def test_tableau_decides_as_if_it_recomputed_the_potential(
    width, outputs, count, fraction, accuracy
):
    """Each allowance misses the true change by `accuracy`. The second case is the hardest cell."""
    rng, x = np.random.default_rng(0), 2 * midpoint_grid(192, 1) - 1
    prior = Prior(width / 4, 0.26 / width**0.5)
    z, proposed = rng.normal(size=(2, 2, width))
    fitted = np.tanh(np.insert(x, 0, 1, axis=1) @ z * prior.rho1) @ rng.normal(
        size=(width, outputs)
    )
    y = prior.rho2 * fitted + rng.normal(size=fitted.shape) / count**0.5
    problem = make_problem(Observations(x, np.full(192, count), y), prior, 4.0)
    make_layer = jax.jit(partial(units.make_layer, problem=problem, activation=TANH))
    old, new = make_layer(z), make_layer(proposed)
    h, t = fraction**0.5 * np.array(old.h), fraction**0.5 * np.asarray(problem.response)
    expected, allowance = [], []
    for j in range(width):
        moved = h.copy()
        moved[j] = fraction**0.5 * np.asarray(new.h)[j]
        change = misfit_by_qr(moved, t) - misfit_by_qr(h, t)
        expected.append(bool(change < 30 and j % 3 != 1))  # A chain never climbs further.
        allowance.append(change + accuracy if expected[-1] else min(change - accuracy, 30))
        h = moved if expected[-1] else h
    merged, taken = jax.jit(units.exchange_units)(old, new, np.array(allowance), fraction)
    assert np.asarray(taken).tolist() == expected
    assert 0 < sum(expected) < width
    for ours, direct in zip(merged, make_layer(merged.z), strict=True):
        np.testing.assert_allclose(ours, direct, atol=1e-12 * np.abs(direct).max())


def joint_law(count):
    """Weights from the prior and data from the weights: the weights are exact posterior draws."""
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 6)
    inputs, scale = 1.5 * np.stack([np.ones(6), x], axis=1), np.full(6, 2.0)
    weights = rng.normal(size=(count, 3, 3))
    fitted = scale[:, None] * np.tanh(inputs @ weights[:, :2]) @ weights[:, 2, :, None]
    return weights, Problem(inputs, scale, fitted + rng.normal(size=fitted.shape))


def run_on_each(kernel, weights, problems, fraction=1.0, stride=1, draws=4):
    """One chain on each data set, by vmap. Returns all the weights, in units of the prior."""
    schedule = Schedule(draws, stride, 1, np.full(BLOCK, fraction), np.zeros(BLOCK))
    chains = Chain(weights if kernel.joint else weights[:, :2], np.full(len(weights), 0.2))
    keys = jax.random.split(jax.random.key(0), len(weights))
    found = compiled(keys, chains, problems, schedule, TANH, kernel)[1]
    return np.concatenate([found.hidden, np.swapaxes(found.output, 2, 3)], axis=2)[:, :draws]


compiled = jax.jit(
    jax.vmap(advance, in_axes=(0, 0, Problem(None, None, 0), None, None, None)),
    static_argnums=(4, 5),
)
SWEEPS = Kernel(sweeps=True, nuts=False)


def least_p_value(moved, problems):
    """Under the joint law, weights and residuals are independent standard normals."""
    h = jax.vmap(features, (0, None, None))(moved[:, :2], problems, TANH)
    residual = problems.response[..., 0] - np.einsum("cu,cup->cp", moved[:, 2], h)
    parts = [moved[:, :2].reshape(len(moved), -1), moved[:, 2], residual]
    return min(stats.kstest(np.sum(p**2, axis=1), stats.chi2(p.shape[1]).cdf).pvalue for p in parts)


@pytest.mark.parametrize(
    "kernel",
    [
        SWEEPS,
        Kernel(True, True, False, 3),
        Kernel(False, True, False, 3),
        Kernel(False, True, True, 3),
    ],
    ids=["units", "mixed", "nuts", "joint"],
)
@pytest.mark.slow
def test_kernel_leaves_the_posterior_invariant(kernel):
    """The false-alarm rate is 1e-4. A temperature that is off by a factor of 4 is caught."""
    weights, problems = joint_law(4000)
    moved = run_on_each(kernel, weights, problems)[:, -1]
    assert np.mean(moved[:, :2] != weights[:, :2]) > 0.7
    assert least_p_value(moved, problems) > FALSE_ALARM / 3
    too_hot = run_on_each(kernel, weights, problems, fraction=0.25)[:, -1]
    assert least_p_value(too_hot, problems) < FALSE_ALARM / 3


@pytest.mark.slow
def test_simulation_based_calibration_at_twice_the_noise_variance():
    """From a fresh start, the true f(x) has a uniform rank among draws. False alarms: 1e-4."""
    weights, problems = joint_law(4000)
    starts = np.random.default_rng(1).normal(size=weights.shape)

    def p_value(problems):
        draws = run_on_each(SWEEPS, starts, problems, stride=8, draws=11)[:, 2:]
        both = np.concatenate([weights[:, None], draws], axis=1)
        values = np.sum(
            np.tanh(1.5 * both[:, :, 0] + 0.45 * both[:, :, 1]) * both[:, :, 2], axis=-1
        )
        return stats.chisquare(np.bincount(np.sum(values[:, 1:] < values[:, :1], axis=1))).pvalue

    # joint_law has unit noise in t, which is what make_problem gives at beta = 2 sigma^2.
    sigma, counts = 0.5, np.ones(6)
    unit = make_problem(
        Observations(np.zeros((6, 1)), counts, np.full((6, 1), sigma)), PRIOR, 2 * sigma**2
    )
    np.testing.assert_allclose(unit.response, 1.0)
    assert p_value(problems) > FALSE_ALARM
    assert p_value(problems.tempered(jnp.asarray(0.5))) < FALSE_ALARM  # beta = 4 sigma^2
