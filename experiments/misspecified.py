"""Theorem 6 with a target outside the ball, and with a width tuned for the wrong r."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pacjax.errors import check_count
from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval, slope_interval
from pacjax.evidence.rates import slope_tolerance, upper_claim
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Result, Seeds, Task
from pacjax.targets.classes import get_target
from pacjax.targets.drawing import Target
from pacjax.targets.sobolev import CosineSeries
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments import misspecified_figures
from pacjax_experiments.common import ladder
from pacjax_experiments.common.regression import Regression, health, risk_of
from pacjax_experiments.misspecified_excess import excess, excess_over_twin
from pacjax_experiments.misspecified_targets import off_the_ball

THEOREM = "paper Theorem 6"
MAX_WIDTH = 256  # Beyond it, the off-ball frequency would be past the end of the series.
REACHES = 3  # The off-ball frequency over width^(1/dim).
CONTROL_SHARE = 0.3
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
    fit = Regression(**settings)
    edge = fit.truth(seeds).function
    assert isinstance(edge, CosineSeries)
    distance = _distance(fit.smoothness, fit.dim, balanced_at, balance)
    truth = Target("off the ball", off_the_ball(edge, fit.smoothness, frequency, distance))
    posterior, diagnostics = fit.fit(seeds, fit.observe(seeds, truth))
    return risk_of(posterior, fit.risk_points, truth(fit.risk_points)) | health(diagnostics)


TASK = Task("misspecified", 1, compute, verify={"risk": "risk_error"})


def _distance_cells(settings: Settings, smoothness: float, dim: int) -> Iterator[Cell]:
    fits = list(ladder.rate_curve(settings, get_target("sobolev"), smoothness, dim, "tanh"))
    theory = -sobolev_exponent(smoothness, dim) / 2
    yield from (fit.cell({"arm": "inside", "theory": theory, "distance": 0.0}) for fit in fits)
    for arm, fit in itertools.product(_CASES, fits):
        check_count(f"The width at n = {fit.n}", fit.width, most=MAX_WIDTH)
        frequency = min(round(REACHES * fit.width ** (1 / dim)), fit.grid_side - 1)
        if arm == "aliased":
            frequency = 2 * fit.grid_side - 2  # On the grid, this is frequency 2.
            if fit.replicate >= max(
                2, CONTROL_SHARE * ladder.count_replicates(settings, fit.width, dim)
            ):
                continue
        width = fit.width if arm == "shrinking" else settings.balanced_at
        distance = _distance(smoothness, dim, width, settings.balance)
        labels = {"arm": arm, "theory": theory, "distance": distance}
        yield fit.cell(
            labels, TASK, frequency=frequency, balance=settings.balance, balanced_at=width
        )


def _mistuned_cells(settings: Settings, smoothness: float, dim: int) -> Iterator[Cell]:
    for tuned in (tuned for tuned in settings.tuned if tuned != smoothness):
        theory = -2 * min(smoothness, tuned) / (2 * tuned + dim)  # The slower term of (11).
        for fit in ladder.rate_curve(settings, get_target("sobolev"), tuned, dim, "tanh"):
            labels = {"arm": "mistuned", "theory": theory, "tuned": tuned}
            yield replace(fit, smoothness=smoothness).cell(labels)


def cells(settings: Settings) -> Iterator[Cell]:
    """Both parts, for each class."""
    for dim, smoothness in itertools.product(settings.dim, settings.smoothness):
        if "distance" in settings.parts:
            yield from _distance_cells(settings, smoothness, dim)
        if "mistuned" in settings.parts:
            yield from _mistuned_cells(settings, smoothness, dim)


def _excess_slope(cells: pd.DataFrame) -> Interval:
    return slope_interval(excess(cells), "excess")


def _distance_claims(case: str, curves: pd.DataFrame) -> Iterator[Claim]:
    theory, tolerance = curves["theory"].iloc[0], slope_tolerance(curves["dim"].iloc[0]) / 2
    for arm, text in _CASES.items():
        role = Role.CONTROL if arm == "aliased" else Role.STATEMENT
        curve, named = curves[curves["arm"] == arm], f"excess of √risk over {text}; {case}"
        yield upper_claim(named, THEOREM, curve, theory, tolerance, role, _excess_slope)
    text = f"Over a shrinking distance, the excess has the slope of rate's √risk ± {tolerance:g}"
    same = Statement(f"{text}; {case}", "conjecture")
    yield guarded(
        lambda rows: same.within(slope_interval(excess_over_twin(rows), "ratio"), 0.0, tolerance),
        curves[curves["arm"].isin(["inside", "shrinking"])],
        ["arm", "n"],
    )


def _mistuned_claim(case: str, curve: pd.DataFrame) -> Claim:
    first = curve.iloc[0]
    case, tolerance = f"width tuned for r = {first.tuned:g}; {case}", slope_tolerance(first.dim)
    return upper_claim(case, "paper Equation 11", curve, first.theory, tolerance)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The slopes of the excess and of the mistuned risk, with a figure for each part."""
    table = table.reindex(columns=table.columns.union(["tuned", "distance"], sort=False))
    wrong = table["arm"] == "mistuned"
    off, mistuned = table[~wrong], table[wrong]
    claims: list[Claim] = []
    for (dim, smoothness), curves in table.groupby(["dim", "smoothness"]):
        case = f"dim {dim}, r = {smoothness:g}"
        if len(own := curves[curves["arm"] != "mistuned"]):
            claims += _distance_claims(case, own)
        claims += [_mistuned_claim(case, curve) for _, curve in curves.groupby("tuned")]
    figures, tables = {}, {}
    if len(off):
        off = excess(off)
        tables["excess"] = ladder.slope_table(off, ["dim", "smoothness", "arm"], y="excess")
        figures["excess"] = misspecified_figures.draw_excess(off, tables["excess"])
    if len(mistuned):
        slopes = ladder.slope_table(mistuned, ["dim", "smoothness", "tuned"])
        slopes["minimax"] = -np.vectorize(sobolev_exponent)(slopes["smoothness"], slopes["dim"])
        tables["mistuned"] = slopes
        figures["mistuned"] = misspecified_figures.draw_mistuned(mistuned, slopes)
    return Findings(claims, figures, tables)
