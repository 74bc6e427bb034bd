"""Experiments written for release 0.1.0, as flat files in a package of their own, still run."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

RELEASE = Path(__file__).parent / "0.1.0"


@pytest.fixture(autouse=True)
def installed(tmp_path):
    """`python -m pacjax` finds the package and its entry point in the folder where it starts."""
    shutil.copytree(RELEASE / "plugin", tmp_path / "my_package")
    shutil.copy(RELEASE / "my_targets.py.txt", tmp_path)
    for path in list(tmp_path.rglob("*.py.txt")):
        path.rename(path.with_suffix(""))
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pacjax.experiments]\nmine = my_package\n")


def test_they_are_listed(shell):
    listed = shell("list", "sample-mean", "noisy-values")
    assert "The sample mean has risk 1/n" in listed
    assert "Shared noise level" in listed


@pytest.mark.slow
def test_the_manuals_experiment_runs(shell, tmp_path):
    assert "The slope is -1" in shell("run", "sample-mean", "--profile", "smoke", "--jobs", 1)
    cells = pd.read_csv(tmp_path / "runs/sample-mean/cells.csv")
    assert list(cells["n"]) == [10] * 3 + [100] * 3 + [1000] * 3
    assert cells["risk"][0] == pytest.approx(0.1286108217)  # Its seed is the released one.
    assert (tmp_path / "runs/sample-mean/risk.png").exists()


@pytest.mark.slow
def test_an_experiment_with_shared_settings_targets_and_blocks_runs(shell, tmp_path):
    targets = "target=sobolev,my_targets.py:kinks"
    shell("run", "noisy-values", "--profile", "full", "--set", targets, "--jobs", 1)
    cells = pd.read_csv(tmp_path / "runs/noisy-values/cells.csv")
    assert sorted(zip(cells["target"], cells["n"], cells["noise"], strict=True)) == [
        (target, n, noise)
        for target in ("my_targets.py:kinks", "sobolev")
        for n, noise in [(10, 0.5), (20, 0.5), (40, 0.0)]
    ]
    claims = pd.read_csv(tmp_path / "runs/noisy-values/claims.csv")
    assert list(claims["verdict"]) == ["consistent"]
