"""Freeze a user's object with the code that it uses, so that workers need no copy of its files."""

import functools
import hashlib
import io
import pickle
import sys
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from pacjax.plugins.loading import local_modules

_CACHED = type(functools.cache(id))


@dataclass(frozen=True)
class Frozen:
    """An object as it was when a run began. It lives in memory only and is never stored.

    Equal bytes can behave differently, as when a data file has changed. So each freezing has a
    token of its own, and nothing that was cached for one run serves another.
    """

    pickled: bytes = field(compare=False, repr=False)
    code: str = field(compare=False)  # A digest of its bytecode, which ignores lines and comments.
    package: str | None = field(compare=False)  # The installed module that workers import for it.
    token: uuid.UUID = field(default_factory=uuid.uuid4)


@functools.lru_cache(maxsize=64)
def thaw(frozen: Frozen) -> Any:
    """The object, and the same one for every cell of a run, so that JAX compiles it once."""
    return pickle.loads(frozen.pickled)


def _cache_again(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _constant(value: object) -> object:
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return None if isinstance(value, CodeType) else value  # Nested code is pickled in its turn.


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, by_value: set[str]) -> None:
        super().__init__(file)
        self.by_value, self.code = by_value | {"__main__"}, set[str]()

    def reducer_override(self, obj: Any) -> Any:
        # A cache pickles as its name, which means nothing to a worker that lacks the file.
        if isinstance(obj, _CACHED) and obj.__module__ in self.by_value:
            return _cache_again, (obj.__wrapped__, obj.cache_parameters()), _own_attributes(obj)
        return super().reducer_override(obj)

    def persistent_id(self, obj: Any) -> None:
        if isinstance(obj, CodeType):
            self.code.add(repr((obj.co_code, obj.co_names, list(map(_constant, obj.co_consts)))))


def _own_attributes(cached: Any) -> dict[str, Any]:
    return {k: v for k, v in vars(cached).items() if k != "cache_parameters" and k[:2] != "__"}


def _module(thing: Any) -> str:
    """That which defines the function, or the function that `thing` holds."""
    inner = getattr(thing, "func", None) or getattr(thing, "function", thing)
    return getattr(inner, "__module__", None) or "__main__"


def freeze(thing: Any, folder: Path | None = None) -> Frozen:
    """Pack `thing` with what it uses from the user's files in `folder`, by default its own."""
    source = getattr(sys.modules.get(own := _module(thing)), "__file__", None)
    home = Path(source).absolute().parent if source else Path.cwd()
    local = {**local_modules(home), **local_modules(folder or Path.cwd())}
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
    code = hashlib.sha256("".join(sorted(pickler.code)).encode()).hexdigest()[:12]
    imported = source is not None and own not in pickler.by_value
    return Frozen(file.getvalue(), code, own if imported else None)
