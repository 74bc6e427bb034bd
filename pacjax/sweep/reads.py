"""Which of the user's files a computation read, so that an edit to one of them is noticed."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path

from pacjax.plugins.loading import is_installed
from pacjax.sweep.compilation import cache_folder

Reads = dict[str, str | None]  # A digest for each path. None marks a file that was written.
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_WATCHED: ContextVar[Reads | None] = ContextVar("reads", default=None)


def digest_of(path: str) -> str:
    """Of a file's content."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "absent"


@functools.cache
def _not_the_users() -> tuple[str, ...]:
    compiled = os.environ.get("JAX_COMPILATION_CACHE_DIR"), cache_folder()
    return *_SYSTEM, *map(str, filter(None, compiled))


def _hear(event: str, arguments: tuple) -> None:
    if event != "open" or (reads := _WATCHED.get()) is None or isinstance(arguments[0], int):
        return
    path = os.fsdecode(arguments[0])
    if path.endswith(".pyc") and "__pycache__" in path:
        with contextlib.suppress(ValueError):
            path = importlib.util.source_from_cache(path)
    if is_installed(path) or path.startswith(_not_the_users()):
        return
    if arguments[2] & (os.O_WRONLY | os.O_RDWR):
        reads[path] = None
    elif path not in reads:
        reads[path] = None  # Taking the digest opens the file again.
        reads[path] = digest_of(path)


@functools.cache
def _listen() -> None:
    _not_the_users()  # It opens a file, so it must come before the hook.
    sys.addaudithook(_hear)


@contextlib.contextmanager
def watching(reads: Reads) -> Iterator[None]:
    """Add to `reads` each file that this thread opens through Python."""
    _listen()
    token = _WATCHED.set(reads)
    try:
        yield
    finally:
        _WATCHED.reset(token)


class Disk:
    """The user's files as they are now. Each is read once."""

    def __init__(self) -> None:
        self._digest = functools.cache(digest_of)

    def still_has(self, reads: Mapping[str, str]) -> bool:
        """Whether none of these files has changed."""
        return all(self._digest(path) == digest for path, digest in reads.items())
