"""The default regressor on tables with outliers, uneven or skewed noise, and idle columns.

The seeds are fixed. Each limit held for several other seeds, unless its test has two tries.
"""

import warnings

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from seeds import on_one_of_two_seeds
from sklearn.exceptions import ConvergenceWarning

from pacjax import GibbsRegressor
from pacjax.compiling import compiled
from pacjax.estimators import predictive
from pacjax.estimators.sklearn.noise import separate_rows
from pacjax.estimators.tabular import fit_boosting
from pacjax.sampling import deep_chains, deep_potentials, progress
from pacjax.sampling.deep_chains import gradient_seconds

pytestmark = [
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::pacjax.errors.Notice"),
]
RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(-1, 1, (128, 1)), RNG.uniform(-1, 1, (1000, 1))
NOISE, NEW_NOISE = RNG.normal(size=128), RNG.normal(size=1000)
WIDE, NEW_WIDE = np.split(np.random.default_rng(1).uniform(-1, 1, (628, 60)), [128])


def sine(x):
    return np.sin(3 * x[:, 0])


def error(model, x=NEW, truth=sine):
    return np.sqrt(np.mean((model.predict(x) - truth(x)) ** 2))


@pytest.mark.slow
@pytest.mark.parametrize("shifts", [[20, -20, 20], [3] * 5, [1.5, -1.5, 1.5]], ids=str)
def test_outliers_move_neither_the_fit_nor_its_intervals(shifts):
    y = sine(X) + 0.1 * NOISE + np.pad(shifts, (0, len(X) - len(shifts)))
    model = GibbsRegressor().fit(X, y)
    widths = np.ptp(model.predict_interval(NEW), axis=0)
    assert model.outliers_.nonzero()[0].tolist() == list(range(len(shifts)))
    assert error(model) < 0.05
    assert 0.28 < np.median(widths) < 0.45
    assert widths.max() < 0.7
    assert np.median(model.predict(NEW, return_std=True)[1]) < 0.14


@pytest.mark.slow
@pytest.mark.parametrize(
    "shifts", [np.linspace(1, 8, 10), np.geomspace(0.5, 4, 8) * [1, -1, 1, -1, 1, -1, 1, -1]]
)
@on_one_of_two_seeds
def test_idle_columns_are_not_used_to_reach_outliers_of_many_sizes(shifts):
    y = sine(WIDE) + 0.1 * NOISE + np.pad(shifts, (0, len(WIDE) - len(shifts)))
    assert error(GibbsRegressor(random_state=1).fit(WIDE, y), NEW_WIDE) < 0.06


@pytest.mark.slow
def test_a_run_of_codes_for_a_missing_value_is_no_peak():
    y = sine(X) + 0.1 * NOISE
    y[np.argsort(X[:, 0])[50:55]] = -999
    assert error(GibbsRegressor().fit(X, y)) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("value", [100, -9999])
def test_a_group_with_one_value_is_kept_unless_that_is_a_code(value):
    group = WIDE[:, 9] > 0.8
    x, y = WIDE[:, :10], np.where(group, value, np.round(NOISE**2))
    assert GibbsRegressor().fit(x, y).predict(x[group]).mean() == pytest.approx(
        max(value, 1), abs=10
    )


@pytest.mark.slow
@on_one_of_two_seeds
def test_fast_waves_among_many_inputs_are_found_or_else_warned_of():
    """Half of 128 rows are too few to show these waves."""

    def waves(x):
        return sine(4 * x) + x[:, 1]

    x = np.r_[WIDE, NEW_WIDE[:128]]
    y = waves(x) + 0.1 * NEW_NOISE[:256]
    assert error(GibbsRegressor().fit(x, y), NEW_WIDE[128:], waves) < 0.2
    with pytest.warns(ConvergenceWarning, match=r"pattern along these columns of X: \[0\]"):
        GibbsRegressor().fit(WIDE, y[:128] + np.pad([20, -5, 6], (0, 125)))


@pytest.mark.slow
def test_waves_that_are_too_fast_for_the_network_give_a_warning():
    x = np.linspace(-1, 1, 128)[:, None]
    with pytest.warns(ConvergenceWarning, match=r"pattern along these columns of X: \['time'\]"):
        model = GibbsRegressor(width=(2, 2)).fit(pd.DataFrame({"time": x[:, 0]}), sine(6 * x))
    assert not model.converged_


@pytest.mark.slow
def test_outliers_do_not_move_the_fit_of_rounded_responses():
    y = np.round(2 * sine(WIDE) + 0.4 * NOISE) + np.pad([8, -9, 5], (0, 125))
    model = GibbsRegressor().fit(WIDE, y)
    assert error(model, NEW_WIDE, lambda x: 2 * sine(x)) < 0.25
    assert np.ptp(model.predict_interval(NEW_WIDE), axis=0).max() < 3.001  # Ends lie on ties.


@pytest.mark.slow
def test_rare_events_are_not_chased_or_lost_beside_a_code():
    y = np.r_[-999, NOISE[1:] > 1.3]
    means = GibbsRegressor().fit(WIDE[:, :3], y).predict(NEW_WIDE[:, :3])
    assert np.abs(means - y[1:].mean()).mean() < 0.04


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 0])
@on_one_of_two_seeds
def test_a_narrow_peak_is_not_taken_for_outliers(noise):
    def peak(x):
        return 10 * np.exp(-((x[:, 0] / 0.08) ** 2))

    assert error(GibbsRegressor().fit(X, peak(X) + noise * NOISE), truth=peak) < 0.15


@pytest.mark.slow
def test_intervals_follow_a_noise_that_grows():
    def responses(x, noise):
        return sine(x) + (0.35 + 0.3 * x[:, 0]) * noise

    low, high = GibbsRegressor().fit(X, responses(X, NOISE)).predict_interval(NEW)
    inside = (low < responses(NEW, NEW_NOISE)) & (responses(NEW, NEW_NOISE) < high)
    for end in (NEW[:, 0] < -0.6, NEW[:, 0] > 0.6):
        assert 0.8 < inside[end].mean() < 0.985


@pytest.mark.slow
@pytest.mark.parametrize("noise", [np.exp(NOISE), 1.0 * (NOISE > 1.5)], ids=["skewed", "rare"])
def test_predict_is_the_mean_and_not_the_commonest_value(noise):
    y = noise if noise.max() == 1 else sine(X) + noise
    assert GibbsRegressor().fit(X, y).predict(X).mean() == pytest.approx(y.mean(), abs=y.std() / 12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "given",
    [{}, {"prior": "cauchy", "width": 8, "kernel": "units", "draws": 64}],
    ids=str,
)
def test_one_even_input_is_found_among_many(given):
    def cosine(x):
        return np.cos(np.pi * x[:, 7])

    model = GibbsRegressor(**given).fit(WIDE, y := cosine(WIDE) + 0.3 * NOISE)
    boosted = fit_boosting(np.random.default_rng(1), WIDE, y, np.ones(128))(NEW_WIDE)
    assert error(model, NEW_WIDE, cosine) < 0.7 * np.std(boosted - cosine(NEW_WIDE))
    assert model.relevance_[7] > 10 * np.delete(model.relevance_, 7).max()


@pytest.mark.slow
def test_the_reported_error_is_the_spread_between_seeds():
    fits = [
        GibbsRegressor(effort=1.5, random_state=s).fit(X, sine(X) + 0.1 * NOISE) for s in range(4)
    ]
    means, spreads = np.stack([fit.predict(NEW, return_std=True) for fit in fits], axis=1)
    between = np.sqrt(means.var(axis=0, ddof=1).mean() / np.mean(spreads**2))
    assert 0.5 < np.mean([fit.diagnostics_["relative_error"] for fit in fits]) / between < 2


@pytest.mark.slow
@on_one_of_two_seeds
def test_rows_that_repeat_count_in_the_noise():
    x = np.repeat(np.arange(12.0), 100)[:, None]
    y = np.round(x[:, 0] + 2 * np.random.default_rng(1).normal(size=1200))
    spreads = GibbsRegressor().fit(x, y).predict(x[::100], return_std=True)[1]
    assert spreads == pytest.approx(2.02, rel=0.15)


@pytest.mark.slow
@on_one_of_two_seeds
def test_a_tiny_weight_is_like_none():
    model = GibbsRegressor().fit(X, sine(X) + 0.1 * NOISE, np.resize([1, 1e-6], len(X)))
    assert np.median(model.predict(NEW, return_std=True)[1]) == pytest.approx(0.1, rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("given", [{"effort": 0.03}, {"warmup": 0, "draws": 60}], ids=str)
def test_a_starved_fit_warns(given):
    with pytest.warns(ConvergenceWarning, match=f"raise .*{next(iter(given))}"):
        assert not GibbsRegressor(**given).fit(X, sine(X) + 0.1 * NOISE).converged_


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "effort"), [(500, 0.6), (3000, 1.5)])
def test_effort_bounds_the_work(monkeypatch, rows, effort):
    """Counts the rows of every gradient, the trial's included."""
    blocks, right = [], deep_potentials._with_gradient

    def counted(w, eta, problem):
        size = problem.blocks * problem.rows.y.shape[1]
        jax.debug.callback(lambda own: blocks.append(int(own)), size)
        return right(w, eta, problem)

    monkeypatch.setattr(deep_potentials._misfit, "fwd", counted)
    monkeypatch.setattr(deep_chains, "_fly", compiled()(deep_chains._fly.__wrapped__))
    x = np.random.default_rng(0).normal(size=(rows, 2))
    y = np.sin(x[:, 0]) + np.random.default_rng(1).normal(0, 0.3, rows)
    with warnings.catch_warnings(action="ignore"):  # So short a fit is in doubt.
        (fit,) = GibbsRegressor(effort=effort).fit(x, y)._fits
    share = rows / max(blocks)  # The rest is padding.
    nominal = gradient_seconds(fit.posterior.net, rows) * sum(blocks) * share / rows
    assert 0.8 * effort < nominal < 1.2 * effort


def test_only_a_long_fit_speaks_unasked(capsys):
    progress.printer("Fit", only_long=True)("starting", 15)
    assert capsys.readouterr().err == ""
    progress.printer("Fit", only_long=True)("starting", 60)
    assert capsys.readouterr().err == "Fit, 0 s: starting, which takes about 60 s\n"


def test_copies_of_a_row_count_once_even_if_one_differs_a_little():
    x, y = X[:40].repeat(3, axis=0), (sine(X) + 0.2 * NOISE)[:40, None].repeat(3, axis=0)
    y[0] += 1e-9
    rows, _ = separate_rows(x, y, np.ones(120))
    assert (rows.powers.sum(), rows.roots) == (pytest.approx(40), pytest.approx(1))


def test_the_quantile_of_a_mixture_inverts_its_distribution():
    centres, sigmas = RNG.normal(size=(5, 3, 1)), RNG.uniform(0.1, 2, (5, 3, 1))
    found = predictive.quantile(0.03, centres, sigmas)
    assert stats.norm.cdf(found, centres, sigmas).mean(axis=0) == pytest.approx(0.03, abs=1e-7)
