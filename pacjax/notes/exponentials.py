"""Fit sums of exponentials (Proposition 1 of the notes), and turn them into networks (Theorem 3).

A function maps points of shape (points, dim) to one finite value a point. A box is one (low, high)
for each input, and has at most `MAX_DIM` inputs.
"""

import itertools

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from pacjax.errors import check_count, check_positive
from pacjax.model.activations import Activation
from pacjax.notes.feedforward import FeedForward, check_interval
from pacjax.notes.universal import (
    MAX_WIDTH,
    ExponentialSum,
    Function,
    OutOfReachError,
    sample_function,
)

MAX_DIM = 3
MAX_DEGREE = 16
_SPACING = 0.5  # Closer exponents make the terms collinear; wider ones, too steep.
_GRID_SIDE = {1: 1025, 2: 65, 3: 25}
_LEVELS = {1: (0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12), 2: (0.5, 1, 2, 3, 5), 3: (0.5, 1.5, 3)}
_ROUNDS = 60
_ADDED = 24  # Points that join the linear programme in each round.
_MARGIN = 0.98  # The programme aims inside the tolerance, so that the rounds end.


def _check_box(box: ArrayLike) -> np.ndarray:
    sides = np.array([check_interval(side.tolist()) for side in np.atleast_2d(box)])
    check_count("The number of inputs", len(sides), most=MAX_DIM)
    return sides


def _product(axis: ArrayLike, dim: int) -> np.ndarray:
    return np.array(list(itertools.product(np.asarray(axis), repeat=dim)))


def _placed(z: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.clip(box.mean(axis=1) + z * np.ptp(box, axis=1) / 2, *box.T)


def _scaled_terms(z: np.ndarray, exponents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each exponential over its largest value on the cube, and the logarithm of that value."""
    reach = np.abs(exponents).sum(axis=1)
    return np.exp(z @ exponents.T - reach), reach


def grid_error(function: Function, approximant: Function, box: ArrayLike) -> float:
    r"""The largest $|f - g|$ on a regular grid of 1025, 65² or 25³ points.

    It is at most $\|f - g\|_\infty$.
    """
    sides = _check_box(box)
    x = _placed(_product(np.linspace(-1, 1, _GRID_SIDE[len(sides)]), len(sides)), sides)
    return float(np.abs(sample_function(function, x) - sample_function(approximant, x)).max())


def fit_exponentials(function: Function, box: ArrayLike, degree: int) -> ExponentialSum:
    r"""Fit a sum of exponentials by least squares at Chebyshev points.

    `degree` is the total degree $p$ of the lattice of exponents, from 0 to `MAX_DEGREE`. For $d$
    inputs the sum has $\binom{p + d}{d}$ terms.
    """
    sides = _check_box(box)
    dim, degree = len(sides), check_count("degree", degree, least=0, most=MAX_DEGREE)
    powers = _product(np.arange(degree + 1), dim)
    powers = powers[powers.sum(axis=1) <= degree]
    exponents = _SPACING * (powers - powers.mean(axis=0))
    side = {1: 8, 2: 3, 3: 1}[dim] * degree + 4
    z = _product(np.cos(np.linspace(0, np.pi, side)), dim)
    terms, reach = _scaled_terms(z, exponents)
    values = sample_function(function, _placed(z, sides))
    scaled = np.linalg.lstsq(terms, values, rcond=1e-14)[0]
    return ExponentialSum(scaled * np.exp(-reach), exponents, sides)


def sparse_exponentials(function: Function, box: ArrayLike, tolerance: float) -> ExponentialSum:
    r"""Find a sum of exponentials near the function that is cheap to turn into a network.

    It minimises $\sum_i r_i e^{r_i} |s_i|$, with $r_i = \|v_i\|_1$, over a fixed dictionary of
    exponents. That is a linear programme, to which the worst grid points are added in rounds.
    Unused terms other than the constant are left out of the result.

    `tolerance` is the largest error allowed on the grid of `grid_error`. If no sum is found within
    it, `OutOfReachError` is raised.
    """
    sides, tolerance = _check_box(box), check_positive("tolerance", tolerance)
    dim, levels = len(sides), np.array(_LEVELS[len(sides)])
    exponents = _product(np.r_[-levels, 0, levels], dim)
    z = _product(np.linspace(-1, 1, _GRID_SIDE[dim]), dim)
    terms, reach = _scaled_terms(z, exponents)
    values = sample_function(function, _placed(z, sides))
    middle, spread = values.mean(), max(np.ptp(values), tolerance)
    values, slack = (values - middle) / spread, tolerance / spread
    scaled, chosen = np.zeros(len(exponents)), np.zeros(len(z), dtype=bool)
    for _ in range(_ROUNDS):
        errors = np.abs(terms @ scaled - values)
        if errors.max() <= slack:
            coefficients = spread * scaled * np.exp(-reach) + middle * (reach == 0)
            used = (coefficients != 0) | (reach == 0)
            return ExponentialSum(coefficients[used], exponents[used], sides)
        # The worst points are neighbours, so take a spread of all that are too far off.
        off = np.argsort(-errors)[: np.count_nonzero(errors > slack)]
        chosen[off[:: max(1, len(off) // _ADDED)]] = True
        rows, wanted = np.hstack([terms[chosen], -terms[chosen]]), values[chosen]
        limits = np.r_[wanted, -wanted] + _MARGIN * slack
        found = linprog(np.r_[reach, reach], np.vstack([rows, -rows]), limits, bounds=(0, 1e6))
        if not found.success:
            break
        scaled = np.subtract(*found.x.reshape(2, -1))
    raise OutOfReachError(
        f"The first stage found no sum of its {len(exponents)} exponentials within {tolerance:.3g} "
        "of the function, which is too rough for them or not continuous. Ask for a larger error."
    )


def universal_network(
    function: Function,
    box: ArrayLike,
    epsilon: float,
    activation: str | Activation = "tanh",
    max_width: int = MAX_WIDTH,
) -> FeedForward:
    r"""Theorem 3: one hidden layer within $\varepsilon$ of a continuous function.

    Each stage has half of $\varepsilon$. The second is bounded on the whole box. The first is met
    on a grid and checked between its points, which is all that a function's values allow. The
    activation needs distinct finite limits at $\pm\infty$. The network takes points of the box as
    they are.

    `OutOfReachError` is raised if the first stage finds no sum or is more than $3\varepsilon/4$ off
    between the grid's points, or if the second needs more than `max_width` units. `max_width`
    itself may be at most `pacjax.notes.universal.MAX_WIDTH`.
    """
    sides = _check_box(box)
    first = sparse_exponentials(function, sides, check_positive("epsilon", epsilon) / 2)
    # Multiples of irrational numbers fill the box evenly, and meet no grid.
    steps = np.sqrt([2, 3, 5][: len(sides)])
    between = _placed(2 * (np.outer(np.arange(1, 4097), steps) % 1) - 1, sides)
    missed = float(np.abs(first(between) - sample_function(function, between)).max())
    if missed > 0.75 * epsilon:
        raise OutOfReachError(
            f"The first stage is within {epsilon / 2:.3g} of the function on its grid, but "
            f"{missed:.3g} off between the points. Use a smaller box or ask for a larger error."
        )
    return first.network(epsilon - max(missed, epsilon / 2), activation, max_width)
