"""Notice when a user has edited a part or a task, so that its cells are computed again.

A part is known by its fingerprint, and by its values in a trial run, which are compared and not
hashed. Those also show a change in what no fingerprint holds, such as an environment variable.
"""

import sys
import uuid
import warnings
from dataclasses import replace
from numbers import Number
from typing import Any

from pacjax.errors import Notice
from pacjax.plugins.catalogue import KINDS
from pacjax.plugins.fingerprint import fingerprint
from pacjax.plugins.part import Part
from pacjax.plugins.shipping import Frozen, ship
from pacjax.simulation.stored import is_versioned
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, Task, plain
from pacjax.sweep.checking import differing
from pacjax.sweep.running import Workers
from pacjax.sweep.store import Store

_FINGERPRINTS = "fingerprints"
_AGREEMENT = 1e-9  # Of the largest value.


def _survey(seeds: Any, part: Part, situation: Any) -> dict[str, Any]:
    return {"values": part.survey(**situation)}


def _alike(values: Any, others: Any) -> bool:
    return not differing({"values": values}, {"values": others}, _AGREEMENT)


class Versions:
    """The fingerprints under an output folder, and those that a plan adds."""

    def __init__(self, store: Store) -> None:
        self._store, self._own = store, files.read_lines(store.path(_FINGERPRINTS))[0]
        self._others = [r for p in store.siblings(_FINGERPRINTS) for r in files.read_lines(p)[0]]
        self._new: list[dict[str, Any]] = []
        self._seen: dict[tuple, str] = {}
        self._tasks: dict[int, tuple[Any, Frozen | None]] = {}
        self._first: dict[Part, tuple[dict[str, Any], Any] | None] = {}  # Each part's first survey.

    def stamp(self, cell: Cell) -> Cell:
        """The cell with its parts' versions, and marked with the kinds that a user wrote.

        This is where each user's part is first run, and so where a faulty one is refused.
        """
        parts = [value for value in cell.settings.values() if isinstance(value, Part)]
        yours = " ".join(part.KIND for part in parts if part.is_users)
        versions = [self._of_part(part, cell) for part in parts if is_versioned(part)]
        code, task = [part.source.token for part in parts if part.is_users], cell.task
        if frozen := self._users_function(task.function):
            # Objects among the settings are stored by their names alone.
            simple = Part | str | Number | None
            objects = [each for each in cell.settings.values() if not isinstance(each, simple)]
            versions += [frozen.fingerprint, *map(fingerprint, objects)]
            code.append(frozen.token)
            task = replace(task, function=frozen)
        labels = {**cell.labels, "yours": yours} if yours else cell.labels
        return replace(
            cell, task=task, labels=labels, version=",".join(versions), users_code=(*code,)
        )

    def _users_function(self, function: Any) -> Frozen | None:
        """None for a task that its revision alone identifies, so that published cells stand."""
        if id(function) not in self._tasks:
            package, _, rest = str(getattr(function, "__module__", "")).partition(".")
            published = getattr(sys.modules.get(package), "PUBLISHED", ())
            ours = package == "pacjax" or rest.partition(".")[0] in published
            self._tasks[id(function)] = function, None if ours else ship(function, "task")[1]
        return self._tasks[id(function)][1]

    def save(self) -> None:
        """Store the new fingerprints, before any cell that depends on them."""
        if self._new:
            self._store.add(_FINGERPRINTS, self._new)

    def trusts(self, workers: Workers) -> bool:
        """Whether they give the user's parts the values that this process gave them."""
        task = Task("survey", 1, _survey)
        own = {part: first for part, first in self._first.items() if first}
        cells = [Cell(task, {"part": part, "situation": own[part][0]}) for part in own]
        return all(
            _alike(own[cell.settings["part"]][1], outcome.get("result", {}).get("values", ()))
            for cell, outcome in list(workers.compute(cells))
        )

    def _of_part(self, part: Part, cell: Cell) -> str:
        if not part.is_users:
            return str(part.revision)
        situation = {
            name: cell.settings.get(name) or usual for name, usual in part.PROBE_SETTINGS.items()
        }
        if (key := (part, *situation.values())) not in self._seen:
            self._seen[key] = self._look_up(part, situation)
        return self._seen[key]

    def _look_up(self, part: Part, situation: dict[str, Any]) -> str:
        values = part.survey(**situation)
        if part not in self._first and not _alike(values, part.survey(**situation)):
            self._first[part] = None
            warnings.warn(
                f"The {KINDS[part.KIND].noun} {part.name!r} gave other values when it was called "
                "again in the same way. Take all randomness from rng, or else its results cannot "
                "be repeated and its cells are computed again on every run.",
                Notice,
                stacklevel=2,
            )
        self._first.setdefault(part, (situation, values))
        key = {**plain(situation), part.KIND: part.name, "code": part.source.fingerprint}
        for record in [*self._own, *self._others]:
            if key.items() <= record.items() and _alike(values, record["values"]):
                break
        else:
            record = {**key, "version": uuid.uuid4().hex[:12], "values": values.tolist()}
        if record not in self._own:
            self._own.append(record)
            self._new.append(record)
        return str(record["version"])
