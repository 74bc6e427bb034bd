"""Run experiments and open their results, for Python and for the command line."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pacjax.errors import UsageError
from pacjax.study import records
from pacjax.study.catalogue import Experiment, find
from pacjax.study.overview import write_overview
from pacjax.study.plans import Plan, make_plans
from pacjax.study.redrawing import redraw
from pacjax.study.results import Results, analyse
from pacjax.sweep import files
from pacjax.sweep.running import fill_store, open_workers

PathLike = str | os.PathLike[str]


def _one(name: str) -> Experiment:
    if name == "all":
        raise UsageError("From Python, name one experiment at a time, not 'all'.")
    return find([name])[0]


def fill(plans: Sequence[Plan], jobs: int | None, scheduler: str | None) -> Iterator[Experiment]:
    """Check every plan. Then compute what each lacks, record the call, and yield its experiment."""
    with open_workers(jobs, scheduler) as workers:
        for plan in plans:
            records.check_format(plan.store.folder.parent)
            if not scheduler:
                plan.check_memory(workers.jobs)
        for plan in plans:
            files.check_writable(plan.store.folder)
        for plan in plans:
            plan.save_fingerprints()
            computed = fill_store(plan.experiment.name, plan.cells, plan.store, workers)
            with records.locked(plan.store.root, plan.experiment.name):
                records.write_record(plan, computed)
            yield plan.experiment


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
    """Run an experiment as `pacjax run` does. Further keywords override its settings.

    `profile` is "quick" and `seed` is 0, unless `config` gives them. `target` may be a function.
    """
    file = None if config is None else Path(config)
    plans = make_plans([_one(name)], profile, seed, settings, file, Path(out))
    (experiment,) = fill(plans, jobs, scheduler)
    results = redraw(experiment, Path(out))
    write_overview(Path(out))
    return results


def load(name: str, out: PathLike = "results") -> Results:
    """Open stored results, the published ones by default. Nothing is sampled or written."""
    return analyse(_one(name), Path(out))
