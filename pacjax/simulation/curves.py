"""Measured curves of risk against n: their slopes, their claims and their figure.

The rate theorems are upper bounds with logarithms and unknown constants, which no finite run can
refute. What a run can test is the slope of log risk on log n over the sizes that it covers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval, slope_interval
from pacjax.report import curves

Rule = Callable[[Statement, pd.DataFrame], Claim]
CASE = ("activation", "target", "dim", "smoothness")
THEOREM = "paper Theorem 6"
LINEAR_FACTOR = 3.0


def slope_tolerance(dim: int) -> float:
    """Fewer decades of n are within reach in higher dimensions."""
    return 0.05 if dim <= 2 else 0.08


@dataclass(frozen=True)
class Curve:
    """The cells of one curve. `fit` gives the slope of some of them, and `first` is the first."""

    cells: pd.DataFrame
    name: str
    tolerance: float
    fit: Callable[[pd.DataFrame], Interval] = slope_interval

    @cached_property
    def first(self) -> pd.Series:
        return self.cells.iloc[0]

    @cached_property
    def slope(self) -> Interval:
        return self.fit(self.cells)

    def judge(
        self,
        text: str,
        rule: Rule,
        source: str = "conjecture",
        role: Role = Role.STATEMENT,
        beside: "Curve | None" = None,
    ) -> Claim:
        """Apply a rule to the cells, and to those of the curve `beside` under `beside` = True."""
        statement, cells = Statement(f"{text}; {self.name}", source, role), self.cells
        both = [cells.assign(beside=False), *([beside.cells.assign(beside=True)] if beside else [])]
        rows = pd.concat(both, ignore_index=True)
        return guarded(lambda some: rule(statement, some), rows, ["beside", "n"])

    def upper(self, source: str = THEOREM, detail: str = "", role: Role = Role.STATEMENT) -> Claim:
        """The risk falls at least as fast as the column `theory` says."""
        text = f"Upper (finite-range proxy): slope at most theory + {self.tolerance:g}; {detail}"
        limit = self.first.theory, self.tolerance
        return self.judge(
            text.rstrip("; "), lambda s, rows: s.at_most(self.fit(rows), *limit), source, role
        )

    def sharp(self, detail: str = "") -> Claim:
        """Our conjecture that it falls no faster either."""
        text = f"Sharp (finite-range proxy): slope within {self.tolerance:g} of theory; {detail}"
        limit = self.first.theory, self.tolerance
        return self.judge(text.rstrip("; "), lambda s, rows: s.within(self.fit(rows), *limit))

    def level(self) -> Claim:
        """Our conjecture that the risk stays near the best linear estimator's."""

        def rule(statement: Statement, rows: pd.DataFrame) -> Claim:
            ratios = curves.size_means(rows.assign(risk=rows["risk"] / rows["risk_linear"]))
            return statement.all_at_most(ratios[["value", "low", "high"]].T, LINEAR_FACTOR)

        text = f"Risk at most {LINEAR_FACTOR:g} times the best linear estimator's at every size"
        return self.judge(text, rule)

    def plot(self, axes: Axes, label: str, look: dict[str, Any]) -> None:
        """The mean risks, a line of the theory's slope, and both slopes in the legend."""
        label = curves.with_slope(label, self.slope.value, self.first.theory)
        means = curves.plot_means(axes, self.cells, label=label, **look)
        curves.plot_slope(axes, means, self.first.theory, **look)


class RateCurves:
    """The curves in a table of cells: one for each case and each value of the columns `by`."""

    def __init__(
        self,
        table: pd.DataFrame,
        by: Sequence[str] = ("arm",),
        *,
        case: Sequence[str] = CASE,
        named: Sequence[str] = ("activation", "target"),
        fit: Callable[[pd.DataFrame], Interval] = slope_interval,
        tolerance: Callable[[int], float] = slope_tolerance,
    ) -> None:
        self.table, self.keys = table, [*by, *case]
        self._curves = {}
        for key, cells in table.groupby(self.keys, sort=False):
            first = cells.iloc[0]
            words = [first[column] for column in named]
            words += [f"dim {first.dim:g}"] * ("dim" in case) + [f"r = {first.smoothness:g}"]
            self._curves[key] = Curve(cells, ", ".join(words), tolerance(first.dim), fit)

    def __iter__(self) -> Iterator[Curve]:
        return iter(self._curves.values())

    def twin(self, curve: Curve, **changes: Any) -> Curve | None:
        """The curve that differs from this one in just these columns, if there is one."""
        return self._curves.get(tuple(changes.get(key, curve.first[key]) for key in self.keys))

    def panels(self, *keys: str, **having: Any) -> list[list[Curve]]:
        """The curves that have these values, in groups that agree in `keys`."""
        groups: dict[tuple, list[Curve]] = {}
        for curve in self:
            if all(curve.first[key] == value for key, value in having.items()):
                groups.setdefault(tuple(curve.first[list(keys)]), []).append(curve)
        return list(groups.values())

    @property
    def slopes(self) -> pd.DataFrame:
        """One row a curve: its slope with a 95% interval, the slope in `theory`, and its health."""
        rows = []
        for key, curve in self._curves.items():
            sizes = curve.cells.groupby("n")["converged"].mean()
            facts = curve.first.theory, len(sizes), len(curve.cells), sizes.min()
            rows.append((*key, *curve.slope, *facts))
        columns = ["slope", "low", "high", "theory", "sizes", "cells", "least_converged"]
        return pd.DataFrame(rows, columns=[*self.keys, *columns])
