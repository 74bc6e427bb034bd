"""A rerun never returns a stale number, and a run loses no result, warning or file."""

import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import pacjax
from pacjax.errors import Notice, StoreError, UsageError
from pacjax.simulation.estimators import Estimator
from pacjax.study.verify import differences
from pacjax.sweep import files, sharing
from pacjax.sweep.cells import Cell, Task

TINY = {"arms": "main", "smoothness": 1, "n": [500, 1000], "replicates": 2, "jobs": 1}


def measured(function, out, **settings):
    return pacjax.measure([Cell(Task("mine", 1, function), settings)], out=out, jobs=1).iloc[0]


def flat(data, known, rng):
    return lambda x: 0 * x[:, 0]


def test_an_edit_that_no_trial_run_reaches_is_seen(tmp_path):
    code = "LEVEL = {}\ndef f(smoothness, dim, rng):\n    rare = rng.uniform() < 1e-4\n"
    code += "    return lambda x: x[:, 0] * (LEVEL if rare else 1)\nf.exponent = 1\n"

    def ids(level, comment=""):
        (tmp_path / "mine.py").write_text(comment + code.format(level))
        plan = pacjax.plan_curves(target=f"{tmp_path}/mine.py:f", estimator=flat, n=9, replicates=1)
        pacjax.measure(plan.cells(), out=tmp_path, jobs=1)
        return (tmp_path / "study/store/regression.jsonl").read_text().count("\n")

    assert [ids(1), ids(1, "# A comment.\n"), ids(2)] == [2, 2, 4]


def test_a_task_is_known_by_its_code_its_values_and_the_files_that_it_reads(tmp_path):
    def task(scale):
        return lambda seeds, file: {"value": scale * float(file.read_text()), "at": time.time()}

    for folder, text in (("a", "1"), ("b", "2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "data.txt").write_text(text)
    a, b = tmp_path / "a/data.txt", tmp_path / "b/data.txt"
    first = measured(task(1), tmp_path, file=a)
    assert measured(task(1), tmp_path, file=a)["at"] == first["at"]
    assert measured(task(10), tmp_path, file=a)["value"] == 10
    assert measured(task(1), tmp_path, file=b)["value"] == 2
    a.write_text("3")
    assert measured(task(1), tmp_path, file=a)["value"] == 3


def test_no_result_takes_the_place_of_another_column(tmp_path):
    row = measured(lambda seeds, **_: {"error": 0.5, "seconds": 9, "n": 7}, tmp_path, n=10, task=3)
    assert row[["error_result", "seconds_result", "n_result", "n"]].tolist() == [0.5, 9, 7, 10]
    assert row[["error", "task", "task_setting"]].tolist() == ["", "mine", 3]


def test_a_complex_result_fails_its_own_cell(tmp_path):
    with pytest.warns(Notice, match="cannot store a complex"):
        measured(lambda seeds: {"root": np.sqrt(np.array([-1 + 0j]))}, tmp_path)


def test_a_workers_warning_reaches_the_table_and_the_caller(tmp_path):
    def shaky(seeds):
        warnings.warn("stopped early", RuntimeWarning, stacklevel=1)
        return {"value": 1}

    with pytest.warns(Notice, match="1 cell.* warned: RuntimeWarning: stopped early"):
        assert "stopped early" in measured(shaky, tmp_path)["warnings"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    measured(lambda seeds: {"value": 1}, "~/runs")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    "names",
    [
        ["report.html"],
        ["scoreboard.csv"],
        ["README.md", "report.md"],
        ["rate/run.json"],
        pytest.param(["rate/rate.png"], marks=pytest.mark.slow),
    ],
)
def test_a_file_of_the_users_is_never_replaced(tmp_path, names):
    for name in names:
        files.write_file(tmp_path / name, "Mine")
    with pytest.raises(StoreError, match=f"{Path(names[-1]).name} would be replaced"):
        pacjax.run("rate", estimator=flat, out=tmp_path, **TINY)
    assert {(tmp_path / name).read_text() for name in names} == {"Mine"}


def test_a_folder_that_cannot_be_locked_is_found_before_any_cell(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(37, "No locks available")

    monkeypatch.setattr(files.FileLock, "acquire", refuse)
    with pytest.raises(StoreError, match="No locks"):
        measured(lambda seeds: {"value": (tmp_path / "ran").touch()}, tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ([1.0, None], [1.0, None], True),
        ([1.0, None], [1.0, 2.0], False),
        (1e-14, 9e-13, False),
        ([1.0, 1e-17], [1.0, 3e-17], True),
    ],
)
def test_verify_compares_at_the_scale_of_the_result(old, new, same):
    cell = Cell(Task("t", 1, dict, {"value": 1e-6}), {})
    assert bool(list(differences(cell, {"value": old}, {"value": new}))) != same


def test_cells_that_share_a_process_get_their_own_time_and_leave_its_threads_alone(monkeypatch):
    """The clocks are made up. Three cells take 1, 2 and 3 seconds, and a library's thread 0.6."""
    used, seconds, together = {}, {}, threading.Barrier(3)

    def threads():
        return [SimpleNamespace(id=k, user_time=used[k], system_time=0) for k in list(used)]

    clocks = SimpleNamespace(
        thread_time=lambda: used.get(threading.get_native_id(), 0),
        process_time=lambda: sum(used.copy().values()),
    )
    monkeypatch.setattr(sharing, "time", clocks)
    monkeypatch.setattr(sharing.psutil.Process, "threads", lambda _: threads())

    def cell(work):
        with sharing.computing(limit_threads=True):
            together.wait()
            watch = sharing.stopwatch()
            together.wait()
            used.update({threading.get_native_id(): work, "library": 0.6})
            together.wait()
            seconds[work] = watch()
            together.wait()  # A worker's threads outlive their cells.

    with threadpoolctl.threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        list(pool.map(cell, [1, 2, 3]))
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {2}
    assert seconds == pytest.approx({1: 1.2, 2: 2.2, 3: 3.2})


@pytest.mark.slow
def test_a_regressor_gets_real_rows_also_inside_a_search(tmp_path):
    """Each of 3 x 96 points averages five errors, so the risk is within 35% of 1/5, at 1e-4."""
    model = KNeighborsRegressor(5)
    both = [model, GridSearchCV(model, {"n_neighbors": [5]}, cv=2)]
    plan = pacjax.plan_curves(estimator=both, smoothness=1, n=4800, replicates=3)
    plain, searched = pacjax.measure(plan.cells(), out=tmp_path, jobs=1)["risk"].values.reshape(
        2, 3
    )
    assert plain.tolist() == searched.tolist()
    assert plain.mean() == pytest.approx(1 / 5, rel=0.35)
    assert max(cell.settings["n"] for cell in replace(plan, n=()).cells()) == 10_000
    with pytest.raises(UsageError, match="fitted to every row"):
        list(replace(plan, n=[10**7]).cells())


def test_a_regressors_name_holds_no_address():
    model = make_pipeline(FunctionTransformer(flat), KNeighborsRegressor())
    assert "FunctionTransformer(func=flat)" in Estimator.get(model).name
