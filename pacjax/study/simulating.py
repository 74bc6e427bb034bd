"""`simulate`: run a user's function over sizes, replicates and parameters."""

import contextlib
import functools
import inspect
import itertools
import json
import math
import os
import re
import sys
import uuid
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from numbers import Number
from pathlib import Path
from typing import Any

import pandas as pd

from pacjax.errors import Notice, UsageError, check_count, check_positive
from pacjax.limits import MAX_TRIALS
from pacjax.plugins.fingerprint import fingerprint
from pacjax.plugins.loading import forgetting
from pacjax.plugins.shipping import ship, thaw
from pacjax.study.settings import as_list
from pacjax.sweep import files
from pacjax.sweep.cells import Cell, Cost
from pacjax.sweep.checking import OTHER_STATE, against_caller, differing
from pacjax.sweep.local import DIED, OwnProcess
from pacjax.sweep.progress import progress, say
from pacjax.sweep.replicates import BATCH, Batch, Row
from pacjax.sweep.running import Workers, open_workers
from pacjax.sweep.sharing import one_thread
from pacjax.sweep.store import Store

Outcome = dict[str, Any] | str  # The results of a row, or why it failed.
Cells = Callable[[list[Row]], Cell]
_BATCH_SECONDS = 0.25
_GROWTH = 8  # Each round has this many times the rows that have been timed so far.
_OF_COUNTS = 32  # Rows of each setting that are checked, if they hold whole numbers.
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
        lists.append(distinct)
    labels = itertools.product(*map(_labels, lists))
    for own, shown in zip(itertools.product(*lists), labels, strict=True):
        yield dict(zip(params, own, strict=True)), dict(zip(params, shown, strict=True))


def _check_arguments(name: str, function: Callable[..., Any], params: Iterable) -> None:
    try:
        with contextlib.suppress(ValueError):  # A compiled function may have no signature.
            inspect.signature(function, follow_wrapped=False).bind(1, 0, **dict.fromkeys(params))
    except TypeError as error:
        call = ", ".join(["n", "rng", *(f"{key}=..." for key in params)])
        raise UsageError(
            f"{name} cannot be called as {name}({call}): {error}. Its first two arguments are the "
            "size and a NumPy generator, and `params` gives the others."
        ) from error


def _compute(
    rows: list[Row], cell: Cells, workers: Workers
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


def _cheapest(rows: Iterable[Row], count: int) -> list[Row]:
    """So many of each setting, at its smallest count or longest step. Every power of 1 is alike."""
    ordered = sorted(rows, key=lambda r: (r.setting, r.n == 1, abs(math.log(r.n)), r.replicate))
    groups = (list(own) for _, own in itertools.groupby(ordered, lambda row: row.setting))
    return [row for own in groups for row in own[:count] if row.n == own[0].n]


def _checked(rows: Collection[Row], known: Mapping[Row, Outcome], count: int) -> list[Row]:
    """Those to compute again. Counts and indicators often agree by chance, so they get more."""
    few = _cheapest(rows, count)
    whole = all(float(v).is_integer() for row in few for v in _values(known[row]).values())
    return _cheapest(rows, _OF_COUNTS) if whole else few


def _values(outcome: Outcome) -> dict[str, Any]:
    return {} if isinstance(outcome, str) else outcome


def _in_caller(row: Row, cell: Cells) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"), one_thread():
        return _values(next(_compute([row], cell, OwnProcess()))[0][row])


def _probe(
    name: str, code: str, rows: list[Row], again: set[Row], cell: Cells, workers: Workers
) -> tuple[list[tuple[dict[Row, Outcome], dict]], Workers, set[str]]:
    """Compute a few cheap rows and those to check `again`. Compare with calls in this process.

    Returns their batches, who can be trusted with the rest, and the results that do not repeat.
    """
    batches = list(_compute(list({*_cheapest(rows, 1), *again}), cell, workers))
    there = {row: each for outcomes, _ in batches for row, each in outcomes.items()}
    compared = _checked(rows, there, 1) if any(map(_values, there.values())) else list(there)
    batches += _compute([row for row in compared if row not in there], cell, workers)
    there = {row: each for outcomes, _ in batches for row, each in outcomes.items()}
    unsteady, trusted = set[str](), True
    for row in compared:
        here = functools.partial(_in_caller, row, cell)
        # If it fails here, it may need what only a cluster has.
        if trusted and there[row] != DIED and (own := here()):
            trusted, varying = against_caller((code, row), _values(there[row]), own, here)
            unsteady |= varying
    if unsteady:
        warnings.warn(
            f"The same call of {name} gave another {' and '.join(sorted(unsteady))}, so that "
            "cannot be checked. Unless it is a timing, take all randomness from rng.",
            Notice,
            stacklevel=3,
        )
    if trusted:
        return batches, workers, unsteady
    say(f"{name}: {OTHER_STATE}")
    # This process imported its modules earlier, so only the workers saw those files being read.
    seen = [(dict[Row, Outcome](), sent) for _, sent in batches]
    return [*seen, *_compute(list(there), cell, OwnProcess())], OwnProcess(), unsteady


def _table(
    rows: list[Row], labels: dict[str, dict], found: dict[Row, Outcome], unsteady: set[str]
) -> pd.DataFrame:
    given = pd.DataFrame({"n": r.n, "replicate": r.replicate, **labels[r.setting]} for r in rows)
    outcomes = [found[row] for row in rows]
    results = pd.DataFrame(map(_values, outcomes), dtype=float)
    failures = [each if isinstance(each, str) else "" for each in outcomes]
    for reason, count in Counter(filter(None, failures)).most_common(5):
        sizes = ", ".join(map(str, given["n"][[each == reason for each in failures]].unique()))
        said = f"At n = {sizes}, {count} of {len(rows)} trials failed: {reason}"
        warnings.warn(said, Notice, stacklevel=3)
    groups = results.drop(columns=[*unsteady]).groupby([[row.setting for row in rows], given["n"]])
    distinct = groups.nunique().max(axis=1).groupby(level=0).max()
    if given["replicate"].any() and len(equal := distinct.index[distinct == 1]):
        where = "".join(f", for {name} = {value}" for name, value in labels[equal[0]].items())
        said = f"All replicates are equal{where}. If they should vary, take randomness from rng."
        warnings.warn(said, Notice, stacklevel=3)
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
        out: A folder that keeps finished rows. A second call computes only what is new or edited,
            and a few cheap rows to check that the kept ones still hold.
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
    _check_arguments(name, thaw(frozen), params or {})
    settings = ship({key: own for key, (own, _) in chosen.items()}, "params", lambda _: True)[1]
    folder = (
        str(Path(trial.rpartition(":")[0]).resolve().parent) if isinstance(trial, str) else None
    )
    stem = re.sub(r"\W+", "-", name).strip("-")[:80]
    store = None if out is None else Store(Path(out).expanduser(), "simulate", within="")
    rows = list(itertools.starmap(Row, itertools.product(chosen, sizes, range(replicates))))
    key, versions = {"trial": frozen.fingerprint, "seed": seed}, defaultdict[str, dict](dict)
    if store:
        files.check_writable(store.folder)
        for record in store.standing(stem, key):  # Release 0.2.0 told versions by its own code.
            kept = versions[record.get("version") or record["pacjax"]]
            kept |= {Row(*row[:3]): row[3] for row in record["rows"]}
    x64 = "jax" in sys.modules and sys.modules["jax"].config.jax_enable_x64

    def cell(own: list[Row]) -> Cell:
        batch = Batch(f"{len(own)} from {own[0]}", frozen, settings, own, folder, x64)
        cost, code = Cost(shape=frozen.fingerprint), (frozen.token,)
        return Cell(BATCH, {"batch": batch}, cost=cost, seed=seed, users_code=code)

    checks = {row for own in versions.values() for row in _checked(own.keys() & rows, own, 2)}
    with open_workers(jobs, scheduler) as workers, forgetting():
        batches, workers, unsteady = _probe(name, f"{key}", rows, checks, cell, workers)
        again = {row: _values(each) for outcomes, _ in batches for row, each in outcomes.items()}
        found, version = dict[Row, Outcome](), uuid.uuid4().hex[:12]
        for old, own in versions.items():
            changes = [differing(own[row], again[row]) - unsteady for row in own.keys() & again]
            if changes and not any(changes):
                found, version = found | own, old
        found, warned = {row: found[row] for row in rows if row in found}, dict[str, None]()
        missing = sorted((row for row in rows if row not in found), key=lambda row: row.replicate)
        if store:
            say(f"{name}: {len(found)} trials stored, {len(missing)} to compute")
        rest = _compute([row for row in missing if row not in again], cell, workers)
        works, reads = bool(found), dict[str, str]()
        with progress(name, len(missing), "trials") as tick:
            for outcomes, sent in itertools.chain(batches, rest) if missing else ():
                new = {row: each for row, each in outcomes.items() if row not in found}
                # Failures are not kept, so the next call tries them again.
                done = [[*row, each] for row, each in new.items() if not isinstance(each, str)]
                reads |= sent.get("reads", {})
                if store and done:
                    store.add(stem, [key | {"version": version, "reads": reads, "rows": done}])
                warned |= dict.fromkeys(sent.get("warnings", []))
                found |= new
                works |= bool(done)
                if not works and len(found) >= min(total, max(_HOPELESS, 2 * total // replicates)):
                    reason = next(iter(found.values()))
                    hint = " The sizes are not whole numbers." * isinstance(sizes[0], float)
                    raise UsageError(f"Every call of {name} failed: {reason}.{hint}")
                if new:
                    tick(len(new), len(new))
    for message in list(warned)[:5]:
        warnings.warn(f"Some calls of {name} warned: {message}", Notice, stacklevel=2)
    return _table(rows, {key: labels for key, (_, labels) in chosen.items()}, found, unsteady)
