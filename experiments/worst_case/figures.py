"""The figure of `worst-case`."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import curves, style
from pacjax.simulation.cases import case_title
from pacjax.simulation.curve import Curve


def _name(row: pd.Series) -> str:
    count = f"${row.multiple:g}\\,m$" if "multiple" in row else ""
    return {
        "edge": f"draw {row.multiple:g}" if pd.notna(row.get("multiple")) else "typical function",
        "pinsker": "Pinsker's least favourable",
        "constant": "the constant 1",
        "bumps": f"{count} bumps",
        "spike": f"one of {count} bumps",
        "frequency": f"frequency {count}",
    }[row["shape"]]


def _risks(panel: Axes, main: Curve, outside: Curve, worst: pd.DataFrame) -> None:
    n, risk, theory = worst["n"].astype(float), worst["risk"], main.first.theory
    bars = curves.error_bars(risk, worst["low"], worst["high"])
    look: dict = {"fmt": "o", "color": "black", "elinewidth": 0.8}
    panel.errorbar(n, risk, bars, label=curves.with_slope("worst family", main.slope), **look)
    means = worst.rename(columns={"risk": "value"})
    curves.plot_slope(panel, means, theory, color="black", label=f"slope ${theory:.3f}$")
    panel.plot(n, worst["pinsker"], "--", color=style.GREY, label="Pinsker's risk")
    control = curves.with_slope("outside the ball (control)", outside.slope)
    curves.plot_means(panel, outside.cells, label=control, color="#999999", marker="x")
    curves.slope_legend(panel, None, room=0.45)


def _ratios(panel: Axes, main: pd.DataFrame, names: list[str]) -> None:
    ratios = main.assign(ratio=main["risk"] / main["pinsker"])
    for family, curve in ratios.groupby("family"):
        look = {"linestyle": "-", "linewidth": 0.7, **style.look(names.index(family))}
        curves.plot_means(panel, curve, "ratio", label=_name(curve.iloc[0]), **look)
    panel.axhline(1, linestyle="--", color=style.GREY)
    panel.set_yscale("log", base=2)
    panel.yaxis.set_major_formatter("{x:.3g}")
    panel.set_xlabel("sample size $n$")


def draw(table: pd.DataFrame, pairs: list[list[Curve]], worst: list[pd.DataFrame]) -> Figure:
    """A row for each class: the worst risk, and every family over Pinsker's."""
    figure, axes = style.panels(len(pairs), 2, height=2.9 if len(pairs) < 3 else 2.3)
    names = sorted(table.loc[table["arm"] == "main", "family"].unique())
    for (left, right), (main, outside), largest in zip(axes, pairs, worst, strict=True):
        _risks(left, main, outside, largest)
        _ratios(right, main.cells, names)
        left.set(title=case_title(main.first), xlabel="sample size $n$", ylabel=curves.RISK_LABEL)
        right.set_ylabel("risk / Pinsker's risk")
    key = style.labelled(axes[:, 1])
    figure.legend(key.values(), key.keys(), loc="outside lower center", ncols=3, columnspacing=1)
    return figure
