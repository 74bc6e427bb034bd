"""Slopes, filing and diagnoses of curves whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import pacjax
from pacjax import RateCurves
from pacjax.errors import UsageError
from pacjax.evidence.claims import Role, Statement
from pacjax.report import style
from pacjax.simulation import curve_claims
from pacjax.simulation.controls import control_claim
from pacjax.simulation.hypotheses import by_pool


def table(slope=-2 / 3, linear=-2 / 3, sizes=(1e3, 1e4, 1e5, 1e6), scatter=0.01, **columns):
    n = np.repeat(sizes, 8)
    risk = (n / 1e3) ** slope * np.exp(scatter * np.random.default_rng(0).normal(size=len(n)))
    usual = {"arm": "main", "target": "sobolev", "dim": 1, "smoothness": 1.0, "theory": -2 / 3}
    usual |= {"task": "regression"}
    usual |= {"noise": 1.0, "beta": 4.0, "converged": True, "design_size": 96, "prior": "theorem"}
    usual |= {"width": 16, "cover_error": 1 / 17}
    measured = {"risk": risk, "risk_design": risk, "risk_linear": (n / 1e3) ** linear / 2}
    return pd.DataFrame({"n": n, "replicate": np.arange(len(n)) % 8} | usual | measured | columns)


def upper(cells):
    (curve,) = RateCurves(cells)
    return curve_claims.steep_enough(curve)


def test_the_slopes_table():
    row = RateCurves(table(-0.5, scatter=0)).slopes.iloc[0]
    expected = {"slope": -0.5, "decades": 3, "linear_slope": -2 / 3, "worst_ratio": 2 * 10**0.5}
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row[["estimator", "design", "noise_law", "prior"]].tolist() == [
        "gibbs",
        "grid",
        "gaussian",
        "theorem",
    ]
    blank = RateCurves(table().drop(columns="risk_linear")).slopes
    assert blank[["linear_slope", "worst_ratio"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("columns", "source", "gap"),
    [
        ({}, "paper Theorem 6", None),
        ({"target": "bumps", "design": "random", "activation": "maiorov"}, "paper Theorem 6", None),
        ({"target": "jumps", "yours": "target"}, "user", "your class jumps"),
        ({"target": "sobolev", "yours": "target"}, "user", "your class sobolev"),
        ({"design": "a.py:b"}, "user", "your design a.py:b"),
        ({"noise_law": "a.py:b"}, "user", "your noise law"),
        ({"prior": "a.py:b"}, "user", "your prior"),
        ({"activation": "a.py:b"}, "user", "your activation"),
        ({"estimator": "erm"}, "conjecture", "erm is not the paper's aggregate"),
        ({"target": "holder"}, "conjecture", "holder is not known to lie"),
        ({"activation": "relu"}, "conjecture", "activation relu"),
        ({"noise_law": "student"}, "conjecture", "student noise"),
        ({"prior": "learned"}, "conjecture", "prior learned is not"),
        ({"prior": "rule"}, "conjecture", "prior rule is not checked"),
        ({"beta": 1.0}, "conjecture", "beta is below 4"),
        ({"cover_error": 1 / 15}, "conjecture", "at width 16, no close network"),
        ({"cover_error": np.nan}, "conjecture", "no close network"),
    ],
)
def test_only_a_run_that_meets_its_hypotheses_can_contradict_the_theorem(columns, source, gap):
    claim = upper(table(-0.4, **columns))
    assert (claim.verdict, claim.source) == ("contradicted", source)
    _, outside, why = claim.note.partition("no test of Theorem 6")
    assert gap in why if gap else not outside


@pytest.mark.parametrize(("bound", "verdict"), [(2.0, "inconclusive"), (0.5, "contradicted")])
def test_a_shallow_slope_contradicts_the_theorem_only_above_its_bound(bound, verdict):
    claim = upper(table(-0.4, risk_bound=bound))
    assert (claim.verdict, claim.source) == (verdict, "paper Theorem 6")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, "Neither the design"),
        ({"risk_design": 1e-3, "dim": 5, "design_size": 1024}, "too coarse at 4 points an axis"),
        ({"converged": False}, "did not mix"),
        ({"sizes": (1e9, 3e9, 1e10)}, "spans only 1.0 decades"),
        ({"linear": -0.45}, "oracle is off too"),
    ],
)
def test_a_slope_that_is_off_gets_its_own_cause_alone(changes, cause):
    note = upper(table(-0.4, **changes)).note
    assert cause in note
    assert sum(word in note for word in ("Neither", "coarse", "mix", "spans", "off too")) == 1


def test_the_lower_claim_compares_the_reference_with_its_own_slope():
    (curve,) = RateCurves(table(-0.9, linear=-0.8))
    assert "Neither" in curve_claims.not_too_steep(curve, -0.8).note


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"slope": -0.45, "scatter": 0.5}, "too wide"),
        ({"sizes": (1e3,)}, "too few cells"),
        ({"converged": False}, "did not converge"),
    ],
)
def test_an_inconclusive_claim_gives_its_reason(changes, reason):
    claim = upper(table(**changes))
    assert (claim.verdict, reason in claim.note) == ("inconclusive", True)


def test_filing_does_not_depend_on_the_verdict_or_the_role():
    claim = upper(table(risk_design=1e-3))
    assert (claim.verdict, claim.source) == ("consistent", "conjecture")
    assert "too coarse at 96 points an axis" in claim.note
    (curve,) = RateCurves(table(-0.4, estimator="erm"))
    assert curve_claims.steep_enough(curve, role=Role.CONTROL).source == "conjecture"


def test_a_pooled_claim_is_made_apart_for_other_parts():
    usual = table(prior="rule")
    cells = [usual, usual.assign(activation="relu"), table(prior="mine", yours="prior")]
    claims = by_pool(
        lambda own: [Statement("Few", "conjecture").at_most(len(own), 40)],
        pd.concat(cells, ignore_index=True),
    )
    assert [(c.claim, c.measured) for c in claims] == [("Few", 64), ("Few; prior mine", 32)]


@pytest.mark.parametrize(
    ("slope", "verdicts"),
    [
        (-0.72, ["consistent", "consistent", "contradicted"]),
        (-0.6, ["consistent", "consistent", "contradicted"]),
        (-0.56, ["contradicted", "consistent", "contradicted"]),
    ],
)
def test_only_the_theorems_own_claim_gets_its_logarithms(slope, verdicts):
    (curve,) = RateCurves(table(slope))
    assert [claim.verdict for claim in curve_claims.usual(curve)[:3]] == verdicts


def test_a_steep_slope_from_a_high_start_fails_the_tight_test_on_level():
    (curve,) = RateCurves(table().eval("risk_linear = risk_linear / 2"))
    assert (
        curve_claims.matches_theory(curve).verdict,
        curve_claims.matches_oracle(curve, "").verdict,
    ) == (
        "consistent",
        "contradicted",
    )


@pytest.mark.parametrize(("slope", "verdict"), [(-0.59, "consistent"), (-0.575, "contradicted")])
def test_one_test_judges_a_curve_and_a_control_at_the_midpoint_of_two_rates(slope, verdict):
    (main,), (control,) = (RateCurves(table(slope, arm=arm)) for arm in ("main", "frozen-width"))
    assert curve_claims.usual(main)[0].verdict == control_claim(control).verdict == verdict


def test_a_slope_that_only_the_first_size_spoils_says_so():
    cells = table(scatter=0).eval("risk = risk * (1 + (n == 1e3))")
    (curve,) = RateCurves(cells.assign(risk_design=cells["risk"]))
    assert "the slope is -0.667 without it" in curve_claims.matches_theory(curve).note


@pytest.mark.parametrize(
    "cells",
    [
        table(-0.5).drop(columns="task"),
        table(-0.5, estimator="gibbs", task="mine"),
        table(-0.5, estimator="gibbs", yours="estimator"),
    ],
)
def test_a_table_of_another_method_gets_one_verdict_under_its_own_name(cells):
    measured = RateCurves(cells)
    (claim,) = measured.claims()
    assert (claim.source, claim.verdict) == ("user", "contradicted")
    assert not any(word in claim.claim + claim.note for word in ("Theorem", "tanh", "logarithms"))
    assert measured.slopes.loc[0, ["activation", "prior", "tolerance"]].tolist() == ["", "", 0.05]
    assert curve_claims.steep_enough(*measured).verdict == "contradicted"


def test_a_table_that_is_not_of_trials_is_sent_to_the_rate_test():
    with pytest.raises(UsageError, match=r"lacks theory, dim.*rate_test"):
        RateCurves(table()[["n", "replicate", "risk"]])


@pytest.mark.slow
def test_a_users_estimator_is_held_to_its_own_exponent_and_to_no_constant(tmp_path):
    def local_linear(data, known, rng):
        """Its bandwidth is too wide for r = 1, so the risk's slope is between -1/2 and -2/3."""
        bandwidth = 0.9 * known.n**-0.25

        def predict(x):
            gaps = data.points[:, 0] - x
            weights = data.counts * np.exp(-0.5 * (gaps / bandwidth) ** 2)
            first, second = ((weights * gaps**k).sum(axis=1, keepdims=True) for k in (1, 2))
            weights = weights * (second - gaps * first)
            return weights @ data.means / weights.sum(axis=1)

        return predict

    plan = {"estimator": local_linear, "smoothness": 1, "sizes": 5, "budget": 80}
    for exponent, verdict in ((None, "contradicted"), (0.6, "consistent")):
        local_linear.exponent = exponent
        cells = pacjax.plan_curves(**plan).cells()
        measured = RateCurves(pacjax.measure(cells, out=tmp_path, jobs=1))
        assert [claim.verdict for claim in measured.claims()] == [verdict]
        assert measured.slopes["decades"].item() >= 4.5


def test_a_figure_shows_the_whole_of_a_long_name():
    name = "a smoother with a name that goes on and on " * 3 + "to $the end"
    figure = RateCurves(pd.concat([table(), table(estimator=name, yours="estimator")])).figure()
    style.render(figure, "png")
    legend = figure.axes[0].get_legend()
    shown = " ".join(" ".join(text.get_text().split()) for text in legend.get_texts())
    assert name.replace("$", r"\$") in shown
    assert figure.bbox.contains(*legend.get_window_extent().min)
