"""The figures of `relu`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent

SYMBOLS = {"barron": "s", "sobolev": "r"}
_TITLES = {"barron": "Proposition 7", "sobolev": "Proposition 8"}
_GUARANTEED = {"barron": relu_rates.barron_exponent, "sobolev": relu_rates.relu_sobolev_exponent}
_MINIMAX = {"barron": relu_rates.barron_minimax_exponent, "sobolev": sobolev_exponent}
_PANEL = ["dim", "space", "target"]


def _grid(groups: list[pd.DataFrame]) -> tuple[Figure, list[Axes]]:
    figure, axes = style.grid(len(groups), height=2.7)
    for panel, group in zip(axes, groups, strict=True):
        dim, space, target = group.iloc[0][_PANEL]
        panel.set_title(f"{_TITLES[space]}: {style.literal(target)}, $D_0 = {dim}$")
    return figure, axes


def _exponents(slopes: pd.DataFrame) -> Figure:
    groups = [group for _, group in slopes.groupby(_PANEL)]
    figure, axes = _grid(groups)
    for panel, rows in zip(axes, groups, strict=True):
        dim, space = int(rows["dim"].iloc[0]), rows["space"].iloc[0]
        least = 0.5 if space == "barron" else dim / 2
        orders = np.linspace(least, rows["smoothness"].max() + 0.5, 120)
        for exponents, line in ((_GUARANTEED, "-"), (_MINIMAX, "--")):
            panel.plot(orders, [exponents[space](r, dim) for r in orders], line, color=style.GREY)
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


def _risks(main: pd.DataFrame) -> Figure:
    groups = [group for _, group in main.groupby(_PANEL)]
    figure, axes = _grid(groups)
    for panel, group in zip(axes, groups, strict=True):
        for index, (order, curve) in enumerate(group.groupby("smoothness")):
            first, look = curve.iloc[0], style.look(index)
            label = f"${SYMBOLS[first.space]} = {order:g}$"
            means = curves.plot_means(panel, curve, label=label, **look)
            curves.plot_slope(panel, means, first.theory, **look)
            curves.plot_slope(panel, means, first.minimax, linestyle="--", **look)
        panel.set(xlabel="sample size $n$", ylabel=curves.RISK_LABEL)
        panel.legend(loc="lower left", handletextpad=0.2)
    curves.key_below(figure, main, solid="guaranteed slope", dashed="minimax slope")
    return figure


def draw(table: pd.DataFrame, slopes: pd.DataFrame) -> dict[str, Figure]:
    """The exponents against the order, and the curves that they were fitted to."""
    return {
        "exponents": _exponents(slopes[slopes["arm"] == "main"]),
        "risks": _risks(table[table["arm"] == "main"]),
    }
