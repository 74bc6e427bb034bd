"""Fit every method to every split of some real tables, on all cores and resumably."""

import itertools
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

import pacjax
from pacjax.plugins.fingerprint import package_digest
from pacjax.sweep.cells import Cell, Cost, Result, Task

OURS = "GibbsRegressor()"
_USE_PACJAX = OURS, "boosting"


def _quietly(fit: Callable[..., Result], *arguments: Any, **keywords: Any) -> Result:
    with warnings.catch_warnings(action="ignore"):
        return fit(*arguments, **keywords)


def run_fits(
    fit: Callable[..., Result], digests: dict[str, str], splits: int, methods: Iterable[str]
) -> pd.DataFrame:
    """A row for each fit. `digests` has one for each table's contents.

    A change to pacjax repeats only the fits that use it. After one to a peer, delete its results.
    """
    name, code, cells = fit.__module__.rpartition(".")[2], package_digest("pacjax"), []
    task = Task(name, 1, partial(_quietly, fit))
    for data, split, method in itertools.product(digests, range(splits), methods):
        own = {"data": data, "split": split, "method": method}
        own["digest"] = digests[data] + code * (method in _USE_PACJAX)
        cells.append(Cell(task, own, {}, Cost(20, shape=data)))
    fits = pacjax.measure(cells, name, out="runs/benchmark")
    if (failed := fits.loc[fits["error"] != "", "error"]).size:
        raise SystemExit(f"{failed.size} fits failed, so no mean is given: {failed.iloc[0]}")
    return fits
