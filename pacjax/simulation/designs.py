"""Where the rows of a trial lie."""

import math
from typing import ClassVar

import numpy as np

from pacjax.errors import check_count
from pacjax.model.observations import midpoint_grid
from pacjax.plugins.part import SURVEY_SEED, Part, digest
from pacjax.simulation.risk import risk_points as cube_points

MAX_DIM = 1000
_LEAST_SIDE = {1: 96, 2: 24, 3: 10, 4: 6, 5: 4, 6: 3}
MAX_GRID_DIM = max(_LEAST_SIDE)
_RISK_POINTS = 4096


def default_size(width: int, dim: int) -> int:
    """The points of a design: at least four for each unit, and a whole grid if one can be."""
    if check_count("dim", dim, most=MAX_DIM) > MAX_GRID_DIM:
        return max(1024, 4 * width)
    return int(max(_LEAST_SIDE[dim], math.ceil((4 * width) ** (1 / dim) - 1e-9)) ** dim)


def side_of(size: int, dim: int) -> int:
    """The points along each axis of the grid that is nearest in size."""
    return int(max(1, round(math.exp(math.log(size) / dim))))


def grid(size: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """`size` must be a whole power."""
    return midpoint_grid(side_of(size, dim), dim)


def random(size: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """Independent uniform points."""
    return rng.uniform(size=(size, dim))


distinct = random  # A trial asks it for n points.


class Design(Part):
    """A function `(size, dim, rng)` that returns (size, dim) points, which share the n rows."""

    KIND = "design"
    PROBE_SETTINGS: ClassVar = {"dim": 1, "width": 1, "design_size": None}

    def points(self, size: int, dim: int, rng: np.random.Generator) -> np.ndarray:
        with self.guard():
            returned = self.function(size, dim, rng)
        points = self.checked(returned, (size, dim))
        if points.min() < 0 or points.max() > 1:
            raise self.refusal(
                f"gave coordinates from {points.min():.4g} to {points.max():.4g}. "
                "Keep the points in the unit cube, with np.clip if need be."
            )
        return points

    def risk_points(self, dim: int, side: int) -> np.ndarray:
        """Where the risk is measured: over the cube for our designs, and else at new points."""
        if self.traits.uniform:
            return cube_points(dim, side)
        size = side_of(_RISK_POINTS, dim) ** dim if dim <= MAX_GRID_DIM else _RISK_POINTS
        return self.points(size, dim, np.random.default_rng([SURVEY_SEED, 1]))

    def survey(self, dim: int, width: int, design_size: int | None) -> np.ndarray:  # type: ignore[override]
        """One design of the size that the cell asks for, and the points of its risk."""
        size = design_size or default_size(width, dim)
        points = self.points(size, dim, np.random.default_rng(SURVEY_SEED))
        return digest(np.vstack([points, self.risk_points(dim, side_of(size, dim))]))
