"""Turn a request into cells, refusing a bad one before any long work."""

import itertools
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from pacjax.errors import UsageError, check_count, unknown_name
from pacjax.study.catalogue import Experiment, experiments
from pacjax.study.config import read_config
from pacjax.study.settings import Settings
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, plain
from pacjax.sweep.progress import duration
from pacjax.sweep.store import Store
from pacjax.targets.classes import TargetClass
from pacjax.targets.drawing import survey

MAX_CELLS = 100_000
WORKER_MEGABYTES = 700  # The libraries and a few compiled shapes.
_COMPILE_SECONDS = 3.0
_FINGERPRINTS = "fingerprints"


@dataclass(frozen=True)
class Plan:
    """One call of one experiment. `fingerprints` are those of user classes not yet stored."""

    experiment: Experiment
    profile: str
    seed: int
    blocks: list[Settings]
    overridden: list[str]
    cells: list[Cell]
    store: Store
    fingerprints: list[dict[str, Any]]

    @property
    def megabytes(self) -> float:
        """What a worker needs for the largest cell."""
        return WORKER_MEGABYTES + max(cell.cost.megabytes for cell in self.cells)

    def save_fingerprints(self) -> None:
        """Store them before any cell that depends on them."""
        if self.fingerprints:
            self.store.add(_FINGERPRINTS, self.fingerprints)

    def check_memory(self, jobs: int) -> None:
        """Refuse local workers that would not fit in this machine."""
        needed = min(jobs, len(self.cells)) * self.megabytes
        if needed > (total := psutil.virtual_memory().total / 1e6):
            raise UsageError(
                f"{jobs} workers would need {needed:.0f} MB, beyond this machine's {total:.0f} MB. "
                "Use fewer with --jobs, or smaller cells."
            )

    def forecast(self, jobs: int) -> str:
        """What `--dry-run` prints."""
        missing = self.store.missing(self.cells, borrow=False)
        stored = len({cell.id for cell in self.cells}) - len(missing)
        seconds = sum(cell.cost.seconds for cell in missing)
        seconds += _COMPILE_SECONDS * len({cell.cost.shape for cell in missing})
        return (
            f"{self.experiment.name}: {stored} cells stored, {len(missing)} missing; time about "
            f"{duration(seconds / jobs)} on {jobs} worker(s), memory about "
            f"{self.megabytes:.0f} MB each"
        )


class _Versions:
    """Tells apart the versions of a user's class by its values, which are compared, not hashed."""

    def __init__(self, store: Store) -> None:
        self.own = files.read_lines(store.path(_FINGERPRINTS))[0]
        self.others = [r for p in store.siblings(_FINGERPRINTS) for r in files.read_lines(p)[0]]
        self.new: list[dict[str, Any]] = []
        self.seen: dict[tuple[TargetClass, float, int], str] = {}

    def of_cell(self, cell: Cell) -> str:
        targets = [value for value in cell.settings.values() if isinstance(value, TargetClass)]
        smoothness, dim = cell.settings.get("smoothness", 1.0), cell.settings.get("dim", 1)
        for target in targets:
            if (target, smoothness, dim) not in self.seen:
                self.seen[target, smoothness, dim] = self._of_class(target, smoothness, dim)
        return ",".join(self.seen[target, smoothness, dim] for target in targets)

    def _of_class(self, target: TargetClass, smoothness: float, dim: int) -> str:
        if target.revision is not None:
            return str(target.revision)
        values = survey(target, smoothness, dim).ravel()
        key = {"target": target.name, "smoothness": smoothness, "dim": dim}
        for record in [*self.own, *self.others]:
            alike = key.items() <= record.items() and len(record["values"]) == len(values)
            if alike and np.max(np.abs(values - record["values"])) <= 1e-9 * np.max(np.abs(values)):
                break
        else:
            record = {**key, "version": uuid.uuid4().hex[:12], "values": values.tolist()}
        if record not in self.own:
            self.own.append(record)
            self.new.append(record)
        return str(record["version"])


def make_plan(
    experiment: Experiment, profile: str, seed: int, overrides: Mapping[str, Any], out: Path
) -> Plan:
    """Resolve the settings and list the cells. Nothing is written."""
    check_count("seed", seed, least=0)
    blocks = experiment.resolve(profile, overrides)
    for name, value in vars(blocks[0]).items():
        classes = (
            [v for v in value if isinstance(v, TargetClass)] if isinstance(value, list) else []
        )
        if len({target.name for target in classes}) < len(classes):
            raise UsageError(f"Two classes in {name}={plain(value)} share a name. Rename one.")
    every = itertools.chain.from_iterable(map(experiment.module.cells, blocks))
    listed = list(itertools.islice(every, MAX_CELLS + 1))
    if not 0 < len(listed) <= MAX_CELLS:
        raise UsageError(
            f"{experiment.name} would have {'too many' if listed else 'no'} cells; the limit is "
            f"{MAX_CELLS}. Change the number of replicates or the grid."
        )
    store = Store(out, experiment.name)
    versions = _Versions(store)
    cells = [replace(cell, seed=int(seed), version=versions.of_cell(cell)) for cell in listed]
    unique = {(cell.id, repr(plain(cell.labels))): cell for cell in cells}
    overridden = sorted(name for name, value in overrides.items() if value is not None)
    return Plan(
        experiment, profile, int(seed), blocks, overridden, [*unique.values()], store, versions.new
    )


def make_plans(
    chosen: Sequence[Experiment],
    profile: str | None,
    seed: int | None,
    overrides: Mapping[str, Any],
    config: Path | None,
    out: Path,
) -> list[Plan]:
    """Plan several experiments. A setting goes to those that have it; the caller beats the file."""
    stored = read_config(config) if config else {}
    tables = {name: stored.pop(name) for name in list(stored) if isinstance(stored[name], dict)}
    for name in tables:
        if name not in experiments():
            raise unknown_name("experiment", name, experiments())
    file_profile, file_seed = stored.pop("profile", "quick"), stored.pop("seed", 0)
    known = {name for experiment in chosen for name in experiment.settings}
    for name in [*stored, *overrides]:
        if name not in known:
            raise unknown_name("setting", name, known)

    def own(values: Mapping[str, Any], experiment: Experiment) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name in experiment.settings}

    return [
        make_plan(
            each,
            file_profile if profile is None else profile,
            file_seed if seed is None else seed,
            {**own(stored, each), **tables.get(each.name, {}), **own(overrides, each)},
            out,
        )
        for each in chosen
    ]
