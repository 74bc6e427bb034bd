"""Activation functions, each with the constants that the bounds need."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsIndex

import jax
import jax.numpy as jnp
from jaxtyping import Array

from pacjax.errors import unknown_name


@jax.tree_util.register_static
@dataclass(frozen=True)
class Activation:
    r"""A scalar function $\sigma$ with its constants. Calling it applies it entry by entry.

    The bounds trust the constants: nothing checks them against the function.

    Attributes:
        name: What messages and results call it.
        function: $\sigma$, written with `jax.numpy`.
        bound: $M_\sigma = \sup|\sigma|$, infinite if there is none.
        lipschitz: The least Lipschitz constant, infinite for a jump.
        vanishes_at_zero: Whether $\sigma(0) = 0$, as case ii of Proposition 1 needs.
    """

    name: str
    function: Callable[[Array], Array]
    bound: float
    lipschitz: float
    vanishes_at_zero: bool

    def __call__(self, u: Array) -> Array:
        return self.function(u)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A built-in one is stored by its name, as JAX's own functions cannot be pickled."""
        builtin = ACTIVATIONS.get(self.name) is self
        return (get_activation, (self.name,)) if builtin else super().__reduce_ex__(protocol)


_ROOT_PI = math.sqrt(math.pi)
_RIPPLE = 2 * math.exp(-2 * math.pi**2)
_TERMS = 9  # The tenth term is below 3e-20 at x = 1/2.


def _horner(coefficients: list[float], u: Array) -> Array:
    total = coefficients[-1] * u + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * u + coefficient
    return total


def _ripple(x: Array) -> tuple[Array, Array]:
    r"""$\cos 2\pi x$ and its derivative by Taylor series: they only scale a term of 1e-8."""
    angle = 2 * math.pi * (x - jnp.round(x))
    cosine = [(-1) ** k / math.factorial(2 * k) for k in range(10)]
    sine = [(-1) ** k / math.factorial(2 * k + 1) for k in range(10)]
    return _horner(cosine, angle**2), -2 * math.pi * angle * _horner(sine, angle**2)


def _maiorov_with_slope(x: Array) -> tuple[Array, Array]:
    r"""$\sigma(x) = \sum_{j\ge1} \varphi(x-j)$ for the Gaussian $\varphi$, and $\sigma'(x)$.

    Left of 1/2 the sum is $\varphi(x-1)$ times a polynomial in $e^x$. Right of it, Poisson
    summation gives $\sigma(x) + \sigma(1-x) = \sqrt\pi (1 + 2e^{-2\pi^2} \cos 2\pi x)$.
    """
    left = jnp.maximum(jnp.minimum(x, 1 - x), -36.0)  # Further out lie slow subnormal numbers.
    weights = [math.exp((1 - j * j) / 2) / math.sqrt(2) for j in range(1, _TERMS + 1)]
    power, first = jnp.exp(left), jnp.exp(-((left - 1) ** 2) / 2)
    value = first * _horner(weights, power)
    slope = first * _horner([j * w for j, w in enumerate(weights, 1)], power) - left * value
    cosine, cosine_slope = _ripple(x)
    return (
        jnp.where(x <= 0.5, value, _ROOT_PI * (1 + _RIPPLE * cosine) - value),
        jnp.where(x <= 0.5, slope, slope + _ROOT_PI * _RIPPLE * cosine_slope),
    )


@jax.custom_jvp
def _maiorov(x: Array) -> Array:
    return _maiorov_with_slope(x)[0]


@_maiorov.defjvp
def _maiorov_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value, slope = _maiorov_with_slope(primals[0])
    return value, slope * tangents[0]


def _maiorov_hat(x: Array) -> Array:
    r"""The same sum for $\varphi(x) = (1-|x|)_+/3$, which telescopes to a ramp."""
    return jnp.clip(x, 0.0, 1.0) / 3


def _step(x: Array) -> Array:
    """The indicator of x > 0, as in the notes."""
    return jnp.heaviside(x, 0.0)


def _identity(x: Array) -> Array:
    return x


# The slope peaks within 3e-7 of 1/2, where it is flat to 2e-14.
_MAIOROV_SLOPE = sum((j - 0.5) * math.exp(-((j - 0.5) ** 2) / 2) for j in range(1, 12)) / 2**0.5

ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("tanh", jnp.tanh, 1.0, 1.0, True),
        Activation("logistic", jax.nn.sigmoid, 1.0, 0.25, False),
        Activation("relu", jax.nn.relu, math.inf, 1.0, True),
        Activation("maiorov", _maiorov, _ROOT_PI * (1 + _RIPPLE), _MAIOROV_SLOPE + 1e-13, False),
        Activation("maiorov-hat", _maiorov_hat, 1 / 3, 1 / 3, True),
        Activation("identity", _identity, math.inf, 1.0, True),
        Activation("step", _step, 1.0, math.inf, True),
    )
}


def get_activation(activation: "str | Activation") -> Activation:
    """Look an activation up by name. An `Activation` of your own is passed through.

    The names are "tanh", "logistic", "relu", "maiorov" (Lemma 4), "maiorov-hat" (Figure 2),
    "identity" and "step".
    """
    if isinstance(activation, Activation):
        return activation
    if not isinstance(activation, str) or activation not in ACTIVATIONS:
        raise unknown_name("activation", activation, ACTIVATIONS)
    return ACTIVATIONS[activation]
