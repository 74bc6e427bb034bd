"""The figures of `relu`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.evidence.intervals import slope_interval
from pacjax.report import curves, style
from pacjax.simulation.cases import PARTS, case_title, part_labels
from pacjax.simulation.reference import paired
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent

SYMBOLS = {"barron": "s", "sobolev": "r"}
_TITLES = {"barron": "Proposition 7", "sobolev": "Proposition 8"}
_GUARANTEED = {"barron": relu_rates.barron_exponent, "sobolev": relu_rates.relu_sobolev_exponent}
_MINIMAX = {"barron": relu_rates.barron_minimax_exponent, "sobolev": sobolev_exponent}
_PANEL = ["dim", "space", "target", *PARTS]
_SHOWN = ("target", *PARTS)


def exponents(slopes: pd.DataFrame) -> Figure:
    """Against the order, between the guaranteed and the minimax ones."""
    groups = [group for _, group in slopes.groupby(_PANEL)]
    figure, axes = style.grid(len(groups), 3, height=2.4)
    for panel, rows in zip(axes, groups, strict=True):
        dim, space = rows.iloc[0][["dim", "space"]]
        names = ", ".join(part_labels(rows.iloc[0], ["target"], _SHOWN))
        lead = "" if rows["estimator"].iloc[0] == "gibbs" else "Beside "
        panel.set_title(f"{lead}{_TITLES[space]}: {names}, $D_0 = {dim}$")
        least = 0.5 if space == "barron" else dim / 2
        orders = np.linspace(least, rows["smoothness"].max() + 0.5, 120)
        for formula, line in ((_GUARANTEED, "-"), (_MINIMAX, "--")):
            panel.plot(orders, [formula[space](r, dim) for r in orders], line, color=style.GREY)
        if space == "barron" and (knee := 1.5 * dim + 2) < orders[-1]:
            panel.axvline(knee, color=style.GREY, linestyle=":", lw=0.7)
            where: dict = {"xy": (knee, 0.03), "xycoords": panel.get_xaxis_transform()}
            panel.annotate(" $2s = 3D_0 + 4$", fontsize=7, **where)
        bars = (rows["slope"] - rows["low"]).fillna(0)
        panel.errorbar(rows["smoothness"], -rows["slope"], bars, fmt="o", elinewidth=0.9)
        name = "Barron order $s$" if space == "barron" else "Sobolev order $r$"
        panel.set(xlabel=name, ylabel="measured exponent")
    curves.key_below(figure, None, solid="guaranteed", dashed="minimax")
    return figure


def risks(main: pd.DataFrame) -> Figure:
    """The curves that the exponents were fitted to."""
    groups = main.groupby([*_PANEL, "smoothness"])
    figure, axes = style.grid(groups.ngroups, columns=4, height=2.0)
    for panel, (_, curve) in zip(axes, groups, strict=True):
        means, first = curves.plot_means(panel, paired(curve), zorder=3), curve.iloc[0]
        label = curves.slope_text(slope_interval(paired(curve)))
        panel.text(0.03, 0.03, label, transform=panel.transAxes, fontsize=7)
        curves.plot_slope(panel, means, first.theory, color=style.GREY)
        curves.plot_slope(panel, means, first.minimax, color=style.GREY, linestyle="--")
        title = case_title(first, ["target"], _SHOWN, SYMBOLS[first.space])
        panel.set(xlabel="sample size $n$", title=title)
    for panel in axes[::4]:
        panel.set_ylabel(curves.RISK_LABEL)
    curves.key_below(figure, main, solid="guaranteed slope", dashed="minimax slope")
    return figure
