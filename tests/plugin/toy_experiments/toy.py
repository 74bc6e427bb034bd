import os
import signal
import time
from pathlib import Path

from pacjax.sweep.cells import Cell, Task


def compute(seeds, size, pause, fault):
    time.sleep(pause)
    kind, _, marker = (fault or "").partition(":")
    if kind == "raise":
        raise RuntimeError("on purpose")
    if kind == "die" or (kind == "die-once" and not Path(marker).exists()):
        if marker:
            Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return {"mean": float("nan") if kind == "nan" else seeds.rng().normal(size=size).mean()}


TASK = Task("toy", 1, compute, verify={"mean": 1e-9})


def cells(settings):
    for size in settings.size:
        fault = settings.fault if size == 2 else None
        yield Cell(TASK, {"size": size, "pause": settings.pause, "fault": fault})


def report(table, settings):
    from pacjax.evidence.claims import Statement  # Not above: each worker would import them.
    from pacjax.study.findings import Findings

    claim = Statement("Means are small", "conjecture").at_most(table["mean"].abs().max(), 10)
    return Findings([claim], {})
