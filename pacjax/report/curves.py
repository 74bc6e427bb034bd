"""Means against a size on log axes: the plot that most experiments need."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.evidence.intervals import Interval, positive_mean_interval
from pacjax.report import style
from pacjax.report.style import GREY

RISK_LABEL = r"risk $\|\hat f_n - f_\mathbf{P}\|^2_{\mathbb{L}_2}$"


def size_means(cells: pd.DataFrame, y: str = "risk", x: str = "n") -> pd.DataFrame:
    """The mean of y at each size, by `pacjax.evidence.intervals.positive_mean_interval`.

    Args:
        cells: One row a cell. Rows where y is NaN do not enter the means.
        y: The column to average.
        x: The column of sizes.

    Returns:
        One row a size, in rising order: x, the mean as `value`, and its 95% interval from `low` to
        `high`.
    """
    groups = cells.dropna(subset=[y]).groupby(x)[y]
    rows = [(size, *positive_mean_interval(values)) for size, values in groups]
    return pd.DataFrame(rows, columns=[x, "value", "low", "high"], dtype=float)


def error_bars(value: pd.Series, low: pd.Series, high: pd.Series) -> np.ndarray:
    """Error bars for a log axis.

    With few replicates an interval can span many decades, so it is cut at a factor of 30.

    Args:
        value: The estimates.
        low: Their lower ends.
        high: Their upper ends.

    Returns:
        The lengths below and above, as the two rows that `errorbar` takes; 0 for a NaN end.
    """
    ends = pd.concat([low, high], axis=1).clip(value / 30, value * 30, axis=0)
    return np.asarray(ends.sub(value, axis=0).abs().fillna(0)).T


def slope_text(slope: Interval | float) -> str:
    """A slope as mathematics, for a legend or a label.

    Args:
        slope: The measured slope, best with its interval.

    Returns:
        Both to three decimals, or nothing unless the slope is finite.
    """
    value, low, high = slope if isinstance(slope, Interval) else (slope, np.nan, np.nan)
    below, above = f"{value - low:.3f}", f"{high - value:.3f}"
    ends = rf"{{\pm}}{above}" if below == above else f"_{{-{below}}}^{{+{above}}}"
    measured = f"${value:.3f}{ends if np.isfinite(high - low) else ''}$"
    return measured if np.isfinite(value) else ""


def with_slope(text: str, slope: Interval | float, theory: float | None = None) -> str:
    """A legend entry that gives a curve's slope.

    Args:
        text: The curve's name.
        slope: The measured slope, best with its interval. It is left out unless it is finite.
        theory: The predicted slope, if there is one.

    Returns:
        The name, the slope with its interval, and theory in brackets, to three decimals.
    """
    measured = f": {written}" if (written := slope_text(slope)) else ""
    return text + measured + ("" if theory is None else f" $({theory:.3f})$")


def slope_legend(axes: Axes, title: str = "slope, 95% (theory)") -> None:
    """Put the entries of `with_slope` in the lower left corner, which falling curves leave free.

    Args:
        axes: Changed in place.
        title: The legend's first line.
    """
    axes.legend(title=title, loc="lower left", handletextpad=0.2, borderaxespad=0.1)


def ticks_at(axes: Axes, values: pd.Series) -> None:
    """Label a logarithmic x axis with just these values, written out.

    Args:
        axes: Changed in place.
        values: Where the ticks go. Repeats count once.
    """
    ticks = sorted(values.unique())
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks([], minor=True)


def plot_means(
    axes: Axes, cells: pd.DataFrame, y: str = "risk", x: str = "n", **look: Any
) -> pd.DataFrame:
    """Draw the means with their intervals on log axes, and each unconverged cell hollow.

    Args:
        axes: Where to draw.
        cells: One row a cell. A column `converged`, if there is one, tells which are hollow.
        y: The column to average.
        x: The column of sizes.
        look: Passed to Matplotlib's `errorbar`.

    Returns:
        The means, as `size_means` gives them.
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
    """Draw a line through the means' centre on log axes: only its slope is a prediction.

    Args:
        axes: Where to draw.
        means: As `size_means` gives them. With fewer than two, nothing is drawn.
        slope: The power of x.
        x: The column of sizes.
        look: Passed to Matplotlib's `plot`, except for the marker.
    """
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

    Args:
        cells: One row a cell, with its panel's title under `panel` and its legend entry under
            `method`. Both keep the table's order.
        x: The column of sizes.
        columns: The most panels in one row.
        xlabel: The label of every panel.
        ylabel: That of the first in each row.

    Returns:
        The figure.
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
        Line2D([], [], label=style.literal(name), **style.look(i)) for i, name in enumerate(methods)
    ]
    handles += _hollow(cells)
    figure.legend(handles=handles, loc="outside lower center", ncols=min(4, len(axes) + 1))
    return figure


def _hollow(cells: pd.DataFrame | None) -> list[Line2D]:
    if cells is None or "converged" not in cells or cells["converged"].all():
        return []
    look: dict[str, Any] = {"marker": "o", "markerfacecolor": "none", "linestyle": "none"}
    return [Line2D([], [], color=GREY, label="unconverged cell", **look)]


def three_sizes(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Pick three cells of one curve to show.

    Args:
        cells: One row a cell, with a column `n`.
        keys: The columns that identify a curve.

    Returns:
        Of the rows that agree with the first in `keys`: those of the smallest, middle and largest
        n, or all if there are fewer than three.
    """
    rows = cells[(cells[keys] == cells.iloc[0][keys]).all(axis=1)].sort_values("n")
    return rows.iloc[np.unique(np.linspace(0, len(rows) - 1, 3).astype(int))]


def key_below(figure: Figure, cells: pd.DataFrame | None, *more: Line2D, **lines: str) -> None:
    """Put one legend under all the panels, for line styles.

    Args:
        figure: Changed in place.
        cells: If any of these has not converged, the legend explains the hollow marker too.
        more: Further entries.
        lines: The label of each line style: `dotted="best linear estimator"`.
    """
    looks: list[dict] = [{"linestyle": line, "label": text} for line, text in lines.items()]
    handles = [*(Line2D([], [], color=GREY, **look) for look in looks), *more, *_hollow(cells)]
    columns = len(handles) if figure.get_figwidth() > 5 else 2
    figure.legend(handles=handles, loc="outside lower center", ncols=columns)
