"""Check that stored results are what the code gives today."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from pacjax.study import records
from pacjax.study.catalogue import Experiment
from pacjax.study.commands import from_python, overrides_of
from pacjax.study.plans import make_plan
from pacjax.sweep.cells import Cell
from pacjax.sweep.running import Workers
from pacjax.sweep.store import Record

SAMPLE = 3  # Cells of each task and estimator.
_SLOW_SECONDS = 0.5  # Of cells that take longer, one is enough.
STANDARD_ERRORS = 6.0  # Wide, because each error is itself estimated from a few batches.
_ROUNDING = 1e-12  # Of the largest entry of a result.


def _cheap_sample(cells: list[Cell], stored: dict[str, Record]) -> list[Cell]:
    """A few cells of the cheapest shape, so that one compilation serves them."""
    shapes = defaultdict(list)
    for cell in cells:
        if stored[cell.id]["result"].get("converged", True):
            shapes[cell.cost.shape].append(cell)
    if not shapes:
        return cells[:1]
    group = min(shapes.values(), key=lambda g: median(stored[c.id]["seconds"] for c in g))
    ordered = sorted(group, key=lambda cell: stored[cell.id]["seconds"])
    cheaper = ordered[: max(SAMPLE, len(ordered) // 2)]
    slow = stored[cheaper[0].id]["seconds"] > _SLOW_SECONDS
    return cheaper[:1] if slow else cheaper[:: math.ceil(len(cheaper) / SAMPLE)]


def differences(cell: Cell, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    """The results that differ by more than the task allows."""
    for name, allowed in cell.task.verify.items():
        if name not in old:  # A task may gain a result.
            continue
        before, after = (np.asarray(each.get(name, np.nan), dtype=float) for each in (old, new))
        if isinstance(allowed, str):
            both = [np.asarray(each.get(allowed, 0.0), dtype=float) for each in (old, new)]
            errors = np.nan_to_num(np.hypot(*both))
            limit = STANDARD_ERRORS * errors + 1e-6 * np.abs(before)
        else:
            relative, absolute = allowed if isinstance(allowed, tuple) else (allowed, 0.0)
            largest = np.abs(before[~np.isnan(before)]).max(initial=0)
            limit = relative * np.abs(before) + absolute + _ROUNDING * largest
        same = before.shape == after.shape and np.all(
            (np.abs(after - before) <= limit) | (np.isnan(before) & np.isnan(after))
        )
        if not same:
            yield f"cell {cell.id}: {name} was {old.get(name)}, is now {new.get(name)}"[:200]


def verify(experiment: Experiment, out: Path, workers: Workers) -> tuple[int, list[str]]:
    """Recompute a sample of cells. Returns how many, and what no longer agrees."""
    run = records.read_run(out, experiment.name)
    if objects := from_python(run):
        return 0, [f"{objects[0]} was passed from Python. To verify it, run it as FILE.py:NAME"]
    plan = make_plan(experiment, run["profile"], run["seed"], overrides_of(experiment, run), out)
    tasks = {cell.task.name for cell in plan.cells}
    stored = {key: r for task in tasks for key, r in plan.store.read(task).items() if "result" in r}
    if absent := sum(cell.id not in stored for cell in plan.cells):
        return 0, [f"{absent} cells that the code now asks for are not stored; run it again"]
    kinds = defaultdict(list)
    for cell in plan.cells:
        kinds[cell.task.name, cell.labels.get("estimator")].append(cell)
    sample = [cell for cells in kinds.values() for cell in _cheap_sample(cells, stored)]
    problems = []
    for cell, outcome in workers.compute(sample):
        if "error" in outcome:
            problems.append(f"cell {cell.id} now fails: {outcome['error']}")
        else:
            problems += differences(cell, stored[cell.id]["result"], outcome["result"])
    return len(sample), problems
