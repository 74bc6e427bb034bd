"""The paper's network and its Gaussian prior."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pacjax.errors import UsageError, check_positive
from pacjax.model.activations import Activation


class Weights(NamedTuple):
    """The weights $w = (w_1, w_2)$ of equation (3).

    The first row of `hidden`, $w_1$, holds the biases. `output`, $w_2$, has no bias.
    """

    hidden: Float[Array, "inputs width"]
    output: Float[Array, "width outputs"]


def with_constant(x: Float[Array, "points dim"]) -> Float[Array, "points dim+1"]:
    """Put the constant coordinate in front of the covariates, so that each row is $(1, x)$."""
    return jnp.concatenate([jnp.ones((x.shape[0], 1), x.dtype), x], axis=1)


@jax.custom_jvp
def _thin(hidden: Array, inputs: Array) -> Array:
    """Written out, so thin a product fuses with the activation. Its gradient would not."""
    terms = [row[:, None] * column for row, column in zip(hidden, inputs.T, strict=True)]
    return sum(terms[1:], terms[0])


_thin.defjvps(lambda dw, _, w, x: dw.T @ x.T, lambda dx, _, w, x: w.T @ dx.T)


def hidden_layer(
    hidden: Float[Array, "inputs width"],
    inputs: Float[Array, "points inputs"],
    activation: Activation,
) -> Float[Array, "width points"]:
    r"""$\sigma(w_1^\top x)$, the hidden units' values. `inputs` include the constant coordinate."""
    return activation(hidden.T @ inputs.T if inputs.shape[1] > 4 else _thin(hidden, inputs))


def network(
    w: Weights, x: Float[Array, "points dim"], activation: Activation
) -> Float[Array, "points outputs"]:
    r"""$f_w(x) = w_2^\top \sigma(w_1^\top (1, x))$, equation (3) of the paper."""
    return hidden_layer(w.hidden, with_constant(x), activation).T @ w.output


@dataclass(frozen=True)
class Prior:
    r"""$\pi = N(0, \rho_1^2 I) \otimes N(0, \rho_2^2 I)$, the paper's Assumption (N).

    `rho1` is the standard deviation of each hidden weight and bias, and `rho2` is that of each
    output weight.
    """

    rho1: float
    rho2: float

    def __post_init__(self) -> None:
        check_positive("rho1", self.rho1)
        check_positive("rho2", self.rho2)

    def sample(self, key: Array, dim: int, width: int, outputs: int = 1) -> Weights:
        r"""Draw one network from $\pi$, with the shapes (dim + 1, width) and (width, outputs)."""
        hidden_key, output_key = jax.random.split(key)
        return Weights(
            self.rho1 * jax.random.normal(hidden_key, (dim + 1, width)),
            self.rho2 * jax.random.normal(output_key, (width, outputs)),
        )


def check_papers(prior: object) -> None:
    """Refuse a prior with another law or learned scales, in code that knows only the paper's.

    A `GeneralPrior` has `rho1` and `rho2` too, so it would otherwise pass unnoticed.
    """
    if not getattr(prior, "is_papers", True):
        raise UsageError("This takes only the paper's prior. Give it Prior(rho1, rho2).")
