"""Section 4.3: mirror averaging for density estimation."""

from collections.abc import Iterator

import pandas as pd

from pacjax.report.curves import RISK_LABEL
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax_experiments.common import mirror, mirror_figures

SECTION = "paper Section 4.3"


def cells(settings: Settings) -> Iterator[Cell]:
    """The curves, and the finite dictionaries."""
    yield from mirror.fit_cells(settings, "density")
    yield from mirror.exact_cells(settings, "density")


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, slopes and two figures."""
    fits = mirror.fits_of(table)
    slopes = mirror.slopes(fits)
    figures = {
        "risk": mirror_figures.risks(fits, slopes, RISK_LABEL),
        "fits": mirror_figures.fits_as_n_grows(fits, "density $f(x)$"),
    }
    return Findings(list(mirror.claims(table, SECTION)), figures, {"slopes": slopes})
