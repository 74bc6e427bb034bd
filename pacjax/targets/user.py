"""Load a user's target class, and freeze it so that workers need no copy of its file."""

import contextlib
import functools
import importlib
import pickle
import sys
import sysconfig
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from pacjax.errors import UsageError, one_line, unknown_name

Draw = Callable[[float, int, Any], Callable[[Any], Any]]

_thaw = functools.lru_cache(maxsize=32)(pickle.loads)


@dataclass(frozen=True)
class Frozen:
    """A function as it was when a run began. It lives in memory only and is never stored."""

    pickled: bytes

    def __call__(self, smoothness: float, dim: int, rng: Any) -> Any:
        return _thaw(self.pickled)(smoothness, dim, rng)

    @property
    def exponent(self) -> Any:
        """The function's own attribute, if it has one."""
        return getattr(_thaw(self.pickled), "exponent", None)


def _local_modules(function: Draw) -> list[ModuleType]:
    """The function's module and the loaded ones under its folder, unless they are installed."""
    home = sys.modules.get(getattr(getattr(function, "func", function), "__module__", ""))
    file = getattr(home, "__file__", None)
    folder = Path(file).absolute().parent if file else Path.cwd()
    installed = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and isinstance(path := vars(module).get("__file__"), str)
        and path.endswith(".py")
        and path.startswith(str(folder))
        and not path.startswith(installed)
        and "site-packages" not in path
        and name == module.__name__
        and name.partition(".")[0] not in ("pacjax", "pacjax_experiments", "__main__")
    ]


def freeze(name: str, function: Draw) -> Frozen:
    """Pack the function with the code that it uses from the user's own files."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _local_modules(function) if module.__name__ not in registered]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return Frozen(cloudpickle.dumps(function))
    except Exception as error:
        raise UsageError(
            f"Target class {name!r} cannot be sent to a worker ({one_line(error)}). "
            "Keep open files, locks and connections out of it."
        ) from error
    finally:
        for module in modules:
            with contextlib.suppress(ValueError):
                cloudpickle.unregister_pickle_by_value(module)


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _load_module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        with _importing_from(Path.cwd()):
            return importlib.import_module(source)
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {source!r}. Check the path.")
    module = ModuleType(f"pacjax_user_{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _importing_from(path.parent):
        # Compiled afresh: cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), source, "exec", dont_inherit=True), vars(module))
    return module


def load(spec: str) -> Draw:
    """The function named by `FILE.py:NAME` or `module:NAME`."""
    source, _, attribute = spec.rpartition(":")
    try:
        module = _load_module(source)
    except (Exception, SystemExit) as error:
        raise UsageError(f"Target class {spec!r} could not be loaded: {one_line(error)}") from error
    functions = {name: value for name, value in vars(module).items() if callable(value)}
    if attribute not in functions:
        raise unknown_name(f"target class in {source}:", attribute, functions)
    return functions[attribute]
