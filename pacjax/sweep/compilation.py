"""A compilation cache that a killed process cannot poison.

JAX writes its cache entries in place and never repairs a truncated one. So each worker gives JAX a
private folder, and between cells exchanges finished entries with a shared folder by hard links,
which are atomic. A shared entry carries its size in its name and is dropped if the two differ.
"""

import contextlib
import hashlib
import os
import platform
import shutil
from pathlib import Path

import psutil

from pacjax.sweep.machine import of_processor

MAX_BYTES = 500_000_000


def _machine() -> str:
    """Compiled code is only valid on the same kind of processor."""
    flags = of_processor("flags", "Features")
    return hashlib.sha256(f"{platform.node()} {flags}".encode()).hexdigest()[:12]


def cache_folder() -> Path | None:
    """`PACJAX_CACHE` moves the cache, or turns it `off`."""
    chosen = os.environ.get("PACJAX_CACHE")
    if chosen == "off":
        return None
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return Path(chosen or user_cache / "pacjax") / _machine()


class CompilationCache:
    """One worker's view of the cache. JAX should be pointed at `private`."""

    def __init__(self, folder: Path) -> None:
        self.shared, self.private = folder / "shared", folder / f"worker-{os.getpid()}"
        for other in folder.glob("worker-*"):
            if other == self.private or not psutil.pid_exists(int(other.name.partition("-")[2])):
                shutil.rmtree(other, ignore_errors=True)
        self.shared.mkdir(parents=True, exist_ok=True)
        self.private.mkdir()
        with contextlib.suppress(OSError):
            self._prune()

    def _prune(self) -> None:
        total = 0
        for entry in sorted(self.shared.iterdir(), key=lambda path: -path.stat().st_mtime):
            total += entry.stat().st_size
            if total > MAX_BYTES or entry.suffix != f".{entry.stat().st_size}":
                entry.unlink(missing_ok=True)

    def exchange(self) -> None:
        """Call it only while this process compiles nothing. A failure costs only time."""
        with contextlib.suppress(OSError):
            mine = {entry.name for entry in self.private.iterdir()}
            theirs = {entry.stem: entry for entry in self.shared.iterdir()}
            for name in theirs.keys() - mine:
                os.link(theirs[name], self.private / name)
            for name in mine - theirs.keys():
                with (self.private / name).open("r+b") as file:  # Windows syncs no read-only file.
                    os.fsync(file.fileno())
                    size = file.seek(0, os.SEEK_END)
                os.link(self.private / name, self.shared / f"{name}.{size}")
