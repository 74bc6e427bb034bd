r"""The potential of a deep network, and leapfrog steps on its weights and scales together.

A weight moves in units of $(1/s^2 + F)^{-1/2}$, where $s$ is its prior scale and $F$ is what the
data say of it. A weight that the data ignore then follows its scale, and one that they pin down
stays put when the scale changes. But noisy data pin down only a few combinations of the weights,
and a scale can then change only by a slow random walk. So there $F$ is taken to fall as $1/s$,
which makes every weight follow its scale at least halfway.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from pacjax.compiling import compiled, over_chains
from pacjax.model import deep


class Rows(NamedTuple):
    """The data in blocks of one size, along the first axis. A block stays in the cache."""

    x: Any  # (blocks, dim, rows)
    y: Any  # (blocks, rows), as are the next two.
    roots: Any  # What a row's noise is divided by.
    powers: Any  # Of its likelihood; 0 for padding.


class Problem(NamedTuple):
    """The posterior given the first `blocks` of the rows, with the likelihood to a `fraction`.

    `noisy` changes only the units of the moves. The metric then holds $sF$ in place of $F$.
    """

    net: deep.Architecture
    medians: deep.Medians
    rows: Rows
    blocks: Any
    fraction: Any = 1.0
    noisy: Any = False


class Point(NamedTuple):
    """A value for each weight, and one for each normal behind the scales."""

    w: Any
    eta: Any


class Information(NamedTuple):
    """What some leapfrog steps saw."""

    pull: Any  # The mean square of the data's pull on each weight.
    force: Any  # The variance of the force on each entry of eta.
    scale: Any  # The mean prior scale of each weight.


class Path(NamedTuple):
    """Where some leapfrog steps end."""

    point: Point
    momentum: Any
    rise: Any  # Of the total energy.
    potential: Any  # Of the weights and normals themselves, whatever the units of the moves.
    information: Information


def student_constant(freedom: Array) -> Array:
    """Log of Student's density at 0 over the normal's, to 2e-6. `gammaln` is slow to compile."""
    h = freedom / 2
    step = 1 / (h + 2)
    recurrence = (1 - 1 / (h + 1) ** 2) / (1 - 0.25 / (h + 1) ** 2) ** 2
    return jnp.log(recurrence) / 2 - step * (1 / 8 - step**2 * (1 / 192 - step**2 / 640))


def _block_energy(point: Point, rows: Rows, problem: Problem) -> Array:
    net = problem.net
    heads = deep.forward(net, point.w, rows.x)
    sigma = deep.noise_at(net, problem.medians, point.eta, heads)
    misfit = ((rows.y - heads[0]) * rows.roots / sigma) ** 2
    if "noise" in net.learned:
        freedom = deep.freedom(net, problem.medians, point.eta)
        misfit = (freedom + 1) * jnp.log(1 + misfit / freedom) - 2 * student_constant(freedom)
        misfit += 2 * jnp.log(sigma / problem.medians.sigma)
    return problem.fraction * (rows.powers @ (misfit / 2))


def data_energy(point: Point, problem: Problem) -> tuple[Array, Point]:
    """Minus the log likelihood, up to a constant, and its gradient."""

    def add(index: Array, total: Any) -> Any:
        rows = Rows(*(field[index] for field in problem.rows))
        return jax.tree.map(jnp.add, total, jax.value_and_grad(_block_energy)(point, rows, problem))

    zeros = jnp.zeros((), float), jax.tree.map(jnp.zeros_like, point)
    return jax.lax.fori_loop(0, problem.blocks, add, zeros)


def _units(eta: Array, fisher: Array, problem: Problem) -> tuple[Array, Array]:
    """The prior scales, and the share of each that is its weight's unit."""
    scale = deep.flat_scales(problem.net, problem.medians, eta)
    return scale, jax.lax.rsqrt(1 + fisher * scale * jnp.where(problem.noisy, 1, scale))


def _leapfrog(
    start: Point, momentum: Array, metric: Point, size: Array, steps: Array, problem: Problem
) -> Path:
    count = len(start.w)
    pace = size * jnp.concatenate([jnp.ones_like(start.w), jax.lax.rsqrt(metric.eta)])

    def prior(position: Array) -> tuple[Any, Any]:
        z, eta = position[:count], position[count:]
        scale, share = _units(eta, metric.w, problem)
        normals, jacobian = share * z, jnp.sum(jnp.log(share))
        energy = (normals @ normals + eta @ eta) / 2 - jacobian
        return (Point(scale * normals, eta), energy), jacobian

    def step(index: Array, carry: Any) -> Any:
        """Step 0 only changes units and finds the force, so that neither is compiled twice."""
        position, moving, first, _, sums = carry
        position = position + jnp.where(index > 0, pace * moving, 0)
        scale, share = _units(eta := position[count:], metric.w, problem)
        position = jnp.append(position[:count] / jnp.where(index > 0, 1, scale * share), eta)
        (point, of_prior), back, jacobian = jax.vjp(prior, position, has_aux=True)
        of_data, pull = data_energy(point, problem)
        (force,), energy = back((pull, jnp.ones_like(of_prior))), of_data + of_prior
        moving = moving - jnp.where((index == 0) | (index == steps), pace / 2, pace) * force
        sums = jax.tree.map(jnp.add, sums, (pull.w**2, force[count:], scale, force[count:] ** 2))
        last = point.w, energy, energy + jacobian
        return position, moving, jnp.where(index == 0, energy, first), last, sums

    zero, sums = jnp.zeros((), float), jax.tree.map(jnp.zeros_like, (*start, *start))
    carry = jnp.append(*start), momentum, zero, (start.w, zero, zero), sums
    position, moving, first, (w, last, potential), sums = jax.lax.fori_loop(
        0, steps + 1, step, carry
    )
    pulls, forces, scales, squares = (each / (steps + 1) for each in sums)
    rise = last - first + (moving + momentum) @ (moving - momentum) / 2
    information = Information(pulls, squares - forces**2, scales)
    return Path(Point(w, position[count:]), moving, rise, potential, information)


@compiled("batching", vectorised=True)
def leapfrog(
    starts: Point,
    momenta: Any,
    metrics: Point,
    sizes: Any,
    steps: int,
    problem: Problem,
    batching: str,
) -> Path:
    """Take leapfrog steps in each chain. A metric holds $F$ and the masses of the scales."""
    move = over_chains(lambda *own: _leapfrog(*own, steps, problem), batching)  # type: ignore[call-arg]
    return move(starts, momenta, metrics, sizes)
