"""Means under the Gaussian of equation (14), by quadrature, for networks of any small shape."""

from typing import NamedTuple

import numpy as np

from pacjax.model.activations import Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Weights
from pacjax.theory.bounds import Measure


def normal_rule(count: int = 4001, reach: float = 8.0) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced nodes and their weights. Unlike Gauss-Hermite, these cope with a kink."""
    nodes = np.linspace(-reach, reach, count)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


class Centre(NamedTuple):
    r"""A network $\bar w$, and the atoms of $\mu$. The rows of `inputs` hold the constant."""

    activation: Activation
    inputs: np.ndarray
    masses: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    @property
    def weights(self) -> Weights:
        """As the bounds take them."""
        return Weights(self.hidden, self.output)  # type: ignore[arg-type]

    @property
    def measure(self) -> Measure:
        """As the bounds take it."""
        return Measure.on_points(self.inputs, self.masses)

    def values(self) -> np.ndarray:
        """The network at each atom."""
        return activate(self.activation, self.inputs @ self.hidden) @ self.output

    def spread(self, tau1: float, tau2: float) -> tuple[float, float]:
        """$E G_1$ and $E G_2$: each unit is a function of one normal variable at each atom."""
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
    """One atom at (1, ..., 1), and equal weights in each layer. `shape` is (D0, D1, D2)."""
    layers = np.full(shape[:2], float(hidden)), np.full(shape[1:], float(output))
    return Centre(activation, np.ones((1, shape[0])), np.array([mass]), *layers)
