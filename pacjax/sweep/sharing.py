"""Compute a cell in a process that other cells, or the caller, may be using too.

Thread limits, warning filters and the CPU clock belong to the whole process. So the first cell to
start changes them, the last to finish puts them back, and each cell is told its own part.
"""

import contextlib
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import psutil
import threadpoolctl

from pacjax.errors import one_line

_MOST_WARNINGS = 5
_ROUTINE = DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning
_LOCK, _SETTINGS = threading.Lock(), contextlib.ExitStack()
_running: dict[int, list[str]] = {}  # The warnings of each thread that has a cell.
_computing_threads: set[int] = set()


def one_thread() -> contextlib.AbstractContextManager[Any]:
    """Limit BLAS and OpenMP as in a worker. More threads would change the order of sums."""
    import scipy.linalg  # noqa: F401  (It has a BLAS of its own, to be loaded before the limit.)

    return threadpoolctl.threadpool_limits(1)  # type: ignore[no-any-return]


def _take_over(limit_threads: bool) -> None:
    _SETTINGS.enter_context(warnings.catch_warnings(action="always"))
    for category in _ROUTINE:
        warnings.simplefilter("ignore", category)
    show = warnings.showwarning

    def keep(message: Any, *more: Any, **named: Any) -> None:
        if (own := _running.get(threading.get_native_id())) is None:
            show(message, *more, **named)
        elif len(own) < _MOST_WARNINGS and (line := one_line(message)) not in own:
            own.append(line)

    warnings.showwarning = keep
    if limit_threads:
        _SETTINGS.enter_context(one_thread())
        if "PJRT_NPROC" not in os.environ:  # XLA reads it when it starts.
            os.environ["PJRT_NPROC"] = "1"
            _SETTINGS.callback(os.environ.pop, "PJRT_NPROC", None)


@contextlib.contextmanager
def computing(limit_threads: bool) -> Iterator[list[str]]:
    """Yields the list that gathers this thread's warnings."""
    thread = threading.get_native_id()
    with _LOCK:
        if not _running:
            _take_over(limit_threads)
        _running[thread] = []
        _computing_threads.add(thread)
    try:
        yield _running[thread]
    finally:
        with _LOCK:
            del _running[thread]
            if not _running:
                _SETTINGS.close()


def _of_other_cells() -> float:
    others = _computing_threads - {threading.get_native_id()}
    threads = psutil.Process().threads() if others else []
    return sum(each.user_time + each.system_time for each in threads if each.id in others)


def stopwatch() -> Callable[[], float]:
    """Gives the CPU seconds since now: this thread's, and its share of the libraries' threads."""
    start, cells = (time.thread_time(), time.process_time() - _of_other_cells()), len(_running)

    def read() -> float:
        own = time.thread_time() - start[0]
        rest = time.process_time() - _of_other_cells() - start[1] - own
        return own + max(rest, 0) / max(cells, len(_running), 1)

    return read
