r"""The best network of a given width for a known function, as nearly as an optimiser finds it.

Least squares gives the output layer for any hidden layer, so the Gauss-Newton method moves the
hidden layer alone (variable projection). What it finds is an upper bound on the error of best
approximation.
"""

import functools
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy import linalg, optimize

from pacjax.errors import UsageError, check_count
from pacjax.model import ensemble
from pacjax.model.activations import Activation, get_activation
from pacjax.model.descent import check_data

MAX_WIDTH = 512
_ROUNDING = 1e-12  # Of the largest singular value of the units.
_SHARPNESS = (0.5, 1.0, 0.25)  # Of the restarts in turn, in units of one over the spacing.
_NUDGE = 1e-5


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


def _descend(
    start: np.ndarray, inputs: np.ndarray, y: np.ndarray, steps: int, activation: Activation
) -> tuple[np.ndarray, np.ndarray, float]:
    """From one start: the hidden layer, its output layer and its error."""

    @functools.lru_cache(maxsize=1)
    def solve(hidden: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The units' inputs, an orthonormal basis of their values, and the output layer."""
        sums = inputs @ np.reshape(hidden, start.shape)
        if not np.isfinite(units := ensemble.activate(activation, sums)).all():
            raise UsageError(f"The activation {activation.name!r} gave NaN. Check its values.")
        left, sizes, right = linalg.svd(units, full_matrices=False, lapack_driver="gesvd")
        kept = sizes > _ROUNDING * sizes[0]
        return sums, left[:, kept], right[kept].T @ (y @ left[:, kept] / sizes[kept])

    def residuals(hidden: np.ndarray) -> np.ndarray:
        basis = solve(tuple(hidden))[1]
        return np.asarray(basis @ (y @ basis) - y)

    def jacobian(hidden: np.ndarray) -> np.ndarray:
        """Kaufman's form, which leaves out the change of the output layer."""
        sums, basis, output = solve(tuple(hidden))
        above, below = ensemble.activate(activation, np.stack([sums + _NUDGE, sums - _NUDGE]))
        moves = inputs[:, :, None] * ((above - below) * output / (2 * _NUDGE))[:, None]
        moves = moves.reshape(len(y), -1)
        return np.asarray(moves - basis @ (basis.T @ moves))

    best = start.ravel()
    if steps:
        best = optimize.least_squares(residuals, best, jacobian, max_nfev=steps, gtol=None).x
    return best.reshape(start.shape), solve(tuple(best))[2], np.sqrt(np.mean(residuals(best) ** 2))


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
    steps: int = 40,
    restarts: int = 3,
) -> Approximant:
    r"""Minimise $\sum_i (y_i - f_w(x_i))^2$ over unbounded weights, and keep the best restart.

    `x` has the shape (n, dim), or (n,) for one covariate. The network has biases and takes `x` as
    given. `width` may be at most `MAX_WIDTH`. With 0 `steps`, the hidden layer stays at its random
    start.
    """
    points, values = check_data(x, y)
    check_count("width", width, most=MAX_WIDTH)
    check_count("steps", steps, least=0)
    check_count("restarts", restarts)
    unit, dim = get_activation(activation), points.shape[1]
    centre, radius = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2
    radius[radius == 0] = 1.0
    inputs = np.insert((points - centre) / radius, 0, 1.0, axis=1)
    scale, fits = np.abs(values).max() or 1.0, []
    for restart in range(restarts):
        start = _SHARPNESS[restart % len(_SHARPNESS)] * width ** (1 / dim) * _start(rng, dim, width)
        fits.append(_descend(start, inputs, values / scale, steps, unit))
    errors = scale * np.array([fit[2] for fit in fits])
    hidden, output, _ = fits[np.argmin(errors)]
    slopes = hidden[1:] / radius[:, None]
    hidden = np.vstack([hidden[0] - centre @ slopes, slopes])
    return Approximant(hidden, scale * output[:, None], unit, errors)
