"""Which code a process runs, so that a cell is computed by the code that its id names."""

import functools
import hashlib
import importlib.util
from pathlib import Path


@functools.cache
def package_digest(name: str) -> str:
    """Of a top-level package's Python files, when first asked. Line ends do not count."""
    spec, digest = importlib.util.find_spec(name), hashlib.sha256()
    if spec is None:
        return "absent"
    folders = [Path(folder) for folder in spec.submodule_search_locations or []]
    for path in [p for f in folders for p in sorted(f.rglob("*.py"))] or [Path(str(spec.origin))]:
        digest.update(b"\n".join(path.read_bytes().splitlines()))
    return digest.hexdigest()[:12]
