r"""Minus the log of the Gibbs posterior, in weights scaled to a standard normal prior.

With $z = w_1/\rho_1$, $H = \rho_2 \sigma(w_1^\top x) \sqrt{2\,count/\beta}$ (one row a unit) and
$t = \bar y \sqrt{2\,count/\beta}$, the output weights given $z$ are $N(\rho_2 v, \rho_2^2 A^{-1})$,
where $A = HH^\top + I$ and $v = A^{-1} H t$. Integrating them out gives the collapsed potential.
Under a `GeneralPrior`, $z$ holds the normals that its law maps to $w_1/\rho_1$, and $\eta$ those of
the learned scales.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve
from jaxtyping import Array, Float, Int

from pacjax.arrays import padded, round_size
from pacjax.model.activations import Activation
from pacjax.model.network import Prior, hidden_layer
from pacjax.model.observations import Observations
from pacjax.model.priors import GAUSSIAN, GeneralPrior, Law, log_factors
from pacjax.sampling.settings import MANY_ROWS


class Learning(NamedTuple):
    r"""Which scales are learned, and how the normal variables $\eta$ determine them."""

    owners: Int[Array, " scales"]  # As from `GeneralPrior.owners`.
    spread: Float[Array, ""]
    responses: Float[Array, ""]  # Rows times outputs, if the noise is learned.
    scatter: Float[Array, ""]  # Of the rows about their means, in the units of t.

    def log_factors(self, eta: Float[Array, " learned"]) -> Float[Array, " scales"]:
        r"""Of each $\rho_1$, of $\rho_2$ and of the noise, over their given values."""
        return log_factors(jnp.asarray(eta), self.owners, self.spread)


class Problem(NamedTuple):
    r"""Data, prior and temperature as arrays, so that one compilation serves a whole shape."""

    inputs: Float[Array, "points inputs"]  # rho1 * (1, x)
    scale: Float[Array, " points"]  # rho2 * sqrt(2 count / beta)
    response: Float[Array, "points outputs"]  # t
    law: Law = GAUSSIAN
    learning: Learning | None = None
    factors: Float[Array, "inputs 1"] | None = None  # Of rho1, once `at` has set them.
    used: Any = None  # Zero for idle units, which pad a single block.
    ranked: Any = None  # Many covariates under a heavy tail: the likeliest to matter come first.

    @property
    def rows(self) -> int:
        """The normals of one unit."""
        return self.inputs.shape[1] + self.law.spare_rows

    def tempered(self, fraction: Float[Array, ""]) -> "Problem":
        r"""The same problem with the log likelihood multiplied by `fraction`."""
        root, own = jnp.sqrt(fraction), self.learning
        if own is not None:
            own = own._replace(responses=fraction * own.responses, scatter=fraction * own.scatter)
        return self._replace(scale=root * self.scale, response=root * self.response, learning=own)

    def at(self, eta: Float[Array, " learned"]) -> "Problem":
        """The problem in which the learned scales are fixed at these values."""
        if self.learning is None:
            return self
        factors = jnp.exp(self.learning.log_factors(eta))
        scale, response = self.scale * (factors[-2] / factors[-1]), self.response / factors[-1]
        return self._replace(
            scale=scale, response=response, learning=None, factors=factors[:-2, None]
        )

    def of_scales(self, eta: Float[Array, " learned"]) -> Float[Array, ""]:
        r"""The terms of the potential that depend on $\eta$ alone."""
        if (own := self.learning) is None:
            return jnp.zeros(())
        noise = own.log_factors(eta)[-1]
        return eta @ eta / 2 + own.responses * noise + own.scatter * jnp.exp(-2 * noise) / 2

    def weights(self, z: Float[Array, "rows width"]) -> Float[Array, "inputs width"]:
        r"""$w_1$ over the given $\rho_1$."""
        own = self.law.weights(z)
        return own if self.factors is None else self.factors * own

    def padded(self) -> "Problem":
        """With points of count zero, which change nothing, so that nearby sizes compile once."""
        size = round_size(len(self.scale))
        inputs, scale, response = (padded(np.asarray(each), size) for each in self[:3])
        return self._replace(inputs=inputs, scale=scale, response=response)  # type: ignore[arg-type]


def rank_covariates(data: Observations) -> Int[np.ndarray, " dim"]:
    """Rank the inputs by how well a cubic in each fits the response, to steer proposals."""
    root, x = np.sqrt(data.counts)[:, None], data.points - data.points.mean(axis=0)
    bases = np.linalg.qr(root * np.polynomial.polynomial.polyvander(x.T, 3)).Q
    return np.argsort(-np.sum((bases.mT @ (root * data.means)) ** 2, axis=(1, 2)), kind="stable")


def make_problem(data: Observations, prior: Prior | GeneralPrior, beta: float) -> Problem:
    """Fold the prior and the temperature into the data."""
    own, root, learning = GeneralPrior.of(prior), np.sqrt(2 * data.counts / beta), None
    if own.learned:
        responses = (np.count_nonzero(data.counts) + data.repeats) * data.means.shape[1]
        terms = np.array([responses, 2 * data.scatter / beta]) * ("noise" in own.learned)
        learning = Learning(own.owners(data.points.shape[1]), np.float64(own.spread), *terms)  # type: ignore[arg-type]
    inputs = own.rho1 * np.insert(data.points, 0, 1.0, axis=1)
    problem = Problem(inputs, own.rho2 * root, root[:, None] * data.means, own.unit_law, learning)  # type: ignore[arg-type]
    sparse = problem.law.heavy and not problem.law.spare_rows and problem.rows > MANY_ROWS
    return problem._replace(ranked=rank_covariates(data)) if sparse else problem


def features(
    z: Float[Array, "rows width"], problem: Problem, activation: Activation
) -> Float[Array, "width points"]:
    """The matrix $H$."""
    h = hidden_layer(problem.weights(z), problem.inputs, activation) * problem.scale
    return h if problem.used is None else problem.used[:, None] * h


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
    overlap: Float[Array, "width outputs"] | None = None,
) -> OutputLayer:
    r"""Solve the ridge regression of `t` on the units. Pass $HH^\top$ and $Ht$ if known."""
    precision = (h @ h.T if gram is None else gram) + jnp.eye(h.shape[0])
    factor = jax.lax.linalg.cholesky(precision, symmetrize_input=False)
    mean = cho_solve((factor, True), h @ t if overlap is None else overlap)
    residual = t - (mean.T @ h).T  # The shorter |t|^2 - t.Hv cancels at large n.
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
    z: Float[Array, "rows width"], problem: Problem, activation: Activation
) -> Float[Array, ""]:
    r"""$U = (\|t - H^\top v\|^2 + \|v\|^2 + D_2 \log\det A + \|z\|^2)/2$."""
    return _misfit(features(z, problem, activation), problem.response) + jnp.sum(z**2) / 2


def joint_potential(
    weights: Float[Array, "rows width"], problem: Problem, activation: Activation
) -> Float[Array, ""]:
    r"""The potential of all the weights: $z$ stacked on $w_2^\top/\rho_2$."""
    z, output = jnp.split(weights, [len(weights) - problem.response.shape[1]])
    residual = problem.response.T - output @ features(z, problem, activation)
    return (jnp.sum(residual**2) + jnp.sum(weights**2)) / 2
