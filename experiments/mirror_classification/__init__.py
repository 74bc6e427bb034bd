"""Section 4.4: mirror averaging for the Φ-risk of binary classification."""

from collections.abc import Iterator

import pandas as pd

from pacjax.simulation.mirror.checks import MirrorResults, MirrorSettings
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory.mirror_temperatures import check_margin_loss

SECTION = "paper Section 4.4"


def cells(settings: Settings) -> Iterator[Cell]:
    """The curves and the finite dictionaries, for each loss."""
    own = MirrorSettings.of(settings)
    for loss in map(check_margin_loss, settings.loss):
        yield from own.trial_cells(loss)
        yield from own.exact_cells(loss)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    found = MirrorResults(table, settings.standard)
    figures = found.figures(r"excess $\Phi$-risk", "score $f(x)$")
    return Findings(list(found.claims(SECTION)), figures, found.tables())
