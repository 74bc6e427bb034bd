"""The losses $Q$ of sections 4.2 to 4.4, and the type that holds a user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import expit

from pacjax.errors import UsageError, one_line
from pacjax.sampling.clipped import PointLoss

NODE, OBSERVED = 0.0, 1.0  # The two responses of `density_loss`.


@dataclass(frozen=True)
class MirrorLoss:
    """A loss of your own: `function(y, g)`, entry by entry, written with `jax.numpy`.

    `g` is the clipped network's value, and a classifier's `y` is -1 or +1. `threshold(clip)` gives
    the least `beta` that you know to be valid. Without it, the estimator needs a `beta`.
    """

    function: PointLoss
    threshold: Callable[[float], float] | None = None


def squared_error(y: Array, g: Array) -> Array:
    """$(y - g)^2$. For labels of -1 and +1, this is also $(1 - yg)^2$."""
    return (y - g) ** 2


def density_loss(kind: Array, g: Array) -> Array:
    r"""The terms of $\|g\|^2 - 2g(x)$: $g^2$ at a quadrature node, $-2g$ at an observation."""
    return jnp.where(kind == NODE, g**2, -2 * g)


def _logistic(y: Array, g: Array) -> Array:
    return jax.nn.softplus(-y * g)


def _exponential(y: Array, g: Array) -> Array:
    return jnp.exp(-y * g)


def _soft_hinge(y: Array, g: Array) -> Array:
    return jnp.maximum(0.0, 1 - y * g) ** 2


def _doubled_expit(score: np.ndarray) -> np.ndarray:
    return np.asarray(expit(2 * score))


def _ramp(score: np.ndarray) -> np.ndarray:
    return np.clip((1 + score) / 2, 0.0, 1.0)


class Margin(NamedTuple):
    r"""$\Phi(-yg)$, and the $P(Y = 1 \mid x)$ for which a given score minimises its mean."""

    function: PointLoss
    probability: Callable[[np.ndarray], np.ndarray]


MARGINS = {
    "logistic": Margin(_logistic, expit),
    "exponential": Margin(_exponential, _doubled_expit),
    "squared": Margin(squared_error, _ramp),
    "soft-hinge": Margin(_soft_hinge, _ramp),
}


def checked_loss(loss: object, y: np.ndarray, clip: float) -> MirrorLoss:
    """A user's loss, after a trial on the extreme responses and values."""
    own = loss if isinstance(loss, MirrorLoss) else MirrorLoss(loss)  # type: ignore[arg-type]
    responses, values = np.meshgrid([y.min(), y.max()], [-clip, 0.0, clip])
    try:
        with jax.enable_x64(True):
            trial = np.asarray(jax.jit(own.function)(responses, values), dtype=float)
    except Exception as error:
        raise UsageError(
            f"The loss must be a function (y, g) written with jax.numpy, but {one_line(error)}"
        ) from error
    if trial.shape != values.shape or not np.isfinite(trial).all():
        raise UsageError(
            f"The loss gave {trial.round(3).tolist()} for y and g of shape {values.shape}. Return "
            f"one finite number an entry, for every g from {-clip:g} to {clip:g}."
        )
    return own
