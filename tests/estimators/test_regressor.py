"""`GibbsRegressor` where it learns its scales: what it finds, and what it tells of the fit."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats import loo, summary
from scipy import stats
from scipy.integrate import simpson
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pacjax import GeneralPrior, GibbsRegressor
from pacjax.errors import UsageError
from pacjax.estimators.sklearn.defaults import second_try
from pacjax.estimators.sklearn.noise import independent_share, snapped
from pacjax.estimators.sklearn.scaling import InputMap
from pacjax.estimators.sklearn.validation import relative_error
from pacjax.model.observations import group_rows
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.sampling.settings import Sampler

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NOISE = 1e4


def wave(rows, seed):
    """Far from the scale of one, with an input that does not matter and one that is constant."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"t": rng.uniform(1000, 5000, rows), "idle": rng.normal(size=rows), "one": 1})
    truth = 3e6 + 1e5 * np.sin(x["t"].to_numpy() / 500)
    return x, truth + NOISE * rng.normal(size=rows), truth


X, Y, _ = wave(120, seed=0)
NEW, ANSWERS, TRUTH = wave(2500, seed=1)


@functools.cache
def fitted(width):
    return GibbsRegressor(width, effort=8).fit(X, Y)


@pytest.fixture(params=[32, None], ids=["one layer", "default"])
def model(request):
    return fitted(request.param)


def scaled(model, x):
    return (model.warp(x) - model.x_centre_) / model.x_scale_


@pytest.mark.slow
def test_it_finds_the_function_the_noise_and_the_input_that_matters(model):
    """The noise's estimate has a relative error of 6.5%, so its limit is 3.9 of those: 1e-4."""
    assert np.sqrt(np.mean((model.predict(NEW) - TRUTH) ** 2)) < 0.6 * NOISE
    assert np.sqrt(model.beta_ / 2) * model.y_scale_ == pytest.approx(NOISE, rel=0.25)
    assert model.relevance_[0] > 10 * model.relevance_[1] > model.relevance_[2] == 0


@pytest.mark.slow
def test_intervals_are_calibrated(model):
    """They would cover 98% at beta = 4σ². The limits are those of the noise's, at 1e-4."""
    low, high = model.predict_interval(NEW)
    assert 0.78 < np.mean((low < ANSWERS) & (high > ANSWERS)) < 0.96
    best = stats.norm(TRUTH, NOISE).logpdf(ANSWERS).mean()
    assert best - 0.2 < model.log_predictive_density(NEW, ANSWERS).mean() < best


@pytest.mark.slow
def test_the_density_puts_the_level_in_the_interval(model):
    grid = np.linspace(*np.ravel(model.predict_interval(NEW[:1], 0.7)), 2001)
    density = np.exp(model.log_predictive_density(NEW.iloc[[0] * 2001], grid))
    jumps = model.width is None  # At each knot of the errors' law, which limits the quadrature.
    assert simpson(density, x=grid) == pytest.approx(0.7, abs=1e-3 if jumps else 1e-6)
    with pytest.raises(UsageError, match=r"level is 90\. Give"):
        model.predict_interval(NEW, 90)


@pytest.mark.slow
def test_the_weights_are_those_of_the_sampled_networks(model):
    (*hidden, output), values = model.weights_, scaled(model, NEW[:9])
    for layer in hidden:
        sums = np.insert(values, 0, 1, axis=-1) @ layer
        values = np.tanh(sums)
        if model.width is None:
            values[..., 1::2] = (sums * (1 + values) / 2)[..., 1::2]
    values, posterior = (values @ output)[..., 0], model._fits[0].posterior
    if model.width is None:  # The noise has a mean of its own.
        values += posterior.skew[..., None] * posterior.evaluate(model._points(NEW[:9]))[1]
    expected = model.y_centre_ + model.y_scale_ * values
    np.testing.assert_allclose(model.sample_functions(NEW[:9]), expected, rtol=1e-10)


@pytest.mark.slow
def test_the_scales_can_be_fed_back():
    """Without the relevance in `x_scale_`, the idle input would move the fit by over the noise."""
    model = fitted(32)
    again = GibbsRegressor(model.width_, rho1=model.rho1_, rho2=model.rho2_, beta=model.beta_)
    again.set_params(effort=2).fit(scaled(model, X), (Y - model.y_centre_) / model.y_scale_)
    assert (again.rho1_, again.rho2_, again.beta_) == pytest.approx(
        (model.rho1_, model.rho2_, model.beta_)
    )
    mean, std = again.predict(scaled(model, NEW), return_std=True, of="mean")
    expected, spread = model.predict(NEW, return_std=True, of="mean")
    assert np.std(model.y_centre_ + model.y_scale_ * mean - expected) < 0.25 * spread.mean()
    assert model.y_scale_ * std.mean() == pytest.approx(spread.mean(), rel=0.15)


@pytest.mark.slow
def test_arviz_reads_the_chains(model):
    chains = model.to_arviz(NEW[:3])
    np.testing.assert_array_equal(chains["posterior/f"], model.sample_functions(NEW[:3]))
    table = summary(chains, var_names=["noise", "rho1"], round_to="none")
    assert table.loc["noise", "mean"] == pytest.approx(NOISE, rel=0.25)
    assert table.loc["rho1[t]", "mean"] > table.loc["rho1[idle]", "mean"]
    assert model.to_arviz()["sample_stats/lp"].shape == chains["posterior/beta"].shape


@pytest.mark.slow
def test_without_evidence_the_hidden_weights_have_the_priors_law():
    """False alarms: 1e-4. A sweep redraws every unit, so the draws are independent."""
    given = {"width": 8, "rho1": 3.0, "rho2": 1.0, "beta": 1e12, "kernel": "units", "draws": 500}
    hidden, _ = GibbsRegressor(**given, prior="laplace").fit([[0.0], [1.0]], [0.0, 1.0]).weights_
    weights = hidden[:, :, 1].ravel() / 3
    assert stats.kstest(weights, "laplace").pvalue > 1e-4 > stats.kstest(weights, "norm").pvalue


@pytest.mark.slow
def test_pipeline_and_cross_validation_on_real_data():
    x, y = load_diabetes(return_X_y=True, scaled=False)
    scores = [
        cross_val_score(make_pipeline(StandardScaler(), model), x, y, cv=2).mean()
        for model in (GibbsRegressor(16, warmup=32, draws=32, kernel="units"), RidgeCV())
    ]
    assert scores[0] > scores[1] - 0.03


@pytest.mark.slow
@pytest.mark.parametrize(("copies", "weight"), [(4, 1.0), (1, 1e-2)])
def test_copies_and_the_units_of_weights_leave_the_intervals_alone(model, copies, weight):
    rows = np.tile(np.arange(len(X)), copies)
    again = clone(model).fit(X.iloc[rows], Y[rows], np.full(len(rows), weight))
    widths = [np.mean(np.subtract(*m.predict_interval(NEW[:50]))) for m in (model, again)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)


def test_sweeps_that_leave_learned_scales_unconverged_are_followed_by_gradients():
    prior, apart = GeneralPrior(1.0, 1.0, learned=["noise"]), Diagnostics(*[2.0] * 11)
    assert second_try(Sampler(), prior, apart).kernel == "mixed"
    assert second_try(Sampler(), prior, replace(apart, nuts=True)) is None
    assert second_try(Sampler(draws=8), prior, apart) is None


@pytest.mark.parametrize(
    ("points", "shared", "own", "independent"),
    [
        (40, 0.2, 0, False),
        (40, 0.2, 1e-9, False),
        (40, 0.2, 0.02, False),
        (40, 0, 0.2, True),
        (6, 0, 0.01, True),
    ],
)
def test_rows_at_one_point_count_as_independent_unless_they_share_their_noise(
    points, shared, own, independent
):
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, points).repeat(5)[:, None]
    y = np.sin(3 * x) + shared * rng.normal(size=(points, 1)).repeat(5, 0)
    share = independent_share(group_rows(x, y + own * rng.normal(size=x.shape), np.ones(len(x))))
    assert share > 0.4 if independent else share < 0.01


def test_points_that_differ_by_rounding_are_one_point_and_others_are_untouched():
    x = np.random.default_rng(0).normal(size=(40, 2))
    np.testing.assert_array_equal(snapped(np.r_[x, x + 1e-9]), np.r_[x, x])


def sine(rows, seed, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 1))
    return x, np.squeeze(np.sin(3 * x) + noise * rng.normal(size=(rows, np.size(noise))))


def coverage(model, x, y):
    """Of the interval, and of the one that the standard deviation gives."""
    (low, high), (mean, spread) = model.predict_interval(x), model.predict(x, return_std=True)
    return np.mean([(low < y) & (y < high), np.abs(y - mean) < 1.645 * spread], axis=1)


@pytest.mark.slow
@pytest.mark.parametrize(("ratio", "width"), [(0.2, (8, 8)), (4, None), (400, (8, 8))])
def test_intervals_cover_at_any_temperature(ratio, width):
    """With 128 rows, the limits are those of the noise's estimate at 1e-4. β/2 would cover 98% at
    the ratio 4. At the ratio 0.2 a fit follows the noise, so four data sets are averaged. Its
    intervals are then too wide, as the manual says: over seeds they cover 94% to 96%."""
    model, shares = GibbsRegressor(width, beta=ratio * 0.2**2, effort=1.25), []
    for seed in range(4 if ratio < 1 else 1):
        model.set_params(random_state=seed).fit(*sine(128, 2 * seed))
        shares.append(coverage(model, *sine(2000, 1)))
    assert all(0.78 < share < (0.98 if ratio < 1 else 0.96) for share in np.mean(shares, axis=0))


@pytest.mark.slow
def test_each_output_gets_its_own_noise():
    noise = np.array([0.02, 0.5])
    model = GibbsRegressor(effort=1.5).fit(*sine(128, 0, noise))
    x, y = sine(2000, 1, noise)
    assert np.all(np.abs(coverage(model, x, y) - 0.87) < 0.09)
    assert np.sqrt(model.beta_ / 2) * model.y_scale_ == pytest.approx(noise, rel=0.25)
    assert [w.shape[2:] for w in model.weights_] == [(2, 24, 2), (25, 16, 2), (16, 2)]
    assert model.to_arviz()["posterior/rho1"].dims[-2:] == ("input", "output")


@pytest.mark.slow
@pytest.mark.parametrize("column", ["one far value", "four decades"])
def test_an_untidy_column_costs_little(column):
    (x, y), (new, _) = sine(128, 0), sine(500, 1)
    truth = np.sin(3 * new[:, 0])
    if column == "one far value":
        x[0] = 9999
    else:
        x, new = 100**x, 100**new
    assert np.std(GibbsRegressor(effort=1.5).fit(x, y).predict(new) - truth) < 0.1


def test_ordinary_columns_are_only_standardised_and_a_constant_one_is_held():
    rng = np.random.default_rng(0)
    x = np.c_[
        rng.normal(size=500), rng.uniform(size=500), rng.uniform(size=500) < 0.02, np.zeros(500)
    ]
    inputs, new = InputMap.standard(x, np.ones(500)), np.full((1, 4), 2.0)
    expected = (new[0, :3] - x[:, :3].mean(axis=0)) / x[:, :3].std(axis=0)
    assert inputs.apply(new)[0] == pytest.approx([*expected, 0])
    assert inputs.apply(1000 * new)[0, 0] < 12  # Far new values are drawn in.


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_leaving_one_out_foretells_the_density_of_new_rows(model):
    """The mean over 120 rows has the standard error 0.065, so the limit is four of those."""
    fresh = model.log_predictive_density(NEW, ANSWERS).mean()
    assert loo(model.to_arviz()).elpd / len(X) == pytest.approx(fresh, abs=0.26)


def test_dates_are_refused_by_their_column_in_any_frame():
    import polars

    days = {"z": np.arange(9.0), "when": np.datetime64("2020-01-01") + np.arange(9)}
    for frame in (polars.DataFrame(days), pd.DataFrame(days)):
        with pytest.raises(UsageError, match="Column 'when'"):
            GibbsRegressor().fit(frame, days["z"])


def test_the_relative_error_is_that_of_the_mean_of_the_chains():
    assert relative_error(np.array([[1.0, 4.0], [3.0, 6.0]]), np.array([3.0, 5.0])) == 0.5
