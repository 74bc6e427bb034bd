r"""Minus the log of the Gibbs posterior, in weights scaled to a standard normal prior.

With $z = w_1/\rho_1$, $H = \rho_2 \sigma(w_1^\top x) \sqrt{2\,count/\beta}$ (one row a unit) and
$t = \bar y \sqrt{2\,count/\beta}$, the output weights given $z$ are $N(\rho_2 v, \rho_2^2 A^{-1})$,
where $A = HH^\top + I$ and $v = A^{-1} H t$. Integrating them out gives the collapsed potential.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float

from pacjax.model.activations import Activation
from pacjax.model.network import Prior, hidden_layer
from pacjax.model.observations import Observations


class Problem(NamedTuple):
    r"""Data, prior and temperature as arrays, so that one compilation serves a whole shape."""

    inputs: Float[Array, "points inputs"]  # rho1 * (1, x)
    scale: Float[Array, " points"]  # rho2 * sqrt(2 count / beta)
    response: Float[Array, "points outputs"]  # t

    def tempered(self, fraction: Float[Array, ""]) -> "Problem":
        r"""The same problem with $1/\beta$ multiplied by `fraction`."""
        root = jnp.sqrt(fraction)
        return Problem(self.inputs, root * self.scale, root * self.response)


def make_problem(data: Observations, prior: Prior, beta: float) -> Problem:
    """Fold the prior and the temperature into the data. Call it with float64 enabled."""
    root = np.sqrt(2 * data.counts / beta)
    inputs = prior.rho1 * np.insert(data.points, 0, 1.0, axis=1)
    return jax.device_put(Problem(inputs, prior.rho2 * root, root[:, None] * data.means))  # type: ignore[arg-type]


def features(
    z: Float[Array, "inputs width"], problem: Problem, activation: Activation
) -> Float[Array, "width points"]:
    """The matrix $H$."""
    return hidden_layer(z, problem.inputs, activation) * problem.scale


class OutputLayer(NamedTuple):
    r"""The law of $w_2/\rho_2$ given the hidden layer, and what integrating it out leaves."""

    mean: Float[Array, "width outputs"]  # v
    factor: Float[Array, "width width"]  # Lower Cholesky factor of A.
    residual: Float[Array, "points outputs"]
    misfit: Float[Array, ""]  # The collapsed potential less the prior's term.


def output_layer(
    h: Float[Array, "width points"],
    t: Float[Array, "points outputs"],
    gram: Float[Array, "width width"] | None = None,
) -> OutputLayer:
    r"""Solve the ridge regression of `t` on the units. Pass $HH^\top$ as `gram` if it is known."""
    precision = (h @ h.T if gram is None else gram) + jnp.eye(h.shape[0])
    factor = jax.lax.linalg.cholesky(precision, symmetrize_input=False)
    mean = cho_solve((factor, True), h @ t)
    residual = t - h.T @ mean  # The shorter |t|^2 - t.Hv cancels at large n.
    log_volume = t.shape[1] * jnp.sum(jnp.log(jnp.diagonal(factor)))
    misfit = (jnp.sum(residual**2) + jnp.sum(mean**2)) / 2 + log_volume
    return OutputLayer(mean, factor, residual, misfit)


@jax.custom_vjp
def _misfit(h: Array, t: Array) -> Array:
    return output_layer(h, t).misfit


def _misfit_forward(h: Array, t: Array) -> tuple[Array, tuple[Array, OutputLayer]]:
    layer = output_layer(h, t)
    return layer.misfit, (h, layer)


def _misfit_backward(saved: tuple[Array, OutputLayer], cotangent: Array) -> tuple[Array, Array]:
    r"""$dU/dH = D_2 A^{-1} H - v (t - H^\top v)^\top$, far cheaper than through the factoring."""
    h, layer = saved
    inverse = cho_solve((layer.factor, True), jnp.eye(h.shape[0]))
    slope = layer.mean.shape[1] * inverse @ h - layer.mean @ layer.residual.T
    return cotangent * slope, cotangent * layer.residual


_misfit.defvjp(_misfit_forward, _misfit_backward)


def collapsed_potential(
    z: Float[Array, "inputs width"], problem: Problem, activation: Activation
) -> Float[Array, ""]:
    r"""$U = (\|t - H^\top v\|^2 + \|v\|^2 + D_2 \log\det A + \|z\|^2)/2$."""
    return _misfit(features(z, problem, activation), problem.response) + jnp.sum(z**2) / 2


def joint_potential(
    weights: Float[Array, "rows width"], problem: Problem, activation: Activation
) -> Float[Array, ""]:
    r"""The potential of all the weights: $w_1/\rho_1$ stacked on $w_2^\top/\rho_2$."""
    z, output = jnp.split(weights, [problem.inputs.shape[1]])
    residual = problem.response.T - output @ features(z, problem, activation)
    return (jnp.sum(residual**2) + jnp.sum(weights**2)) / 2
