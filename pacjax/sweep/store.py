"""Finished cells on disk: an append-only file of JSON lines for each task."""

import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pacjax.errors import Notice
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, plain
from pacjax.sweep.reads import Disk

Record = dict[str, Any]
_WORKERS = "computed-by"


def make_record(cell: Cell, outcome: dict[str, Any]) -> Record:
    """`outcome` holds `seconds`, and either `result` or `error`."""
    settings = {name: value for name, value in plain(cell.settings).items() if value is not None}
    header = {"id": cell.id, "revision": cell.task.revision, "seed": cell.seed}
    return {**header, "settings": settings, **outcome}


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
        records, disk = files.read_lines(self.path(task))[0], Disk()
        return [r for r in records if key.items() <= r.items() and disk.still_has(r["reads"])]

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
        """Store what a worker sent. Its description is stored once, and the cell names it."""
        if worker := outcome.get("worker"):
            if worker["id"] not in self._described:
                self.add(_WORKERS, [worker])
                self._described.add(worker["id"])
            outcome = {**outcome, "worker": worker["id"]}
        self.add(cell.task.name, [make_record(cell, outcome)])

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
        wanted, disk = {cell.id: cell for cell in cells}, Disk()

        def stands(record: Record) -> bool:
            return "result" in record and disk.still_has(record.get("reads", {}))

        for task in sorted({cell.task.name for cell in cells}):
            for record in self.read(task).values():
                if stands(record):
                    wanted.pop(record["id"], None)
            for path in self.siblings(task) if wanted else []:
                theirs = _by_id(files.read_lines(path)[0]).values()
                found = [r for r in theirs if r["id"] in wanted and stands(r)]
                for record in found:
                    del wanted[record["id"]]
                if found and borrow:
                    self.add(task, found)
        return list(wanted.values())
