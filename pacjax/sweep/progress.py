"""A bar with the time left on a terminal, and plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

PATIENCE = 15.0  # Seconds of waiting, after which the reason is given.
_LOG_SECONDS = 20
Found = TypeVar("Found")


def duration(seconds: float) -> str:
    """A rough length of time, for people."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def say(message: str) -> None:
    """One line of news, kept apart from results on standard output."""
    print(message, file=sys.stderr, flush=True)


class Watch:
    """Waits for cells, and says why none finishes. `obstacle` gives None while workers compute."""

    def __init__(self, obstacle: Callable[[], str | None]) -> None:
        self._obstacle, self._usual = obstacle, 0.0

    def wait(self, poll: Callable[[float], Found]) -> Found:
        """Call `poll(seconds)` until it has something. Slow cells are named ever more rarely."""
        start, said = time.monotonic(), None
        while not (found := poll(PATIENCE)):
            obstacle, waited = self._obstacle(), time.monotonic() - start
            if obstacle and obstacle != said:
                say(f"Waiting: {obstacle}")
            elif not obstacle and waited > 2 * self._usual:
                self._usual = waited
                say(f"The workers are computing, but no cell has finished for {duration(waited)}.")
            said = obstacle
        return found


@contextlib.contextmanager
def progress(
    name: str, count: int, unit: str, work: float | None = None
) -> Iterator[Callable[[int, float], None]]:
    """Yields a function to call with the units that finish, and with their share of the `work`."""
    total, start = work or count, time.monotonic()
    finished, done, logged = 0, 0.0, start

    def status(units: int, share: float) -> str:
        nonlocal finished, done
        finished, done = finished + units, done + share
        elapsed = time.monotonic() - start
        if finished == count:
            return f"{count}/{count} {unit} in {duration(elapsed)}"
        left = f", about {duration(elapsed * (total / done - 1))} left" if done else ""
        return f"{finished}/{count} {unit}{left}"

    def log(units: int, share: float) -> None:
        nonlocal logged
        line = status(units, share)
        if finished == count or time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            say(f"{name}: {line}")

    if not sys.stderr.isatty():
        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("{task.fields[name]}", markup=False), BarColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(f"0/{count} {unit}, starting", total=total, name=name)
        yield lambda *step: bar.update(task, description=status(*step), completed=done)
