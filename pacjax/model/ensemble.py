"""Evaluate many networks at many points, in blocks: bounded memory, few compilations."""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from pacjax.arrays import padded
from pacjax.compiling import compiled, own_settings
from pacjax.model.activations import Activation
from pacjax.model.network import Weights, network

_NETWORKS = 16
_POINTS = 512
_FEW_POINTS = 32
_BLOCK = 2**13


@compiled("activation")
def _block(hidden: Array, output: Array, x: Array, activation: Activation) -> Array:
    return jax.lax.map(lambda w: network(Weights(*w), x, activation), (hidden, output))


@compiled("activation")
def _activate_block(activation: Activation, block: Array) -> Array:
    return activation(block)


def activate(activation: Activation, u: np.ndarray) -> np.ndarray:
    """The activation on NumPy arrays in float64. Blocks of one size need one compilation."""
    flat = padded(u.astype(float).ravel(), _BLOCK)
    with own_settings():
        for block in flat.reshape(-1, _BLOCK):
            block[:] = np.asarray(_activate_block(activation, block))
    return flat[: u.size].reshape(u.shape)


def _by_numpy(hidden: np.ndarray, output: np.ndarray, x: np.ndarray, activation: Activation) -> Any:
    return activate(activation, np.insert(x, 0, 1.0, axis=1) @ hidden) @ output


def _by_block(hidden: np.ndarray, output: np.ndarray, x: np.ndarray, activation: Activation) -> Any:
    weights = padded(hidden, _NETWORKS, 1, 4), padded(output, _NETWORKS, 4)
    points = padded(x, _POINTS if len(x) > _POINTS // 2 else _POINTS // 4)
    with own_settings():
        return np.asarray(_block(*weights, points, activation))[: len(hidden), : len(x)]


def _pieces(
    hidden: np.ndarray, output: np.ndarray, x: np.ndarray, activation: Activation
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    method, many = _by_block, _NETWORKS
    if len(x) <= _FEW_POINTS or len(hidden) == 1:  # Not worth a compilation for each width.
        method, many = _by_numpy, max(1, 8 * _BLOCK // (hidden.shape[2] * max(1, len(x))))
    for first, start in itertools.product(range(0, len(x), _POINTS), range(0, len(hidden), many)):
        networks, points = slice(start, start + many), slice(first, first + _POINTS)
        yield networks, points, method(hidden[networks], output[networks], x[points], activation)


def evaluate(
    hidden: Float[np.ndarray, "networks inputs width"],
    output: Float[np.ndarray, "networks width outputs"],
    x: Float[np.ndarray, "points dim"],
    activation: Activation,
) -> Float[np.ndarray, "networks points outputs"]:
    """Every network at every point, in float64."""
    values = np.empty((len(hidden), len(x), output.shape[2]))
    for networks, points, piece in _pieces(hidden, output, x, activation):
        values[networks, points] = piece
    return values


def moments(
    hidden: Float[np.ndarray, "networks inputs width"],
    output: Float[np.ndarray, "networks width outputs"],
    x: Float[np.ndarray, "points dim"],
    activation: Activation,
) -> tuple[Float[np.ndarray, "points outputs"], Float[np.ndarray, "points outputs"]]:
    """Mean and variance over the networks, without holding all their values."""
    origin, total, squares = np.zeros((3, len(x), output.shape[2]))
    for networks, points, piece in _pieces(hidden, output, x, activation):
        if networks.start == 0:
            origin[points] = piece[0]  # The spread can be 1e-8 of the values, so shift first.
        shifted = piece - origin[points]
        total[points] += shifted.sum(axis=0)
        squares[points] += (shifted**2).sum(axis=0)
    mean = total / len(hidden)
    return origin + mean, np.maximum(squares / len(hidden) - mean**2, 0.0)
