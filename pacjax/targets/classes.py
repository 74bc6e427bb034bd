"""A target class: how functions are drawn from it, and how it is measured as a whole."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

from pacjax.plugins.part import SURVEY_SEED, Part

_SURVEY_DRAWS = 16
_SURVEY_POINTS = 256


@dataclass(frozen=True)
class Target:
    """One function on the unit cube, from the class `origin`. Its values are checked."""

    origin: Part
    function: Callable[[Any], Any]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return self.origin.evaluate(self.function, x)


class TargetClass(Part):
    """A function `(smoothness, dim, rng)` that returns a function on the unit cube."""

    KIND = "target"
    PROBE_SETTINGS: ClassVar = {"smoothness": 1.0, "dim": 1}

    def draw(self, smoothness: float, dim: int, rng: np.random.Generator) -> Target:
        with self.guard():
            return Target(self, self.function(smoothness, dim, rng))

    def survey(self, smoothness: float, dim: int) -> np.ndarray:  # type: ignore[override]
        """The values of a fixed set of draws, each at a fixed set of points."""
        rng = np.random.default_rng(SURVEY_SEED)
        strata = np.stack([rng.permutation(_SURVEY_POINTS) for _ in range(dim)], axis=1)
        rows = []
        for own in rng.spawn(_SURVEY_DRAWS):
            points = (strata + rng.uniform(size=strata.shape)) / _SURVEY_POINTS
            rows.append(self.draw(smoothness, dim, own)(points))
        return np.concatenate(rows)


get_target = TargetClass.get


@functools.lru_cache(maxsize=256)
def class_scale(target: TargetClass, smoothness: float, dim: int) -> float:
    """The root mean square of the class, from draws that no experiment uses."""
    scale = float(np.sqrt(np.mean(target.survey(smoothness, dim) ** 2)))
    if not 0 < scale < np.inf:
        raise target.refusal(
            f"has root mean square {scale}, so it gives the prior no scale. "
            "Use a class that is not identically zero."
        )
    return float(f"{scale:.6g}")  # Rounded, so that every machine builds the same prior.
