"""Call a plain function `(n, rng, **params)` many times in one cell, so that overhead is shared."""

import contextlib
import importlib
import json
import math
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pacjax.errors import one_line
from pacjax.plugins.fingerprint import fingerprint
from pacjax.plugins.loading import is_installed
from pacjax.plugins.shipping import Frozen, thaw
from pacjax.sweep.cells import Result, Seeds, Task

_CHANGING: set[Frozen] = set()


class Row(NamedTuple):
    """One call. `setting` is the fingerprint of its parameters."""

    setting: str
    n: float
    replicate: int


@dataclass(frozen=True)
class Batch:
    """Rows for one worker. `settings` holds the parameters of each fingerprint."""

    name: str
    trial: Frozen
    settings: Frozen
    rows: list[Row]
    folder: str | None = None
    x64: bool = False  # Whether the caller has turned on JAX's float64.

    @property
    def required_digests(self) -> dict[str, str]:
        """Of the packages that workers import for it."""
        return self.trial.required_digests


def _real(name: str, value: Any) -> float | str:
    """JSON has no NaN and no infinity, so those are spelt out."""
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"it returned {value!r:.40} as {name}. Return a real number.")
    number = math.nan if np.ma.is_masked(value) else float(array.item())
    return number if math.isfinite(number) else str(number)


def run_replicate(
    trial: Callable[..., Any], n: float, seed: int, replicate: int, /, **params: Any
) -> dict[str, float | str]:
    """The generator depends on the seed and the replicate alone, so sizes share their noise."""
    returned = trial(n, np.random.default_rng([seed, replicate]), **params)
    results = returned if isinstance(returned, Mapping) else {"error": returned}
    return {str(name): _real(repr(name), value) for name, value in results.items()}


def _failure(error: BaseException) -> str:
    own = [f for f in traceback.extract_tb(error.__traceback__) if not is_installed(f.filename)]
    where = f" (line {own[-1].lineno}, in {own[-1].name})" if own else ""
    return one_line(error) + where


def _outcome(row: Row, seed: int, trial: Callable[..., Any], settings: dict[str, Any]) -> Any:
    try:
        return run_replicate(trial, row.n, seed, row.replicate, **settings[row.setting])
    except (Exception, SystemExit) as error:
        return _failure(error)


def _outcomes(seed: int, batch: Batch) -> Result:
    """For each row, its results or the reason for its failure.

    Rows share one copy of the function and its parameters, unless a call turns out to change them.
    """
    start, frozen = time.perf_counter(), (batch.trial, batch.settings)
    if batch.trial not in _CHANGING:
        before = fingerprint(shared := tuple(map(thaw, frozen)))
        outcomes = [_outcome(row, seed, *shared) for row in batch.rows]
        if fingerprint(shared) != before:
            _CHANGING.add(batch.trial)
            start = time.perf_counter()
    if batch.trial in _CHANGING:
        copies = ([pickle.loads(each.pickled) for each in frozen] for _ in batch.rows)
        outcomes = [_outcome(r, seed, *own) for r, own in zip(batch.rows, copies, strict=True)]
    # As text, the outcomes skip the checks that a worker makes of each number of a result.
    return {"outcomes": json.dumps(outcomes), "wall": time.perf_counter() - start}


def _compute(seeds: Seeds, batch: Batch) -> Result:
    with contextlib.ExitStack() as stack:
        if batch.folder:  # For an import inside the function.
            sys.path.append(batch.folder)
            stack.callback(sys.path.remove, batch.folder)
        if batch.x64:
            stack.enter_context(importlib.import_module("jax").enable_x64(True))
        return _outcomes(seeds.seed, batch)


_compute.plain = True  # type: ignore[attr-defined]
BATCH = Task("simulate", 1, _compute)
