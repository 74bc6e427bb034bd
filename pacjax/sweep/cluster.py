"""Compute cells on a Dask cluster. Results come back over the connection: no shared disk."""

import itertools
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from pacjax.errors import Notice, StoreError, UsageError, one_line
from pacjax.sweep import worker
from pacjax.sweep.cells import Cell

_CONNECT_SECONDS = 10
_IN_FLIGHT = 2000  # Enough to keep a large cluster busy, and light on its scheduler.


class DaskWorkers:
    """The workers of the scheduler at `address`. They need the same release of pacjax."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UsageError(
                "--scheduler needs Dask. Install the extra: pip install '.[cluster]'."
            ) from error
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

    def compute(self, cells: list[Cell]) -> Iterator[tuple[Cell, dict[str, Any]]]:
        """Yield each cell with its outcome. Dask itself retries the cells of a dead worker."""
        from distributed import as_completed

        if cells and not self._client.nthreads():
            warnings.warn(
                "The scheduler has no workers yet. Waiting for one.", Notice, stacklevel=2
            )
        waiting = iter(sorted(cells, key=lambda cell: cell.cost.shape))
        running, finished = {}, as_completed(loop=self._client.loop)

        def submit(count: int) -> None:
            for cell in itertools.islice(waiting, count):
                future = self._client.submit(worker.execute, cloudpickle.dumps(cell), pure=False)
                running[future.key] = cell
                finished.add(future)

        submit(_IN_FLIGHT)
        for future in finished:
            try:
                outcome = future.result()
            except (CancelledError, OSError) as error:
                raise StoreError(
                    "The connection to the scheduler was lost. Finished cells are stored; "
                    "run the command again to resume."
                ) from error
            except Exception as error:
                outcome = {"error": one_line(error), "seconds": 0.0}
            yield running.pop(future.key), outcome
            submit(1)

    def close(self) -> None:
        """Disconnect, which cancels unfinished cells and leaves the cluster running."""
        self._client.close()
