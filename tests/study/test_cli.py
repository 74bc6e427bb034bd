"""The command line and the Python API, as a user meets them."""

import json
import re
import shutil
import warnings

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pacjax
from pacjax.errors import Notice
from pacjax.study.catalogue import find
from pacjax.study.config import read_config
from pacjax.study.plans import make_plan

SMALL = {"arms": "main", "smoothness": 1, "n": "1400,2000", "replicates": 2}
FLAGS = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")] + [
    "--jobs",
    1,
]
CLASSES = """
import numpy as np
def kinks(smoothness, dim, rng):
    centre = rng.uniform(size=dim)
    return lambda x: np.linalg.norm(x - centre, axis=1) ** smoothness
def column(smoothness, dim, rng):
    return lambda x: x
def holes(smoothness, dim, rng):
    return lambda x: np.log(x[:, 0] - 0.5)
def raises(smoothness, dim, rng):
    return 1 / 0
def number(smoothness, dim, rng):
    return 1.0
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rat", "Did you mean 'rate'"),
        ("rate --profile quik", "Did you mean 'quick'"),
        ("rate --profile QUICK", "Did you mean 'quick'"),
        ("rate --set smothness=1", "Did you mean 'smoothness'"),
        ("rate --set activation=tahn", "Did you mean 'tanh'"),
        ("rate --set target=sobolef", "Did you mean 'sobolev'"),
        ("rate --set dim", "KEY=VALUE"),
        ("rate --set smoothness=0", "smoothness must be positive"),
        ("rate --set smoothness=nan", "smoothness must be positive"),
        ("rate --set beta=-1", "beta must be positive.*-1"),
        ("rate --set width=0", "width must be a whole number"),
        ("rate --set n=2.5", "n must be a whole number"),
        ("rate --set noise=loud", "must be a number.*loud"),
        ("rate --set n=1e17 --set smoothness=1", "width.*limit of 1024"),
        ("rate --set n=1e30", "n is 1e30, beyond the limit"),
        ("rate --set smoothness=20", "smoothness=20: Width 8 would need n = .*Lower"),
        ("rate --set dim=9", "limit of 6"),
        ("rate --set arms=main --set replicates=500", "too many cells"),
        ("rate --set n=1e5 --set distinct_up_to=1e6", "limit of 100000"),
        ("rate --set draws=100000 --set chains=256", "MB, beyond the limit"),
        ("rate --jobs 0", "jobs must be"),
        ("rate --seed -1", "seed must be"),
        ("rate --config none.toml", "Cannot read none.toml"),
        ("lemmas --out mine.py/runs", "Cannot write"),
        ("rate --set target=none.py:kinks", "none.py:kinks.*no file"),
        ("rate --set target=mine.py:kink", "Did you mean 'kinks'"),
        ("rate --set target=mine.py:column", r"mine.py:column.*shape \(256, 1\)"),
        ("rate --set target=mine.py:holes", "mine.py:holes.*NaN"),
        ("rate --set target=mine.py:raises", "mine.py:raises.*ZeroDivisionError"),
        ("rate --set target=mine.py:number", "mine.py:number.*must return a function"),
    ],
)
def test_a_bad_call_gets_one_line_and_writes_nothing(
    cli, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.setattr("pacjax.study.plans.MAX_CELLS", 2000)
    (tmp_path / "mine.py").write_text(CLASSES)
    assert re.fullmatch(f"error: .*{message}.*\n", cli("run", *arguments.split(), status=2))
    assert not (tmp_path / "runs").exists()


def test_a_low_temperature_runs_with_a_warning(cli):
    output = cli("run", "rate", "--set", "beta=1", "--dry-run")
    assert output.count("theorem does not cover") == 1
    assert re.search(r"0 cells stored, \d+ missing.*time.*MB", output)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_config_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/mine.py").touch()
    text = "# Größe\r\ndim = [1, 2]\r\ntarget = 'sub\\mine.py:kinks'\r\n[rate]\r\nnoise = 0.5\r\n"
    (tmp_path / "a.toml").write_bytes(text.encode(encoding))
    expected = {"dim": [1, 2], "target": f"{tmp_path}/sub/mine.py:kinks", "rate": {"noise": 0.5}}
    assert read_config(tmp_path / "a.toml") == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_config_in_another_encoding_is_refused_by_name(cli, tmp_path, encoding):
    (tmp_path / "a.toml").write_text("# Größe\ndim = 1\n", encoding)
    assert "a.toml is not UTF-8" in cli("run", "rate", "--config", "a.toml", status=2)


def test_the_command_line_beats_the_config(cli, tmp_path):
    (tmp_path / "a.toml").write_text(
        'arms = "main"\nn = [10, 1e3]\nreplicates = 7\n[rate]\nsmoothness = 1'
    )
    assert "14 missing" in cli("run", "rate", "--config", "a.toml", "--dry-run")
    assert "6 missing" in cli(
        "run", "rate", "--config", "a.toml", "--set", "replicates=3", "--dry-run"
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_run_from_start_to_finish(cli, tmp_path):
    cli("run", "rate", *FLAGS)
    folder = tmp_path / "runs/rate"
    columns = {
        "cells": "arm activation target dim smoothness n width replicate risk risk_design rhat "
        "converged seconds",
        "slopes": "arm activation target dim smoothness slope low high theory",
        "claims": "claim source role verdict measured low high reference",
    }
    for name, expected in columns.items():
        assert set(expected.split()) <= set(pd.read_csv(folder / f"{name}.csv"))
    assert {"format", "settings", "seed", "versions", "hardware"} <= json.loads(
        (folder / "run.json").read_text()
    ).keys()

    before = contents(tmp_path)
    assert "4 cells stored, 0 to compute" in cli("run", "rate", *FLAGS)
    for name in ("rate.png", "rate.pdf", "cells.csv", "../report.html"):
        (folder / name).unlink()
    cli("figures")
    assert contents(tmp_path) == before

    shutil.copytree(tmp_path / "runs", tmp_path / "results")
    assert "5 same" in cli("compare")
    assert "agree" in cli("verify", "--jobs", 1)
    store = tmp_path / "results/rate/store/regression.jsonl"
    store.write_text(
        re.sub(r'"risk":([^,]+)', lambda m: f'"risk":{20 * float(m[1])}', store.read_text())
    )
    assert "risk was" in cli("verify", "--jobs", 1, status=1)

    (folder / "run.json").write_text('{"format": 1, "sett')
    assert "truncated" in cli("figures", status=2)
    (folder / "run.json").write_text('{"format": 99}')
    assert "format version 99" in cli("run", "rate", *FLAGS, status=2)
    assert (folder / "run.json").read_text() == '{"format": 99}'


@pytest.mark.slow
@pytest.mark.unoptimised
def test_redrawing_side_by_side_gives_the_same_files_and_reports_damage(cli, tmp_path):
    cli("run", "activations", "lemmas", "--profile", "smoke", "--jobs", 1)
    before = contents(tmp_path)
    for path in tmp_path.glob("runs/*/*.p[dn][fg]"):
        path.unlink()
    cli("figures", "--jobs", 2)
    assert contents(tmp_path) == before
    store = tmp_path / "runs/lemmas/store/lemmas-random.jsonl"
    store.write_bytes(store.read_bytes()[:-9])
    assert "1 of the 2 cells of lemmas are missing" in cli("figures", "--jobs", 2, status=2)


@pytest.mark.slow
@pytest.mark.unoptimised
def test_starved_chains_leave_every_claim_inconclusive(tmp_path, no_png):
    settings = {**SMALL, "n": [1, 1400, 2000], "replicates": 4, "warmup": 2, "draws": 6}
    results = pacjax.run("rate", out=tmp_path, jobs=1, kernel="units", **settings)
    assert results.cells["width"].unique().tolist() == [1, 8]
    assert not results.cells["converged"].any()
    assert results.failed.empty
    on_risks = results.claims[~results.claims["claim"].str.contains("the prior expects")]
    assert set(on_risks["verdict"]) == {"inconclusive"}
    assert on_risks["note"].str.contains("did not converge").all()


@pytest.mark.slow
def test_editing_a_class_reruns_just_its_cells(cli, tmp_path):
    (tmp_path / "sub").mkdir()
    (mine := tmp_path / "sub/mine.py").write_text(CLASSES)
    command = "run", "rate", *FLAGS, "--set", "target=sobolev,sub/mine.py:kinks"
    assert "compared with the Sobolev exponent" in cli(*command)
    assert (tmp_path / "runs/rate/rate.png").exists()
    assert "agree" in cli("verify", "--out", "runs", "--jobs", 1)
    edits = {"** smoothness  # the same": 0, "** smoothness + 1e-13": 4}
    for edit, missing in edits.items():
        mine.write_text(CLASSES.replace("** smoothness", edit))
        assert f"{8 - missing} cells stored, {missing} missing" in cli(*command, "--dry-run")
    mine.unlink()
    cli("figures", "rate")


def scaled(factor, name):
    def draw(smoothness, dim, rng):
        centre = rng.uniform()
        return lambda x: factor * jax.numpy.abs(x[:, 0] - centre)

    draw.__name__, draw.exponent = name, lambda smoothness, dim: 0.75
    return draw


@pytest.mark.slow
def test_python_api_after_jax_with_large_small_and_oddly_named_classes(cli, tmp_path):
    assert jax.numpy.ones(3).sum() == 3
    names = {"=1+<script>$_^$|": 100, "small": 0.01}
    targets = [scaled(factor, name) for name, factor in names.items()]
    with pytest.warns(Notice, match="times the unit ball"):
        results = pacjax.run("rate", out=tmp_path, jobs=1, target=targets, **SMALL)
    assert isinstance(results.figures["rate"], Figure)
    assert results.tables["slopes"]["theory"].tolist() == [-0.75, -0.75]
    assert results.cells["converged"].all()
    relative = results.cells["risk"] / results.cells["target"].map(names) ** 2
    assert np.all((relative > 1e-5) & (relative < 0.02))
    for page in ("report.html", "README.md"):
        assert not re.search(r"(?<!\\)<script>", (tmp_path / page).read_text().split("To rerun")[0])
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert ",=1+" not in (tmp_path / "rate/cells.csv").read_text()
    assert r"\$\_\textasciicircum{}" in (tmp_path / "rate/slopes.tex").read_text()
    pd.testing.assert_frame_equal(pacjax.load("rate", tmp_path).claims, results.claims)
    assert "was passed from Python" in cli("verify", "--out", tmp_path, status=1)


def test_a_class_from_a_module_is_planned_like_one_from_a_file(tmp_path, monkeypatch):
    (tmp_path / "my_classes.py").write_text(CLASSES)
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="ignore"):
        plan = make_plan(
            find(["rate"])[0], "quick", 0, {**SMALL, "target": "my_classes:kinks"}, tmp_path
        )
    assert [cell.settings["target"].name for cell in plan.cells] == ["my_classes:kinks"] * 4
