"""The Gibbs posterior of a deep network, in the normals behind its weights and their scales."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.model import deep
from pacjax.sampling.hamiltonian import Information, Point


class Rows(NamedTuple):
    """The data in blocks of one size, along the first axis. A block stays in the cache."""

    x: Any  # (blocks, dim, rows)
    y: Any  # (blocks, rows), as are the next two.
    roots: Any  # What a row's noise is divided by.
    powers: Any  # Of its likelihood; 0 for padding.

    @property
    def weights(self) -> Any:
        """The weight of each row's squared error."""
        return self.powers * self.roots**2


class DeepProblem(NamedTuple):
    """The posterior given the first `blocks` of the rows, with the likelihood to a `fraction`."""

    net: deep.Architecture
    medians: deep.Medians
    rows: Rows
    blocks: Any
    fraction: Any = 1.0


class CollapsedProblem(NamedTuple):
    """The same with fixed scales and noise, and with the methods of the one-layer `Problem`.

    Here z has the hidden layers alone.
    """

    net: deep.Architecture
    medians: deep.Medians
    x: Any  # (dim, points)
    scale: Any  # sqrt(2 count / beta)
    response: Any  # t

    @property
    def rows(self) -> int:
        """The most normals that one unit has."""
        return 1 + max(self.net.sizes[:-1])

    @property
    def units(self) -> np.ndarray:
        """For each entry of z, the number of its hidden unit."""
        numbers = np.full(self.net.weights, -1)
        *hidden, _ = self.net.layers(numbers)
        for layer, (matrix, bias) in enumerate(zip(hidden[::2], hidden[1::2], strict=True)):
            matrix[:] = bias[:] = sum(self.net.sizes[1 : layer + 1]) + np.indices(bias.shape)[0]
        return numbers[numbers >= 0]

    def tempered(self, fraction: Array) -> "CollapsedProblem":
        root = jnp.sqrt(fraction)
        return self._replace(scale=root * self.scale, response=root * self.response)

    def whole(self, hidden: Array) -> Array:
        """With zeros for the output weights, as `Architecture` lays weights out."""
        return jnp.pad(hidden, [*[(0, 0)] * (hidden.ndim - 1), (0, self.net.sizes[-1])])

    def scales(self, eta: Array) -> Array:
        every = deep.flat_scales(self.net, self.medians, jnp.zeros(sum(self.net.counts)))
        return every[: -self.net.sizes[-1]]

    def regression(self, point: Point) -> tuple[Array, Array, float]:
        units = deep.last_units(self.net, self.whole(self.scales(point.eta) * point.z), self.x)
        return units * (self.medians.rho2 * self.scale), self.response, 0.0

    def drawn(self, point: Point) -> tuple[Array, float, Array]:
        return point.z, 1.0, point.z @ point.z / 2

    def guess(self, point: Point) -> Information:
        scale, size = self.scales(point.eta), jnp.sum(self.response**2) + len(self.scale)
        return Information(size / 1000 / scale**2, point.eta, scale)

    def fisher(self, information: Information) -> Array:
        return borrowed(self.net, self.whole(information.pull))[: len(information.pull)]


def borrowed(net: deep.Architecture, pull: Array) -> Array:
    """A quiet weight borrows from its layer, since it can wake in the middle of a path."""
    return jnp.concatenate([(layer + 0.1 * layer.mean()).ravel() for layer in net.layers(pull)])


def student_constant(freedom: Array) -> Array:
    """Log of Student's density at 0 over the normal's, to 2e-6. `gammaln` is slow to compile."""
    h = freedom / 2
    step = 1 / (h + 2)
    recurrence = (1 - 1 / (h + 1) ** 2) / (1 - 0.25 / (h + 1) ** 2) ** 2
    return jnp.log(recurrence) / 2 - step * (1 / 8 - step**2 * (1 / 192 - step**2 / 640))


def _block_misfit(w: Array, eta: Array, rows: Rows, problem: DeepProblem) -> Array:
    """In the precision of the rows."""
    net, w, eta = problem.net, w.astype(rows.y.dtype), eta.astype(rows.y.dtype)
    heads = deep.forward(net, w, rows.x)
    sigma = deep.noise_at(net, problem.medians, eta, heads)
    misfit = ((rows.y - heads[0]) * rows.roots / sigma) ** 2
    if "noise" in net.learned:
        freedom = deep.freedom(net, problem.medians, eta)
        misfit = (freedom + 1) * jnp.log(1 + misfit / freedom) - 2 * student_constant(freedom)
        misfit += 2 * jnp.log(sigma / problem.medians.sigma)
    return rows.powers @ (misfit / 2)


def _with_gradient(w: Array, eta: Array, problem: DeepProblem) -> tuple[Array, tuple]:
    def add(index: Array, total: Any) -> Any:
        rows = Rows(*(field[index] for field in problem.rows))
        own = jax.value_and_grad(_block_misfit, (0, 1))(w, eta, rows, problem)
        return jax.tree.map(jnp.add, total, own)

    zeros = jnp.zeros(()), (jnp.zeros_like(w), jnp.zeros_like(eta))
    return jax.lax.fori_loop(0, problem.blocks, add, zeros)


# JAX cannot differentiate a loop whose length is traced, and would keep every block's values.
_misfit = jax.custom_vjp(lambda *given: _with_gradient(*given)[0])
_misfit.defvjp(_with_gradient, lambda slopes, factor: (*(factor * own for own in slopes), None))


def deep_misfit(point: Point, problem: DeepProblem) -> tuple[Array, Array]:
    """Minus the log likelihood, up to a constant. No fit is kept."""
    w = deep.flat_scales(problem.net, problem.medians, point.eta) * point.z
    return problem.fraction * problem.medians.power * _misfit(w, point.eta, problem), jnp.zeros(0)
