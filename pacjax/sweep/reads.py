"""Which of the user's files a computation read, so that an edit to one of them is noticed."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
import threading
from collections.abc import Collection, Hashable, Iterable, Iterator
from pathlib import Path
from traceback import walk_stack

from pacjax.plugins.loading import is_installed
from pacjax.sweep.compilation import cache_folder

Reads = dict[str, str | None]  # A digest for each path that was read. None if it is out of date.
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
_WATCHED: dict[int, Reads] = {}  # By thread.


def digest_of(path: str) -> str:
    """Of a file's content, or of the names in a folder."""
    try:
        if Path(path).is_dir():
            names = sorted(each.name for each in Path(path).iterdir() if each.name != "__pycache__")
            return hashlib.sha256(repr(names).encode()).hexdigest()[:16]
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "absent"


@functools.cache
def _not_the_users() -> tuple[str, ...]:
    compiled = os.environ.get("JAX_COMPILATION_CACHE_DIR"), cache_folder()
    return *_SYSTEM, *map(str, filter(None, compiled))


def _hear(event: str, arguments: tuple) -> None:
    if event not in _EVENTS or not _WATCHED or isinstance(arguments[0], int):
        return
    own = _WATCHED.get(threading.get_ident())
    if own is None and threading.current_thread() is threading.main_thread():
        return
    if event != "open" and any("importlib" in f.f_code.co_filename for f, _ in walk_stack(None)):
        return  # An import lists the folders on the path.
    path = os.fsdecode(arguments[0] or ".")
    if path.endswith(".pyc") and "__pycache__" in path:
        with contextlib.suppress(ValueError):
            path = importlib.util.source_from_cache(path)
    if is_installed(path) or path.startswith(_not_the_users()):
        return
    written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    # Any cell may have started a thread that has none of its own.
    for reads in list(_WATCHED.values()) if own is None else [own]:
        if path in reads if written else path not in reads:
            reads[path] = None  # Taking the digest opens the file again.
            reads[path] = None if written else digest_of(path)


@functools.cache
def _listen() -> None:
    _not_the_users()  # It opens a file, so it must come before the hook.
    sys.addaudithook(_hear)


@functools.lru_cache(maxsize=256)
def _read_by(code: Hashable) -> Reads:
    """A function may keep what it read, so its later calls depend on the same files."""
    return {}


@contextlib.contextmanager
def watching(codes: Collection[Hashable], found: dict[str, str]) -> Iterator[None]:
    """Put in `found` the digest of each file that these users' codes have read through Python."""
    if not codes:
        yield
        return
    _listen()
    reads = {path: digest for code in codes for path, digest in _read_by(code).items()}
    _WATCHED[threading.get_ident()] = reads
    try:
        yield
    finally:
        del _WATCHED[threading.get_ident()]
        # A scratch file that is gone again tells nothing.
        kept = {p: d for p, d in dict(reads).items() if d == "absent" or Path(p).exists()}
        found.update({path: digest or digest_of(path) for path, digest in kept.items()})
        for code in codes:
            _read_by(code).update(found)


def unchanged(records: Iterable[dict]) -> list[dict]:
    """Those whose `reads` are the user's files as they are now. Each file is read once."""
    now = functools.cache(digest_of)
    return [r for r in records if all(now(p) == then for p, then in r.get("reads", {}).items())]
