"""Gather every experiment under an output folder into one report."""

from pathlib import Path

from pacjax.study.catalogue import Experiment, experiments


def finished(out: Path) -> list[Experiment]:
    """The experiments that have a finished run under `out`."""
    return [each for each in experiments().values() if (out / each.name / "run.json").exists()]


def write_overview(out: Path) -> None:
    """Write the report."""
