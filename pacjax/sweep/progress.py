"""A bar with the time left on a terminal, and plain lines in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from pacjax.sweep.cells import Cell

_LOG_SECONDS = 20


def duration(seconds: float) -> str:
    """A rough length of time, for people."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def say(message: str) -> None:
    """One line of news, kept apart from results on standard output."""
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(name: str, cells: list[Cell]) -> Iterator[Callable[[Cell], None]]:
    """Yields a function to call with each finished cell. Cells weigh as their forecast cost."""
    total, start = sum(cell.cost.seconds for cell in cells), time.monotonic()
    count, work, logged = 0, 0.0, start

    def status(cell: Cell) -> str:
        nonlocal count, work
        count, work = count + 1, work + cell.cost.seconds
        elapsed = time.monotonic() - start
        if count == len(cells):
            return f"{count}/{count} cells in {duration(elapsed)}"
        return f"{count}/{len(cells)} cells, about {duration(elapsed * (total / work - 1))} left"

    def log(cell: Cell) -> None:
        nonlocal logged
        line = status(cell)
        if count == len(cells) or time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            say(f"{name}: {line}")

    if not sys.stderr.isatty():
        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn(name, markup=False), BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(f"0/{len(cells)} cells, compiling", total=total)
        yield lambda cell: bar.update(task, description=status(cell), completed=work)
