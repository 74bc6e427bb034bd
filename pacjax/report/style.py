"""One style for every figure: colour-blind safe, and legible at a journal's column width."""

import contextlib
import io
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatterSciNotation, LogLocator, MaxNLocator, NullLocator
from PIL import Image

from pacjax.errors import UsageError

# Okabe and Ito's palette. Markers differ too, so that colour never carries meaning alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#555555"
PANEL = (3.3, 2.6)  # Inches: one column. Rows of several panels fit a page's width.
PAGE_WIDTH = 7.0
# What a figure calls the things that settings and tables know by a short name.
_IN_WORDS = {
    "distinct design": "distinct rows",
    "maiorov": "Maiorov units",
    "maiorov-hat": "Maiorov's ramps",
    "relu": "ReLU",
    "sobolev": "Sobolev class",
    "zero-mean": "Sobolev class",
    "barron": "Barron class",
    "ridge": "ridge functions",
    "gibbs": "aggregate",
    "adaptive-gp": "Gaussian process",
    "shift-oracle": "best linear estimator",
    "wavelet": "wavelets",
    "prior theorem": "the theorem's prior",
    "prior rule": "tuned prior",
    "prior relu-rule": "tuned prior",
    "prior first-rule": "simple prior",
    "prior learned": "learned scales",
    "prior adaptive": "not told r",
    "prior sharp": "heavy-tailed units",
    "prior cauchy": "Cauchy prior",
    "prior laplace": "Laplace prior",
}

_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # Ships with Matplotlib, so every machine draws the same.
    "font.size": 8,
    "axes.titlesize": 8.5,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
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
    "figure.dpi": 170,
}
_CHOSEN: ContextVar[dict[Any, Any]] = ContextVar("style", default=_STYLE)


def paper_style() -> contextlib.AbstractContextManager[None]:
    """The style of every figure, whatever the user's own settings, inside a `with` block."""
    defaults: dict = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    return mpl.rc_context({**defaults, **_CHOSEN.get()})


@contextlib.contextmanager
def restyled(style: Any) -> Iterator[None]:
    """Lay a Matplotlib style over `paper_style`, for the figures that are made inside the `with`.

    `style` is a name, a file, a dict or a list of those. None changes nothing.
    """
    with paper_style():
        try:
            mpl.style.use([] if style is None else style)
        except OSError as error:
            known = ", ".join(name for name in mpl.style.available if name[0] != "_")
            message = f"There is no style {style!r}. Give an .mplstyle file, or one of: {known}."
            raise UsageError(message) from error
        token = _CHOSEN.set({key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"})
    try:
        yield
    finally:
        _CHOSEN.reset(token)


def _minor_label(digits: str, value: float, position: int) -> str:
    digit, power = f"{value:.0e}".split("e")
    return rf"${digit}{{\times}}10^{{{int(power)}}}$" if digit in digits else ""


def thin_ticks(figure: Figure) -> None:
    """On log axes, Matplotlib's minor ticks crowd a long range, and their labels a short one.

    So this drops the ticks beyond three decades, and otherwise labels only a few of them. The axes
    must have their final limits.
    """
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        if isinstance(axis.get_minor_locator(), LogLocator):
            low, high = sorted(axis.get_view_interval())
            if high > 1000 * low:
                axis.set_minor_locator(NullLocator())
            elif high < 2 * low:  # It may hold no round multiple of a power of ten.
                axis.set_major_locator(MaxNLocator(3))
                axis.set_major_formatter("{x:g}")
                axis.set_minor_locator(NullLocator())
            elif isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
                digits = "23468" if high < 3 * low else "25" if high < 12 * low else "3"
                axis.set_minor_formatter(partial(_minor_label, digits if high < 40 * low else ""))


def mark_ratios(panel: Axes, most: float | None, top: float) -> None:
    """Finish a logarithmic y axis of ratios, with a line at 1 and a dashed one at `most`.

    A short axis gets plain labels, up to `top`.
    """
    if most:
        panel.axhline(most, color=GREY, linestyle="--", linewidth=0.8)
    panel.axhline(1, color=GREY, linewidth=0.5)
    if top < 40:
        ticks = [
            t for t in (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 20) if panel.get_ylim()[0] <= t <= top
        ]
        panel.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        panel.set_yticks([], minor=True)


def _break_titles(figure: Figure) -> bool:
    """Break titles that are wider than their panels at commas, outside mathematics."""
    broken = False
    for title in (panel.title for panel in figure.axes if panel.get_title()):
        room = title.axes.bbox.width + 0.2 * figure.dpi  # type: ignore[union-attr]
        if title.get_window_extent().width > room:
            whole = title.get_text().replace("\n", " ")
            phrases = re.findall(r"(?:\\.|\$.*?\$|[^,:])+[,:]?", whole)
            text, broken = "", True
            for phrase in phrases:
                title.set_text(text.rpartition("\n")[2] + phrase)
                fits = not text or phrase[0] != " " or title.get_window_extent().width <= room
                text += phrase if fits else f"\n{phrase.lstrip()}"
            title.set_text(text)
    return broken


def render(figure: Figure, kind: str) -> bytes:
    """A figure as a "pdf" or a "png" file, the same bytes every time. Its layout is then fixed."""
    buffer = io.BytesIO()
    with paper_style():
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            if _break_titles(figure):
                engine.execute(figure)
            figure.set_layout_engine(None)  # Laying out again would be slow, and shift things.
        if kind == "pdf":
            stamps = dict.fromkeys(["CreationDate", "Creator", "Producer"])
            figure.savefig(buffer, format="pdf", metadata=stamps)
            return buffer.getvalue()
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    # 256 colours look the same, and take a third of the space.
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    picture.save(buffer, "png", optimize=True, dpi=(figure.dpi, figure.dpi))
    return buffer.getvalue()


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Notebooks show it without pyplot."""
        return render(self, "png")


def panels(
    rows: int = 1, columns: int = 1, height: float | None = None, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure with a rows × columns array of panels, at most a page wide. It needs no pyplot.

    `height` is that of one row, in inches. `options` are passed to `Figure.subplots`.
    """
    size = min(PAGE_WIDTH, PANEL[0] * columns + 0.2), rows * (height or PANEL[1])
    figure = _Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def grid(
    count: int, columns: int = 2, height: float | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with any number of panels, in reading order. The rest is as in `panels`."""
    columns = min(count, columns)
    figure, axes = panels(-(-count // columns), columns, height, **options)
    for unused in axes.ravel()[count:]:
        unused.remove()
    return figure, list(axes.ravel()[:count])


def colour(index: int) -> Any:
    """The colour of the series with this number, in the style in use."""
    colours = _CHOSEN.get()["axes.prop_cycle"].by_key().get("color", COLOURS)
    return colours[index % len(colours)]


def look(index: int) -> dict[str, Any]:
    """The colour and the marker of the series with this number."""
    return {"color": colour(index), "marker": MARKERS[index % len(MARKERS)]}


def labelled(axes: Iterable[Axes]) -> dict[str, Any]:
    """A legend's handle for each label in these panels."""
    return {k: h for each in axes for h, k in zip(*each.get_legend_handles_labels(), strict=True)}


def literal(text: object) -> str:
    """A user's text as a label: Matplotlib must not read it as mathematics, or hide it."""
    return str(text).replace("$", r"\$").lstrip("_")


def wrapped(text: object, width: int = 40) -> str:
    """`literal`, on as many lines as the text needs."""
    return literal(textwrap.fill(str(text), width))


def label(name: object, width: int = 40) -> str:
    """`wrapped`, with our own short names put into words."""
    return wrapped(", ".join(_IN_WORDS.get(each, each) for each in str(name).split(", ")), width)


def inputs(dim: Any) -> str:
    """As in "1 input" and "3 inputs"."""
    return f"{dim:g} input{'s' * int(dim != 1)}"
