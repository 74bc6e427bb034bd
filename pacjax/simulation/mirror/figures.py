"""The figures of the three mirror-averaging experiments."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import part_labels, users_first
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_figures import plot_risk
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.reference import paired

_PANEL = ["variant", "target", "activation", "prior", "noise_law"]
_LINES = {"bound": "dashed", "theorem": "dotted", "risk_last": "dashdot"}


def _title(row: pd.Series) -> str:
    return ", ".join([row.variant, *part_labels(row)])


def _curve(panel: Axes, curve: Curve, look: dict, last: bool) -> None:
    alone = paired(curve.cells).assign(risk_linear=np.nan, risk_oracle=np.nan)  # No line for those.
    plot_risk(replace(curve, cells=alone), panel, f"smoothness {curve.first.smoothness:g}", look)
    sizes = curve.cells.groupby("n")[[*_LINES, "bound_low", "bound_high"]].mean()
    n, colour = sizes.index.to_numpy(float), look["color"]
    for column, line in _LINES.items():
        if last or column != "risk_last":
            panel.plot(n, sizes[column], linestyle=line, color=colour, linewidth=0.9)
    panel.fill_between(n, sizes["bound_low"], sizes["bound_high"], color=colour, alpha=0.15, lw=0)


def draw_risks(measured: RateCurves, label: str, last: bool) -> Figure:
    """The risk under its two bounds. With `last`, also that of the last posterior's mean."""
    groups, fits = measured.groups(*_PANEL), measured.table
    orders = sorted(fits["smoothness"].unique())
    figure, axes = style.grid(len(groups), height=2.9)
    for panel, group in zip(axes, groups, strict=True):
        for curve in group:
            _curve(panel, curve, style.look(orders.index(curve.first.smoothness)), last)
        panel.set(xlabel="sample size $n$", ylabel=label, title=_title(group[0].first))
        curves.slope_legend(panel, room=0.25)
    lines = {"dotted": "Theorem 2", "dashed": "PAC-Bayes bound (1)", "solid": "theoretical slope"}
    curves.key_below(figure, fits, **lines, **({"dashdot": "last posterior"} if last else {}))
    return figure


def draw_fits(fits: pd.DataFrame, label: str) -> Figure:
    """The first replicate of the first curve, at up to three sizes."""
    rows = curves.three_sizes(users_first(fits[fits["replicate"] == 0]), [*_PANEL, "smoothness"])
    figure, axes = style.panels(1, len(rows), height=2.4, sharey=True)
    for panel, (_, row) in zip(axes[0], rows.iterrows(), strict=True):
        x = (2 * np.arange(len(row.line_target)) + 0.5) / row.points
        panel.plot(x, row.line_target, color="black", label="true function")
        panel.plot(x, row.line_fit, color=style.colour(1), label="mirror average")
        health = "" if row.converged else " (unconverged)"
        panel.set(xlabel="input $x$", title=f"$n = {row.n}$, width {row.width:g}{health}")
    axes[0, 0].set_ylabel(label)
    figure.suptitle(
        f"{_title(rows.iloc[0])}, smoothness {rows['smoothness'].iloc[0]:g}", fontsize=8.5
    )
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
