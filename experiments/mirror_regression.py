"""Section 4.2: mirror averaging for regression with a random design."""

from collections.abc import Iterator

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import ratio_interval
from pacjax.report.curves import RISK_LABEL
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax_experiments.common import mirror, mirror_exact, mirror_figures

SECTION = "paper Section 4.2"
_ONE_UNIT = {
    "unclipped, β = 4": (False, 4.0),
    "clipped, β = 4": (True, 4.0),
    "clipped, at the threshold β": (True, None),
}


def cells(settings: Settings) -> Iterator[Cell]:
    """The curves for each design, the finite dictionaries, and the counterexample."""
    for design in settings.design:
        yield from mirror.fit_cells(settings, "regression", design, settings.noise)
    yield from mirror.exact_cells(settings, "regression", settings.noise)
    for name, (clipped, beta) in _ONE_UNIT.items():
        yield Cell(mirror_exact.ONE_UNIT, {"clipped": clipped, "beta": beta}, {"variant": name})


def _one_unit_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for row in table[table["task"] == mirror_exact.ONE_UNIT.name].itertuples():
        role = Role.STATEMENT if _ONE_UNIT[row.variant][1] is None else Role.ERRATUM
        text = f"Mirror averaging of one ReLU unit satisfies (2); {row.variant}"
        yield Statement(text, SECTION, role).at_most(row.risk, row.bound, mirror.ROUNDING)


def _last_posterior_claim(curve: pd.DataFrame) -> Claim:
    text = f"The last posterior's mean has the lower risk (ratio); {mirror.case_of(curve)}"

    def judge(rows: pd.DataFrame) -> Claim:
        ratio = ratio_interval(rows.assign(risk=rows["risk_last"]), rows)
        return Statement(text, "conjecture").at_most(ratio, 1.0)

    return guarded(judge, curve)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, slopes and two figures."""
    fits = mirror.fits_of(table)
    slopes = mirror.slopes(fits)
    last = [_last_posterior_claim(curve) for _, curve in fits.groupby(mirror.CURVE, sort=False)]
    figures = {
        "risk": mirror_figures.risks(fits, slopes, RISK_LABEL, last=True),
        "fits": mirror_figures.fits_as_n_grows(fits, "$f(x)$"),
    }
    claims = [*mirror.claims(table, SECTION), *_one_unit_claims(table), *last]
    return Findings(claims, figures, {"slopes": slopes})
