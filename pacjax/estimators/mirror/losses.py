"""The losses $Q$ of sections 4.2 to 4.4, and the type that holds a user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import expit

from pacjax.compiling import own_settings
from pacjax.errors import UsageError, one_line
from pacjax.sampling.clipped import PointLoss

NODE, OBSERVED = 0.0, 1.0  # The two responses of `density_loss`.


@dataclass(frozen=True)
class MirrorLoss:
    """A loss $Q$ of your own, for `MirrorRegressor` or `MirrorClassifier`.

    Attributes:
        function: `function(y, g)`, entry by entry, written with `jax.numpy`. `g` is the clipped
            network's value, and a classifier's `y` is -1 or +1.
        threshold: `threshold(clip)` gives the least `beta` that you know to be valid. Without it,
            the estimator needs a `beta`.
    """

    function: PointLoss
    threshold: Callable[[float], float] | None = None


def squared_error(y: Array, g: Array) -> Array:
    """$Q = (y - g)^2$. For labels of -1 and +1, this is also $(1 - yg)^2$."""
    return (y - g) ** 2


def density_loss(kind: Array, g: Array) -> Array:
    r"""The terms of $Q = \|g\|^2 - 2g(x)$, entry by entry, for the clipped network's values `g`.

    They are $g^2$ where `kind` is `NODE`, a quadrature node, and $-2g$ where it is `OBSERVED`.
    """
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
    r"""A classification loss of section 4.4.

    Attributes:
        function: Maps `(y, g)` to $\Phi(-yg)$.
        probability: Maps a score to the $P(Y = 1 \mid x)$ for which it minimises the mean loss.
    """

    function: PointLoss
    probability: Callable[[np.ndarray], np.ndarray]


MARGINS = {
    "logistic": Margin(_logistic, expit),
    "exponential": Margin(_exponential, _doubled_expit),
    "squared": Margin(squared_error, _ramp),
    "soft-hinge": Margin(_soft_hinge, _ramp),
}


def checked_loss(loss: object, y: np.ndarray, clip: float) -> MirrorLoss:
    """Try a user's loss on the extreme responses, at the values $-L$, 0 and $L$.

    Here $L$ is `clip`. The loss must run under `jax.jit` and give one finite number an entry. A
    bare function `(y, g)` comes back as a `MirrorLoss` without a threshold.
    """
    own = loss if isinstance(loss, MirrorLoss) else MirrorLoss(loss)  # type: ignore[arg-type]
    responses, values = np.meshgrid([y.min(), y.max()], [-clip, 0.0, clip])
    try:
        with own_settings():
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
