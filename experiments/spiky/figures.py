"""The risks of `spiky`, and its fits as pictures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.evidence.intervals import Interval
from pacjax.report import curves, style

_BESIDE: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1.04, 0.5), "frameon": True}


def draw_risks(cells: pd.DataFrame, slopes: pd.DataFrame) -> Figure:
    """A panel for each class, with each method's slope beside its marker."""
    titled = cells.assign(panel=cells["target"].map(style.literal))
    figure = curves.compare_methods(titled, columns=2)
    methods = list(cells["method"].unique())
    for panel, target in zip(figure.axes, cells["target"].unique(), strict=True):
        own = slopes[(slopes["target"] == target) & slopes["method"].isin(methods)]
        for row in own.dropna(subset="slope").itertuples():
            label = curves.slope_text(Interval(row.slope, row.slope_low, row.slope_high))
            look = style.look(methods.index(row.method))
            panel.plot([], [], label=label, linestyle="none", **look)
        if own["slope"].notna().any():
            panel.legend(title="slope, 95%", handletextpad=0, **_BESIDE)
    return figure


def draw_fits(cells: pd.DataFrame) -> Figure:
    """A column for each class and a row for each method, on one data set of the largest n."""
    shown = cells.dropna(subset="line_target")
    targets, methods = (list(shown[key].unique()) for key in ("target", "method"))
    figure, axes = style.panels(len(methods), len(targets), 1.05, sharex=True, sharey="col")
    for _, row in shown.drop_duplicates(["target", "method"]).iterrows():
        place = methods.index(row.method)
        panel, x = axes[place, targets.index(row.target)], np.linspace(0, 1, len(row.line_target))
        panel.plot(x, row.line_target, color="#BBBBBB", linewidth=1.4)
        fit, colour = np.add(row.line_target, row.line_error), style.look(place)["color"]
        panel.plot(x, fit, color=colour, linewidth=0.6, linestyle="-" if row.converged else ":")
        if place == 0:
            panel.set_title(f"{style.literal(row.target)}\n$n = {row.n}$")
    for panel, method in zip(axes[:, 0], methods, strict=True):
        lines = [style.label(each, 18) for each in method.split(", ")]
        panel.set_ylabel(",\n".join(lines), fontsize=7)
    for panel in axes[-1]:
        panel.set(xlabel="$x$", xticks=[0, 1])
    return figure
