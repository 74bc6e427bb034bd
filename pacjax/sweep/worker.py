"""What runs inside a worker process, local or on a cluster."""

import contextlib
import functools
import gc
import importlib
import math
import os
import pickle
import signal
import threading
import time
import uuid
from typing import Any, NamedTuple

import cloudpickle
import loky
import psutil

from pacjax.errors import UsageError, one_line
from pacjax.plugins.fingerprint import as_imported
from pacjax.sweep import reads, sharing
from pacjax.sweep.cells import Cell, plain
from pacjax.sweep.compilation import CompilationCache, cache_folder
from pacjax.sweep.machine import environment

# One thread a worker: more are slower on small matrices, and would change the order of sums.
ENVIRONMENT = {
    "PJRT_NPROC": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # It would take compiled shapes for a leak.
}
RELEASE_BYTES = 1_300_000_000  # Above this, compiled shapes are dropped from memory.
_latest_shape: str | None = None
_own_process = False  # Whether pacjax started this process, and so has limited its threads.


class Order(NamedTuple):
    """A pickled cell, and the digests of the packages that its sender has for it."""

    payload: bytes
    packages: dict[str, str]
    shape: str
    users_code: tuple[str, ...]
    plain: bool  # Whether the task wants none of our settings of JAX.

    @classmethod
    def of(cls, cell: Cell) -> "Order":
        used = (getattr(v, "required_digests", {}) for v in (cell.task, *cell.settings.values()))
        packages = {name: digest for each in used for name, digest in each.items()}
        how = cell.cost.shape, cell.users_code, getattr(cell.task.function, "plain", False)
        return cls(cloudpickle.dumps(cell), packages, *how)


def accepted(outcome: dict[str, Any], remedy: str) -> dict[str, Any]:
    """The outcome of an order. One that a worker refused ends the run."""
    if names := outcome.get("other_code"):
        raise UsageError(
            f"A worker has other code for {' and '.join(names)} than this process, or none, so it "
            f"computed nothing. {remedy} Finished cells are stored."
        )
    return outcome


def _is_finite(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


@functools.cache
def _description() -> dict[str, Any]:
    import jax

    device = jax.devices()[0].device_kind
    return {"id": uuid.uuid4().hex[:8], "device": device, **environment()}


def compute(order: Order) -> dict[str, Any]:
    """The cell's outcome, under this process's settings."""
    seconds, opened = sharing.stopwatch(), dict[str, str]()
    outcome: dict[str, Any]
    try:
        if differing := [name for name, own in order.packages.items() if own != as_imported(name)]:
            return {"other_code": differing, "seconds": 0.0}
        cell = pickle.loads(order.payload)
        seconds = sharing.stopwatch()
        with reads.watching(order.users_code, opened):
            result = plain(cell.compute())
        if bad := [name for name, value in result.items() if not _is_finite(value)]:
            raise FloatingPointError(f"These results are NaN or infinite: {', '.join(bad)}.")
        outcome = {"result": {name: value for name, value in result.items() if value is not None}}
    except (Exception, SystemExit) as error:
        outcome = {"error": one_line(error)}
    return outcome | {"seconds": round(seconds(), 3)} | ({"reads": opened} if opened else {})


def preload(module: str) -> None:
    """Import a module that cells will need."""
    importlib.import_module(module)


def _start_local(parent: int) -> None:
    """Leave Ctrl-C and SIGTERM to the parent, and do not outlive it even if it is killed."""
    global _own_process
    _own_process = True
    gc.set_threshold(50_000)  # Scanning the libraries' objects would slow the start.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def local_pool(processes: int) -> loky.ProcessPoolExecutor:
    """Spawned processes of one thread each, which end with this one."""
    start = {"initializer": _start_local, "initargs": (os.getpid(),)}
    return loky.ProcessPoolExecutor(processes, **start, env=ENVIRONMENT)


@functools.cache
def _compilation_cache() -> CompilationCache | None:
    import jax

    with contextlib.suppress(OSError):
        if folder := cache_folder():
            cache = CompilationCache(folder)
            jax.config.update("jax_compilation_cache_dir", str(cache.private))
            # XLA's own caches would put the private folder's name into every key.
            jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
            return cache
    return None


def execute(order: Order, alone: bool = True, release: float = RELEASE_BYTES) -> dict[str, Any]:
    """Compute a cell in float64. A failure comes back as its reason, and warnings as text.

    Only a process that computes `alone`, one cell at a time, can use the compilation cache.
    """
    global _latest_shape
    with sharing.computing(limit_threads=not _own_process) as warned:
        if order.plain:
            return compute(order) | {"warnings": warned}
        import jax

        from pacjax.compiling import own_settings

        cache = _compilation_cache() if alone else None
        new_shape, _latest_shape = order.shape != _latest_shape, order.shape
        if new_shape and psutil.Process().memory_info().rss > release:
            jax.clear_caches()
        if cache and new_shape:
            cache.exchange()
        description = _description()
        warned.clear()
        with own_settings():
            outcome = compute(order)
        if cache and (new_shape or outcome["seconds"] > 1):
            cache.exchange()
    return outcome | {"worker": description} | ({"warnings": warned} if warned else {})
