r"""A mass matrix for the weights of a deep network, with one Kronecker product for each layer.

A layer's inputs are correlated, and so are the pulls on its units. A diagonal mass ignores both,
and its paths then crawl along most directions. The two factors are the correlations between the
columns and between the rows of the layer's gradient, as in Shampoo (Gupta, Koren and Singer, 2018).
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pacjax.model.deep import Architecture

Factors = list[tuple[Any, Any]]  # For each layer: of its inputs and of its units, or None.

_DAMPING = 0.03  # The flattest directions bend too much to be followed in long steps.
_LARGEST = 128  # A larger factor would cost more than the gradient.


def identity(net: Architecture, chains: int) -> Factors:
    """The factors before any gradient has been seen."""

    def factor(side: int) -> np.ndarray | None:
        return np.tile(np.eye(side), (chains, 1, 1)) if side <= _LARGEST else None

    return [(factor(len(m)), factor(len(m.T))) for m in net.matrices(np.zeros(net.weights))]


def blend(net: Architecture, factors: Factors, slopes: np.ndarray, memory: float) -> Factors:
    """A moving average, with the gradients `slopes` by chain, step and coordinate."""

    def moved(old: np.ndarray | None, matrices: np.ndarray) -> np.ndarray | None:
        rows = matrices.reshape(len(slopes), -1, matrices.shape[-1])
        return None if old is None else memory * old + (1 - memory) * rows.mT @ rows / rows.shape[1]

    pairs = zip(factors, net.matrices(slopes[..., : net.weights]), strict=True)
    return [(moved(inputs, m.mT), moved(units, m)) for (inputs, units), m in pairs]


def inverse_and_root(factors: Factors) -> tuple[Factors, Factors]:
    """Those of the mass matrix: one turns a momentum into a velocity, and the other draws it."""

    def damped(products: np.ndarray) -> np.ndarray:
        sizes = np.sqrt(np.diagonal(products, axis1=1, axis2=2))[:, None]
        return (1 - _DAMPING) * products / sizes / sizes.mT + _DAMPING * np.eye(products.shape[1])

    masses = jax.tree.map(damped, factors)
    return jax.tree.map(np.linalg.inv, masses), jax.tree.map(np.linalg.cholesky, masses)


def times(net: Architecture, factors: Factors, vector: Any) -> Any:
    """The product with a vector whose first entries are the weights. The rest are unchanged."""
    pieces: list[Any] = []
    leading = vector.shape[:-1]
    for (inputs, units), m in zip(factors, net.matrices(vector[..., : net.weights]), strict=True):
        m = m if inputs is None else inputs @ m
        m = m.mT if units is None else units @ m.mT
        pieces += [m] if len(pieces) == len(net.shapes) - 1 else [m[..., 1:], m[..., 0]]
    join = jnp.concatenate if isinstance(vector, jax.Array) else np.concatenate
    return join([*(each.reshape(*leading, -1) for each in pieces), vector[..., net.weights :]], -1)
