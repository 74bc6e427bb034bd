"""An experiment's settings: how they are declared, and how values are read and checked."""

import math
import numbers
import pkgutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.plugins.catalogue import KINDS, YOUR_OWN

Settings = SimpleNamespace
_LARGEST = Decimal("1e308")


def written(value: Any) -> str:
    """A value as the command line takes it."""
    if isinstance(value, list):
        return ",".join(map(written, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def check_names(kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    """Refuse the first of the `names` that is not among the `valid` ones."""
    for name in names:
        if name not in valid:
            raise unknown_name(kind, name, valid)


def as_list(values: Any) -> list:
    """Several values, or a single one, as a list."""
    single = isinstance(values, str | Mapping) or hasattr(values, "fit")  # A forest is iterable.
    if single or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        return [values]
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _number(name: str, value: Any) -> int | float:
    """Whole numbers stay exact, however they are written: 1e12 as well as 1_000_000."""
    if isinstance(value, str):
        try:
            exact = Decimal(value)
            whole = exact.is_finite() and abs(exact) <= _LARGEST and exact == int(exact)
            return int(exact) if whole else float(exact)
        except (ValueError, ArithmeticError):
            pass
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        whole = isinstance(value, numbers.Integral) or float(value).is_integer()
        return int(value) if whole else float(value)  # type: ignore[call-overload]
    raise UsageError(f"{name} must be a number, but is {value!r}. Write it as in 2, 1.5 or 1e6.")


@dataclass(frozen=True)
class Setting:
    """One entry under [settings] in an experiment's TOML file.

    `type` is "int", "float", "text" or a kind of part, such as "target". Numbers must be positive
    unless `least` is given. `choices` restricts text, or the built-in parts.
    With `many` the value is a list. Without a default it is None, and the experiment decides.
    `earlier` is the value for runs that were stored before the setting existed, if not the default.
    `instead_of` names a setting that excludes this one.
    """

    name: str
    type: str
    help: str
    default: Any = None
    many: bool = False
    least: float | None = None
    most: float = math.inf
    choices: list[str] | None = None
    earlier: Any = None
    instead_of: str | None = None

    @property
    def limits(self) -> str:
        """The values that it takes, in words."""
        if self.choices:
            return f"Choices: {', '.join(self.choices)}."
        if self.type not in ("int", "float"):
            return ""
        least = 1 if self.least is None and self.type == "int" else self.least
        low = "Above 0" if least is None else f"From {least:g}"
        return f"{low}." if self.most == math.inf else f"{low}, up to {self.most:g}."

    def parse(self, value: Any) -> Any:
        """Read a value from the command line, a TOML file or Python."""
        if value is None:
            return None
        items = as_list(value)
        if isinstance(value, str):
            items = [item.strip() for item in value.split(",")]
        items = list({item if isinstance(item, str) else id(item): item for item in items}.values())
        items = [self._one(item) for item in items if not (isinstance(item, str) and not item)]
        if not items:
            raise UsageError(f"{self.name} has no value. Write {self.name}=VALUE.")
        if self.many:
            items = [item for i, item in enumerate(items) if item not in items[:i]]
            if self.type in KINDS and len({part.name for part in items}) < len(items):
                names = [part.name for part in items]
                raise UsageError(f"Two parts in {self.name}={names} share a name. Rename one.")
            return items
        if len(items) > 1:
            raise UsageError(f"{self.name} takes one value, but got {value!r}. Run one at a time.")
        return items[0]

    def _one(self, value: Any) -> Any:
        named = self.type == "text" or (
            self.type in KINDS and isinstance(value, str) and ":" not in value
        )
        if named and self.choices is not None and value not in self.choices:
            error = unknown_name(self.name, value, self.choices)
            raise error if self.type == "text" else UsageError(f"{error} {YOUR_OWN}")
        if self.type in KINDS:
            return pkgutil.resolve_name(KINDS[self.type].part).get(value)
        if self.type == "text":
            return str(value)
        number = _number(self.name, value)
        if number > self.most:
            raise UsageError(
                f"{self.name} is {value}, beyond the limit of {self.most:g}. Use a smaller value."
            )
        if self.type == "int":
            return check_count(self.name, number, 1 if self.least is None else int(self.least))
        if self.least is None or self.least > 0:
            check_positive(self.name, number)
        if self.least is not None and not self.least <= number < math.inf:
            raise UsageError(
                f"{self.name} must be finite and at least {self.least:g}, not {value}."
            )
        return float(number)


def parse_assignments(assignments: Iterable[str], option: str = "--set") -> dict[str, str]:
    """Split each KEY=V1,V2 of the command line."""
    values: dict[str, str] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise UsageError(f"{option} needs KEY=VALUE, but got {assignment!r}. Try dim=1,2.")
        values[key] = value
    return values
