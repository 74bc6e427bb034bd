"""The figures of `langevin`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter

from pacjax.report import curves, style
from pacjax_experiments.langevin import gaussian
from pacjax_experiments.langevin.race import METHODS, OURS

_NAMES = dict(zip(METHODS, ("our sampler", "ULA", "MALA", "SGLD"), strict=True))
_LINE = {"linestyle": "-", "linewidth": 0.8, "markersize": 2.5}
_RING: dict = {"color": "black", "marker": "o", "markerfacecolor": "none", "linestyle": "none"}
_COSTS = {"gradients": "gradients a chain", "seconds": "CPU seconds"}


def _look(method: object) -> dict:
    return style.look(METHODS.index(str(method))) | _LINE


def _key(figure: Figure, methods: tuple[str, ...], *more: Line2D) -> Figure:
    handles = [*(Line2D([], [], label=_NAMES[name], **_look(name)) for name in methods), *more]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def _line(panel: Axes, paths: pd.DataFrame, x: str, y: str) -> None:
    for method, rows in paths.groupby("method"):
        means = rows.groupby("length")[[x, y]].mean()
        panel.loglog(means[x], means[y], **_look(method))


def race(paths: pd.DataFrame, accuracy: float) -> Figure:
    """`paths` hold the racing steps alone."""
    sizes = curves.three_sizes(paths.drop_duplicates("n").assign(all=0), ["all"])["n"]
    figure, axes = style.panels(len(sizes), 4, height=1.9)
    for row, n in zip(axes, sizes, strict=True):
        own = paths[paths["n"] == n]
        for panel, y, x in zip(row, ["distance"] * 2 + ["risk"] * 2, [*_COSTS] * 2, strict=True):
            _line(panel, own[own["method"] != OURS] if x == "gradients" else own, x, y)
            panel.set(xlabel=_COSTS[x], title=f"$n = {n}$")
            goal = accuracy if y == "distance" else 1
            panel.axhline(goal, color=style.GREY, linestyle="--", linewidth=0.6)
        for (left, right), label in ((row[:2], "distance"), (row[2:], "risk / exact one")):
            low, high = zip(left.get_ylim(), right.get_ylim(), strict=True)
            left.set(ylabel=label, ylim=(min(low), max(high)))
            right.sharey(left)
            right.tick_params(which="both", labelleft=False)
        row[2].yaxis.set_major_formatter("{x:g}")
        row[2].yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    return _key(figure, METHODS)


def cost(arrivals: pd.DataFrame) -> Figure:
    """`arrivals` hold the racing steps alone."""
    figure, axes = style.panels(1, 2)
    for panel, y in zip(axes[0], ("seconds", "gradients"), strict=True):
        for method, rows in arrivals[arrivals[y] > 0].groupby("method"):
            look, cells = _look(method), rows.drop(columns="converged")
            means = curves.plot_means(panel, cells, y, **look | {"linestyle": "none"})
            arrived = rows.groupby("n")["arrived"].all().to_numpy()
            panel.plot(means["n"], means["value"].where(arrived), **look)
            late = means[~arrived]
            panel.plot(late["n"], late["value"], markersize=7, markeredgewidth=0.5, **_RING)
        panel.set(xlabel="sample size $n$", ylabel=_COSTS[y])
    return _key(figure, METHODS, Line2D([], [], label="a lower bound", **_RING))


def bias(paths: pd.DataFrame, exact: pd.DataFrame) -> Figure:
    figure, ((mean, spread, known),) = style.panels(1, 3)
    n = paths.groupby("n")["step"].nunique().idxmax()
    rows = paths[(paths["n"] == n) & (paths["method"] != OURS)]
    for method, own in rows.groupby("method"):
        last = own[own["length"] == own["length"].max()].groupby("step")
        for panel, y in ((mean, "bias"), (spread, "variance")):
            means = last[y].mean()
            panel.errorbar(means.index, means, last[y].sem().fillna(0), **_look(method))
    for panel, label, right in (
        (mean, "squared bias / posterior variance", 0),
        (spread, "variance / posterior's", 1),
    ):
        panel.axhline(right, color=style.GREY, linewidth=0.5)
        panel.set(xscale="log", xlabel="step × bound on curvature", ylabel=label)
        panel.set_title(f"networks, $n = {n}$")
        curves.ticks_at(panel, rows["step"])
    steps = np.linspace(0, max(gaussian.STEPS), 50)
    known.plot(steps, list(map(gaussian.inflation, steps)), color=style.GREY, linewidth=0.8)
    known.axhline(1, color=style.GREY, linewidth=0.5)
    for method, own in exact.groupby("method"):
        look = _look(method) | {"linestyle": "none", "markersize": 3.5}
        known.plot(own["step"], own["ratio"], **look)
    known.set(
        xlabel=r"step × precision, $h\lambda$",
        ylabel="variance / posterior's",
        title="Gaussian posterior",
    )
    formula = Line2D([], [], color=style.GREY, label=r"$1/(1 - h\lambda/2)$")
    return _key(figure, METHODS[1:], formula)
