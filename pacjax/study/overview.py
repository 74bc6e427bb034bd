"""Gather every experiment under an output folder into one report."""

import io
import re
import shlex
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from pacjax.errors import Notice, StoreError, UsageError
from pacjax.plugins.catalogue import KINDS
from pacjax.report.page import Section, render_report
from pacjax.report.scoreboard import scoreboard
from pacjax.simulation.cases import has_network, users_parts
from pacjax.study import commands, records
from pacjax.study.catalogue import Experiment, experiments
from pacjax.sweep import files
from pacjax.sweep.progress import duration

# By what the first bytes of each page show it to be ours.
_SIGNS = {
    "README.md": rb"^# Risk bounds for aggregated shallow networks",
    "report.html": rb"<title>pacjax report</title>",
    "scoreboard.csv": rb"^statement,(says|form),verdict,",
    "scoreboard.tex": rb"\\toprule\nstatement & ",
}


def read_table(out: Path, name: str, table: str, last_column: str) -> pd.DataFrame:
    """One of an experiment's CSV files."""
    path = out / name / f"{table}.csv"
    content = files.read_bytes(path)
    if not content.endswith(b"\n") or last_column.encode() not in content.partition(b"\n")[0]:
        records.read_run(out, name)  # Without a run, there is nothing to redraw.
        remedy = commands.command("figures", name, out=out)
        raise StoreError(f"{path} is missing or truncated. {remedy} rewrites it.")
    return pd.read_csv(io.BytesIO(content), low_memory=False)


def _health(cells: pd.DataFrame) -> str:
    total = f"{len(cells)} cells took {duration(cells['seconds'].sum())} of CPU time"
    text = f"{total}, and {cells['error'].notna().sum() or 'none'} failed."
    if "rhat" not in cells or (sampled := cells.dropna(subset="rhat")).empty:
        return f"{text} None reports an R-hat."
    converged = sampled["converged"].sum() if "converged" in sampled else "an unrecorded number"
    return (
        f"{text} Of the {len(sampled)} that report an R-hat, {converged} converged; the median "
        f"R-hat is {sampled['rhat'].median():.3f} and the largest {sampled['rhat'].max():.3f}."
    )


def _freezing(run: dict[str, Any]) -> list[tuple[str, str]]:
    if not (commit := run.get("frozen")):
        return []
    text = f"Fixed in commit {commit[:7]}, before the seed existed: it is those seven hex digits."
    return [("Rules", f"{text} The manual's page docs/method.md lists any later changes.")]


def _parts(
    experiment: Experiment, cells: pd.DataFrame, claims: pd.DataFrame
) -> list[tuple[str, str]]:
    """The parts in the cells. An experiment's own prose names none, so it holds for any run."""
    yours, found = users_parts(cells), []
    methods = cells.reindex(columns=["estimator", "yours"]).drop_duplicates()
    unused = () if methods.apply(has_network, axis=1).any() else ("activation", "prior")
    kinds = [s.name for s in experiment.settings.values() if s.name == s.type and s.name in cells]
    for kind in (kind for kind in kinds if kind not in unused):
        for name in cells[kind].dropna().unique():
            heading = f"{KINDS[kind].noun.capitalize()} {name}"
            if (kind, name) in yours:
                found.append((heading, "Your own."))
            elif name in KINDS[kind].builtins:
                found.append((heading, KINDS[kind].builtins[name].description))
    gaps = claims[claims["role"] == "statement"].reindex(columns=["outside", "unmet"]).dropna()
    return found + [
        (f"Outside {name}", f"{gap[0].upper()}{gap[1:]}.")
        for name, gap in gaps.drop_duplicates().values
    ]


def _section(experiment: Experiment, out: Path) -> Section:
    name, captions = experiment.name, experiment.figures or {}
    run, outputs = records.read_run(out, name), records.read_outputs(out / name)
    drawn = [Path(file).stem for file in outputs if file.endswith(".png")]
    ordered = [figure for figure in dict.fromkeys([*captions, *drawn]) if figure in drawn]
    claims, cells = read_table(out, name, "claims", "note"), read_table(out, name, "cells", "error")
    more = {
        table: read_table(out, name, table, column)
        for table, column in (("checks", "note"), ("slopes", ""))
        if f"{table}.csv" in outputs
    }
    as_published = run["profile"] == "full" and not run["overrides"]
    as_published &= run["seed"] == experiment.seed("full") and cells["error"].isna().all()
    words = commands.rerun_words(experiment, run)
    return Section(
        name,
        experiment.title,
        experiment.statement,
        experiment.method,
        {figure: captions.get(figure, "") for figure in ordered},
        claims.assign(experiment=name),
        [file for file in outputs if file.endswith((".csv", ".tex"))],
        _health(cells),
        shlex.join(["pacjax", *words]) if words else "",
        _freezing(run) + _parts(experiment, cells, claims),
        experiment.group,
        experiment.question or experiment.title,
        experiment.answer if as_published else "",
        yours=[part for _, part in users_parts(cells)],
        **more,
    )


def page_names(out: Path) -> dict[str, str]:
    """The file for each page of the report. One of the user's own is never replaced."""

    def free(name: str, sign: bytes) -> bool:
        content = files.read_bytes(out / name)
        return not content or bool(re.search(sign, content[:400]))

    names = dict(zip(_SIGNS, _SIGNS, strict=True))
    names |= {} if free("README.md", _SIGNS["README.md"]) else {"README.md": "report.md"}
    for page, name in names.items():
        if not free(name, _SIGNS[page]):
            files.refuse_to_replace(out / name)
    return names


def write_overview(out: Path) -> None:
    """Write report.html, README.md and the scoreboard."""
    with files.locked(out / "report"):
        sections = []
        for experiment in experiments().values():
            if records.is_finished(out, experiment.name):
                try:
                    sections.append(_section(experiment, out))
                except (StoreError, UsageError) as error:
                    message = f"The report leaves out {experiment.name}. {error}"
                    warnings.warn(message, Notice, stacklevel=2)
        if not sections:
            return
        pages = render_report(sections, scoreboard(pd.concat([s.claims for s in sections])))
        for page, name in page_names(out).items():
            files.write_file(out / name, pages[page])
