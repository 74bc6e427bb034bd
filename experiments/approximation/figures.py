"""The figures of `approximation`."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.evidence.intervals import slope_interval
from pacjax.report import curves, style

SYMBOLS = {3: "r", 5: "s"}
_PANEL = ["dim", "theorem", "activation", "target"]
_Series = tuple[Axes, pd.DataFrame, str, dict]


def _series(axes: list[Axes], main: pd.DataFrame) -> Iterator[_Series]:
    """Each curve with its panel, its name and its look. The panels are labelled on the way."""
    orders = sorted(main["smoothness"].unique())
    for panel, (key, group) in zip(axes, main.groupby(_PANEL), strict=True):
        dim, theorem, activation, target = key
        for order, curve in group.groupby("smoothness"):
            yield panel, curve, f"smoothness {order:g}", style.look(orders.index(order))
        names = f"{style.label(activation)}, {style.label(target)}, {style.inputs(dim)}"
        panel.set(title=f"Theorem {theorem}: {names}", xlabel="width $D_1$")
        curves.ticks_at(panel, group["width"])


def errors(table: pd.DataFrame) -> Figure:
    main, controls = (table[table["arm"] == arm] for arm in ("main", "identity"))
    figure, axes = style.grid(main.groupby(_PANEL).ngroups, height=2.9)
    for panel, curve, name, look in _series(axes, main):
        first, keys = curve.iloc[0], ["dim", "theorem", "target", "smoothness"]
        label = curves.with_slope(name, slope_interval(curve, "l2_error", "width"), first.theory)
        means = curves.plot_means(panel, curve, "l2_error", "width", label=label, **look)
        curves.plot_slope(panel, means, first.theory, "width", **look)
        own = controls[(controls[keys] == first[keys]).all(axis=1)]
        panel.plot(own.groupby("width")["l2_error"].mean(), ":", color=look["color"])
        panel.set_ylabel("root mean squared error")
    for panel in axes:
        curves.slope_legend(panel, room=0.4)
    control = {"dotted": "identity units (control)"} if len(controls) else {}
    curves.key_below(figure, None, solid="theoretical slope", **control)
    return figure


def norms(main: pd.DataFrame) -> Figure:
    figure, axes = style.grid(main.groupby(_PANEL).ngroups, height=2.4)
    for panel, curve, name, look in _series(axes, main):
        medians = curve.groupby("width")[["hidden_norm", "output_norm"]].median()
        panel.loglog(medians["hidden_norm"], label=name, **look)
        panel.loglog(medians["output_norm"], linestyle="--", mfc="none", **look)
        panel.set_ylabel("median norm of the weights")
        panel.margins(y=0.16)  # Room for the legend.
        panel.legend(loc="upper left", ncols=3, borderaxespad=0.1, columnspacing=1)
    curves.key_below(figure, None, solid="hidden layer", dashed="output layer")
    return figure
