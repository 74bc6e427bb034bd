"""The figure of `baselines`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter

from pacjax.report import curves, style

METHODS = {
    "risk": "aggregate",
    "risk_draw": "one posterior draw",
    "risk_erm": "plain ERM",
    "risk_penalised": "penalised ERM",
    "risk_penalised_oracle": "penalised ERM, oracle penalty",
    "risk_gp": "Matérn Gaussian process",
    "risk_oracle": "best linear (oracle)",
}
# Which clock each estimator ran on: a draw needs the same chains, and an oracle the same path.
TIMERS = dict(
    zip(
        METHODS,
        ["aggregate", "aggregate", "erm", "penalised", "penalised", "gp", "oracle"],
        strict=True,
    )
)


def draw(table: pd.DataFrame, comparison: pd.DataFrame) -> Figure:
    """A row for each curve: risk, risk over the aggregate's, and time over the aggregate's."""
    keys = ["target", "dim", "smoothness"]
    groups = table.groupby(keys)
    figure, axes = style.panels(len(groups), 3, height=2.7)
    for (risk, ratio, time), (key, curve) in zip(axes, groups, strict=True):
        slopes = comparison.groupby(keys).get_group(key).set_index("estimator")["slope"]
        means = curve.groupby("n").mean(numeric_only=True)
        sizes, timers = means.index.astype(float), set()
        for index, (column, name) in enumerate(METHODS.items()):
            look = {**style.look(index), "linestyle": "-", "linewidth": 0.8, "markersize": 3}
            sampled = curve if TIMERS[column] == "aggregate" else curve.assign(converged=True)
            label = f"${slopes[name]:.2f}$" if pd.notna(slopes[name]) else None
            curves.plot_means(risk, sampled, column, label=label, **look)
            ratio.plot(sizes, means[column] / means["risk"], **look)
            if TIMERS[column] not in timers:
                timers.add(TIMERS[column])
                seconds = means[f"seconds_{TIMERS[column]}"]
                time.plot(sizes, seconds / means["seconds_aggregate"], **look)
        target, dim, smoothness = key
        risk.set(ylabel=curves.RISK_LABEL)
        risk.set_title(f"{style.literal(target)}, $D_0 = {dim}$, $r = {smoothness:g}$")
        if slopes.notna().any():
            title = f"slope (theory ${curve['theory'].iloc[0]:.2f}$)"
            compact = {"handlelength": 1, "columnspacing": 0.6, "labelspacing": 0.2}
            risk.legend(title=title, title_fontsize=7, ncols=2, loc="lower left", **compact)
            risk.set_ylim(bottom=risk.get_ylim()[0] / 12)
        ratio.set(xscale="log", yscale="log", ylabel="risk / the aggregate's")
        ratio.yaxis.set_major_formatter("{x:g}")
        ratio.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
        time.set(xscale="log", yscale="log", ylabel="CPU time / the aggregate's")
        for panel in (risk, ratio, time):
            panel.set_xlabel("sample size $n$")
    names = METHODS.values()
    handles = [Line2D([], [], label=name, **style.look(i)) for i, name in enumerate(names)]
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure
