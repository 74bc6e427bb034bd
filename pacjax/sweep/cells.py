"""A cell is one call of a task: the unit that is stored, resumed and sent to a worker."""

import hashlib
import json
import math
import numbers
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pacjax.plugins.fingerprint import packages_of

Result = dict[str, Any]
_JSON_SCALARS = {type(None), bool, int, float}


def plain(value: Any) -> Any:
    """A setting or a result as JSON data. An object with a `name` becomes that name."""
    if type(value) in _JSON_SCALARS or isinstance(value, str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "name"):
        return str(value.name)
    raise TypeError(
        f"A cell cannot store a {type(value).__name__}. Use real numbers, text or lists."
    )


def rounded(values: Any, digits: int = 6) -> Any:
    """Keep so many significant digits, for a small store. Plus infinity becomes None."""
    if np.ndim(values):
        return [rounded(value, digits) for value in values]
    return None if values == math.inf else float(f"{values:.{digits}g}")


def _canonical(value: Any) -> Any:
    """Spell 2 and 2.0 alike, and keep a float's last digits, which vary by machine, out."""
    if isinstance(value, float):
        short = float(f"{value:.12g}")
        return int(short) if short.is_integer() else short
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    return [_canonical(item) for item in value] if isinstance(value, list) else value


def _digest(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(_canonical(plain(parts)), sort_keys=True).encode()).digest()


@dataclass(frozen=True)
class Seeds:
    """A cell's randomness, which follows from the run's seed and the cell's own settings.

    Attributes:
        seed: The run's seed.
        cell: A digest of the task's name and the cell's settings.
    """

    seed: int
    cell: bytes

    @classmethod
    def of(cls, seed: int, task: str, settings: Mapping[str, Any]) -> "Seeds":
        """The seeds that a task's function gets for the cell with these settings."""
        return cls(seed, _digest(task, settings))

    def rng(self, stream: str = "") -> np.random.Generator:
        """A generator that no other cell, and no other stream of this cell, shares."""
        return self.shared(self.cell.hex(), stream)

    def shared(self, *parts: Any) -> np.random.Generator:
        """A generator that is the same in every cell of the run that names the same `parts`."""
        return np.random.default_rng(int.from_bytes(_digest(self.seed, *parts)))


@dataclass(frozen=True)
class Task:
    """A function that computes cells, and what identifies its results.

    Attributes:
        name: What its cells are stored under. It also enters their seeds.
        revision: Raising it computes every cell again. A task of your own needs that only for a
            change outside its code, its values and the files that it opens.
        function: `(seeds, **settings) -> dict`, where `seeds` is the cell's `Seeds`.
        verify: The results that `pacjax verify` compares. Each maps to the result that holds its
            Monte Carlo standard error, to a relative tolerance, or to a pair of a relative and an
            absolute one.
    """

    name: str
    revision: int
    function: Callable[..., Result]
    verify: Mapping[str, str | float | tuple[float, float]] = field(default_factory=dict)
    required_digests: dict[str, str] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        """A task is made as its module is imported, so its files are then those in memory."""
        own = getattr(self.function, "func", self.function)
        nested = "<" in getattr(own, "__qualname__", "")  # It is sent whole.
        found = packages_of(None if nested else getattr(own, "__module__", None))
        found |= getattr(own, "required_digests", {})
        object.__setattr__(self, "required_digests", found)


@dataclass(frozen=True)
class Cost:
    """A rough forecast of what a cell needs.

    Attributes:
        seconds: Its running time, for the time left.
        megabytes: Its working memory, for the limit on memory.
        shape: A label of what it compiles. Cells are grouped by it, to compile each shape once.
    """

    seconds: float = 0.1
    megabytes: float = 0.0
    shape: str = ""


@dataclass(frozen=True)
class Cell:
    """One call of a task.

    Attributes:
        task: What to call.
        settings: Its keyword arguments, which decide the numbers and the identity. One that is None
            stays out of the identity, so a task can gain an optional one without orphaning what is
            stored.
        labels: Further columns for the table, and nothing more.
        cost: The forecast of its time and memory.
        seed: The run's seed, filled in by the runner.
        version: Tells apart objects in `settings` that have the same name. The runner fills it in.
        users_code: A token for each piece of a user's code that it runs, filled in likewise.
    """

    task: Task
    settings: Mapping[str, Any]
    labels: Mapping[str, Any] = field(default_factory=dict)
    cost: Cost = Cost()
    seed: int = 0
    version: str = ""
    users_code: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        """A digest of the task's name and revision, `settings`, `seed` and `version`.

        It depends on nothing but the cell itself: not on its place in a list.
        """
        task = self.task
        return _digest(task.name, task.revision, self.settings, self.seed, self.version).hex()[:16]

    def compute(self) -> Result:
        """Run the task here and now, and return its result without storing it."""
        seeds = Seeds.of(self.seed, self.task.name, self.settings)
        return self.task.function(seeds, **self.settings)
