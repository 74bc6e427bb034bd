"""Real processes: workers, a Dask cluster on 127.0.0.1, kills and races."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import pacjax
from pacjax.sweep.cells import Cell, Task

pytestmark = pytest.mark.slow
MANY = "size=" + ",".join(map(str, range(1, 31)))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def cells(folder):
    return pd.read_csv(folder / "cells.csv").drop(columns="seconds")


@pytest.fixture
def start(tmp_path, plugin_environment):
    processes = []
    # Children would inherit the ignored Ctrl-C of a suite that runs in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def begin(*arguments, **options):
        options = {
            "stderr": subprocess.PIPE,
            "stdout": subprocess.DEVNULL,
            "cwd": tmp_path,
            **options,
        }
        command = [sys.executable, "-m", *map(str, arguments)]
        processes.append(
            subprocess.Popen(
                command, env=plugin_environment, start_new_session=True, text=True, **options
            )
        )
        return processes[-1]

    yield begin
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_an_interrupted_run_resumes(start, toy_cli, tmp_path, stop):
    command = "run", "toy", "--set", MANY, "--set", "pause=0.05", "--jobs", 2
    process, store = start("pacjax", *command), tmp_path / "runs/toy/store/toy.jsonl"
    wait_for(lambda: store.exists() and store.read_text().count("\n") >= 3)
    workers = psutil.Process(process.pid).children()
    (os.kill if stop == signal.SIGKILL else os.killpg)(process.pid, stop)
    message = process.communicate()[1]
    wait_for(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    if stop != signal.SIGKILL:
        assert (process.returncode, "Traceback" in message) == (130, False)
        assert "resumes" in message
    kept = store.read_text()
    count = kept.count("\n")
    assert f"{count} cells stored, {30 - count} to compute" in toy_cli(*command[:-1], 1)
    assert store.read_text().startswith(kept)
    assert len(cells(tmp_path / "runs/toy")) == 30 > count


def test_a_dead_workers_cell_is_tried_again(shell, tmp_path):
    shell("run", "toy", "--set", f"fault=die-once:{tmp_path / 'died'}", "--jobs", 1)
    assert (tmp_path / "died").exists()
    assert cells(tmp_path / "runs/toy")["mean"].notna().all()


@pytest.mark.parametrize(
    ("fault", "reason"), [("raise", "on purpose"), ("nan", "NaN"), ("die", "died")]
)
def test_a_failing_cell_is_recorded_and_stops_nothing(shell, toy_cli, tmp_path, fault, reason):
    command = "run", "toy", "--set", f"fault={fault}", "--jobs", 1
    assert reason in shell(*command, status=1)
    table = cells(tmp_path / "runs/toy")
    assert (
        table["mean"].isna().tolist()
        == table["error"].notna().tolist()
        == [False, True, False, False]
    )
    assert pd.read_csv(tmp_path / "runs/toy/claims.csv")["verdict"].tolist() == ["inconclusive"]
    assert "3 cells stored, 1 missing" in toy_cli(*command, "--dry-run")


def test_two_runs_share_a_folder(start, toy_cli, tmp_path):
    command = "run", "toy", "--set", MANY, "--set", "pause=0.05", "--jobs", 1
    runs = [start("pacjax", *command) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    lines = (tmp_path / "runs/toy/store/toy.jsonl").read_text().splitlines()
    assert len({json.loads(line)["id"] for line in lines}) == 30
    assert cells(tmp_path / "runs/toy")["size"].tolist() == list(range(1, 31))
    assert "agree" in toy_cli("verify", "--out", "runs", "--jobs", 1)


def test_a_terminal_gets_a_bar_with_the_time_left(start, plugin_environment, monkeypatch):
    monkeypatch.setitem(plugin_environment, "TERM", "xterm")
    screen, terminal = pty.openpty()
    start("pacjax", "run", "toy", "--set", "pause=0.5", "--jobs", 1, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Raised once the last writer has gone.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert all(part.encode() in shown for part in ("━", " left", "4/4 cells"))


@pytest.mark.unoptimised
def test_a_later_worker_finds_what_an_earlier_one_compiled(tmp_path, monkeypatch):
    def compiles(seeds):
        import jax

        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.monitoring.register_event_listener((events := []).append)
        jax.jit(jax.numpy.sin)(1.0)
        return {"found": "/jax/compilation_cache/cache_hits" in events}

    monkeypatch.setenv("PACJAX_CACHE", str(tmp_path / "cache"))
    cells = [Cell(Task("compiles", 1, compiles), {})]
    tables = (pacjax.measure(cells, out=tmp_path / name, jobs=1) for name in "ab")
    assert [table["found"].item() for table in tables] == [False, True]


@pytest.mark.unoptimised
def test_one_worker_two_workers_and_dask_agree(start, shell, cli, no_png, tmp_path):
    """The cluster runs in a folder of its own, and the parts' two files are not in it."""
    (tmp_path / "pieces.py").write_text("def kink(u, r):\n    return abs(u) ** r\n")
    (tmp_path / "mine.py").write_text(
        "import pieces\n"
        "def kinks(smoothness, dim, rng):\n"
        "    centre = rng.uniform()\n"
        "    return lambda x: pieces.kink(x[:, 0] - centre, smoothness)\n"
        "def nearest(data, known, rng):\n"
        "    return lambda x: data.means[pieces.kink(x - data.points.T, 1).argmin(axis=1)]\n"
    )
    (away := tmp_path / "cluster").mkdir()
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    local += "--scheduler-file", away / "scheduler.json"
    quiet = {"cwd": away, "stderr": subprocess.DEVNULL}
    start("distributed.cli.dask_scheduler", *local, "--port", 0, **quiet)
    wait_for(
        lambda: (away / "scheduler.json").exists() and (away / "scheduler.json").stat().st_size
    )
    for _ in range(2):
        start("distributed.cli.dask_worker", *local, "--nthreads", 1, "--no-nanny", **quiet)
    address = json.loads((away / "scheduler.json").read_text())["address"]
    command = ["run", "rate", "--set", "target=mine.py:kinks", "--set", "arms=main"]
    command += ["--set", "smoothness=1", "--set", "n=1400,2000", "--set", "replicates=3"]
    command += ["--set", "estimator=gibbs,mine.py:nearest", "--set", "kernel=units"]
    command += ["--set", "draws=32"]
    ways = {"one": ("--jobs", 1), "two": ("--jobs", 2), "dask": ("--scheduler", address)}
    for name, way in ways.items():
        cli(*command, *way, "--out", name)
    one, two, dask = (cells(tmp_path / name / "rate") for name in ways)
    assert one["risk"].nunique() == 12
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    pd.testing.assert_frame_equal(one, dask, check_exact=True)
    (workers,) = json.loads((tmp_path / "dask/rate/run.json").read_text())["workers"]
    assert (workers["device"], workers["processes"], workers["cells"]) == ("cpu", 2, 12)
    fault = f"fault=die-once:{away / 'died'}"
    shell("run", "toy", "--set", fault, "--scheduler", address)
    assert (away / "died").exists()
