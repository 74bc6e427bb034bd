"""`simulate`: run a user's function over sizes, replicates and parameters."""

import inspect
import itertools
import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Number
from pathlib import Path
from typing import Any

import pandas as pd

from pacjax.errors import Notice, UsageError, check_count, check_positive
from pacjax.limits import MAX_TRIALS
from pacjax.plugins.fingerprint import fingerprint
from pacjax.plugins.shipping import Frozen, ship
from pacjax.study.settings import as_list
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, Cost
from pacjax.sweep.identity import package_digest
from pacjax.sweep.progress import progress, say
from pacjax.sweep.reads import Disk
from pacjax.sweep.replicates import BATCH, Batch, Row
from pacjax.sweep.running import Workers, open_workers

Outcome = dict[str, Any] | str  # The results of a row, or why it failed.
_BATCH_SECONDS = 0.25
_GROWTH = 8  # Each round has this many times the rows that have been timed so far.
_HOPELESS = 24  # A function that fails this often, and never succeeds, is broken.


def _sizes(n: Any) -> list[float]:
    """Whole numbers become ints, so that 1e4 can be the length of an array."""
    sizes = list(dict.fromkeys(check_positive("n", each) for each in as_list(n)))
    if not sizes:
        raise UsageError("n is empty. Give the sizes, as in n=[100, 1000, 10000].")
    whole = all(math.isclose(size, round(size), rel_tol=1e-12) for size in sizes)
    return [round(size) for size in sizes] if whole else sizes


def _labels(values: list) -> list:
    """What the table shows of a parameter's values. Those that would look alike are numbered."""
    plain = Number | str | None
    named = [v if isinstance(v, plain) else getattr(v, "__name__", None) or repr(v) for v in values]
    named = [re.sub(r" at 0x\w+", "", v) if isinstance(v, str) else v for v in named]
    return [f"{v} #{i + 1}" if named.count(v) > 1 else v for i, v in enumerate(named)]


def _settings(params: Any) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each combination of the parameters, with its labels."""
    if not isinstance(params, Mapping):
        raise UsageError(f"params is {params!r}. Give a dict of lists, as in {{'dim': [1, 2]}}.")
    lists = []
    for name, values in params.items():
        if name in ("n", "rng", "replicate", "failure"):
            raise UsageError(f"A parameter cannot be named {name!r}. Rename it.")
        if not (distinct := list({fingerprint(v): v for v in as_list(values)}.values())):
            raise UsageError(f"The parameter {name!r} has no values. Give it at least one.")
        lists.append(list(zip(distinct, _labels(distinct), strict=True)))
    for pairs in itertools.product(*lists):
        values, labels = (
            {k: pair[i] for k, pair in zip(params, pairs, strict=True)} for i in (0, 1)
        )
        yield values, labels


def _check_arguments(name: str, signature: inspect.Signature | None, params: Iterable) -> None:
    try:
        if signature:
            signature.bind(1, None, **dict.fromkeys(params))
    except TypeError as error:
        call = ", ".join(["n", "rng", *(f"{key}=..." for key in params)])
        raise UsageError(
            f"{name} cannot be called as {name}({call}): {error}. Its first two arguments are the "
            "size and a NumPy generator, and `params` gives the others."
        ) from error


class _Kept:
    """The finished rows of one function and seed. Without a path, nothing is kept."""

    def __init__(self, path: Path | None, trial: Frozen, seed: int) -> None:
        # A trial may call pacjax, whose code can change while its version does not.
        code = {"trial": trial.fingerprint, "pacjax": package_digest("pacjax")}
        self._path, self._key = path, code | {"seed": seed}

    def read(self) -> dict[Row, Outcome]:
        """Those that the same code computed, from files that have not changed since."""
        records, disk = files.read_lines(self._path)[0] if self._path else [], Disk()
        valid = (
            r for r in records if self._key.items() <= r.items() and disk.still_has(r["reads"])
        )
        return {Row(*row[:3]): row[3] for record in valid for row in record["rows"]}

    def add(self, outcomes: dict[Row, Outcome], reads: dict[str, str]) -> None:
        """Failures are not kept, so the next call tries them again."""
        rows = [[*row, each] for row, each in outcomes.items() if not isinstance(each, str)]
        if self._path and rows:
            files.append_lines(self._path, [self._key | {"reads": reads, "rows": rows}])


def _compute(
    rows: list[Row], cell: Callable[[list[Row]], Cell], workers: Workers
) -> Iterator[tuple[dict[Row, Outcome], dict[str, Any]]]:
    """Yield the outcomes of each batch, and all that its worker sent.

    Rows go in rounds, and the time that they took so far decides how many share a batch.
    """
    done, seconds = 0, 0.0
    while done < len(rows):
        pace = seconds / done if done else math.inf
        slow = done >= _HOPELESS and pace > 4 * _BATCH_SECONDS
        now = rows[done : None if slow else done + max(_GROWTH * done, 2 * workers.jobs, _HOPELESS)]
        size = max(1, int(min(_BATCH_SECONDS / max(pace, 1e-9), len(now) / (2 * workers.jobs))))
        batches = [now[start : start + size] for start in range(0, len(now), size)]
        while batches:
            cells, batches = [cell(batch) for batch in batches], []
            for finished, outcome in workers.compute(cells):
                own = finished.settings["batch"].rows
                if result := outcome.get("result"):
                    seconds += result["wall"]
                    yield dict(zip(own, json.loads(result["outcomes"]), strict=True)), outcome
                elif len(own) > 1:  # One row killed the worker. The others must not share its fate.
                    batches += [own[: len(own) // 2], own[len(own) // 2 :]]
                else:
                    yield {own[0]: outcome["error"]}, outcome
        done += len(now)


def _table(rows: list[Row], labels: dict[str, dict], found: dict[Row, Outcome]) -> pd.DataFrame:
    given = pd.DataFrame({"n": r.n, "replicate": r.replicate, **labels[r.setting]} for r in rows)
    outcomes = [found[row] for row in rows]
    results = pd.DataFrame(
        [{} if isinstance(each, str) else each for each in outcomes], dtype=float
    )
    failures = [each if isinstance(each, str) else "" for each in outcomes]
    for reason, count in Counter(filter(None, failures)).most_common(5):
        warnings.warn(f"{count} of {len(rows)} trials failed: {reason}", Notice, stacklevel=3)
    # A result never takes the place of a setting.
    results = results.rename(columns={name: f"{name}_result" for name in [*given, "failure"]})
    table = given.join(results)
    return table.assign(failure=failures) if any(failures) else table


def simulate(
    trial: Callable[..., Any] | str,
    n: Iterable[float],
    replicates: int = 20,
    params: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Call `trial(n, rng, **params)` for every size, replicate and combination of parameters.

    Args:
        trial: A function, `FILE.py:NAME` or `module:NAME`. It returns an error, or a dict of
            numbers. Its NumPy generator `rng` depends on the seed and the replicate alone, so
            methods and sizes share their noise.
        n: The sizes. They may be steps too, such as 0.1 and 0.01.
        replicates: How many at each size.
        params: A list of values for each further argument.
        seed: The seed of the whole table.
        out: A folder that keeps finished rows. A second call computes only what is new or edited.
        jobs: The number of local workers; by default one a core. The table does not depend on it.
        scheduler: The address of a Dask scheduler, to use in place of local workers.

    Returns:
        One row a call, with the columns `n`, `replicate`, the parameters, and `error` or the keys
        of the dict. If some calls raised, their results are NaN and `failure` gives the reason.
    """
    sizes, seed = _sizes(n), check_count("seed", seed, least=0)
    replicates = check_count("replicates", replicates)
    chosen = {fingerprint(pair[0]): pair for pair in _settings({} if params is None else params)}
    if (total := len(chosen) * len(sizes) * replicates) > MAX_TRIALS:
        raise UsageError(
            f"That is {total} trials, beyond the limit of {MAX_TRIALS}. Ask for fewer."
        )
    name, frozen = ship(trial, "trial")
    _check_arguments(name, frozen.signature, params or {})
    settings = ship({key: own for key, (own, _) in chosen.items()}, "params", lambda _: True)[1]
    folder = (
        str(Path(trial.rpartition(":")[0]).resolve().parent) if isinstance(trial, str) else None
    )
    stem = re.sub(r"\W+", "-", name).strip("-")[:80]
    path = None if out is None else Path(out).expanduser() / "simulate" / f"{stem}.jsonl"
    if path:
        files.check_writable(path.parent)
    rows = list(itertools.starmap(Row, itertools.product(chosen, sizes, range(replicates))))
    found = (kept := _Kept(path, frozen, seed)).read()
    missing = sorted((row for row in rows if row not in found), key=lambda row: row.replicate)
    if path:
        say(f"{name}: {total - len(missing)} trials stored, {len(missing)} to compute")

    def cell(own: list[Row]) -> Cell:
        batch = Batch(f"{len(own)} from {own[0]}", frozen, settings, own, folder)
        cost, code = Cost(shape=frozen.fingerprint), (frozen.token,)
        return Cell(BATCH, {"batch": batch}, cost=cost, seed=seed, users_code=code)

    warned: dict[str, None] = {}
    if missing:
        works = len(missing) < total
        with (
            open_workers(jobs, scheduler) as workers,
            progress(name, len(missing), "trials") as tick,
        ):
            for outcomes, sent in _compute(missing, cell, workers):
                kept.add(outcomes, sent.get("reads", {}))
                warned |= dict.fromkeys(sent.get("warnings", []))
                found |= outcomes
                works = works or not all(isinstance(each, str) for each in outcomes.values())
                if not works and len(found) >= min(total, max(_HOPELESS, 2 * total // replicates)):
                    reason = next(iter(found.values()))
                    hint = " The sizes are not whole numbers." * isinstance(sizes[0], float)
                    raise UsageError(f"Every call of {name} failed: {reason}.{hint}")
                tick(len(outcomes), len(outcomes))
    for message in list(warned)[:5]:
        warnings.warn(f"Some calls of {name} warned: {message}", Notice, stacklevel=2)
    return _table(rows, {key: labels for key, (_, labels) in chosen.items()}, found)
