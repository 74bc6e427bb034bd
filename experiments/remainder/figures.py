"""The figures of `remainder`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation import brackets
from pacjax_experiments.remainder.ladder import BETA

_RUNGS = {
    "corollary": "Corollary 15",
    "proposition": "Proposition 1",
    "proof_gaussian": "the proof's Gaussian",
    "best_gaussian": "best Gaussian found",
}
_BOUNDS = {
    "proposition-i": "Prop. 1 i",
    "proposition-ii": "Prop. 1 ii, repaired",
    "sharper-ii": "Prop. 1 ii, our form",
    "corollary-i": "Cor. 15 i",
    "corollary-ii": "Cor. 15 ii, repaired",
    "printed-ii": "Prop. 1 ii without $D_1$",
    "logistic-ii": r"Prop. 1 ii, $\sigma(0) \ne 0$",
}


def _ladder(panel: Axes, rows: pd.DataFrame, x: str) -> None:
    rows = rows.sort_values(x)
    rate = rows["n"].to_numpy() / BETA
    for index, (column, label) in enumerate(_RUNGS.items()):
        panel.plot(rows[x], rate * rows[column], label=label, ms=2.5, **style.look(index))
    value, low, high = rate * brackets.ends(rows, "remainder", family=False)
    panel.plot(rows[x], value, ".-", color="black", label="true remainder")
    panel.fill_between(rows[x], low, high, color="black", alpha=0.25, lw=0)
    panel.set(xscale="log", yscale="log")


def ladders(ladder: pd.DataFrame, held_n: int, held_width: int) -> Figure:
    """A column for each network: against n above, and against the width below."""
    groups = ladder.groupby(["outputs", "activation"], sort=False)
    figure, axes = style.panels(2, len(groups), height=2.3, sharey="row")
    for (top, bottom), ((outputs, activation), rows) in zip(axes.T, groups, strict=True):
        _ladder(top, rows[rows["width"] == held_width], "n")
        _ladder(bottom, by_width := rows[rows["n"] == held_n], "width")
        name = f"{style.label(activation)}, {outputs} output{'s' * (outputs > 1)}"
        top.set(title=name, xlabel=f"sample size, at width {held_width}")
        top.xaxis.get_major_locator().set_params(numticks=4)
        bottom.set_xlabel(f"width, at $n = {held_n}$")
        curves.ticks_at(bottom, by_width["width"])
    for panel in axes[:, 0]:
        panel.set_ylabel(r"remainder and bounds, times $n/\beta$")
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=5 if len(groups) > 1 else 2)
    return figure


def _bars(panel: Axes, ends: np.ndarray, y: np.ndarray, **look: Any) -> None:
    panel.errorbar(ends[0], y, xerr=np.abs(ends[1:] - ends[0]), ls="none", elinewidth=0.8, **look)


def searches(found: pd.DataFrame, atoms: pd.DataFrame) -> Figure:
    """What each search met and ended on, and the annealer against exact values."""
    figure, ((left, right),) = style.panels(1, 2, height=3.0, width_ratios=[1.6, 1])
    groups = found.groupby("bound", sort=False)
    for row, (_, rows) in enumerate(groups):
        trials = np.concatenate(rows["ratios"].tolist())
        jitter = 0.7 * (np.arange(len(trials)) * 0.618034 % 1 - 0.5)
        dots = {"color": "#BBBBBB", "ms": 1.5, "mew": 0, "rasterized": True}
        left.plot(trials, row + jitter, "o", label=None if row else "cases tried", **dots)
        ends = brackets.ends(rows, "ratio", family=False)
        y = row + 0.6 * ((np.arange(len(rows)) + 0.5) / len(rows) - 0.5)
        label = None if row else "best of a search, measured afresh"
        _bars(left, ends, y, ms=2.5, label=label, **style.look(0))
        exact = rows.reindex(columns=["ratio_gaussian"]).to_numpy(float)[:, 0]
        label = None if row else "exact upper bound, where annealing exceeds it"
        missed = ends[1] > 1.01 * exact
        left.plot(exact[missed], y[missed], "x", color=style.colour(1), label=label)
    left.set_yticks(range(len(groups)), [_BOUNDS[str(bound)] for bound, _ in groups])
    left.set(xscale="log", xlabel="remainder / bound", title="The search")
    left.set_xlim(min(0.03, found["ratio"].min() / 2), 10 * max(1, found["ratio"].max()))
    ends = brackets.ends(atoms, "remainder", family=False) / atoms["exact"].to_numpy()
    _bars(right, ends, np.arange(len(atoms)), **style.look(0))
    right.set_yticks(range(len(atoms)), [case.replace(", c", ",\nc") for case in atoms["case"]])
    right.set(xlabel="annealed / exact remainder", title="Exact ReLU cases")
    for panel in (left, right):
        panel.axvline(1, color="black", lw=0.7)
        panel.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3, markerscale=1.6)
    return figure
