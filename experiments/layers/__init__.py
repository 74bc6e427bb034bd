"""What depth adds to the aggregate, on compositions and on a plain Sobolev class."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacjax.errors import check_count
from pacjax.report.curves import compare_methods, ticks_at
from pacjax.simulation import stored
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task
from pacjax.sweep.replicates import run_replicate
from pacjax.targets.sobolev import MAX_DIM
from pacjax_experiments.layers import claims
from pacjax_experiments.layers.methods import DEPTHS, risk


def _compute(seeds: Seeds, n: int, replicate: int, **params: Any) -> Result:
    """The row that `pacjax.simulate` gives with the run's seed."""
    row = run_replicate(risk, n, seeds.seed, replicate, **params)
    return row | {"converged": bool(row.get("converged", True))}


# Rounding differs between processors, and sends a chain along another path.
TASK = Task("layers", revision=3, function=_compute, verify={"risk": 0.2})


def cells(settings: Settings) -> Iterator[Cell]:
    """All methods meet the same rows."""
    grid = settings.target, settings.dim, settings.method, settings.n, range(settings.replicates)
    for target, dim, method, n, replicate in itertools.product(*grid):
        asked = {"target": target, "dim": dim, "method": method, "n": n, "replicate": replicate}
        if target == "sobolev":
            check_count("dim, for the Sobolev class,", dim, most=MAX_DIM)
        if method in DEPTHS:
            seconds = (n / 1000) ** 1.5 * (9 if method == "three" else 3)
            cost, own = Cost(seconds, 50, f"{method} {dim} {n}"), settings.iterations
            yield Cell(TASK, asked | {"iterations": own}, {"estimator": "network"}, cost)
        else:
            seconds = 2 + (n / 500) ** 2 * (method == "process")
            yield Cell(TASK, asked, {}, Cost(seconds, 5e-5 * n * (n + 2000)))


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The claims, the curves, and what each step in depth gains."""
    table = stored.layers_of(table)
    order = table["method"].map(list(claims.METHODS).index)
    table = table.assign(order=order).sort_values(["target", "dim", "order"], kind="stable")
    table["panel"] = list(map(claims.title, table["target"], table["dim"]))
    figure = compare_methods(table.replace({"method": claims.METHODS}), ylabel="mean squared error")
    for panel in figure.axes:
        ticks_at(panel, table["n"])
    tables = {"slopes": claims.slopes(table), "gains": claims.gains(table)}
    return Findings(list(claims.judge(table)), {"risks": figure}, tables)
