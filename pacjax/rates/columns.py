"""Find the sizes, the errors and the replicates in a table, and tell its curves apart."""

import difflib
import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from pacjax.errors import UsageError
from pacjax.rates.screening import STEPS

_ALARM = 1e-4  # The chance of asking about a column that has no bearing on the errors.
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


def _design(column: pd.Series) -> tuple:
    """Signs that its entries were chosen, as sizes are: whole, repeated, regular, short."""
    own = pd.to_numeric(column, "coerce").astype(float)
    steps = np.diff(np.log(distinct := np.unique(own := own[own.between(0, np.inf, "neither")])))
    if len(steps) == 0:
        return ()
    regular = np.ptp(steps) < 1e-9 or np.allclose(1 / distinct, (1 / distinct).round(), atol=0)
    digits = sum(len(f"{each:.9e}".partition("e")[0].rstrip("0")) for each in own.head(99))
    return (own % 1 == 0).all(), len(steps) < len(own) / 2, regular, -digits


def find_curve(table: pd.DataFrame, size: Hashable, value: Any) -> tuple[Hashable, list, list[str]]:
    """The columns of sizes and of errors. If there are just two, they need no names.

    Where the names do not tell which is which, a remark says what was guessed.
    """
    own, values, guess = list(table.columns), listed(table, value), []
    if len(own) == 3 and (own[0] == 1 or _plain(own[0]) == "unnamed:0"):  # Row numbers.
        own = own[1:] if set(np.diff(pd.to_numeric(table[own[0]], "coerce"))) == {1} else own
    if len(own) == 2 and len(values) == 1:
        sized = [name in (_plain(size), *STEPS) for name in map(_plain, own)]
        erring = [n == _plain(values[0]) or bool(_ERROR.search(n)) for n in map(_plain, own)]
        if not (swapped := sized[1] - sized[0] or erring[0] - erring[1]):
            swapped = int(_design(table.iloc[:, -1]) > _design(table.iloc[:, -2]) > ())
            guess = [f"column {own[swapped > 0]!r} was taken for the sizes"]
        first, second = own[::-1] if swapped > 0 else own
        size, values = first if size == "n" else size, [second] if values == ["error"] else values
    if not values:
        raise UsageError("value is empty. Name the column of errors.")
    return find(table, size, "size"), [find(table, each, "value") for each in values], guess


def find_replicates(table: pd.DataFrame, used: list) -> Hashable | None:
    """The column `replicate`, or else one with a name such as rep, run or seed."""
    found = [c for c in table.columns if c not in used and _REPLICATE.fullmatch(_plain(c))]
    found.sort(key=lambda name: _plain(name) != "replicate")
    return find(table, found[0], "replicate") if found else None


def _spread(level: np.ndarray, size: np.ndarray) -> tuple[bool, bool]:
    """Whether the levels recur over a common range of sizes, and take fixed shares of the rows.

    A result, such as a count of iterations, would not take fixed shares.
    """
    if not 1 < (levels := level.max(initial=0) + 1) <= 0.75 * len(level):
        return False, False
    counts = pd.DataFrame({"size": size, "level": level}).value_counts()
    ends, of_size = pd.Series(size).groupby(level).agg(["min", "max"]), counts.groupby("size")
    shares = counts / of_size.transform("sum")
    even = counts >= 0.75 * of_size.transform("max")
    fixed = max(even.mean(), (shares == shares.groupby("level").transform("median")).mean())
    crossed = (ends["max"] - ends["min"]).sum() > size.max() and len(counts) >= 1.3 * levels
    return crossed, fixed >= 0.9 and len(counts) > size.max() + 1


def _separates(level: np.ndarray, sizes: pd.Series, errors: pd.Series) -> bool:
    """Whether a line for each level fits the log errors far better than one line does."""
    with np.errstate(all="ignore"):
        logs = np.log(np.abs([sizes + (sizes.min() <= 0) * (1 - sizes.min()), errors]))
    usable = np.isfinite(logs).all(axis=0)
    (x, y), level = logs[:, usable], pd.factorize(level[usable])[0]

    def squares(group: np.ndarray) -> float:
        u, v = (own - (np.bincount(group, own) / np.bincount(group))[group] for own in (x, y))
        explained = np.bincount(group, u * v) ** 2 / (np.bincount(group, u**2) + 1e-300)
        return float(v @ v - explained.sum())

    extra = 2 * level.max(initial=0)
    limit = fdtri(extra, freedom := len(level) - extra - 2, 1 - _ALARM) * extra / max(freedom, 1)
    return bool(extra and squares(0 * level) > squares(level) * (1 + limit) + 1e-9)


def check_replicates(
    rows: pd.DataFrame, size: Hashable, value: Hashable, replicate: Hashable, used: list
) -> None:
    """Refuse to pool the rows of one curve that are not replicates of one another."""
    clash = rows.duplicated([size] if replicate is None else [size, replicate]).any()
    sizes, settings = pd.factorize(rows[size], sort=True)[0], []
    for name, column in rows.loc[:, ~rows.columns.isin([*used, replicate])].items():
        plain = column.astype(str) if column.dtype == object else column
        level = pd.factorize(plain, use_na_sentinel=False)[0]
        crossed, designed = _spread(level, sizes)
        if crossed and (designed or not pd.api.types.is_numeric_dtype(column)):
            apart = (clash and designed) or _separates(level, rows[size], rows[value])
            settings += [name] * bool(apart)
    if settings:
        raise UsageError(
            f"The rows of one curve differ in {' and '.join(map(repr, settings))}, so they are not "
            f"replicates. Add {settings[0]!r} to `by`, for one curve each. If that column numbers "
            "the replicates, name it 'replicate'. If it does not matter, drop it."
        )
    if clash and replicate is not None:
        twice = rows[rows.duplicated([size, replicate])]
        raise UsageError(
            f"{replicate} {twice[replicate].iloc[0]} comes twice at {size} = "
            f"{twice[size].iloc[0]:g}, as in {rows.index.name or 'row'} {twice.index[0]}. Give "
            "each replicate one row at each size, or name in `by` the column that tells them apart."
        )
