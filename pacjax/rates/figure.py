"""The figure of a rate test: the curves above, and their local slopes below."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.rates.interval import student_interval
from pacjax.rates.result import RateTest, summary_line
from pacjax.rates.verdict import Judgement
from pacjax.report import style

_TOGETHER = 6  # Curves that share a panel. More are spread over several.
_MOST_PANELS = 12
_MOST_POINTS = 200
_WIDEST_BAR = math.log(30)


def draw_errors(panel: Axes, judged: Judgement, look: dict[str, Any], ahead: Any = ()) -> None:
    """The summaries with their intervals, the fitted curve, the floor and the theory.

    The curve goes on to the sizes `ahead`, and its predictions there are marked.
    """
    points, colour = judged.points, look["color"]
    if not (curve := points.curve):
        return
    sizes, rows, floor = points.sizes, curve.rows, np.nan_to_num(judged.level.value)
    spread = np.searchsorted(curve.x, np.linspace(curve.x[0], curve.x[-1], _MOST_POINTS))
    shown = np.arange(len(sizes)) if len(sizes) <= _MOST_POINTS else np.unique(spread)
    noises = zip(np.sqrt(rows.variances[shown]), rows.counts[shown] - 1, strict=True)
    halves = np.minimum([student_interval(0, *noise).high for noise in noises], _WIDEST_BAR)
    bars = rows.summaries[shown] * np.abs(np.expm1(np.outer([-1, 1], np.nan_to_num(halves))))
    drawn: dict[str, Any] = look | {"linestyle": "none", "elinewidth": 0.7}
    drawn |= {"markersize": 1.5, "alpha": 0.5} if len(shown) > 30 else {}
    panel.errorbar(sizes[shown], rows.summaries[shown], bars, **drawn)
    unused = points.unused[:, points.unused[1] > 0]
    panel.errorbar(*unused[:, :: 1 + unused.shape[1] // _MOST_POINTS], **drawn, mfc="white")
    panel.set(xscale="linear" if points.base else "log", yscale="log")
    if not judged.fit:
        return
    ends = np.append(sizes, ahead)
    along = (np.linspace if points.base else np.geomspace)(ends.min(), ends.max(), 32)
    fitted, low, high = judged.fit.predict(x := points.towards_limit(along)).T
    panel.plot(along, fitted, color=colour, linewidth=0.8, zorder=3)
    if len(ahead):
        middle, *limits = judged.fit.predict(points.towards_limit(ahead)).T
        panel.errorbar(ahead, middle, np.abs(limits - middle), fmt="*", color=colour, lw=0.7)
    if floor > rows.summaries.min() / 30:
        panel.axhline(floor, linestyle=":", color=colour, linewidth=0.8)
    # A theory speaks of the limit, so its line meets the fitted curve at the last size.
    logs = points.sign * judged.theory * (x - curve.x[-1])
    logs += curve.known(x) - curve.known(curve.x[-1:])
    theory = floor + (judged.fit.predict(curve.x[-1:])[0, 0] - floor) * np.exp(logs.clip(max=99))
    theory[(theory > 10 * rows.summaries.max()) | (theory < fitted.min() / 30)] = np.nan
    panel.plot(along, theory, "--", color=colour, linewidth=0.8, zorder=3)
    band = np.maximum(low, fitted / 30), np.minimum(high, 30 * fitted)
    panel.fill_between(along, *band, color=colour, alpha=0.15, linewidth=0)


def _draw_slopes(panel: Axes, judged: Judgement, look: dict[str, Any]) -> list[float]:
    """Returns the heights that the panel must show."""
    if not judged.local_slopes:
        return []
    first, last, slope, low, high = np.transpose(judged.local_slopes)
    middle = (first + last) / 2 if judged.points.base else np.sqrt(first * last)
    bars = np.nan_to_num([slope - low, high - slope])
    panel.errorbar(middle, slope, bars, linewidth=0.5, markersize=2.5, **look)
    band = judged.theory + judged.tolerance * np.array([-1, 1])
    if math.isnan(judged.theory):
        return [*slope]
    panel.axhline(judged.theory, linestyle="--", color=look["color"], linewidth=0.8)
    panel.axhspan(*band, color=look["color"], alpha=0.12, linewidth=0)
    return [*slope, *band]


def _entry(name: str, judged: Judgement) -> str:
    joint = "\n" if len(name) > 12 else ": "
    return style.wrapped(name, 70) + joint + summary_line(judged).replace("-", "−")


def draw(test: RateTest, ahead: np.ndarray) -> Figure:
    """Up to six curves share a panel. The legend has room of its own, so any label fits."""
    together = max(_TOGETHER, math.ceil(len(test.curves) / _MOST_PANELS))
    panels = np.array_split(np.arange(len(test.curves)), math.ceil(len(test.curves) / together))
    entries = [_entry(test.name(labels), judged) for labels, judged in test.curves]
    values = ", ".join(dict.fromkeys(str(labels["value"]) for labels, _ in test.curves))
    points = [judged.points for _, judged in test.curves]
    ylabel = values if len(values) < 60 and values.count(",") < 2 else "error"
    replicated = any(each.curve and each.curve.replicated for each in points)
    ylabel = f"{test.summary} {ylabel}" if replicated else ylabel
    divided = f"\nwithout ({style.literal(points[0].logarithm)})$^{{{test.log_power:g}}}$"
    floors = any(judged.level.value > 0 for _, judged in test.curves)
    divided = "\nabove the floor" * floors + divided * bool(test.log_power)
    marks: dict[str, tuple[Any, dict[str, Any]]] = {
        "fitted curve, with its 95% band": (True, {}),
        "theory; below, with its tolerance": (test.verdict, {"linestyle": "--"}),
        "floor": (floors, {"linestyle": ":"}),
        "prediction": (len(ahead), {"linestyle": "none", "marker": "*"}),
        "left out of the fit": (
            any((each.unused[1] > 0).any() for each in points),
            {"linestyle": "none", "marker": "o", "mfc": "white"},
        ),
    }
    keys = {label: look for label, (wanted, look) in marks.items() if wanted}
    lines = [sum(1 + entries[i].count("\n") for i in own) + len(keys) + 1 for own in panels]
    heights = np.array([[2.3, 1.2, 0.155 * count] for count in lines]).ravel()
    with style.paper_style():
        figure, axes = style.panels(len(heights), height_ratios=heights)
        figure.set_size_inches(4.8, heights.sum() + 0.7 * len(panels))
        for (top, bottom, below), own in zip(axes.reshape(-1, 3), panels, strict=True):
            shown, handles = [], []
            for place, index in enumerate(own):
                look, judged = style.look(place), test.curves[index][1]
                draw_errors(top, judged, look, ahead)
                shown += _draw_slopes(bottom, judged, look)
                handles.append(Line2D([], [], linestyle="none", label=entries[index], **look))
            top.set_ylabel(style.wrapped(ylabel, 36))
            top.tick_params(which="both", labelbottom=False)
            bottom.set_xlabel(style.wrapped(points[0].name, 70))
            bottom.set_ylabel("local slope" + divided)
            if shown := [each for each in shown if not math.isnan(each)]:
                margin = 0.05 + 0.25 * np.ptp(shown)
                bottom.set_ylim(min(shown) - margin, max(shown) + margin)
                bottom.set(xscale=top.get_xscale(), xlim=top.get_xlim())
            handles += [Line2D([], [], color=style.GREY, label=k, **v) for k, v in keys.items()]
            below.axis("off")
            below.legend(handles=handles, loc="upper left", borderaxespad=0).set_in_layout(False)
        style.thin_ticks(figure)
    return figure
