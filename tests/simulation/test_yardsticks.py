"""The linear oracle, the rival and the approximant, against closed forms and naive twins."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pacjax
from pacjax.estimators.linear import fit_linear
from pacjax.evidence.intervals import slope_interval
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, midpoint_grid
from pacjax.simulation import curve_claims
from pacjax.simulation.controls import frozen, rival_cell, tuned_for
from pacjax.simulation.covering import cover, cover_floor
from pacjax.simulation.reference import grid_risk, linear_loss, noise_scores, paired
from pacjax.simulation.standards import TIGHT, log_allowance, rival_exponent
from pacjax.sweep.cells import plain
from pacjax.targets.sobolev import CosineSeries, cosines, frequency_norms, sobolev
from pacjax.theory.rates import sobolev_exponent


@pytest.mark.parametrize(("dim", "side"), [(1, 12), (2, 5), (3, 3)])
def test_the_oracles_loss_is_that_of_the_fitted_linear_estimator(dim, side):
    rng, x = np.random.default_rng(0), midpoint_grid(side, dim)
    truth, counts = CosineSeries(0.1 * rng.normal(size=(side,) * dim)), np.full(len(x), 7.0)
    errors, n = 0.5 * rng.normal(size=len(x)) / np.sqrt(counts), counts.sum()
    data = Observations(x, counts, (truth(x) + errors)[:, None])
    fitted = fit_linear(data, np.abs(truth.coefficients), 0.5)
    scores = noise_scores(x, counts, errors, (side,) * dim)
    loss = np.sum((fitted.coefficients - truth.coefficients) ** 2)
    assert linear_loss(truth, n, 0.5, n, scores) == pytest.approx(loss)


def test_the_oracles_mean_loss_is_its_exact_risk_on_a_poor_design():
    """The loss is quadratic in the errors, so unit errors of both signs give its mean exactly."""
    rng = np.random.default_rng(0)
    truth, x, counts = sobolev(1, 2, rng), rng.beta(1, 3, (9, 2)), rng.integers(1, 90, 9)
    errors = np.vstack([np.diag(3 / np.sqrt(counts)), -np.diag(3 / np.sqrt(counts))])
    n = counts.sum()
    losses = [linear_loss(truth, n, 1, n, noise_scores(x, counts, e, (4, 4))) for e in errors]
    assert np.mean(losses) == pytest.approx(truth.linear_risk(n, 1))


def test_the_risk_on_a_grid_is_the_bayes_risk_of_ridge_regression():
    a, x = np.random.default_rng(0).normal(size=(9, 9)), midpoint_grid(3, 2)
    basis = np.einsum("pj,pk->pjk", cosines(x[:, 0], 9), cosines(x[:, 1], 9)).reshape(9, -1)
    precision = np.diag(a.ravel() ** -2) + basis.T @ basis * (45 / 9) / 2**2
    assert grid_risk(CosineSeries(a), 45, 2, 3) == pytest.approx(np.trace(np.linalg.inv(precision)))


def test_pairing_narrows_a_slopes_interval_and_keeps_its_coverage():
    """Fewer than 84 of 100 intervals of 95% hold the slope with a chance of 1e-5."""
    rng, n = np.random.default_rng(0), np.repeat([1e3, 1e4, 1e5], 20)
    held, widths = 0, []
    for _ in range(100):
        luck = rng.chisquare(6, 60) / 6
        risk = (luck + rng.chisquare(6, 60) / 24) / n
        columns = {"risk": risk, "risk_oracle": luck / n, "risk_linear": 1 / n}
        cells = pd.DataFrame({"n": n, "replicate": np.arange(60) % 20} | columns)
        plain, sharp = slope_interval(cells), slope_interval(paired(cells))
        held += sharp.low <= -1 <= sharp.high
        widths.append((sharp.high - sharp.low) / (plain.high - plain.low))
    assert held >= 84
    assert np.median(widths) < 0.5


def test_the_rival_has_its_exponent_exactly():
    truth = sobolev(2, 3, np.random.default_rng(0))
    risk = truth.linear_risk(1e4, 1) * 100 ** (-4 / 8)
    assert rival_exponent(2, 3) == 4 / 8
    assert linear_loss(truth, 10**6, 1, tuned_for(truth, 10**6, 1, risk)) == pytest.approx(risk)


@pytest.mark.parametrize(("dim", "smoothness"), [(1, 3), (3, 3), (5, 3)])
def test_the_tight_test_passes_the_oracle_and_fails_the_rival(dim, smoothness):
    own = pacjax.plan_curves(dim=dim, smoothness=smoothness, width=[32, 256], replicates=12)
    trials = [replace(trial, design_size=3**dim) for trial in own.trials(next(own.cases()))]
    labels = {"task": "rival", "arm": "main", "theory": -sobolev_exponent(smoothness, dim)}
    cells = [rival_cell(trial, labels, trials[0].n) for trial in trials]
    table = pd.DataFrame([{**c.labels, **plain(c.settings), **c.compute()} for c in cells])
    (rival,), (oracle,) = map(pacjax.RateCurves, (table, table.assign(risk=table["risk_oracle"])))
    assert (
        curve_claims.matches_oracle(rival, "").verdict,
        curve_claims.matches_oracle(oracle, "").verdict,
    ) == (
        "contradicted",
        "consistent",
    )
    assert curve_claims.headline(oracle).verdict == "consistent"
    assert curve_claims.headline(rival).verdict == "contradicted"
    assert (
        curve_claims.steep_enough(rival).verdict == "consistent" or dim == 1
    )  # The logarithms allow it.


def test_a_tolerance_is_at_most_half_the_distance_to_the_rival_unless_that_is_tiny():
    for dim in range(1, 7):
        for r in (0.25, 1, 3, 20):
            distance = 2 * r / ((2 * r + dim) * (2 * r + dim + 1))
            most = min(max(distance / 2, 0.01), 0.02 if dim < 3 else 0.03)
            assert 0.01 <= TIGHT.tolerance(r, dim) <= most


def test_the_allowance_is_the_slope_of_the_squared_logarithm():
    assert log_allowance(4 * np.exp([10, 20]), 4) == pytest.approx(np.log(4) / 10)


def test_a_frozen_trial_keeps_the_first_prior_and_its_own_data():
    own = pacjax.plan_curves(smoothness=1, width=[8, 64])
    first, last = own.sized(next(own.cases()))
    held = frozen(last, first)
    assert (held.width, held.n, held.points) == (8, last.n, last.points)
    assert vars(held.scales()) == pytest.approx(vars(first.scales()), rel=1e-5)


@pytest.mark.parametrize(("dim", "width"), [(1, 24), (2, 24), (3, 16), (5, 12)])
@pytest.mark.parametrize("rho2", [0.03, 0.4])
def test_a_cover_holds_for_functions_of_the_ball(dim, width, rho2):
    found = cover(2, dim, width, get_activation("tanh"), Prior(2.0, rho2))
    assert np.linalg.norm(found.hidden) <= 2.0 * np.sqrt(2 * (dim + 1) * width) * (1 + 1e-9)
    rng, x = np.random.default_rng(0), midpoint_grid({1: 512, 2: 48, 3: 16, 5: 6}[dim], dim)
    units, errors = np.tanh(np.insert(2 * x - 1, 0, 1, axis=1) @ found.hidden), []
    side = found.frequencies.max() + 3
    lowest = np.argsort(frequency_norms((side,) * dim).ravel())[:40]
    singles = np.eye(side**dim)[lowest].reshape(-1, *[side] * dim)
    for a in [*singles, *(sobolev(2, dim, rng).coefficients for _ in range(3 * (dim < 5)))]:
        a = a / CosineSeries(a).sobolev_norm(2)
        output = found.outputs @ a[tuple(found.frequencies.T)]
        assert np.linalg.norm(output) <= rho2 * np.sqrt(2 * width)
        errors.append(np.sqrt(np.mean((units @ output - CosineSeries(a)(x)) ** 2)))
    assert found.error / 2 <= max(errors) <= 1.01 * found.error
    assert cover_floor(width, get_activation("tanh"), Prior(2.0, rho2)) <= errors[0]


@pytest.mark.parametrize(("dim", "width"), [(1, 64), (4, 81)])
def test_the_theorems_prior_has_the_norms_of_its_networks(dim, width):
    """Their units have the slope width^(1/dim)/2, and their output layer the radius 1."""
    trial = pacjax.Trial("sobolev", dim, 2.0, 10**5, width, prior="theorem")
    found = cover(2.0, dim, width, get_activation("tanh"), prior := trial.scales())
    slopes = np.linalg.norm(found.hidden[1:, 2:], axis=0)
    np.testing.assert_allclose(slopes, width ** (1 / dim) / 2, rtol=0.01)
    assert prior.rho2 * np.sqrt(2 * width) == pytest.approx(1)
    guarantee = trial.guarantee()
    assert guarantee["cover_error"] < width ** (-2 / dim) < np.sqrt(guarantee["risk_bound"])
