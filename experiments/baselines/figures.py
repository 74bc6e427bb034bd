"""The figure of `baselines`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from pacjax.evidence.intervals import ratio_interval
from pacjax.report import curves, style
from pacjax.simulation.cases import case_title
from pacjax.simulation.curve import Curve


def draw(groups: list[list[Curve]], keys: list[str]) -> Figure:
    """A row for each group: risk and time over those of its first method, and the slopes."""
    lines = sum(2 + len(curve.first.method) // 32 for curve in groups[0])
    figure, axes = style.panels(len(groups), 2, height=max(2.5, 0.15 * lines + 0.6))
    for (ratio, time), group in zip(axes, groups, strict=True):
        means = [curve.cells.groupby("n")[["seconds_fit"]].mean() for curve in group]
        means = [own.reindex(means[0].index) for own in means]  # A user's curve may be longer.
        sizes, first = means[0].index.astype(float), group[0].first
        timed = {"linear-oracle"}  # No one could run it.
        for index, (curve, own) in enumerate(zip(group, means, strict=True)):
            look = {**style.look(index), "linestyle": "-", "markersize": 3}
            look |= {} if index else {"marker": "", "color": style.GREY}  # The unit of the others.
            label = curves.with_slope(style.wrapped(curve.first.method, 32), curve.slope)
            label = label.replace(": $", "\n$")
            unit_at = group[0].cells.groupby("n")
            ends = pd.DataFrame([ratio_interval(curve.cells, rows) for _, rows in unit_at])
            bars = curves.error_bars(ends["value"], ends["low"], ends["high"])
            ratio.errorbar(sizes * 1.06**index, ends["value"], bars, label=label, lw=0.8, **look)
            if curve.first.estimator not in timed:  # A by-product took its estimator's time.
                timed.add(curve.first.estimator)
                time.plot(sizes, own["seconds_fit"] / means[0]["seconds_fit"], lw=0.8, **look)
        unit = "the aggregate's" if first.method == "aggregate" else "the first method's"
        for panel, quantity in ((ratio, "risk"), (time, "CPU time")):
            panel.set(xscale="log", yscale="log", xlabel="sample size $n$")
            panel.set(ylabel=f"{quantity} / {unit}", title=case_title(first, ["target"], keys))
            low, high = panel.get_ylim()
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_locator(NullLocator())
        title = f"slope of the risk, 95%\n(theory ${first.theory:.3f}$)"
        beside: dict = {"loc": "upper left", "bbox_to_anchor": (1, 1.1), "labelspacing": 0.3}
        time.legend(*ratio.get_legend_handles_labels(), title=title, **beside)
    return figure
