"""What a newcomer waits for, with nothing compiled: this checkout beside release 0.1.0.

The release is taken from git's history, and runs on the same installed libraries.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.setting import seconds

RELEASE = "162b77f"
_ROOT = Path(__file__).parent.parent
_FITS = """
import time
begun = time.perf_counter()
import numpy as np, psutil
from pacjax import GibbsRegressor

def fit(rows):
    x = np.linspace(0, 10, rows)[:, None]
    GibbsRegressor().fit(x, np.sin(x[:, 0]) + np.random.default_rng(0).normal(0, 0.2, rows))
    return np.array([time.perf_counter(), psutil.Process().memory_info().rss / 1e6])

imported = time.perf_counter()
first = fit(200)
more = ([fit(rows) for rows in (201, 202)][-1] - first) / 2
print(first[0] - imported, first[0] - begun, *more)
"""
_MEASURES = [
    "the README's first fit, s",
    "the same with its imports, s",
    "a fit on one more row, s",
    "what that fit keeps, MB",
    "pacjax run rate --profile smoke, s",
]


def _cold(code: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments: str) -> str:
            environment = {**os.environ, "PYTHONPATH": str(code), "PACJAX_CACHE": "off"}
            command = [sys.executable, *arguments]
            return subprocess.run(
                command, cwd=folder, env=environment, check=True, capture_output=True, text=True
            ).stdout

        smoke = "-m", "pacjax", "run", "rate", "--profile", "smoke"
        return [*map(float, python("-c", _FITS).split()), seconds(lambda: python(*smoke))]


def measure() -> dict[str, pd.DataFrame]:
    """The lesser of two runs of each, taken in turn."""
    with tempfile.TemporaryDirectory() as name:
        old, new = Path(name, "old"), Path(name, "new")
        archive = ["git", "archive", f"--output={old}.tar", RELEASE, "pacjax", "experiments"]
        subprocess.run(archive, cwd=_ROOT, check=True)
        shutil.unpack_archive(f"{old}.tar", old)
        for package in ("pacjax", "experiments"):
            shutil.copytree(_ROOT / package, new / package)
        for code in (old, new):
            (code / "experiments").rename(code / "pacjax_experiments")
        before, now = np.min([[_cold(old), _cold(new)] for _ in range(2)], axis=0)
    columns = {"measure": _MEASURES, "release 0.1.0": before, "now": now, "ratio": now / before}
    return {"cold": pd.DataFrame(columns)}
