"""Section 6.3: the aggregate beside trained networks, a Gaussian process and a linear oracle."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.evidence.intervals import ratio_interval, slope_interval
from pacjax.simulation import curve_claims
from pacjax.simulation.cases import CASE, case_name, complete
from pacjax.simulation.curve import Curve
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.hypotheses import SOBOLEV
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory.relu_rates import quoted_exponents
from pacjax_experiments.baselines import algebra, figures, tasks
from pacjax_experiments.baselines.algebra import SECTION

CLOSE_FACTOR = 1.5  # Of the ratio of two risks.
TIE = 0.1  # How far that ratio may be from 1 in a tie.
NAMES = {
    "gibbs": "aggregate",
    "erm": "plain ERM",
    "penalised-erm": "penalised ERM",
    "gaussian-process": "Matérn Gaussian process",
    "linear-oracle": "linear oracle",
}
# Further risks that a fit reports, each a curve of its own.
_BY_PRODUCTS = {
    "risk_draw": "one posterior draw",
    "risk_best_choice": "penalised ERM, best penalty",
}
# Their slopes are shown, and nothing is claimed of them.
_UNJUDGED = (
    *(NAMES[k] for k in ("erm", "gaussian-process", "linear-oracle")),
    _BY_PRODUCTS["risk_best_choice"],
)
_SAME_DATA = [key for key in CASE if key != "estimator"]


def cells(settings: Settings) -> Iterator[Cell]:
    """The data sets of `rate`'s curves, each fitted by every estimator and by the control."""
    own = CurveSettings.of(settings, estimator=[*settings.estimator, tasks.FROZEN])
    for case in own.cases():
        labels = {"theory": claimed_slope(case)}
        yield from (tasks.cell(trial, labels) for trial in own.trials(case))


def _by_method(table: pd.DataFrame) -> pd.DataFrame:
    """With the column `method`, and a row for each by-product after its estimator's."""
    rows = []
    for estimator, own in complete(table).groupby("estimator", sort=False):
        yours = "yours" in own and own["yours"].str.contains("estimator").any()
        rows.append(own.assign(method=estimator if yours else NAMES.get(str(estimator), estimator)))
        for column, name in _BY_PRODUCTS.items():
            if column in own and own[column].notna().any():
                rows.append(own.assign(method=name, risk=own[column], risk_design=float("nan")))
    return pd.concat(rows, ignore_index=True)


def _tied(statement: Statement, rows: pd.DataFrame) -> Claim:
    return statement.within(ratio_interval(rows[~rows["beside"]], rows[rows["beside"]]), 1.0, TIE)


def _claims(group: list[Curve]) -> Iterator[Claim]:
    """For the methods that met the same data."""
    first = group[0].first
    name = case_name(first, ["target"], _SAME_DATA)
    methods = {curve.first.method: replace(curve, name=name) for curve in group}
    known = -quoted_exponents(first.smoothness, first.dim)["McCaffrey and Gallant"]

    def faster(subject: str, curve: Curve, role: Role) -> Claim:
        text = f"{subject} falls faster than McCaffrey and Gallant's bound"
        return curve_claims.judge(
            curve, text, lambda s, rows: s.at_most(slope_interval(rows), known), SECTION, role
        )

    if aggregate := methods.pop("aggregate", None):
        yield faster("The aggregate's risk", aggregate, Role.STATEMENT)
    control = replace(methods.pop(tasks.FROZEN.name), hypotheses=SOBOLEV)
    yield faster("The risk of a linear fit with a frozen cutoff", control, Role.CONTROL)
    for method, curve in methods.items():
        if curve.yours:
            yield curve_claims.matches_theory(curve, method)
        elif method not in _UNJUDGED:
            yield curve_claims.steep_enough(curve, "conjecture", method)
    if not aggregate:
        return
    for method, curve in methods.items():
        if method == NAMES["gaussian-process"]:
            text = f"The aggregate's risk is at most {CLOSE_FACTOR:g} times the Gaussian process's"
            yield curve_claims.against(aggregate, curve, text, CLOSE_FACTOR)
        elif method not in (NAMES["linear-oracle"], *_BY_PRODUCTS.values()):
            text = f"The aggregate has less risk than {method}"
            yield curve_claims.against(aggregate, curve, text, 1.0)
    if best := methods.get(_BY_PRODUCTS["risk_best_choice"]):
        text = f"With its best penalty, ERM has the aggregate's risk, within {TIE:.0%}"
        yield curve_claims.judge(best, text, _tied, beside=aggregate)
    if erm := methods.get(NAMES["erm"]):
        text = "Plain ERM is trained far enough to fit the data better than the aggregate"
        of_squares = partial(ratio_interval, y="squares")
        yield curve_claims.against(erm, aggregate, text, 1.0, of_squares).as_check()


def _comparison(groups: list[list[Curve]]) -> pd.DataFrame:
    """For each method: its slope, and its risk and CPU time over those of the first."""
    rows = []
    for group in groups:
        for curve in group:
            case = curve.first[[*_SAME_DATA, "method"]]
            risk = ratio_interval(curve.cells, group[0].cells)
            time = ratio_interval(curve.cells, group[0].cells, "seconds_fit").value
            rows.append((*case, *curve.slope, curve.first.theory, *risk, time))
    found = ["slope", "low", "high", "theory", "risk_ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=[*_SAME_DATA, "estimator", *found, "time_ratio"])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes, ratios of risk and of time, and section 6.3's exponents."""
    table, standard = _by_method(tasks.migrated(table)), STANDARDS[settings.standard]
    measured = RateCurves(table, ["method"], standard=standard, tasks=[tasks.TASK.name])
    groups = measured.groups(*_SAME_DATA)
    claims = [*algebra.claims(), *(claim for group in groups for claim in _claims(group))]
    shown = [[c for c in group if c.first.estimator != tasks.FROZEN.name] for group in groups]
    exponents = algebra.exponents(sorted(settings.smoothness))
    tables = {"comparison": _comparison(shown), "exponents": exponents}
    return Findings(claims, {"baselines": figures.draw(shown, _SAME_DATA)}, tables)
