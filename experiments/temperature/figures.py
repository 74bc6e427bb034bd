"""The figure of `temperature`."""

import pandas as pd
from matplotlib.figure import Figure

from pacjax.plugins.catalogue import KINDS
from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, case_title, part_labels
from pacjax.theory.temperatures import GAUSSIAN_RATIO


def draw(fits: pd.DataFrame, means: pd.DataFrame, largest: pd.DataFrame) -> Figure:
    """Both sides of (2) for networks, and the worst ratio of the two for dictionaries."""
    figure, ((left, right),) = style.panels(1, 2, height=3.1)
    varied = [kind for kind in KINDS if fits[kind].nunique() > 1]
    for index, (key, curve) in enumerate(fits.groupby(list(CASE))):
        look, own = style.look(index), means.groupby(list(CASE)).get_group(key)
        label = f"{case_title(curve.iloc[0], (), varied)}, width {curve['width'].iloc[0]:g}"
        curves.plot_means(left, curve, "risk_design", "ratio", label=label, linestyle="-", **look)
        left.plot(own["ratio"], own["bound"], "--", color=look["color"])
        band = own["bound_low"].clip(own["bound"] / 30), own["bound_high"]
        left.fill_between(own["ratio"], *band, color=look["color"], alpha=0.2, lw=0)
    left.axvline(GAUSSIAN_RATIO, color=style.GREY, linestyle=":", lw=0.8)
    left.set(
        xlabel=r"temperature $\beta$ / noise variance", ylabel="risk on the design, and its bound"
    )
    shared = part_labels(fits.iloc[0], (), [kind for kind in KINDS if kind not in varied])
    left.set_title(", ".join(["Networks", *shared, f"$n = {fits['n'].iloc[0]:.0f}$"]))
    left.set_ylim(top=3 * left.get_ylim()[1])  # Room for the legend.
    left.legend(loc="best" if varied else "upper left")
    for index, (law, rows) in enumerate(largest.groupby("law", sort=False)):
        name = law if law == "uniform" else str(law).title()
        right.plot(rows["share"], rows["largest"], label=name, mfc="none", **style.look(index))
    right.axhline(1, color="black", lw=0.7)
    right.axvline(1, color=style.GREY, linestyle=":", lw=0.8)
    right.set(xscale="log", yscale="log", xlabel="temperature / the noise's threshold")
    right.set(ylabel="largest risk / right side of (2)", title="Finite dictionaries, exactly")
    curves.ticks_at(right, largest["share"])
    right.legend(loc="upper right")
    lines = {"solid": "risk", "dashed": "right side of (2)", "dotted": "threshold"}
    curves.key_below(figure, fits, **lines)
    return figure
