"""The record of an experiment's latest call: its settings, and which stored cells it used."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pandas as pd

from pacjax.errors import StoreError, UsageError
from pacjax.plugins.part import Part
from pacjax.study import commands
from pacjax.study.catalogue import experiments
from pacjax.study.plans import Plan
from pacjax.study.settings import as_list
from pacjax.sweep import files, machine
from pacjax.sweep.cells import Cell, plain
from pacjax.sweep.progress import say
from pacjax.sweep.store import Store

OUTPUTS = "store/outputs.txt"
_RESERVED = ("task", "seconds", "error", "warnings")  # Columns that a cell cannot take over.


def _merged(blocks: list[dict[str, Any]]) -> dict[str, Any]:
    """Lists are joined over the blocks; of other values the first block's stands."""
    merged = dict(blocks[0])
    for block in blocks[1:]:
        for name, value in block.items():
            if isinstance(value, list) and isinstance(merged[name], list):
                merged[name] = merged[name] + [item for item in value if item not in merged[name]]
    return merged


def _read(path: Path) -> dict[str, Any] | None:
    return files.parse(files.read_bytes(path), path)


def is_finished(out: Path, name: str) -> bool:
    """Whether a call of the experiment has run to its end under `out`."""
    return (out / name / "run.json").exists()


def locked(out: Path, name: str) -> AbstractContextManager[None]:
    """Keeps an experiment's record, tables and figures in step while other calls share them."""
    return files.locked(out / name / "store" / "outputs")


def read_outputs(folder: Path) -> list[str]:
    """The tables and figures that the latest call wrote."""
    return files.read_bytes(folder / OUTPUTS).decode(errors="replace").splitlines()


def check_format(folder: Path) -> None:
    """Refuse to write into the results of a later release, or over a run.json of the user's."""
    if not _read(path := folder / "run.json") and path.exists() and not (folder / "store").exists():
        files.refuse_to_replace(path)
    _read(folder / "store" / "latest.json")


def group_cells(cells: list[Cell]) -> list[dict[str, Any]]:
    """The ids of the cells, in runs that share a task and labels."""
    groups: list[dict[str, Any]] = []
    for cell in cells:
        head = {"task": cell.task.name, "labels": plain(cell.labels)}
        if not groups or not head.items() <= groups[-1].items():
            groups.append({**head, "ids": []})
        groups[-1]["ids"].append(cell.id)
    return groups


def _sources(plan: Plan) -> dict[str, str | None]:
    """Where the user's parts came from, if their names do not say."""
    items = [item for value in plan.overrides.values() for item in as_list(value)]
    parts = [item for item in items if isinstance(item, Part) and item.is_users]
    return {part.name: part.spec for part in parts if part.spec != part.name}


def _call(plan: Plan) -> dict[str, Any]:
    blocks = [plain(vars(block)) for block in plan.blocks]
    call = {
        "format": files.FORMAT,
        "experiment": plan.experiment.name,
        "profile": plan.profile,
        "seed": plan.seed,
        "overrides": plain(plan.overrides),
        "settings": _merged(blocks),
        "blocks": [{k: v for k, v in b.items() if any(o[k] != v for o in blocks)} for b in blocks],
    }
    if not plan.overrides and (commit := plan.experiment.frozen_at(plan.profile, plan.seed)):
        call["frozen"] = commit
    return call | ({"sources": sources} if (sources := _sources(plan)) else {})


def announce_replacement(plan: Plan) -> None:
    """Say so if the folder holds the tables and figures of another call."""
    before = _read(plan.store.folder.parent / "run.json") or {}
    latest = _read(plan.store.folder / "latest.json") or {}
    earlier = {key for group in latest.get("groups", []) for key in group["ids"]}
    if "settings" not in before or earlier == {cell.id for cell in plan.cells}:
        return
    old, new = (commands.rerun(plan.experiment, r, plan.store.root) for r in (before, _call(plan)))
    say(
        f"{plan.name}: this call replaces the tables and figures in {plan.store.folder.parent}. "
        f"The earlier run's cells stay, and {old} brings its tables and figures back"
        f"{', with the code and the parts that it had' if old == new else ''}. "
        "To keep both, give each an output folder of its own."
    )


def write_record(plan: Plan, computed: int) -> None:
    """Record the call. One that repeats the last and computed nothing changes no file."""
    path, call = plan.store.folder.parent / "run.json", _call(plan)
    environment = machine.environment()
    if not computed and (before := _read(path)):
        environment = {key: before.get(key, value) for key, value in environment.items()}
    if workers := plan.store.workers(plan.cells):
        environment["workers"] = workers
    lines = ",\n".join(
        json.dumps(group, separators=(",", ":")) for group in group_cells(plan.cells)
    )
    latest = f'{{"format":{files.FORMAT},"groups":[\n{lines}\n]}}\n'
    files.write_file(plan.store.folder / "latest.json", latest)
    files.write_file(path, json.dumps({**call, **environment}, indent=1) + "\n")


def _repeat(out: Path, name: str) -> str:
    """The latest call of `name`, as far as it is known."""
    run = _read(out / name / "run.json")
    if name in experiments() and run and "settings" in run:
        return commands.rerun(experiments()[name], run, out)
    return "the call that made it"


def _required(out: Path, name: str, file: str, key: str) -> dict[str, Any]:
    if not (path := out / name / file).exists():
        raise UsageError(
            f"There is no finished run of {name} here: {path} is missing. "
            f"Run {commands.command('run', name, out=out)}, or name another folder."
        )
    document = _read(path)
    if document is None or key not in document:
        raise StoreError(
            f"{path} is truncated or damaged. The cells are kept apart from it: repeat "
            f"{_repeat(out, name)}, which rewrites it and reuses them."
        )
    return document


def read_run(out: Path, name: str) -> dict[str, Any]:
    """The content of run.json."""
    return _required(out, name, "run.json", "settings")


def read_cells(out: Path, name: str) -> pd.DataFrame:
    """One row a cell of the latest call: labels, settings, results. Needs no experiment code."""
    groups = _required(out, name, "store/latest.json", "groups")["groups"]
    return tabulate(name, Store(out, name), groups)


def tabulate(name: str, store: Store, groups: list[dict[str, Any]]) -> pd.DataFrame:
    """One row for each cell of `group_cells`, from the store."""
    stored = {task: store.read(task) for task in {group["task"] for group in groups}}
    wanted = [(group, key) for group in groups for key in group["ids"]]
    if absent := sum(key not in stored[group["task"]] for group, key in wanted):
        raise StoreError(
            f"{absent} of the {len(wanted)} cells of {name} are missing from {store.folder}: "
            f"a file was truncated or removed. Repeat {_repeat(store.root, name)} to compute them."
        )
    rows = []
    for group, key in wanted:
        record = stored[group["task"]][key]
        outcome = {"seconds": record["seconds"], "error": record.get("error", "")}
        outcome |= {"warnings": " | ".join(record["warnings"])} if "warnings" in record else {}
        given = {**group["labels"], **record["settings"]}
        given = {f"{k}_setting" if k in _RESERVED else k: value for k, value in given.items()}
        result = record.get("result", {}).items()
        result = {f"{k}_result" if k in given or k in _RESERVED else k: v for k, v in result}
        rows.append({"task": group["task"], **given, **result, **outcome})
    table = pd.DataFrame(rows)
    if "converged" in table:  # Cells that do not sample have nothing to converge, unless they fail.
        table["converged"] = table["converged"].ne(False) & table["error"].eq("")
    return table[[*table.columns.drop(["seconds", "error"]), "seconds", "error"]]


def troubles(cells: pd.DataFrame) -> Iterator[str]:
    """A line for each of the commonest errors, and then of the commonest warnings."""
    for column, verb in (("error", "failed"), ("warnings", "warned")):
        own = cells.reindex(columns=[column])[column].replace("", None).value_counts().head(5)
        yield from (f"{count} cell(s) {verb}: {reason}" for reason, count in own.items())
