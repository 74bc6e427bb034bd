"""What the default regressor reads from held-out rows: its models, its outliers and its intervals.

The seeds are fixed.
"""

import numpy as np
import pytest
from scipy import integrate, stats
from seeds import on_one_of_two_seeds
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV

from pacjax import GibbsRegressor
from pacjax.errors import Notice, UsageError
from pacjax.estimators.sklearn import choice, outliers, validation
from pacjax.estimators.sklearn.uneven import ErrorLaw
from pacjax.model.deep import Medians
from pacjax.sampling.deep_potentials import Rows

pytestmark = pytest.mark.filterwarnings("error::pacjax.errors.Notice")
RNG, N = np.random.default_rng(1), 300
X = RNG.uniform(-1, 1, (N + 2000, 5))
WAVE, NOISE, LUCK = np.sin(3 * X[:, 0]), RNG.normal(size=len(X)), RNG.uniform(size=len(X))
CHANCE, RARE = 1 / (1 + np.exp(1 - 3 * X[:, 0])), 1 / (1 + np.exp(4 - 3 * X[:, 0]))
GROUP = WAVE + 5 * (X[:, :3] > 0.3).all(axis=1)
TIED = {  # The true mean, and the responses.
    "amounts": (CHANCE * np.exp(X[:, 1] + 0.125), (LUCK < CHANCE) * np.exp(X[:, 1] + NOISE / 2)),
    "events": (RARE, 1.0 * (LUCK < RARE)),
}


def fitted(y, **given):
    return GibbsRegressor(**given).fit(X[:N], y[:N])


def against_peers(model, mean, y):
    """Its error, over that of the better of a forest and ridge regression."""
    peers = RandomForestRegressor(min_samples_leaf=5, random_state=0), RidgeCV()
    fits = model, *(peer.fit(X[:N], y[:N]) for peer in peers)
    ours, *theirs = (np.linalg.norm(fit.predict(X[N:]) - mean[N:]) for fit in fits)
    return ours / min(theirs)


@pytest.mark.slow
@pytest.mark.parametrize("name", TIED)
@on_one_of_two_seeds
def test_among_ties_the_mean_is_right_and_the_interval_covers(name):
    """Rounding differs between machines, as a seed would. Seeds give up to 1.3 for events."""
    mean, y = TIED[name]
    low, high = (model := fitted(y)).predict_interval(X[N:])
    assert against_peers(model, mean, y) < {"amounts": 1.25, "events": 1.5}[name]
    assert np.mean((low <= y[N:]) & (y[N:] <= high)) >= 0.9
    assert np.mean(high - low) < 3.3 * y.std()  # That of a normal law which ignores x.


@pytest.mark.slow
def test_a_small_group_that_three_inputs_single_out_is_kept():
    assert against_peers(fitted(y := GROUP + 0.1 * NOISE), GROUP, y) < 1.25


@pytest.mark.slow
@on_one_of_two_seeds
def test_under_a_skewed_noise_both_tails_miss_as_they_should():
    """From 300 rows, a tail's share has a standard error of 1.3 points."""
    low, high = fitted(y := WAVE + 0.6 * np.exp(NOISE)).predict_interval(X[N:])
    assert [np.mean(y[N:] < low), np.mean(y[N:] > high)] == pytest.approx([0.05] * 2, abs=0.025)


@pytest.mark.slow
def test_large_amounts_count_if_they_have_company_or_the_user_says_so():
    def share(count, **given):
        y = 2 + WAVE + 0.1 * NOISE + (np.arange(len(X)) < count) * (40 + 40 * LUCK)
        model = fitted(y, effort=1.5, **given)
        return model.predict(X[:N]).sum() / y[:N].sum(), model.outliers_.sum()

    assert [share(15), share(3, outliers="keep")] == [(pytest.approx(1, abs=0.1), 0)] * 2
    assert share(15, outliers="ignore") == (pytest.approx(0.4, abs=0.05), 15)
    with pytest.warns(Notice, match=r"^3 row.* 2\d% of the total.*outliers='keep'.*$"):
        assert share(3)[1] == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [({"outliers": "drop"}, "ignore"), ({"outliers": "ignore", "width": 8}, "tuple")],
)
def test_a_choice_of_outliers_that_cannot_be_met_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        fitted(WAVE, **given)


@pytest.mark.parametrize("company", [0, 3, 10, np.inf])
def test_company_is_counted_as_a_loop_would(company):
    rng = np.random.default_rng(0)
    errors, y = rng.standard_cauchy(200) ** 3, rng.geometric(0.05, 200) - 1.0
    y[np.argsort(-np.abs(errors))[:14]] = [0, 99] * 7
    usual = np.quantile(y, 0.5, method="lower")

    def lacks(error, own):
        like, others = y[np.abs(errors) >= abs(error) / 5], y[(y != usual) & (y != own)]
        peers, zeros = like[like != own], (own == 0) * (np.sum(like == own) - 1)
        counts = (len(peers), len(others)), (len(set(peers)), len(set(others)))
        return len(like) <= 200 / 6 and any(a + zeros < min(company, b / 6) for a, b in counts)

    expected = list(map(lacks, errors, y))
    rows = Rows(X[:200], y, *np.ones((2, 200)))
    assert outliers.lack_company(errors, rows, company).tolist() == expected
    assert any(expected) == (company > 0)


@pytest.mark.slow
def test_zeros_far_below_the_rest_count_in_the_mean_even_where_rows_repeat():
    x, y = np.sign(X[:N]), np.where(LUCK < 0.1, 0, 100 + 3 * NOISE)[:N]
    assert GibbsRegressor(effort=1.5).fit(x, y).predict(x).mean() == pytest.approx(y.mean(), abs=1)


def test_a_few_zeros_that_are_left_out_get_a_notice():
    y = np.r_[0, 0, 0, np.full(97, 100.0)][:, None]
    with pytest.warns(Notice, match="from 97 to 100"):
        validation.record_outliers(y, np.ones(100), y[:, 0] == 0)


@pytest.mark.parametrize("codes", [[-999, 999], [-999, -99], [97, 98, 99]], ids=str)
def test_codes_are_no_company_for_each_other(codes):
    y = np.r_[np.resize(codes, 24), WAVE[24:N]]
    lacking = outliers.lack_company(y, Rows(X[:N], y, *np.ones((2, N))), 10)
    assert lacking.nonzero()[0].tolist() == list(range(24))


@pytest.mark.slow
def test_a_constant_response_is_fitted_without_doubt():
    model = fitted(np.full(N, 3.0), effort=1.5)
    assert model.converged_
    assert model.predict(X[N:]) == pytest.approx(3, abs=1e-3)


def test_rare_responses_are_shared_between_the_halves():
    y = 1.0 * (np.arange(100) < 4)
    for rng in np.random.default_rng(0).spawn(20):
        first = choice.halves(rng, y)
        assert (first.sum(), y[first].sum()) == (50, 2)


@pytest.mark.parametrize(
    ("noise", "misfits", "model"),
    [
        (0.1, [0.01] * 4, "light"),
        (0.1, [0.01, 0.05, 0.01, 0.01], "light"),  # A short chain's bad luck.
        (0.1, [1, 1, 1, 0], "rough"),
        (3, [0.01] * 4, "warm"),
        (3, [0, 2, 2, 2], "heavy"),
    ],
)
def test_precise_data_get_the_light_model_and_noisy_the_warm_unless_another_is_clearly_better(
    noise, misfits, model
):
    held_out = WAVE + np.outer(misfits, X[:, 1])
    rows = Rows(X, WAVE + noise * NOISE, *np.ones((2, len(X))))
    seats = choice.Trial(held_out, None, None).share_out(rows, 4)
    assert [choice.MODELS[k] for k in seats] == [model] * 4


@pytest.mark.parametrize(("noise", "floor", "power"), [(0.1, 1e-3, 1), (1e3, 500, 0.5)])
def test_models_are_restrained_only_if_they_explain_little(noise, floor, power):
    rows = Rows(X, WAVE + noise * NOISE, *np.ones((2, len(X))))
    trial = choice.Trial(np.tile(WAVE, (4, 1)), np.zeros((3, 4, len(X))), None)
    plain = choice.plain_models(Medians(1, 1, 1, 0.3, 1e-3))
    (heavy, light, *_), moments = trial.restrained(rows, plain)
    assert heavy == plain[0]
    assert (light.floor, light.power, moments[2, 1, 0]) == pytest.approx(
        (floor, power, floor), 0.05
    )


@pytest.mark.parametrize(("trial", "expected"), [(8, 4), (0.125, 1)])
def test_the_trials_errors_widen_the_law_part_of_the_way_and_never_narrow_it(trial, expected):
    own = 1e3 * stats.norm.ppf((np.arange(4000) + 0.5) / 4000)  # Where asinh is a logarithm.
    law = ErrorLaw.of(np.array([trial * own, own]), np.ones(4000))
    assert law.quantile(0.95) == pytest.approx(expected * 1645, 0.01)


def test_a_few_far_rows_turn_the_preference_from_the_light_model_to_the_warm():
    rows = Rows(X, WAVE + 0.1 * NOISE + 3 * (LUCK < 0.005), *np.ones((2, len(X))))
    seats = choice.Trial(np.tile(WAVE, (4, 1)), None, None).share_out(rows, 4)
    assert [choice.MODELS[k] for k in seats] == ["warm"] * 4


def test_the_law_of_the_errors_has_their_quantiles_and_a_density_to_match():
    truth = stats.gumbel_r()
    law = ErrorLaw.of(truth.ppf((np.arange(4000) + 0.5) / 4000), np.ones(4000))
    low, high = law.quantile(np.array([0.05, 0.95]))
    assert truth.cdf([low, high]) == pytest.approx([0.05, 0.95], abs=0.002)
    line = np.linspace(low, high, 20_001)
    assert integrate.trapezoid(np.exp(law.log_density(line)), line) == pytest.approx(0.9, abs=1e-4)
