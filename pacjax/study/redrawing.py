"""Write tables and figures from stored cells: for several experiments, in several processes."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from pacjax.study import records
from pacjax.study.catalogue import Experiment
from pacjax.study.results import Results, analyse, save
from pacjax.sweep import worker

_MAX_PROCESSES = 4  # More gain little, and each loads every library.


def redraw(experiment: Experiment, out: Path) -> Results:
    """Judge the latest call's cells, and write its tables and figures."""
    records.read_run(out, experiment.name)  # Complain before the lock makes a folder.
    with records.locked(out, experiment.name):
        results = analyse(experiment, out)
        save(results)
    return results


def _redraw_apart(experiment: Experiment, out: Path) -> tuple[Results, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as caught:
        return replace(redraw(experiment, out), figures={}), [each.message for each in caught]


def _received(future: Future) -> Results:
    results, messages = future.result()
    for message in messages:
        warnings.warn(message, stacklevel=2)
    return results


def redraw_each(experiments: Iterable[Experiment], out: Path, jobs: int) -> Iterator[Results]:
    """Start on each experiment as it arrives. Results keep their order, and may lack figures."""
    if jobs == 1:
        yield from (redraw(experiment, out) for experiment in experiments)
        return
    pool = worker.local_pool(min(jobs, _MAX_PROCESSES))
    pending: deque[Future] = deque()
    try:
        for experiment in experiments:
            pending.append(pool.submit(_redraw_apart, experiment, out))
            while pending and pending[0].done():
                yield _received(pending.popleft())
        yield from map(_received, pending)
    finally:
        pool.shutdown(kill_workers=True)
