"""The figures of `sparse`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.report import style
from pacjax.report.curves import compare_methods

_DIM = "number of inputs"
_INPUTS = {"line_active": "active input", "line_idle": "one of the five most relevant idle inputs"}


def _fullest(cells: pd.DataFrame) -> int:
    """The n that has the most dims."""
    return int(cells.groupby("n")["dim"].nunique().idxmax())


def _risks(cells: pd.DataFrame) -> Figure:
    """The oracle's risk is the same at each dim."""
    main = cells[cells["arm"] == "main"]
    n = _fullest(main)
    dims = main.loc[main["n"] == n, ["target", "n", "dim"]].drop_duplicates()
    oracle = cells[cells["arm"] != "main"].drop(columns="dim").merge(dims)
    rows = pd.concat([main[main["n"] == n], oracle])
    panels = rows["target"] + f", $n = {n}$"
    return compare_methods(rows.assign(panel=panels), "dim", xlabel=_DIM)


def _inputs(cells: pd.DataFrame) -> Figure:
    groups = cells.groupby("method", sort=False)
    figure, axes = style.grid(groups.ngroups, 3, sharey=True)
    for panel, (method, rows) in zip(axes, groups, strict=True):
        for place, (column, label) in enumerate(_INPUTS.items()):
            each = rows.explode(column)
            jitter = np.resize(np.linspace(-0.1, 0.1, 7), len(each))
            x = each["dim"] * np.exp((place - 0.5) * 0.3 + jitter)
            look = {**style.look(place), "markersize": 2, "alpha": 0.6, "linestyle": "none"}
            panel.loglog(x, each[column].astype(float), label=label, **look)
        panel.set(title=style.label(method), xlabel=_DIM)
    axes[0].set_ylabel("root mean square slope")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def draw(cells: pd.DataFrame) -> dict[str, Figure]:
    """The risks; and the inputs' relevance, if an aggregate met a sparse target."""
    cells = cells.replace({"method": {"aggregate, prior learned": "aggregate, Gaussian prior"}})
    drawn = {"risks": _risks(cells)}
    if len(known := cells.dropna(subset="line_active")):
        drawn["inputs"] = _inputs(known[known["n"] == _fullest(known)])
    return drawn
