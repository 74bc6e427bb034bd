"""Means against a size on log axes: the plot that most experiments need."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.evidence.intervals import Interval, size_means
from pacjax.report import style
from pacjax.report.style import GREY

RISK_LABEL = "risk (mean squared error)"
SLOPE_TITLE = "slope ± 95% margin (theory)"


def error_bars(value: pd.Series, low: pd.Series, high: pd.Series) -> np.ndarray:
    """The lengths below and above that `errorbar` takes, for a log axis.

    With few replicates an interval can span many decades, so it is cut at a factor of 30.
    """
    ends = pd.concat([low, high], axis=1).clip(value / 30, value * 30, axis=0)
    return np.asarray(ends.sub(value, axis=0).abs().fillna(0)).T


def slope_text(slope: Interval | float) -> str:
    """A slope and its interval as mathematics, to three decimals. Nothing unless it is finite."""
    value, low, high = slope if isinstance(slope, Interval) else (slope, np.nan, np.nan)
    below, above = f"{value - low:.3f}", f"{high - value:.3f}"
    ends = rf"{{\pm}}{above}" if below == above else f"_{{-{below}}}^{{+{above}}}"
    measured = f"${value:.3f}{ends if np.isfinite(high - low) else ''}$"
    return measured if np.isfinite(value) else ""


def with_slope(text: str, slope: Interval | float, theory: float | None = None) -> str:
    """A legend entry: the curve's name, its slope, and theory in brackets."""
    measured = f": {written}" if (written := slope_text(slope)) else ""
    return text + measured + ("" if theory is None else f" $({theory:.3f})$")


def slope_legend(axes: Axes, title: str | None = SLOPE_TITLE, room: float = 0.0) -> None:
    """Put the entries of `with_slope` in the lower left corner, which falling curves leave free.

    The logarithmic y axis first grows downwards by the share `room`.
    """
    low, high = axes.get_ylim()
    axes.set_ylim(bottom=low * (low / high) ** room)
    axes.legend(title=title, loc="lower left", handletextpad=0.2, borderaxespad=0.1)


def ticks_at(axes: Axes, values: pd.Series) -> None:
    """Label a logarithmic x axis with just these values, written out."""
    ticks = sorted(values.unique())
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks([], minor=True)


def plot_means(
    axes: Axes, cells: pd.DataFrame, y: str = "risk", x: str = "n", **look: Any
) -> pd.DataFrame:
    """Draw the mean of y at each size x on log axes, and return `size_means`.

    Each cell that has False under `converged` is drawn hollow. `look` is passed to `errorbar`.
    """
    means = size_means(cells, y, x)
    bars = error_bars(means["value"], means["low"], means["high"])
    look = {"linestyle": "none", "marker": "o", "elinewidth": 0.8, **look}
    line = axes.errorbar(means[x], means["value"], bars, **look)[0]
    if "converged" in cells and not cells["converged"].all():
        bad = cells[~cells["converged"].astype(bool)]
        hollow = {"markerfacecolor": "none", "markeredgewidth": 0.6, "color": line.get_color()}
        axes.plot(bad[x].astype(float), bad[y], linestyle="none", marker=look["marker"], **hollow)
    axes.set(xscale="log", yscale="log")
    return means


def plot_slope(axes: Axes, means: pd.DataFrame, slope: float, x: str = "n", **look: Any) -> None:
    """Draw a line through the means' centre on log axes: only its slope is a prediction."""
    if len(means) > 1:
        sizes = means[x].to_numpy(float)
        height = np.mean(np.log(means["value"]) - slope * np.log(sizes))
        axes.plot(sizes, np.exp(height) * sizes**slope, **{"linewidth": 0.9, **look, "marker": ""})


def compare_methods(
    cells: pd.DataFrame,
    x: str = "n",
    columns: int = 3,
    xlabel: str = "sample size $n$",
    ylabel: str = RISK_LABEL,
) -> Figure:
    """Draw the mean risk of several methods, with one legend under all the panels.

    Each cell has its panel's title under `panel`, and its legend entry under `method`.
    """
    groups, methods = cells.groupby("panel", sort=False), list(cells["method"].unique())
    figure, axes = style.grid(groups.ngroups, columns, 2.3 if groups.ngroups > columns else 3.0)
    for place, (panel, (title, group)) in enumerate(zip(axes, groups, strict=True)):
        for method, own in group.groupby("method", sort=False):
            look = style.look(methods.index(method))
            plot_means(panel, own, x=x, linestyle="-", linewidth=0.8, markersize=3, **look)
        panel.set(title=title, xlabel=xlabel)
        panel.set_ylabel("" if place % columns else ylabel)
    handles = [
        Line2D([], [], label=style.label(name), **style.look(i)) for i, name in enumerate(methods)
    ]
    handles += _hollow(cells)
    figure.legend(handles=handles, loc="outside lower center", ncols=min(4, len(axes) + 1))
    return figure


def _hollow(cells: pd.DataFrame | None) -> list[Line2D]:
    if cells is None or "converged" not in cells or cells["converged"].all():
        return []
    look: dict[str, Any] = {"marker": "o", "markerfacecolor": "none", "linestyle": "none"}
    return [Line2D([], [], color=GREY, label="fit that did not converge", **look)]


def three_sizes(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The cells at the smallest, middle and largest n, of the first curve that `keys` identify."""
    rows = cells[(cells[keys] == cells.iloc[0][keys]).all(axis=1)].sort_values("n")
    return rows.iloc[np.unique(np.linspace(0, len(rows) - 1, 3).astype(int))]


def key_below(figure: Figure, cells: pd.DataFrame | None, *more: Line2D, **lines: str) -> None:
    """Put one legend under all the panels, for line styles such as `dotted="the oracle"`.

    If any of the `cells` has not converged, the legend explains the hollow marker too.
    """
    looks: list[dict] = [{"linestyle": line, "label": text} for line, text in lines.items()]
    handles = [*(Line2D([], [], color=GREY, **look) for look in looks), *more, *_hollow(cells)]
    columns = (len(handles) if len(handles) < 6 else 3) if figure.get_figwidth() > 5 else 2
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=columns)
