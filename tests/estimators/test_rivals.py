"""The aggregate's rivals, against closed forms and naive twins."""

import jax
import numpy as np
import pytest
from scipy import optimize

from pacjax.errors import UsageError
from pacjax.estimators.erm import fit_erm
from pacjax.estimators.filters import fit_shift_oracle, fit_wavelets, threshold
from pacjax.estimators.gaussian_process import fit_adaptive_process, fit_gaussian_process
from pacjax.estimators.linear import fit_linear
from pacjax.estimators.tabular import fit_boosting, fit_lasso
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, midpoint_grid
from pacjax.simulation.timing import timed
from pacjax.targets.sobolev import CosineSeries

TANH = get_activation("tanh")
PRIOR = Prior(2.0, 0.5)
X = 2 * midpoint_grid(24, 1) - 1
TEACHER = np.tanh(3 * X - 1) - 0.5 * np.tanh(2 * X + 1)


@pytest.mark.slow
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


def test_the_shift_oracle_is_the_least_squares_map_over_all_shifts():
    def truth(x):
        return np.exp(3 * np.cos(2 * np.pi * x[:, 0])) + (np.sin(2 * np.pi * x[:, 0]) > 0.3)

    design, fine = midpoint_grid(8, 1), np.arange(128)[:, None] / 128
    seen, wanted = (np.array([truth(x + shift) for shift in fine]) for x in (design, fine))
    best = np.linalg.solve(seen.T @ seen / 128 + 0.7**2 * np.eye(8), seen.T @ wanted / 128)
    means = np.random.default_rng(0).normal(size=8)
    np.testing.assert_allclose(fit_shift_oracle(means, 0.7, truth)(fine), means @ best, atol=1e-10)


def test_thresholding_keeps_a_step_and_drops_noise_wherever_the_step_is():
    step, noise = np.repeat([0.0, 8.0], 128), np.random.default_rng(0).normal(size=256)
    fit = threshold(step + noise, 1.0, "haar", 1.0)
    assert np.mean((fit - step) ** 2) < 0.1
    np.testing.assert_allclose(
        threshold(np.roll(step + noise, 37), 1.0, "haar", 1.0), np.roll(fit, 37)
    )
    np.testing.assert_allclose(threshold(noise[:200], 1.0, "sym8", 1e-12), noise[:200], atol=1e-9)


def test_cross_validation_picks_a_wavelet_near_the_best():
    x, noise = midpoint_grid(1024, 1), np.random.default_rng(0).normal(size=1024)
    values = 5 * np.sin(40 * np.pi * x[:, 0])
    risks = [np.mean((fit(x) - values) ** 2) for fit in fit_wavelets(values + noise, 1.0)]
    assert risks[0] < 1.5 * min(risks) < 0.75 * max(risks)


@pytest.mark.slow
def test_the_adaptive_process_finds_the_order_even_on_pooled_points():
    x, noise = 2 * midpoint_grid(600, 1) - 1, np.random.default_rng(0).normal(size=(600, 1))
    data = Observations(x, np.full(600, 100.0), np.sin(3 * x) + noise / 10)
    fits = fit_adaptive_process(data, 1.0), fit_gaussian_process(data, 1.0, 0.5, 1.0)
    adaptive, rough = (np.mean((fit(x) - np.sin(3 * x[:, 0])) ** 2) for fit in fits)
    assert adaptive < 2.5e-4 < rough


@pytest.mark.slow
def test_the_lasso_finds_a_line_and_boosting_a_product():
    rng = np.random.default_rng(0)
    (x, new), ones = rng.uniform(-1, 1, (2, 300, 5)), np.ones(300)
    line = fit_lasso(rng, x, 2 * x[:, 3] + rng.normal(0, 0.1, 300), ones)
    assert np.mean((line(new) - 2 * new[:, 3]) ** 2) < 2e-3
    trees = fit_boosting(rng, x, 3 * x[:, 0] * x[:, 1], ones)
    assert np.mean((trees(new) - 3 * new[:, 0] * new[:, 1]) ** 2) < 0.25  # Stumps would have 1.
