"""Compute cells on a Dask cluster. Results come back over the connection: no shared disk."""

import contextlib
import itertools
import math
import queue
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import distributed

from pacjax.errors import Notice, StoreError, UsageError, one_line
from pacjax.sweep import worker
from pacjax.sweep.cells import Cell
from pacjax.sweep.local import DIED
from pacjax.sweep.progress import Watch

_CONNECT_SECONDS = 10
_IN_FLIGHT = 2000  # Enough to keep a large cluster busy, and light on its scheduler.
_RELEASE_SHARE = 0.6  # Of a worker's memory limit. Dask pauses it at 0.8.
_REMEDY = "Install the same version there, and restart the scheduler and its workers."


def _execute(order: worker.Order) -> dict[str, Any]:
    own = distributed.get_worker()
    share = _RELEASE_SHARE * (own.memory_manager.memory_limit or math.inf)
    return worker.execute(order, own.state.nthreads == 1, min(share, worker.RELEASE_BYTES))


def _outcome(future: distributed.Future) -> dict[str, Any]:
    try:
        outcome = future.result()
    except (CancelledError, OSError) as error:
        raise StoreError(
            "The connection to the scheduler was lost. Finished cells are stored; "
            "run the command again to resume."
        ) from error
    except distributed.KilledWorker:
        outcome = {"error": DIED, "seconds": 0.0}
    except Exception as error:  # A cell's own failure is an outcome, so this one is older.
        raise UsageError(
            f"The cluster cannot run this release of pacjax ({one_line(error)}). {_REMEDY}"
        ) from error
    return worker.accepted(outcome, _REMEDY)


class DaskWorkers:
    """The workers of the scheduler at `address`. They need the same code as this process."""

    def __init__(self, address: str) -> None:
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(
                f"No Dask scheduler answers at {address!r} ({one_line(error)}). "
                "Check the address, such as tcp://127.0.0.1:8786."
            ) from error
        self.jobs = max(1, sum(self._client.nthreads().values()))

    def _obstacle(self) -> str | None:
        client = self._client
        try:
            state = client.sync(
                client.scheduler.identity, n_workers=-1, callback_timeout=_CONNECT_SECONDS
            )
        except (OSError, AttributeError):  # While it reconnects, the client has no scheduler.
            return "the scheduler does not answer."
        if not (workers := state["workers"].values()):
            return "the scheduler has no workers. Start one."
        paused = [each for each in workers if each["status"] == "paused"]
        if paused and not any(each["metrics"]["task_counts"].get("executing") for each in workers):
            return (
                f"Dask has paused {len(paused)} worker(s) near the memory limit of "
                f"{paused[0]['memory_limit'] / 1e6:.0f} MB, and no other has a cell. Restart them "
                "with more, and the run goes on."
            )
        return None

    def compute(self, cells: list[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]:
        """Yield each cell with its outcome. Dask itself retries the cells of a dead worker."""
        if cells and not self._client.nthreads():
            warnings.warn(
                "The scheduler has no workers yet. Waiting for one.", Notice, stacklevel=2
            )
        waiting = enumerate(sorted(cells, key=lambda cell: cell.cost.shape))
        running: dict[distributed.Future, Cell] = {}
        finished: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
        watch = Watch(self._obstacle)

        def submit(count: int) -> None:
            for place, cell in itertools.islice(waiting, count):
                order = worker.Order.of(cell)
                future = self._client.submit(_execute, order, pure=False, priority=-place)
                running[future] = cell
                future.add_done_callback(finished.put)

        def poll(seconds: float) -> list[distributed.Future]:
            with contextlib.suppress(queue.Empty):
                return [finished.get(timeout=seconds)]
            return []

        submit(_IN_FLIGHT)
        while running:
            (future,) = watch.wait(poll)
            yield running.pop(future), _outcome(future)
            submit(1)

    def close(self) -> None:
        """Disconnect, which cancels unfinished cells and leaves the cluster running."""
        self._client.close()
