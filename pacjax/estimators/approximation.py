r"""The best network of a given width for a known function, as nearly as an optimiser finds it.

Least squares gives the output layer for any hidden layer, so Adam moves the hidden layer alone
(variable projection). What it finds is an upper bound on the error of best approximation.
"""

import functools
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike
from scipy import linalg, optimize

from pacjax.compiling import compiled, own_settings
from pacjax.errors import UsageError, check_count
from pacjax.model import ensemble
from pacjax.model.activations import Activation, get_activation
from pacjax.model.descent import check_data, minimise, solve_ridge
from pacjax.model.network import hidden_layer

MAX_WIDTH = 512
_RIDGE = 1e-14  # Of the trace of the Gram matrix: about the least that Cholesky survives.
_STEEPNESS = (0.5, 1.0, 0.25)  # Of the restarts in turn, in units of one over the spacing.
_RATE = 0.3  # Adam's first step, in the same units.


@dataclass(frozen=True)
class Approximant:
    """The network that `best_network` found. Call it on (points, dim) for one value a point.

    The first row of `hidden` holds the biases. `errors` has the root mean square error of every
    restart on the fitted points, and this network has the least.
    """

    hidden: Float[np.ndarray, "inputs width"]
    output: Float[np.ndarray, "width 1"]
    activation: Activation
    errors: Float[np.ndarray, " restarts"]

    def __call__(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, " points"]:
        return ensemble.evaluate(self.hidden[None], self.output[None], x, self.activation)[0, :, 0]


def padded_width(width: int) -> int:
    """The width that is compiled: the least power of two that holds `width`, and at least 16.

    The spare units are switched off.
    """
    return max(16, 1 << (width - 1).bit_length())


@compiled("activation")
def _descend(
    start: Array,
    gains: Array,
    active: Array,
    inputs: Array,
    y: Array,
    steps: Array,
    rate: Array,
    activation: Activation,
) -> tuple[Array, Array, Array]:
    """From one start: the hidden layer `gains * parameters`, its output layer and its error."""

    def solve(parameters: Array) -> tuple[Array, Array]:
        units = active[:, None] * hidden_layer(gains * parameters, inputs, activation)
        # The output is optimal, so to first order its own change does not move the error.
        output, _ = solve_ridge(jax.lax.stop_gradient(units), y, 0.0, _RIDGE)
        return output, jnp.mean((y - output @ units) ** 2)

    # On a log scale, since squared errors fall far below Adam's epsilon.
    best, _ = minimise(lambda p: jnp.log(solve(p)[1] + 1e-30), start, steps, rate)
    output, square = solve(best)
    return gains * best, output, jnp.sqrt(square)


def _start(rng: np.random.Generator, dim: int, width: int) -> np.ndarray:
    """Unit directions, and offsets that spread the units over [-1, 1]^dim and a little beyond."""
    directions = rng.standard_normal((dim, width))
    directions /= np.linalg.norm(directions, axis=0)
    offsets = (2 * (np.arange(width) + rng.uniform(size=width)) / width - 1) * (1 + 2 / width)
    if dim == 1:
        # Offsets are then knots. The outer two face inwards: as ReLUs they make the affine part.
        directions[0, 0], directions[0, -1] = 1.0, -1.0
        offsets *= directions[0]
    return np.vstack([-offsets, directions])


def best_network(
    rng: np.random.Generator,
    x: ArrayLike,
    y: ArrayLike,
    width: int,
    activation: str | Activation = "tanh",
    steps: int = 400,
    restarts: int = 3,
) -> Approximant:
    r"""Minimise $\sum_i (y_i - f_w(x_i))^2$ over unbounded weights, and keep the best restart.

    `x` has the shape (n, dim), or (n,) for one covariate. The network has biases and takes `x` as
    given. `width` may be at most `MAX_WIDTH`. With 0 `steps` of Adam, the hidden layer stays at its
    random start. If every restart gives NaN, `UsageError` is raised.
    """
    points, values = check_data(x, y)
    check_count("width", width, most=MAX_WIDTH)
    check_count("steps", steps, least=0)
    check_count("restarts", restarts)
    unit, dim = get_activation(activation), points.shape[1]
    centre, radius = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2
    radius[radius == 0] = 1.0
    inputs = np.insert((points - centre) / radius, 0, 1.0, axis=1)
    scale, density = np.abs(values).max() or 1.0, width ** (1 / dim)
    active = 1.0 * (np.arange(padded_width(width)) < width)
    scaled, fits = values / scale, []
    with own_settings():
        for restart in range(restarts):
            start = np.pad(_start(rng, dim, width), ((0, 0), (0, len(active) - width)))
            gain = _STEEPNESS[restart % len(_STEEPNESS)] * density
            fit = _descend(start, gain, active, inputs, scaled, steps, _RATE / density, unit)
            fits.append([np.asarray(part) for part in fit])
    errors = scale * np.array([fit[2] for fit in fits])
    if np.isnan(errors).all():
        raise UsageError(f"Every fit with the activation {unit.name!r} gave NaN. Check its values.")
    hidden, output, _ = fits[np.nanargmin(errors)]
    slopes = hidden[1:, :width] / radius[:, None]
    hidden = np.vstack([hidden[0, :width] - centre @ slopes, slopes])
    return Approximant(hidden, scale * output[:width, None], unit, errors)


def polished(network: Approximant, x: np.ndarray, y: np.ndarray, steps: int) -> Approximant:
    """The network after Gauss-Newton steps, which can go on where Adam stalls on smooth units."""
    inputs, sigma = np.insert(x, 0, 1.0, axis=1), network.activation

    @functools.lru_cache(maxsize=1)
    def solve(hidden: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The units' inputs, an orthonormal basis of their values, and the output layer."""
        sums = inputs @ np.reshape(hidden, network.hidden.shape)
        units = ensemble.activate(sigma, sums)
        left, sizes, right = linalg.svd(units, full_matrices=False, lapack_driver="gesvd")
        kept = sizes > 1e-12 * sizes[0]
        return sums, left[:, kept], right[kept].T @ (y @ left[:, kept] / sizes[kept])

    def residuals(hidden: np.ndarray) -> np.ndarray:
        basis = solve(tuple(hidden))[1]
        return np.asarray(basis @ (y @ basis) - y)

    def jacobian(hidden: np.ndarray) -> np.ndarray:
        """Kaufman's form, which leaves out the change of the output layer."""
        sums, basis, output = solve(tuple(hidden))
        above, below = ensemble.activate(sigma, np.stack([sums + 1e-5, sums - 1e-5]))
        moves = (inputs[:, :, None] * ((above - below) * output / 2e-5)[:, None]).reshape(
            len(y), -1
        )
        return np.asarray(moves - basis @ (basis.T @ moves))

    options = {"method": "lm", "x_scale": 1.0, "max_nfev": steps}
    best = optimize.least_squares(residuals, network.hidden.ravel(), jacobian, **options).x
    output = solve(tuple(best))[2][:, None]
    return replace(network, hidden=best.reshape(network.hidden.shape), output=output)
