r"""A network of any depth, under a normal prior whose scales may be learned.

The weights are one flat vector `w`. The scales and the noise are functions of `eta`, a vector that
is standard normal a priori. Rows run along the last axis, where XLA's products are fastest.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.special import ndtri

from pacjax.errors import UsageError, check_count
from pacjax.limits import MAX_WIDTH
from pacjax.model.activations import Activation

BIAS = 0.6  # The prior median of the biases' scale.
NOISE = 0.3  # The prior median of the noise's scale, over the size of y.
_WIDE = 1.5  # The prior spread, on a logarithmic scale, of all that concerns the noise.
# Of log σ(x). Unlimited, it would swallow misfit in one place and close in on the rows in another.
_REACH = 1.5
_STEEP = 3.0  # Of a switch. One standard deviation takes it from nearly shut to nearly open.


class Normals(NamedTuple):
    """The standard normal variables behind the learned scales, which together are `eta`."""

    noise: Any  # Its size.
    levels: Any  # The scale of each layer's weights, the output's last.
    biases: Any  # The scale of each hidden layer's biases.
    law: Any  # How far the noise depends on x, and its degrees of freedom.
    shares: Any  # How many of each hidden layer's inputs are switched on.
    switches: Any  # One for each input of each hidden layer.


class Medians(NamedTuple):
    """The prior median of each scale, or its value if it is not learned, and the noise's model."""

    rho1: Any  # Of the first layer's weights.
    bias: Any  # Of its biases.
    rho2: Any  # Of the output weights.
    sigma: Any  # Of the noise.
    floor: Any  # Added to a learned noise, which exact data would drive to zero.
    freedom: Any = 15.0  # The least degrees of freedom of the noise.
    uneven: Any = 1.0  # At 0, the noise is the same at every x.
    power: Any = 1.0  # Of the likelihood.
    rough: Any = False  # Whether a chain starts with few inputs, steep units and a small noise.


@jax.tree_util.register_static
@dataclass(frozen=True)
class Architecture:
    """A network's shape, and what it learns beside its weights.

    Attributes:
        sizes: The number of inputs, and then each hidden layer's width.
        activations: A layer's units take these in turn.
        learned: Any of "hidden" and "output" (the scales of those layers), "waist" (a switch for
            each hidden unit that feeds another) and "noise" (its size at each x, and the degrees of
            freedom of its law, which is then Student's).
    """

    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]
    learned: frozenset[str] = frozenset()

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each hidden layer's matrix and biases. Then a row for f, and one for a learned noise."""
        hidden = [((new, old), (new, 1)) for old, new in itertools.pairwise(self.sizes)]
        return [*itertools.chain(*hidden), (1 + ("noise" in self.learned), self.sizes[-1])]

    @property
    def weights(self) -> int:
        """The length of `w`."""
        return sum(map(math.prod, self.shapes))

    @property
    def counts(self) -> Normals:
        """The length of each part of `eta`."""
        depth, inputs = len(self.sizes) - 1, self.sizes[: -1 if "waist" in self.learned else 1]
        return Normals(1, depth + 1, depth, 2, len(inputs), sum(inputs))

    def layers(self, w: Any) -> list[Any]:
        """`w` cut into `shapes`. It may be a NumPy array with leading axes."""
        pieces = _cut(w, [math.prod(shape) for shape in self.shapes])
        return [p.reshape(*w.shape[:-1], *s) for p, s in zip(pieces, self.shapes, strict=True)]

    def matrices(self, w: Any) -> list[Any]:
        """The same with a row for each input, after one for any biases."""
        *hidden, output = (each.mT for each in self.layers(w))
        join = jnp.concatenate if isinstance(w, jax.Array) else np.concatenate
        return [*(join(pair, -2) for pair in zip(hidden[1::2], hidden[::2], strict=True)), output]

    def normals(self, eta: Any) -> Normals:
        """`eta` cut into its parts, likewise. Those of a NumPy array are views."""
        return Normals(*_cut(eta, self.counts))


def check_widths(widths: Any) -> tuple[int, ...]:
    """Refuse widths unless there is a positive one for each of one or more hidden layers."""
    if not len(widths):
        raise UsageError("width is empty. Give a number for each hidden layer, as in (16, 16).")
    return tuple(check_count("width", each, most=MAX_WIDTH) for each in widths)


def model(
    sizes: tuple[int, ...],
    activations: tuple[Activation, ...],
    given: tuple[Any, Any, Any],
    size: float = 1.0,
) -> tuple[Architecture, Medians]:
    r"""The architecture and the prior's medians. Scales that are not `given` are learned."""
    rho1, rho2, beta = given
    learns = {"hidden": rho1 is None, "output": rho2 is None, "noise": beta is None}
    learns["waist"] = rho1 is None and len(sizes) > 3  # It needs a layer on each side.
    medians = Medians(
        # Gentle units with large output weights make smooth functions likely.
        rho1=(sizes[0] + 8) ** -0.5 if rho1 is None else rho1,
        bias=BIAS if rho1 is None else rho1,
        rho2=3 * size / math.sqrt(sizes[-1]) if rho2 is None else rho2,
        sigma=NOISE * size if beta is None else (beta / 2) ** 0.5,
        floor=1e-3 * size,
    )
    return Architecture(sizes, activations, frozenset(k for k in learns if learns[k])), medians


def _cut(flat: Any, lengths: Any) -> list[Any]:
    split = jnp.split if isinstance(flat, jax.Array) else np.split
    return list(split(flat, np.cumsum(lengths)[:-1], axis=-1))


def last_units(
    net: Architecture, w: Float[Array, " weights"], x: Float[Array, "dim rows"]
) -> Float[Array, "width rows"]:
    """The values of the last hidden layer."""
    hidden = net.layers(w)[:-1]
    for matrix, bias in zip(hidden[::2], hidden[1::2], strict=True):
        sums, turns = matrix @ x + bias, np.arange(len(bias))[:, None] % len(net.activations)
        x = net.activations[0](sums)
        for turn, activation in enumerate(net.activations[1:], 1):
            x = jnp.where(turns == turn, activation(sums), x)
    return x


def forward(
    net: Architecture, w: Float[Array, " weights"], x: Float[Array, "dim rows"]
) -> Float[Array, "heads rows"]:
    """$f_w(x)$ in the first row. A second row, if the noise is learned, goes to `noise_at`."""
    return net.layers(w)[-1] @ last_units(net, w, x)


def _switched(switches: Array, share: Array) -> Array:
    """Factors whose mean square is 1. Those of the open switches are about equal."""
    opened = jax.nn.sigmoid(_STEEP * (switches + _WIDE * share)) + 1e-8
    return opened * jax.lax.rsqrt(jnp.mean(opened**2))


def switch_start(chosen: np.ndarray) -> tuple[float, np.ndarray]:
    """A share and switches that open the `chosen` inputs, and shut the others."""
    level = float(ndtri(min(chosen.mean(), 0.93)))
    return level / _WIDE, np.where(chosen, 1.5, -1.5) - level


def scales(net: Architecture, medians: Medians, eta: Float[Array, " normals"]) -> list[Array]:
    """The prior standard deviations of the weights. Each broadcasts to one of `net.shapes`."""
    own, hidden = net.normals(eta), "hidden" in net.learned
    levels, biases = jnp.exp(own.levels * hidden), jnp.exp(own.biases * hidden)
    switches, found = _cut(own.switches, net.sizes[: len(own.shares)]), []
    for layer, inputs in enumerate(net.sizes[:-1]):
        size, bias = (inputs**-0.5, BIAS) if layer else (medians.rho1, medians.bias)
        if hidden and layer < len(switches):
            size = size * _switched(switches[layer], own.shares[layer] + 0.5 * bool(layer))
        found += [size * levels[layer], bias * biases[layer]]
    heads = [medians.rho2 * jnp.exp(own.levels[-1] * ("output" in net.learned))]
    if "noise" in net.learned:
        heads.append(jnp.exp(_WIDE * (own.law[0] - 1)) / math.sqrt(net.sizes[-1]))
    return [*found, jnp.stack(heads)[:, None]]


def flat_scales(net: Architecture, medians: Medians, eta: Array) -> Float[Array, " weights"]:
    """`scales`, with an entry for each weight."""
    pairs = zip(scales(net, medians, eta), net.shapes, strict=True)
    return jnp.concatenate([jnp.broadcast_to(*pair).ravel() for pair in pairs])


def noise_at(
    net: Architecture, medians: Medians, eta: Array, heads: Array
) -> Float[Array, " rows"]:
    r"""The scale $\sigma(x)$ of the noise, from the rows that `forward` gives."""
    if "noise" not in net.learned:
        return jnp.full_like(heads[0], medians.sigma)
    factor = jnp.exp(medians.uneven * _REACH * jnp.tanh(heads[1] / _REACH))
    return medians.floor + typical_noise(net, medians, eta) * factor


def typical_noise(net: Architecture, medians: Medians, eta: Any) -> Any:
    """The middle of the range that the noise's scale can take."""
    level = net.normals(eta).noise[..., 0] * ("noise" in net.learned)
    return medians.sigma * math.e ** (_WIDE * level)


def freedom(net: Architecture, medians: Medians, eta: Any) -> Any:
    """The degrees of freedom of a learned noise."""
    return medians.freedom * (1 + math.e ** (_WIDE * net.normals(eta).law[..., 1]))
