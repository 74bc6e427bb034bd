"""The rate curves in a table of cells: their slopes, their claims and their figures."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim
from pacjax.evidence.intervals import slope_interval
from pacjax.plugins.catalogue import KINDS
from pacjax.report import curves, style
from pacjax.simulation import curve_claims, curve_figures, diagnosis
from pacjax.simulation.cases import CASE, case_name
from pacjax.simulation.curve import Curve, Fit
from pacjax.simulation.hypotheses import THEOREM_6, Hypotheses
from pacjax.simulation.standards import TIGHT, Standard
from pacjax.simulation.stored import complete

_MEASURED = ["risk", "risk_design", "risk_linear"]
_FOUND = ["slope", "low", "high", "theory", "sizes", "cells", "least_converged", "decades"]
_FOUND += ["linear_slope", "worst_ratio", "rival", "tolerance"]


def _attributed(table: pd.DataFrame, tasks: Collection[str]) -> pd.DataFrame:
    """Rows that none of these tasks computed are of a user's estimator, whatever they say."""
    own = table.reindex(columns=["task", "estimator", "yours"]).astype(object)
    if (ours := own["task"].isin(tasks)).all():
        return table
    named = own["estimator"].notna() & ~own["estimator"].isin(KINDS["estimator"].builtins)
    return table.assign(
        estimator=own["estimator"].where(ours | named, "your method"),
        yours=own["yours"].where(ours, own["yours"].fillna("") + " estimator"),
    )


class RateCurves:
    """The curves in a table of the paper's trials. For any other table there is `rate_test`.

    Args:
        table: One row a trial, as from `measure` or `Results.cells`.
        by: Columns that tell curves apart, besides the parts, `dim` and `smoothness`.
        named: The kinds of part that a curve's name gives even where they are the default.
        fit: Gives the slope of some cells.
        standard: The limits of the claims.
        hypotheses: What cells must meet for a claim to stand under a statement's name.
        tasks: The tasks that fit the estimator which their cells name. The rows of any other are
            judged as a user's method.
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
        tasks: Collection[str] = ("regression", "rival"),
    ) -> None:
        needed = ["n", "replicate", "theory", "dim", "smoothness", *by]
        needed += [] if "task" in table else ["risk"]  # Every cell of a task may have failed.
        if absent := [name for name in needed if name not in table]:
            raise UsageError(
                f"RateCurves takes a table of the paper's trials, and this one lacks "
                f"{', '.join(absent)}. For a table of your own, use pacjax.rate_test."
            )
        self._unnamed = [] if "task" in table else [k for k in KINDS if k not in table]
        table = _attributed(table, tasks)
        table = complete(table.reindex(columns=table.columns.union(_MEASURED, sort=False)))
        self.table = table.assign(converged=table.get("converged", table["risk"].notna()))
        self.keys = [*by, *CASE]
        named = [*named, "prior"] if table["prior"].nunique() > 1 else named
        named = [kind for kind in named if kind not in self._unnamed]
        self._curves = {
            key: Curve(cells, case_name(cells.iloc[0], named), standard, fit, hypotheses)
            for key, cells in self.table.groupby(self.keys, sort=False)
        }

    def __iter__(self) -> Iterator[Curve]:
        return iter(self._curves.values())

    def twin(self, curve: Curve, **changes: Any) -> Curve | None:
        """The curve that differs from this one in just these columns, if there is one."""
        return self._curves.get(tuple(changes.get(key, curve.first[key]) for key in self.keys))

    def groups(self, *keys: str) -> list[list[Curve]]:
        """The curves that agree in these columns, in the order of the table."""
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
            values = *key, *curve.slope, curve.first.theory, *health, *reference
            row = dict(zip([*self.keys, *_FOUND], values, strict=True))
            if curve.yours:
                lacking = {"activation", "prior", *self._unnamed} - {"estimator"}
                row |= dict.fromkeys(lacking, "")
            rows.append(row)
        return pd.DataFrame(rows)

    def claims(self) -> list[Claim]:
        """Those of every curve."""
        return [claim for curve in self for claim in curve_claims.usual(curve)]

    def _draw(self, plot: curve_figures.Plot, dress: curve_figures.Dress, **lines: str) -> Figure:
        """Where parts are compared at one noise they share a panel, and else the orders do."""
        levels = self.table.groupby("noise", dropna=False)
        varied = [key for key in self.keys if levels[key].nunique().max() > 1]
        compared = [key for key in varied if key not in CASE[:4]]
        groups = self.groups(*(k for k in self.keys if k not in (compared or ["smoothness"])))
        with style.paper_style():
            figure = curve_figures.draw(groups, compared, plot, dress)
            curves.key_below(figure, self.table, **lines)
            style.thin_ticks(figure)
        return figure

    def figure(self) -> Figure:
        """Risk against $n$."""
        lines = {"solid": "theoretical slope"}
        if self.table["risk_linear"].notna().any():
            lines["dotted"] = "linear oracle"
        return self._draw(curve_figures.plot_risk, curve_figures.dress_risks, **lines)

    def ratio_figure(self) -> Figure:
        """Risk over the best linear estimator's, against $n$. Every curve needs that reference."""
        claimed = not all(curve.yours for curve in self)
        lines = {"dashed": "the most that we conjectured"} if claimed else {}
        return self._draw(curve_figures.plot_ratio, curve_figures.dress_ratios, **lines)
