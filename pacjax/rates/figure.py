"""The figure of a rate test: the curves above, and their local slopes below."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.rates.interval import student_interval
from pacjax.rates.verdict import Judgement
from pacjax.report import style

if TYPE_CHECKING:
    from pacjax.rates.front import RateTest

_TOGETHER = 6  # Curves that share a panel. More are spread over several.
_MOST_PANELS = 12
_MOST_POINTS = 200
_WIDEST_BAR = math.log(30)


def draw_errors(panel: Axes, judged: Judgement, look: dict[str, Any], log_power: float = 0) -> None:
    """The summaries with their intervals, hollow where they are left out, and two lines."""
    if not (curve := judged.points.curve):
        return
    sizes, rows, stretch = judged.points.sizes, curve.rows, judged.shape.stretch
    spread = np.searchsorted(curve.x, np.linspace(curve.x[0], curve.x[-1], _MOST_POINTS))
    shown = np.arange(len(sizes)) if len(sizes) <= _MOST_POINTS else np.unique(spread)
    noises = zip(np.sqrt(rows.variances[shown]), rows.counts[shown] - 1, strict=True)
    halves = np.minimum([student_interval(0, *noise).high for noise in noises], _WIDEST_BAR)
    bars = rows.summaries[shown] * np.abs(np.expm1(np.outer([-1, 1], np.nan_to_num(halves))))
    fitted = (stretch.start <= shown) & (shown < stretch.stop)
    drawn: dict[str, Any] = look | {"linestyle": "none", "elinewidth": 0.7}
    drawn |= {"markersize": 1.5, "alpha": 0.5} if len(shown) > 30 else {}
    for own, face in ((fitted, look["color"]), (~fitted, "white")):
        drawn["markerfacecolor"] = face
        panel.errorbar(sizes[shown][own], rows.summaries[shown][own], bars[:, own], **drawn)
    centre = curve.x[stretch].mean(), curve.y[stretch].mean()
    for slope, line, own in ((judged.slope.value, "-", fitted), (judged.theory, "--", shown >= 0)):
        x = curve.x[shown][own]
        logs = centre[1] + judged.points.sign * slope * (x - centre[0])
        logs += log_power * np.log(x) if log_power else 0
        logs[logs < np.log(rows.summaries.min() / 30)] = np.nan
        panel.plot(
            sizes[shown][own], np.exp(logs), line, color=look["color"], linewidth=0.8, zorder=3
        )
    panel.set(xscale="log", yscale="log")


def _draw_slopes(panel: Axes, judged: Judgement, look: dict[str, Any]) -> list[float]:
    """Returns the heights that the panel must show."""
    if not judged.local_slopes:
        return []
    first, last, slope, low, high = np.transpose(judged.local_slopes)
    bars = np.nan_to_num([slope - low, high - slope])
    panel.errorbar(np.sqrt(first * last), slope, bars, linewidth=0.5, markersize=2.5, **look)
    band = judged.theory + judged.tolerance * np.array([-1, 1])
    if math.isnan(judged.theory):
        return [*slope]
    panel.axhline(judged.theory, linestyle="--", color=look["color"], linewidth=0.8)
    panel.axhspan(*band, color=look["color"], alpha=0.12, linewidth=0)
    return [*slope, *band]


def _entry(name: str, judged: Judgement, verdict: object) -> str:
    value, low, high = judged.slope
    found = "no slope" if math.isnan(value) else f"slope {value:.3f}"
    found += "" if math.isnan(low) else f" [{low:.3f}, {high:.3f}]"
    found += "" if math.isnan(judged.theory) else f", theory {judged.theory:.3f}: {verdict}"
    joint = "\n" if len(name) > 12 else ": "
    return style.wrapped(name, 70) + joint + found.replace("-", "−")


def draw(test: "RateTest") -> Figure:
    """Up to six curves share a panel. The legend has room of its own, so any label fits."""
    together = max(_TOGETHER, math.ceil(len(test.curves) / _MOST_PANELS))
    panels = np.array_split(np.arange(len(test.curves)), math.ceil(len(test.curves) / together))
    entries = [
        _entry(test.name(labels), judged, verdict)
        for (labels, judged), verdict in zip(test.curves, test.slopes["verdict"], strict=True)
    ]
    values = ", ".join(dict.fromkeys(str(labels["value"]) for labels, _ in test.curves))
    points = [judged.points for _, judged in test.curves]
    ylabel = values if len(values) < 60 and values.count(",") < 2 else "error"
    replicated = any(each.curve and each.curve.replicated for each in points)
    ylabel = f"{test.summary} {ylabel}" if replicated else ylabel
    divided = f"\nwithout ({style.literal(points[0].logarithm)})$^{{{test.log_power:g}}}$"
    keys: dict[str, dict[str, Any]] = {"fitted line": {}}
    if test.verdict:
        keys["theory; below, with its tolerance"] = {"linestyle": "--"}
    if any(len(judged.shape.stretch) < len(judged.points.sizes) for _, judged in test.curves):
        keys["left out of the fit"] = {"linestyle": "none", "marker": "o", "mfc": "white"}
    lines = [sum(1 + entries[i].count("\n") for i in own) + len(keys) + 1 for own in panels]
    heights = np.array([[2.3, 1.2, 0.155 * count] for count in lines]).ravel()
    with style.paper_style():
        figure, axes = style.panels(len(heights), height_ratios=heights)
        figure.set_size_inches(4.8, heights.sum() + 0.7 * len(panels))
        for (top, bottom, below), own in zip(axes.reshape(-1, 3), panels, strict=True):
            shown, handles = [], []
            for place, index in enumerate(own):
                look, judged = style.look(place), test.curves[index][1]
                draw_errors(top, judged, look, test.log_power)
                shown += _draw_slopes(bottom, judged, look)
                handles.append(Line2D([], [], linestyle="none", label=entries[index], **look))
            top.set_ylabel(style.wrapped(ylabel, 36))
            top.tick_params(which="both", labelbottom=False)
            bottom.set_xlabel(style.wrapped(points[0].name, 70))
            bottom.set_ylabel("local slope" + (divided if test.log_power else ""))
            if shown:
                margin = 0.05 + 0.25 * np.ptp(shown)
                bottom.set_ylim(min(shown) - margin, max(shown) + margin)
                bottom.set(xscale="log", xlim=top.get_xlim())
            handles += [Line2D([], [], color=style.GREY, label=k, **v) for k, v in keys.items()]
            below.axis("off")
            below.legend(handles=handles, loc="upper left", borderaxespad=0).set_in_layout(False)
        style.thin_ticks(figure)
    return figure
