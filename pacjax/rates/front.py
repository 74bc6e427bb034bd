"""`rate_test`: from a table of errors to slopes, verdicts and a figure."""

import inspect
import math
import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pacjax.errors import UsageError, check_positive, one_line, unknown_name
from pacjax.rates import columns, reading
from pacjax.rates.interval import Verdict, worst
from pacjax.rates.jackknife import SUMMARIES
from pacjax.rates.screening import screen
from pacjax.rates.verdict import Judgement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Labels = dict[Hashable, Any]
_FOUND = ["slope", "low", "high", "theory", "verdict", "reason", "first", "last"]


@dataclass(frozen=True, repr=False, eq=False)
class RateTest:
    """What `rate_test` found. Printing it gives each curve's slope, verdict and reason."""

    curves: list[tuple[Labels, Judgement]]
    summary: str
    log_power: float

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """A row for each curve. The slope is fitted over the sizes from `first` to `last`."""
        rows = []
        for labels, each in self.curves:
            verdict, reason = each.conclude()
            sizes, stretch = each.points.sizes, each.shape.stretch
            ends = sizes[[stretch[0], stretch[-1]]] if stretch else [math.nan] * 2
            found = *each.slope, each.theory, verdict and str(verdict), reason, *ends
            rows.append(labels | dict(zip(_FOUND, found, strict=True)))
        return pd.DataFrame(rows)

    @property
    def verdict(self) -> str | None:
        """The least favourable of the curves' verdicts. None without a theory."""
        verdicts = self.slopes["verdict"].dropna()
        return str(worst(map(Verdict, verdicts))) if len(verdicts) else None

    @cached_property
    def local_slopes(self) -> pd.DataFrame:
        """The slopes between neighbouring sizes. A long curve is cut into twelve pieces."""
        names = [*self.curves[0][0], "first", "last", "slope", "low", "high"]
        rows = [
            (*labels.values(), *piece)
            for labels, each in self.curves
            for piece in each.local_slopes
        ]
        return pd.DataFrame(rows, columns=names)

    def name(self, labels: Labels) -> str:
        """What a legend calls the curve with these labels."""
        several = len({str(each["value"]) for each, _ in self.curves}) > 1 or len(labels) == 1
        return ", ".join(
            str(v) if isinstance(v, str) else f"{k} = {f'{v:.6g}' if isinstance(v, float) else v}"
            for k, v in labels.items()
            if several or k != "value"
        )

    def figure(self) -> "Figure":
        """The curves with their 95% intervals, and their local slopes below."""
        from pacjax.rates.figure import draw  # Matplotlib is slow to import.

        return draw(self)

    def __repr__(self) -> str:
        lines = []
        for (labels, _), row in zip(self.curves, self.slopes[_FOUND].itertuples(), strict=True):
            line = "no slope" if math.isnan(row.slope) else f"slope {row.slope:.3f}"
            line += "" if math.isnan(row.low) else f" [{row.low:.3f}, {row.high:.3f}]"
            line += "" if math.isnan(row.theory) else f", theory {row.theory:.3f}: {row.verdict}"
            lines += [f"{self.name(labels)}: {line}", f"  {row.reason}"]
        return "\n".join(line for line in lines if line.strip())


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


def _columns_of(frame: Any) -> Iterator[Any]:
    import narwhals.stable.v2 as nw  # Slow to import.

    return nw.from_native(frame, eager_only=True).iter_columns()


def _table(table: Any) -> pd.DataFrame:
    if isinstance(table, str | os.PathLike):
        return reading.read_table(Path(table))
    try:
        other = hasattr(table, "schema")  # A frame of polars or of Arrow.
        frame = pd.DataFrame({c.name: c.to_numpy() for c in _columns_of(table)} if other else table)
    except (TypeError, ValueError) as error:
        raise UsageError(f"table must be a DataFrame or a path ({one_line(error)}).") from error
    if frame.empty:
        raise UsageError("The table is empty. Give it a row for each size and replicate.")
    indexed = all(name is not None and name not in frame for name in frame.index.names)
    return frame.reset_index() if indexed else frame


def _curves(table: pd.DataFrame, by: list) -> Iterator[tuple[Labels, pd.DataFrame]]:
    if not by:
        yield {}, table
        return
    text = {
        name: table[name].str.strip().str.normalize("NFC")
        for name in by
        if table[name].dtype == "str"
    }
    keys = [text.get(name, table[name]) for name in by]
    for key, rows in table.groupby(keys, sort=False, dropna=False, observed=True):
        plain = (each.item() if isinstance(each, np.generic) else each for each in key)
        yield dict(zip(by, plain, strict=True)), rows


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
) -> RateTest:
    r"""Test whether errors fall as a power of the size: error ≈ C · size^theory.

    The slope of the log error on the log size is fitted over the straight stretch of each curve.
    It is `consistent` if its 95% interval lies within the tolerance of the theory, `contradicted`
    if the interval lies wholly outside, and otherwise `inconclusive`.

    Args:
        table: A DataFrame, or the path of a text table. Rows with the same `replicate` may share
            their noise across sizes. A column named rep, run, trial, seed or sim serves too.
            Without such a column, rows are independent.
        theory: The signed slope: a number, a column's name, or a function of the `by` values and of
            `value`. None estimates the slope and gives no verdict.
        size: The column of sizes. A step such as "h" works too, and its slope is positive.
        value: The column of errors, or a list of columns for one curve each.
        by: The columns that separate curves.
        summary: What falls at the rate: the "mean", "rms" or "median" of the errors at a size.
        bound: "upper" if the theory only says "at least this fast".
        log_power: The theory has a factor $(\log n)^p$ with this $p$, which is divided out.
        tolerance: By default 0.05, or 5% of `theory` if that is more.
    """
    if summary not in SUMMARIES:
        raise unknown_name("summary", summary, SUMMARIES)
    if bound not in (None, "upper"):
        raise unknown_name("bound", bound, ["upper"])
    tolerance = None if tolerance is None else check_positive("tolerance", tolerance)
    log_power, table = _number("log_power", log_power), _table(table)
    size, values = columns.find_curve(table, size, value)
    by = [columns.find(table, name, "by") for name in columns.listed(table, by)]
    if len(set(used := [size, *values, *by])) < len(used):
        raise UsageError(f"size, value and by need different columns, but have {used}.")
    replicate, mark = columns.find_replicates(table, used), reading.decimal_mark(table)
    table = reading.with_numbers(table, size, values, by, mark)
    curves = []
    for labels, rows in _curves(table, by):
        # A label that has the name of a result is kept apart from it.
        shown = {f"{k}_" if k in (*_FOUND, "value") else k: v for k, v in labels.items()}
        ids = np.arange(len(rows)) if replicate is None else pd.factorize(rows[replicate])[0]
        ids = np.where(ids < 0, len(rows) + np.arange(len(rows)), ids)
        for name in values:
            columns.check_replicates(rows[rows[name].notna()], size, replicate, used)
            data = rows[size].to_numpy(), rows[name].to_numpy(), ids
            expected = _theory(theory, rows, {"value": name} | labels, mark)
            points = screen(str(size), *data, summary, log_power, wide=len(values) > 1)
            judgement = Judgement(points, expected, bound == "upper", tolerance)
            judgement.check_sign()
            curves.append((shown | {"value": name}, judgement))
    return RateTest(curves, summary, log_power)
