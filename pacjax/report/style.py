"""One style for every figure: colour-blind safe, and legible at a journal's column width."""

import contextlib
import io
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette. Markers differ too, so that colour never carries meaning alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#555555"
PANEL = (3.3, 2.6)  # Inches: one column. Rows of several panels fit a page's width.
PAGE_WIDTH = 7.0

_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # Ships with Matplotlib, so every machine draws the same.
    "font.size": 8,
    "axes.titlesize": 8.5,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "image.cmap": "viridis",
    "pdf.fonttype": 42,
    "savefig.dpi": 170,
}


def paper_style() -> contextlib.AbstractContextManager[None]:
    """Applies inside the `with` only, whatever the user's own Matplotlib settings."""
    defaults: dict = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    return mpl.rc_context({**defaults, **_STYLE})


def render(figure: Figure, kind: str) -> bytes:
    """PDF or PNG, the same bytes every time: no date and no version is written."""
    stamps = {"pdf": ("CreationDate", "Creator", "Producer"), "png": ("Software",)}[kind]
    buffer = io.BytesIO()
    with paper_style():
        figure.savefig(buffer, format=kind, metadata=dict.fromkeys(stamps))
    figure.set_layout_engine("none")  # Laying out again would take as long, and shift things.
    return buffer.getvalue()


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Notebooks show it without pyplot."""
        return render(self, "png")


def panels(
    rows: int = 1, columns: int = 1, height: float | None = None, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its axes, always as a rows x columns array. `height` is that of one row."""
    size = min(PAGE_WIDTH, PANEL[0] * columns + 0.2), rows * (height or PANEL[1])
    figure = _Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def grid(
    count: int, columns: int = 2, height: float | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels in reading order, at most `columns` to a row."""
    columns = min(count, columns)
    figure, axes = panels(-(-count // columns), columns, height, **options)
    for unused in axes.ravel()[count:]:
        unused.remove()
    return figure, list(axes.ravel()[:count])


def look(index: int) -> dict[str, Any]:
    """Colour and marker of the series with this index."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def activation_name(name: str) -> str:
    """As the paper writes it."""
    return {"maiorov": "Maiorov", "maiorov-hat": "Maiorov's hat", "relu": "ReLU"}.get(name, name)


def literal(text: object) -> str:
    """A user's text as a label: Matplotlib must not read it as mathematics, or hide it."""
    return str(text).replace("$", r"\$").lstrip("_")
