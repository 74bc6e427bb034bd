"""`rate_test`: check a table of errors and the theory, and judge each of its curves."""

import inspect
import math
import os
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from pacjax.errors import UsageError, check_positive, one_line, unknown_name
from pacjax.rates import columns, reading
from pacjax.rates.jackknife import SUMMARIES
from pacjax.rates.result import FOUND, Labels
from pacjax.rates.result import RateTest as RateTest
from pacjax.rates.screening import Points, screen
from pacjax.rates.verdict import Judgement


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise UsageError(f"{name} must be a finite number, but is {value!r}.")
    return float(value)


def _called(theory: Callable[..., Any], labels: Labels) -> float:
    """Labels go by name where the function has their names, and else in the order of `by`."""
    names = list(inspect.signature(theory).parameters)
    lowered = {str(key).lower(): label for key, label in labels.items()} | labels
    try:
        if names and all(name in lowered for name in names):
            slope = theory(**{name: lowered[name] for name in names})
        else:
            slope = theory(*(label for key, label in labels.items() if key != "value"))
    except Exception as error:
        raise UsageError(
            f"theory raised {one_line(error)} for {labels}. It gets the values of the columns in "
            "`by`, so name there each column that it needs."
        ) from error
    return math.nan if slope is None else _number(f"theory for {labels}", slope)


def _fraction(text: object) -> float | None:
    try:
        return float(Fraction(str(text).replace("−", "-").replace(" ", "")))
    except (ValueError, ArithmeticError):
        return None


def _theory(theory: Any, rows: pd.DataFrame, labels: Labels, mark: str | None) -> float:
    if callable(theory):
        return _called(theory, labels)
    if not isinstance(theory, str):
        return math.nan if theory is None else _number("theory", theory)
    if (slope := _fraction(theory)) is not None:
        return slope
    own = rows[columns.find(rows, theory, "theory")].dropna().drop_duplicates()
    if len(own) > 1:
        raise UsageError(
            f"Column {theory!r} holds both {own.iloc[0]} and {own.iloc[1]} for one curve. Name in "
            "`by` the columns that tell the curves apart."
        )
    if len(own) and (slope := _fraction(own.iloc[0])) is not None:
        return slope
    return float(reading.numbers(own, mark).iloc[0]) if len(own) else math.nan


def _floor(floor: Any) -> float | None:
    """None if it is to be fitted."""
    if isinstance(floor, str) and floor == "fit":
        return None
    if (level := 0.0 if floor is None else _fraction(floor)) is None or level < 0:
        raise UsageError(
            f'floor is {floor!r}. Give "fit", or the number that the errors fall to. If that is '
            "negative, subtract it from the errors yourself."
        )
    return level


def _check_above(points: Points, floor: float) -> None:
    if points.curve and (under := points.curve.rows.summaries <= floor).any():
        said = f"the errors are not above the floor {floor:g} at {points.at(points.sizes[under])}"
        if (~under).sum() < 2:
            raise UsageError(f'Give a lower floor or floor="fit", since {said}.')
        points.remarks.append(said)


def _table(table: Any) -> pd.DataFrame:
    if isinstance(table, str | os.PathLike):
        return reading.read_table(Path(table))
    try:
        if hasattr(table, "schema"):  # A frame of polars or of Arrow.
            own = nw.from_native(table, eager_only=True).iter_columns()
            table = {column.name: column.to_numpy() for column in own}
        frame = pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise UsageError(f"table must be a DataFrame or a path ({one_line(error)}).") from error
    if frame.empty:
        raise UsageError("The table is empty. Give it a row for each size and replicate.")
    indexed = all(name is not None and name not in frame for name in frame.index.names)
    return frame.reset_index() if indexed else frame


def _curves(table: pd.DataFrame, by: list) -> Iterator[tuple[Labels, Any]]:
    """The labels of each, and the positions of its rows."""
    if not by:
        yield {}, slice(None)
        return
    text = {
        name: table[name].str.strip().str.normalize("NFC")
        for name in by
        if table[name].dtype == "str"
    }
    keys, places = [text.get(name, table[name]).array for name in by], pd.Series(range(len(table)))
    for key, own in places.groupby(keys, sort=False, dropna=False, observed=True):
        plain = (each.item() if isinstance(each, np.generic) else each for each in key)
        yield dict(zip(by, plain, strict=True)), own.to_numpy()


def rate_test(
    table: Any,
    theory: float | str | Callable[..., float] | None = None,
    size: Hashable = "n",
    value: Any = "error",
    by: Any = None,
    summary: str = "mean",
    bound: str | None = None,
    log_power: float = 0,
    tolerance: float | None = None,
    floor: float | str | None = None,
    base: float | None = None,
) -> RateTest:
    r"""Test whether errors fall as a power of the size: error ≈ C · size^theory.

    The slope of log error on log size is estimated in the limit, allowing for a bend at first.
    It is `consistent` if its 95% interval lies within the tolerance of the theory, `contradicted`
    if the interval lies wholly outside, and otherwise `inconclusive`.

    Args:
        table: A DataFrame, or a file's path. Rows with the same `replicate` may share their noise
            across sizes and curves. A column named rep, run, trial, seed or sim serves too.
            Without such a column, rows are independent.
        theory: The signed slope: a number, a column's name, or a function of the `by` values and of
            `value`. None estimates the slope and gives no verdict.
        size: The column of sizes. A step such as "h" works too, and its slope is positive.
        value: The column of errors, or a list of columns for one curve each.
        by: The columns that separate curves.
        summary: What falls at the rate: the "mean", "rms" or "median" of the errors at a size.
        bound: "upper" if the theory only says "at least this fast".
        log_power: The theory has a factor $(\log n)^p$ with this $p$, which is divided out.
        tolerance: By default 0.05, or 5% of `theory` if that is more. With `base`, at most 10%.
        floor: The number that the errors fall to, if it is not zero, or "fit" to estimate it. The
            slope is then that of the errors less the floor.
        base: Test error ≈ C · base^(theory · size), as for levels of refinement or for geometric
            convergence.
    """
    if summary not in SUMMARIES:
        raise unknown_name("summary", summary, SUMMARIES)
    if bound not in (None, "upper"):
        raise unknown_name("bound", bound, ["upper"])
    tolerance = None if tolerance is None else check_positive("tolerance", tolerance)
    if base is not None and (base := check_positive("base", base)) == 1:
        raise UsageError("base is 1, whose powers do not change. Give one such as 2.")
    log_power, level, table = _number("log_power", log_power), _floor(floor), _table(table)
    size, values, guess = columns.find_curve(table, size, value)
    by = [columns.find(table, name, "by") for name in columns.listed(table, by)]
    if len(set(used := [size, *values, *by])) < len(used):
        raise UsageError(f"size, value and by need different columns, but have {used}.")
    replicate, mark = columns.find_replicates(table, used), reading.decimal_mark(table)
    table = reading.with_numbers(table, size, values, by, mark, signed=base is not None)
    ids = np.full(len(table), -1) if replicate is None else pd.factorize(table[replicate])[0]
    ids, curves = np.where(ids < 0, ids.max(initial=0) + np.cumsum(ids < 0), ids), []
    for labels, places in _curves(table, by):
        # A label that has the name of a result is kept apart from it.
        shown = {f"{k}_" if k in (*FOUND, "value") else k: v for k, v in labels.items()}
        rows = table.iloc[places]
        for name in values:
            columns.check_replicates(rows[rows[name].notna()], size, name, replicate, used)
            data = rows[size].to_numpy(), rows[name].to_numpy(), ids[places]
            expected = _theory(theory, rows, {"value": name} | labels, mark)
            points = screen(str(size), *data, summary, log_power, base, wide=len(values) > 1)
            points.remarks += guess
            _check_above(points, level or 0)
            judgement = Judgement(points, expected, bound == "upper", tolerance, level)
            judgement.check_sign()
            curves.append((shown | {"value": name}, judgement))
    return RateTest(curves, summary, log_power)
