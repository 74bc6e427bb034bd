"""What is committed under results/, and what earlier releases stored."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import speed

import pacjax
from pacjax.report.scoreboard import STATEMENTS
from pacjax.study.catalogue import experiments
from pacjax.sweep.files import FORMAT

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"
# The checks that fall short, which the report shows.
MISSED = {"spiky": ["inconclusive"] * 2}
EVERY = pytest.mark.parametrize("name", experiments())


def claims(name):
    return pd.read_csv(RESULTS / name / "claims.csv")


@EVERY
@pytest.mark.slow
def test_smoke_profile_runs_and_published_cells_verify(cli, tmp_path, no_png, name):
    assert "agree" in cli("verify", name, "--out", RESULTS, "--jobs", 1)
    speed.optimise(name == "langevin")  # The other smoke profiles compile for longer than they run.
    cli("run", name, "--profile", "smoke", "--jobs", 1)
    assert len(pd.read_csv(tmp_path / "runs" / name / "claims.csv")) > 0
    assert list((tmp_path / "runs" / name).glob("*.pdf"))


@EVERY
@pytest.mark.slow
def test_published_claims_follow_from_the_stored_cells(name):
    results, published = pacjax.load(name, RESULTS), claims(name)
    assert (results.run["profile"], results.run["seed"], results.run["overrides"]) == (
        "full",
        experiments()[name].seed("full"),
        {},
    )
    assert results.failed.empty
    columns = ["claim", "source", "role", "verdict", "measured", "reference"]
    pd.testing.assert_frame_equal(results.claims[columns], published[columns], check_dtype=False)
    assert set(results.figures) == set(experiments()[name].figures)
    assert "contradicted" in set(published.query("role == 'control'")["verdict"])
    assert set(published.query("role == 'erratum'")["verdict"]) <= {"contradicted"}
    assert set(results.claims.query("role == 'erratum'")["kind"]) <= {"error", "hypothesis", "typo"}
    checks = results.checks
    expected = checks["role"].map({"statement": "consistent", "control": "contradicted"})
    assert checks.loc[checks["verdict"] != expected, "verdict"].tolist() == MISSED.get(name, [])


@EVERY
def test_a_frozen_run_has_its_commits_seed_and_the_report_names_it(name):
    commit = experiments()[name].profiles.get("full", {}).get("commit")
    run = json.loads((RESULTS / name / "run.json").read_text())
    assert (run.get("frozen"), run["seed"]) == (commit, int((commit or "0")[:7], 16))
    assert commit is None or commit[:7] in (RESULTS / "report.html").read_text()


def test_every_statement_of_the_sources_has_a_verdict():
    judged = pd.concat(map(claims, experiments())).query("role != 'control'")
    assert set(STATEMENTS) <= set(judged["source"])


def test_results_stay_small():
    assert sum(path.stat().st_size for path in RESULTS.rglob("*") if path.is_file()) < 40e6


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.slow
def test_a_run_stored_in_each_format_opens_whole(cli, tmp_path, no_png, version):
    stored = ROOT / "tests/stored" / f"format-{version}"
    shutil.copytree(stored, tmp_path / "runs")
    cli("figures")
    before, after = (pd.read_csv(top / "rate/cells.csv") for top in (stored, tmp_path / "runs"))
    pd.testing.assert_frame_equal(after[before.columns], before)
