"""From stored cells to claims, tables and figures, with no sampling."""

import dataclasses
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pacjax.errors import Notice, one_line
from pacjax.evidence.claims import CHECK, Claim
from pacjax.report import style, tables
from pacjax.report.latex import MAX_ROWS, latex
from pacjax.report.scoreboard import kinds
from pacjax.simulation.cases import without_unused
from pacjax.study import records
from pacjax.study.catalogue import Experiment
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep import files


@dataclass(frozen=True, repr=False)
class Results:
    """What one call of an experiment found.

    Attributes:
        name: The experiment.
        folder: Where its files are.
        run: The content of run.json.
        cells: One row a cell: its labels, settings and results.
        claims: One row a claim.
        tables: The experiment's other tables, by name.
        figures: Its Matplotlib figures, by name.
        checks: One row for each test of the code or of the run, with the columns of `claims`.
    """

    name: str
    folder: Path
    run: dict[str, Any]
    cells: pd.DataFrame
    claims: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    figures: dict[str, Figure]
    checks: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)

    @property
    def failed(self) -> pd.DataFrame:
        """The cells that raised or turned NaN, with the reason under `error`."""
        return self.cells[self.cells["error"] != ""]

    def __repr__(self) -> str:
        return (
            f"<Results of {self.name}: {len(self.cells)} cells, {len(self.claims)} claims, "
            f"tables {list(self.tables)}, figures {list(self.figures)}>"
        )


def _findings(experiment: Experiment, cells: pd.DataFrame, settings: Settings) -> Findings:
    module, good = experiment.module, cells["error"] == ""
    if good.all():
        return module.report(cells.copy(), settings)
    try:
        if getattr(module, "COUNTS_FAILURES", False):
            return module.report(cells.copy(), settings)
        findings = module.report(cells[good].copy(), settings)
    except Exception as error:  # Whole columns can be absent, and the failures are the news.
        message = f"Too many cells of {experiment.name} failed to judge it ({one_line(error)})."
        warnings.warn(message, Notice, stacklevel=2)
        return Findings([], {})
    claims = [claim.undecided(f"{(~good).sum()} cells failed.") for claim in findings.claims]
    return dataclasses.replace(findings, claims=claims)


def analyse(experiment: Experiment, out: Path) -> Results:
    """Judge the latest call's cells and draw its figures. Nothing is written."""
    run, cells = records.read_run(out, experiment.name), records.read_cells(out, experiment.name)
    defaults = {name: setting.default for name, setting in experiment.settings.items()}
    defaults |= experiment.earlier(run["settings"])
    with style.paper_style():
        findings = _findings(experiment, cells, Settings(**{**defaults, **run["settings"]}))
        for figure in findings.figures.values():
            style.thin_ticks(figure)
    judged = pd.DataFrame(
        map(dataclasses.asdict, findings.claims),
        columns=[field.name for field in dataclasses.fields(Claim)],
    ).astype({"role": str, "verdict": str})
    judged.insert(judged.columns.get_loc("note") + 1, "kind", kinds(judged))
    apart = judged["source"] == CHECK
    claims, checks = (judged[rows].reset_index(drop=True) for rows in (~apart, apart))
    found = without_unused(cells), claims, findings.tables, findings.figures, checks
    return Results(experiment.name, out / experiment.name, run, *found)


def save(results: Results) -> None:
    """Write the tables and figures, and remove those that only an earlier call made."""
    contents: dict[str, str | bytes] = {}
    own = {"cells": results.cells, "claims": results.claims}
    own |= {"checks": results.checks} if len(results.checks) else {}
    for name, table in (own | results.tables).items():
        contents[f"{name}.csv"] = tables.csv(table)
    for name, table in results.tables.items():
        if len(table) <= MAX_ROWS:
            contents[f"{name}.tex"] = latex(table)
    for name, figure in results.figures.items():
        contents |= {f"{name}.{kind}": style.render(figure, kind) for kind in ("pdf", "png")}
    earlier = records.read_outputs(results.folder)
    # The first format kept no such list, and its own cells.csv then vouches for the folder.
    unlisted = not earlier and files.read_bytes(results.folder / "cells.csv").startswith(b"task,")
    for name in contents.keys() - earlier:
        if (results.folder / name).exists() and not unlisted:
            files.refuse_to_replace(results.folder / name)

    def record(names: Iterable[str]) -> None:
        files.write_file(results.folder / records.OUTPUTS, "".join(f"{n}\n" for n in sorted(names)))

    record({*earlier, *contents})
    for name, content in contents.items():
        files.write_file(results.folder / name, content)
    for path in list(results.folder.iterdir()):
        if path.name in earlier and path.name not in contents:
            with files.writing(path):
                path.unlink()
    record(contents)
