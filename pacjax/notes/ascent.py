r"""A lower bound on the Rademacher complexity of Theorem 7's networks, by projected ascent.

Every node, the output included, computes $\sigma(w \cdot u + v)$ with $\|w\|_1 \le b$, $|v| \le a$.
Adam moves all coordinates at about the same speed, and a Euclidean projection on the $\ell_1$ ball
takes the same amount off each, so the two together stall. A node's weights are therefore held as
shares of the ball's vertices, $w = b (p_+ - p_-)$, and projected on the simplex by rescaling.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpy.typing import ArrayLike

from pacjax.arrays import check_array, padded
from pacjax.compiling import compiled, own_settings
from pacjax.errors import check_count
from pacjax.model.activations import Activation, get_activation
from pacjax.model.descent import minimise
from pacjax.notes.feedforward import Layer, forward
from pacjax.notes.rademacher import Complexity, check_enumeration, check_limits, complexity

MAX_ENUMERATED = 12  # Each sign vector is an optimisation of its own.
MAX_DRAWS = 2**14
_BATCH = 16
_LEARNING_RATE = 0.2


def _normalised(shares: Array) -> Array:
    return shares / shares.sum(axis=0)


def _project(nodes: list[Layer]) -> list[Layer]:
    return [Layer(_normalised(jnp.maximum(p, 1e-12)), jnp.clip(v, -1, 1)) for p, v in nodes]


@compiled("activation")
def _ascend(
    starts: list[Layer],
    signs: Array,
    x: Array,
    weight_norm: float,
    bias: float,
    steps: int,
    activation: Activation,
) -> Array:
    def climb(start: list[Layer], own: Array) -> Array:
        def loss(nodes: list[Layer]) -> Array:
            # Normalising here too makes the gradient compare each vertex with the present mix.
            weights = [jnp.subtract(*jnp.split(_normalised(p), 2)) for p, _ in nodes]
            pairs = zip(weights, nodes, strict=True)
            layers = [Layer(weight_norm * w, bias * node.biases) for w, node in pairs]
            return -own @ activation(forward(layers, x, activation))[:, 0]

        return -minimise(loss, start, steps, _LEARNING_RATE, _project)[1]

    return jax.vmap(climb)(starts, signs)


def network_complexity(
    rng: np.random.Generator,
    x: ArrayLike,
    weight_norm: float = 1.0,
    bias: float = 0.0,
    depth: int = 2,
    width: int = 4,
    activation: str | Activation = "tanh",
    draws: int | None = None,
    restarts: int = 3,
    steps: int = 100,
) -> Complexity:
    r"""A LOWER bound on $RAD_S$ for Theorem 7's networks.

    Each value is attained by a network of the class, but may not be the best. The result is the
    mean over the sign vectors of the best correlation found. Without `draws`, $n$ may be at most
    `MAX_ENUMERATED`.

    Args:
        rng: The source of the starts, and of the signs if they are drawn.
        x: The sample $S$, of shape (n, dim).
        weight_norm: The bound $b$ on each node's $\|w\|_1$.
        bias: The bound $a$ on each node's bias; 0 for no biases.
        depth: The number $\ell$ of layers of nodes, as Theorem 7 counts them: the last is the
            single output node.
        width: The number of nodes in each other layer, at most 256.
        activation: $\sigma$, or its name.
        draws: The number of random sign vectors, from 2 to `MAX_DRAWS`. None takes all $2^n$.
        restarts: The number of ascents for each sign vector.
        steps: The number of Adam steps in an ascent.
    """
    points, activation = check_array("x", x, ("n", "dim")), get_activation(activation)
    check_limits(depth, weight_norm, bias)
    if draws is None:
        check_enumeration(len(points), MAX_ENUMERATED)
    else:
        check_count("draws", draws, least=2, most=MAX_DRAWS)
    sizes = [points.shape[1], *[check_count("width", width, most=256)] * (depth - 1), 1]
    restarts, limits = check_count("restarts", restarts), (float(weight_norm), float(bias))
    steps = check_count("steps", steps)

    def climb(signs: np.ndarray) -> np.ndarray:
        starts = [
            Layer(rng.exponential(size=(_BATCH, 2 * i, o)) ** 3, rng.uniform(-1, 1, (_BATCH, o)))
            for i, o in itertools.pairwise(sizes)
        ]
        with own_settings():
            return np.asarray(_ascend(starts, signs, points, *limits, steps, activation))

    def supremum(signs: np.ndarray) -> np.ndarray:
        batches = padded(signs, _BATCH).reshape(-1, _BATCH, len(points))
        best = [np.max([climb(batch) for _ in range(restarts)], axis=0) for batch in batches]
        return np.concatenate(best)[: len(signs)]

    return complexity(supremum, len(points), draws, rng)
