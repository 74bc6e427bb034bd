"""The rate curves in a table of cells: their slopes, their claims and their figures."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.evidence.claims import Claim
from pacjax.evidence.intervals import slope_interval
from pacjax.plugins.catalogue import RULES
from pacjax.report import curves, style
from pacjax.simulation import diagnosis
from pacjax.simulation.cases import CASE, PARTS, case_name, case_title, complete, part_labels
from pacjax.simulation.curve import Curve, Fit
from pacjax.simulation.hypotheses import THEOREM_6, Hypotheses
from pacjax.simulation.standards import TIGHT, Standard

Plot = Callable[[Curve, Axes, str, dict[str, Any]], None]
_MEASURED = ["risk", "risk_design", "risk_linear"]


class RateCurves:
    """The curves in a table of cells. Iterating gives each `Curve`.

    Args:
        table: One row a trial, as from `measure` or `Results.cells`.
        by: Columns that tell curves apart, besides the parts, `dim` and `smoothness`.
        named: The kinds of part that a curve's name gives even where they are the default.
        fit: Gives the slope of some cells.
        standard: The limits of the claims.
        hypotheses: What cells must meet for a claim to stand under a statement's name.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        by: Sequence[str] = ("arm",),
        *,
        named: Sequence[str] = ("activation", "target"),
        fit: Fit = slope_interval,
        standard: Standard = TIGHT,
        hypotheses: Hypotheses = THEOREM_6,
    ) -> None:
        table = complete(table.reindex(columns=table.columns.union(_MEASURED, sort=False)))
        self.table = table.assign(converged=table.get("converged", table["risk"].notna()))
        self.keys = [*by, *CASE]
        named = [*named, "prior"] if len(set(RULES) & set(table["prior"])) > 1 else named
        self._curves = {
            key: Curve(cells, case_name(first, named), standard, fit, hypotheses)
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
            reference = curve.linear_slope, curve.worst_ratio, curve.rival, curve.tolerance
            rows.append((*key, *curve.slope, curve.first.theory, *health, *reference))
        columns = ["slope", "low", "high", "theory", "sizes", "cells", "least_converged", "decades"]
        columns += ["linear_slope", "worst_ratio", "rival", "tolerance"]
        return pd.DataFrame(rows, columns=[*self.keys, *columns])

    def claims(self) -> list[Claim]:
        """Those of every curve."""
        return [claim for curve in self for claim in curve.claims()]

    def _draw(self, plot: Plot, dress: Callable[[Axes, list[Curve], bool], None]) -> Figure:
        """Where parts are compared they share a panel, and else the orders do."""
        compared = [
            key for key in self.keys if key not in CASE[:4] and self.table[key].nunique() > 1
        ]
        series = compared or ["smoothness"]
        groups = self.groups(*(key for key in self.keys if key not in series))
        groups.sort(key=lambda group: group[0].first.activation != "tanh")
        looks = list(dict.fromkeys(tuple(curve.first[series]) for curve in self))
        looks = looks if compared else sorted(looks)
        height = 2.9 + 0.15 * max(map(len, groups)) * bool(compared)
        figure, axes = style.grid(len(groups), height=min(height, max(2.4, 16 / len(groups))))
        for panel, group in zip(axes, groups, strict=True):
            for curve in group:
                look = style.look(looks.index(tuple(curve.first[series])))
                plot(curve, panel, _label(curve.first, compared), look)
            panel.set(title=_title(group[0].first, compared), xlabel="sample size $n$")
            dress(panel, group, bool(compared))
        return figure

    def figure(self) -> Figure:
        """Risk against $n$."""
        with style.paper_style():
            figure = self._draw(Curve.plot, _dress_risks)
            linear = self.table["risk_linear"].notna().any()
            lines = {"solid": "theoretical slope"} | (
                {"dotted": "best linear estimator"} if linear else {}
            )
            curves.key_below(figure, self.table, **lines)
            style.thin_ticks(figure)
        return figure

    def ratio_figure(self) -> Figure:
        """Risk over the best linear estimator's, against $n$. Every curve needs that reference."""
        with style.paper_style():
            figure = self._draw(
                Curve.plot_ratio, lambda panel, group, _: dress_ratios(panel, group)
            )
            curves.key_below(figure, self.table, dashed="the most that the claim allows")
            style.thin_ticks(figure)
        return figure


def _label(row: pd.Series, compared: list[str]) -> str:
    others = [style.literal(row[key]) for key in compared if key not in PARTS]
    return ", ".join(others + part_labels(row, compared, compared)) or f"$r = {row.smoothness:g}$"


def _title(row: pd.Series, compared: list[str]) -> str:
    rest = [key for key in CASE if key not in compared]
    plain = ", ".join([f"$D_0 = {row.dim}$", *part_labels(row, ["activation"], rest)])
    return case_title(row, (), rest) if compared else plain


def _dress_risks(panel: Axes, group: list[Curve], compared: bool) -> None:
    panel.set_ylabel(curves.RISK_LABEL)
    low, high = panel.get_ylim()  # The legend gets a band under the curves, wider for long names.
    band = 0.07 * (len(group) + 1) if compared else 0.06 * len(group)
    panel.set_ylim(bottom=low * (low / high) ** band)
    curves.slope_legend(panel)


def dress_ratios(panel: Axes, group: list[Curve]) -> None:
    """Finish a panel of `Curve.plot_ratio`, with a band above the curves for the legend.

    Args:
        panel: Changed in place.
        group: The curves that it shows.
    """
    level, ratios = group[0].standard.level, pd.concat(curve.ratios for curve in group)
    tops = ratios["high"].fillna(0).clip(ratios["value"], 1.7 * ratios["value"])
    low, high = 0.85 * min(1, ratios["value"].min()), max(1.1 * level, tops.max())
    columns = 2 if max(map(len, panel.get_legend_handles_labels()[1])) < 24 else 1
    panel.set_ylim(low, high * (high / low) ** (0.11 * math.ceil(len(group) / columns)))
    panel.set_ylabel("risk / linear oracle's")
    style.mark_ratios(panel, level, 1.2 * high)
    panel.legend(
        loc="upper left", ncols=columns, handletextpad=0.3, columnspacing=0.8, borderaxespad=0.1
    )
