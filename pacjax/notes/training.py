"""Train feed-forward networks of any depth from several random starts."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array
from numpy.typing import ArrayLike

from pacjax.arrays import padded
from pacjax.compiling import compiled, own_settings
from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.model.activations import Activation, get_activation
from pacjax.model.descent import check_data, minimise
from pacjax.model.ensemble import activate
from pacjax.notes.feedforward import FeedForward, Layer, forward

_LOSSES = {"squared": optax.squared_error, "logistic": optax.sigmoid_binary_cross_entropy}


def padded_width(width: int) -> int:
    """The width that is compiled: the least of 4, 16 and the multiples of 32 that holds `width`.

    Widths that pad to the same size share one compilation.
    """
    return next((size for size in (4, 16) if width <= size), -(-width // 32) * 32)


def _start(
    rng: np.random.Generator, x: np.ndarray, width: int, depth: int, activation: Activation
) -> list[Layer]:
    """Each unit's input has variance one and changes sign among the data, so none starts dead."""
    layers = []
    for _ in range(depth):
        weights = rng.normal(size=(x.shape[1], width))
        spread = (x @ weights).std(axis=0)
        weights /= np.where(spread > 1e-9, spread, 1)
        inputs = x @ weights
        biases = -np.array([np.quantile(column, rng.uniform(0.02, 0.98)) for column in inputs.T])
        layers.append(Layer(weights, biases))
        x = activate(activation, inputs + biases)
    return [*layers, Layer(rng.normal(size=(width, 1)) / width, np.zeros(1))]


@compiled("activation", "loss")
def _train(
    starts: list[Layer],
    free: list[Layer],
    x: Array,
    y: Array,
    steps: int,
    learning_rate: float,
    activation: Activation,
    loss: str,
) -> tuple[list[Layer], Array]:
    def risk(layers: list[Layer]) -> Array:
        return jnp.mean(_LOSSES[loss](forward(layers, x, activation)[:, 0], y))

    def project(layers: list[Layer]) -> list[Layer]:
        return jax.tree.map(jnp.multiply, layers, free)

    return jax.vmap(lambda start: minimise(risk, start, steps, learning_rate, project))(starts)


def _check_loss(loss: str, values: np.ndarray) -> None:
    if loss not in _LOSSES:
        raise unknown_name("loss", loss, _LOSSES)
    if loss == "logistic" and not np.isin(values, (0, 1)).all():
        raise UsageError("y has labels other than 0 and 1. Recode them for the logistic loss.")


def train_networks(
    rng: np.random.Generator,
    x: ArrayLike,
    y: ArrayLike,
    width: int,
    depth: int = 1,
    activation: str | Activation = "relu",
    loss: str = "squared",
    restarts: int = 8,
    steps: int = 3000,
    learning_rate: float = 0.03,
) -> list[FeedForward]:
    r"""Minimise the mean loss by full-batch Adam, from several random starts.

    The result has one network for each restart, in the units of the data, with the lowest training
    loss first. `x` has the shape (n, dim), or (n,) for one input, and `y` has one value a point.

    `loss` is "squared" or "logistic". With the logistic loss, `y` is 0 or 1, and a network's output
    is its logit plus 1/2, so that the notes' classifier $f(x) \ge 1/2$ applies.

    There are `depth` hidden layers, at most 64, of `width` units each, and the activation must be
    Lipschitz. `width` and `restarts` may be at most 1024. Each start gets `steps` steps. The step
    size begins at `learning_rate`, on standardised data, and falls along a cosine.
    """
    points, values = check_data(x, y)
    _check_loss(loss, values)
    activation = get_activation(activation)
    if not np.isfinite(activation.lipschitz):
        raise UsageError(f"The activation {activation.name} has no gradient to follow. Use tanh.")
    width, depth = check_count("width", width, most=1024), check_count("depth", depth, most=64)
    schedule = check_count("steps", steps), check_positive("learning_rate", learning_rate)
    centre, spread = points.mean(axis=0), np.where(np.ptp(points, axis=0), points.std(axis=0), 1)
    z = (points - centre) / spread
    shift, scale = (values.mean(), values.std() or 1.0) if loss == "squared" else (0.5, 1.0)
    wanted = (values - shift) / scale if loss == "squared" else values
    restarts = check_count("restarts", restarts, most=1024)
    drawn = [_start(rng, z, width, depth, activation) for _ in range(restarts)]
    shapes = list(itertools.pairwise([z.shape[1], *[padded_width(width)] * depth, 1]))

    def widened(layers: list[Layer]) -> list[Layer]:
        pairs = zip(layers, shapes, strict=True)
        return [Layer(padded(w, *shape), padded(b, shape[1])) for (w, b), shape in pairs]

    starts = jax.tree.map(lambda *each: np.stack(each), *map(widened, drawn))
    free = widened(jax.tree.map(np.ones_like, drawn[0]))
    with own_settings():
        best, losses = jax.device_get(_train(starts, free, z, wanted, *schedule, activation, loss))
    networks = []
    for index in np.argsort(losses, kind="stable"):
        own = jax.tree.map(lambda stack, i=index: stack[i], best)
        layers = jax.tree.map(lambda a, like: a[tuple(map(slice, like.shape))], own, drawn[0])
        weights = layers[0].weights / spread[:, None]
        layers[0] = Layer(weights, layers[0].biases - centre @ weights)
        layers[-1] = Layer(scale * layers[-1].weights, scale * layers[-1].biases + shift)
        networks.append(FeedForward(layers, activation))
    return networks
