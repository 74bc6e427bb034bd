"""The figures of `relu`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.evidence.intervals import slope_interval
from pacjax.report import curves, style
from pacjax.simulation.cases import PARTS, case_title, part_labels
from pacjax.simulation.reference import paired
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent

SYMBOLS = {"barron": "s", "sobolev": "r"}
_TITLES = {"barron": "Proposition 7", "sobolev": "Proposition 8"}
_GUARANTEED = {"barron": relu_rates.barron_exponent, "sobolev": relu_rates.relu_sobolev_exponent}
_MINIMAX = {"barron": relu_rates.barron_minimax_exponent, "sobolev": sobolev_exponent}
_SHOWN = ("target", *(kind for kind in PARTS if kind != "prior"))
_PANEL = ["dim", "space", *_SHOWN]


def _by_prior(rows: pd.DataFrame, every: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame, dict]]:
    for place, prior in enumerate(every["prior"].unique()):
        if len(own := rows[rows["prior"] == prior]):
            yield place, own, style.look(place) | {"label": style.label(f"prior {prior}")}


def exponents(slopes: pd.DataFrame) -> Figure:
    """Against the order, between the guaranteed and the minimax ones."""
    groups = [group for _, group in slopes.groupby(_PANEL)]
    figure, axes = style.grid(len(groups), 3, height=2.4)
    for panel, rows in zip(axes, groups, strict=True):
        dim, space = rows.iloc[0][["dim", "space"]]
        names = ", ".join(part_labels(rows.iloc[0], ["target"], _SHOWN))
        lead = "" if rows["estimator"].iloc[0] == "gibbs" else "Beside "
        panel.set_title(f"{lead}{_TITLES[space]}: {names}, {style.inputs(dim)}")
        least = 0.5 if space == "barron" else dim / 2
        orders = np.linspace(least, rows["smoothness"].max() + 0.5, 120)
        for formula, line in ((_GUARANTEED, "-"), (_MINIMAX, "--")):
            panel.plot(orders, [formula[space](r, dim) for r in orders], line, color=style.GREY)
        if space == "barron" and (knee := 1.5 * dim + 2) < orders[-1]:
            panel.axvline(knee, color=style.GREY, linestyle=":", lw=0.7)
            where: dict = {"xy": (knee, 0.03), "xycoords": panel.get_xaxis_transform()}
            panel.annotate(" $2s = 3D_0 + 4$", fontsize=7, **where)
        for place, own, look in _by_prior(rows, slopes):
            x, bars = own["smoothness"] + 0.01 * place * np.ptp(orders), own["slope"] - own["low"]
            panel.errorbar(x, -own["slope"], bars.fillna(0), ls="none", elinewidth=0.9, **look)
        panel.set(xlabel=f"smoothness ${SYMBOLS[space]}$", ylabel="measured exponent")
    priors = style.labelled(axes).values()
    curves.key_below(figure, None, *priors, solid="guaranteed", dashed="minimax")
    return figure


def risks(main: pd.DataFrame) -> Figure:
    """The curves that the exponents were fitted to."""
    groups = main.groupby([*_PANEL, "smoothness"])
    figure, axes = style.grid(groups.ngroups, columns=4, height=2.0)
    for panel, (_, curve) in zip(axes, groups, strict=True):
        for place, own, look in _by_prior(curve, main):
            means = curves.plot_means(panel, paired(own), zorder=3, markersize=2.5, **look)
            text, where = curves.slope_text(slope_interval(paired(own))), (0.03, 0.03 + 0.1 * place)
            panel.text(*where, text, transform=panel.transAxes, fontsize=7, color=look["color"])
        first = curve.iloc[0]
        curves.plot_slope(panel, means, first.theory, color=style.GREY)
        curves.plot_slope(panel, means, first.minimax, color=style.GREY, linestyle="--")
        title = case_title(first, ["target"], _SHOWN).replace(", smoothness", ",\nsmoothness")
        panel.set(xlabel="sample size $n$", title=title)
    for panel in axes[::4]:
        panel.set_ylabel(curves.RISK_LABEL)
    priors = style.labelled(axes).values()
    curves.key_below(figure, main, *priors, solid="guaranteed slope", dashed="minimax slope")
    return figure
