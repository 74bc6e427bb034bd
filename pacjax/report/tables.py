"""Tables as CSV, and their entries for people and for Markdown. Text stays text in each."""

import math
import numbers
import re
from typing import Any

import pandas as pd


def number(value: Any, digits: int = 4) -> str:
    """A table entry for people. Missing values are blank."""
    if isinstance(value, bool) or type(value).__name__ == "bool":
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Real):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    plain_size = 10**digits <= abs(float(value)) < 1e6
    return f"{float(value):.0f}" if plain_size else f"{float(value):.{digits}g}"


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def csv(table: pd.DataFrame) -> str:
    """Columns that hold arrays are left out; they are in the store and in the Python tables."""
    flat = {}
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            flat[_inert(name)] = column
        elif not any(isinstance(value, list | dict) for value in column):
            flat[_inert(name)] = column.map(_inert)
    return str(pd.DataFrame(flat).to_csv(index=False, float_format="%.12g", lineterminator="\n"))


def markdown_text(text: str) -> str:
    """Escape what Markdown or the HTML inside it would act on."""
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))
