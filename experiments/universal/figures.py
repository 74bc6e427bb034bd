"""The figures of `universal`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.report import style

_FLOOR = 1e-16  # An exact fit still needs a place on a log axis.


def _staircases(axes: list, stairs: pd.DataFrame) -> None:
    main = stairs[stairs["arm"] == "main"]
    names = list(dict.fromkeys(main["function"]))
    groups = main.groupby("activation", sort=False)
    for panel, (activation, rows) in zip(axes, groups, strict=False):
        widths = rows["width"].drop_duplicates().sort_values()
        panel.plot(widths, 1 / widths, color="black", lw=0.8, label="bound, $c = 1$", zorder=3)
        for name, curve in rows.groupby("function", sort=False):
            errors = curve.groupby("width")["sup_error"].max().clip(lower=_FLOOR)
            look = style.look(names.index(name))
            panel.plot(errors, linestyle="none", mfc="none", label=style.literal(name), **look)
        control = stairs[(stairs["arm"] == "control") & (stairs["activation"] == activation)]
        if len(control):
            errors = control.groupby("width")["sup_error"].max()
            panel.plot(errors, "--", color=style.GREY, label=r"flat units (control)")
        panel.set(xscale="log", yscale="log", xlabel="units $m$")
        panel.set_title(f"Proposition 2, {style.literal(activation)}")
    axes[0].set_ylabel(r"largest error / $L\,|I|$")


def stages(stairs: pd.DataFrame, fits: pd.DataFrame) -> Figure:
    """Above, each activation's staircase; below, the exponentials in each dimension."""
    main = fits[fits["arm"] == "main"]
    counts = stairs.loc[stairs["arm"] == "main", "activation"].nunique(), main["dim"].nunique()
    figure, axes = style.panels(2, max(2, *counts), height=2.3, sharey="row")
    _staircases(list(axes[0]), stairs)
    names = list(dict.fromkeys(stairs["function"]))
    for panel, (dim, rows) in zip(axes[1], main.groupby("dim"), strict=False):
        for name, curve in rows.groupby("function", sort=False):
            errors = curve.groupby("terms")["sup_error"].max().clip(lower=_FLOOR)
            panel.plot(errors, mfc="none", **style.look(names.index(name)))
        if dim == 1:
            errors = fits[fits["arm"] == "control"].groupby("terms")["sup_error"].max()
            panel.plot(errors, ":", color=style.GREY, label="jump (control)")
        panel.set(xscale="log", yscale="log", xlabel="exponentials", xlim=(1, None))
        panel.set_title(f"Proposition 1, {style.inputs(dim)}")
    axes[1, 0].set_ylabel("largest error / range")
    for row, count in zip(axes, counts, strict=True):
        for unused in row[count:]:
            unused.remove()
    key = style.labelled(figure.axes)
    figure.legend(list(key.values()), list(key), loc="outside lower center", ncols=4)
    return figure


def sizes(composed: pd.DataFrame, trained: pd.DataFrame, max_width: int) -> Figure:
    """Hidden units against the error, for the construction and for training."""
    figure, axes = style.panels(1, max(1, composed["dim"].nunique()), height=3.1, sharey=True)
    names = list(dict.fromkeys(composed["function"]))
    for panel, (dim, rows) in zip(axes[0], composed.groupby("dim"), strict=True):
        for name, curve in rows.sort_values("epsilon").groupby("function"):
            # Two colours on, past the line and the zigzag, as in the other figure.
            look, built = style.look(names.index(name) + 2), curve.dropna(subset="sup_error")
            panel.plot(curve["epsilon"], curve["width"], mfc="white", **look)
            panel.plot(built["epsilon"], built["width"], linestyle="none", **look)
            own = trained[(trained["function"] == name) & (trained["dim"] == dim)]
            own = own.sort_values("width")
            errors = own["sup_error"].cummin().clip(lower=_FLOOR)
            panel.plot(errors, own["width"], linestyle="--", **look)
        panel.axhline(max_width, color=style.GREY, lw=0.6, linestyle=":")
        panel.set(xscale="log", yscale="log", title=style.inputs(dim))
        panel.set_xlabel("largest error / the function's range")
        panel.invert_xaxis()
    axes[0, 0].set_ylabel("hidden units")
    key = [
        Line2D([], [], linestyle="none", label=style.literal(name), **style.look(index + 2))
        for index, name in enumerate(names)
    ]
    key += [
        Line2D([], [], color=style.GREY, marker="o", label="Theorem 3, built"),
        Line2D([], [], color=style.GREY, marker="o", mfc="white", label="Theorem 3, too large"),
        Line2D([], [], color=style.GREY, linestyle="--", label="trained"),
        Line2D([], [], color=style.GREY, linestyle=":", lw=0.6, label="limit on units"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=4 if len(axes[0]) > 1 else 2)
    return figure
