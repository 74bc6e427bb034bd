import gc
import os
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import shapes
import speed
from hypothesis import settings

shapes.install("pacjax", "pacjax_experiments")

from pacjax.sweep import worker  # noqa: E402  (The hook comes first.)

ROOT = Path(__file__).parent.parent

os.environ.update(worker.ENVIRONMENT)  # Before JAX starts: test processes run side by side.

os.environ["PACJAX_CACHE"] = str(ROOT / "build/compiled")
speed.prepare_process()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    if not config.getoption("numprocesses"):  # Otherwise this process runs no test.
        speed.keep_more_shapes()


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_docs.py")


def pytest_collection_finish():
    gc.freeze()  # All that was imported stays, so no collection need scan it.


@pytest.fixture(scope="module", autouse=True)
def shared_compilations(request):
    """Test processes use the cache as workers do, and so share it with them and with later runs."""
    speed.optimise(not request.node.get_closest_marker("unoptimised"))  # For the module's fixtures.
    cache = speed.compilation_cache()
    cache.exchange()
    yield
    cache.exchange()


@pytest.fixture(autouse=True)
def optimisation(request):
    """Whether XLA optimises, here and in the processes that the test starts."""
    marks = {mark.name for mark in request.node.iter_markers()}
    speed.optimise("slow" in marks and "unoptimised" not in marks)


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
        pool.submit(speed.prepare_worker, Path.cwd(), speed.optimises()).result()
        return SimpleNamespace(submit=pool.submit, shutdown=lambda **_: idle.append(pool))

    if request.path.parent.name != "sweep":
        monkeypatch.setattr(worker, "local_pool", lend)
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # A second worker would compile it all again.


@pytest.fixture
def no_png(monkeypatch):
    """For a test that reads no PNG. Each figure is still laid out, and drawn as a plainer PDF."""
    from pacjax.report import style

    monkeypatch.setitem(style._STYLE, "pdf.fonttype", 3)  # Embedding TrueType fonts is slow.
    render = style.render
    monkeypatch.setattr(
        style, "render", lambda figure, kind: render(figure, kind) if kind == "pdf" else b"PNG"
    )


@pytest.fixture
def x64():
    """float64 for a test that calls the JAX functions directly."""
    import jax

    with jax.enable_x64(True):
        yield


@pytest.fixture
def plugin_environment(tmp_path_factory):
    """An environment in which the package under tests/plugin counts as installed."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "toy-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[pacjax.experiments]\ntoy = toy_experiments\n")
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), str(ROOT / "tests/plugin")])}


@pytest.fixture
def toy_cli(cli, plugin_environment, monkeypatch):
    """`cli` with the plug-in. Workers see it too, if they start afterwards."""
    from pacjax.study.catalogue import experiments

    for folder in plugin_environment["PYTHONPATH"].split(os.pathsep):
        monkeypatch.syspath_prepend(folder)
    experiments.cache_clear()
    yield cli
    experiments.cache_clear()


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
