"""Call a plain function `(n, rng, **params)` many times in one cell, so that overhead is shared."""

import functools
import json
import math
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pacjax.errors import one_line
from pacjax.plugins.loading import is_installed
from pacjax.plugins.shipping import Frozen, thaw
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.sweep.reads import Reads, watching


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

    @property
    def package(self) -> str | None:
        """The installed module of which a worker needs the same version."""
        return self.trial.package


def _real(name: str, value: Any) -> float | str:
    """JSON has no NaN and no infinity, so those are spelt out."""
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"it returned {value!r:.40} as {name}. Return a real number.")
    number = float(array.item())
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


@functools.lru_cache(maxsize=64)
def _reads_of(trial: Frozen) -> Reads:
    """A function may keep what it read, so later batches depend on the same files."""
    return {}


def _compute(seeds: Seeds, batch: Batch) -> Result:
    """For each row, its results or the reason for its failure."""
    trial, settings, outcomes = thaw(batch.trial), thaw(batch.settings), list[Any]()
    start = time.perf_counter()
    with watching(reads := _reads_of(batch.trial)):
        for setting, n, replicate in batch.rows:
            try:
                outcomes.append(run_replicate(trial, n, seeds.seed, replicate, **settings[setting]))
            except (Exception, SystemExit) as error:
                outcomes.append(_failure(error))
    read = {path: digest for path, digest in dict(reads).items() if digest}
    # As text, the outcomes skip the checks that a worker makes of each number of a result.
    return {"outcomes": json.dumps(outcomes), "reads": read, "wall": time.perf_counter() - start}


BATCH = Task("simulate", 1, _compute)
