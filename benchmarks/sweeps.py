"""Throughput of workers, memory over many cells, and how soon the command answers."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.setting import seconds
from pacjax.study.catalogue import find
from pacjax.study.plans import make_plan
from pacjax.sweep.cells import Cell
from pacjax.sweep.running import Workers, fill_store, open_workers
from pacjax.sweep.store import Store

_CELLS = 500


def _cells(replicates: int, seed: int, folder: Path) -> list[Cell]:
    settings = {"arms": "main", "smoothness": 1, "width": 16, "replicates": replicates}
    return make_plan(find(["rate"])[0], "quick", seed, settings, folder).cells


def _workers_megabytes() -> float:
    return max(child.memory_info().rss for child in psutil.Process().children()) / 1e6


def _timed(workers: Workers) -> tuple[float, float, float]:
    """Seconds for the cells, storing included, and a worker's memory before and after them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fill_store("compiling", _cells(100, 1, folder), Store(folder, "first"), workers)
        before, cells = _workers_megabytes(), _cells(_CELLS, 2, folder)
        taken = seconds(lambda: fill_store("timing", cells, Store(folder, "second"), workers))
        return taken, before, _workers_megabytes()


def measure() -> dict[str, pd.DataFrame]:
    """Start-up and compilation are left out of the throughput."""
    with open_workers(1, None) as workers:
        one, before, after = _timed(workers)
    with open_workers(2, None) as workers:
        two = _timed(workers)[0]
    rows = {
        "cells a second, one worker": _CELLS / one,
        "throughput of two workers over one": one / two,
        f"a worker's MB before {_CELLS} cells": before,
        f"a worker's MB after {_CELLS} cells": after,
    }
    for argument in ("--help", "list"):
        command = [sys.executable, "-m", "pacjax", argument]
        call = partial(subprocess.run, command, capture_output=True, check=True)
        rows[f"seconds for pacjax {argument}"] = seconds(call, repeats=3)
    return {"sweeps": pd.DataFrame(rows.items(), columns=["measure", "value"])}
