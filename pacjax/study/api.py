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
from pacjax.study.results import Results, analyse, save
from pacjax.sweep import files
from pacjax.sweep.running import fill_store, open_workers

PathLike = str | os.PathLike[str]


def _one(name: str) -> Experiment:
    if name == "all":
        raise UsageError("From Python, name one experiment at a time, not 'all'.")
    return find([name])[0]


def redraw(
    experiment: Experiment, out: Path, plan: Plan | None = None, computed: int = 0
) -> Results:
    """Write an experiment's tables and figures; with a `plan`, record that call first."""
    if plan is None:
        records.read_run(out, experiment.name)  # Complain before the lock makes a folder.
    with files.locked(out / experiment.name / "store" / "outputs"):
        if plan is not None:
            records.write_record(plan, computed)
        results = analyse(experiment, out)
        save(results)
    return results


def execute(plans: Sequence[Plan], jobs: int | None, scheduler: str | None) -> Iterator[Results]:
    """Check every plan, then compute what each lacks and write its results."""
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
            yield redraw(plan.experiment, plan.store.root, plan, computed)
    write_overview(plans[0].store.root)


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
    (results,) = execute(plans, jobs, scheduler)
    return results


def load(name: str, out: PathLike = "results") -> Results:
    """Open stored results, the published ones by default. Nothing is sampled or written."""
    return analyse(_one(name), Path(out))
