"""Workers with other code, with little memory, or that make no progress. Dask is on 127.0.0.1."""

import importlib
import multiprocessing
import os
import sys
import threading
import time

import distributed
import numpy as np
import psutil
import pytest
from filelock import FileLock

import pacjax
from pacjax.errors import UsageError
from pacjax.plugins.fingerprint import source_digest
from pacjax.plugins.shipping import freeze
from pacjax.sweep import files, local, progress, worker
from pacjax.sweep.cells import Cell, Cost, Task
from pacjax.sweep.store import Store

MODULE = """
from pacjax.sweep.cells import Task
def compute(seeds):
    return {{"value": {value}}}
TASK = Task("edited", {revision}, compute)
PUBLISHED = [""]  # So workers import it, as they do our experiments.
"""


@pytest.fixture
def write_task(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    yield lambda **own: (tmp_path / "edited.py").write_text(MODULE.format(**own))
    sys.modules.pop("edited", None)


@pytest.fixture
def heard(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0.2)
    monkeypatch.setattr(progress, "say", (lines := []).append)
    return lines


def once_heard(heard, *steps):
    """In the background: for each pair, wait for its words and then call its function."""

    def follow():
        for words, then in steps:
            deadline = time.monotonic() + 60
            while words not in " ".join(heard) and time.monotonic() < deadline:
                time.sleep(0.05)
            then()

    threading.Thread(target=follow, daemon=True).start()


@pytest.fixture
def cluster(tmp_path):
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.LocalCluster(
        n_workers=0, threads_per_worker=1, memory_limit="2GB", silence_logs=50, **places
    ) as own:
        yield own


@pytest.mark.slow
def test_a_notebook_that_holds_an_older_revision_stores_nothing(write_task, tmp_path):
    write_task(value=1, revision=1)
    module = importlib.import_module("edited")
    write_task(value=2, revision=2)
    with pytest.raises(UsageError, match="other code for edited"):
        pacjax.measure([Cell(module.TASK, {})], out=tmp_path, jobs=1)
    assert not Store(tmp_path, "study").read("edited")
    cell = Cell(importlib.reload(module).TASK, {})
    assert pacjax.measure([cell], out=tmp_path, jobs=1)["value"].tolist() == [2]


def test_a_task_knows_its_package_as_it_was_imported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "split").mkdir()
    (tmp_path / "split/work.py").write_text("def compute(seeds): return {}")
    text = "from pacjax.sweep.cells import Task\nfrom split import work\n"
    (tmp_path / "split/__init__.py").write_text(text + "TASK = Task('t', 1, work.compute)")
    order = worker.Order.of(Cell(importlib.import_module("split").TASK, {}))
    (tmp_path / "split/__init__.py").write_text(text + "TASK = Task('t', 2, work.compute)")
    assert worker.compute(order)["other_code"] == ["split"]


def test_the_code_of_an_installed_part_is_compared_too(monkeypatch):
    from sklearn.linear_model import Ridge

    def order():
        return worker.Order.of(next(pacjax.plan_curves(estimator=Ridge(), n=[20, 30]).cells()))

    assert "result" in worker.compute(order())
    monkeypatch.setattr("sklearn.__version__", "0.1")  # As after an upgrade on disk.
    assert worker.compute(order())["other_code"] == ["sklearn"]


def test_so_is_that_of_an_installed_task():
    cell = Cell(Task("norm", 1, freeze(psutil.cpu_count)), {})
    assert set(worker.Order.of(cell).packages) == {"pacjax", "psutil"}


@pytest.mark.slow
def test_an_indicator_shows_the_callers_state_and_an_edit_counts_there(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (path := tmp_path / "limits.py").write_text("Z, LARGE = 1.96, 1")
    (limits := importlib.import_module("limits")).Z = 1.0

    def trial(n, rng):
        import limits

        return abs(rng.normal()) < limits.Z if n < 100 else limits.LARGE

    for limits.LARGE in (1, 22):
        path.write_text(f"Z, LARGE = 1.96, {limits.LARGE}")
        table = pacjax.simulate(trial, [10, 100], 40, out=tmp_path / "out", jobs=1)
        loop = [trial(n, np.random.default_rng([0, i])) for n in (10, 100) for i in range(40)]
        assert table["error"].tolist() == loop
    del sys.modules["limits"]


def test_line_ends_are_no_other_code(tmp_path):
    for name, text in {"unix": b"a\nb\n", "windows": b"a\r\nb\r\n", "other": b"a\nc\n"}.items():
        (tmp_path / name).write_bytes(text)
    assert source_digest(tmp_path / "unix") == source_digest(tmp_path / "windows")
    assert source_digest(tmp_path / "unix") != source_digest(tmp_path / "other")


@pytest.mark.slow
def test_a_cluster_says_why_it_waits_and_refuses_other_code(cluster, heard, write_task, tmp_path):
    def measure(*cells):
        return pacjax.measure(cells, out=tmp_path, scheduler=cluster.scheduler_address)

    def pause_above(share):
        def change(dask_worker):
            dask_worker.memory_manager.memory_pause_fraction = share

        with distributed.Client(cluster, set_as_default=False) as client:
            client.run(change)

    write_task(value=1, revision=1)
    module = importlib.import_module("edited")
    once_heard(heard, ("has no workers", lambda: cluster.scale(1)))
    with pytest.warns(UserWarning, match="no workers yet"):
        assert measure(Cell(module.TASK, {}))["value"].tolist() == [1]

    pause_above(0.01)
    while cluster.scheduler.running:
        time.sleep(0.05)
    once_heard(heard, ("Dask has paused", lambda: pause_above(0.95)))
    write_task(value=2, revision=2)
    with pytest.raises(UsageError, match=r"other code for edited.*restart"):
        measure(Cell(importlib.reload(module).TASK, {}))
    assert [r["revision"] for r in Store(tmp_path, "study").read("edited").values()] == [1]
    assert all(words in " ".join(heard) for words in ("has no workers", "limit of 2000 MB"))

    def traces(seeds, shape, ballast):
        """How often a function has been traced, in a worker that holds more and more."""
        import jax

        kept = vars(jax).setdefault("kept", {"traces": [], "ballast": []})
        kept.setdefault("function", jax.jit(lambda: kept["traces"].append(1)))()
        kept["ballast"].append(b"x" * ballast)
        return {"traces": len(kept["traces"])}

    task, sizes = Task("traces", 1, traces), [0, 10**9, 0]
    cells = [
        Cell(task, {"shape": k, "ballast": b}, cost=Cost(shape=str(k))) for k, b in enumerate(sizes)
    ]
    assert [measure(cell)["traces"].item() for cell in cells] == [1, 1, 2]


@pytest.mark.slow
def test_local_workers_that_compute_nothing_are_named(heard, tmp_path):
    def blocked(seeds, until):
        while not os.access(until, os.F_OK):
            time.sleep(0.1)
        return {"done": True}

    once_heard(heard, ("use no processor time", (flag := tmp_path / "flag").touch))
    pacjax.measure([Cell(Task("blocked", 1, blocked), {"until": str(flag)})], out=tmp_path, jobs=1)
    assert "use no processor time" in " ".join(heard)


def test_slow_cells_are_mentioned_ever_more_rarely(heard, monkeypatch):
    monkeypatch.setattr(progress.time, "monotonic", iter(range(0, 10**4, 15)).__next__)
    watch = progress.Watch(lambda: None)
    for _ in range(3):
        answers = iter([None] * 4 + ["cell"])
        assert watch.wait(lambda seconds, answers=answers: next(answers)) == "cell"
    monkeypatch.undo()
    assert [line.split("for ")[1] for line in heard] == ["15 s.", "45 s."]


def test_cells_that_are_forecast_to_take_no_time_are_counted(heard):
    with progress.progress("free", 2, "cells", 0.0) as tick:
        tick(1, 0.0)
        tick(1, 0.0)
    assert heard == ["free: 2/2 cells in 0 s"]


def test_a_lock_that_another_holds_is_named(heard, tmp_path):
    held = FileLock(tmp_path / "a.lock", thread_local=False)
    (holder := threading.Thread(target=held.acquire)).start()
    holder.join()
    once_heard(heard, ("a.lock", held.release))
    with files.locked(tmp_path / "a"):
        assert "another process holds" in heard[0]


def test_workers_fit_a_containers_memory(monkeypatch):
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 2e9)
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    assert (local.fit_jobs(None, 100, 900), local.fit_jobs(8, 2, 900)) == (2, 8)
    with pytest.raises(UsageError, match=r"2000 MB.*Give --jobs 2"):
        local.fit_jobs(3, 100, 900)


def test_a_daemon_computes_the_cells_itself(tmp_path, monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    task = Task("where", 1, lambda seeds: {"process": os.getpid()})
    assert pacjax.measure([Cell(task, {})], out=tmp_path, jobs=1)["process"].item() == os.getpid()


def test_only_files_that_are_open_for_writing_are_synced(tmp_path, monkeypatch):
    """As Windows demands. Writing no bytes fails on any other."""
    from pacjax.sweep.compilation import CompilationCache

    monkeypatch.setattr(os, "fsync", lambda handle: os.write(handle, b""))
    ((cache := CompilationCache(tmp_path)).private / "entry").write_text("code")
    cache.exchange()
    assert [path.name for path in cache.shared.iterdir()] == ["entry.4"]
