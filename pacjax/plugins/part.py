"""What all kinds of part share: how one is found, called safely, and seen to have been edited."""

import contextlib
import numbers
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from pacjax.arrays import check_array
from pacjax.errors import UsageError, one_line, unknown_name
from pacjax.plugins.catalogue import KINDS, YOUR_OWN, Builtin, Traits
from pacjax.plugins.shipping import Frozen, ship, thaw

SURVEY_SEED = 20220702  # Never a run's seed: a prior may depend on a class, but not on a draw.
_DIGEST = 64  # Numbers that stand for a long survey.


@dataclass(frozen=True)
class Part:
    """A named function of one of the kinds in the catalogue.

    A subclass gives its `KIND`, calls the function inside `guard`, and has a `survey`.

    Attributes:
        name: What tables and claims call it.
        source: An entry of the catalogue, a user's frozen object, or an experiment's function.
        revision: None for a user's part, which is known by its survey instead.
        spec: What finds a user's part again from this folder. None for an object from Python.
    """

    name: str
    source: Any
    revision: int | None = None
    spec: str | None = field(default=None, compare=False)

    KIND: ClassVar[str]
    # What its survey needs of a cell, with defaults.
    PROBE_SETTINGS: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def get(cls, part: Any = None) -> Self:
        """A part from a built-in name, `FILE.py:NAME`, `module:NAME` or the object itself.

        None gives the default. A user's is read afresh and frozen, so later edits do not reach it.
        """
        kind = KINDS[cls.KIND]
        if isinstance(part, cls):
            return part
        if part is not None and (not isinstance(part, str) or ":" in part):
            name, frozen = ship(part, kind.noun, cls.accepts, f"a function of {kind.signature}")
            if isinstance(part, str):
                return cls(name, frozen, spec=part)
            return cls(cls.name_of(part), frozen)
        if (name := part or kind.default) not in kind.builtins:
            error = unknown_name(kind.noun, name, kind.builtins)
            raise UsageError(f"{error} {YOUR_OWN}")
        return cls(name, kind.builtins[name], kind.builtins[name].revision)

    @classmethod
    def name_of(cls, thing: Any) -> str:
        """The name of an object that is passed from Python."""
        return str(getattr(thing, "__name__", type(thing).__name__))

    @classmethod
    def accepts(cls, thing: Any) -> bool:
        """Whether an object can be a part of this kind."""
        return callable(thing)

    @property
    def is_users(self) -> bool:
        """Whether a user wrote it."""
        return self.revision is None

    @property
    def is_default(self) -> bool:
        """Whether it is the one that is used unless another is asked for."""
        return self.source == KINDS[self.KIND].builtins[KINDS[self.KIND].default]

    @property
    def traits(self) -> Traits:
        """What is known of it beforehand."""
        return self.source if isinstance(self.source, Builtin) else Traits()

    @property
    def function(self) -> Any:
        """The object itself."""
        if isinstance(self.source, Builtin):
            return self.source.load(self.name)
        return thaw(self.source) if isinstance(self.source, Frozen) else self.source

    @property
    def required_digests(self) -> dict[str, str]:
        """Of the packages that workers import for it."""
        return getattr(self.source, "required_digests", {})

    @property
    def _label(self) -> str:
        return f"{KINDS[self.KIND].noun.capitalize()} {self.name!r}"

    def refusal(self, problem: str) -> UsageError:
        """The error that says this part has this problem."""
        return UsageError(f"{self._label} {problem}")

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Give code written with JAX float64, and put the part's name on whatever it raises."""
        jax = sys.modules.get("jax")
        precision = jax.enable_x64(True) if jax else contextlib.nullcontext()
        try:
            with precision, np.errstate(all="ignore"):
                yield
        except (Exception, SystemExit) as error:
            raise self.refusal(f"raised {one_line(error)}") from error

    def checked(self, values: Any, shape: tuple[int, ...], x: Any = None) -> np.ndarray:
        """What the part returned, as finite float64 of this shape. `x` are its rows' points."""
        return check_array(f"{self._label} gave a result that", values, shape, at=x)

    def evaluate(self, returned: Any, x: np.ndarray) -> np.ndarray:
        """The values at `x` of a function that the part returned."""
        if not callable(returned):
            problem = f"returned {type(returned).__name__}"
            raise self.refusal(f"{problem}. It must return a function of the points x.")
        with self.guard():
            values = returned(x.copy())
        return self.checked(values, (len(x),), x)

    def _declared(self, name: str, most: float, wanted: str, *arguments: Any) -> float | None:
        """The function's attribute `name`, a number or a function of the `arguments`."""
        with self.guard():
            declared = getattr(self.function, name, None)
            value = declared(*arguments) if callable(declared) else declared
        if declared is None:
            return None
        if isinstance(value, bool) or not (
            isinstance(value, numbers.Real) and 0 < float(value) <= most
        ):
            raise self.refusal(f"declares the {name} {value!r}. Give {wanted}.")
        return float(value)

    def declared_exponent(self, smoothness: float, dim: int) -> float | None:
        """That of the risk, if it declares one."""
        wanted = "the positive number e for which the risk falls as n^-e"
        return self._declared("exponent", sys.float_info.max, wanted, smoothness, dim)

    def effective_dim(self, dim: int) -> float:
        """The dimension that a class or a design declares, or else `dim`."""
        wanted = f"a positive number of at most the {dim} inputs"
        return self._declared("effective_dim", dim, wanted, dim) or dim

    def survey(self, **situation: Any) -> np.ndarray:
        """Its values in a fixed trial run: they check it, and tell it from its other versions."""
        raise NotImplementedError


def digest(values: np.ndarray) -> np.ndarray:
    """A few numbers that change when any of the many `values` does."""
    weighted = values.ravel() * np.random.default_rng(SURVEY_SEED).standard_normal(values.size)
    return np.bincount(np.arange(values.size) % _DIGEST, weighted)
