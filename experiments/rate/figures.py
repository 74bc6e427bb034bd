"""The figures of `rate`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, part_labels, users_first
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_figures import dress_ratios, plot_ratio
from pacjax.simulation.curves import RateCurves
from pacjax_experiments.rate.claims import best_single

_CONTROLS = {
    "main": "main",
    "rival": "rival",
    "frozen-width": "width {}",
    "steep-prior": "steep prior",
    "single-width": "best, {}",
}
_VARIANTS = {
    "main": "main",
    "prior-hidden": "prior draw",
    "nuts": "NUTS",
    "random-design": "random",
    "covering-prior": "covering",
    "double-grid": "doubled",
    "distinct-points": "distinct",
}


def _title(row: pd.Series) -> str:
    names = ", ".join([f"$D_0 = {row.dim}$", *part_labels(row, ["activation"])])
    return f"{names}, $r = {row.smoothness:g}$"


def _kind(curve: Curve) -> str:
    return str(curve.first.arm).partition(" ")[0]


def _shown(groups: list[list[Curve]], names: dict[str, str]) -> list[list[Curve]]:
    """The groups that have any of these arms and a linear reference, cut down to those arms."""
    chosen = []
    for group in groups:
        best = best_single(group)
        own = [c for c in group if c.first.arm in names or (c is best and _kind(c) in names)]
        chosen.append([curve for curve in own if len(curve.ratios)])
    return [group for group in chosen if any(curve.first.arm != "main" for curve in group)]


def _arms(groups: list[list[Curve]], names: dict[str, str]) -> Figure:
    figure, axes = style.grid(len(groups), height=2.7)
    for panel, group in zip(axes, groups, strict=True):
        for curve in group:
            label = curves.with_slope(names[_kind(curve)].format(curve.first.width), curve.slope)
            plot_ratio(curve, panel, label, style.look(list(names).index(_kind(curve))))
        first = group[0].first
        panel.set(title=f"{_title(first)}: theory ${first.theory:.3f}$", xlabel="sample size $n$")
        dress_ratios(panel, group)
    shown = pd.concat(curve.cells for group in groups for curve in group)
    curves.key_below(figure, shown, dashed="the most that the claim allows")
    return figure


def approximants(covers: pd.DataFrame) -> Figure:
    """The certified errors over width^(-r/dim), a panel for each dimension."""
    cases = covers.groupby(["activation", "dim"], sort=False)
    orders, priors = sorted(covers["smoothness"].unique()), list(covers["prior"].unique())
    figure, axes = style.grid(len(cases), columns=3, height=2.5, sharey=True)
    for panel, ((activation, dim), rows) in zip(axes, cases, strict=True):
        for (r, prior, _), own in rows.groupby(["smoothness", "prior", "target"]):
            line = "-" if prior == "covering" else ":"
            label = f"$r = {r:g}$" if prior == "covering" else None
            look = style.look(orders.index(r))
            panel.plot(own["width"], own["at_most"], line, label=label, **look)
        panel.axhline(1, color=style.GREY, linewidth=0.5)
        name = style.literal(style.activation_name(activation))
        panel.set(xscale="log", yscale="log", xlabel="width $D_1$", title=f"$D_0 = {dim}$, {name}")
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.legend()
    axes[0].set_ylabel(r"largest error $\times\ D_1^{r/D_0}$")
    others = style.literal(", ".join(prior for prior in priors if prior != "covering"))
    curves.key_below(figure, None, solid="prior covering", dotted=f"prior {others}")
    return figure


def _fits(shown: pd.DataFrame) -> Figure:
    rows = curves.three_sizes(users_first(shown), list(CASE))
    figure, axes = style.panels(2, len(rows), height=1.9, sharex=True)
    for (top, bottom), (_, row) in zip(axes.T, rows.iterrows(), strict=True):
        target, error = np.array(row.line_target), np.array(row.line_error)
        x = np.linspace(0, 1, len(target))
        under_data = np.interp(row.data_x, x, target)
        for panel, base, data_base in ((top, target, under_data), (bottom, 0 * x, 0.0)):
            data = data_base + np.array(row.data_error)
            panel.plot(row.data_x, data, ".", color="#999999", ms=2.5, label="mean response")
            panel.plot(x, base, color="black", label=r"target $f_\mathbf{P}$")
            panel.plot(x, base + error, color=style.colour(0), label=r"fit $\hat f_n$")
            if isinstance(std := row.get("line_std"), list):
                band = base + error + 1.96 * np.outer([-1, 1], std)
                look = {"color": style.colour(0), "alpha": 0.25, "lw": 0}
                panel.fill_between(x, *band, label="95% band", **look)
        health = "" if row.converged else " (unconverged)"
        top.set_title(f"$n = {row.n}$, $D_1 = {row.width}${health}")
        bottom.set_xlabel("$x$" if row.dim == 1 else "$x_1$")
    axes[0, 0].set_ylabel("$f(x)$")
    axes[1, 0].set_ylabel(r"$f(x) - f_\mathbf{P}(x)$")
    figure.suptitle(_title(rows.iloc[0]), fontsize=8.5)
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2 if len(rows) == 1 else 4)
    return figure


def draw(measured: RateCurves, groups: list[list[Curve]]) -> dict[str, Figure]:
    """Those of the figures for which the call has cells."""
    table, drawn = measured.table, {}
    if len(main := table[table["arm"] == "main"]):
        drawn["rate"] = RateCurves(main).figure()
    if len(referenced := main.dropna(subset="risk_linear")):
        drawn["ratio"] = RateCurves(referenced, standard=groups[0][0].standard).ratio_figure()
    if "line_target" in table:
        drawn["fits"] = _fits(table.dropna(subset="line_target"))
    for name, arms in {"controls": _CONTROLS, "arms": _VARIANTS}.items():
        if shown := _shown(groups, arms):
            drawn[name] = _arms(shown, arms)
    return drawn
