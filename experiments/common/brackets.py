"""Annealed brackets: of a fit's bound, as columns of a cell, and back."""

import numpy as np
import pandas as pd

from pacjax.evidence.intervals import FAMILY_ALARM
from pacjax.model.activations import get_activation
from pacjax.sampling.annealing import Bracket, bracket_network
from pacjax.sampling.settings import sweep_seconds
from pacjax.sweep.cells import Result
from pacjax_experiments.common import simulation
from pacjax_experiments.common.regression import Regression

_FIELDS = ("lower", "upper", "lower_error", "upper_error")


def columns(name: str, bracket: Bracket) -> Result:
    """The midpoint under `name`; the ends and their errors under `name_lower` and so on."""
    ends = {f"{name}_{field}": getattr(bracket, field) for field in _FIELDS}
    return {key: float(f"{value:.7g}") for key, value in {name: bracket.value, **ends}.items()}


def design_measure(fit: Regression) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The design's points in the unit cube, the network's inputs there, and their masses."""
    points, counts = simulation.grouped_design(fit.n, fit.grid_side, fit.dim)
    return points, np.insert(simulation.centred(points), 0, 1.0, axis=1), counts / fit.n


def free_energy(
    rng: np.random.Generator, fit: Regression, values: np.ndarray, annealers: int, steps: int
) -> Bracket:
    """The infimum in (2) for a function with these values on the design."""
    _, inputs, masses = design_measure(fit)
    rate, model = fit.n / fit.beta, (fit.width, get_activation(fit.activation), fit.prior())
    bracket = bracket_network(rng, inputs, rate * masses, values, *model, annealers, steps)
    return bracket.scaled(1 / rate)


def ends(
    rows: pd.DataFrame, name: str, family: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Midpoints, and ends that hold for all the rows at once or, without `family`, for each."""
    alarm = FAMILY_ALARM / max(len(rows), 1) if family else 0.05
    stored = rows[[*(f"{name}_{field}" for field in _FIELDS), "annealers"]].to_numpy(float)
    low, high = np.reshape([Bracket(*row).ends(alarm) for row in stored], (-1, 2)).T
    return rows[name].to_numpy(float), low, high


def seconds(width: int, points: int, chains: int, steps: int) -> float:
    """Nominal CPU time of one bracket."""
    return 3.5 * max(chains, 8) * steps * sweep_seconds(max(width, 8), max(points, 16))
