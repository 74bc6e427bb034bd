"""Section 4.4: mirror averaging for the Φ-risk of binary classification."""

from collections.abc import Iterator

import pandas as pd

from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory.mirror_temperatures import check_margin_loss
from pacjax_experiments.common import mirror, mirror_figures

SECTION = "paper Section 4.4"


def cells(settings: Settings) -> Iterator[Cell]:
    """The curves and the finite dictionaries, for each loss."""
    for loss in map(check_margin_loss, settings.loss):
        yield from mirror.fit_cells(settings, loss)
        yield from mirror.exact_cells(settings, loss)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, slopes and two figures."""
    fits = mirror.fits_of(table)
    slopes = mirror.slopes(fits)
    figures = {
        "risk": mirror_figures.risks(fits, slopes, r"excess $\Phi$-risk"),
        "fits": mirror_figures.fits_as_n_grows(fits, "score $f(x)$"),
    }
    return Findings(list(mirror.claims(table, SECTION)), figures, {"slopes": slopes})
