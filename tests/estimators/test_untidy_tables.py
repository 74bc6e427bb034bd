"""The default regressor on tables with outliers, uneven or skewed noise, and idle columns.

The seeds are fixed. Each limit is well beyond what several other seeds gave.
"""

import warnings

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from pacjax import GibbsRegressor
from pacjax.compiling import compiled
from pacjax.estimators import predictive
from pacjax.estimators.sklearn import patterns, peaks, residuals
from pacjax.estimators.sklearn.noise import separate_rows
from pacjax.estimators.tabular import fit_boosting
from pacjax.sampling import chains, deep_potentials, progress
from pacjax.sampling.deep_chains import gradient_seconds

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(-1, 1, (128, 1)), RNG.uniform(-1, 1, (1000, 1))
NOISE, NEW_NOISE = RNG.normal(size=128), RNG.normal(size=1000)
WIDE, NEW_WIDE = np.split(np.random.default_rng(1).uniform(-1, 1, (628, 60)), [128])
BRIEF = 3  # A third of the default effort.


def sine(x):
    return np.sin(3 * x[:, 0])


def error(model, x=NEW, truth=sine):
    return np.sqrt(np.mean((model.predict(x) - truth(x)) ** 2))


@pytest.mark.slow
@pytest.mark.parametrize("shifts", [[20, -20, 20], [3] * 5, [1.5, -1.5, 1.5]], ids=str)
def test_outliers_move_neither_the_fit_nor_its_intervals(shifts):
    y = sine(X) + 0.1 * NOISE + np.pad(shifts, (0, len(X) - len(shifts)))
    model = GibbsRegressor(effort=BRIEF).fit(X, y)
    widths = np.ptp(model.predict_interval(NEW), axis=0)
    assert error(model) < 0.05
    assert 0.28 < np.median(widths) < 0.45
    assert widths.max() < 0.7
    assert np.median(model.predict(NEW, return_std=True)[1]) < 0.14


@pytest.mark.slow
@pytest.mark.parametrize(
    "shifts", [np.linspace(1, 8, 10), np.geomspace(0.5, 4, 8) * [1, -1, 1, -1, 1, -1, 1, -1]]
)
def test_idle_columns_are_not_used_to_reach_outliers_of_many_sizes(shifts):
    y = sine(WIDE) + 0.1 * NOISE + np.pad(shifts, (0, len(WIDE) - len(shifts)))
    assert error(GibbsRegressor(effort=BRIEF, random_state=1).fit(WIDE, y), NEW_WIDE) < 0.06


@pytest.mark.parametrize(("second", "outliers"), [(9, [10]), (-9, [10, 60, 61, 62])])
def test_neighbours_are_a_peak_only_on_one_side(second, outliers):
    y, x = NOISE.copy(), np.arange(128.0)[:, None] ** 2
    y[[10, 60, 61, 62]] = 8, 10, second, 11
    assert peaks.unless_peak(x, y, np.abs(y) > 7).nonzero()[0].tolist() == outliers


@pytest.mark.slow
def test_a_run_of_codes_for_a_missing_value_is_no_peak():
    y = sine(X) + 0.1 * NOISE
    y[np.argsort(X[:, 0])[50:55]] = -999
    assert error(GibbsRegressor(effort=BRIEF).fit(X, y)) < 0.05


@pytest.mark.slow
def test_fast_waves_are_not_taken_for_noise_among_other_inputs_and_outliers():
    def waves(x):
        return sine(4 * x) + x[:, 1]

    y = waves(WIDE) + 0.1 * NOISE + np.pad([20, -5, 6], (0, 125))
    assert error(GibbsRegressor(effort=BRIEF).fit(WIDE, y), NEW_WIDE, waves) < 0.2


@pytest.mark.slow
def test_waves_that_are_too_fast_for_the_network_give_a_warning():
    x = np.linspace(-1, 1, 128)[:, None]
    with pytest.warns(ConvergenceWarning, match=r"pattern along these columns of X: \['time'\]"):
        model = GibbsRegressor(width=(2, 2), effort=1).fit(
            pd.DataFrame({"time": x[:, 0]}), sine(6 * x)
        )
    assert not model.converged_


@pytest.mark.parametrize(
    ("signal", "inputs"),
    [
        (lambda x: np.sin(9 * x[:, 1]), [1]),
        (lambda x: np.sin(9 * x[:, [0, 2, 4]]).sum(axis=1), [0, 2, 4]),
        (lambda x: np.sin(5 * x[:, 1]) * np.sin(5 * x[:, 3]), [1, 3]),
        (lambda x: 0.1 * np.sin(9 * x[:, 1]), []),
    ],
    ids=["one", "sum", "product", "small"],
)
def test_a_pattern_names_its_inputs(signal, inputs):
    errors = signal(NEW_WIDE) + 0.1 * NEW_NOISE[:500]
    found = patterns.find(np.random.default_rng(0), NEW_WIDE[:, :8], errors)
    assert np.flatnonzero(found.inputs).tolist() == inputs


def test_an_uneven_noise_has_no_pattern_even_if_its_rows_repeat():
    """At the nominal rate of false alarms, more than 2 in 100 has the chance 0.004."""
    rng, x = np.random.default_rng(0), WIDE[:, :3].repeat(3, axis=0)
    errors = rng.normal(size=(100, 128)).repeat(3, axis=1) * np.exp(2 * x[:, 0])
    assert sum(patterns.find(rng, x, each).inputs.any() for each in errors) <= 2


@pytest.mark.slow
def test_outliers_do_not_move_the_fit_of_rounded_responses():
    y = np.round(2 * sine(WIDE) + 0.4 * NOISE) + np.pad([8, -9, 5], (0, 125))
    model = GibbsRegressor(effort=BRIEF).fit(WIDE, y)
    assert error(model, NEW_WIDE, lambda x: 2 * sine(x)) < 0.25
    assert np.ptp(model.predict_interval(NEW_WIDE), axis=0).max() < 3


@pytest.mark.slow
def test_rare_events_are_not_chased_or_lost_beside_a_code():
    y = np.r_[-999, NOISE[1:] > 1.3]
    means = GibbsRegressor(effort=BRIEF).fit(WIDE[:, :3], y).predict(NEW_WIDE[:, :3])
    assert np.abs(means - y[1:].mean()).mean() < 0.04


@pytest.mark.parametrize("size", [1.0, np.exp(NOISE / 2)], ids=["labels", "amounts"])
def test_among_zeros_only_a_far_value_is_an_outlier(size):
    y = size * (WIDE[:, 0] > 0.8)
    assert not residuals.among_ties(residuals.suspect, y, y).any()
    y[0] = 30
    assert residuals.among_ties(residuals.suspect, y, y).nonzero()[0].tolist() == [0]


def test_a_rare_group_is_told_from_an_outlier_among_idle_inputs():
    y = sine(WIDE) + (30 + NOISE) * (WIDE[:, 5] > 0.9)
    y[outlier := WIDE[:, 5].argmin()] = 999
    assert peaks.peak_inputs(WIDE, y, y > 9).nonzero()[0].tolist() == [5]
    assert peaks.far_values(WIDE, y).nonzero()[0].tolist() == [outlier]


@pytest.mark.parametrize(
    ("group", "inputs"),
    [(WIDE[:, 9] > 0.8, [9]), (np.arange(128) < 2, [0]), (WIDE[:, 3:5].min(axis=1) > 0.4, [3, 4])],
    ids=["capped", "dummy", "corner"],
)
def test_a_group_with_one_value_is_kept_unless_that_is_a_code(group, inputs):
    x, counts = np.c_[np.arange(128) < 2, WIDE[:, 1:10]], np.round(NOISE**2)
    assert peaks.peak_inputs(x, np.where(group, 100, counts), group).nonzero()[0].tolist() == inputs
    assert np.array_equal(peaks.far_values(x, np.where(group, -9999, counts)), group)


def test_outliers_at_repeated_points_are_no_peak_for_being_sorted():
    x, y = np.repeat([0.0, 1], 64)[:, None], np.r_[-30:-25, np.sort(NOISE[5:64]), NOISE[64:]]
    assert peaks.far_values(x, y).sum() == 5


def test_a_noisier_group_is_seldom_taken_for_outliers():
    """Six rows in 128 have ten times the noise. The usual gap often flags them."""
    errors = np.random.default_rng(2).normal(size=(300, 128)) * np.repeat([10, 1], [6, 122])
    assert np.mean([residuals.gross(each, residuals.WIDE_GAP).any() for each in errors]) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 0])
def test_a_narrow_peak_is_not_taken_for_outliers(noise):
    def peak(x):
        return 10 * np.exp(-((x[:, 0] / 0.08) ** 2))

    assert error(GibbsRegressor(effort=BRIEF).fit(X, peak(X) + noise * NOISE), truth=peak) < 0.15


@pytest.mark.slow
def test_intervals_follow_a_noise_that_grows():
    def responses(x, noise):
        return sine(x) + (0.35 + 0.3 * x[:, 0]) * noise

    low, high = GibbsRegressor(effort=BRIEF).fit(X, responses(X, NOISE)).predict_interval(NEW)
    inside = (low < responses(NEW, NEW_NOISE)) & (responses(NEW, NEW_NOISE) < high)
    for end in (NEW[:, 0] < -0.6, NEW[:, 0] > 0.6):
        assert 0.8 < inside[end].mean() < 0.985


@pytest.mark.slow
@pytest.mark.parametrize("noise", [np.exp(NOISE), 1.0 * (NOISE > 1.5)], ids=["skewed", "rare"])
def test_predict_is_the_mean_and_not_the_commonest_value(noise):
    y = noise if noise.max() == 1 else sine(X) + noise
    assert GibbsRegressor(effort=BRIEF).fit(X, y).predict(X).mean() == pytest.approx(
        y.mean(), abs=y.std() / 12
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "given",
    [{"effort": 3}, {"prior": "cauchy", "width": 8, "kernel": "units", "draws": 64}],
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
def test_rows_that_repeat_count_in_the_noise():
    x = np.repeat(np.arange(12.0), 100)[:, None]
    y = np.round(x[:, 0] + 2 * np.random.default_rng(1).normal(size=1200))
    spreads = GibbsRegressor(effort=BRIEF).fit(x, y).predict(x[::100], return_std=True)[1]
    assert spreads == pytest.approx(2.02, rel=0.15)


@pytest.mark.slow
def test_a_tiny_weight_is_like_none():
    model = GibbsRegressor(effort=BRIEF).fit(X, sine(X) + 0.1 * NOISE, np.resize([1, 1e-6], len(X)))
    assert np.median(model.predict(NEW, return_std=True)[1]) == pytest.approx(0.1, rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("given", [{"effort": 0.03}, {"warmup": 0, "draws": 60}], ids=str)
def test_a_starved_fit_warns(given):
    with pytest.warns(ConvergenceWarning, match=f"raise .*{next(iter(given))}"):
        assert not GibbsRegressor(**given).fit(X, sine(X) + 0.1 * NOISE).converged_


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "effort"), [(500, 0.6), (3000, 1.5)])
def test_effort_bounds_the_work(monkeypatch, rows, effort):
    """Counts the rows of every gradient, the short first fit's included."""
    blocks, right = [], deep_potentials._with_gradient

    def counted(w, eta, problem):
        size = problem.blocks * problem.rows.y.shape[1]
        jax.debug.callback(lambda own: blocks.append(int(own)), size)
        return right(w, eta, problem)

    monkeypatch.setattr(deep_potentials._misfit, "fwd", counted)
    monkeypatch.setitem(chains._COMPILED, True, compiled("kernel", "batching")(chains.run_each))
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


def test_a_gap_tells_outliers_from_a_long_tail_and_from_a_rare_event():
    assert residuals.gross(np.r_[NOISE, 30, -1e300]).nonzero()[0].tolist() == [128, 129]
    assert not residuals.gross(np.exp(stats.norm.ppf(np.linspace(0.001, 0.999, 500)))).any()
    assert not residuals.gross(1.0 * (NOISE > 2)).any()


def test_copies_of_a_row_count_once_even_if_one_differs_a_little():
    x, y = X[:40].repeat(3, axis=0), (sine(X) + 0.2 * NOISE)[:40, None].repeat(3, axis=0)
    y[0] += 1e-9
    rows = separate_rows(x, y, np.ones(120))
    assert (rows.powers.sum(), rows.roots) == (pytest.approx(40), pytest.approx(1))


@pytest.mark.parametrize("freedom", [1.0, 4.5, np.inf])
def test_the_quantile_of_a_mixture_inverts_its_distribution(freedom):
    centres, sigmas = RNG.normal(size=(5, 3, 1)), RNG.uniform(0.1, 2, (5, 3, 1))
    found = predictive.quantile(0.03, centres, sigmas, freedom)
    assert stats.t.cdf(found, freedom, centres, sigmas).mean(axis=0) == pytest.approx(
        0.03, abs=1e-7
    )
