"""Methods that met the same data: their curves side by side, and a table of their slopes."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.evidence.intervals import Interval, ratio_interval, slope_gap_interval
from pacjax.simulation.cases import case_name, has_network
from pacjax.simulation.curve import Curve
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.stored import complete

SAME_DATA = ["activation", "target", "dim", "smoothness", "design", "noise_law"]


def _method(row: pd.Series) -> str:
    if row.arm != "main":
        return str(row.arm)
    name = "aggregate" if row.estimator == "gibbs" else row.estimator
    return f"{name}, prior {row.prior}" if has_network(row) else name


class Comparison:
    """Iterating gives, for each kind of data, a curve for each method by its name.

    A method is an `arm` other than "main", or else an estimator with its prior.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        table = complete(table)
        table = table.assign(method=table.apply(_method, axis=1))
        self.curves = RateCurves(table, ["method"], tasks=set(table["task"]))
        self.table = self.curves.table

    def __iter__(self) -> Iterator[dict[str, Curve]]:
        for group in self.curves.groups(*SAME_DATA):
            data = case_name(group[0].first, ["target"], SAME_DATA)
            yield {c.first.method: replace(c, name=f"{c.first.method}; {data}") for c in group}

    def slopes(self, reference: str) -> pd.DataFrame:
        """Each curve's slope; and its gap in slope and ratio of risks to the `reference` method."""
        keys, rows = ["target", "dim", "smoothness", "method"], []
        for group in self:
            for curve in group.values():
                base = group[reference].cells if reference in group else curve.cells[:0]
                gap, ratio = Interval.exact(0), Interval.exact(1)
                if curve.cells is not base:  # Against itself, it would show rounding error.
                    gap = slope_gap_interval(curve.cells, base)
                    ratio = ratio_interval(curve.cells, base)
                health = curve.cells.groupby("n")["converged"].mean().min()
                figures = *curve.slope, *gap, *ratio, curve.worst_ratio, health
                rows.append((*curve.first[keys], *figures))
        found = [name + end for name in ("slope", "gap", "ratio") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=[*keys, *found, "over_oracle", "least_converged"])
