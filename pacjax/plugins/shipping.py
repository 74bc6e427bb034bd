"""Freeze a user's object with the code that it uses, so that workers need no copy of its files."""

import contextlib
import functools
import io
import pickle
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from pacjax.errors import UsageError, one_line, unknown_name
from pacjax.plugins.fingerprint import CACHED, fingerprint, global_generator, packages_of
from pacjax.plugins.loading import afresh, local_modules


@dataclass(frozen=True)
class Frozen:
    """An object as it was when a run began. It lives in memory only and is never stored.

    Equal bytes can behave differently, as when a data file has changed. So each freezing has a
    token of its own, and nothing that was cached for one run serves another.
    """

    pickled: bytes = field(compare=False, repr=False)
    required_digests: dict[str, str] = field(compare=False)  # Of what workers import for it.
    fingerprint: str = field(compare=False)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return thaw(self)(*arguments, **keywords)


@functools.lru_cache(maxsize=64)
def thaw(frozen: Frozen) -> Any:
    """Unpack the object. Every cell of a run gets the same one, so that JAX compiles it once."""
    return pickle.loads(frozen.pickled)


def _cache_again(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, by_value: set[str]) -> None:
        super().__init__(file)
        self.by_value = by_value | {"__main__"}

    def reducer_override(self, obj: Any) -> Any:
        # A cache pickles as its name, which means nothing to a worker that lacks the file.
        if isinstance(obj, CACHED) and obj.__module__ in self.by_value:
            own = {k: v for k, v in vars(obj).items() if k != "cache_parameters" and k[:2] != "__"}
            return _cache_again, (obj.__wrapped__, obj.cache_parameters()), own
        if obj is global_generator():  # With a copy of it, every worker would draw the same.
            return global_generator, ()
        return super().reducer_override(obj)


def _module(thing: Any) -> str:
    """That which defines the function, or the function that `thing` holds."""
    inner = getattr(thing, "func", None) or getattr(thing, "function", thing)
    return getattr(inner, "__module__", None) or "__main__"


def freeze(thing: Any, folder: Path | None = None) -> Frozen:
    """Pack `thing` with what it uses from the user's files in `folder`, by default its own."""
    source = getattr(sys.modules.get(own := _module(thing)), "__file__", None)
    home = Path(source).absolute().parent if source else Path.cwd()
    local = {**local_modules(home), **local_modules(folder or Path.cwd())}
    known = fingerprint(thing)
    registered = cloudpickle.list_registry_pickle_by_value()
    added = [module for name, module in local.items() if name not in registered]
    pickler = _Pickler(file := io.BytesIO(), set(local))
    try:
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        pickler.dump(thing)
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
    imported = source is not None and own not in pickler.by_value
    return Frozen(file.getvalue(), packages_of(own if imported else None), known)


def ship(
    thing: Any, noun: str, accepts: Callable[[Any], bool] = callable, wanted: str = "a function"
) -> tuple[str, Frozen]:
    """The name of a user's object, and the object as it is now.

    `thing` may also be `FILE.py:NAME` or `module:NAME`. `noun` is what messages call it.
    """
    name = shown = str(getattr(thing, "__name__", type(thing).__name__))
    folder = None
    with contextlib.ExitStack() as stack:
        if isinstance(thing, str) and ":" in thing:
            source, _, attribute = (shown := thing).rpartition(":")
            try:
                module = stack.enter_context(afresh(source))
            except (Exception, SystemExit) as error:
                problem = f"could not be loaded: {one_line(error)}"
                raise UsageError(f"{noun.capitalize()} {shown!r} {problem}") from error
            if attribute not in vars(module):
                usable = [key for key, value in vars(module).items() if accepts(value)]
                raise unknown_name(f"{noun} in {source}:", attribute, usable)
            thing, folder = vars(module)[attribute], Path(module.__file__ or ".").absolute().parent
            # Named without its folder, so that moving the file changes neither seeds nor results.
            name = f"{Path(source).name if source.endswith('.py') else source}:{attribute}"
        label = f"{noun.capitalize()} {shown!r}"
        if not accepts(thing):
            raise UsageError(f"{label} is {type(thing).__name__}, not a function. Give {wanted}.")
        try:
            return name, freeze(thing, folder)
        except Exception as error:
            raise UsageError(
                f"{label} cannot be sent to a worker ({one_line(error)}). "
                "Keep open files, locks and connections out of it."
            ) from error
