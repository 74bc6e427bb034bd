"""The figures of `width`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, case_title

_CASE = list(CASE)
_ARMS = {"tied": r"steeper units as the width grows", "fixed": "units of one steepness"}
_RING: dict = {"marker": "o", "ls": "none", "ms": 9, "mfc": "none", "color": "black", "mew": 0.7}
_DARKEST = 4.0  # The heat map's colours end at this multiple of the least risk.


def _title(case: tuple) -> str:
    return case_title(pd.Series(case, _CASE), ["target"])


def _sweep(panel: Axes, sweep: pd.DataFrame) -> None:
    for index, (n, curve) in enumerate(sweep.groupby("n")):
        look = style.look(index)
        means = curves.plot_means(panel, curve, x="width", linestyle="-", label=f"{n:,}", **look)
        at_rule = means[means["width"] == curve["rule_width"].iloc[0]]
        panel.plot(at_rule["width"], at_rule["value"], **_RING)
    _width_axis(panel)


def _width_axis(panel: Axes) -> None:
    panel.set_xlabel("width $D_1$")
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}")


def _sweeps(sweeps: pd.DataFrame) -> Figure:
    cases = sweeps.groupby(_CASE)
    figure, axes = style.panels(len(cases), len(_ARMS), height=2.3, sharey="row")
    for row, (case, both) in zip(axes, cases, strict=True):
        for panel, (arm, name) in zip(row, _ARMS.items(), strict=True):
            _sweep(panel, both[both["arm"] == arm])
            panel.set_title(f"{_title(case)}:\n{name}")
        row[0].set_ylabel(curves.RISK_LABEL)
        row[-1].legend(title="$n$", loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.2)
    ring = Line2D([], [], label="width of equation (12)", **_RING)
    curves.key_below(figure, sweeps, ring, solid="mean risk")
    return figure


def _split(sweeps: pd.DataFrame) -> Figure:
    cases = sweeps.groupby(_CASE)
    figure, axes = style.grid(len(cases), 3, height=2.6)
    for panel, (case, both) in zip(axes, cases, strict=True):
        n = np.unique(both["n"])[both["n"].nunique() // 2]
        for index, (arm, name) in enumerate(_ARMS.items()):
            own = both[(both["arm"] == arm) & (both["n"] == n)]
            parts = own.groupby("width")[["squared_bias", "variance"]].mean()
            parts = parts.where(parts > 0)  # An unbiased estimate of a small bias can be negative.
            for column, line in (("squared_bias", "--"), ("variance", "-")):
                label = f"{column.replace('_', ' ')}, {name}"
                panel.plot(parts[column], line, label=label, **style.look(index))
        panel.set(yscale="log", title=f"{_title(case)}, $n$ = {n:,}")
        _width_axis(panel)
    axes[0].set_ylabel("part of the risk")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _growth(optima: pd.DataFrame) -> Figure:
    cases = optima.groupby(_CASE)
    figure, axes = style.grid(len(cases), 3, height=2.9)
    series = [
        ("tied", "best_width", "best width, if wider means steeper"),
        ("tied", "least_good_width", "narrowest good width, if wider means steeper"),
        ("fixed", "least_good_width", "narrowest good width, at one steepness"),
    ]
    for panel, (case, both) in zip(axes, cases, strict=True):
        rule = both.drop_duplicates("n")
        sizes = rule["n"].astype(float)
        panel.plot(sizes, rule["rule_width"], ".-", color=style.GREY, label="equation (12)")
        for index, (arm, column, label) in enumerate(series):
            rows = both[both["arm"] == arm]
            panel.plot(rows["n"].astype(float), rows[column], label=label, **style.look(index))
        panel.set(xscale="log", xlabel="sample size $n$", ylabel="width $D_1$", title=_title(case))
        panel.set_yscale("log", base=2)
        panel.yaxis.set_major_formatter("{x:g}")
    legend = axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=2)
    return figure


def _priors(priors: pd.DataFrame) -> Figure:
    cases = priors.groupby(_CASE)
    figure, axes = style.grid(len(cases), height=2.8)
    for panel, (case, grid) in zip(axes, cases, strict=True):
        risk = grid.pivot_table("risk", "scale2", "scale1")
        healthy = grid.pivot_table("converged", "scale2", "scale1", aggfunc="all").to_numpy()
        loss = risk.to_numpy() / risk.min(axis=None)
        image = panel.imshow(loss, "viridis_r", LogNorm(1, _DARKEST), aspect="auto", origin="lower")
        panel.grid(False)
        for (row, column), value in np.ndenumerate(loss):
            text = f"{value:.{2 if value < 10 else 0}f}" + ("" if healthy[row, column] else "*")
            ink = "black" if value < np.sqrt(_DARKEST) else "white"
            panel.text(column, row, text, color=ink, ha="center", va="center", fontsize=7)
        panel.set_xticks(range(risk.shape[1]), [f"{scale:g}" for scale in risk.columns])
        panel.set_yticks(range(risk.shape[0]), [f"{scale:g}" for scale in risk.index])
        size = f"$n$ = {grid['n'].iloc[0]:,}, $D_1 = {grid['width'].iloc[0]}$"
        panel.set(
            xlabel=r"factor on the hidden scale $\rho_1$",
            ylabel=r"factor on the output scale $\rho_2$",
        )
        panel.set_title(f"{_title(case)}\n{size}")
    bar = figure.colorbar(image, ax=figure.axes, extend="max", label="risk / least risk")
    bar.set_ticks([1, 1.5, 2, 3, _DARKEST], labels=["1", "1.5", "2", "3", f"{_DARKEST:g}"])
    bar.minorticks_off()
    return figure


def draw(sweeps: pd.DataFrame, priors: pd.DataFrame, optima: pd.DataFrame) -> dict[str, Figure]:
    """Those of the figures for which the call has cells."""
    figures = {"width": _sweeps(sweeps), "split": _split(sweeps), "growth": _growth(optima)}
    return figures | ({"priors": _priors(priors)} if len(priors) else {})
