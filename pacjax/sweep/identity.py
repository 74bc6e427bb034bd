"""Which code a process runs, so that a cell is computed by the code that its id names."""

import functools
import hashlib
import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from pacjax.errors import UsageError
from pacjax.sweep.cells import Cell, Task


def digest_of(source: Path) -> str:
    """A hash of a Python file, or of all under a folder. Line ends do not count."""
    digest = hashlib.sha256()
    for path in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
        if not any(part.startswith(".") for part in path.relative_to(source).parts):
            digest.update(b"\n".join(path.read_bytes().splitlines()))
    return digest.hexdigest()[:12]


_IMPORTED = digest_of(Path(__file__).parent.parent)  # An upgrade on disk leaves a process as it is.


def package_digest(name: str) -> str:
    """A hash of a top-level package on disk, or of pacjax as it was imported."""
    if name == "pacjax":
        return _IMPORTED
    if (spec := importlib.util.find_spec(name)) is None:
        return "absent"
    sources = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return "".join(digest_of(Path(source)) for source in sources)


def _home(task: Task) -> str | None:
    """The module in which a worker looks its function up. None if the function itself is sent."""
    function = getattr(task.function, "func", task.function)
    name = getattr(function, "__module__", None) or "__main__"
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    sent = "<" in getattr(function, "__qualname__", "") or {name, name.split(".")[0]} & by_value
    return None if sent or not getattr(sys.modules.get(name), "__spec__", None) else name


def _in_memory(module: str) -> dict[str, Any]:
    """What tells a loaded module from its file, which may have been edited or upgraded since."""
    found: dict[str, Any] = {}
    for name, each in vars(importlib.import_module(module)).items():
        if type(each) is Task:
            found[name] = each.revision
        elif name == "__version__":
            found[name] = str(each)
    return found


def _modules(task: Task) -> list[str]:
    """That of its function, and those of the same package that hold a task with that function."""
    if not (home := _home(task)):
        return []
    package = home.split(".")[0]
    loaded = {name: m for name, m in list(sys.modules.items()) if name.split(".")[0] == package}
    holding = [
        name
        for name, module in loaded.items()
        if any(type(t) is Task and t.function is task.function for t in vars(module).values())
    ]
    return sorted({home, *holding})


@dataclass(frozen=True)
class Order:
    """A pickled cell, and the code that its sender has for it."""

    payload: bytes
    shape: str
    digests: dict[str, str]
    loaded: dict[str, dict[str, Any]]
    users_code: tuple[str, ...]
    plain: bool  # Whether the task wants none of our settings of JAX.

    @classmethod
    def of(cls, cell: Cell, digests: dict[str, str], loaded: dict[str, dict[str, Any]]) -> "Order":
        """Pickle the cell."""
        how = cell.users_code, getattr(cell.task.function, "plain", False)
        return cls(cloudpickle.dumps(cell), cell.cost.shape, digests, loaded, *how)


class Code:
    """The packages of one run or one worker, each as it was when it was first needed."""

    def __init__(self) -> None:
        self._digest = functools.cache(package_digest)
        self._in_memory = functools.cache(_in_memory)
        self._modules: dict[tuple[str, int], list[str]] = {}

    def order(self, cell: Cell) -> Order:
        """What a worker is sent. A user's task or setting may name an installed `package`."""
        if (key := (cell.task.name, id(cell.task.function))) not in self._modules:
            self._modules[key] = _modules(cell.task)
        used = [getattr(v, "package", None) for v in (cell.task.function, *cell.settings.values())]
        modules = [*self._modules[key], *(n.split(".")[0] for n in used if isinstance(n, str))]
        packages = sorted({name.split(".")[0] for name in ["pacjax", *modules]})
        digests = {name: self._digest(name) for name in packages}
        loaded = {name: self._in_memory(name) for name in modules}
        return Order.of(cell, digests, loaded)

    def differing(self, order: Order) -> list[str]:
        """The packages, or else the modules, that are not here as the sender has them."""
        return [name for name, own in order.digests.items() if own != self._digest(name)] or [
            name for name, own in order.loaded.items() if own != self._in_memory(name)
        ]


def accepted(outcome: dict[str, Any], remedy: str) -> dict[str, Any]:
    """The outcome of an order. One that a worker refused ends the run."""
    if names := outcome.get("other_code"):
        raise UsageError(
            f"A worker has other code for {' and '.join(names)} than this process, or none, so it "
            f"computed nothing. {remedy} Finished cells are stored."
        )
    return outcome
