"""The figure of `baselines`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter

from pacjax.report import curves, style
from pacjax.simulation.cases import case_title
from pacjax.simulation.curves import Curve


def draw(groups: list[list[Curve]], keys: list[str]) -> Figure:
    """A row for each group: risk, and risk and time over those of its first method."""
    figure, axes = style.panels(len(groups), 3, height=2.7)
    for (risk, ratio, time), group in zip(axes, groups, strict=True):
        means = [curve.cells.groupby("n")[["risk", "seconds_fit"]].mean() for curve in group]
        sizes, first, timed = means[0].index.astype(float), group[0].first, set()
        for index, (curve, own) in enumerate(zip(group, means, strict=True)):
            look = {**style.look(index), "linestyle": "-", "linewidth": 0.8, "markersize": 3}
            label = f"${curve.slope.value:.2f}$" if pd.notna(curve.slope.value) else None
            curves.plot_means(risk, curve.cells, label=label, **look)
            ratio.plot(sizes, own["risk"] / means[0]["risk"], **look)
            if curve.first.estimator not in timed:  # A by-product took its estimator's time.
                timed.add(curve.first.estimator)
                time.plot(sizes, own["seconds_fit"] / means[0]["seconds_fit"], **look)
        risk.set(ylabel=curves.RISK_LABEL, title=case_title(first, ["target"], keys))
        if len(sizes) > 1:
            title = f"slope (theory ${first.theory:.2f}$)"
            compact = {"handlelength": 1, "columnspacing": 0.6, "labelspacing": 0.2}
            risk.legend(title=title, title_fontsize=7, ncols=2, loc="lower left", **compact)
            risk.set_ylim(bottom=risk.get_ylim()[0] / 12)
        unit = "the aggregate's" if first.method == "aggregate" else "the first method's"
        ratio.set(xscale="log", yscale="log", ylabel=f"risk / {unit}")
        ratio.yaxis.set_major_formatter("{x:g}")
        ratio.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
        time.set(xscale="log", yscale="log", ylabel=f"CPU time / {unit}")
        for panel in (risk, ratio, time):
            panel.set_xlabel("sample size $n$")
    names = [style.literal(curve.first.method[:40]) for curve in groups[0]]
    handles = [Line2D([], [], label=name, **style.look(i)) for i, name in enumerate(names)]
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure
