"""The overhead of `simulate`, and how soon `pacjax slope` answers."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from benchmarks.setting import seconds
from pacjax import simulate
from pacjax.sweep.worker import local_pool

_TRIALS, _JOBS = 10_000, 2


def _overhead(trial: Callable[[int, np.random.Generator], float]) -> list[float]:
    """At the size for which the trial takes about a millisecond."""
    size = round(1e3 / seconds(lambda: trial(10**6, np.random.default_rng(0)), repeats=3))

    def loop(count: int) -> list[float]:
        return [trial(size, np.random.default_rng([0, replicate])) for replicate in range(count)]

    with local_pool(_JOBS) as pool:
        list(pool.map(loop, [500] * _JOBS))
        bare = seconds(lambda: list(pool.map(loop, [_TRIALS // _JOBS] * _JOBS)))
    with tempfile.TemporaryDirectory() as name:
        start = seconds(lambda: simulate(trial, [size], 4, jobs=_JOBS))
        ours = seconds(lambda: simulate(trial, [size], _TRIALS, out=name, jobs=_JOBS))
    return [bare, ours, start, (ours - start) / bare]


def measure() -> dict[str, pd.DataFrame]:
    """Each trial does a fixed amount of work."""
    square = jax.jit(lambda x: x.mean() ** 2)
    trials = {
        "NumPy": lambda n, rng: float(rng.normal(size=n).mean() ** 2),
        "a jitted helper": lambda n, rng: float(square(rng.normal(size=n))),
    }
    columns = ["trial", "the bare loop, s", "simulate, s", "its start-up, s", "ratio"]
    overheads, rows = [[name, *_overhead(trial)] for name, trial in trials.items()], {}
    with tempfile.TemporaryDirectory() as name:
        for count in (200, 10**6):
            n, path = np.geomspace(10, 1e5, 20).round().repeat(count // 20), Path(name, "e.csv")
            errors = np.random.default_rng(0).chisquare(1, count) / n
            table = {"n": n, "replicate": np.arange(count) % (count // 20), "error": errors}
            pd.DataFrame(table).to_csv(path, index=False)
            command = [sys.executable, "-m", "pacjax", "slope", str(path), "--theory", "-1"]
            call = partial(subprocess.run, command, capture_output=True, check=True)
            rows[f"pacjax slope on {count} rows, s"] = seconds(call, repeats=3)
    return {
        "simulate": pd.DataFrame(overheads, columns=columns),
        "rates": pd.DataFrame(rows.items(), columns=["measure", "value"]),
    }
