"""The gallery of `targets`."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.report import style

_COLUMNS = 4


def _curves(panel: Axes, cases: pd.DataFrame, orders: list[float]) -> None:
    for row in cases.itertuples():
        levels = np.array(row.picture) / 999
        x = (np.arange(len(levels)) + 0.5) / len(levels)
        panel.plot(x, levels, linewidth=0.8, **_line(orders.index(row.smoothness)))
    panel.set(xlim=(0, 1), xticks=[0, 1], yticks=[0, 1], yticklabels=["min", "max"])
    panel.set_xlabel("$x$", labelpad=-6)


def _image(panel: Axes, cases: pd.DataFrame) -> None:
    row = cases.loc[cases["smoothness"].idxmin()]
    panel.imshow(np.array(row.picture).T, origin="lower", extent=(0, 1, 0, 1), interpolation="none")
    panel.set(xticks=[0, 1], yticks=[0, 1])
    panel.set_xlabel("$x_1$", labelpad=-6)
    panel.set_ylabel("$x_2$", labelpad=-6)


def _line(index: int) -> dict:
    return {"color": style.look(index)["color"], "linestyle": ("-", "--", ":", "-.")[index % 4]}


def draw(main: pd.DataFrame) -> Figure:
    """A panel for each class and dimension, with the dimensions of a class one above the other."""
    names, dims = list(main["target"].unique()), sorted(main["dim"].unique())
    orders, columns = sorted(main["smoothness"].unique()), min(len(names), _COLUMNS)
    rows = len(dims) * math.ceil(len(names) / columns)
    figure, axes = style.panels(rows, columns, height=1.6 if columns > 2 else None)
    for (name, dim), cases in main.groupby(["target", "dim"]):
        band, column = divmod(names.index(name), columns)
        panel = axes[band * len(dims) + dims.index(dim), column]
        if dim == 1:
            _curves(panel, cases, orders)
        else:
            _image(panel, cases)
        panel.set_title(f"{style.literal(name)}, {style.inputs(dim)}")
    for panel in axes.ravel():
        if not panel.has_data():
            panel.remove()
    if 1 in dims:
        handles = [Line2D([], [], label=f"{r:g}", **_line(i)) for i, r in enumerate(orders)]
        options = {"ncols": min(len(orders), 5), "title_fontsize": 7}
        figure.legend(handles=handles, title="smoothness", loc="outside lower center", **options)
    return figure
