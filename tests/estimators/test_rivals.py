"""The trained network, the Gaussian process and the linear oracle, against closed forms."""

import jax
import numpy as np
import pytest
from scipy import optimize

from pacjax.errors import UsageError
from pacjax.estimators.erm import fit_erm
from pacjax.estimators.gaussian_process import fit_gaussian_process
from pacjax.estimators.linear import fit_linear
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, midpoint_grid
from pacjax.targets.sobolev import CosineSeries
from pacjax_experiments.baselines.tasks import timed

TANH = get_activation("tanh")
PRIOR = Prior(2.0, 0.5)
X = 2 * midpoint_grid(24, 1) - 1
TEACHER = np.tanh(3 * X - 1) - 0.5 * np.tanh(2 * X + 1)


def test_plain_erm_recovers_a_teacher_where_the_problem_is_stiff():
    data = Observations(X, np.full(24, 1e8), TEACHER)
    (network,) = fit_erm(np.random.default_rng(0), data, 2, TANH, PRIOR, 4.0, steps=1000)
    assert np.max(np.abs(network.predict(X) - TEACHER)) < 1e-3
    assert network.freedom == pytest.approx(6, abs=0.01)  # One for each weight.


def test_penalised_erm_matches_a_least_squares_solver_and_its_hat_matrix():
    means = TEACHER + 0.1 * np.random.default_rng(1).standard_normal(X.shape)
    data, penalty = Observations(X, np.full(24, 50.0), means), 0.5
    path = fit_erm(np.random.default_rng(2), data, 2, TANH, PRIOR, 4.0, [5.0, penalty], 500)

    def residuals(w):
        values = np.tanh(PRIOR.rho1 * (w[:2] + X * w[2:4])) @ (PRIOR.rho2 * w[4:])
        return np.concatenate([np.sqrt(2 * 50 / 4) * (values - means[:, 0]), np.sqrt(penalty) * w])

    starts = np.random.default_rng(3).standard_normal((8, 6))
    best = min((optimize.least_squares(residuals, w) for w in starts), key=lambda fit: fit.cost)
    found = np.concatenate([path[1].hidden.ravel() / PRIOR.rho1, path[1].output[:, 0] / PRIOR.rho2])
    assert np.sum(residuals(found) ** 2) / 2 == pytest.approx(best.cost, rel=1e-5)
    assert path[1].squares == pytest.approx(50 * np.sum((path[1].predict(X) - means) ** 2))
    hat = best.jac[:24] @ np.linalg.solve(best.jac.T @ best.jac, best.jac[:24].T)
    assert path[1].freedom == pytest.approx(np.trace(hat), rel=1e-2)
    assert path[0].freedom < path[1].freedom


@pytest.mark.parametrize("bad", [{"penalties": [-1.0]}, {"steps": 0}, {"restarts": 0}])
def test_erm_refuses_bad_arguments(bad):
    data = Observations(X, np.ones(24), TEACHER)
    with pytest.raises(UsageError, match=next(iter(bad))):
        fit_erm(np.random.default_rng(0), data, 2, TANH, PRIOR, 4.0, **bad)


@pytest.mark.parametrize(("dim", "side"), [(1, 16), (2, 5)])
def test_the_linear_oracle_shrinks_each_coefficient_ideally(dim, side):
    true, seen = 0.1 * np.random.default_rng(4).standard_normal((2, *[side] * dim))
    grid, noise = midpoint_grid(side, dim), 2.0
    data = Observations(grid, np.full(len(grid), 7.0), CosineSeries(seen)(grid)[:, None])
    fitted = fit_linear(data, np.abs(true), noise)
    factors = true**2 / (true**2 + noise**2 / data.counts.sum())
    np.testing.assert_allclose(fitted.coefficients, factors * seen, atol=1e-12)


def test_the_gaussian_process_on_groups_is_the_one_on_the_rows():
    counts = np.arange(24) % 4
    x = np.repeat(X, counts, axis=0)
    y = np.repeat(TEACHER, counts, axis=0) + 0.1 * np.random.default_rng(5).standard_normal(x.shape)
    means = np.array([[y[x == point].sum()] for point in X[:, 0]]) / np.maximum(counts, 1)[:, None]
    grouped = fit_gaussian_process(Observations(X, 1.0 * counts, means), 0.1, 1.0, 0.7)
    rows = fit_gaussian_process(Observations(x, np.ones(len(x)), y), 0.1, 1.0, 0.7)
    np.testing.assert_allclose(grouped(X), rows(X), atol=1e-4)
    assert np.mean((grouped(X) - TEACHER[:, 0]) ** 2) < 0.1**2


def test_a_fit_that_compiles_is_timed_on_its_second_run():
    calls, fresh = [], jax.jit(lambda x: 3 * x + 1)

    def fit():
        calls.append(None)
        return float(fresh(2.0))

    assert timed(fit)[0] == 7.0
    assert len(calls) == 2
    timed(fit)
    assert len(calls) == 3
