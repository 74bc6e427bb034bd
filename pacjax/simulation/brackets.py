"""Bracket the right side of (2) by annealing, and store the bracket as columns of a cell."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax.evidence.intervals import FAMILY_ALARM, positive_mean_interval
from pacjax.sampling.annealing import Bracket, bracket_network
from pacjax.sampling.settings import sweep_seconds
from pacjax.simulation.data import centred
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded

_FIELDS = ("lower", "upper", "lower_error", "upper_error")


def columns(name: str, bracket: Bracket) -> Result:
    """The midpoint under `name`; the ends and their errors under `name_lower` and so on."""
    ends = {f"{name}_{field}": getattr(bracket, field) for field in _FIELDS}
    return {key: rounded(value, 7) for key, value in {name: bracket.value, **ends}.items()}


def design_measure(trial: Trial, seeds: Seeds) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The design's points in the unit cube, the network's inputs there, and their masses."""
    points, counts = trial.locate(seeds)
    return points, np.insert(centred(points), 0, 1.0, axis=1), counts / trial.n


def free_energy(
    seeds: Seeds, stream: str, trial: Trial, values: np.ndarray, annealers: int, steps: int
) -> Bracket:
    """The infimum in (2) for a function with these values on the design."""
    _, inputs, masses = design_measure(trial, seeds)
    rate, model = trial.n / trial.beta, (trial.width, trial.activation.function, trial.scales())
    data = inputs, rate * masses, values
    return bracket_network(seeds.rng(stream), *data, *model, annealers, steps).scaled(1 / rate)


def ends(rows: pd.DataFrame, name: str, family: bool = True) -> np.ndarray:
    """Midpoints, and ends that hold for all the rows at once or, without `family`, for each."""
    alarm = FAMILY_ALARM / max(len(rows), 1) if family else 0.05
    stored = rows[[*(f"{name}_{field}" for field in _FIELDS), "annealers"]].to_numpy(float)
    low, high = np.reshape([Bracket(*row).ends(alarm) for row in stored], (-1, 2)).T
    return np.array([rows[name].to_numpy(float), low, high])


def seconds(width: int, points: int, chains: int, steps: int) -> float:
    """Nominal CPU time of one bracket."""
    return 7 * max(chains, 8) * steps * sweep_seconds(max(width, 8), max(points, 16))


def point_cells(
    trial: Trial, bound: Task, labels: Result, replicates: int, annealers: int, steps: int
) -> Iterator[Cell]:
    """One cell of the task `bound`, which anneals, and the trial on each data set."""
    trial.scales()  # Refuses a prior for which there is no bound.
    cell = trial.unsampled().cell(labels, bound, annealers=annealers, steps=steps)
    time = 2 * seconds(trial.width, trial.points, annealers, steps)
    yield replace(cell, cost=Cost(time, cell.cost.megabytes, f"anneal {cell.cost.shape}"))
    yield from (replace(trial, replicate=each).cell(labels) for each in range(replicates))


def mean_risks(trials: pd.DataFrame, keys: list[str], alarm: float) -> pd.DataFrame:
    """One row for each value of `keys`: the mean risk on the design, with its interval."""
    rows = [
        (*key, *positive_mean_interval(group["risk_design"], alarm))
        for key, group in trials.groupby(keys, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*keys, "risk", "risk_low", "risk_high"])
