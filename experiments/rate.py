"""Theorem 6: with the width of equation (12), the risk falls as n^(-2r/(2r+dim))."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import ratio_interval
from pacjax.evidence.rates import sharp_claim, slope_tolerance, upper_claim
from pacjax.report.curves import size_means
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax_experiments import rate_figures
from pacjax_experiments.common import ladder
from pacjax_experiments.common.regression import Regression

COUNTS_FAILURES = True
THEOREM = "paper Theorem 6"
CURVE = ["activation", "target", "dim", "smoothness"]
FROZEN_WIDTH = 2
LINEAR_FACTOR = 3.0
DESIGN_TOLERANCE = 0.25  # Of the ratio of risks between two designs.
_COLUMNS = ["risk", "risk_design", "risk_linear", "rhat", "converged"]


def _variants(fit: Regression, settings: Settings) -> dict[str, Regression]:
    variants = {
        "frozen-width": replace(fit, width=FROZEN_WIDTH),
        "prior-hidden": replace(fit, hidden="prior"),
        "double-grid": replace(fit, side=2 * fit.grid_side),
    }
    if fit.n <= settings.distinct_up_to:
        variants["distinct-points"] = replace(fit, design="distinct")
    return variants


def cells(settings: Settings) -> Iterator[Cell]:
    """A curve for each combination of the settings, and at dim 1 its control and variants."""
    grid = itertools.product(
        settings.activation, settings.target, settings.dim, settings.smoothness
    )
    for activation, target, dim, smoothness in grid:
        theory = ladder.expected_slope(target, smoothness, dim)
        arms: dict[str, list[Regression]] = {arm: [] for arm in settings.arms}
        for plain in ladder.rate_curve(settings, target, smoothness, dim, activation):
            fit = replace(plain, rho1=settings.rho1, rho2=settings.rho2)
            if "main" in arms:
                shown = replace(fit, curve=fit.replicate == 0 or None)
                yield shown.cell({"arm": "main", "theory": theory})
            repeated = settings.arm_share * ladder.count_replicates(settings, fit.width, dim)
            if dim == 1 and fit.replicate < (settings.replicates or max(2, repeated)):
                for arm, variant in _variants(fit, settings).items():
                    arms.get(arm, []).append(variant)
        for arm, fits in arms.items():
            yield from (fit.cell({"arm": arm, "theory": theory}) for fit in fits)


def _linear_claim(case: str, curve: pd.DataFrame) -> Claim:
    text = f"Risk at most {LINEAR_FACTOR:g} times the best linear estimator's at every size; {case}"

    def judge(rows: pd.DataFrame) -> Claim:
        ratios = size_means(rows.assign(ratio=rows["risk"] / rows["risk_linear"]), "ratio")
        ends = ratios["value"], ratios["low"], ratios["high"]
        return Statement(text, "conjecture").all_at_most(ends, LINEAR_FACTOR)

    return guarded(judge, curve)


def _variant_claim(case: str, arm: str, both: pd.DataFrame) -> Claim:
    def judge(rows: pd.DataFrame) -> Claim:
        ratio = ratio_interval(rows[rows["arm"] == arm], rows[rows["arm"] == "main"])
        if arm == "prior-hidden":
            text = f"Hidden weights left at a prior draw raise the risk (ratio to main); {case}"
            return Statement(text, "conjecture").at_least(ratio, 1.0)
        text = f"The {arm} design changes the risk by at most {DESIGN_TOLERANCE:.0%}; {case}"
        return Statement(text, "conjecture").within(ratio, 1.0, DESIGN_TOLERANCE)

    return guarded(judge, both, ["arm", "n"])


def _claims(curves: pd.DataFrame) -> Iterator[Claim]:
    first = curves.iloc[0]
    case = f"{first.activation}, {first.target}, dim {first.dim}, r = {first.smoothness:g}"
    theory, tolerance = first.theory, slope_tolerance(first.dim)
    for arm, curve in curves.groupby("arm", sort=False):
        if arm == "main":
            yield upper_claim(case, THEOREM, curve, theory, tolerance)
            yield sharp_claim(case, curve, theory, tolerance)
            if curve["risk_linear"].notna().any():
                yield _linear_claim(case, curve)
        elif arm == "frozen-width":
            frozen = f"width and prior frozen at width {FROZEN_WIDTH}; {case}"
            yield upper_claim(frozen, THEOREM, curve, theory, tolerance, Role.CONTROL)
        elif (curves["arm"] == "main").any():
            yield _variant_claim(case, arm, curves[curves["arm"].isin([arm, "main"])])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes, claims and three figures."""
    table = table.reindex(columns=table.columns.union(_COLUMNS, sort=False))
    table = table.sort_values(["dim", "smoothness"], kind="stable")
    claims = [claim for _, curves in table.groupby(CURVE, sort=False) for claim in _claims(curves)]
    slopes = ladder.slope_table(table, ["arm", *CURVE])
    slopes = slopes.sort_values("arm", key=lambda arm: arm != "main", kind="stable")
    return Findings(
        claims, rate_figures.draw(table.dropna(subset="risk"), slopes), {"slopes": slopes}
    )
