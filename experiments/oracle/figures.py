"""The figures of `oracle`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import case_title

# Column: the bound's label, and that of the step which leads to it.
_STEPS = {
    "equation_2": ("PAC-Bayes bound (2)", "PAC-Bayes bound (2)"),
    "equation_4": ("split in two terms (4)", "split in two terms (4)"),
    "with_proposition": ("with Proposition 1", "Proposition 1"),
    "theorem_2": ("Theorem 2", "Corollary 15"),
    "equation_11": ("final bound (11)", "squaring, to (11)"),
}


def _curves(panel: Axes, rows: pd.DataFrame, x: str, title: str) -> None:
    rows = rows.sort_values(x)
    for index, (column, (label, _)) in reversed(list(enumerate(_STEPS.items()))):
        panel.plot(rows[x], rows[column], label=label, ms=2.5, **style.look(index))
    bars = curves.error_bars(rows["risk"], rows["risk_low"], rows["risk_high"])
    panel.errorbar(rows[x], rows["risk"], bars, fmt=".-", color="black", label="measured risk")
    if rows["zero_risk"].notna().all():
        panel.plot(rows[x], rows["zero_risk"], ":", color=style.GREY, label="risk of predicting 0")
    doubtful = rows[rows["converged"] < 1]
    panel.plot(doubtful[x], doubtful["risk"], "o", color="black", mfc="white", zorder=3)
    panel.set(xscale="log", yscale="log", title=title)
    panel.set_xlabel("sample size $n$" if x == "n" else "width $D_1$")
    if x == "width":
        curves.ticks_at(panel, rows[x])
    if rows[x].max() > 10 * rows[x].min():
        panel.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)


def bounds(rows: pd.DataFrame) -> Figure:
    main, narrow = (rows[rows["arm"] == arm] for arm in ("main", "narrow"))
    widths, sizes = np.unique(main["width"]), np.unique(main["n"])
    width, n = widths[len(widths) // 2], sizes[len(sizes) // 2]
    views = [
        (main[main["width"] == width], "n", f"width {width}"),
        (main[main["n"] == n], "width", f"$n = {n}$"),
        (main[main["on_rule"].astype(bool)], "n", "the theorem's width"),
        (narrow, "n", "too narrow a prior"),
    ]
    views = [view for view in views if len(view[0])]
    figure, (axes,) = style.panels(1, len(views), height=3.1, sharey=True)
    for panel, view in zip(axes, views, strict=True):
        _curves(panel, *view)
    axes[0].set_ylabel("risk on the design, and bounds")
    figure.suptitle(case_title(rows.iloc[0], ["activation"]), fontsize=8.5)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def losses(cases: list[pd.DataFrame]) -> Figure:
    figure, axes = style.panels(len(cases), 2, height=2.1, sharey=True, width_ratios=[50, 1])
    for (panel, spare), rows in zip(axes, cases, strict=True):
        spare.remove()
        main = rows[rows["arm"] == "main"].sort_values(["width", "n"])
        x = np.arange(len(main)) + 0.7 * main.groupby("width").ngroup().to_numpy()
        base = np.ones(len(main))
        for index, (column, (_, label)) in enumerate(_STEPS.items()):
            top = (main[column] / main["risk"]).to_numpy()
            panel.bar(x, top - base, bottom=base, color=style.colour(index), label=label)
            base = top
        panel.set_xticks(x, [f"{np.log10(n):.1f}" for n in main["n"]], fontsize=6, rotation=90)
        for width, own in main.assign(x=x).groupby("width"):
            place = {"xycoords": ("data", "axes fraction"), "ha": "center", "va": "top"}
            panel.annotate(f"width {width}", (own["x"].mean(), 1.0), **place)
        panel.set(
            yscale="log",
            title=case_title(rows.iloc[0], ["activation"]),
            xlabel=r"sample size, as $\log_{10} n$",
            ylabel="bound / risk",
        )
    axes[0, 0].set_ylim(0.8, 2.5 * axes[0, 0].get_ylim()[1])
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
