"""The figures of `misspecified`."""

import pandas as pd
from matplotlib.figure import Figure

from pacjax.report import curves, style

_ARMS = {
    "inside": r"$\delta = 0$ (rate)",
    "fixed": r"fixed $\delta$",
    "shrinking": r"shrinking $\delta$",
    "aliased": "aliased (control)",
}
_KEYS = ["dim", "smoothness"]


def draw_excess(cells: pd.DataFrame, slopes: pd.DataFrame) -> Figure:
    """A column for each class: root risk and distance above, their difference below."""
    groups, slope = cells.groupby(_KEYS), slopes.set_index([*_KEYS, "arm"])["slope"]
    figure, axes = style.panels(2, groups.ngroups, sharex="col")
    for (top, bottom), (key, group) in zip(axes.T, groups, strict=True):
        theory = group["theory"].iloc[0]
        for index, (arm, name) in enumerate(_ARMS.items()):
            curve, look = group[group["arm"] == arm], style.look(index)
            curves.plot_means(top, curve, "root_risk", **look)
            if arm in ("fixed", "shrinking"):
                distance = curve.groupby("n")["distance"].first()
                top.plot(distance.index.astype(float), distance, "--", color=look["color"])
            label = curves.with_slope(name, slope[(*key, arm)])
            means = curves.plot_means(bottom, curve, "excess", label=label, **look)
            if arm in ("inside", "shrinking"):
                curves.plot_slope(bottom, means.dropna(subset="value"), theory, **look)
        top.set_title(f"$D_0 = {key[0]}$, $r = {key[1]:g}$")
        bottom.set_xlabel("sample size $n$")
        title = f"slope (theory ${theory:.3f}$)"
        bottom.legend(loc="lower left", title=title, title_fontsize=7, handletextpad=0.2)
    axes[0, 0].set_ylabel(r"$\sqrt{\mathrm{risk}}$")
    axes[1, 0].set_ylabel(r"excess $\sqrt{\mathrm{risk}} - \delta$")
    curves.key_below(figure, cells, dashed=r"distance $\delta$", solid="theoretical slope")
    return figure


def draw_mistuned(cells: pd.DataFrame, slopes: pd.DataFrame) -> Figure:
    """A panel for each class, with both predicted slopes from the first size."""
    groups, rows = cells.groupby(_KEYS), slopes.set_index([*_KEYS, "tuned"])
    figure, axes = style.panels(1, groups.ngroups, height=2.9)
    for panel, (key, group) in zip(axes[0], groups, strict=True):
        for index, (tuned, curve) in enumerate(group.groupby("tuned")):
            row, look = rows.loc[(*key, tuned)], style.look(index)
            kind = "too narrow" if tuned > key[1] else "too wide"
            label = curves.with_slope(f"tuned for $r = {tuned:g}$, {kind}", row.slope)
            means = curves.plot_means(panel, curve, label=label, **look)
            growth = means["n"] / means["n"].iloc[0]
            for slope, line in ((row.theory, "-"), (row.minimax, ":")):
                risk = means["value"].iloc[0] * growth**slope
                panel.plot(means["n"], risk, line, color=look["color"], linewidth=0.9)
        panel.set(title=f"$D_0 = {key[0]}$, $r = {key[1]:g}$", xlabel="sample size $n$")
        panel.legend(loc="lower left", handletextpad=0.2)
    axes[0, 0].set_ylabel(curves.RISK_LABEL)
    curves.key_below(figure, cells, solid="slope of equation (11)", dotted="minimax slope")
    return figure
