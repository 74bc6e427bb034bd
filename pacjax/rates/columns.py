"""Find the sizes, the errors and the replicates in a table, and tell its curves apart."""

import difflib
import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pacjax.errors import UsageError
from pacjax.rates.screening import STEPS

_ERROR = re.compile("err|mse|mae|loss|risk")
_REPLICATE = re.compile(
    r"(rep|repl|replica|replicate|replication|repeat|repetition|(random)?seed|run|trial|sim"
    r"|simulation)(s|id|no|number|index)?"
)


def _plain(name: object) -> str:
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def listed(table: pd.DataFrame, names: Any) -> list:
    """None, one name or several, as a list. Commas separate names, unless a column has them."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [] if names is None else [names]
    known = set(map(_plain, table.columns))
    split = (n.split(",") if isinstance(n, str) and _plain(n) not in known else [n] for n in names)
    return list(dict.fromkeys(name for each in split for name in each))


def find(table: pd.DataFrame, name: Hashable, role: str) -> Hashable:
    """The column of that name. Letter case and spaces count only where they tell two apart."""
    found = [each for each in table.columns if each == name]
    found = found or [each for each in table.columns if _plain(each) == _plain(name)]
    if not found:
        names = list(map(str, table.columns))
        near = difflib.get_close_matches(str(name), names, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"Name one of them as `{role}`."
        hint += " A list of columns gives one curve each." * (role == "value" and not near)
        raise UsageError(f"The table has no column {name!r}. It has {', '.join(names)}. {hint}")
    if len(found) > 1:
        raise UsageError(f"The table has {len(found)} columns named {name!r}. Rename all but one.")
    return found[0]


def find_curve(table: pd.DataFrame, size: Hashable, value: Any) -> tuple[Hashable, list]:
    """The columns of sizes and of errors. If there are just two, they need no names."""
    own, values = list(table.columns), listed(table, value)
    if len(own) == 3 and (own[0] == 1 or _plain(own[0]) == "unnamed:0"):  # Row numbers.
        own = own[1:] if set(np.diff(pd.to_numeric(table[own[0]], "coerce"))) == {1} else own
    if len(own) == 2 and len(values) == 1:
        names = [_plain(each) for each in own]
        swapped = names[1] in (_plain(size), *STEPS) or names[0] == _plain(values[0])
        swapped |= [bool(_ERROR.search(name)) for name in names] == [True, False]
        first, second = own[::-1] if swapped else own
        size, values = first if size == "n" else size, [second] if values == ["error"] else values
    if not values:
        raise UsageError("value is empty. Name the column of errors.")
    return find(table, size, "size"), [find(table, each, "value") for each in values]


def find_replicates(table: pd.DataFrame, used: list) -> Hashable | None:
    """The column `replicate`, or else one with a name such as rep, run or seed."""
    found = [c for c in table.columns if c not in used and _REPLICATE.fullmatch(_plain(c))]
    found.sort(key=lambda name: _plain(name) != "replicate")
    return find(table, found[0], "replicate") if found else None


def _is_setting(column: pd.Series, size: np.ndarray) -> bool:
    """Whether it varies at a size, and its values come back at other sizes, as if by design."""
    level, levels = pd.factorize(column.astype(str) if column.dtype == object else column)
    if not 1 < len(levels) <= 0.75 * len(column):
        return False
    counts = pd.DataFrame({"size": size, "level": level}).value_counts()
    crossed = len(counts) > size.max() + 1 and len(counts) >= 1.3 * len(levels)
    # A result, such as a count of iterations, would not share out each size's rows so evenly.
    even = (counts >= 0.75 * counts.groupby("size").transform("max")).mean() >= 0.9
    return crossed and bool(even or not pd.api.types.is_numeric_dtype(column))


def check_replicates(rows: pd.DataFrame, size: Hashable, replicate: Hashable, used: list) -> None:
    """Refuse to pool the rows of one curve that are not replicates of one another."""
    if not rows.duplicated([size] if replicate is None else [size, replicate]).any():
        return
    sizes = pd.factorize(rows[size])[0]
    others = rows.loc[:, [name not in [*used, replicate] for name in rows.columns]]
    if settings := [name for name, column in others.items() if _is_setting(column, sizes)]:
        raise UsageError(
            f"Rows with the same {size} differ in {' and '.join(map(repr, settings))}, so they are "
            f"not replicates. Add {settings[0]!r} to `by`, for one curve each. If that column does "
            "number the replicates, name it 'replicate'."
        )
    if replicate is not None:
        twice = rows[rows.duplicated([size, replicate])]
        raise UsageError(
            f"{replicate} {twice[replicate].iloc[0]} comes twice at {size} = "
            f"{twice[size].iloc[0]:g}, as in {rows.index.name or 'row'} {twice.index[0]}. Give "
            "each replicate one row at each size, or name in `by` the column that tells them apart."
        )
