"""The CPU time of a default fit, beside that of release 0.2.0 and of BART."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile

import numpy as np
import pandas as pd

from benchmarks.setting import on_one_core

RELEASE, REPEATS = "d670846", 3
_FITS = """
import time, numpy as np
from sklearn.datasets import make_friedman1
{imports}
for seed in (0, 1):
    x, y = make_friedman1(1000, 8, noise=1, random_state=seed)
    start = time.process_time()
    {fit}
    print(time.process_time() - start)
"""
_OURS = _FITS.format(imports="from pacjax import GibbsRegressor", fit="GibbsRegressor().fit(x, y)")
_BART = _FITS.format(imports="from stochtree import BARTModel", fit="BARTModel().sample(x, y)")


def _seconds(program: str, folder: str) -> list[float]:
    """A program imports the package in its folder before an installed one."""
    command, environment = [sys.executable, "-c", program], {**os.environ, "PACJAX_CACHE": "off"}
    printed = subprocess.check_output(command, cwd=folder, env=environment)
    return [*map(float, printed.split())]


def measure() -> dict[str, pd.DataFrame]:
    """The least of a few runs, taken in turn."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "pacjax"])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        runs = {"release 0.2.0": (_OURS, folder), "now": (_OURS, "."), "BART": (_BART, ".")}
        times = [[on_one_core(_seconds, *run) for run in runs.values()] for _ in range(REPEATS)]
    table = pd.DataFrame(np.min(times, axis=0).T, ["first, with compiling", "second"], list(runs))
    table["now / 0.2.0"] = table["now"] / table["release 0.2.0"]
    return {"release": table.reset_index(names="fit")}
