"""Section 4.2: mirror averaging for regression with a random design."""

from collections.abc import Iterator

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.evidence.intervals import ratio_interval
from pacjax.report.curves import RISK_LABEL
from pacjax.simulation import curve_claims
from pacjax.simulation.mirror.checks import ROUNDING, MirrorResults, MirrorSettings
from pacjax.simulation.mirror.exact import ONE_UNIT, TEMPERATURES, UNBOUNDED
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell

SECTION = "paper Section 4.2"
_VARIANTS = {
    "unclipped, β = 4": (False, 4.0),
    "clipped, β = 4": (True, 4.0),
    "clipped, at the threshold β": (True, None),
}


def cells(settings: Settings) -> Iterator[Cell]:
    """The curves for each design, the finite dictionaries, and the counterexample."""
    own = MirrorSettings.of(settings)
    for design in settings.design:
        yield from own.trial_cells("regression", design)
    yield from own.exact_cells("regression")
    for name, (clipped, beta) in _VARIANTS.items():
        yield Cell(ONE_UNIT, {"clipped": clipped, "beta": beta}, {"variant": name})
    yield from (Cell(UNBOUNDED, {"beta": beta}) for beta in TEMPERATURES)


def _one_unit_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for row in table[table["task"] == ONE_UNIT.name].itertuples():
        role = Role.STATEMENT if _VARIANTS[row.variant][1] is None else Role.CONTROL
        text = f"Mirror averaging of one ReLU unit satisfies (2); {row.variant}"
        yield Statement(text, SECTION, role).at_most(row.risk, row.bound, ROUNDING)
    if len(rows := table[table["task"] == UNBOUNDED.name]):  # Earlier runs have none.
        text = (
            f"Some β from {rows['beta'].min():g} to {rows['beta'].max():g} gives (2) for one "
            "unclipped ReLU unit with f_P = 18 + β (least ratio)"
        )
        least = (rows["risk"] / rows["bound"]).min()
        yield Statement(text, SECTION, Role.ERRATUM).at_most(least, 1.0, ROUNDING)


def _last_is_better(statement: Statement, rows: pd.DataFrame) -> Claim:
    return statement.at_most(ratio_interval(rows.assign(risk=rows["risk_last"]), rows), 1.0)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    found = MirrorResults(table, settings.standard)
    text = "The last posterior's mean has the lower risk"
    last = [curve_claims.judge(curve, text, _last_is_better) for curve in found.curves]
    claims = [*found.claims(SECTION), *_one_unit_claims(table), *last]
    return Findings(claims, found.figures(RISK_LABEL, "value", last=True), found.tables())
