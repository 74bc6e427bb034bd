"""The network, and its Gibbs posterior as a pytree."""

import itertools
import math
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax.core import Tracer
from jaxtyping import Array

from pacjax.arrays import as_numbers
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model import deep
from pacjax.model.activations import Activation, get_activation
from pacjax.theory.rates import round_width, sobolev_width, theorem_scales
from pacjax.theory.temperatures import GAUSSIAN_RATIO

Weights = tuple[Array, ...]
_LEAVES = ("x", "y", "counts", "rho1", "rho2", "beta")


def theorem(n: int, dim: int, smoothness: float, noise: float) -> dict[str, Any]:
    r"""The `width`, `rho1`, `rho2` and `beta` under which Theorem 6 gives the minimax rate.

    They suit `n` rows with `dim` inputs between −1 and 1, a function in the unit Sobolev ball of
    this `smoothness`, and normal errors whose standard deviation is `noise`. The width is equation
    (12), and $\beta = 4\sigma^2$. The paper leaves the scales open, so they are our construction.
    The arguments are plain numbers, since the width sets the shapes of arrays.
    """
    smoothness, dim = check_positive("smoothness", smoothness), check_count("dim", dim)
    beta = GAUSSIAN_RATIO * check_positive("noise", noise) ** 2
    width = round_width(sobolev_width(check_positive("n", n), beta, smoothness, dim))
    rho1, rho2 = theorem_scales(width, dim)
    return {"width": width, "rho1": rho1, "rho2": rho2, "beta": beta}


def _floats(name: str, values: Any) -> Array:
    """NumPy converts first, as JAX would cut a large whole number to 32 bits."""
    if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(values)):
        return jnp.asarray(as_numbers(name, values), float)
    if jnp.iscomplexobj(array := jnp.asarray(values)):
        raise UsageError(f"{name} is complex. Give real numbers.")
    return array.astype(float)


def _activation(given: Any) -> Activation:
    """A bare function has no known constants, which only the bounds would need."""
    if callable(given) and not isinstance(given, Activation):
        return Activation(getattr(given, "__name__", "yours"), given, math.inf, math.inf, False)
    return get_activation(given)


def as_points(x: Any, dim: int | None = None) -> Array:
    """As a matrix with a row for each point. A vector is one input."""
    given = _floats("x", x)
    points = given[:, None] if given.ndim == 1 else given
    if points.ndim != 2 or dim not in (None, points.shape[1]):
        raise UsageError(f"x has shape {given.shape}. Give it the shape (points, {dim or 'dim'}).")
    return points


def network(weights: Weights, x: Any, activation: str | Callable[[Array], Array] = "tanh") -> Array:
    r"""The network's values at the rows of `x`. With one hidden layer, $w_2^\top \sigma(w_1^\top
    (1, x))$, which is equation (3) of the paper.

    `weights` has a matrix of shape (1 + inputs, width) for each hidden layer, with the biases in
    its first row. The output weights come last, with the shape (width,) or (width, outputs). The
    values have the shape (points,) or (points, outputs).
    """
    *hidden, output = weights
    shapes = [jnp.shape(each) for each in weights]
    wanted = [(1 + below[-1], *own[-1:]) for below, own in itertools.pairwise(shapes[:-1]) if below]
    if (
        not hidden
        or len(shapes[0]) != 2
        or shapes[1:-1] != wanted
        or (shapes[-1][:1] != shapes[-2][1:] or len(shapes[-1]) > 2)
    ):
        raise UsageError(
            f"The weights have the shapes {shapes}. Give (1 + inputs, width) for each hidden layer "
            "and then (width,), or use jax.vmap for several networks."
        )
    values = as_points(x, shapes[0][0] - 1).T  # XLA's products are fastest along rows.
    with jax.default_matmul_precision("highest"), jax.numpy_rank_promotion("allow"):
        for matrix in hidden:
            values = _activation(activation)(matrix.T[:, 1:] @ values + matrix.T[:, :1])
        return (output.T @ values).T


@jax.tree_util.register_pytree_node_class
class GibbsPosterior:
    r"""A normal prior $\pi$ on a network's weights, reweighted by its squared error on the data.

    $$\hat\pi(dw) \propto \exp(-\textstyle\sum_i c_i \|y_i - f_w(x_i)\|^2/\beta)\, \pi(dw)$$

    It is a pytree. The data, the scales and `beta` are its leaves, so they can be traced. The data
    are used as they are. Weights are a tuple of arrays, as `network` takes them.

    Args:
        x: The inputs, of shape (n, dim), or (n,) if there is one.
        y: The responses, of shape (n,) or (n, outputs).
        width: The number of hidden units, at most 1024, or a tuple with one for each hidden layer.
        rho1: The prior standard deviation of the first layer's weights and biases. In a further
            hidden layer, that of the weights is one over the root of its inputs, and that of the
            biases is 0.6.
        rho2: The prior standard deviation of the output weights.
        beta: The temperature. At twice the variance of normal errors, this is Bayes' posterior.
        activation: "tanh", "logistic", "relu", "maiorov", "maiorov-hat", or a JAX function
            that acts on each entry alone. It is compiled in, so it may use no traced value.
        counts: The $c_i$, which are 1 by default. Rows that share their x can be given as their
            mean response and their count. A row with the count 0 pads the data to a common shape.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        width: int | tuple[int, ...],
        rho1: Any,
        rho2: Any,
        beta: Any,
        activation: str | Callable[[Array], Array] = "tanh",
        counts: Any = None,
    ) -> None:
        several = isinstance(width, list | tuple)
        self.width: Any = deep.check_widths(width) if several else deep.check_widths([width])[0]
        self.activation = _activation(activation)
        self.x, self.y = as_points(x), _floats("y", y)
        self.counts = jnp.ones(len(self.x)) if counts is None else _floats("counts", counts)
        given = {"rho1": rho1, "rho2": rho2, "beta": beta}
        self.rho1, self.rho2, self.beta = (_floats(*each) for each in given.items())
        self.check_shapes()
        for name, value in given.items():
            if not isinstance(value, Tracer):
                check_positive(name, float(value))

    def check_shapes(self) -> None:
        """Refuse leaves that do not fit together, as those of several posteriors would not."""
        shapes = {name: jnp.shape(getattr(self, name)) for name in _LEAVES}
        x, y, counts, *numbers = shapes.values()
        fitting = len(x) == 2 and y[:1] == counts == x[:1] and len(y) <= 2 and not any(numbers)
        if not fitting or 0 in x + y:
            raise UsageError(
                f"The shapes are {', '.join(f'{k} {v}' for k, v in shapes.items())}. Give x as "
                "(n, dim), y as (n,) or (n, outputs), counts as (n,), and the others as single "
                "numbers. For several posteriors, use jax.vmap."
            )

    def tree_flatten(self) -> tuple[list[Any], tuple]:
        return [getattr(self, name) for name in _LEAVES], (self.width, self.activation)

    @classmethod
    def tree_unflatten(cls, static: tuple, leaves: Any) -> Self:
        own = object.__new__(cls)  # JAX also passes leaves that are no arrays, so none is checked.
        vars(own).update(zip((*_LEAVES, "width", "activation"), (*leaves, *static), strict=True))
        return own

    @property
    def widths(self) -> tuple[int, ...]:
        """Of each hidden layer."""
        return self.width if isinstance(self.width, tuple) else (self.width,)

    @property
    def scales(self) -> Weights:
        """The prior standard deviation of each weight."""
        sizes = self.x.shape[1], *self.widths
        first, *others = (jnp.ones((1 + old, new)) for old, new in itertools.pairwise(sizes))
        middle = ((own * (len(own) - 1) ** -0.5).at[0].set(deep.BIAS) for own in others)
        return self.rho1 * first, *middle, jnp.full((sizes[-1], *self.y.shape[1:]), self.rho2)

    def prior_draw(self, key: Array) -> Weights:
        """The weights of one network from the prior."""
        pairs = zip(jax.random.split(key, len(self.scales)), self.scales, strict=True)
        return tuple(scale * jax.random.normal(own, scale.shape) for own, scale in pairs)

    def check_weights(self, weights: Weights) -> None:
        """Refuse weights of another network."""
        self.check_shapes()
        found, wanted = ([jnp.shape(own) for own in each] for each in (weights, self.scales))
        if found != wanted:
            raise UsageError(f"The weights have the shapes {found}. This network has {wanted}.")

    def log_density(self, weights: Weights) -> Array:
        """The logarithm of the posterior density of all the weights, up to a constant.

        It is the log of the prior's density, less the squared errors over `beta`.
        """
        self.check_weights(weights)
        errors = (self.y - network(weights, self.x, self.activation)).reshape(len(self.y), -1)
        pairs = zip(weights, self.scales, strict=True)
        prior = sum(jnp.sum((w / scale) ** 2 / 2 + jnp.log(scale)) for w, scale in pairs)
        roots = jnp.sqrt(self.counts) / jnp.sqrt(self.beta)  # NaN for what is negative.
        return -jnp.sum((roots[:, None] * errors) ** 2) - prior
