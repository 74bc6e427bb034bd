"""`GibbsRegressor()` on simulated tables: untidy ones, and large ones."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.setting import alone
from pacjax import GibbsRegressor, simulate
from pacjax.estimators.tabular import fit_boosting

SEED, REPLICATES, CLEAN_REPLICATES = 100, 4, 16
# The rows and the columns of each. Only the first column matters.
CASES = {
    "clean": (120, 1),
    "three outliers": (120, 1),
    "noise that grows with x": (200, 1),
    "skewed noise": (200, 1),
    "fifty idle columns": (120, 51),
    "a cosine among 300 columns": (200, 300),
}
METHODS: dict[str, dict[str, Any] | None] = {
    "default": {},
    "width=32": {"width": 32},
    'prior="cauchy"': {"prior": "cauchy"},
    "boosting": None,
}


def _table(rng: np.random.Generator, case: str, rows: int) -> tuple[np.ndarray, ...]:
    """x, the truth and y."""
    x = rng.uniform(-1, 1, (rows, CASES[case][1]))
    t, noise = x[:, 0], rng.normal(size=rows)
    truth = np.cos(np.pi * t) if "cosine" in case else np.sin(3 * t)
    noise = {
        "noise that grows with x": (0.35 + 0.3 * t) * noise,
        "skewed noise": 0.2 * (np.exp(noise) - np.exp(0.5)),
        "a cosine among 300 columns": 0.3 * noise,
    }.get(case, 0.1 * noise)
    return x, truth, truth + noise


def _scores(n: int, rng: np.random.Generator, case: str, method: str) -> dict[str, float]:
    (x, _, y), (new, truth, answers) = _table(rng, case, n), _table(rng, case, 2000)
    y[:3] += np.multiply([20, -20, 20], "outliers" in case)
    if (given := METHODS[method]) is None:
        return {"RMSE": np.mean((fit_boosting(rng, x, y, np.ones(n))(new) - truth) ** 2) ** 0.5}
    model = GibbsRegressor(**given, verbose=False).fit(x, y)
    low, high = model.predict_interval(new)
    inside = (low < answers) & (answers < high)
    return {
        "RMSE": np.mean((model.predict(new) - truth) ** 2) ** 0.5,
        "interval's width": np.median(high - low),
        "covered, first fifth of x": inside[new[:, 0] < -0.6].mean(),
        "last fifth": inside[new[:, 0] > 0.6].mean(),
    }


def _cost(rows: int) -> dict[str, Any]:
    """In a new process, so compiling is counted."""
    rng = np.random.default_rng(SEED)
    x, new = np.split(rng.uniform(-1, 1, (rows + 1000, 8)), [rows])

    def truth(u: np.ndarray) -> np.ndarray:
        return np.asarray(np.sin(3 * u[:, 0] * u[:, 1]) + u[:, 2] ** 2 + u[:, 3])

    start, y = time.process_time(), truth(x) + 0.2 * rng.normal(size=rows)
    model = GibbsRegressor(verbose=False).fit(x, y)
    status = Path("/proc/self/status").read_text()  # getrusage would give the parent's peak.
    return {
        **{"rows": rows, "CPU seconds": time.process_time() - start},
        "peak MB": int(status.partition("VmHWM:")[2].split()[0]) / 2**10,
        "RMSE": np.mean((model.predict(new) - truth(new)) ** 2) ** 0.5,
        "warned": not model.converged_,
    }


def measure() -> dict[str, pd.DataFrame]:
    """Means over data sets, on which all methods meet the same rows."""
    tables = []
    for case, (rows, _) in CASES.items():
        methods = ['prior="cauchy"', "boosting"] if "cosine" in case else ["width=32"]
        params = {"case": [case], "method": ["default", *methods]}
        replicates = CLEAN_REPLICATES if case == "clean" else REPLICATES
        with warnings.catch_warnings(action="ignore"):
            tables.append(simulate(_scores, [rows], replicates, params, SEED, "runs/benchmark"))
    means = pd.concat(tables).groupby(["case", "method"], sort=False).mean(skipna=False)
    costs = pd.DataFrame([alone(_cost, rows) for rows in (1000, 10_000, 100_000)])
    return {"untidy": means.drop(columns=["n", "replicate"]).reset_index(), "large": costs}
