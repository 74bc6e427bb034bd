"""Theorem 6 with a target outside the ball, and with a width tuned for the wrong r."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from pacjax.errors import check_count
from pacjax.evidence.claims import Claim, Role
from pacjax.evidence.intervals import Interval, slope_interval
from pacjax.simulation import curve_claims
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_claims import THEOREM
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded
from pacjax.targets.classes import Target
from pacjax.targets.spectra import cosine_series
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.misspecified import figures
from pacjax_experiments.misspecified.excess import excess, excess_over_twin
from pacjax_experiments.misspecified.targets import term_off_the_ball

MAX_WIDTH = 256  # Beyond it, the off-ball frequency would be past the end of the series.
REACHES = 3  # The off-ball frequency over width^(1/dim).
CONTROL_SHARE = 0.3
_LARGE_BALL = (
    "The ball that holds this class has a radius of up to {:g}. The raised term must reach its "
    "surface first, so it is large at any distance; a lower smoothness gives a smaller ball."
)
_CASES = {
    "fixed": "a fixed distance",
    "shrinking": "a distance that shrinks with the bound",
    "aliased": "a fixed distance, aliased by the design",
}


def _distance(smoothness: float, dim: int, width: int, balance: float) -> float:
    """`balance` times the bound's second term without g(n), which (12) makes width^(-r/dim)."""
    return float(balance * width ** (-smoothness / dim))


def compute(
    seeds: Seeds, frequency: int, balance: float, balanced_at: int, **settings: Any
) -> Result:
    """`rate`'s cell, with its target, noise and prior, but one term raised off the ball."""
    trial = Trial.from_settings(settings)
    inside = trial.truth(seeds)
    distance = _distance(trial.smoothness, trial.dim, balanced_at, balance)
    series = cosine_series(inside, trial.dim)
    term = term_off_the_ball(series, trial.smoothness, frequency, distance)
    result = trial.run(seeds, Target(trial.target, lambda x: inside(x) + term(x)))
    result.pop("risk_linear", None)  # A linear estimator that is told of the term would learn it.
    result.pop("risk_oracle", None)
    return result | {"radius": rounded(max(1.0, series.sobolev_norm(trial.smoothness)), 3)}


TASK = Task("misspecified", 1, compute, verify={"risk": "risk_error"})


def _distance_cells(settings: Settings, own: CurveSettings, case: Trial) -> Iterator[Cell]:
    trials = own.trials(case)
    theory = claimed_slope(case, -sobolev_exponent(case.smoothness, case.dim)) / 2
    yield from (each.cell({"arm": "inside", "theory": theory, "distance": 0.0}) for each in trials)
    for arm, trial in itertools.product(_CASES, trials):
        check_count(f"The width at n = {trial.n}", trial.width, most=MAX_WIDTH)
        frequency = max(1, min(round(REACHES * trial.width ** (1 / trial.dim)), trial.side - 1))
        if arm == "aliased":
            frequency = max(2, 2 * trial.side - 2)  # On the grid, this is frequency 2.
            repeated = max(2, CONTROL_SHARE * own.replicates_at(trial.width, trial.dim))
            if trial.replicate >= repeated or not trial.design.is_default:
                continue
        width = trial.width if arm == "shrinking" else settings.balanced_at
        distance = _distance(trial.smoothness, trial.dim, width, settings.balance)
        labels = {"arm": arm, "theory": theory, "distance": distance}
        term = {"frequency": frequency, "balance": settings.balance, "balanced_at": width}
        yield trial.cell(labels, TASK, **term)


def _mistuned_cells(settings: Settings, own: CurveSettings, case: Trial) -> Iterator[Cell]:
    for tuned in (tuned for tuned in settings.tuned if tuned != case.smoothness):
        theory = -2 * min(case.smoothness, tuned) / (2 * tuned + case.dim)  # (11)'s slower term.
        labels = {"arm": "mistuned", "theory": claimed_slope(case, theory), "tuned": tuned}
        trials = own.trials(case, sobolev_exponent(tuned, case.dim))
        yield from (trial.cell(labels) for trial in trials)


def cells(settings: Settings) -> Iterator[Cell]:
    own = CurveSettings.of(settings, hidden_dims=False)
    for case in own.cases():
        if "distance" in settings.parts:
            yield from _distance_cells(settings, own, case)
        if "mistuned" in settings.parts:
            yield from _mistuned_cells(settings, own, case)


def _excess_slope(cells: pd.DataFrame) -> Interval:
    return slope_interval(excess(cells), "excess")


def _distance_claims(off: RateCurves, inside: Curve) -> Iterator[Claim]:
    for arm, text in _CASES.items():
        role = Role.CONTROL if arm == "aliased" else Role.STATEMENT
        if curve := off.twin(inside, arm=arm):
            claim = curve_claims.steep_enough(
                curve, THEOREM, f"the root of the risk minus {text}", role
            )
            radius = curve.cells.reindex(columns=["radius"])["radius"].max()
            yield claim.noted(_LARGE_BALL.format(radius)) if radius > 1 else claim
    limit = inside.tolerance
    yield curve_claims.judge(
        inside,
        f"A shrinking distance from the class changes the slope by at most {limit:g}",
        lambda s, rows: s.within(slope_interval(excess_over_twin(rows), "ratio"), 0.0, limit),
        beside=off.twin(inside, arm="shrinking"),
    )


def _mistuned_claims(curve: Curve) -> Iterator[Claim]:
    first, detail = curve.first, f"width tuned for r = {curve.first.tuned:g}"
    yield curve_claims.steep_enough(curve, "paper Equation 11", detail)
    narrow = first.tuned > first.smoothness and not curve.yours
    if curve.standard.tight and narrow:
        minimax = curve.cells.assign(theory=-sobolev_exponent(first.smoothness, first.dim))
        text = f"the minimax slope with the {detail}"
        yield curve_claims.matches_oracle(replace(curve, cells=minimax), text)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The slopes of the excess and of the mistuned risk, with a figure for each part."""
    table = table.sort_values(["dim", "smoothness"], kind="stable")
    wrong, found = table["arm"] == "mistuned", Findings([], {})
    standard = STANDARDS[settings.standard]
    of_roots = replace(standard, share=0.5, logarithms=1)
    if not wrong.all():
        tasks = set(table["task"])
        off = RateCurves(table[~wrong], named=(), fit=_excess_slope, standard=of_roots, tasks=tasks)
        for inside in (curve for curve in off if curve.first.arm == "inside"):
            found.claims.extend(_distance_claims(off, inside))
        found.tables["excess"], found.figures["excess"] = off.slopes, figures.draw_excess(off)
    if wrong.any():
        mistuned = RateCurves(table[wrong], ["tuned"], named=(), standard=standard)
        found.claims.extend(claim for curve in mistuned for claim in _mistuned_claims(curve))
        minimax = [-sobolev_exponent(c.first.smoothness, c.first.dim) for c in mistuned]
        found.tables["mistuned"] = mistuned.slopes.assign(minimax=minimax)
        found.figures["mistuned"] = figures.draw_mistuned(mistuned)
    return found
