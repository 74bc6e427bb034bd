"""A target class, and how one is found: built in by name, or a user's own function."""

import contextlib
import importlib
import importlib.util
import math
import numbers
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from pacjax.errors import UsageError, one_line, unknown_name

Draw = Callable[[float, int, Any], Callable[[Any], Any]]


@dataclass(frozen=True)
class Builtin:
    """An entry of the catalogue. Its module is imported only when the class is used."""

    location: str
    description: str
    revision: int = 1  # Raise it when the functions drawn change.


BUILTINS = {
    "sobolev": Builtin(
        "pacjax.targets.sobolev:sobolev",
        "Cosine series with random signs on the edge of the unit Sobolev ball of order r.",
    ),
}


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


def _load_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {str(path)!r}")
    name = f"pacjax_user_{path.stem}_{zlib.crc32(bytes(path.resolve())):08x}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.resolve())
    # Compiled afresh: cached bytecode can miss an edit made within the same second.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), module.__dict__)
    return module


def _load(spec: str) -> Draw:
    source, _, attribute = spec.rpartition(":")
    is_file = source.endswith(".py")
    folder = str(Path(source).expanduser().resolve().parent if is_file else Path.cwd())
    sys.path.insert(0, folder)  # As for a script, the file's neighbours can be imported.
    try:
        module = (
            _load_file(Path(source).expanduser()) if is_file else importlib.import_module(source)
        )
    except (Exception, SystemExit) as error:
        raise UsageError(f"Target class {spec!r} could not be loaded: {one_line(error)}") from error
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)
    functions = [name for name, value in vars(module).items() if callable(value)]
    if attribute not in functions:
        raise unknown_name(f"target class in {source}:", attribute, functions)
    draw: Draw = getattr(module, attribute)
    return draw


def get_target(target: "str | Draw | TargetClass") -> TargetClass:
    """Resolve a built-in name, `FILE.py:NAME`, `module:NAME`, or a function."""
    if isinstance(target, TargetClass):
        return target
    if callable(target):
        return TargetClass(getattr(target, "__name__", type(target).__name__), target)
    if isinstance(target, str) and ":" in target:
        source, _, attribute = target.rpartition(":")
        # Named without its folder, so that moving the file changes neither seeds nor results.
        short = Path(source).name if source.endswith(".py") else source
        return TargetClass(f"{short}:{attribute}", _load(target))
    if not isinstance(target, str) or target not in BUILTINS:
        error = unknown_name("target class", target, BUILTINS)
        raise UsageError(f"{error} For your own, write FILE.py:NAME or module:NAME.")
    module, _, attribute = BUILTINS[target].location.partition(":")
    draw = getattr(importlib.import_module(module), attribute)
    return TargetClass(target, draw, BUILTINS[target].revision)
