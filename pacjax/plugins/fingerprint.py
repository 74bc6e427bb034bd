"""Which code a result comes from.

A user's object is known by its code, and by every value that the code refers to. A pickle cannot
serve, because its bytes change with line numbers, paths and the order of sets. A package that
workers import is known by its files.
"""

import copyreg
import functools
import hashlib
import importlib.util
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from pacjax.plugins.loading import is_installed

_ATOMS = (type(None), bool, int, float, complex, str, type(...))
CACHED = type(functools.cache(id))
# Python fills these in from the rest of a class.
_BOOKKEEPING = {"__module__", "__dict__", "__weakref__", "_abc_impl", "__firstlineno__"}
_BOOKKEEPING |= {"__slotnames__", "__dataclass_fields__", "__dataclass_params__"}
_BOOKKEEPING |= {"__annotate_func__", "__annotations_cache__", "__classdictcell__"}


def global_generator() -> Any:
    """NumPy's own, which SciPy's distributions hold. Its state belongs to the process."""
    return np.random.get_state.__self__  # type: ignore[attr-defined]


@functools.cache
def _type_of_jitted() -> type:
    return type(sys.modules["jax"].jit(abs))


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _library(module: str | None) -> str | None:
    """The installed package that holds this module, if one does, and when it was installed."""
    found = sys.modules.get(module or "")
    if found is None or module == "__main__":
        return None
    file = getattr(found, "__file__", None) or next(iter(getattr(found, "__path__", [])), None)
    package = sys.modules.get(name := found.__name__.partition(".")[0], found)
    if file and not is_installed(file):
        return None
    # A user's own package is often installed again under the same version.
    dated = file and name != "pacjax" and "-packages" in file and Path(file).exists()
    return f"{name} {vars(package).get('__version__')} {dated and Path(str(file)).stat().st_mtime}"


def _of_function(function: FunctionType) -> Any:
    """A library's function is known by its name, unless it was made to wrap something."""
    code, scope = function.__code__, function.__globals__
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if library := _library(scope.get("__name__")):
        return library, code.co_qualname, closure if "<locals>" in code.co_qualname else None
    used = {name: scope[name] for name in sorted(_names(code)) if name in scope}
    if _names(code) & {"environ", "getenv"}:  # It may read any of the variables.
        used["os.environ"] = sorted(os.environ.items())
    return code, function.__defaults__, function.__kwdefaults__, closure, used, vars(function)


def _content(thing: Any) -> Any:
    """What stands for an object that is neither an atom nor a container."""
    if isinstance(thing, CodeType):
        arguments = thing.co_varnames, thing.co_argcount, thing.co_kwonlyargcount
        return thing.co_code, thing.co_exceptiontable, thing.co_consts, thing.co_names, arguments
    if isinstance(thing, FunctionType):
        return _of_function(thing)
    if isinstance(thing, ModuleType):
        if library := _library(thing.__name__):
            return library, thing.__name__
        return {k: v for k, v in vars(thing).items() if not k.startswith("__")}
    if isinstance(thing, type):
        if library := _library(thing.__module__):
            return library, thing.__module__, thing.__qualname__
        own = {k: v for k, v in vars(thing).items() if k not in _BOOKKEEPING}
        return thing.__name__, thing.__bases__, own
    if isinstance(thing, BuiltinFunctionType) and isinstance(thing.__self__, ModuleType):
        return thing.__self__, thing.__name__
    if thing is global_generator():
        return None
    if isinstance(thing, property):
        return thing.fget
    if isinstance(thing, functools.cached_property):
        return thing.func
    jitted = "jax" in sys.modules and type(thing) is _type_of_jitted()
    if jitted or isinstance(thing, (CACHED, staticmethod, classmethod)):
        # A jitted function loses its attributes on its way to a worker.
        return type(thing), getattr(thing, "__wrapped__", None) or thing.__getstate__()["fun"]
    reducer = copyreg.dispatch_table.get(type(thing))
    reduced = reducer(thing) if reducer else thing.__reduce_ex__(4)
    if isinstance(reduced, str):
        return type(thing), reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _pieces(thing: Any, path: dict[int, int], done: dict[int, tuple[Any, bytes]]) -> bytes:
    """`path` holds the objects that enclose this one, so that a cycle ends."""
    if type(thing) in _ATOMS:
        return repr(thing).encode()
    if type(thing) in (bytes, bytearray):
        return hashlib.sha256(thing).digest()
    if id(thing) in done:
        return done[id(thing)][1]
    if id(thing) in path:
        return b"above %d" % (len(path) - path[id(thing)])
    path[id(thing)] = len(path)
    if type(thing) in (dict, MappingProxyType):
        items = [part for item in thing.items() for part in item]
    else:
        items = thing if type(thing) in (list, tuple, set, frozenset) else [_content(thing)]
    parts = [_pieces(item, path, done) for item in items]
    del path[id(thing)]
    parts = sorted(parts) if type(thing) in (set, frozenset) else parts
    digest = hashlib.sha256(repr((type(thing).__name__, parts)).encode()).digest()
    done[id(thing)] = thing, digest  # The object is kept, so that no other can take its id.
    return digest


def fingerprint(thing: Any) -> str:
    """A hash that is the same in every process. It is always new for an unreadable object."""
    try:
        return hashlib.sha256(_pieces(thing, {}, {})).hexdigest()[:16]
    except Exception:
        return uuid.uuid4().hex[:16]


def source_digest(source: Path) -> str:
    """A hash of a Python file, or of all under a folder. Line ends do not count."""
    digest = hashlib.sha256()
    for path in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
        if not any(part.startswith(".") for part in path.relative_to(source).parts):
            digest.update(b"\n".join(path.read_bytes().splitlines()))
    return digest.hexdigest()[:12]


def package_digest(name: str) -> str:
    """Of a top-level package's files, with its version in memory, which an upgrade leaves old."""
    if (spec := importlib.util.find_spec(name)) is None:
        return "absent"
    sources = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    version = vars(importlib.import_module(name)).get("__version__")
    return f"{''.join(source_digest(Path(source)) for source in sources)} {version}"


as_imported = functools.cache(package_digest)  # A change on disk leaves a process as it is.


def packages_of(module: str | None) -> dict[str, str]:
    """The digests that a worker's packages must have, if it is to import from this module."""
    name, found = (module or "").partition(".")[0], {"pacjax": as_imported("pacjax")}
    if name in ("__main__", "pacjax") or not getattr(sys.modules.get(name), "__spec__", None):
        return found
    return found | {name: package_digest(name)}
