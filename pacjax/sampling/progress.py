"""How a long fit tells where it is."""

import sys
import time
from collections.abc import Callable

Report = Callable[[str], None]
_PAUSE = 2.0  # The least seconds between two lines.


def silent(news: str) -> None:
    """Report nothing."""


def printer(name: str) -> Report:
    """Lines on standard error with the time so far: the first, and then one every few seconds."""
    start, last = time.monotonic(), -_PAUSE

    def report(news: str) -> None:
        nonlocal last
        if (elapsed := time.monotonic() - start) - last >= _PAUSE:
            last = elapsed
            print(f"{name}, {elapsed:.0f} s: {news}", file=sys.stderr, flush=True)

    return report
