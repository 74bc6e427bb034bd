"""Check the arrays that users give, and pad or split arrays for compiled code."""

from collections.abc import Callable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from pacjax.errors import NotNumbersError, UsageError, one_line


def as_numbers(name: str, values: Any) -> np.ndarray:
    """`values` as float64, with NaN where they are masked. NumPy would read dates as counts."""
    try:
        # A frame's columns have types of their own, which one array would blur.
        if nw.dependencies.is_into_dataframe(values) and np.shape(values)[1]:
            frame = nw.from_native(values, eager_only=True)
            columns = ((f"Column {each.name!r} of {name}", each) for each in frame.iter_columns())
            return np.column_stack([as_numbers(text, own.to_numpy()) for text, own in columns])
        array = np.asarray(values)
        kinds = set(map(type, array.ravel())) if array.dtype == object else {array.dtype.type}
        if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
            raise TypeError("Complex data not supported")
        if kinds & {np.datetime64, np.timedelta64, np.void}:
            raise TypeError("it holds dates, durations or records")
        numbers = array.astype(np.float64)
    except NotNumbersError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise NotNumbersError(
            f"{name} is not an array of real numbers ({one_line(error)}). Encode text and "
            "categories as numbers, and give times as numbers in one unit."
        ) from error
    return np.where(values.mask, np.nan, numbers) if np.ma.isMaskedArray(values) else numbers


def check_array(
    name: str, values: Any, *shapes: tuple[int | str, ...], at: Any = None, columns: Any = None
) -> np.ndarray:
    """`values` as finite float64 of one of these shapes. A word stands for any length above 0.

    `at` holds the point of each row, and `columns` a name for each column, to locate a NaN by.
    """
    array = as_numbers(name, values)

    def fits(shape: tuple[int | str, ...]) -> bool:
        pairs = zip(shape, array.shape, strict=False)
        return len(shape) == array.ndim and all(isinstance(a, str) or a == b for a, b in pairs)

    if array.size == 0 or not any(map(fits, shapes)):
        wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
        raise UsageError(f"{name} has shape {array.shape}. Give it the shape {wanted}.")
    if not np.isfinite(array).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0])
        kind = "NaN" if np.isnan(array[where]) else "infinity"
        place = f"in row {where[0]}" if at is None else f"at x = {at[where[0]].round(4).tolist()}"
        place += "" if columns is None else f", column {columns[where[1]]!r}"
        raise UsageError(f"{name} contains {kind} {place}. It must be finite.")
    return array


def check_masses(name: str, values: Any, rows: int) -> np.ndarray:
    """One weight a row, none negative and not all zero."""
    masses = check_array(name, values, (rows,))
    if masses.min() < 0 or masses.max() == 0:
        raise UsageError(
            f"{name} runs from {masses.min():g} to {masses.max():g}. "
            "Use weights that are not negative and not all zero."
        )
    return masses


def round_size(count: int) -> int:
    """Round `count` up to one of a few sizes, so that similar data share a compilation."""
    unit = max(32, 2 ** (count.bit_length() - 4))
    return count + -count % unit


def chunks(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Split the arrays into pieces whose rows are few enough to hold every draw in memory."""
    cuts = range(2048, len(arrays[0]), 2048)
    return zip(*(np.split(each, cuts) for each in arrays), strict=True)


def in_chunks(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Apply a function of rows to such pieces."""
    return np.concatenate([function(*pieces) for pieces in chunks(*arrays)])


def padded(array: np.ndarray, *multiples: int) -> np.ndarray:
    """Pad the leading axes with zeros up to a multiple, so that nearby shapes compile once."""
    sizes = [
        size + -size % multiple for size, multiple in zip(array.shape, multiples, strict=False)
    ]
    if array.shape[: len(sizes)] == tuple(sizes):
        return array
    larger = np.zeros((*sizes, *array.shape[len(sizes) :]), array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
