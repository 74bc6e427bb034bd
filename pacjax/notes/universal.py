"""The constructions in Section 2 of the notes: staircases of sigmoids, and sums of exponentials."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacjax.arrays import check_array
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model.activations import Activation, get_activation
from pacjax.model.ensemble import activate
from pacjax.notes.feedforward import FeedForward, check_interval

MAX_WIDTH = 1_000_000
SHARPNESS = 80.0  # A logistic unit is within 2e-35 of its limit at the next grid point.
_FAR = 1e8
_CHUNK = 4096

Function = Callable[[np.ndarray], ArrayLike]


class OutOfReachError(UsageError):
    """No network was built. `width` is how many units it would need, where that is known."""

    def __init__(self, message: str, width: int | None = None) -> None:
        super().__init__(message)
        self.width = width


def sample_function(function: Function, x: np.ndarray) -> np.ndarray:
    """Call a user's function once, on a copy of `x`, and return its values in float64.

    The points run along the first axis. The values must be real, finite and one a point.
    """
    return check_array("The function's result", function(x.copy()), (len(x),))


@functools.lru_cache(maxsize=32)
def _limits(activation: Activation) -> tuple[float, float]:
    low, high = activate(activation, np.outer([-1, 1], _FAR + np.array([0, 0.3, 0.5])))
    if not (max(np.ptp(low), np.ptp(high)) < 1e-12 < abs(high[0] - low[0])):
        raise UsageError(
            f"The activation {activation.name} lacks the distinct finite limits at ±∞ that the "
            "construction needs. Use step, logistic or tanh."
        )
    return float(low[0]), float(high[0])


def lipschitz_network(
    function: Function,
    interval: ArrayLike,
    width: int,
    activation: str | Activation = "logistic",
    sharpness: float = SHARPNESS,
) -> FeedForward:
    r"""Proposition 2's staircase of sigmoids.

    $$h(x) = f(x_1) + \sum_{i=1}^{m-1} (f(x_{i+1}) - f(x_i))\, s(\alpha(mt - i))$$

    $t$ is $x$ mapped to [0, 1], $x_i$ the point where $t = i/m$, and $s$ the activation rescaled to
    have the limits 0 and 1. If $0 \le s \le 1$ and $\alpha$ is large, the error on an $L$-Lipschitz
    function is at most $L$ (high - low)/$m$.

    `function` maps a flat array of points to their values, and $\alpha$ is `sharpness`. `width` is
    the number of units $m$, at most `MAX_WIDTH`, of which the constant takes the first. The
    activation needs distinct finite limits at $\pm\infty$.
    """
    activation, (start, end) = get_activation(activation), check_interval(interval)
    width = check_count("width", width, most=MAX_WIDTH)
    slope = check_positive("sharpness", sharpness) * width / (end - start)
    low, high = _limits(activation)
    grid = np.linspace(start, end, width + 1)[1:]
    values = sample_function(function, grid)
    rises = np.diff(values) / (high - low)
    far, level = (_FAR, high) if abs(high) >= abs(low) else (-_FAR, low)
    hidden = np.r_[0, np.full(width - 1, slope)][None], np.r_[far, -slope * grid[:-1]]
    output = np.r_[(values[0] - low * rises.sum()) / level, rises][:, None], [0]
    return FeedForward([hidden, output], activation)


@dataclass(frozen=True, eq=False)
class ExponentialSum:
    r"""$\sum_i s_i e^{v_i \cdot z}$, where $z$ is $x$ with the box mapped to $[-1, 1]^d$.

    The map is affine, so this is in the span of Proposition 1. Call it on finite points of shape
    (points, dim) for one value each.

    Attributes:
        coefficients: The $s_i$.
        exponents: A row $v_i$ for each term.
        box: A row (low, high) for each input.
    """

    coefficients: np.ndarray
    exponents: np.ndarray
    box: np.ndarray

    def __call__(self, x: ArrayLike) -> np.ndarray:
        """Values at (points, dim)."""
        points = check_array("x", x, ("points", len(self.box)))
        z = 2 * (points - self.box.mean(axis=1)) / np.ptp(self.box, axis=1)
        chunks = np.split(z, range(_CHUNK, len(z), _CHUNK))
        return np.concatenate([np.exp(c @ self.exponents.T) @ self.coefficients for c in chunks])

    def network(
        self, tolerance: float, activation: str | Activation = "tanh", max_width: int = MAX_WIDTH
    ) -> FeedForward:
        r"""Theorem 3's second stage: turn the sum into one hidden layer.

        Term $i$ is replaced by Proposition 2's network on its own range $|y| \le r_i = \|v_i\|_1$.
        With $m_i$ units it errs by at most $c_i/m_i$, where $c_i = 2 r_i e^{r_i} |s_i|$, and
        $m_i \propto \sqrt{c_i}$ meets the tolerance with the fewest in all.

        `tolerance` is the largest error allowed anywhere on the box. The activation needs distinct
        finite limits at $\pm\infty$, and the network takes $x$, not $z$. `OutOfReachError` is
        raised if it needs more than `max_width` units, which itself may be at most `MAX_WIDTH`.
        """
        reach = np.abs(self.exponents).sum(axis=1)
        roots = np.sqrt(2 * reach * np.exp(reach) * np.abs(self.coefficients))
        share = roots.sum() / check_positive("tolerance", tolerance)
        widths = [max(1, math.ceil(min(root * share, 1e300))) for root in roots]
        if sum(widths) > check_count("max_width", max_width, most=MAX_WIDTH):
            raise OutOfReachError(
                f"The second stage needs {sum(widths):.3g} units, beyond the limit of {max_width}, "
                f"for {len(widths)} exponentials whose coefficients have the ℓ1 norm "
                f"{np.abs(self.coefficients).sum():.3g}. Ask for a larger error.",
                sum(widths),
            )
        directions = 2 * self.exponents / np.ptp(self.box, axis=1)
        weights, biases, outputs = [], [], []
        for s, v, r, width in zip(self.coefficients, directions, reach, widths, strict=True):
            function, ends = (np.exp, (-r, r)) if r else (np.ones_like, (-1, 1))
            hidden, output = lipschitz_network(function, ends, width, activation).layers
            weights.append(np.outer(v, hidden.weights))
            biases.append(hidden.biases - v @ self.box.mean(axis=1) * hidden.weights[0])
            outputs.append(s * output.weights)
        layers = [(np.hstack(weights), np.hstack(biases)), (np.vstack(outputs), np.zeros(1))]
        return FeedForward(layers, activation)
