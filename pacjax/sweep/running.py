"""Compute the cells that a store lacks, saving each as it finishes."""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

from pacjax.errors import check_count
from pacjax.sweep.cells import Cell
from pacjax.sweep.cluster import DaskWorkers
from pacjax.sweep.local import LocalWorkers, default_jobs
from pacjax.sweep.progress import progress, say
from pacjax.sweep.store import Store, make_record

MAX_JOBS = 512


class Workers(Protocol):
    """Whatever can compute cells."""

    jobs: int

    def compute(self, cells: list[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]: ...

    def close(self) -> None: ...


def count_jobs(jobs: int | None) -> int:
    """The number of local workers."""
    return default_jobs() if jobs is None else check_count("jobs", jobs, most=MAX_JOBS)


def open_workers(jobs: int | None, scheduler: str | None) -> contextlib.closing[Workers]:
    """Local processes, or a Dask cluster if its scheduler's address is given."""
    return contextlib.closing(
        DaskWorkers(scheduler) if scheduler else LocalWorkers(count_jobs(jobs))
    )


def fill_store(name: str, cells: list[Cell], store: Store, workers: Workers) -> int:
    """Returns how many cells were computed. Those that failed before are tried again."""
    missing = store.missing(cells)
    for task in {cell.task.name for cell in cells}:
        store.set_damage_aside(task)
    stored = len({cell.id for cell in cells}) - len(missing)
    say(f"{name}: {stored} cells stored, {len(missing)} to compute")
    if missing:
        with progress(name, missing) as tick:
            for cell, outcome in workers.compute(missing):
                store.add(cell.task.name, [make_record(cell, outcome)])
                tick(cell)
    return len(missing)
