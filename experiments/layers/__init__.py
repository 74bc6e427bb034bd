"""What depth adds to the aggregate, on compositions and on a plain Sobolev class."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacjax.errors import check_count
from pacjax.model.deep import Architecture
from pacjax.report.curves import compare_methods, ticks_at
from pacjax.sampling.deep_chains import Length, gradient_seconds
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task
from pacjax.sweep.replicates import run_replicate
from pacjax.targets.sobolev import MAX_DIM
from pacjax_experiments.layers import claims
from pacjax_experiments.layers.methods import DEPTHS, layer_sizes, risk


def _compute(seeds: Seeds, n: int, replicate: int, **params: Any) -> Result:
    """The row that `pacjax.simulate` gives with the run's seed."""
    return run_replicate(risk, n, seeds.seed, replicate, **params)


# Rounding differs between processors, and sends a chain along another path.
TASK = Task("layers", revision=2, function=_compute, verify={"risk": 0.2})


def cells(settings: Settings) -> Iterator[Cell]:
    """Each network but the control is also run for a quarter of the iterations."""
    grid = settings.target, settings.dim, settings.method, settings.n, range(settings.replicates)
    for target, dim, method, n, replicate in itertools.product(*grid):
        asked = {"target": target, "dim": dim, "method": method, "n": n, "replicate": replicate}
        if target == "sobolev":
            check_count("dim, for the Sobolev class,", dim, most=MAX_DIM)
        if method not in DEPTHS:
            seconds = 2 + (n / 500) ** 2 * (method == "process")
            yield Cell(TASK, asked, {"short": False}, Cost(seconds, 5e-5 * n * (n + 2000)))
            continue
        sizes = layer_sizes(n, dim, DEPTHS[method])
        for short in (False,) if method == "fixed" else (False, True):
            iterations = settings.iterations // (4 if short else 1)
            seconds = Length(2, 0, iterations).gradients * gradient_seconds(
                Architecture(sizes, ()), n
            )
            labels = {"short": short, "estimator": "network"}
            cost = Cost(seconds, 50, f"{method} {dim} {n}")
            yield Cell(TASK, asked | {"iterations": iterations}, labels, cost)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The claims, the curves, and what each step in depth gains."""
    order = table["method"].map(list(claims.METHODS).index)
    table = table.assign(order=order).sort_values(["target", "dim", "order"], kind="stable")
    table["panel"] = list(map(claims.title, table["target"], table["dim"]))
    full = table[~table["short"]].replace({"method": claims.METHODS})
    figure = compare_methods(full, ylabel="mean squared error")
    for panel in figure.axes:
        ticks_at(panel, full["n"])
    tables = {"slopes": claims.slopes(table), "gains": claims.gains(table)}
    return Findings(list(claims.judge(table)), {"risks": figure}, tables)
