"""Tell a new result from the same one with another processor's last digits.

Vector instructions round differently, which can move a digit of a table or a pixel of a figure.
"""

import io
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from pacjax.sweep import files

_NUMBER = re.compile(rb"(-?\d+\.?\d*(?:e[+-]?\d+)?)")
_STREAM = re.compile(rb"\nstream\n(.*?)\nendstream", re.DOTALL)
_POINTS = 1e-3  # Of a position in a PDF file.
_PIXELS = 1e-3  # The share of a picture that may differ visibly.


def _texts_alike(old: bytes, new: bytes, relative: float, absolute: float) -> bool:
    first, second = _NUMBER.split(old), _NUMBER.split(new)
    if first[::2] != second[::2]:
        return False
    numbers = (np.array(parts[1::2], dtype=float) for parts in (first, second))
    return bool(np.allclose(next(numbers), next(numbers), relative, absolute))


def _pdfs_alike(old: bytes, new: bytes) -> bool:
    first, second = (list(map(zlib.decompress, _STREAM.findall(each))) for each in (old, new))
    whole = old.endswith(b"%%EOF\n") and len(first) == len(second)
    pairs = zip(first, second, strict=False)
    return whole and all(a == b or _texts_alike(a, b, 0, _POINTS) for a, b in pairs)


def _pictures_alike(old: bytes, new: bytes) -> bool:
    first, second = (np.array(Image.open(io.BytesIO(b)).convert("RGB"), int) for b in (old, new))
    return first.shape == second.shape and bool(np.mean(abs(first - second) > 32) < _PIXELS)


def changed(folder: Path, contents: Mapping[str, str | bytes]) -> list[str]:
    """The files that must be written. With other cells, that is all of them."""
    new = {name: c.encode() if isinstance(c, str) else c for name, c in contents.items()}
    old = {name: files.read_bytes(folder / name) for name in new}

    def alike(name: str) -> bool:
        if old[name] == new[name]:
            return True
        if name.endswith(".pdf"):
            return _pdfs_alike(old[name], new[name])
        if name.endswith(".png"):  # A changed digit is few pixels, but shows in the PDF.
            return alike(name.replace(".png", ".pdf")) and _pictures_alike(old[name], new[name])
        return _texts_alike(old[name], new[name], 1e-9, 1e-14)

    def kept(name: str) -> bool:
        try:
            return old["cells.csv"] == new["cells.csv"] and alike(name)
        except (OSError, zlib.error):  # It is damaged.
            return False

    return [name for name in new if not kept(name)]
