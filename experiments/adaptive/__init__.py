"""One aggregate for every order r, beside the one that is told r."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.evidence.claims import Claim, Role
from pacjax.evidence.intervals import slope_gap_interval
from pacjax.report import style
from pacjax.report.curves import compare_methods
from pacjax.simulation import curve_claims
from pacjax.simulation.cases import case_title
from pacjax.simulation.comparison import SAME_DATA, Comparison
from pacjax.simulation.controls import told
from pacjax.simulation.curve import Curve
from pacjax.simulation.designs import default_size
from pacjax.simulation.estimators import Estimator
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.reference import over_oracle
from pacjax.simulation.standards import TIGHT
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory.rates import sobolev_exponent

TOLD, MISLED = "aggregate, told r", "infinite width, told a wrong r"
_LIMIT = Estimator.get("infinite-width")
SLOPE_COST = 0.05
CLOSE_FACTOR = 1.5  # Of the ratio of two risks.


def _arms(trial: Trial, settings: Settings) -> Iterator[tuple[str, Trial]]:
    """Every method meets the same data, on a design that suits the widest of them."""
    papers = replace(trial, prior=PriorRule.get())
    widest = max(trial.width, told(papers, trial.smoothness).width)
    size = settings.design_size or default_size(widest, trial.dim)
    yield "main", replace(trial, design_size=size)
    if trial.estimator.is_default:
        papers = replace(papers, design_size=size)
        yield TOLD, told(papers, trial.smoothness)
        if settings.wrong:  # The chains of so narrow a network would not converge.
            yield MISLED, replace(told(papers, settings.wrong).unsampled(), estimator=_LIMIT)


def cells(settings: Settings) -> Iterator[Cell]:
    """One arm after another, so that a run's record names each only once."""
    own = CurveSettings.of(settings, hidden_dims=False)
    for case in own.methods():
        trials = own.trials(case, sobolev_exponent(settings.assumed, case.dim))
        labels = {"theory": claimed_slope(case)}
        for pairs in zip(*(_arms(trial, settings) for trial in trials), strict=True):
            yield from (trial.cell({"arm": arm, **labels}) for arm, trial in pairs)


def _claims(methods: dict[str, Curve]) -> Iterator[Claim]:
    knowing, process = methods.get(TOLD), methods.get("adaptive-gp")
    for name, curve in methods.items():
        # In stored runs of release 0.2.0, the control is the aggregate itself.
        role = Role.CONTROL if name.endswith("a wrong r") else Role.STATEMENT
        if curve in (knowing, process):
            continue
        yield (
            curve_claims.matches_theory(curve)
            if curve.yours
            else curve_claims.near_oracle(curve, role=role)
        )
        if knowing:
            text = f"The slope is at most {SLOPE_COST:g} shallower than when r is told"
            yield curve_claims.against(curve, knowing, text, SLOPE_COST, slope_gap_interval, role)
        if process and role == Role.STATEMENT:
            text = f"The risk is at most {CLOSE_FACTOR:g} times the Gaussian process's"
            yield curve_claims.against(curve, process, text, CLOSE_FACTOR)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Each method's risk over the linear oracle's, and what adapting costs in slope."""
    found = Comparison(table.sort_values(["dim", "smoothness"], kind="stable"))
    ratios = pd.concat(curve.cells.assign(risk=over_oracle(curve.cells)) for curve in found.curves)
    ratios["panel"] = ratios.apply(case_title, axis=1, among=SAME_DATA)
    columns = min(4, table["smoothness"].nunique())
    figure = compare_methods(ratios, columns=columns, ylabel="risk / linear oracle's risk")
    means = ratios.groupby(["panel", "method", "n"])["risk"].mean()
    low, high = 0.7 * min(1, means.min()), 1.5 * max(TIGHT.level, means.max())
    for panel in figure.axes:
        panel.set_ylim(low, high)
        style.mark_ratios(panel, TIGHT.level, high)
    claims = [claim for methods in found for claim in _claims(methods)]
    return Findings(claims, {"adaptive": figure}, {"slopes": found.slopes(TOLD)})
