"""The model of a curve: its algebra, its floors, and what it predicts and compares."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from test_rate_test import FALSE_ALARM, SIZES, found, table

from pacjax import rate_test
from pacjax.errors import UsageError
from pacjax.rates import prior
from pacjax.rates.line import Series
from pacjax.rates.model import Posterior

SHORT = 100 * 2.0 ** np.arange(7)


def test_the_posterior_is_that_of_a_plain_sum_over_normal_models():
    """The twin gives the line a wide normal prior, and conditions each model's joint law."""
    x, new, stretch = np.arange(1.0, 6), np.array([7.0]), np.linspace(1, 2, 5)
    y = -x + np.array([0.6, 0.1, -0.05, 0.08, 0])
    series = Series(x, y, 0 * x, np.ones(5), 0.01 * np.eye(5) + 0.002, 30)
    own, posterior = (
        prior.choices(series, new),
        Posterior(series, y[None], stretch[None], np.ones(1)),
    )
    design, scale = np.vander(np.append(x, new) - 3, 2), np.append(stretch, 2)
    scale[-1], models = 0, []
    for noise, shape, size, sigma in np.argwhere(own.chances > 1e-9):
        law = prior.SIGMAS[sigma] ** 2 * np.outer(scale, scale) * own.noises[noise]
        law += prior.AMPLITUDES[size] ** 2 * own.covariances[shape] + 1e4 * design @ design.T
        seen, rest = law[:5, :5], y - own.means[shape, :5]
        across = np.array([1e4 * design[:5, 0], law[5, :5]])
        gain, solved = np.linalg.solve(seen, across.T).T, np.linalg.solve(seen, rest)
        density = np.exp(-rest @ solved / 2) / np.sqrt(np.linalg.det(seen))
        spread = np.sqrt([1e4, law[5, 5]] - np.sum(gain * across, axis=1))
        mean = gain @ rest + [0, own.means[shape, 5]]
        models.append([own.chances[noise, shape, size, sigma] * density, *mean, *spread])
    weights, means, spreads = np.split(np.array(models), [1, 3], axis=1)
    for level in (0.025, 0.5, 0.975):
        ends = np.quantile(posterior.draws(new)[0], level, axis=0)
        below = np.sum(weights * stats.norm.cdf(ends, means, spreads), axis=0) / weights.sum()
        assert below == pytest.approx([level] * 2, abs=0.006)


def sunk(n):
    """Half of its sizes are within the noise of the floor."""
    return 1 + 2 / np.sqrt(n)


def one_run(seed):
    n = np.unique(np.geomspace(10, 1e4, 30).astype(int))
    steps = np.random.default_rng(seed).normal(size=(4, len(n))) * np.sqrt(np.diff(n, prepend=0))
    return pd.DataFrame({"n": n, "error": np.linalg.norm(steps.cumsum(axis=1), axis=0) / n})


@pytest.mark.parametrize(
    ("make", "options", "coverage"),
    [
        (lambda seed: table(sizes=SHORT, noise=0.2, seed=seed), {}, 0.93),
        (lambda seed: table(lambda n: n**-0.5 + 20 / n, SHORT, noise=0.2, seed=seed), {}, 0.85),
        (lambda seed: table(lambda n: (n + 400) ** -0.5, SHORT, noise=0.2, seed=seed), {}, 0.85),
        (lambda seed: table(lambda n: n**-0.5 + 0.02, seed=seed), {"floor": "fit"}, 0.85),
        (lambda seed: table(sunk, SIZES, 1, 0.01, seed), {"floor": 1}, 0.85),
        (one_run, {}, 0.85),
    ],
)
def test_the_interval_holds_the_slope_in_the_limit(make, options, coverage):
    """On the bent curves, the line's interval never does."""
    rows = [found(make(seed), **options) for seed in range(40)]
    covered = sum(row.low < -0.5 < row.high for row in rows)
    assert stats.binom(40, coverage).cdf(covered) > FALSE_ALARM / 5


@pytest.mark.parametrize(
    "factor", [lambda h: 1 + h, lambda h: 1 - h, lambda h: 1 + 3 * h + [9, -0.9, 0, 0, 0, 0] * h]
)
def test_a_short_exact_table_is_accepted_once_its_local_slopes_settle(factor):
    rows = pd.DataFrame({"h": (h := 0.5 ** np.arange(1, 12, 2)), "error": h**2 * factor(h)})
    assert [rate_test(rows, order).verdict for order in (2, 2.3)] == ["consistent", "contradicted"]


@pytest.mark.parametrize(("replicates", "noise"), [(1, 0), (1, 1e-3), (20, 0.01)])
@pytest.mark.parametrize(("floor", "slope"), [(1.69, -0.3), (1e-3, -1)])
def test_a_floor_is_found_whether_or_not_the_errors_reach_it(floor, slope, replicates, noise):
    rows = table(lambda n: floor + 8 * n**slope, SIZES * 10, replicates, noise)
    fitted, given, without = (found(rows, slope, floor=each) for each in ("fit", floor, None))
    assert (fitted.verdict, given.verdict) == ("consistent", "consistent")
    assert fitted.floor_low < floor < fitted.floor_high < 1.05 * fitted.floor_low
    assert (given.floor_low, given.floor_high, without.floor) == (floor, floor, 0)
    assert (without.verdict != "consistent", 'floor="fit"' in without.reason) == (True, True)


def test_exact_errors_far_down_at_a_given_floor_keep_their_slope():
    n = 10.0 ** np.arange(1, 11)
    assert found({"n": n, "error": 1.69 + 1 / n}, -1, floor=1.69).verdict == "consistent"


@pytest.mark.parametrize("floor", [1.5, "fit"])
def test_a_new_error_near_the_floor_is_predicted_with_its_noise(floor):
    k = np.arange(1, 100_001.0)
    rows = table(lambda n: 1.5 + 5 * n**-0.5, k, 1, 0.02)
    (row,) = rate_test(rows, floor=floor).predict(1e5).itertuples()
    assert (row.low, row.high) == pytest.approx(1.516 * np.exp([-0.04, 0.04]), rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_error_at_the_end_of_a_long_curve_is_no_stall(seed):
    n = np.unique(np.geomspace(2, 1e6, 80).round())
    errors = n**-4 + 2e-16 * np.random.default_rng(seed).random(len(n))
    assert found({"n": n, "error": errors}, -4).verdict == "consistent"


@pytest.mark.parametrize(("rate", "base"), [(0.01, np.e), (0, np.e), (0, None)])
def test_a_slow_theory_is_not_borne_out_by_slower_errors(rate, base):
    rows = {"n": (k := np.arange(1, 500)), "error": np.exp(-rate * k)}
    assert found(rows, -0.04, base=base).verdict != "consistent"


def test_a_fitted_floor_can_be_zero():
    assert found(table(), floor="fit").floor_low == 0


@pytest.mark.parametrize(("base", "theory"), [(2, -1), (0.5, 1), (4, -0.5)])
def test_levels_are_sizes_on_a_logarithmic_scale(base, theory):
    rows = table(lambda n: 1 / n + 1 / n**2, 2.0 ** np.arange(-1, 9))
    levels = rows.assign(n=np.log2(rows["n"])).rename(columns={"n": "level"})
    test, plain = rate_test(levels, theory, "level", base=base), found(rows)
    assert (test.verdict, test.slopes["first"].item()) == ("consistent", -1)
    assert test.slopes["line"].item() / theory == pytest.approx(-plain.line)
    assert test.predict(10)["error"].item() == pytest.approx(2**-10, rel=0.05)


def test_geometric_convergence_is_fitted_down_to_rounding_error():
    k = np.arange(3000)
    rows = pd.DataFrame({"k": k, "error": 0.98**k + 5 * 0.9**k + 1e-16})
    row = found(rows, np.log(0.98), "k", base=np.e, tolerance=1e-3)
    assert (row.verdict, "rounding" in row.reason) == ("consistent", True)


@pytest.mark.parametrize("options", [{}, {"floor": "fit"}, {"floor": 1e-3, "log_power": 1}])
def test_predictions_hold_the_true_error(options):
    def mean(n):
        return np.log(n) ** options.get("log_power", 0) * n**-0.5 + 1e-3 * ("floor" in options)

    tests = (rate_test(table(mean, noise=0.2, seed=seed), **options) for seed in range(30))
    rows = pd.concat([test.predict([500, 1e7]) for test in tests])
    assert list(rows) == ["value", "n", "error", "low", "high"]
    assert np.median(rows["high"] / rows["low"]) < 1.4
    for _, own in rows.groupby("n"):
        covered = mean(own["n"]).between(own["low"], own["high"]).sum()
        assert stats.binom(30, 0.9).cdf(covered) > FALSE_ALARM / 6


@pytest.mark.parametrize("replicates", [1, 20])
def test_shared_noise_cancels_in_a_difference(replicates):
    def rival(seed, sizes=SIZES):
        own = table(lambda n: n**-0.52, sizes, replicates, 0.3, seed).assign(method="b")
        both = pd.concat([table(replicates=replicates, noise=0.3).assign(method="a"), own])
        (row,) = rate_test(both, by="method").differences.itertuples()
        assert (row.curve, row.other) == ("a", "b")
        assert row.low <= row.difference <= row.high
        return row

    assert (rival(0).low, rival(0).high) == pytest.approx((0.02, 0.02), abs=1e-3)
    assert rival(0, SIZES[:-1]).high - rival(0, SIZES[:-1]).difference < 0.05 / replicates**0.5
    for row in (rival(1), rival(1, 2 * SIZES)):
        assert row.low < 0.02 < row.high > row.low + 0.02


def test_a_difference_allows_for_transients_that_nearly_cancel():
    """Taking the nearly straight ratio at face value covers under 60% of the time."""
    covered = 0
    for seed in range(30):
        means = {p: lambda n, p=p: n**-p + 10 / n for p in (0.5, 0.4)}
        own = [
            table(f, SIZES[:7], 20, 0.1, 50 * i + seed).assign(p=p)
            for i, (p, f) in enumerate(means.items())
        ]
        (row,) = rate_test(pd.concat(own), by="p").differences.itertuples()
        covered += row.low < -0.1 < row.high
    assert stats.binom(30, 0.9).cdf(covered) > FALSE_ALARM


def test_two_sizes_give_a_slope_and_say_what_they_cannot_show():
    test = rate_test(table(sizes=[100, 1e4]), -0.5)
    (row,) = test.slopes.itertuples()
    assert (row.slope, row.verdict) == (row.line, "inconclusive")
    assert row.line_low < -0.5 < row.line_high
    assert np.isnan([row.low, test.predict(1e5)["error"].item()]).all()
    assert "whether the curve bends" in row.reason


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"floor": "auto"}, "floor is 'auto'"),
        ({"floor": -1}, "subtract it"),
        ({"floor": 0.08}, "Give a lower floor"),
        ({"base": 1}, "base is 1"),
    ],
)
def test_a_floor_or_a_base_that_cannot_be_used_is_refused(options, words):
    with pytest.raises(UsageError, match=words):
        rate_test(table(), **options)


def test_a_size_that_cannot_be_predicted_is_refused():
    with pytest.raises(UsageError, match="at n = -5"):
        rate_test(table()).predict([10, -5])


@pytest.mark.parametrize("shift", [1, 1.5])
def test_methods_are_not_pooled_when_every_row_has_its_own_seed(shift):
    one, other = table(), table(lambda n: 3 / n, shift * SIZES)
    rows = pd.concat([one.assign(method="a"), other.assign(method="b")], ignore_index=True)
    with pytest.raises(UsageError, match="Add 'method' to `by`"):
        rate_test(rows.assign(replicate=rows.index))
    rows = pd.concat([one.assign(dim=1), table(lambda n: 3 / n, replicates=9).assign(dim=2)])
    with pytest.raises(UsageError, match="Add 'dim' to `by`"):
        rate_test(rows.drop(columns="replicate"))
    assert found(one.assign(host=["a", "b"] * (len(one) // 2)), -0.5).verdict == "consistent"


def test_the_command_fits_a_floor_predicts_and_compares(cli, tmp_path, no_png):
    curves = [
        table(lambda n, p=p: 1 + 9 * n**-p, noise=1e-3).assign(**{"=m": p}) for p in (0.3, 0.4)
    ]
    pd.concat(curves).to_csv(tmp_path / "e.csv", index=False)
    asked = "--by", "=m", "--floor", "fit", "--predict", "1e7,1e8", "--differences", "--out", "o"
    assert ", floor " in cli("slope", "e.csv", *asked)
    predicted, compared = (
        pd.read_csv(tmp_path / f"o/{n}.csv") for n in ("predictions", "differences")
    )
    truth = 1 + 9 * predicted["n"] ** -predicted["'=m"]
    assert predicted["error"].tolist() == pytest.approx(truth.tolist(), rel=2e-3)
    assert compared["difference"].item() == pytest.approx(0.1, abs=0.01)


@pytest.mark.filterwarnings("error")
@given(
    logs=st.lists(
        st.sampled_from([0, 1e-9, -0.5, -1, -30, 9]) | st.floats(-5, 2), min_size=3, max_size=7
    ),
    replicates=st.sampled_from([1, 2]),
    spread=st.sampled_from([1, 1.5, 1e6]),
    floor=st.sampled_from([None, "fit"]),
)
def test_any_positive_errors_get_an_ordered_answer(logs, replicates, spread, floor):
    errors = np.outer(np.exp(np.cumsum(logs)), [1, spread][:replicates]).ravel()
    row, replicate = np.divmod(np.arange(len(errors)), replicates)
    test = rate_test({"n": 10.0 * 3**row, "replicate": replicate, "error": errors}, -1, floor=floor)
    for own, name in ((test.slopes, "slope"), (test.predict([5, 1e5]), "error")):
        assert not ((own["low"] > own[name]) | (own[name] > own["high"])).any()
    assert np.isfinite(test.slopes["slope"]).all()
