"""Means under the Gaussian of equation (14), by quadrature, for networks of any small shape."""

from typing import NamedTuple

import numpy as np

from pacjax.model.activations import Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Weights
from pacjax.theory.bounds import Measure


def normal_rule(count: int = 4001, reach: float = 8.0) -> tuple[np.ndarray, np.ndarray]:
    """A quadrature rule for the standard normal law. Unlike Gauss-Hermite, it copes with a kink.

    It returns `count` nodes, evenly spaced from `-reach` to `reach`, and weights that sum to one.
    """
    nodes = np.linspace(-reach, reach, count)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


class Centre(NamedTuple):
    r"""A network $\bar w$, and the atoms of $\mu$.

    Attributes:
        activation: $\sigma$.
        inputs: The atoms, (atoms, $D_0$). The rows hold the constant coordinate.
        masses: The mass of each atom.
        hidden: $\bar w_1$, of shape $(D_0, D_1)$.
        output: $\bar w_2$, of shape $(D_1, D_2)$.
    """

    activation: Activation
    inputs: np.ndarray
    masses: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    @property
    def weights(self) -> Weights:
        r"""$\bar w$, as the bounds take it."""
        return Weights(self.hidden, self.output)  # type: ignore[arg-type]

    @property
    def measure(self) -> Measure:
        r"""$\mu$, as the bounds take it."""
        return Measure.on_points(self.inputs, self.masses)

    def values(self) -> np.ndarray:
        r"""$f_{\bar w}$ at each atom, of shape (atoms, $D_2$)."""
        return activate(self.activation, self.inputs @ self.hidden) @ self.output

    def spread(self, tau1: float, tau2: float) -> tuple[float, float]:
        """$E G_1$ and $E G_2$ of `pacjax.theory.lemmas`, under the Gaussian $p$ centred here.

        `tau1` and `tau2` are the standard deviations of the hidden and the output weights. Each
        unit is a function of one normal variable at each atom, so `normal_rule` suffices.
        """
        nodes, weights = normal_rule()
        middle = self.inputs @ self.hidden
        offsets = tau1 * np.linalg.norm(self.inputs, axis=1)[:, None, None] * nodes
        units = activate(self.activation, middle[..., None] + offsets)
        change = units - activate(self.activation, middle)[..., None]
        bias = change @ weights
        variance = (change - bias[..., None]) ** 2 @ weights
        g1 = tau2**2 * self.output.shape[1] * (units**2 @ weights)
        g2 = (bias @ self.output) ** 2 + variance @ self.output**2
        return float(self.masses @ g1.sum(axis=1)), float(self.masses @ g2.sum(axis=1))


def constant_centre(
    activation: Activation, shape: tuple[int, int, int], mass: float, hidden: float, output: float
) -> Centre:
    r"""A centre with one atom, at (1, ..., 1), and equal weights in each layer.

    `shape` is $(D_0, D_1, D_2)$ and `mass` is $\mu(X)$. Every entry of $\bar w_1$ is `hidden`, and
    every entry of $\bar w_2$ is `output`.
    """
    layers = np.full(shape[:2], float(hidden)), np.full(shape[1:], float(output))
    return Centre(activation, np.ones((1, shape[0])), np.array([mass]), *layers)
