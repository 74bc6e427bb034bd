"""The figures of `rademacher`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pacjax.notes.rademacher import repaired_bound
from pacjax.report import style
from pacjax.study.settings import Settings
from pacjax.theory.rates import sobolev_exponent

_AXES = {"n": "sample size $n$", "dim": "input dimension $d$", "depth": r"layers $\ell$"}
_SYMBOLS = {"n": "n", "dim": "d", "depth": r"\ell"}
_ARMS = ("linear", "identity", "network")
_CLASSES = ((2, 1), (1, 1), (1, 8))  # Smoothness and dimension, on both sides of r = D0/2.


def _sweep(panel: Axes, rows: pd.DataFrame, sweep: str, fixed: list[str]) -> None:
    for arm, curve in rows.sort_values(sweep).groupby("arm"):
        x, y, exact = curve[sweep], curve["complexity"], curve["enumerated"]
        look = {"linestyle": "none", **style.look(_ARMS.index(str(arm)))}
        panel.errorbar(x, y, (curve["high"] - y).clip(upper=0.99 * y), mfc="white", lw=0.8, **look)
        panel.plot(x[exact], y[exact], zorder=3, **look)
        if arm != "network":
            panel.plot(x, curve["repaired"], color="black", lw=0.8)
            panel.plot(x, curve["printed"], "--", color="black", lw=0.8)
    values = [f"${_SYMBOLS[name]} = {rows[name].iloc[0]}$" for name in fixed if name != sweep]
    source = "Theorem 7" if "depth" in fixed else "Proposition 5"
    panel.set(xlabel=_AXES[sweep], yscale="log", title=", ".join([source, *values]))
    if sweep == "depth":
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        panel.set_xscale("log")


def sweeps(rows: pd.DataFrame, settings: Settings) -> Figure:
    """Above, linear maps; below, networks. The key takes the place that linear maps leave free."""
    figure, axes = style.panels(2, 3, height=2.3, sharey="row")
    for column, sweep in enumerate(_AXES):
        own = rows[rows["sweep"] == sweep]
        if sweep != "depth":
            _sweep(axes[0, column], own[own["arm"] == "linear"], sweep, ["n", "dim"])
        _sweep(axes[1, column], own[own["arm"] != "linear"], sweep, list(_AXES))
    for row in axes:
        row[0].set_ylabel("Rademacher complexity")
    limits = f"$a = {settings.bias:g}$, $b = {settings.weight_norm:g}$"
    names = [
        "linear maps, $b = 1$",
        f"identity networks,\n{limits}",
        f"{style.literal(settings.activation)} networks, by ascent:\na lower bound",
    ]
    key = [Line2D([], [], ls="none", label=name, **style.look(i)) for i, name in enumerate(names)]
    key += [
        Line2D([], [], color=style.GREY, ls="none", marker="o", label="all signs enumerated"),
        Line2D([], [], color=style.GREY, ls="none", marker="o", mfc="white", label="signs sampled"),
        Line2D([], [], color="black", lw=0.8, label="repaired bound"),
        Line2D([], [], color="black", lw=0.8, ls="--", label="printed bound"),
    ]
    axes[0, 2].set_axis_off()
    axes[0, 2].legend(handles=key, loc="center")
    return figure


def routes(settings: Settings) -> Figure:
    """The two theories' dependence on n, each relative to its value at the smallest n."""
    figure, ((left, right),) = style.panels(1, 2, height=3.0, sharey=True)
    sizes = 10 ** np.arange(2, 9)
    limits = settings.base_dim, settings.weight_norm, settings.bias, settings.base_depth
    gap = np.array([repaired_bound(int(n), *limits) for n in sizes])
    left.plot(sizes, gap / gap[0], color="black", label=r"$n^{-1/2}$, for every $d$ and $\ell$")
    left.set_title(
        "Rademacher route (the notes, Theorem 7):\n"
        "gap between training and test loss,\nover one fixed class of networks"
    )
    right.plot(sizes, gap / gap[0], ":", color="black", label="$n^{-1/2}$, from the left")
    for index, (smoothness, dim) in enumerate(_CLASSES):
        exponent = sobolev_exponent(smoothness, dim)
        label = f"$r = {smoothness}$, $D_0 = {dim}$: $n^{{-{exponent:.2f}}}$"
        right.plot(sizes, (sizes / sizes[0]) ** -exponent, label=label, **style.look(index))
    right.set_title(
        "PAC-Bayes route (the paper, Theorem 6):\n"
        "squared distance to the regression function,\napproximation error included"
    )
    for panel in (left, right):
        panel.set(xscale="log", yscale="log", xlabel="sample size $n$")
        panel.legend(loc="lower left")
    left.set_ylabel(f"bound, relative to $n = {sizes[0]}$")
    return figure
