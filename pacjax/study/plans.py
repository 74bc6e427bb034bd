"""Turn a request into cells, refusing a bad one before any long work."""

import contextlib
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pacjax.errors import Notice, UsageError, check_count
from pacjax.limits import MAX_CELLS
from pacjax.plugins.catalogue import KINDS
from pacjax.study.catalogue import Experiment, experiments
from pacjax.study.config import read_config
from pacjax.study.forecasts import call_seconds, worker_megabytes
from pacjax.study.settings import Setting, Settings, check_names, written
from pacjax.study.versions import Versions
from pacjax.sweep.cells import Cell, plain
from pacjax.sweep.local import count_jobs, fit_jobs
from pacjax.sweep.progress import duration
from pacjax.sweep.store import Store


@dataclass(frozen=True)
class Work:
    """Cells that are ready to be computed into a store."""

    name: str
    cells: list[Cell]
    store: Store
    versions: Versions

    def missing(self) -> list[Cell]:
        """The cells that have yet to be computed, each once."""
        return self.store.missing(self.cells, borrow=False)

    def forecast(self, jobs: int | None) -> str:
        """What `--dry-run` prints."""
        missing = self.missing()
        stored = len({cell.id for cell in self.cells}) - len(missing)
        megabytes = worker_megabytes(missing)
        workers = fit_jobs(None, 0, megabytes) if jobs is None else count_jobs(jobs)
        try:
            fit_jobs(jobs, len(missing), megabytes)
        except UsageError as error:  # The forecast may be for a cluster.
            warnings.warn(f"On this machine, {error}", Notice, stacklevel=2)
        return (
            f"{self.name}: {stored} cells stored, {len(missing)} missing; time about "
            f"{duration(call_seconds(missing, workers))} on {workers} worker(s), memory about "
            f"{megabytes:.0f} MB each"
        )


@dataclass(frozen=True)
class Plan(Work):
    """The work of one call of one experiment, and the settings that led to it."""

    experiment: Experiment
    profile: str
    seed: int
    blocks: list[Settings]
    overrides: dict[str, Any]  # The settings that the user gave, as they were read.


def prepare(name: str, cells: Iterable[Cell], seed: int, out: Path) -> Work:
    """List the cells, check the parts in them, and give each cell its identity."""
    check_count("seed", seed, least=0)
    listed = list(itertools.islice(cells, MAX_CELLS + 1))
    if not 0 < len(listed) <= MAX_CELLS:
        raise UsageError(
            f"{name} would have {'too many' if listed else 'no'} cells; the limit is "
            f"{MAX_CELLS}. Change the number of replicates or the grid."
        )
    store = Store(out, name)
    versions = Versions(store)
    stamped = [versions.stamp(replace(cell, seed=int(seed))) for cell in listed]
    unique = {(cell.id, repr(plain(cell.labels))): cell for cell in stamped}
    return Work(name, [*unique.values()], store, versions)


def _cells(experiment: Experiment, blocks: list[Settings]) -> Iterator[Cell]:
    """If the experiment has `curve_of`, each curve comes from one block alone."""
    curve_of, owners = getattr(experiment.module, "curve_of", None), dict[Any, int]()
    for index, block in enumerate(blocks):
        for cell in experiment.module.cells(block):
            if curve_of is None or owners.setdefault(curve_of(cell), index) == index:
                yield cell


@contextlib.contextmanager
def _blaming(given: Mapping[str, Any]) -> Iterator[None]:
    """A limit is often met by a size that follows from the settings. Name those that were given."""
    shown = " ".join(f"{name}={written(value)}" for name, value in given.items())
    try:
        yield
    except UsageError as error:
        if not given or any(repr(name) in str(error) for name in re.split("[ =,]", shown)):
            raise  # It is about a part, which it names.
        raise UsageError(f"With {shown}: {error}") from error
    except ArithmeticError as error:
        if not given:
            raise
        raise UsageError(
            f"With {shown}: a size is beyond floating point. Use less extreme values."
        ) from error


def make_plan(
    experiment: Experiment, profile: str, seed: int, overrides: Mapping[str, Any], out: Path
) -> Plan:
    """Resolve the settings and list the cells. Nothing is written."""
    blocks = experiment.resolve(profile, overrides)
    given = {k: vars(blocks[0])[k] for k in sorted(overrides) if overrides[k] is not None}
    check_count("seed", seed, least=0)
    with _blaming(plain(given)):
        work = prepare(experiment.name, _cells(experiment, blocks), seed, out)
    call = experiment, profile, int(seed), blocks, given
    return Plan(work.name, work.cells, work.store, work.versions, *call)


def _reads(setting: Setting, value: Any) -> bool:
    try:
        setting.parse(value)
    except UsageError:
        return False
    return True


def _takers(name: str, value: Any, chosen: Sequence[Experiment]) -> list[Experiment]:
    """Those that have the setting. Where a part shares its name, those that can read the value."""
    having = [each for each in chosen if name in each.settings]
    if name not in KINDS or len({each.settings[name].type for each in having}) == 1:
        return having
    return [each for each in having if _reads(each.settings[name], value)] or having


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
    check_names("experiment", tables, experiments())
    file_profile, file_seed = stored.pop("profile", "quick"), stored.pop("seed", None)
    profile = file_profile if profile is None else profile
    seed = file_seed if seed is None else seed
    known = {name for experiment in chosen for name in experiment.settings}
    check_names("setting", [*stored, *overrides], known)

    def own(values: Mapping[str, Any], experiment: Experiment) -> dict[str, Any]:
        return {
            name: value
            for name, value in values.items()
            if experiment in _takers(name, value, chosen)
        }

    return [
        make_plan(
            each,
            profile,
            each.seed(profile) if seed is None else seed,
            {**own(stored, each), **tables.get(each.name, {}), **own(overrides, each)},
            out,
        )
        for each in chosen
    ]
