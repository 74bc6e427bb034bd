"""The figures of the three mirror-averaging experiments."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style

_LINES = {"bound": "dashed", "theorem": "dotted", "risk_last": "dashdot"}


def _title(row: pd.Series) -> str:
    return row.variant + ("" if row.target == "sobolev" else f", {style.literal(row.target)}")


def _curve(panel: Axes, curve: pd.DataFrame, slope: pd.Series, look: dict, last: bool) -> None:
    label = curves.with_slope(f"$r = {slope.smoothness:g}$", slope.slope, slope.theory)
    means = curves.plot_means(panel, curve, label=label, **look)
    curves.plot_slope(panel, means, slope.theory, **look)
    sizes = curve.groupby("n")[[*_LINES, "bound_low", "bound_high"]].mean()
    n, colour = sizes.index.to_numpy(float), look["color"]
    for column, line in _LINES.items():
        if last or column != "risk_last":
            panel.plot(n, sizes[column], linestyle=line, color=colour, linewidth=0.9)
    panel.fill_between(n, sizes["bound_low"], sizes["bound_high"], color=colour, alpha=0.15, lw=0)


def risks(fits: pd.DataFrame, slopes: pd.DataFrame, label: str, last: bool = False) -> Figure:
    """The risk under its two bounds. With `last`, also that of the last posterior's mean."""
    groups = list(fits.groupby(["variant", "target"], sort=False))
    orders = sorted(fits["smoothness"].unique())
    figure, axes = style.grid(len(groups), height=2.9)
    for panel, ((variant, target), group) in zip(axes, groups, strict=True):
        own = slopes[(slopes["variant"] == variant) & (slopes["target"] == target)]
        for _, slope in own.iterrows():
            curve = group[group["smoothness"] == slope.smoothness]
            _curve(panel, curve, slope, style.look(orders.index(slope.smoothness)), last)
        panel.set(xlabel="sample size $n$", ylabel=label, title=_title(group.iloc[0]))
        panel.legend(title="slope (theory)", title_fontsize=7, loc="lower left", handletextpad=0.2)
    lines = {"dotted": "Theorem 2", "dashed": "right side of (1)", "solid": "theoretical slope"}
    curves.key_below(figure, fits, **lines, **({"dashdot": "last posterior"} if last else {}))
    return figure


def fits_as_n_grows(fits: pd.DataFrame, label: str) -> Figure:
    """The first replicate of the first curve, at up to three sizes."""
    shown, keys = fits[fits["replicate"] == 0], ["variant", "target", "smoothness"]
    curve = shown[(shown[keys] == shown.iloc[0][keys]).all(axis=1)].sort_values("n")
    rows = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, 3).astype(int))]
    figure, axes = style.panels(1, len(rows), height=2.4, sharey=True)
    for panel, (_, row) in zip(axes[0], rows.iterrows(), strict=True):
        x = (2 * np.arange(len(row.line_target)) + 0.5) / row.points
        panel.plot(x, row.line_target, color="black", label=r"target $f_\mathbf{P}$")
        panel.plot(x, row.line_fit, color=style.COLOURS[1], label=r"mirror average $\hat f_n$")
        health = "" if row.converged else " (unconverged)"
        panel.set(xlabel="$x$", title=f"$n = {row.n}$, $D_1 = {row.width:g}${health}")
    axes[0, 0].set_ylabel(label)
    figure.suptitle(f"{_title(rows.iloc[0])}, $r = {rows['smoothness'].iloc[0]:g}$", fontsize=8.5)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
