r"""Layered feed-forward networks of any depth, as in Section 1 of the notes.

$f = g_{\ell+1} \circ \sigma \circ g_\ell \circ \dots \circ \sigma \circ g_1$ with affine $g_i$.
`depth` is $\ell$, the number of hidden layers.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array
from numpy.typing import ArrayLike

from pacjax.errors import UsageError, check_count
from pacjax.model.activations import Activation, get_activation
from pacjax.model.ensemble import activate

_VALUES = 2**17  # Of a layer, held at once.


class Layer(NamedTuple):
    """The affine map `x @ weights + biases`, with the shapes (inputs, outputs) and (outputs,)."""

    weights: Any
    biases: Any


def forward(layers: Sequence[Layer], x: Array, activation: Activation) -> Array:
    r"""The network as a pure JAX function, from (points, inputs) to (points, outputs).

    `layers` are the maps $g_1, \dots, g_{\ell+1}$. No activation follows the last.
    """
    for weights, biases in layers[:-1]:
        x = activation(x @ weights + biases)
    return x @ layers[-1].weights + layers[-1].biases


def check_interval(interval: ArrayLike) -> tuple[float, float]:
    """Return the ends (low, high), which must be finite and have low below high."""
    ends = np.asarray(interval, dtype=float)
    if ends.shape != (2,) or not np.isfinite(ends).all() or not ends[0] < ends[1]:
        raise UsageError(f"The interval is {interval!r}. Give finite (low, high) with low < high.")
    return float(ends[0]), float(ends[1])


class FeedForward:
    """A network to call and plot.

    Call it on (points, inputs) for float64 values of shape (points, outputs). An axis of one input
    may be left out, and an axis of one output is.

    `layers` are the maps $g_i$ as (weights, biases) pairs, shaped as in `Layer`. The last is the
    output.
    """

    def __init__(
        self, layers: Iterable[tuple[Any, Any]], activation: str | Activation = "relu"
    ) -> None:
        self.activation = get_activation(activation)
        self.layers = tuple(Layer(np.array(w, float), np.array(b, float)) for w, b in layers)
        if not self.layers:
            raise UsageError("The network has no layers. Give at least one (weights, biases) pair.")
        for index, (weights, biases) in enumerate(self.layers):
            if weights.ndim != 2 or weights.size == 0 or biases.shape != weights.shape[1:]:
                raise UsageError(
                    f"Layer {index} has weights of shape {weights.shape} and biases of shape "
                    f"{biases.shape}. Give (inputs, outputs) and (outputs,)."
                )
            if index and len(weights) != (given := len(self.layers[index - 1].biases)):
                raise UsageError(
                    f"Layer {index} takes {len(weights)} inputs, but the one before gives {given}. "
                    "Make them equal."
                )
            if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
                raise UsageError(f"Layer {index} contains NaN or infinity. Use finite weights.")

    @classmethod
    def random(
        cls, rng: np.random.Generator, sizes: Sequence[int], activation: str | Activation = "relu"
    ) -> "FeedForward":
        """Draw a network with weights N(0, 2/inputs) and biases N(0, 1) in each layer.

        `sizes` are the numbers of inputs, of units in each hidden layer, and of outputs.
        """
        pairs = itertools.pairwise(check_count("A layer's size", size) for size in sizes)
        layers = [(rng.normal(0, (2 / i) ** 0.5, (i, o)), rng.normal(size=o)) for i, o in pairs]
        return cls(layers, activation)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The numbers of inputs, of units in each hidden layer, and of outputs."""
        return len(self.layers[0].weights), *(len(layer.biases) for layer in self.layers)

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.layers) - 1

    @property
    def width(self) -> int:
        """The number of units in the widest hidden layer."""
        return max(self.sizes[1:-1], default=0)

    def __repr__(self) -> str:
        return f"<FeedForward, {self.activation.name}, depth {self.depth}, width {self.width}>"

    def __call__(self, x: ArrayLike) -> np.ndarray:
        """Values in float64 at (points, inputs). An axis of one input or output is left out."""
        points, sizes = np.asarray(x, dtype=float), self.sizes
        if sizes[0] == 1 and points.ndim < 2:
            leading, points = points.shape, points.reshape(-1, 1)
        elif points.ndim == 2 and points.shape[1] == sizes[0]:
            leading = points.shape[:1]
        else:
            raise UsageError(f"x has shape {points.shape}. Give it the shape (points, {sizes[0]}).")
        values, rows = np.empty((len(points), sizes[-1])), max(1, _VALUES // max(sizes))
        for start in range(0, len(points), rows):
            units = points[start : start + rows]
            for weights, biases in self.layers[:-1]:
                units = activate(self.activation, np.dot(units, weights) + biases)
            values[start : start + rows] = units @ self.layers[-1].weights + self.layers[-1].biases
        return values.reshape(leading if sizes[-1] == 1 else (*leading, sizes[-1]))

    def plot(
        self, interval: ArrayLike = (0, 1), axes: Any = None, points: int = 4097, **look: Any
    ) -> Any:
        """Draw a curve for one input, or a map of the square for two inputs and one output.

        Each input ranges over `interval`, and about `points` points are evaluated in all. `look` is
        passed to Matplotlib's `plot` or `pcolormesh`. The axes, by default pyplot's current ones,
        are returned.
        """
        inputs, outputs = self.sizes[0], self.sizes[-1]
        if inputs > 2 or (inputs == 2 and outputs > 1):
            raise UsageError(
                f"A network from {inputs} inputs to {outputs} outputs cannot be drawn whole. "
                "Call it along a line, and plot the values."
            )
        side = max(2, round(check_count("points", points, least=2) ** (1 / inputs)))
        x = np.linspace(*check_interval(interval), side)
        if axes is None:
            from matplotlib import pyplot

            axes = pyplot.gca()
        if inputs == 1:
            axes.plot(x, self(x), **look)
            axes.set(xlabel="$x$", ylabel="$f(x)$")
        else:
            values = self(np.stack(np.meshgrid(x, x), axis=-1).reshape(-1, 2))
            mesh = axes.pcolormesh(x, x, values.reshape(side, side), **look)
            axes.figure.colorbar(mesh, ax=axes, label="$f(x)$")
            axes.set(xlabel="$x_1$", ylabel="$x_2$")
        return axes
