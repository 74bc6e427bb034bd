"""Compute the cells that a store lacks, saving each as it finishes."""

import contextlib
import multiprocessing
from collections.abc import Iterator
from typing import Any, Protocol

from pacjax.sweep.cells import Cell
from pacjax.sweep.local import LocalWorkers, OwnProcess, count_jobs
from pacjax.sweep.progress import progress, say
from pacjax.sweep.store import Store


class Workers(Protocol):
    """Whatever can compute cells."""

    jobs: int

    def compute(self, cells: list[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]: ...

    def close(self) -> None: ...


def open_workers(jobs: int | None, scheduler: str | None) -> contextlib.closing[Workers]:
    """Local processes, or a Dask cluster if its scheduler's address is given."""
    if scheduler:
        from pacjax.sweep.cluster import DaskWorkers  # Slow to import.

        return contextlib.closing(DaskWorkers(scheduler))
    if not multiprocessing.current_process().daemon:
        return contextlib.closing(LocalWorkers(jobs))
    if jobs is not None and count_jobs(jobs) > 1:
        say(f"A daemon process cannot start {jobs} workers, so it computes the cells itself.")
    return contextlib.closing(OwnProcess())


def fill_store(name: str, cells: list[Cell], store: Store, workers: Workers) -> int:
    """Returns how many cells were computed. Those that failed before are tried again."""
    missing = store.missing(cells)
    for task in {cell.task.name for cell in cells}:
        store.set_damage_aside(task)
    stored = len({cell.id for cell in cells}) - len(missing)
    say(f"{name}: {stored} cells stored, {len(missing)} to compute")
    if missing:
        with progress(name, len(missing), "cells", sum(c.cost.seconds for c in missing)) as tick:
            for cell, outcome in workers.compute(missing):
                store.keep(cell, outcome)
                tick(1, cell.cost.seconds)
    return len(missing)
