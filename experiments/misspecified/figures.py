"""The figures of `misspecified`."""

from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, case_title
from pacjax.simulation.curves import RateCurves
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.misspecified.excess import excess

_ARMS = {
    "inside": "inside the ball",
    "fixed": "fixed distance",
    "shrinking": "shrinking distance",
    "aliased": "too coarse a grid (control)",
}


def draw_excess(measured: RateCurves) -> Figure:
    """A column for each class: root risk and distance above, their difference below."""
    groups = measured.groups(*CASE)
    figure, axes = style.panels(2, len(groups), sharex="col")
    for (top, bottom), group in zip(axes.T, groups, strict=True):
        first, theory = group[0].first, group[0].first.theory
        for curve in group:
            arm, cells = curve.first.arm, excess(curve.cells)
            look = style.look(list(_ARMS).index(arm))
            curves.plot_means(top, cells, "root_risk", **look)
            if arm in ("fixed", "shrinking"):
                distance = cells.groupby("n")["distance"].first()
                top.plot(distance.index.astype(float), distance, "--", color=look["color"])
            label = curves.with_slope(_ARMS[arm], curve.slope)
            means = curves.plot_means(bottom, cells, "excess", label=label, **look)
            if arm in ("inside", "shrinking"):
                curves.plot_slope(bottom, means.dropna(subset="value"), theory, **look)
        top.set_title(case_title(first))
        bottom.set_xlabel("sample size $n$")
        curves.slope_legend(bottom, f"slope, 95% (theory ${theory:.3f}$)", room=0.35)
    axes[0, 0].set_ylabel("root of the risk")
    axes[1, 0].set_ylabel("root of the risk, less the distance")
    curves.key_below(
        figure, measured.table, dashed="distance from the ball", solid="theoretical slope"
    )
    return figure


def draw_mistuned(measured: RateCurves) -> Figure:
    """A panel for each class, with both predicted slopes from the first size."""
    groups = measured.groups(*CASE)
    figure, axes = style.panels(1, len(groups), height=2.9)
    for panel, group in zip(axes[0], groups, strict=True):
        for index, curve in enumerate(group):
            first, look = curve.first, style.look(index)
            kind = "too narrow" if first.tuned > first.smoothness else "too wide"
            label = curves.with_slope(f"tuned for $r = {first.tuned:g}$, {kind}", curve.slope)
            means = curves.plot_means(panel, curve.cells, label=label, **look)
            minimax = -sobolev_exponent(first.smoothness, first.dim)
            growth = means["n"] / means["n"].iloc[0]
            for slope, line in ((first.theory, "-"), (minimax, ":")):
                risk = means["value"].iloc[0] * growth**slope
                panel.plot(means["n"], risk, line, color=look["color"], linewidth=0.9)
        panel.set(title=case_title(first), xlabel="sample size $n$")
        curves.slope_legend(panel, "slope, 95%")
    axes[0, 0].set_ylabel(curves.RISK_LABEL)
    curves.key_below(figure, measured.table, solid="slope of equation (11)", dotted="minimax slope")
    return figure
