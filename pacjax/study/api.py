"""Run experiments and open their results, for Python and for the command line."""

import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pacjax.errors import Notice, UsageError
from pacjax.report.column import narrowed
from pacjax.report.style import paper_style, render, restyled
from pacjax.study import records
from pacjax.study.catalogue import Experiment, find, shared_settings
from pacjax.study.forecasts import worker_megabytes
from pacjax.study.overview import page_names, write_overview
from pacjax.study.plans import Plan, Work, make_plans, prepare
from pacjax.study.redrawing import redraw
from pacjax.study.results import Results, analyse
from pacjax.study.settings import Settings, check_names
from pacjax.sweep import files
from pacjax.sweep.cells import Cell
from pacjax.sweep.checking import OTHER_STATE
from pacjax.sweep.local import LocalWorkers, OwnProcess
from pacjax.sweep.progress import say
from pacjax.sweep.running import Workers, fill_store, open_workers

if TYPE_CHECKING:
    from pacjax.simulation.planning import CurveSettings

CURVE_FILES = ("classes.toml", "estimators.toml", "parts.toml", "sizes.toml", "sampler.toml")
PathLike = str | os.PathLike[str]


def _one(name: str) -> Experiment:
    if name == "all":
        raise UsageError("From Python, name one experiment at a time, not 'all'.")
    return find([name])[0]


def _compute(works: Sequence[Work], workers: Workers) -> Iterator[int]:
    """Check all the work. Then do each in turn, and yield how many cells it computed."""
    for work in works:
        records.check_format(work.store.folder.parent)
        if isinstance(work, Plan):
            page_names(work.store.root)
        if isinstance(workers, LocalWorkers) and (missing := work.missing()):
            workers.make_room(len(missing), worker_megabytes(missing))
    for work in works:
        files.check_writable(work.store.folder)
    for work in works:
        work.versions.save()
        if isinstance(work, Plan):
            records.announce_replacement(work)
        yours = any(cell.users_code for cell in work.cells) and work.missing()
        if not (trusted := not yours or work.versions.trusts(workers)):
            say(f"{work.name}: {OTHER_STATE}")
        yield fill_store(work.name, work.cells, work.store, workers if trusted else OwnProcess())


def fill(plans: Sequence[Plan], workers: Workers) -> Iterator[Experiment]:
    """Compute what each plan lacks, record the call, and yield its experiment."""
    for computed, plan in zip(_compute(plans, workers), plans, strict=True):
        with records.locked(plan.store.root, plan.name):
            records.write_record(plan, computed)
        yield plan.experiment


def _warn_of_troubles(cells: pd.DataFrame) -> None:
    for line in records.troubles(cells):
        warnings.warn(line, Notice, stacklevel=3)


def run(
    name: str,
    *,
    profile: str | None = None,
    seed: int | None = None,
    out: PathLike = "runs",
    jobs: int | None = None,
    scheduler: str | None = None,
    config: PathLike | None = None,
    **settings: Any,
) -> Results:
    """Run an experiment as `pacjax run` does: compute its missing cells, and write its files.

    Args:
        name: The experiment, such as "rate".
        profile: "smoke", "quick" or "full"; by default "quick", unless `config` gives it.
        seed: By default that of `config`, or else the profile's own, or else 0.
        out: The output folder.
        jobs: The number of local workers; by default one a core, as far as memory allows.
        scheduler: The address of a Dask scheduler, to use in place of local workers.
        config: A TOML file of settings.
        settings: Values that replace the profile's and the file's. A part may be a built-in
            name, `FILE.py:NAME`, `module:NAME`, your own object, or a list of those.
    """
    file, out = None if config is None else Path(config), Path(out).expanduser()
    plans = make_plans([_one(name)], profile, seed, settings, file, out)
    with open_workers(jobs, scheduler) as workers:
        (experiment,) = fill(plans, workers)
    results = redraw(experiment, out)
    write_overview(out)
    _warn_of_troubles(results.cells)
    return results


def load(
    name: str, out: PathLike = "results", *, style: Any = None, column: bool = False
) -> Results:
    """Open stored results. Nothing is sampled or written.

    Args:
        name: The experiment.
        out: The output folder; by default that of the published results.
        style: A Matplotlib style for the figures, laid over ours: a name, a file or a dict.
        column: Give figures that are one column wide. One of many panels comes in several parts.
    """
    with restyled(style), paper_style():
        results = analyse(_one(name), Path(out).expanduser())
        return replace(results, figures=narrowed(results.figures)) if column else results


def export_figures(name: str, out: Path, to: Path, style: Any, column: bool) -> None:
    """Write the figures of `load` into the folder `to`/`name`."""
    with restyled(style):
        figures = itertools.product(load(name, out, column=column).figures.items(), ("pdf", "png"))
        contents = {f"{title}.{kind}": render(figure, kind) for (title, figure), kind in figures}
    files.write_ours(to / name, contents)


def plan_curves(**settings: Any) -> "CurveSettings":
    """Lay out rate curves for a study of your own: one for each combination of the lists.

    The settings are those of `rate`, as `run` takes them. The result's `cells()` go to `measure`.
    """
    from pacjax.simulation.planning import CurveSettings

    declared = shared_settings(*CURVE_FILES)
    check_names("setting", settings, declared)
    values = {
        name: setting.parse(settings.get(name, setting.default))
        for name, setting in declared.items()
    }
    return CurveSettings.of(Settings(**values))


def measure(
    cells: Iterable[Cell],
    name: str = "study",
    *,
    seed: int = 0,
    out: PathLike = "runs",
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Compute cells of your own choosing. Those that any run stored under `out` are reused.

    Args:
        cells: From `plan_curves(...).cells()`, from `Trial.cell`, or of your own `Task`.
        name: The folder under `out` that stores them.
        seed: The seed of the whole study.
        out: The output folder.
        jobs: The number of local workers; by default one a core, as far as memory allows.
        scheduler: The address of a Dask scheduler, to use in place of local workers.

    Returns:
        One row a cell, with the columns of `cells.csv`. A cell that failed has its reason under
        `error`, and is warned of.
    """
    work = prepare(name, cells, seed, Path(out).expanduser())
    with open_workers(jobs, scheduler) as workers:
        list(_compute([work], workers))
    table = records.tabulate(name, work.store, records.group_cells(work.cells))
    _warn_of_troubles(table)
    return table
