"""What a call will take. `make benchmark ARGS=forecasts` sets these beside the times taken."""

from pacjax.sweep.cells import Cell

_WORKER_MEGABYTES = 700  # The libraries and a few compiled shapes.
_CALL_SECONDS = 8.0  # Importing, planning and drawing.
_COMPILE_SECONDS = 2.0


def worker_megabytes(cells: list[Cell]) -> float:
    """What a worker needs for the largest cell."""
    return _WORKER_MEGABYTES + max((cell.cost.megabytes for cell in cells), default=0.0)


def call_seconds(cells: list[Cell], jobs: int) -> float:
    """The time from the command to its report, if nothing is compiled yet."""
    seconds = [cell.cost.seconds for cell in cells]
    compiling = _COMPILE_SECONDS * len({cell.cost.shape for cell in cells})
    return _CALL_SECONDS + max([(sum(seconds) + compiling) / jobs, *seconds])
