r"""The Gibbs posterior of one hidden layer, in weights scaled to a standard normal prior.

Write $z = w_1/\rho_1$, $H = \rho_2 \sigma(w_1^\top x) \sqrt{2\,count/\beta}$ (one row a unit) and
$t = \bar y \sqrt{2\,count/\beta}$. Minus the log likelihood is $\|t - H^\top w_2/\rho_2\|^2/2$.
Under a `GeneralPrior`, $z$ holds the normals that its law maps to $w_1/\rho_1$, and $\eta$ those of
the learned scales.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from pacjax.arrays import padded, round_size
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.network import Prior, hidden_layer
from pacjax.model.observations import Observations
from pacjax.model.priors import GAUSSIAN, GeneralPrior, Law, log_factors
from pacjax.sampling.hamiltonian import Information, Point
from pacjax.sampling.settings import MANY_ROWS


@jax.tree_util.register_static
@dataclass(frozen=True)
class Hyperprior:
    r"""Which scales are learned, and how the normal variables $\eta$ determine them."""

    owners: tuple[int, ...]  # As from `GeneralPrior.owners`.
    spread: float

    def log_factors(self, eta: Float[Array, " learned"]) -> Float[Array, " scales"]:
        r"""Of each $\rho_1$, of $\rho_2$ and of the noise, over their given values."""
        return log_factors(jnp.asarray(eta), np.array(self.owners), self.spread)


class Learning(NamedTuple):
    """The learned scales, and what the data say of the noise apart from their means."""

    prior: Hyperprior
    responses: Float[Array, ""]  # Rows times outputs, if the noise is learned.
    scatter: Float[Array, ""]  # Of the rows about their means, in the units of t.


class Problem(NamedTuple):
    r"""Data, prior and temperature as arrays, so that one compilation serves a whole shape."""

    inputs: Float[Array, "inputs points"]  # rho1 * (1, x). Products are faster along rows.
    scale: Float[Array, " points"]  # rho2 * sqrt(2 count / beta)
    response: Float[Array, "points outputs"]  # t
    activation: Activation = ACTIVATIONS["tanh"]
    law: Law = GAUSSIAN
    learning: Learning | None = None
    factors: Float[Array, "inputs 1"] | None = None  # Of rho1, once `at` has set them.
    used: Any = None  # Zero for idle units, which pad a single block.
    ranked: Any = None  # Many covariates under a heavy tail: the likeliest to matter come first.

    @property
    def rows(self) -> int:
        """The normals of one unit."""
        return len(self.inputs) + self.law.spare_rows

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
        factors = jnp.exp(self.learning.prior.log_factors(eta))
        scale, response = self.scale * (factors[-2] / factors[-1]), self.response / factors[-1]
        return self._replace(
            scale=scale, response=response, learning=None, factors=factors[:-2, None]
        )

    def of_scales(self, eta: Float[Array, " learned"]) -> Float[Array, ""]:
        r"""The terms of minus the log likelihood that depend on $\eta$ alone."""
        if (own := self.learning) is None:
            return jnp.zeros(())
        noise = own.prior.log_factors(eta)[-1]
        return own.responses * noise + own.scatter * jnp.exp(-2 * noise) / 2

    def weights(self, z: Float[Array, "rows width"]) -> Float[Array, "inputs width"]:
        r"""$w_1$ over the given $\rho_1$."""
        own = self.law.weights(z)
        return own if self.factors is None else self.factors * own

    def features(self, z: Float[Array, "rows width"]) -> Float[Array, "width points"]:
        """The matrix $H$."""
        h = hidden_layer(self.weights(z), self.inputs.T, self.activation) * self.scale
        return h if self.used is None else self.used[:, None] * h

    def regression(self, point: Point) -> tuple[Array, Array, Array]:
        """$H$, $t$ and `of_scales` at this point."""
        own = self.at(point.eta)
        return own.features(point.z), own.response, self.of_scales(point.eta)

    def drawn(self, point: Point) -> tuple[Array, Any, Array]:
        r"""$w_1$ and $\rho_2$ over their given scales, and the prior's term of the potential."""
        own, z = self.learning, point.z if self.used is None else point.z * self.used
        rho2 = 1.0 if own is None else jnp.exp(own.prior.log_factors(point.eta)[-2])
        prior = (jnp.sum(z**2) + jnp.sum(point.eta**2)) / 2
        return self.at(point.eta).weights(point.z), rho2, prior

    def scales(self, eta: Float[Array, " learned"]) -> Any:
        r"""Of each row of $z$: its $\rho_1$ over the given one."""
        factors = self.at(eta).factors
        spare = (0, self.law.spare_rows), (0, 0)
        return 1.0 if factors is None else jnp.pad(factors, spare, constant_values=1)

    def guess(self, point: Point) -> Information:
        """The information before any path has measured it, for an output weight of one."""
        pull = jnp.pad(self.inputs**2 @ self.scale**2 / 10, (0, self.law.spare_rows), "mean")
        spread = 0 if self.learning is None else self.learning.prior.spread
        force = jnp.full_like(point.eta, 2 * point.z.shape[1] * spread**2)
        return Information(pull[:, None] + 0 * point.z, force, jnp.ones_like(point.z))

    def fisher(self, information: Information) -> Array:
        """Units trade places, so they share one value for each input."""
        return jnp.broadcast_to(information.pull.mean(1, keepdims=True), information.pull.shape)

    def padded(self) -> "Problem":
        """With points of count zero, which change nothing, so that nearby sizes compile once."""
        size = round_size(len(self.scale))
        scale, response = (padded(np.asarray(each), size) for each in self[1:3])
        inputs = padded(np.asarray(self.inputs), 1, size)
        return self._replace(inputs=inputs, scale=scale, response=response)  # type: ignore[arg-type]


def rank_covariates(data: Observations) -> Int[np.ndarray, " dim"]:
    """Rank the inputs by how well a cubic in each fits the response, to steer proposals."""
    root, x = np.sqrt(data.counts)[:, None], data.points - data.points.mean(axis=0)
    bases = np.linalg.qr(root * np.polynomial.polynomial.polyvander(x.T, 3)).Q
    return np.argsort(-np.sum((bases.mT @ (root * data.means)) ** 2, axis=(1, 2)), kind="stable")


def make_problem(
    data: Observations, activation: Activation, prior: Prior | GeneralPrior, beta: float
) -> Problem:
    """Fold the prior and the temperature into the data."""
    own, root, learning = GeneralPrior.of(prior), np.sqrt(2 * data.counts / beta), None
    if own.learned:
        responses = (np.count_nonzero(data.counts) + data.repeats) * data.means.shape[1]
        terms = np.array([responses, 2 * data.scatter / beta]) * ("noise" in own.learned)
        owners = tuple(own.owners(data.points.shape[1]).tolist())
        learning = Learning(Hyperprior(owners, own.spread), *terms)
    inputs = own.rho1 * np.insert(data.points.T, 0, 1.0, axis=0)
    arrays: Any = inputs, own.rho2 * root, root[:, None] * data.means
    problem = Problem(*arrays)._replace(activation=activation, law=own.unit_law, learning=learning)
    sparse = problem.law.heavy and not problem.law.spare_rows and problem.rows > MANY_ROWS
    return problem._replace(ranked=rank_covariates(data)) if sparse else problem


def joint_misfit(point: Point, problem: Problem) -> tuple[Array, Array]:
    r"""Minus the log likelihood, and the fit. Here $z$ is stacked on $w_2^\top/\rho_2$."""
    z, output = jnp.split(point.z, [len(point.z) - problem.response.shape[1]])
    h, t, rest = problem.regression(Point(z, point.eta))
    return jnp.sum((t.T - output @ h) ** 2) / 2 + rest, output @ h


def joint_potential(weights: Float[Array, "rows width"], problem: Problem) -> Float[Array, ""]:
    """The potential of all the weights, under fixed scales."""
    return joint_misfit(Point(weights, jnp.zeros(0)), problem)[0] + jnp.sum(weights**2) / 2
