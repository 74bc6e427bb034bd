"""What a newcomer waits for, with nothing compiled."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd

from benchmarks.setting import seconds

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
_CORE = """
import time, jax, numpy as np
from pacjax import core
x, begun = np.linspace(-1, 1, 200), time.perf_counter()
posterior = core.GibbsPosterior(x, np.sin(3 * x), **core.theorem(200, 1, 1, 0.1))
core.sample(jax.random.key(0), posterior).predict(x).block_until_ready()
print(time.perf_counter() - begun)
"""
_MEASURES = [
    "a first call of core.sample and predict, s",
    "a first fit of GibbsRegressor(), s",
    "the same with its imports, s",
    "a fit on one more row, s",
    "what that fit keeps, MB",
    "pacjax run rate --profile smoke, s",
]


def _cold() -> list[float]:
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments: str) -> str:
            environment = {**os.environ, "PACJAX_CACHE": "off"}
            command = [sys.executable, *arguments]
            return subprocess.run(
                command, cwd=folder, env=environment, check=True, capture_output=True, text=True
            ).stdout

        smoke = "-m", "pacjax", "run", "rate", "--profile", "smoke"
        printed = python("-c", _CORE) + python("-c", _FITS)
        return [*map(float, printed.split()), seconds(lambda: python(*smoke))]


def measure() -> dict[str, pd.DataFrame]:
    """The lesser of two runs."""
    values = np.min([_cold(), _cold()], axis=0)
    return {"cold": pd.DataFrame({"measure": _MEASURES, "value": values})}
