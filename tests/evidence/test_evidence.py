import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pacjax.evidence.claims import Statement, Verdict
from pacjax.evidence.intervals import (
    Interval,
    mean_interval,
    ratio_interval,
    slope_gap_interval,
    slope_interval,
)
from pacjax.simulation import curve_claims
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.standards import LOOSE

STATEMENT = Statement("text", "paper Theorem 6")


def risks(rng, slope=-0.8, shared=0.0, counts=(80, 54, 40, 27, 20)):
    """Skewed like real risks, with fewer replicates at larger n, and a factor shared across n."""
    factor = np.exp(shared * rng.normal(size=max(counts)))
    n = np.repeat(10.0 ** np.arange(3, 3 + len(counts)), counts)
    replicate = np.concatenate([np.arange(count) for count in counts])
    risk = n**slope * factor[replicate] * rng.chisquare(6, len(n))
    return pd.DataFrame({"n": n, "replicate": replicate, "risk": risk, "converged": True})


@pytest.mark.parametrize("shared", [0.0, 0.4])
@pytest.mark.slow
def test_slope_intervals_cover_a_known_slope(shared):
    """False alarms: 1e-4. Coverage of 88% or of 99.5% is caught nine times in ten."""
    rng, trials = np.random.default_rng(0), 600
    intervals = [slope_interval(risks(rng, shared=shared)) for _ in range(trials)]
    covered = sum(low <= -0.8 <= high for _, low, high in intervals)
    assert stats.binomtest(covered, trials, 0.95).pvalue > 1e-4


def test_slope_is_the_least_squares_fit_to_the_means():
    table = risks(np.random.default_rng(0))
    means = table.groupby("n")["risk"].mean()
    assert slope_interval(table).value == pytest.approx(
        np.polyfit(np.log(means.index), np.log(means), 1)[0]
    )


def test_what_twins_share_cancels_in_a_ratio():
    table = risks(np.random.default_rng(0))
    half = table[table["replicate"] < 10]
    assert ratio_interval(half.assign(risk=2 * half["risk"]), table) == pytest.approx((2, 2, 2))


def test_mean_interval_is_students():
    sample = [1.0, 4.0, 2.0, 8.0]
    assert mean_interval(sample)[1:] == pytest.approx(
        stats.ttest_1samp(sample, 0).confidence_interval()
    )


@pytest.mark.parametrize(
    ("interval", "at_most", "within"),
    [
        ((0.9, 0.85, 0.95), "consistent", "consistent"),
        ((0.5, 0.4, 0.6), "consistent", "contradicted"),
        ((1.2, 1.1, 1.3), "inconclusive", "inconclusive"),
        ((1.5, 1.3, 1.7), "contradicted", "contradicted"),
        ((1.0, np.nan, np.nan), "inconclusive", "inconclusive"),
    ],
)
def test_verdicts(interval, at_most, within):
    assert STATEMENT.at_most(Interval(*interval), 1, 0.2).verdict == at_most
    assert STATEMENT.within(Interval(*interval), 1, 0.2).verdict == within


def test_a_tight_bound_is_violated_only_by_a_lower_end():
    assert STATEMENT.never_above(([1, 1.1], [0.9, 0.99], [1.1, 1.2]), 1).verdict == "consistent"
    assert STATEMENT.never_above(([1, 1.1], [0.9, 1.01], [1.1, 1.2]), 1).verdict == "contradicted"
    assert STATEMENT.never_above(([1, np.nan], [0.9, 0.9], [1.1, 1.2]), 1).verdict == "inconclusive"


def test_a_source_names_one_statement():
    with pytest.raises(ValueError, match="one statement"):
        Statement("text", "paper Theorems 3 and 5").at_most(0, 1)


def verdicts(table):
    case = {"activation": "tanh", "target": "sobolev", "dim": 1, "smoothness": 2.0}
    (curve,) = RateCurves(
        table.assign(task="regression", arm="main", theory=-0.8, **case), standard=LOOSE
    )
    return {curve_claims.steep_enough(curve).verdict, curve_claims.matches_theory(curve).verdict}


def test_the_sampler_never_decides_a_claim():
    table = risks(np.random.default_rng(0))
    assert verdicts(table) == {Verdict.CONSISTENT}
    assert verdicts(risks(np.random.default_rng(0), slope=-0.6)) == {Verdict.CONTRADICTED}
    table.loc[table.index[-1], "converged"] = False
    assert verdicts(table) == {Verdict.CONSISTENT}
    inflated = table.assign(risk=table["risk"].where(table["converged"], 1000 * table["risk"]))
    assert verdicts(inflated) == {Verdict.INCONCLUSIVE}
    table.loc[table.index[-3:], "converged"] = False
    assert verdicts(table) == {Verdict.INCONCLUSIVE}


def test_what_twins_share_cancels_in_a_gap_of_slopes():
    luck = np.random.default_rng(0).exponential(size=5)
    bottom = pd.DataFrame({"n": np.repeat([10, 100, 1000], 5), "replicate": np.tile(range(5), 3)})
    bottom["risk"] = np.tile(luck, 3) / bottom["n"] ** 0.5
    top = bottom.assign(risk=3 * bottom["risk"] / bottom["n"] ** 0.2)
    np.testing.assert_allclose(slope_gap_interval(top, bottom), -0.2)
    assert np.isnan(slope_gap_interval(top[:5], bottom)).all()


def test_the_sizes_of_a_ratio_are_only_labels():
    bottom = pd.DataFrame({"n": [0, 0, 1, 1], "replicate": [0, 1, 0, 1], "risk": [1, 2, 3, 5.0]})
    np.testing.assert_allclose(ratio_interval(bottom.assign(risk=2 * bottom["risk"]), bottom), 2)
