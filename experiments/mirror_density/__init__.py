"""Section 4.3: mirror averaging for density estimation."""

from collections.abc import Iterator

import pandas as pd

from pacjax.report.curves import RISK_LABEL
from pacjax.simulation.mirror.checks import MirrorResults, MirrorSettings
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell

SECTION = "paper Section 4.3"


def cells(settings: Settings) -> Iterator[Cell]:
    yield from MirrorSettings.of(settings).trial_cells("density")
    yield from MirrorSettings.of(settings).exact_cells("density")


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    found = MirrorResults(table, settings.standard)
    figures = found.figures(RISK_LABEL, "density $f(x)$")
    return Findings(list(found.claims(SECTION)), figures, found.tables())
