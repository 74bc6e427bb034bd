"""Read a user's code from disk as it is now, and leave no trace of it in this process."""

import contextlib
import importlib
import os
import sys
import sysconfig
import zlib
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

_OURS = ("pacjax", "pacjax_experiments", "__main__")
_INSTALLED = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    f"{Path(__file__).parent.parent}{os.sep}",
)


def is_installed(file: str) -> bool:
    """Whether the file belongs to Python, to an installed library, or to pacjax itself."""
    return file.startswith(_INSTALLED) or "site-packages" in file or "dist-packages" in file


def _is_local(name: str, file: object, folder: Path) -> bool:
    return (
        isinstance(file, str)
        and file.endswith(".py")
        and file.startswith(str(folder))
        and not is_installed(file)
        and name.partition(".")[0] not in _OURS
    )


def local_modules(folder: Path) -> dict[str, ModuleType]:
    """The loaded modules whose source is under `folder`, unless they are installed."""
    start = str(folder)
    return {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and str(file := vars(module).get("__file__")).startswith(start)
        and _is_local(name, file, folder)
        and name == module.__name__
    }


class _SourceLoader(SourceFileLoader):
    """Cached bytecode can miss an edit that was made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder(NamedTuple):
    folder: Path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or not _is_local(name, spec.origin, self.folder):
            return None
        spec.loader = _SourceLoader(name, str(spec.origin))
        return spec


@contextlib.contextmanager
def forgetting() -> Iterator[None]:
    """Unload the user's modules that the block imports, so that a later edit to them counts."""
    before = set(local_modules(Path(os.sep)))
    try:
        yield
    finally:
        for name in local_modules(Path(os.sep)).keys() - before:
            del sys.modules[name]


def _execute(path: Path, source: str) -> ModuleType:
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {source!r}. Check the path.")
    module = ModuleType(f"pacjax_user_{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), source, "exec", dont_inherit=True), vars(module))
    return module


@contextlib.contextmanager
def afresh(source: str) -> Iterator[ModuleType]:
    """Import `FILE.py` or `package.module` anew, with the files beside it.

    Inside the `with` they stand in `sys.modules`. After it, whatever stood there before is back.
    """
    path = Path(source).expanduser().resolve() if source.endswith(".py") else None
    folder = path.parent if path else Path.cwd()
    before = {name: sys.modules.pop(name) for name in local_modules(folder)}
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder := _Finder(folder))
    importlib.invalidate_caches()
    try:
        yield _execute(path, source) if path else importlib.import_module(source)
    finally:
        sys.meta_path.remove(finder)
        sys.path.remove(str(folder))
        for name in local_modules(folder):
            del sys.modules[name]
        sys.modules.update(before)
