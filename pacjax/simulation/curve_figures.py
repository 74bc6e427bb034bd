"""Draw rate curves: the risk, and the risk over the best linear estimator's."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, PARTS, case_title, part_labels
from pacjax.simulation.curve import Curve
from pacjax.simulation.reference import over_oracle, paired

Plot = Callable[[Curve, Axes, str, dict[str, Any]], None]
Dress = Callable[[Axes, list[Curve], bool], None]


def plot_risk(curve: Curve, axes: Axes, label: str, look: dict[str, Any]) -> None:
    """The mean risks, a line of the theory's slope, and the linear reference, dotted."""
    label = curves.with_slope(label, curve.slope, curve.first.theory)
    means = curves.plot_means(axes, paired(curve.cells), label=label, **look)
    curves.plot_slope(axes, means, curve.first.theory, **look)
    linear = curve.referenced.groupby("n")["risk_linear"].mean()
    axes.plot(linear.index.astype(float), linear, ":", color=look["color"])


def plot_ratio(curve: Curve, axes: Axes, label: str, look: dict[str, Any]) -> None:
    """`Curve.ratios`, and each unconverged cell hollow."""
    rows = curve.referenced.assign(risk=over_oracle(curve.referenced))
    curves.plot_means(axes, rows, label=label, linestyle="-", linewidth=0.8, **look)


def _long(panel: Axes) -> bool:
    return any("\n" in label for label in panel.get_legend_handles_labels()[1])


def _legend_below(panel: Axes, title: str | None = None) -> None:
    """Long names would hide the curves, so the figure grows to hold them."""
    labels = panel.get_legend_handles_labels()[1]
    panel.legend(title=title, loc="upper center", bbox_to_anchor=(0.45, -0.2))
    figure: Any = panel.figure
    lines = 2 + sum(1 + label.count("\n") for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.12 * lines)


def dress_risks(panel: Axes, group: list[Curve], compared: bool) -> None:
    """Finish a panel of `plot_risk`, with a band under the curves for the legend."""
    panel.set_ylabel(curves.RISK_LABEL)
    if _long(panel):
        return _legend_below(panel, curves.SLOPE_TITLE)
    band = 0.07 * (len(group) + 1) if compared else max(0.06, 0.16 * len(group) - 0.2)
    return curves.slope_legend(panel, room=band)


def dress_ratios(panel: Axes, group: list[Curve], compared: bool = False) -> None:
    """Finish a panel of `plot_ratio`, with a band above the curves for the legend."""
    level, ratios = group[0].standard.level, pd.concat(curve.ratios for curve in group)
    tops = ratios["high"].fillna(0).clip(ratios["value"], 1.7 * ratios["value"])
    low, high = 0.85 * min(1, ratios["value"].min()), max(1.1 * level, tops.max())
    columns = 2 if max(map(len, panel.get_legend_handles_labels()[1])) < 24 else 1
    rows = 0 if _long(panel) else math.ceil(len(group) / columns)
    panel.set_ylim(low, high * (high / low) ** (0.15 * rows))
    panel.set_ylabel("risk / linear oracle's risk")
    style.mark_ratios(panel, None if all(curve.yours for curve in group) else level, 1.2 * high)
    if _long(panel):
        return _legend_below(panel)
    spacing: dict[str, Any] = {"handletextpad": 0.3, "columnspacing": 0.8, "borderaxespad": 0.1}
    panel.legend(loc="upper left", ncols=columns, **spacing)


def _label(row: pd.Series, compared: list[str]) -> str:
    others = [style.wrapped(row[key]) for key in compared if key not in PARTS]
    return (
        ", ".join(others + part_labels(row, compared, compared)) or f"smoothness {row.smoothness:g}"
    )


def _title(row: pd.Series, compared: list[str], mixed: bool) -> str:
    """Among `mixed` designs, each panel says what its rows are."""
    rest = [key for key in CASE if key not in compared and not (mixed and key == "design")]
    plain = ", ".join([style.inputs(row.dim), *part_labels(row, ["activation"], rest)])
    (rows,) = part_labels(row, among=["design"]) or ["a grid, repeated"]
    return (case_title(row, (), rest) if compared else plain) + mixed * f"\n{rows}"


def draw(groups: list[list[Curve]], compared: list[str], plot: Plot, dress: Dress) -> Figure:
    """A panel for each group. Its curves differ in the columns `compared`, or else in r."""
    series = compared or ["smoothness"]
    looks = list(dict.fromkeys(tuple(c.first[series]) for group in groups for c in group))
    looks = looks if compared else sorted(looks)
    firsts = [group[0].first for group in groups]
    mixed = "design" not in compared and len({first.design for first in firsts}) > 1
    groups = sorted(
        groups, key=lambda own: (own[0].first.design == "grid", own[0].first.activation != "tanh")
    )
    height = 2.9 + 0.15 * max(map(len, groups)) * bool(compared)
    figure, axes = style.grid(len(groups), height=min(height, max(2.4, 16 / len(groups))))
    for panel, group in zip(axes, groups, strict=True):
        for curve in group:
            look = style.look(looks.index(tuple(curve.first[series])))
            plot(curve, panel, _label(curve.first, compared), look)
        panel.set(title=_title(group[0].first, compared, mixed), xlabel="sample size $n$")
        dress(panel, group, bool(compared))
    return figure
