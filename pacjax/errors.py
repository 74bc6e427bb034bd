"""Errors and warnings that users see, and the checks that raise them."""

import difflib
import math
import numbers
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any


class UsageError(ValueError):
    """A bad call. The message is one line that names the value and the remedy."""


class NotNumbersError(UsageError, TypeError):
    """Data of another kind than real numbers."""


class StoreError(OSError):
    """Results cannot be read or written. What is already stored is untouched."""


class TheoremWarning(UserWarning):
    """The computation runs, but outside the hypotheses of the theorem."""


class Notice(UserWarning):
    """A choice that pacjax made for the user, or damage that it worked around."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> UsageError:
    """The error for a name that is not among `valid`, with the nearest one that is."""
    names, plain = sorted(valid), unicodedata.normalize("NFKC", str(name)).lower()
    nearest = difflib.get_close_matches(plain, names, n=1, cutoff=0.0)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UsageError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def other_release(made_by: str) -> UsageError:
    """The error for an estimator that another release has pickled."""
    from importlib.metadata import version  # Slow to import.

    return UsageError(
        f"This estimator was pickled by pacjax {made_by}, and this is pacjax {version('pacjax')}. "
        "Fit it again, or load it with the release that made it."
    )


def _number(name: str, value: Any) -> Any:
    """An array of one number, from NumPy or JAX, as that number."""
    try:
        return value.item() if getattr(value, "shape", None) == () else value
    except TypeError as error:
        message = f"{name} is traced, but must be known. Keep it out of the arguments of jit."
        raise UsageError(message) from error


def check_positive(name: str, value: object) -> float:
    """Return `value` as a float, or refuse it unless it is a finite number above zero."""
    value = _number(name, value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be a positive number, but is {value!r}.")
    if not 0 < float(value) < math.inf:
        raise UsageError(
            f"{name} must be positive and finite, but is {value}. Use a value above 0."
        )
    return float(value)


def check_count(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """Return `value` as an int, or refuse it unless it is a whole number in [least, most]."""
    value = _number(name, value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, but is {value!r}.")
    if int(value) > most:
        shown = value if int(value) < 10**20 else f"{Decimal(int(value)):.3g}"
        raise UsageError(f"{name} is {shown}, beyond the limit of {most:g}. Use a smaller value.")
    return int(value)


def one_line(error: BaseException) -> str:
    """The type and message of an exception, short enough for a log line or a table."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
