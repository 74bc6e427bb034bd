"""The cells of `rate` that sample nothing: the linear oracle's exact risks, and the hypothesis."""

from dataclasses import replace
from typing import Any

import numpy as np

from pacjax.simulation.covering import POINTS_A_UNIT, cover_floor
from pacjax.simulation.reference import grid_risk
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.sobolev import CosineSeries, frequency_norms
from pacjax.targets.spectra import cosine_series


def floors(seeds: Seeds, **settings: Any) -> Result:
    """The best linear estimator's exact risk: as it is, on the grid, and on an endless series.

    `risk_isotropic` is its risk if it cannot tell apart the frequencies that have the same length.
    """
    trial = Trial.from_settings(settings)
    series = cosine_series(trial.truth(seeds), trial.dim)
    risk, a = series.linear_risk(trial.n, trial.noise), series.coefficients
    result = {"risk_linear": risk, "risk_grid": grid_risk(series, trial.n, trial.noise, trial.side)}
    shell = np.unique(frequency_norms(a.shape).ravel(), return_inverse=True)[1]
    sizes = np.sqrt(np.bincount(shell, a.ravel() ** 2) / np.bincount(shell))[shell]
    result["risk_isotropic"] = CosineSeries(sizes).linear_risk(trial.n, trial.noise)
    if trial.target.is_default:  # Its squares fall as a power of their rank, so this sums the rest.
        result["risk_endless"] = risk + np.min(a**2) * a.size * trial.dim / (2 * trial.smoothness)
    return {name: rounded(value) for name, value in result.items()}


def approximant(seeds: Seeds, **settings: Any) -> Result:
    """Theorem 6's hypothesis for any prior with fixed scales."""
    return Trial.from_settings(settings).guarantee()


FLOORS = Task("floors", 2, floors, verify={"risk_grid": 1e-5})
APPROXIMANT = Task("approximant", 2, approximant, verify={"cover_error": 0.05})


def floors_cell(trial: Trial, labels: Result) -> Cell:
    """For the trial's target and grid."""
    cell, megabytes = trial.unsampled().cell(labels, FLOORS), 0.05 * trial.side
    return replace(cell, cost=Cost(0.05, megabytes, FLOORS.name))


def cover_cell(trial: Trial, labels: Result) -> Cell:
    """For the trial's width and prior."""
    model = trial.width, trial.activation.function, trial.scales()
    floor = {"cover_floor": rounded(cover_floor(*model), 4)}
    numbers = POINTS_A_UNIT * trial.width**2
    cost = Cost(0.1 + 2e-9 * numbers * trial.width, 1e-4 * numbers, APPROXIMANT.name)
    return replace(trial.unsampled().cell(labels | floor, APPROXIMANT), cost=cost)
