"""Measured curves of risk against n: their slopes, their claims and their figure.

The rate theorems are upper bounds with logarithms and unknown constants, which no finite run can
refute. What a run can test is the slope of log risk on log n over the sizes that it covers.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.evidence.claims import Claim, Role, Statement, Verdict, guarded
from pacjax.evidence.intervals import Interval, slope_interval
from pacjax.report import curves, style
from pacjax.simulation import diagnosis
from pacjax.simulation.cases import CASE, PARTS, case_name, case_title, complete, part_labels
from pacjax.simulation.hypotheses import THEOREM_6, Hypotheses

Rule = Callable[[Statement, pd.DataFrame], Claim]
Fit = Callable[[pd.DataFrame], Interval]
THEOREM = "paper Theorem 6"
LINEAR_FACTOR = 3.0
_MEASURED = ["risk", "risk_design", "risk_linear"]


def slope_tolerance(dim: int) -> float:
    """How far a slope may be from theory.

    Args:
        dim: The number of covariates. With more of them, fewer decades of $n$ are within reach.

    Returns:
        0.05, or 0.08 from three covariates on.
    """
    return 0.05 if dim <= 2 else 0.08


@dataclass(frozen=True, eq=False)
class Curve:
    """The cells of one case at every $n$.

    Attributes:
        cells: One row a trial, with the expected slope under `theory`.
        name: How its claims name it.
        tolerance: How far its slope may be from theory.
        fit: Gives the slope of some of the cells.
        hypotheses: What they must meet for a claim to stand under a statement's name.
    """

    cells: pd.DataFrame
    name: str
    tolerance: float
    fit: Fit = slope_interval
    hypotheses: Hypotheses = THEOREM_6

    @cached_property
    def first(self) -> pd.Series:
        """The first row, which holds the case."""
        return self.cells.iloc[0]

    @cached_property
    def slope(self) -> Interval:
        r"""The slope of $\log$ mean risk on $\log n$, with its 95% interval."""
        return self.fit(self.cells)

    @cached_property
    def _referenced(self) -> pd.DataFrame:
        return self.cells.dropna(subset=["risk", "risk_linear"])

    @cached_property
    def linear_slope(self) -> float:
        """The same slope for the best linear estimator; NaN where there is no such reference."""
        linear = (rows := self._referenced)["risk_linear"]
        return (
            self.fit(rows.assign(risk=linear, risk_design=linear)).value if len(rows) else math.nan
        )

    @property
    def worst_ratio(self) -> float:
        """The largest, over $n$, of the mean risk over the best linear estimator's."""
        means = self._referenced.groupby("n")[["risk", "risk_linear"]].mean()
        return float((means["risk"] / means["risk_linear"]).max())

    def judge(
        self,
        text: str,
        rule: Rule,
        source: str = "conjecture",
        role: Role = Role.STATEMENT,
        beside: "Curve | None" = None,
    ) -> Claim:
        """Make a claim about this curve, unless the sampler could be what decides it.

        Args:
            text: What is claimed. The curve's name is added.
            rule: Takes the statement and some of the cells, and gives the claim.
            source: The statement that is checked. If the cells miss its hypotheses, the claim is
                filed under `user` or `conjecture`, and says why.
            role: Whether the claim should hold or fail.
            beside: Another curve, whose cells `rule` gets too, with True in the column `beside`.

        Returns:
            The claim.
        """
        statement = Statement(f"{text}; {self.name}", source, role)
        other = [beside.cells.assign(beside=True)] if beside else []
        rows = pd.concat([self.cells.assign(beside=False), *other], ignore_index=True)
        claim = guarded(lambda some: rule(statement, some), rows, ["beside", "n"])
        coarse = role == Role.STATEMENT and diagnosis.coarse_design(self.cells)
        return self.hypotheses.file(claim, rows, [coarse] if coarse else [])

    def _of_slope(
        self,
        text: str,
        detail: str,
        rule: Callable,
        reference: float,
        source: str = "conjecture",
        role: Role = Role.STATEMENT,
    ) -> Claim:
        claim = self.judge(
            "; ".join(filter(None, [text, detail])),
            lambda statement, rows: rule(statement, self.fit(rows), reference, self.tolerance),
            source,
            role,
        )
        off = rule(Statement(text, source), self.slope.value, reference, self.tolerance)
        if role != Role.STATEMENT or off.verdict != Verdict.CONTRADICTED:
            return claim
        return claim.noted(
            diagnosis.causes(
                self.cells, self.slope.value, reference, self.linear_slope, self.tolerance
            )
        )

    def upper(self, source: str = THEOREM, detail: str = "", role: Role = Role.STATEMENT) -> Claim:
        """Claim that the risk falls at least as fast as theory says.

        Args:
            source: The statement that says so.
            detail: Words to put before the curve's name.
            role: Whether the claim should hold or fail.

        Returns:
            The claim. If the slope is off, its note says what the cells show.
        """
        text = f"Upper (finite-range proxy): slope at most theory + {self.tolerance:g}"
        return self._of_slope(text, detail, Statement.at_most, self.first.theory, source, role)

    def sharp(self, detail: str = "") -> Claim:
        """Claim, as our conjecture, that the slope equals theory.

        Args:
            detail: Words to put before the curve's name.

        Returns:
            The claim.
        """
        text = f"Sharp (finite-range proxy): slope within {self.tolerance:g} of theory"
        return self._of_slope(text, detail, Statement.within, self.first.theory)

    def lower(self, minimax: float) -> Claim:
        """Claim, as our conjecture, that the risk falls no faster than the class allows.

        Args:
            minimax: The steepest slope that it allows, a negative number.

        Returns:
            The claim.
        """
        text = f"Lower (finite-range proxy): slope at least minimax − {self.tolerance:g}"
        return self._of_slope(text, "", Statement.at_least, minimax)

    def level(self) -> Claim:
        """Our conjecture that the risk stays within 3 times the best linear estimator's."""

        def rule(statement: Statement, rows: pd.DataFrame) -> Claim:
            ratios = curves.size_means(rows.assign(risk=rows["risk"] / rows["risk_linear"]))
            return statement.all_at_most(ratios[["value", "low", "high"]].T, LINEAR_FACTOR)

        text = f"Risk at most {LINEAR_FACTOR:g} times the best linear estimator's at every size"
        return self.judge(text, rule)

    def claims(self) -> list[Claim]:
        """`upper`, `sharp`, and `level` if there is a linear reference."""
        return [self.upper(), self.sharp(), *([self.level()] if len(self._referenced) else [])]

    def plot(self, axes: Axes, label: str, look: dict[str, Any]) -> None:
        """Draw the mean risks, a line of the theory's slope, and the linear reference, dotted.

        Args:
            axes: Where to draw.
            label: The legend's entry, to which the measured slope and theory are added.
            look: A colour and a marker.
        """
        label = curves.with_slope(label, self.slope.value, self.first.theory)
        means = curves.plot_means(axes, self.cells, label=label, **look)
        curves.plot_slope(axes, means, self.first.theory, **look)
        linear = self._referenced.groupby("n")["risk_linear"].mean()
        axes.plot(linear.index.astype(float), linear, ":", color=look["color"])


class RateCurves:
    """The curves in a table of cells. Iterating gives each `Curve`.

    Args:
        table: One row a trial, as from `measure` or `Results.cells`.
        by: Columns that tell curves apart, besides the parts, `dim` and `smoothness`.
        named: The kinds of part that a curve's name gives even where they are the default.
        fit: Gives the slope of some cells.
        tolerance: How far a slope may be from theory, given `dim`.
        hypotheses: What cells must meet for a claim to stand under a statement's name.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        by: Sequence[str] = ("arm",),
        *,
        named: Sequence[str] = ("activation", "target"),
        fit: Fit = slope_interval,
        tolerance: Callable[[int], float] = slope_tolerance,
        hypotheses: Hypotheses = THEOREM_6,
    ) -> None:
        table = complete(table.reindex(columns=table.columns.union(_MEASURED, sort=False)))
        self.table = table.assign(converged=table.get("converged", table["risk"].notna()))
        self.keys = [*by, *CASE]
        self._curves = {
            key: Curve(cells, case_name(first, named), tolerance(first.dim), fit, hypotheses)
            for key, cells in self.table.groupby(self.keys, sort=False)
            for first in [cells.iloc[0]]
        }

    def __iter__(self) -> Iterator[Curve]:
        return iter(self._curves.values())

    def twin(self, curve: Curve, **changes: Any) -> Curve | None:
        """Find the curve that differs from one in just some columns.

        Args:
            curve: One of these curves.
            changes: The other curve's values, such as `estimator="gibbs"`.

        Returns:
            That curve, or None if there is none.
        """
        return self._curves.get(tuple(changes.get(key, curve.first[key]) for key in self.keys))

    def groups(self, *keys: str) -> list[list[Curve]]:
        """Gather the curves, as for the panels of a figure.

        Args:
            keys: The columns in which the curves of a group agree.

        Returns:
            The groups, in the order of the table.
        """
        groups: dict[tuple, list[Curve]] = {}
        for curve in self:
            groups.setdefault(tuple(curve.first[list(keys)]), []).append(curve)
        return list(groups.values())

    @property
    def slopes(self) -> pd.DataFrame:
        """One row a curve: its slope with a 95% interval, theory, its health and its reference."""
        rows = []
        for key, curve in self._curves.items():
            shares = curve.cells.groupby("n")["converged"].mean()
            health = len(shares), len(curve.cells), shares.min(), diagnosis.decades(curve.cells)
            reference = curve.linear_slope, curve.worst_ratio
            rows.append((*key, *curve.slope, curve.first.theory, *health, *reference))
        columns = ["slope", "low", "high", "theory", "sizes", "cells", "least_converged", "decades"]
        return pd.DataFrame(rows, columns=[*self.keys, *columns, "linear_slope", "worst_ratio"])

    def claims(self) -> list[Claim]:
        """Those of every curve."""
        return [claim for curve in self for claim in curve.claims()]

    def figure(self) -> Figure:
        """Risk against $n$. Where parts are compared they share a panel, and else the orders do."""
        compared = [
            key for key in self.keys if key not in CASE[:4] and self.table[key].nunique() > 1
        ]
        series = compared or ["smoothness"]
        groups = self.groups(*(key for key in self.keys if key not in series))
        groups.sort(key=lambda group: group[0].first.activation != "tanh")
        looks = list(dict.fromkeys(tuple(curve.first[series]) for curve in self))
        looks = looks if compared else sorted(looks)
        with style.paper_style():
            figure, axes = style.grid(
                len(groups), height=2.9 + 0.15 * max(map(len, groups)) * bool(compared)
            )
            for panel, group in zip(axes, groups, strict=True):
                for curve in group:
                    look = style.look(looks.index(tuple(curve.first[series])))
                    curve.plot(panel, _label(curve.first, compared), look)
                _dress(panel, group[0].first, compared, len(group))
            linear = self.table["risk_linear"].notna().any()
            lines = {"solid": "theoretical slope"} | (
                {"dotted": "best linear estimator"} if linear else {}
            )
            curves.key_below(figure, self.table, **lines)
            style.thin_ticks(figure)
        return figure


def _label(row: pd.Series, compared: list[str]) -> str:
    others = [style.literal(row[key]) for key in compared if key not in PARTS]
    return ", ".join(others + part_labels(row, compared, compared)) or f"$r = {row.smoothness:g}$"


def _dress(panel: Axes, row: pd.Series, compared: list[str], entries: int) -> None:
    rest = [key for key in CASE if key not in compared]
    title = ", ".join([f"$D_0 = {row.dim}$", *part_labels(row, ["activation"], rest)])
    panel.set_title(case_title(row, (), rest) if compared else title)
    panel.set(xlabel="sample size $n$", ylabel=curves.RISK_LABEL)
    if compared:  # Long names need a band of their own under the curves.
        low, high = panel.get_ylim()
        panel.set_ylim(bottom=low * (low / high) ** (0.07 * (entries + 1)))
    where: Any = "lower left" if compared else "best"
    panel.legend(title="slope (theory)", title_fontsize=7, handletextpad=0.2, loc=where)
