r"""Theorem 6's hypothesis: the prior's balls hold a close network for every function of the class.

We build those networks. The hidden layer is fixed, and the output layer is a ridge regression on
the function's lowest cosine terms. The output weights and the error are then linear in the
function, so their largest values over the unit Sobolev ball are two matrix norms. No optimiser and
no drawn target is involved.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from pacjax.errors import check_count
from pacjax.model.activations import Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Prior
from pacjax.simulation.data import centred
from pacjax.targets.sobolev import MAX_DIM, cosines, frequency_norms

POINTS_A_UNIT = 16  # For each integral over the cube, at least.
_FLAT = 2  # Units that carry the constant term. One alone would need a weight above 1.
_TERMS = (0.125, 0.25, 0.5, 1.0)  # For each unit.
_LEAST_RIDGE = 1e-26  # Of the largest squared singular value: below it lies rounding.


class Cover(NamedTuple):
    r"""Every $f$ of the ball is within `error` in $L_2$ of the network (`hidden`, `outputs` @ a).

    Here a holds the coefficients of $f$ at the `frequencies`.
    """

    error: float
    hidden: np.ndarray
    outputs: np.ndarray
    frequencies: np.ndarray


def _ridges(width: int, dim: int) -> np.ndarray:
    """Units of slope 1 whose directions and offsets spread evenly, after those that are flat."""
    from scipy.stats import qmc

    count = max(0, width - _FLAT)
    directions = special.ndtri(qmc.Halton(dim, seed=0).random(count)).T
    offsets = 2 * (np.arange(count) + 0.5) / max(count, 1) - 1
    ridges = np.vstack([offsets, directions / np.linalg.norm(directions, axis=0)])
    ridges[0] *= np.sign(ridges[1])  # With one covariate, this spaces the steps evenly.
    return np.hstack([np.eye(dim + 1, 1).repeat(width - count, axis=1), ridges])


def _norm(matrix: np.ndarray) -> float:
    return math.sqrt(max(0.0, linalg.eigvalsh(matrix.T @ matrix)[-1]))


def _gains(sizes: np.ndarray, overlap: np.ndarray, radius: float) -> np.ndarray:
    """Of the singular directions, under the least ridge that keeps every output in its ball."""

    def gains(log_ridge: float) -> np.ndarray:
        return np.asarray(sizes / (sizes**2 + math.exp(log_ridge)))

    def excess(log_ridge: float) -> float:
        return _norm(gains(log_ridge)[:, None] * overlap) / radius - 1

    least, most = math.log(_LEAST_RIDGE * sizes[0] ** 2), math.log(2 * sizes[0] / radius + 1)
    return gains(
        least if excess(least) <= 0 else optimize.brentq(excess, least, most, xtol=1e-3) + 2e-3
    )


@functools.lru_cache(maxsize=16)  # Every replicate of a size asks for the same.
def cover(smoothness: float, dim: int, width: int, activation: Activation, prior: Prior) -> Cover:
    r"""The networks inside the balls $\|w_\ell\|_F \le B_\ell$, at the best of a few cutoffs.

    They are fitted on one set of Sobol points, and their error is measured on another. The terms
    beyond the cutoff are dropped. Those lie in a ball of their own, and by the Cauchy-Schwarz
    inequality its squared radius adds to the squared error on the rest.
    """
    from scipy.stats import qmc

    along = width ** (1 / check_count("dim", dim, most=MAX_DIM))
    norms = frequency_norms((math.ceil(2 * along) + 1,) * dim)
    order = np.argsort(norms.ravel(), kind="stable")[: width + 1]
    frequencies = np.stack(np.unravel_index(order, norms.shape), axis=1)
    axes = np.maximum(1, np.pi * norms.ravel()[order]) ** -smoothness  # Of the ball.
    radii = prior.rho1 * math.sqrt(2 * (dim + 1) * width), prior.rho2 * math.sqrt(2 * width)
    hidden = radii[0] * (ridges := _ridges(width, dim)) / np.linalg.norm(ridges)

    def sample(seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The units and the ball's axes at points whose squares sum to integrals."""
        power = max(12, math.ceil(math.log2(POINTS_A_UNIT * width)))
        points, root = qmc.Sobol(dim, seed=seed).random_base2(power), 2 ** (-power / 2)
        pairs = zip(points.T, frequencies.T, strict=True)
        basis = math.prod(cosines(x, k.max() + 1)[:, k] for x, k in pairs) * axes
        return root * activate(activation, hidden[0] + centred(points) @ hidden[1:]), root * basis

    units, basis = sample(0)
    left, sizes, right = linalg.svd(units, full_matrices=False)
    overlap, found = left.T @ basis, []
    units, basis = sample(1)
    for terms in {math.ceil(share * width) for share in _TERMS}:
        gains = _gains(sizes, overlap[:, :terms], radii[1])
        outputs = right.T @ (gains[:, None] * overlap[:, :terms])
        error = math.hypot(_norm(basis[:, :terms] - units @ outputs), axes[terms])
        found.append(Cover(error, hidden, outputs / axes[:terms], frequencies[:terms]))
    return min(found, key=lambda each: each.error)


def cover_floor(width: int, activation: Activation, prior: Prior) -> float:
    r"""A lower bound: the ball holds $f = 1$, and $|f_w| \le M_\sigma B_2 \sqrt{D_1}$."""
    return max(0.0, 1 - activation.bound * prior.rho2 * math.sqrt(2) * width)
