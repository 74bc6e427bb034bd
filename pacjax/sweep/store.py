"""Finished cells on disk: an append-only file of JSON lines for each task."""

import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pacjax.errors import Notice
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, plain
from pacjax.sweep.reads import unchanged

Record = dict[str, Any]
_WORKERS = "computed-by"


def _by_id(records: Iterable[Record]) -> dict[str, Record]:
    """A cell's first result stands, until one from other files follows. Else its last failure."""
    found: dict[str, Record] = {}
    for record in records:
        complete = {"id", "settings", "seconds"} <= record.keys()
        before = found.get(record["id"], {}) if complete else {}
        if complete and ("result" not in before or before.get("reads") != record.get("reads")):
            found[record["id"]] = record
    return found


class Store:
    """The cells of the experiment `name` under the output folder `root`."""

    def __init__(self, root: Path, name: str, within: str = "store") -> None:
        self.root = root
        self.folder = root / name / within
        self._described: set[str] = set()

    def path(self, task: str) -> Path:
        """The file that holds a task's cells."""
        return self.folder / f"{task}.jsonl"

    def siblings(self, task: str) -> list[Path]:
        """The same file in the other experiments' stores."""
        return sorted(set(self.root.glob(f"*/store/{task}.jsonl")) - {self.path(task)})

    def read(self, task: str) -> dict[str, Record]:
        """The task's records by cell id, failures included."""
        records, damaged = files.read_lines(self.path(task))
        if damaged:
            warnings.warn(
                f"{self.path(task)} has {len(damaged)} truncated or damaged line(s). Its other "
                f"{len(records)} cells are intact; the next run computes any that are missing.",
                Notice,
                stacklevel=2,
            )
        return _by_id(records)

    def standing(self, task: str, key: Record) -> list[Record]:
        """The records that hold `key`, and come from files that have not changed since."""
        records = files.read_lines(self.path(task))[0]
        return unchanged(r for r in records if key.items() <= r.items())

    def set_damage_aside(self, task: str) -> None:
        """Move damaged lines to a file of their own, so that they are reported once."""
        path = self.path(task)
        if not files.read_lines(path)[1]:
            return
        with files.locked(path):
            damaged, aside = files.read_lines(path)[1], path.with_suffix(".damaged")
            files.write_file(aside, files.read_bytes(aside) + b"\n".join([*damaged, b""]))
            intact = [line for line in files.read_bytes(path).splitlines() if line not in damaged]
            files.write_file(path, b"\n".join([*intact, b""]))

    def add(self, task: str, records: list[Record]) -> None:
        """Store records for good before returning."""
        files.append_lines(self.path(task), records)

    def keep(self, cell: Cell, outcome: dict[str, Any]) -> None:
        """Store what a worker sent: `seconds`, and either `result` or `error`."""
        if worker := outcome.get("worker"):  # It is described once, and its cells name it.
            if worker["id"] not in self._described:
                self.add(_WORKERS, [worker])
                self._described.add(worker["id"])
            outcome = {**outcome, "worker": worker["id"]}
        settings = {k: v for k, v in plain(cell.settings).items() if v is not None}
        header = {"id": cell.id, "revision": cell.task.revision, "seed": cell.seed}
        self.add(cell.task.name, [{**header, "settings": settings, **outcome}])

    def workers(self, cells: list[Cell]) -> list[Record]:
        """Each kind of worker that computed some of these, with its `processes` and `cells`."""
        stored = {task: self.read(task) for task in {cell.task.name for cell in cells}}
        own = {cell.id: stored[cell.task.name].get(cell.id, {}).get("worker") for cell in cells}
        counts, kinds = Counter(own.values()), dict[str, Record]()
        for path in [self.path(_WORKERS), *self.siblings(_WORKERS)]:
            for worker in files.read_lines(path)[0]:
                if count := counts.pop(worker.pop("id"), 0):
                    del worker["format"]
                    kind = kinds.setdefault(repr(worker), {"processes": 0, "cells": 0, **worker})
                    kind["processes"] += 1
                    kind["cells"] += count
        return list(kinds.values())

    def missing(self, cells: list[Cell], borrow: bool = True) -> list[Cell]:
        """The cells with no result here or in another experiment, each once.

        With `borrow`, results found elsewhere are copied, so that this folder stands alone.
        """
        wanted = {cell.id: cell for cell in cells}

        def strike_off(stored: dict[str, Record]) -> list[Record]:
            found = unchanged(r for key, r in stored.items() if key in wanted and "result" in r)
            for record in found:
                del wanted[record["id"]]
            return found

        for task in sorted({cell.task.name for cell in cells}):
            strike_off(self.read(task))
            for path in self.siblings(task) if wanted else []:
                found = strike_off(_by_id(files.read_lines(path)[0]))
                if found and borrow:
                    self.add(task, found)
        return list(wanted.values())
