"""The figures of `rate`."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pacjax.report import curves, style
from pacjax.simulation import curve_claims
from pacjax.simulation.cases import CASE, case_title, users_first
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_figures import dress_ratios, plot_ratio
from pacjax.simulation.curves import RateCurves
from pacjax_experiments.rate.claims import best_single

_CONTROLS = {
    "main": "the aggregate",
    "rival": "rate for one more input",
    "frozen-width": "always the width {}",
    "steep-prior": "too small a prior",
    "single-width": "best single width, {}",
}
_VARIANTS = {
    "main": "the aggregate",
    "prior-hidden": "random hidden weights",
    "nuts": "another sampler, NUTS",
    "random-design": "random points",
    "covering-prior": "a wider prior",
    "double-grid": "twice the points",
    "distinct-points": "distinct points",
}
_LIMIT: dict = {"color": "black", "linewidth": 1.0}
_FEW_CASES = 4  # With more, the theorem's prior has the figures of the risk to itself.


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
    figure, axes = style.grid(len(groups), height=2.9)
    for panel, group in zip(axes, groups, strict=True):
        for curve in group:
            label = curves.with_slope(names[_kind(curve)].format(curve.first.width), curve.slope)
            plot_ratio(curve, panel, label, style.look(list(names).index(_kind(curve))))
        first = group[0].first
        panel.set(title=f"{case_title(first, ['prior'])}\nminimax slope ${first.theory:.3f}$")
        panel.set_xlabel("sample size $n$")
        dress_ratios(panel, group)
    shown = pd.concat(curve.cells for group in groups for curve in group)
    curves.key_below(figure, shown, dashed="the most that we conjectured")
    return figure


def approximants(covers: pd.DataFrame) -> Figure:
    """The largest errors over width^(-r/dim), with a panel for each dimension."""
    cases = covers.groupby(["activation", "dim"], sort=False)
    orders, priors = sorted(covers["smoothness"].unique()), list(covers["prior"].unique())
    lines = dict(zip(priors, itertools.cycle(("solid", "dotted", "dashed", "dashdot"))))
    figure, axes = style.grid(len(cases), columns=3, height=2.3, sharey=True)
    for panel, ((activation, dim), rows) in zip(axes, cases, strict=True):
        for (r, prior, _), own in rows.sort_values("width").groupby(
            ["smoothness", "prior", "target"]
        ):
            look = style.look(orders.index(r)) | {"ls": lines[prior], "markersize": 2.5}
            panel.loglog(own["width"], own["at_most"], **look)
        panel.axhline(1, color="black", linewidth=0.6)
        panel.set(xlabel="width", title=f"{style.inputs(dim)}, {style.label(activation)}")
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}")
    for panel in axes[::3]:
        panel.set_ylabel("largest error / error needed")
    key = [Line2D([], [], label=f"smoothness {r:g}", **style.look(orders.index(r))) for r in orders]
    named = {line: style.label(f"prior {prior}") for prior, line in lines.items()}
    curves.key_below(figure, None, *key, **named)
    return figure


def _priors(measured: RateCurves) -> Figure:
    """A row for each case: its slope less theory's, and its largest ratio to the linear oracle."""
    cases = measured.groups(*(key for key in CASE if key != "prior"))
    cases.sort(key=lambda case: case[0].first.design == "grid")
    priors = list(measured.table["prior"].unique())
    figure, ((left, right),) = style.panels(1, 2, height=1.1 + 0.19 * len(cases), sharey=True)
    for row, curve in ((row, curve) for row, case in enumerate(cases) for curve in case):
        place, first = priors.index(curve.first.prior), curve.first
        y, look = row + 0.3 * (place - (len(priors) - 1) / 2), style.look(place) | {"lw": 0.8}
        worst = curve.ratios.sort_values("value").to_numpy()[-1:, 1:]
        for panel, ends in ((left, [np.subtract(curve.slope, first.theory)]), (right, worst)):
            for value, low, high in ends:
                panel.errorbar(value, y, xerr=[[value - low], [high - value]], **look)
        if not place and first.prior == "theorem":
            left.barh(row, curve_claims.allowance(curve), 0.8, color="#E4E4E4", zorder=0)
            left.vlines(curve_claims.headline_room(curve), row - 0.4, row + 0.4, **_LIMIT)
    names = [case_title(case[0].first, among=["activation", "target", "design"]) for case in cases]
    left.set_yticks(range(len(cases)), [name.replace("\n", " ") for name in names])
    left.set(xlabel="measured slope less the minimax slope", ylim=(len(cases) - 0.4, -0.6))
    right.set(xlabel="largest risk / linear oracle's risk", xscale="log")
    right.set_xticks([1, 2, 3, 5, 10], ["1", "2", "3", "5", "10"])
    right.minorticks_off()
    for panel, value in ((left, 0), (right, 1)):
        panel.axvline(value, color="black", linewidth=0.6)
    key: list = [
        Line2D([], [], ls="none", label=style.label(f"prior {prior}"), **style.look(place))
        for place, prior in enumerate(priors)
    ]
    if priors[0] == "theorem":
        key.append(Patch(color="#E4E4E4", label="what the theorem's logarithms allow"))
        key.append(Line2D([], [], ls="none", marker="|", label="the limit of our test", **_LIMIT))
    curves.key_below(figure, None, *key)
    return figure


def _fits(shown: pd.DataFrame) -> Figure:
    rows = curves.three_sizes(users_first(shown), list(CASE))
    figure, axes = style.panels(2, len(rows), height=1.9, sharex=True)
    for (top, bottom), (_, row) in zip(axes.T, rows.iterrows(), strict=True):
        target, error = np.array(row.line_target), np.array(row.line_error)
        x = np.linspace(0, 1, len(target))
        banded = isinstance(row.get("line_std"), list)
        margin = 1.96 * np.array(row.line_std if banded else 0)
        under_data = np.interp(row.data_x, x, target)
        for panel, base, data_base in ((top, target, under_data), (bottom, 0 * x, 0.0)):
            data = data_base + np.array(row.data_error)
            panel.plot(row.data_x, data, ".", color="#999999", ms=2.5, label="data")
            panel.plot(x, base, color="black", label="true function")
            panel.plot(x, base + error, color=style.colour(0), label="fit")
            if banded:
                band = base + error + np.outer([-1, 1], margin)
                look = {"color": style.colour(0), "alpha": 0.25, "lw": 0}
                panel.fill_between(x, *band, label="95% band", **look)
        if row.design == "distinct":  # Single rows scatter so widely that the error would vanish.
            reach = 1.1 * np.max(np.abs(error) + margin)
            bottom.set_ylim(-reach, reach)
        health = "" if row.converged else " (unconverged)"
        top.set_title(f"$n = {row.n}$, width {row.width}{health}")
        bottom.set_xlabel("input $x$" if row.dim == 1 else "first input $x_1$")
    axes[0, 0].set_ylabel("value")
    axes[1, 0].set_ylabel("less the true function")
    figure.suptitle(case_title(rows.iloc[0]), fontsize=8.5)
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2 if len(rows) == 1 else 4)
    return figure


def draw(measured: RateCurves, groups: list[list[Curve]]) -> dict[str, Figure]:
    """Those of the figures for which the call has cells."""
    table, drawn = measured.table, {}
    main = table[table["arm"] == "main"]
    if main["prior"].nunique() > 1:
        drawn["priors"] = _priors(RateCurves(main))
        if main.groupby(list(CASE[:4])).ngroups > _FEW_CASES and "theorem" in set(main["prior"]):
            main = main[main["prior"] == "theorem"]
    if len(main):
        drawn["rate"] = RateCurves(main).figure()
    if len(referenced := main.dropna(subset="risk_linear")):
        drawn["ratio"] = RateCurves(referenced, standard=groups[0][0].standard).ratio_figure()
    if "line_target" in table:
        drawn["fits"] = _fits(table.dropna(subset="line_target"))
    for name, arms in {"controls": _CONTROLS, "arms": _VARIANTS}.items():
        if shown := _shown(groups, arms):
            drawn[name] = _arms(shown, arms)
    return drawn
