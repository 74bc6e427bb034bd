"""Properties 1 to 4 and Proposition 6, on random finite classes and by exact enumeration.

Each rule draws a class, one row of values a function, and returns the two sides of its statement.
With `broken`, it drops a hypothesis.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pacjax.notes.rademacher import finite_complexity

_FUNCTIONS = 5


def _rad(values: np.ndarray) -> float:
    return finite_complexity(values).value


def _class(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.normal(size=(_FUNCTIONS, n))


def _lipschitz(rng: np.random.Generator) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """A function with its constant: a random zigzag off the origin, or a scaled usual one."""
    constant, corners = rng.uniform(0.25, 3), np.r_[-50, np.sort(rng.normal(size=6)), 50]
    heights = rng.normal() + np.r_[0, np.cumsum(rng.choice([-1, 1], 7) * np.diff(corners))]
    zigzag = partial(np.interp, xp=corners, fp=heights)
    shapes: list[Callable] = [zigzag, np.tanh, np.abs, np.positive]
    shape = shapes[rng.integers(len(shapes))]
    return lambda u: constant * shape(u), constant


def _scaling(rng: np.random.Generator, n: int, broken: bool) -> tuple[float, float]:
    values, c = _class(rng, n), rng.uniform(-3, 3)
    factors = c * rng.choice([-1, 1], (_FUNCTIONS, 1)) if broken else c
    return _rad(factors * values), abs(c) * _rad(values)


def _sum(rng: np.random.Generator, n: int, broken: bool) -> tuple[float, float]:
    first, second = _class(rng, n), _class(rng, n)
    sums = first + second if broken else (first[:, None] + second).reshape(-1, n)
    return _rad(sums), _rad(first) + _rad(second)


def _hull(rng: np.random.Generator, n: int, broken: bool) -> tuple[float, float]:
    values, weights = _class(rng, n), rng.dirichlet(np.full(_FUNCTIONS, 0.2), 200)
    weights = 2 * weights - 1 / _FUNCTIONS if broken else weights
    return _rad(np.vstack([values, weights @ values])), _rad(values)


def _contraction(rng: np.random.Generator, n: int, broken: bool) -> tuple[float, float]:
    values = 10 ** rng.uniform(-2, 0.5) * _class(rng, n)
    function, constant = (np.sign, 1.0) if broken else _lipschitz(rng)
    return _rad(function(values)), constant * _rad(values)


def _layer(rng: np.random.Generator, n: int, broken: bool) -> tuple[float, float]:
    """A finite part of the new class. It holds the extreme points, so is exact for a linear σ."""
    drawn, (a, b) = _class(rng, n), rng.uniform(0, 2, 2)
    below = drawn[:1] + 0.1 * drawn if broken else np.vstack([drawn, -drawn, np.zeros(n)])
    inside = rng.laplace(size=(40, len(below)))
    inside /= np.abs(inside).sum(axis=1, keepdims=True)
    mixed = b * np.vstack([below, -below, inside @ below])
    function, constant = _lipschitz(rng)
    layer = function(np.vstack([mixed + bias for bias in np.linspace(-a, a, 5)]))
    return _rad(layer), constant * (a / math.sqrt(n) + b * _rad(below))


@dataclass(frozen=True)
class Rule:
    """`control` says what `broken` changes. An identity must hold in both directions."""

    sides: Callable[[np.random.Generator, int, bool], tuple[float, float]]
    text: str
    control: str
    identity: bool


RULES = {
    "Property 1": Rule(
        _scaling, "RAD(cH) = |c| RAD(H)", "each function has its own sign of c", True
    ),
    "Property 2": Rule(_sum, "RAD(H1 + H2) = RAD(H1) + RAD(H2)", "only matched pairs added", True),
    "Property 3": Rule(_hull, "RAD(conv H) = RAD(H)", "negative weights allowed", True),
    "Property 4": Rule(_contraction, "RAD(φ(H)) ≤ L RAD(H)", "φ has a jump", False),
    "Proposition 6": Rule(_layer, "RAD(G) ≤ L (a/√n + b RAD(F))", "F is not symmetric", False),
}
