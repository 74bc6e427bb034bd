"""A target class, and how one is found: built in by name, or a user's own function."""

import importlib
import math
import numbers
from dataclasses import dataclass
from pathlib import Path

from pacjax.errors import UsageError, one_line, unknown_name
from pacjax.targets.catalogue import BUILTINS
from pacjax.targets.user import Draw, freeze, load


@dataclass(frozen=True)
class TargetClass:
    """A named function `draw(smoothness, dim, rng)` that returns a function on the unit cube.

    `revision` is None for a user's class, which is known by its values instead.
    """

    name: str
    draw: Draw
    revision: int | None = None

    def declared_exponent(self, smoothness: float, dim: int) -> float | None:
        """The function's attribute `exponent`, a number or a function of (smoothness, dim)."""
        declared = getattr(self.draw, "exponent", None)
        if declared is None:
            return None
        try:
            value = declared(smoothness, dim) if callable(declared) else declared
        except Exception as error:
            message = f"The exponent of target class {self.name!r} raised {one_line(error)}"
            raise UsageError(message) from error
        if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
            raise UsageError(
                f"Target class {self.name!r} declares the exponent {value!r}. "
                "Give the positive number e for which the risk falls as n^-e."
            )
        return float(value)


def get_target(target: "str | Draw | TargetClass") -> TargetClass:
    """Resolve a built-in name, `FILE.py:NAME`, `module:NAME`, or a function."""
    if isinstance(target, TargetClass):
        return target
    if callable(target):
        name = getattr(target, "__name__", type(target).__name__)
        return TargetClass(name, freeze(name, target))
    if isinstance(target, str) and ":" in target:
        source, _, attribute = target.rpartition(":")
        # Named without its folder, so that moving the file changes neither seeds nor results.
        short = Path(source).name if source.endswith(".py") else source
        return TargetClass(f"{short}:{attribute}", freeze(target, load(target)))
    if not isinstance(target, str) or target not in BUILTINS:
        error = unknown_name("target class", target, BUILTINS)
        raise UsageError(f"{error} For your own, write FILE.py:NAME or module:NAME.")
    module, _, attribute = BUILTINS[target].location.partition(":")
    draw = getattr(importlib.import_module(module), attribute)
    return TargetClass(target, draw, BUILTINS[target].revision)
