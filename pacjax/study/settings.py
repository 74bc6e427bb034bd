"""An experiment's settings: how they are declared, and how values are read and checked."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from types import SimpleNamespace
from typing import Any

from pacjax.errors import UsageError, check_count, check_positive, unknown_name

Settings = SimpleNamespace


def _number(name: str, value: Any) -> int | float:
    """Whole numbers stay exact, however they are written: 1e12 as well as 1_000_000."""
    if isinstance(value, str):
        try:
            exact = Decimal(value)
            whole = exact.is_finite() and abs(exact) < 10**30 and exact == exact.to_integral_value()
            return int(exact) if whole else float(exact)
        except (InvalidOperation, ValueError, ArithmeticError):
            pass
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        whole = isinstance(value, numbers.Integral) or float(value).is_integer()
        return int(value) if whole else float(value)  # type: ignore[call-overload]
    raise UsageError(f"{name} must be a number, but is {value!r}. Write it as in 2, 1.5 or 1e6.")


@dataclass(frozen=True)
class Setting:
    """One entry under [settings] in an experiment's TOML file.

    `type` is "int", "float", "text" or "target". Numbers must be positive unless `least` is given.
    With `many` the value is a list. Without a default it is None, and the experiment decides.
    """

    name: str
    type: str
    help: str
    default: Any = None
    many: bool = False
    least: float | None = None
    most: float = math.inf
    choices: list[str] | None = None

    def parse(self, value: Any) -> Any:
        """Read a value from the command line, a TOML file or Python."""
        if value is None:
            return None
        if isinstance(value, str):
            items = [item.strip() for item in value.split(",")]
        else:
            several = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
            items = list(value) if several and not isinstance(value, dict) else [value]
        items = [self._one(item) for item in items if not (isinstance(item, str) and not item)]
        if not items:
            raise UsageError(f"{self.name} has no value. Write {self.name}=VALUE.")
        if self.many:
            return [item for i, item in enumerate(items) if item not in items[:i]]
        if len(items) > 1:
            raise UsageError(f"{self.name} takes one value, but got {value!r}. Run one at a time.")
        return items[0]

    def _one(self, value: Any) -> Any:
        if self.type == "target":
            from pacjax.targets.classes import get_target

            return get_target(value)
        if self.type == "text":
            if self.choices is not None and value not in self.choices:
                raise unknown_name(self.name, value, self.choices)
            return str(value)
        number = _number(self.name, value)
        if self.type == "int":
            least = 1 if self.least is None else int(self.least)
            return check_count(self.name, number, least, self.most)
        if self.least is None:
            check_positive(self.name, number)
        elif not self.least <= number < math.inf:
            raise UsageError(
                f"{self.name} must be finite and at least {self.least:g}, not {value}."
            )
        if number > self.most:
            raise UsageError(
                f"{self.name} is {value}, beyond the limit of {self.most:g}. Use a smaller value."
            )
        return float(number)


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """Split each KEY=V1,V2 of the command line."""
    values: dict[str, str] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise UsageError(f"--set needs KEY=VALUE, but got {assignment!r}. Try --set dim=1,2.")
        values[key] = value
    return values
