"""`simulate` gives what a bare loop gives, and computes only what is new or edited."""

import decimal
import importlib
import os
import re
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import pacjax
from pacjax import simulate
from pacjax.errors import Notice, UsageError
from pacjax.plugins.fingerprint import fingerprint
from pacjax.sweep.checking import against_caller

MINE = """
import numpy as np
import helper

SCALE = 1.0

def mean(n, rng, shift=0):
    weight = float(open("weight.txt").read())
    return weight * SCALE * helper.loss(rng.normal(size=n).mean() + shift)
"""


def mean(n, rng, shift=0.0):
    return (rng.normal(size=n).mean() + shift) ** 2


def test_the_table_is_that_of_a_bare_loop():
    table = simulate(mean, [10, 1e2], 150, {"shift": [0, 0.5]}, seed=3, jobs=1)
    rows = [
        (n, replicate, shift, mean(n, np.random.default_rng([3, replicate]), shift))
        for shift in (0, 0.5)
        for n in (10, 100)
        for replicate in range(150)
    ]
    expected = pd.DataFrame(rows, columns=["n", "replicate", "shift", "error"])
    pd.testing.assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.slow
def test_two_workers_and_dask_give_the_same_table():
    import distributed

    one = simulate(mean, [10, 100], 40, jobs=1)
    pd.testing.assert_frame_equal(simulate(mean, [10, 100], 40, jobs=2), one, check_exact=True)
    own = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**own) as cluster:
        other = simulate(
            lambda n, rng: mean(n, rng), [10, 100], 40, scheduler=cluster.scheduler_address
        )
    pd.testing.assert_frame_equal(other, one, check_exact=True)


def test_functions_as_parameters_steps_and_several_results():
    def trial(h, rng, rule):
        return {"left": rule(h), "n": 7, "diverged": np.inf}

    table = simulate(trial, [0.5, 0.25], 1, {"rule": [np.sqrt, lambda h: h, lambda h: -h]}, jobs=1)
    assert table["rule"].unique().tolist() == ["sqrt", "<lambda> #2", "<lambda> #3"]
    assert table.iloc[-1].tolist() == [0.25, 0, "<lambda> #3", -0.25, 7, np.inf]


def test_a_second_call_computes_only_what_is_new_or_edited(cli, tmp_path):
    texts = {"mine.py": MINE, "helper.py": "def loss(e):\n    return e**2\n", "weight.txt": "1"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)

    def call(*more, sizes="10,100"):
        return cli("slope", "mine.py:mean", "--n", sizes, "--out", "o", "--jobs", 1, *more)

    def errors():
        return pd.read_csv(tmp_path / "o/errors.csv")["error"].to_numpy()

    assert "0 trials stored, 40 to" in call()
    before = errors()
    assert "40 trials stored, 35 to" in call("--replicates", 25, sizes="10,30,100")
    (tmp_path / "mine.py").write_text(f"# A comment moves every line.\n{MINE}")
    assert "40 trials stored, 0 to" in call()
    edits = {"mine.py": ("1.0", "2.0"), "helper.py": ("e**2", "2 * e**2"), "weight.txt": ("1", "2")}
    for power, (name, edit) in enumerate(edits.items(), 1):
        (tmp_path / name).write_text(texts[name].replace(*edit))
        assert "0 trials stored, 40 to" in call()
        np.testing.assert_allclose(errors(), 2**power * before, 1e-10)
    assert "shift = 0.5: slope" in call("--param", "shift=0,0.5")


def test_a_failed_call_is_reported_and_tried_again(tmp_path):
    def trial(n, rng):
        if n == 20 and not (tmp_path / "mended").exists():
            raise ValueError("on purpose")
        return 1 / n

    with pytest.warns(Notice, match=r"3 of 6 trials failed: ValueError: on purpose \(.*line"):
        table = simulate(trial, [10, 20], 3, out=tmp_path, jobs=1)
    assert table["error"].isna().tolist() == (table["failure"] != "").tolist() == [0] * 3 + [1] * 3
    (tmp_path / "mended").touch()
    assert simulate(trial, [10, 20], 3, out=tmp_path, jobs=1)["error"].notna().all()


@pytest.mark.parametrize(
    ("trial", "options", "words"),
    [
        (lambda n, rng: 1 / 0, {}, "Every call .* ZeroDivisionError"),
        (lambda n, rng: np.ones(n), {}, "Return a real number"),
        (lambda n, rng: None, {}, "Return a real number"),
        (lambda n: 1, {}, r"cannot be called as .*\(n, rng\)"),
        (mean, {"params": {"shfit": [1]}}, "shfit"),
        (mean, {"params": {"n": [1]}}, "cannot be named 'n'"),
        (mean, {"n": []}, "n is empty"),
        (mean, {"n": [10, -1]}, "n must be positive"),
        (mean, {"replicates": 10**9}, "beyond the limit"),
        ("absent.py:f", {}, "no file"),
    ],
)
def test_a_bad_call_is_refused(trial, options, words):
    with pytest.raises(UsageError, match=words):
        simulate(trial, **{"n": [10, 20], "jobs": 1} | options)


@pytest.mark.slow
def test_a_fingerprint_is_the_same_in_every_process_and_follows_every_edit():
    code = """
import dataclasses, functools, jax, numpy as np, pandas as pd, scipy.stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from pacjax.plugins.fingerprint import fingerprint

@dataclasses.dataclass
class Law:
    scale: float = 1.0
    def draw(self):
        return 2

@functools.cache
def cached(k):
    return 3 if k in {"a", "b", "c"} else cached(k)

LAW, TABLE, FROZEN = Law(), pd.DataFrame({"x": np.arange(4)}), scipy.stats.norm(5)
STEPS = FunctionTransformer(lambda x: x + 6), FunctionTransformer(np.log1p, kw_args={"k": 0.5})
MODEL, FAST = make_pipeline(*STEPS), jax.jit(lambda x: x * 7)
PART = functools.partial(np.round, decimals=8)

def trial(n, rng, k=9):
    return LAW.draw(), TABLE, FROZEN, MODEL, FAST, PART, [cached(k) for _ in range(n)]
"""
    edits = [
        "1.0",
        "return 2",
        "return 3",
        "arange(4",
        "norm(5",
        "+ 6",
        "* 7",
        "s=8",
        "k=9",
        ": 0.5",
    ]
    versions = [code, f"\n\n{code}", *(code.replace(edit, f"{edit}1") for edit in edits)]
    program = f"""
import sys
for version in {versions!r}:
    exec(version, vars(sys.modules["__main__"]))
    print(fingerprint(trial))
"""
    first, second = (
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout.split()
        for seed in "12"
    )
    assert first == second
    assert first[0] == first[1]
    assert len(set(first)) == len(versions) - 1


def test_a_call_that_changes_its_arguments_or_its_globals_does_not_reach_the_next():
    seen = []

    def trial(n, rng, x):
        x *= 0.5
        seen.append(n)
        return x[0] * len(seen)

    assert set(simulate(trial, [1, 2], 60, {"x": [np.ones(2)]}, jobs=1)["error"]) == {0.5}


def test_a_file_that_a_call_makes_and_a_folder_that_it_lists_count_as_read(tmp_path):
    (data := tmp_path / "data").mkdir()

    def trial(n, rng):
        if not (data / "a.npy").exists():
            np.save(data / "a.npy", 1.0)
        with ThreadPoolExecutor(1) as pool:
            return sum(pool.map(np.load, data.glob("*.npy")))

    def error():
        return simulate(trial, 1, 1, out=tmp_path, jobs=1)["error"].item()

    assert error() == 1
    for name, total in (("a", 5), ("b", 10)):
        np.save(data / name, 5.0)
        assert error() == total


@pytest.mark.parametrize("read", [lambda: os.environ["BANDWIDTH"], lambda: os.getenv("BANDWIDTH")])
def test_an_environment_variable_counts_as_read(monkeypatch, read):
    def with_value(value):
        monkeypatch.setenv("BANDWIDTH", value)
        return fingerprint(lambda n, rng: float(read()))

    assert with_value("1") == with_value("1") != with_value("2")


def test_rows_that_release_0_2_kept_are_used_if_they_pass_the_check(tmp_path, capsys):
    table = simulate(mean, [10, 100], 3, out=tmp_path, jobs=1)
    path = tmp_path / "simulate/mean.jsonl"
    path.write_text(re.sub(r'"version":"\w+"', '"pacjax":"0123456789ab"', path.read_text()))
    pd.testing.assert_frame_equal(simulate(mean, [10, 100], 3, out=tmp_path, jobs=1), table)
    assert "6 trials stored" in capsys.readouterr().err


def test_a_change_that_no_scan_can_see_makes_every_row_stale(tmp_path, capsys):
    def trial(n, rng):
        return float(subprocess.check_output(["cat", tmp_path / "power"])) * n * rng.uniform()

    tables = []
    for power, replicates in (("1", 4), ("2", 2), ("2", 4), ("1", 4)):
        (tmp_path / "power").write_text(power)
        tables.append(simulate(trial, [2, 50], replicates, out=tmp_path, jobs=1)["error"])
    assert re.findall(r"(\d+) trials stored", capsys.readouterr().err) == ["0", "0", "4", "8"]
    assert tables[2].tolist() == (2 * tables[0]).tolist() == (2 * tables[3]).tolist()


def test_a_change_in_an_indicator_is_seen_though_most_rows_stay(tmp_path):
    def trial(n, rng):
        return abs(rng.normal()) < float(subprocess.check_output(["cat", tmp_path / "level"]))

    for level in (1.96, 1.0):
        (tmp_path / "level").write_text(str(level))
        expected = [abs(np.random.default_rng([0, each]).normal()) < level for each in range(40)]
        assert simulate(trial, 2, 40, out=tmp_path, jobs=1)["error"].tolist() == expected


def test_a_package_that_the_trial_imports_is_read_anew_after_an_edit(tmp_path, monkeypatch):
    def trial(n, rng):
        return importlib.import_module("inner").LEVEL

    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "inner.py").write_text("LEVEL = 1")
    assert simulate(trial, 2, 1, out=tmp_path, jobs=2)["error"].item() == 1
    (tmp_path / "inner.py").write_text("LEVEL = 20")
    assert simulate(trial, 2, 1, out=tmp_path, jobs=2)["error"].item() == 20


def test_the_caller_computes_where_workers_lack_its_state(capsys):
    def trial(n, rng, rounds):
        return float(decimal.Decimal(1) / 3) if rounds else 0.0

    with decimal.localcontext(prec=2):
        table = simulate(trial, [2, 3], 1, {"rounds": [False, True]}, jobs=1)
    assert table["error"].tolist() == [0, 0, 0.33, 0.33]
    assert capsys.readouterr().err.count("does all the work") == 1


def test_a_users_part_is_computed_by_the_caller_too_then(tmp_path):
    def third(data, known, rng):
        return lambda x: np.full(len(x), float(decimal.Decimal(100) / 3))

    plan = pacjax.plan_curves(estimator=third, smoothness=1, n=100, replicates=2)
    with decimal.localcontext(prec=1):
        risks = pacjax.measure(plan.cells(), out=tmp_path, jobs=1)["risk"]
    assert risks.tolist() == pytest.approx([900] * 2, rel=0.03)


@pytest.mark.parametrize("x64", [False, True])
def test_a_jitted_helper_has_the_callers_precision_and_is_traced_once(tmp_path, capsys, x64):
    import jax

    @jax.jit
    def helper(x):
        (tmp_path / uuid.uuid4().hex).mkdir()
        return x + 1e-10 - x

    with jax.enable_x64(x64):
        table = simulate(lambda n, rng: helper(np.ones(n))[0] * rng.uniform(), 2, 60, jobs=1)
    assert ((table["error"] > 0).all(), len(list(tmp_path.iterdir()))) == (x64, 2)
    assert "all the work" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("trial", "words"),
    [
        (lambda n, rng: np.random.normal(), "another error.*from rng"),
        (lambda n, rng: {"e": rng.normal(), "at": time.perf_counter()}, "another at, so.*Unless"),
        (lambda n, rng: np.random.default_rng(1).normal(), "All replicates are equal"),
    ],
)
def test_randomness_outside_rng_is_named_and_its_rows_are_kept(tmp_path, capsys, trial, words):
    tables = []
    for _ in range(2):
        with pytest.warns(Notice, match=words) as said:
            tables.append(simulate(trial, 5, 3, out=tmp_path, jobs=1))
    assert (len(said), tables[0].equals(tables[1])) == (1, True)
    assert "3 trials stored" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "factor", "agree"),
    [(np.float32, 1 + 1e-6, True), (np.float32, 1.001, False), (float, 1 + 1e-6, False)],
)
def test_a_worker_must_agree_with_the_caller_to_the_results_own_precision(kind, factor, agree):
    own, there = ({"error": float(kind(value))} for value in (0.1, 0.1 * factor))
    assert against_caller((kind, factor), there, own, lambda: own) == (agree, set())


def test_one_setting_that_seeds_itself_is_named():
    def trial(n, rng, method):
        return (rng if method == "a" else np.random.default_rng(1)).normal()

    with pytest.warns(Notice, match="All replicates are equal, for method = b"):
        simulate(trial, 5, 3, {"method": ["a", "b"]}, jobs=1)


def test_a_fingerprint_does_not_change_its_object():
    import jax  # noqa: F401  (Jitted functions are looked for only once it is loaded.)

    class Settings:
        scale = 2

    before = set(vars(Settings)) | {"__slotnames__"}
    fingerprint(Settings())
    assert set(vars(Settings)) <= before


def test_a_masked_result_is_missing_and_a_lack_of_memory_names_its_size():
    def trial(n, rng):
        return np.ma.masked_array(np.ones(n), mask=n == 2).mean()

    with pytest.warns(Notice, match="At n = 1000000000000000, 1 of 3 .*MemoryError"):
        table = simulate(trial, [2, 3, 10**15], 1, jobs=1)
    assert table["error"].isna().tolist() == [True, False, True]
