"""How a long fit tells where it is."""

import sys
import time
from typing import Protocol

_PAUSE = 2.0  # The least seconds between two lines.
_LONG = 20.0  # Seconds.


class Report(Protocol):
    """Takes a few words on the progress, and at the start any forecast of the `seconds`."""

    def __call__(self, news: str, seconds: float = 0.0) -> None: ...


def silent(news: str, seconds: float = 0.0) -> None:
    """Report nothing."""


def printer(name: str, only_long: bool = False) -> Report:
    """Lines on standard error with the time so far: the first, and then one every few seconds.

    With `only_long`, nothing is printed until the fit is known to be long, and then less often.
    """
    start, due = time.monotonic(), 1.5 * _LONG * only_long

    def report(news: str, seconds: float = 0.0) -> None:
        nonlocal due
        if (elapsed := time.monotonic() - start) >= due or seconds > _LONG:
            due = elapsed + _PAUSE * (5 if only_long else 1)
            news += f", which takes about {seconds:.0f} s" if seconds else ""
            print(f"{name}, {elapsed:.0f} s: {news}", file=sys.stderr, flush=True)

    return report
