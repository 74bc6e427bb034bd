"""The functions that `universal` approximates, and what each of its cells measures."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pacjax.notes.exponentials import (
    fit_exponentials,
    grid_error,
    sparse_exponentials,
    universal_network,
)
from pacjax.notes.training import train_networks
from pacjax.notes.universal import OutOfReachError, lipschitz_network
from pacjax.simulation.activations import ActivationPart
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.targets.classes import TargetClass

Function = Callable[[np.ndarray], np.ndarray]

_CENTRE = 3 / 8  # A point of every grid on which errors are measured, so the apex is not missed.
_CHECKED_POINTS = 400
_TRAINING_SIDE = {1: 64, 2: 12, 3: 7}


def _zigzag(smoothness: float, dim: int, rng: np.random.Generator) -> Function:
    corners = np.r_[0, np.sort(rng.uniform(size=12)), 1]
    heights = np.r_[0, np.cumsum(rng.choice([-1, 1], 13) * np.diff(corners))]
    return lambda x: np.interp(x.mean(axis=1), corners, heights)


def _fixed(function: Function, smoothness: float, dim: int, rng: np.random.Generator) -> Function:
    return function


_DRAWS: dict[str, Callable] = {
    "line": partial(_fixed, lambda x: x.mean(axis=1)),
    "zigzag": _zigzag,
    "bowl": partial(_fixed, lambda x: ((x - _CENTRE) ** 2).sum(axis=1)),
    "wave": partial(_fixed, lambda x: np.sin(2 * np.pi * x.mean(axis=1))),
    "cone": partial(_fixed, lambda x: np.linalg.norm(x - _CENTRE, axis=1)),
    "jump": partial(_fixed, lambda x: 1.0 * (x[:, 0] > _CENTRE)),
}
FUNCTIONS = {name: TargetClass(name, draw, revision=1) for name, draw in _DRAWS.items()}


def _unit_range(seeds: Seeds, target: TargetClass, smoothness: float, dim: int) -> Function:
    """The function that all cells share, scaled so that errors are shares of its range."""
    drawn = target.draw(smoothness, dim, seeds.shared("function", target, smoothness, dim))
    spread = np.ptp(drawn(_grid({1: 1025, 2: 33, 3: 17}[dim], dim))) or 1.0
    return lambda x: drawn(x) / spread


def _grid(side: int, dim: int) -> np.ndarray:
    return np.indices((side,) * dim).reshape(dim, -1).T / (side - 1)


def _staircase(
    seeds: Seeds,
    target: TargetClass,
    smoothness: float,
    activation: ActivationPart,
    width: int,
    sharpness: float,
    left: float,
    length: float,
    functions: int,
) -> Result:
    """The worst error over L times the length. L is read off the grid, which can only lower it."""
    t = np.linspace(0, 1, width * max(16, math.ceil(2048 / width)) + 1)
    worst = 0.0
    for index in range(functions):
        drawn = target.draw(smoothness, 1, seeds.shared("lipschitz", target, index))

        def function(x: np.ndarray, drawn: Function = drawn) -> np.ndarray:
            return drawn(np.clip((x[:, None] - left) / length, 0, 1))

        interval = left, left + length
        network = lipschitz_network(function, interval, width, activation.function, sharpness)
        values = drawn(t[:, None])
        rise = max(np.abs(np.diff(values)).max() / t[1], 1e-4 * np.abs(values).max()) or 1.0
        worst = max(worst, np.abs(network(left + length * t) - values).max() / rise)
    return {"sup_error": worst}


def _exponentials(
    seeds: Seeds, target: TargetClass, smoothness: float, dim: int, degree: int
) -> Result:
    function, box = _unit_range(seeds, target, smoothness, dim), [(0, 1)] * dim
    fitted = fit_exponentials(function, box, degree)
    error = grid_error(function, fitted, box)
    return {
        "terms": len(fitted.coefficients),
        "coefficient_norm": np.abs(fitted.coefficients).sum(),
        "sup_error": error,
        "sup_error_above_rounding": max(error, 1e-4),
    }


def _composed(
    seeds: Seeds,
    target: TargetClass,
    smoothness: float,
    dim: int,
    epsilon: float,
    activation: str,
    max_width: int,
    thinned: int | None = None,
) -> Result:
    """Measured at the corners, the apex and fresh random points."""
    function, box = _unit_range(seeds, target, smoothness, dim), [(0, 1)] * dim
    try:
        if thinned:
            first = sparse_exponentials(function, box, epsilon / 2)
            network = first.network(thinned * epsilon / 2, activation, max_width)
        else:
            network = universal_network(function, box, epsilon, activation, max_width)
    except OutOfReachError as refusal:
        return {"width": refusal.width and float(refusal.width), "refusal": str(refusal)}
    random = seeds.rng().uniform(size=(_CHECKED_POINTS, dim))
    x = np.vstack([_grid(2, dim), np.full(dim, _CENTRE), random])
    return {"width": network.width, "sup_error": np.abs(network(x) - function(x)).max()}


def _trained(
    seeds: Seeds, target: TargetClass, smoothness: float, dim: int, **training: Any
) -> Result:
    function, x = _unit_range(seeds, target, smoothness, dim), _grid(_TRAINING_SIDE[dim], dim)
    networks = train_networks(seeds.rng(), x, function(x), activation="tanh", **training)
    return {"sup_error": min(grid_error(function, each, [(0, 1)] * dim) for each in networks)}


STAIRCASE = Task("staircase", 1, _staircase, {"sup_error": 1e-6})
EXPONENTIALS = Task("exponentials", 1, _exponentials, {"sup_error_above_rounding": 0.05})
COMPOSED = Task("composed", 1, _composed, {"width": 0.1, "sup_error": 0.5})
TRAINED = Task("trained-shallow", 1, _trained, {"sup_error": 1.0})  # Adam amplifies rounding.
