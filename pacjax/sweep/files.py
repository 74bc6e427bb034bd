"""Write files whole or not at all, and say plainly why a write failed."""

import contextlib
import errno
import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from pacjax.errors import StoreError
from pacjax.sweep import progress

FORMAT = 1
_WRITTEN = ".pacjax-written"  # Lists the digest and the name of each file that is ours.

_REMEDIES = {
    errno.ENOSPC: "the disk is full. Free some space",
    errno.EDQUOT: "the disk quota is used up. Free some space",
    errno.EFBIG: "the file has reached the size limit. Raise the limit",
    errno.EROFS: "the folder is read-only. Choose another with --out",
    errno.EACCES: "the folder is read-only. Choose another with --out",
    errno.EPERM: "the folder is read-only. Choose another with --out",
}


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the folder of `path`, and turn a failure to write into one clear line."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except StoreError:
        raise
    except OSError as error:
        reason = _REMEDIES.get(error.errno or 0, f"{error.strerror}. Choose a folder with --out")
        raise StoreError(
            f"Cannot write {path}: {reason} and run the command again. Stored cells are kept."
        ) from error


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from `path`. The system frees the lock if its holder is killed."""
    with contextlib.ExitStack() as stack:
        with writing(path):
            lock = FileLock(f"{path}.lock")
            try:
                stack.enter_context(lock.acquire(progress.PATIENCE))
            except Timeout:
                progress.say(
                    f"Waiting: another process holds {lock.lock_file}. Let it finish, or end it."
                )
                stack.enter_context(lock)
        yield


def check_writable(folder: Path) -> None:
    """Fail now, rather than after the first cell."""
    with writing(folder / "any file"), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(b"probe")
        probe.flush()
    with locked(folder / "outputs"):
        pass


def write_file(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step. A file that already has this content is left alone."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.read_bytes() == data:
        return
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    with writing(path):
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _entry(name: str, content: str | bytes) -> bytes:
    data = content.encode() if isinstance(content, str) else content
    return f"{hashlib.sha256(data).hexdigest()[:16]} {name}".encode()


def refuse_to_replace(path: Path) -> NoReturn:
    """Raise the error for a file of the user's own that we would have replaced."""
    raise StoreError(
        f"{path} would be replaced, but it is not as pacjax wrote it. Move it, or choose another "
        "output folder."
    )


def check_ours(folder: Path, names: Iterable[str]) -> None:
    """Refuse to go on if writing these files would replace one that `write_ours` did not write."""
    listed = read_bytes(folder / _WRITTEN).splitlines()
    for name in names:
        if (content := read_bytes(folder / name)) and _entry(name, content) not in listed:
            refuse_to_replace(folder / name)


def write_ours(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write files into a folder that may hold the user's own. The list of ours comes first."""
    check_ours(folder, contents)
    listed = read_bytes(folder / _WRITTEN).splitlines()
    entries = dict.fromkeys([*listed, *(_entry(*each) for each in contents.items())])
    write_file(folder / _WRITTEN, b"".join(entry + b"\n" for entry in entries))
    for name, content in contents.items():
        write_file(folder / name, content)


def append_lines(path: Path, documents: list[dict[str, Any]]) -> None:
    """Add JSON lines durably. After a failure the file is as it was."""
    lines = (json.dumps({"format": FORMAT, **each}, separators=(",", ":")) for each in documents)
    data = "".join(line + "\n" for line in lines).encode()
    with locked(path), writing(path), path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        if size:
            file.seek(size - 1)
            data = data if file.read(1) == b"\n" else b"\n" + data  # Step past a torn line.
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def parse(text: bytes, path: Path) -> dict[str, Any] | None:
    """A stored document, or None if it is damaged. One from a later release is refused."""
    try:
        document = json.loads(text)
    except ValueError:
        return None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        return None
    if document["format"] > FORMAT:
        raise StoreError(
            f"{path} has format version {document['format']}, newer than the {FORMAT} that this "
            "pacjax reads. Upgrade pacjax, or choose another folder with --out."
        )
    return document


def read_bytes(path: Path) -> bytes:
    """The content of `path`, empty if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}. Check the folder.") from error


def read_lines(path: Path) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The documents of a JSON-lines file, and its damaged lines."""
    parsed = [(line, parse(line, path)) for line in read_bytes(path).splitlines() if line.strip()]
    documents = [document for _, document in parsed if document is not None]
    return documents, [line for line, document in parsed if document is None]
