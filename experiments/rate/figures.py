"""The figures of `rate`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, part_labels, users_first
from pacjax.simulation.curves import Curve, RateCurves

_ARMS = {
    "main": "main",
    "frozen-width": "width 2 (control)",
    "prior-hidden": "hidden layer from prior",
    "double-grid": "doubled grid",
    "distinct-points": "distinct points",
}


def _title(row: pd.Series) -> str:
    names = ", ".join([f"$D_0 = {row.dim}$", *part_labels(row, ["activation"])])
    return f"{names}, $r = {row.smoothness:g}$"


def _arms(groups: list[list[Curve]]) -> Figure:
    figure, axes = style.grid(len(groups), height=2.9)
    for panel, group in zip(axes, groups, strict=True):
        for curve in group:
            first, index = curve.first, list(_ARMS).index(curve.first.arm)
            label = curves.with_slope(_ARMS[first.arm], curve.slope.value)
            # Arms that agree would hide each other, so each is nudged along the axis.
            nudged = curve.cells.assign(n=curve.cells["n"] * (1 + 0.1 * max(0, index - 2)))
            means = curves.plot_means(panel, nudged, label=label, **style.look(index))
            if first.arm == "main":
                curves.plot_slope(panel, means, first.theory, color=style.GREY)
        panel.set_title(_title(group[0].first))
        panel.set(xlabel="sample size $n$", ylabel=curves.RISK_LABEL)
        panel.legend(loc="lower left", handletextpad=0.2)
        panel.set_ylim(bottom=panel.get_ylim()[0] / 2)
    shown = pd.concat(curve.cells for group in groups for curve in group)
    curves.key_below(figure, shown, solid="theoretical slope")
    return figure


def _fits(shown: pd.DataFrame) -> Figure:
    rows = curves.three_sizes(users_first(shown), list(CASE))
    figure, axes = style.panels(2, len(rows), height=1.9, sharex=True)
    for (top, bottom), (_, row) in zip(axes.T, rows.iterrows(), strict=True):
        target, error = np.array(row.line_target), np.array(row.line_error)
        x = np.linspace(0, 1, len(target))
        under_data = np.interp(row.data_x, x, target)
        for panel, base, data_base in ((top, target, under_data), (bottom, 0 * x, 0.0)):
            data = data_base + np.array(row.data_error)
            panel.plot(row.data_x, data, ".", color="#999999", ms=2.5, label="mean response")
            panel.plot(x, base, color="black", label=r"target $f_\mathbf{P}$")
            panel.plot(x, base + error, color=style.COLOURS[0], label=r"fit $\hat f_n$")
            if isinstance(std := row.get("line_std"), list):
                band = base + error + 1.96 * np.outer([-1, 1], std)
                look = {"color": style.COLOURS[0], "alpha": 0.25, "lw": 0}
                panel.fill_between(x, *band, label="95% band", **look)
        top.set_title(
            f"$n = {row.n}$, $D_1 = {row.width}$" + ("" if row.converged else " (unconverged)")
        )
        bottom.set_xlabel("$x$" if row.dim == 1 else "$x_1$")
    axes[0, 0].set_ylabel("$f(x)$")
    axes[1, 0].set_ylabel(r"$f(x) - f_\mathbf{P}(x)$")
    figure.suptitle(_title(rows.iloc[0]), fontsize=8.5)
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2 if len(rows) == 1 else 4)
    return figure


def draw(measured: RateCurves, arms: list[list[Curve]]) -> dict[str, Figure]:
    """Those of the figures for which the call has cells."""
    table, drawn = measured.table, {}
    if len(main := table[table["arm"] == "main"]):
        drawn["rate"] = RateCurves(main).figure()
    if "line_target" in table:
        drawn["fits"] = _fits(table.dropna(subset="line_target"))
    return drawn | ({"arms": _arms(arms)} if arms else {})
