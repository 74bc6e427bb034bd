"""The figures of `depth`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.report import style

DRAWN_K = 3


def pieces(curves: list[list[float]], counted: pd.DataFrame) -> Figure:
    """The tent and a sawtooth, and every count of pieces against its bound."""
    figure, ((left, right),) = style.panels(1, 2, height=2.9)
    tent, saw = curves
    x, index = np.linspace(0, 1, len(tent)), np.arange(2**DRAWN_K)
    left.plot(x, saw, color=style.colour(0), label=f"sawtooth, $k = {DRAWN_K}$")
    left.plot(index / 2**DRAWN_K, index % 2, "o", color="black", label="labelled points")
    left.plot(x, tent, color=style.colour(1), label="tent $g$")
    left.plot([0.5, 1], [0, -1], "--", color=style.colour(1), label="$1 - 2x$, as printed")
    left.set(xlabel="$x$", ylabel="$f(x)$")
    left.legend(loc="lower left")
    bounds = (2 * counted["width"]) ** counted["depth"]
    # The sawtooth's bound soon dwarfs the others, so only its first few are drawn.
    reach = max(16, bounds[counted["kind"] != "sawtooth"].max())
    shown = counted.assign(bound=bounds)[bounds <= reach]
    for position, (kind, rows) in enumerate(shown.groupby("kind", sort=False)):
        look = {"linestyle": "none", "mfc": "none", **style.look(position)}
        right.plot(rows["bound"], rows["pieces"], label=kind, **look)
    ends = [1, min(reach, 10 * shown["pieces"].max())]
    right.plot(ends, ends, color="black", lw=0.8, label="the bound")
    right.set(xscale="log", yscale="log", xlabel=r"the bound $(2m)^\ell$", ylabel="linear pieces")
    right.legend(loc="upper left")
    return figure


def training(trained: pd.DataFrame) -> Figure:
    """The best restart's risk against the width: a panel for each k, a curve for each depth."""
    count, depths = trained["k"].nunique(), sorted(trained["depth"].unique())
    figure, axes = style.grid(count, columns=3, height=2.8, sharey=True)
    for panel, (k, rows) in zip(axes, trained.groupby("k"), strict=True):
        for depth, curve in rows.sort_values("width").groupby("depth"):
            position = depths.index(depth)
            # Equal risks would hide each other, so each depth is nudged along the axis.
            x, y = curve["width"] * 1.1 ** (position - len(depths) // 2), curve["empirical_risk"]
            narrow = curve["width"] <= curve["threshold"]
            panel.plot(x, y, mfc="white", lw=0.8, **style.look(position))
            panel.plot(x[narrow], y[narrow], linestyle="none", **style.look(position))
        panel.axhline(0.25, color="black", lw=0.8)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set(xlabel="width $m$", ylim=(-0.02, 0.52), title=f"{2**k:g} points")
    for panel in axes[::3]:
        panel.set_ylabel("share of labels that are wrong")
    key = [Line2D([], [], label=f"depth {d:g}", **style.look(i)) for i, d in enumerate(depths)]
    key += [
        Line2D([], [], color=style.GREY, marker="o", ls="none", label="within threshold"),
        Line2D([], [], color=style.GREY, marker="o", ls="none", mfc="white", label="beyond it"),
        Line2D([], [], color="black", lw=0.8, label="1/4"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=6 if count > 1 else 3)
    return figure
