"""Real data: text files of numbers, one row a line, with the response last."""

from pathlib import Path

import numpy as np

SPLITS = 20


def standard_split(path: Path | str, index: int) -> list[np.ndarray]:
    """The training rows and the test rows of one of the published 90:10 splits."""
    rows, shuffler = np.loadtxt(path), np.random.RandomState(1)
    orders = [shuffler.permutation(len(rows)) for _ in range(index + 1)]
    return np.split(rows[orders[-1]], [round(0.9 * len(rows))])
