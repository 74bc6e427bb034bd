import gc
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import shapes
from hypothesis import settings

shapes.install("pacjax", "pacjax_experiments")

from pacjax.sweep import worker  # noqa: E402  (The hook comes first.)

ROOT = Path(__file__).parent.parent

os.environ.update(worker.ENVIRONMENT)  # Before JAX starts: test processes run side by side.

gc.set_threshold(50_000)  # A test process has a large heap, which is slow to scan.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """What one test process compiles serves the others. They inherit the folder."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.3"


@pytest.fixture(scope="session")
def warm_pool():
    yield (pool := worker.local_pool(1))
    pool.shutdown(kill_workers=True)


@pytest.fixture(autouse=True)
def one_worker_for_many_tests(request, warm_pool, monkeypatch):
    """Starting one takes seconds. tests/sweep, and whatever runs in a shell, get their own."""
    idle, fresh = [warm_pool], worker.local_pool

    def lend(processes):
        if processes > 1 or not idle:
            return fresh(processes)
        pool = idle.pop()
        pool.submit(os.chdir, Path.cwd())
        return SimpleNamespace(submit=pool.submit, shutdown=lambda **_: idle.append(pool))

    if request.path.parent.name != "sweep":
        monkeypatch.setattr(worker, "local_pool", lend)


@pytest.fixture
def x64():
    """float64 for a test that calls the JAX functions directly."""
    import jax

    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def plugin_environment(tmp_path_factory):
    """An environment in which the package under tests/plugin counts as installed."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "toy-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[pacjax.experiments]\ntoy = toy_experiments\n")
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), str(ROOT / "tests/plugin")])}


@pytest.fixture
def shell(tmp_path, plugin_environment):
    """Run the command in its own process, in the test's folder. Returns stderr and stdout."""

    def call(*arguments, status=0):
        command = [sys.executable, "-m", "pacjax", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=plugin_environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr + done.stdout

    return call


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """The same in this process, which is quicker but cannot see the plug-in."""
    from pacjax.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["pacjax", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        captured = capsys.readouterr()
        assert (stop.value.code or 0) == status, captured.err + captured.out
        return captured.err + captured.out

    return call
