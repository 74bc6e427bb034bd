"""Rearrange a figure of several panels for one column of a journal."""

import pickle
from collections import defaultdict

import cloudpickle
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from pacjax.report.style import PANEL, labelled

_PANELS = 3  # More would not fit on a page.
_LINE = 0.15  # Inches, of a legend's entry.


def _places(figure: Figure) -> dict[tuple[int, int], Axes]:
    """The panels by row and column, without colour bars."""
    specs = {axes: axes.get_subplotspec() for axes in figure.axes}
    return {(s.rowspan.start, s.colspan.start): axes for axes, s in specs.items() if s is not None}


def _label_each(places: dict[tuple[int, int], Axes]) -> None:
    """A panel that relied on its neighbours' labels gets its own."""
    across, down = defaultdict[int, str](str), defaultdict[int, str](str)
    for (row, _), axes in sorted(places.items()):
        across[row] = axes.get_ylabel() or across[row]
        axes.set_ylabel(across[row])
        axes.tick_params(labelleft=True, labelbottom=True)
    for (_, column), axes in sorted(places.items(), reverse=True):
        down[column] = axes.get_xlabel() or down[column]
        axes.set_xlabel(down[column])


def _relisted(legend: Legend) -> dict:
    labels = [text.get_text() for text in legend.get_texts()]
    columns = 2 if all(len(label.partition("\n")[0]) < 24 for label in labels) else 1
    title = legend.get_title().get_text()
    # An error bar's own handle is its bar alone, so its marker is found by the label.
    drawn = labelled([legend.axes] if legend.axes else legend.figure.axes)
    pairs = zip(legend.legend_handles, labels, strict=True)
    handles = [drawn.get(label, h) if isinstance(h, LineCollection) else h for h, label in pairs]
    return {"handles": handles, "labels": labels, "title": title, "ncols": columns}


def _keep(figure: Figure, kept: list[tuple[int, int]]) -> None:
    places = _places(figure)
    _label_each(places)
    lines, rows = 0.0, figure.add_gridspec(len(kept), 1)
    for artist in figure.findobj():
        if isinstance(bar := getattr(artist, "colorbar", None), Colorbar):
            bar.remove()
    for place, axes in places.items():
        axes.set_subplotspec(rows[kept.index(place) if place in kept else 0])
        axes.set_visible(place in kept)  # Removing it would unsettle those that share its scales.
        legend = axes.get_legend()
        if place in kept and legend and legend.get_bbox_to_anchor().bounds != axes.bbox.bounds:
            own = _relisted(legend)  # It stood beside the panel.
            axes.legend(**own, loc="upper center", bbox_to_anchor=(0.5, -0.22))
            lines += 2 + sum(1 + label.count("\n") for label in own["labels"]) / own["ncols"]
    for legend in list(figure.legends):
        own = _relisted(legend)
        legend.remove()
        figure.legend(**own, loc="outside lower center", columnspacing=1)
        lines += len(own["labels"]) / own["ncols"]
    figure.set_size_inches(PANEL[0], 0.95 * PANEL[1] * len(kept) + _LINE * lines)
    figure.set_layout_engine("constrained")


def narrowed(figures: dict[str, Figure]) -> dict[str, Figure]:
    """Set the panels under one another. A figure of over three becomes NAME-1, NAME-2, ..."""
    found = {}
    for name, figure in figures.items():
        places = sorted(_places(figure))
        across = 1 + max(column for _, column in places)
        step = 2 if len(places) > _PANELS and across % 2 == 0 else _PANELS
        for start in range(0, len(places), step):
            _keep(own := pickle.loads(cloudpickle.dumps(figure)), places[start : start + step])
            found[name if len(places) <= step else f"{name}-{1 + start // step}"] = own
    return found
