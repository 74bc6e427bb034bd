"""What `--dry-run` forecasts for each quick profile, beside what it takes with nothing compiled."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from pacjax.study.catalogue import experiments
from pacjax.study.forecasts import call_seconds
from pacjax.study.plans import make_plan

FOLDER = Path("runs/benchmark/quick")


def _taken(name: str) -> float:
    """CPU seconds of the command and its one worker. They are kept, so that the part resumes."""
    if not (kept := FOLDER / name / "seconds").exists():
        shutil.rmtree(kept.parent, ignore_errors=True)
        command = [sys.executable, "-m", "pacjax", "run", name, "--jobs", "1", "--out"]
        environment, before = {**os.environ, "PACJAX_CACHE": "off"}, os.times()
        subprocess.run([*command, kept.parent], env=environment, check=True, capture_output=True)
        kept.write_text(str(sum(os.times()[2:4]) - sum(before[2:4])), encoding="utf-8")
    return float(kept.read_text(encoding="utf-8"))


def measure() -> dict[str, pd.DataFrame]:
    """One row an experiment."""
    taken, rows = {name: _taken(name) for name in experiments()}, []
    with tempfile.TemporaryDirectory() as empty:
        for name, each in experiments().items():
            plan = make_plan(each, "quick", each.seed("quick"), {}, Path(empty))
            forecast = call_seconds(plan.missing(), jobs=1)
            rows.append((name, forecast, taken[name], forecast / taken[name]))
    return {
        "forecasts": pd.DataFrame(rows, columns=["experiment", "forecast, s", "taken, s", "ratio"])
    }
