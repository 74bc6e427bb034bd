"""Compute cells in worker processes on this machine."""

import contextlib
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import loky
import psutil

from pacjax.errors import UsageError, check_count
from pacjax.limits import MAX_JOBS
from pacjax.sweep import worker
from pacjax.sweep.cells import Cell
from pacjax.sweep.progress import Watch

ATTEMPTS = 3  # For a cell whose worker dies under it.
DIED = "Its worker died each time. It may have run out of memory."
_PRELOADED = 4  # Workers that may start before their memory is checked.
_GLANCE = 0.5  # Seconds for which a worker is observed.
_EDITED = "The files changed after they were imported: start Python, or the command, again."


def count_jobs(jobs: int | None) -> int:
    """The number of workers: by default one for each core within the quota and the affinity."""
    return loky.cpu_count() if jobs is None else check_count("jobs", jobs, most=MAX_JOBS)


def fit_jobs(jobs: int | None, cells: int, megabytes: float) -> int:
    """As many workers of this size as were asked for, or by default as cores and memory allow."""
    from distributed.system import memory_limit  # Slow to import.

    total = memory_limit() / 1e6  # The machine's memory, or a container's limit if that is lower.
    room = int(total // megabytes)
    if min(jobs or 1, cells) > room:
        remedy = f"Give --jobs {room}, or use" if room else "Use"
        raise UsageError(
            f"{min(jobs or 1, cells)} worker(s) of {megabytes:.0f} MB would not fit in the "
            f"{total:.0f} MB that this process may use. {remedy} smaller cells."
        )
    return jobs or max(1, min(loky.cpu_count(), room))


class _Queue:
    """Hands a worker cells of the shape that it has compiled, for as long as there are any."""

    def __init__(self, cells: list[Cell]) -> None:
        self.groups: dict[str, deque[Cell]] = defaultdict(deque)
        for cell in cells:
            self.put(cell)

    def put(self, cell: Cell) -> None:
        self.groups[cell.cost.shape].append(cell)

    def take(self, shape: str | None, busy: set[str | None]) -> Cell:
        if shape is None or shape not in self.groups:
            work = {key: sum(c.cost.seconds for c in group) for key, group in self.groups.items()}
            shape = max(work, key=lambda key: (key not in busy, work[key]))
        cell = self.groups[shape].popleft()
        if not self.groups[shape]:
            del self.groups[shape]
        return cell


class LocalWorkers:
    """Worker processes, which start when first needed. They are spawned, as JAX cannot fork.

    Each worker is a pool of its own: when one dies, only its cell is affected.
    """

    def __init__(self, jobs: int | None) -> None:
        self.jobs, self._asked = count_jobs(jobs), jobs
        self._pools: dict[int, loky.ProcessPoolExecutor] = {}
        self._pids: dict[int, Future] = {}

    def make_room(self, cells: int, megabytes: float) -> None:
        """Refuse workers that would not fit in memory, or use fewer if no number was given."""
        self.jobs = min(self.jobs, fit_jobs(self._asked, cells, megabytes))
        for slot in [slot for slot in self._pools if slot >= self.jobs]:
            self._retire(slot)

    def _pool(self, slot: int) -> loky.ProcessPoolExecutor:
        if slot not in self._pools:
            self._pools[slot] = worker.local_pool(1)
            self._pids[slot] = self._pools[slot].submit(os.getpid)
        return self._pools[slot]

    def preload(self, module: str) -> None:
        """Let some workers import a module while the caller does, and not afterwards."""
        for slot in range(min(self.jobs, _PRELOADED)):
            self._pool(slot).submit(worker.preload, module)

    def _submit(self, slot: int, cell: Cell) -> Future:
        try:
            return self._pool(slot).submit(worker.execute, worker.Order.of(cell))
        except loky.BrokenProcessPool:  # It died while idle.
            self._retire(slot)
            return self._submit(slot, cell)

    def _retire(self, slot: int) -> None:
        self._pools.pop(slot).shutdown(kill_workers=True)

    def _obstacle(self, slots: list[int]) -> str | None:
        if not (started := [self._pids[slot] for slot in slots if self._pids[slot].done()]):
            return "no worker has started yet. The machine or its disk may be overloaded."
        with contextlib.suppress(psutil.Error, loky.BrokenProcessPool):
            processes = [psutil.Process(pid.result()) for pid in started]
            if all(process.cpu_percent(_GLANCE) < 3 for process in processes[:8]):
                return (
                    f"the workers (such as process {processes[0].pid}) use no processor time. "
                    "They are stopped, or a cell waits for something."
                )
        return None

    def compute(self, cells: list[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]:
        """Yield each cell with its outcome, as it finishes."""
        queue, deaths = _Queue(cells), defaultdict[str, int](int)
        shapes: dict[int, str | None] = dict.fromkeys(range(self.jobs))
        running: dict[Future, tuple[int, Cell]] = {}
        watch = Watch(lambda: self._obstacle([slot for slot, _ in running.values()]))
        while queue.groups or running:
            for slot in sorted(shapes.keys() - {slot for slot, _ in running.values()}):
                if queue.groups:
                    cell = queue.take(shapes[slot], set(shapes.values()))
                    running[self._submit(slot, cell)] = slot, cell
                    shapes[slot] = cell.cost.shape
            for future in watch.wait(lambda seconds: wait(running, seconds, FIRST_COMPLETED).done):
                slot, cell = running.pop(future)
                if not isinstance(future.exception(), loky.BrokenProcessPool):
                    yield cell, worker.accepted(future.result(), _EDITED)
                    continue
                self._retire(slot)
                shapes[slot] = None
                deaths[cell.id] += 1
                if deaths[cell.id] < ATTEMPTS:
                    queue.put(cell)
                else:
                    yield cell, {"error": DIED, "seconds": 0.0}

    def close(self) -> None:
        """Stop the workers at once."""
        for slot in list(self._pools):
            self._retire(slot)


class OwnProcess:
    """Computes in the calling process: for a daemon, or for what workers cannot match."""

    jobs = 1

    def compute(self, cells: list[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]:
        """Yield each cell with its outcome."""
        for cell in sorted(cells, key=lambda cell: cell.cost.shape):
            order = worker.Order.of(cell)._replace(packages={})
            yield cell, worker.compute(order) if order.plain else worker.execute(order, alone=False)

    def close(self) -> None:
        """There is nothing to stop."""
