"""Draw from any target class safely, and measure the class as a whole."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from pacjax.errors import UsageError, one_line
from pacjax.targets.classes import TargetClass

_SURVEY_SEED = 20220702  # Never a run's seed: the prior may depend on the class, not on a draw.
_SURVEY_DRAWS = 16
_SURVEY_POINTS = 256


@contextlib.contextmanager
def _guarded(name: str) -> Iterator[None]:
    """Give a class written with JAX float64, and put its name on whatever it raises."""
    jax = sys.modules.get("jax")
    try:
        with jax.enable_x64(True) if jax else contextlib.nullcontext(), np.errstate(all="ignore"):
            yield
    except (Exception, SystemExit) as error:
        raise UsageError(f"Target class {name!r} raised {one_line(error)}") from error


@dataclass(frozen=True)
class Target:
    """One function drawn from a class. Its values are checked on every call."""

    class_name: str
    function: Callable[[Any], Any]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        with _guarded(self.class_name):
            values = np.asarray(self.function(x.copy()))
        if values.shape != (len(x),) or values.dtype.kind not in "fiub":
            raise UsageError(
                f"Target class {self.class_name!r} gave {values.dtype} values of shape "
                f"{values.shape} for points of shape {x.shape}. Return one real number a point: "
                f"shape ({len(x)},)."
            )
        if not np.isfinite(values).all():
            bad = int(np.argmin(np.isfinite(values)))
            raise UsageError(
                f"Target class {self.class_name!r} gave {values[bad]} at x = "
                f"{x[bad].round(4).tolist()}. It must be finite, never NaN, on the unit cube."
            )
        return values.astype(float)


def draw_target(
    target: TargetClass, smoothness: float, dim: int, rng: np.random.Generator
) -> Target:
    """Draw one function of the class."""
    with _guarded(target.name):
        function = target.draw(smoothness, dim, rng)
    if not callable(function):
        raise UsageError(
            f"Target class {target.name!r} returned {type(function).__name__}. "
            "It must return a function of the points x."
        )
    return Target(target.name, function)


@functools.lru_cache(maxsize=64)
def survey(target: TargetClass, smoothness: float, dim: int) -> Float[np.ndarray, "draws points"]:
    """Values of a fixed set of draws at a fixed set of points: the class's fingerprint."""
    rng = np.random.default_rng(_SURVEY_SEED)
    strata = np.stack([rng.permutation(_SURVEY_POINTS) for _ in range(dim)], axis=1)
    rows = []
    for own in rng.spawn(_SURVEY_DRAWS):
        points = (strata + rng.uniform(size=strata.shape)) / _SURVEY_POINTS
        rows.append(draw_target(target, smoothness, dim, own)(points))
    return np.stack(rows)


@functools.lru_cache(maxsize=256)
def class_scale(target: TargetClass, smoothness: float, dim: int) -> float:
    """The root mean square of the class, from draws that no experiment uses."""
    scale = float(np.sqrt(np.mean(survey(target, smoothness, dim) ** 2)))
    if not 0 < scale < np.inf:
        raise UsageError(
            f"Target class {target.name!r} has root mean square {scale}, so it gives the prior no "
            "scale. Use a class that is not identically zero."
        )
    return float(f"{scale:.6g}")  # Rounded, so that every machine builds the same prior.
