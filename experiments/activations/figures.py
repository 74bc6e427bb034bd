"""The paper's Figures 1 and 2, redrawn."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacjax.report import style


def windows() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where σ is drawn: whole, far to the right, and far to the left."""
    return np.linspace(-5, 5, 201), np.linspace(6.6, 12, 201), np.linspace(-12, -2, 201)


def _whole(panel: Axes, sigma: list[float], phi: list[float]) -> None:
    panel.plot(windows()[0], sigma, label=r"$\sigma(x)$")
    panel.plot(windows()[0], phi, "--", label=r"$\varphi(x)$")
    panel.set(xlabel="$x$", ylabel="value")
    panel.legend(loc="upper left")


def gaussian(lines: list[list[float]]) -> Figure:
    """Figure 1. `lines` holds σ and φ on the first window, then σ - √π and σ on the others."""
    figure, ((whole, right, left),) = style.panels(1, 3, height=2.3)
    _whole(whole, *lines[:2])
    whole.set_title(r"$\varphi(x) = e^{-x^2/2}/\sqrt{2}$")
    right.plot(windows()[1], 1e8 * np.array(lines[2]))
    right.axhline(0, color=style.GREY, lw=0.6)
    right.set(xlabel="$x$", ylabel=r"$10^8\,(\sigma(x) - \sqrt{\pi})$", ylim=(-1.2, 1.2))
    right.set_title("The ripple on the right")
    left.semilogy(windows()[2], lines[3])
    left.set(xlabel="$x$", ylabel=r"$\sigma(x)$", title="The decay on the left")
    return figure


def hat(lines: list[list[float]]) -> Figure:
    """Figure 2."""
    figure, ((panel,),) = style.panels(height=2.3)
    _whole(panel, *lines[:2])
    panel.set(xlim=(-3, 3), title=r"$\varphi(x) = (1 - |x|)_+/3$")
    return figure
