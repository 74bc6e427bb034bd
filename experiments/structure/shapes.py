"""Targets and designs that hide a low dimension among more inputs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pacjax.plugins.catalogue import Traits
from pacjax.simulation.data import centred
from pacjax.simulation.designs import Design
from pacjax.targets.classes import TargetClass
from pacjax.targets.sobolev import CosineSeries, sobolev

RADIUS = 4.0  # Of the Sobolev ball. At smoothness 1, a profile then has a variance near 1.


@dataclass(frozen=True, eq=False)
class Ridges:
    r"""$\sum_j g_j(\theta_j^\top u)/\sqrt J$, for inputs $u$ between −1 and 1.

    Each profile $g_j$ is a function on [−1, 1] that stays level beyond it. Each direction
    $\theta_j$ has the length 1, so that its index has the same variance at any dim.
    """

    directions: np.ndarray
    profiles: list[CosineSeries]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        indices = (1 + np.clip(self.directions @ centred(x).T, -1, 1)) / 2
        terms = [g(index[:, None]) for g, index in zip(self.profiles, indices, strict=True)]
        return np.asarray(np.sum(terms, axis=0) / math.sqrt(len(terms)))


def _series(smoothness: float, dim: int, rng: Generator) -> CosineSeries:
    return CosineSeries(RADIUS * sobolev(smoothness, dim, rng).coefficients)


def _ridge(smoothness: float, dim: int, rng: Generator) -> Ridges:
    direction = rng.standard_normal((1, dim))
    return Ridges(direction / np.linalg.norm(direction), [_series(smoothness, 1, rng)])


def _additive(smoothness: float, dim: int, rng: Generator) -> Ridges:
    return Ridges(np.eye(dim), [_series(smoothness, 1, rng) for _ in range(dim)])


def _winding(coordinates: np.ndarray, dim: int) -> np.ndarray:
    """The first inputs are free, and the others are waves in their sum."""
    angles = np.pi * coordinates.sum(axis=1, keepdims=True) + np.arange(dim - coordinates.shape[1])
    return np.hstack([coordinates, 0.5 + 0.4 * np.cos(1.5 * angles)])


def _curve(size: int, dim: int, rng: Generator) -> np.ndarray:
    return _winding(rng.uniform(size=(size, 1)), dim)


def _surface(size: int, dim: int, rng: Generator) -> np.ndarray:
    return _winding(rng.uniform(size=(size, 2)), dim)


for _function, _dim in ((_ridge, 1), (_additive, 1), (_curve, 1), (_surface, 2)):
    _function.effective_dim = _dim  # type: ignore[union-attr]


@dataclass(frozen=True)
class _Manifold(Design):
    """A design of n distinct points that do not fill the cube."""

    @property
    def traits(self) -> Traits:
        return Traits(distinct=True)


class Shape(NamedTuple):
    """Where the structure lies: in the target, or in the design."""

    target: TargetClass
    design: Design


_SMOOTH = TargetClass("all inputs", _series, 1)
SHAPES = {
    "ridge": Shape(TargetClass("one direction", _ridge, 1), Design.get("distinct")),
    "additive": Shape(TargetClass("additive", _additive, 1), Design.get("distinct")),
    "curve": Shape(_SMOOTH, _Manifold("curve", _curve, 1)),
    "surface": Shape(_SMOOTH, _Manifold("surface", _surface, 1)),
}
