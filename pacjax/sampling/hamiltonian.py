r"""Hamiltonian Monte Carlo and NUTS, on the normals behind the weights and their learned scales.

A weight moves in units of $(1/s^2 + F)^{-1/2}$, where $s$ is its prior scale and $F$ is what the
data say of it. A weight that the data ignore then follows its scale, and one that they pin down
stays put when the scale changes. But noisy data pin down only a few combinations of the weights,
and a scale can then change only by a slow random walk. So there $F$ is taken to fall as $1/s$,
which makes every weight follow its scale at least halfway.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from pacjax.sampling.chains import Health, choose
from pacjax.sampling.variates import Key, jax_key, normal

_DIVERGENT = 1000.0  # A rise in the energy.
_KEPT_SLOPES = 32


class Point(NamedTuple):
    """Variables that are standard normal a priori: those of the weights, and of their scales."""

    z: Any
    eta: Any


class Information(NamedTuple):
    """What a path saw, from which later ones take their units."""

    pull: Any  # The mean square of the data's pull on each weight.
    force: Any  # The variance of the force on each entry of eta.
    scale: Any  # The mean prior scale of each weight.

    def blend(self, new: "Information", memory: Any) -> "Information":
        """A moving average."""
        return jax.tree.map(lambda old, own: memory * old + (1 - memory) * own, self, new)


class Landscape(NamedTuple):
    """A posterior, and the units in which it is explored. Its coordinates are one flat vector."""

    misfit: Callable[[Point], tuple[Array, Array]]  # Minus the log likelihood, and the fit.
    scales: Callable[[Array], Any]  # The weights' s at this eta.
    fisher: Array  # F, for each weight.
    mass: Array  # Of each entry of eta.
    noisy: Any = False  # `fisher` then holds sF.
    velocity: Callable[[Array], Array] = jnp.asarray  # Of a momentum, under any further mass.

    def _units(self, eta: Array) -> tuple[Array, Array]:
        """The prior scales, and the share of each that is its weight's unit."""
        scale = jnp.broadcast_to(self.scales(eta), self.fisher.shape)
        return scale, jax.lax.rsqrt(1 + self.fisher * scale * jnp.where(self.noisy, 1, scale))

    def coordinates(self, point: Point) -> Array:
        """In these, every mass is one."""
        return jnp.append(point.z / self._units(point.eta)[1], point.eta * jnp.sqrt(self.mass))

    def point(self, coordinates: Array) -> Point:
        """The inverse of `coordinates`."""
        own, eta = jnp.split(coordinates, [self.fisher.size])
        eta = eta * jax.lax.rsqrt(self.mass)
        return Point(own.reshape(self.fisher.shape) * self._units(eta)[1], eta)

    def energy(self, coordinates: Array) -> tuple[Array, tuple[Array, Array]]:
        """Minus the log density of the coordinates; and that of the point, with the fit."""
        point = self.point(coordinates)
        misfit, fit = self.misfit(point)
        potential = misfit + (jnp.sum(point.z**2) + jnp.sum(point.eta**2)) / 2
        if not len(point.eta):  # The Jacobian is constant.
            return potential, (potential, fit)
        return potential - jnp.sum(jnp.log(self._units(point.eta)[1])), (potential, fit)

    def information(self, coordinates: Array, slope: Array) -> tuple[Information, Array]:
        """From the energy's gradient at one point. Also the force on eta itself."""
        point, (own, force) = self.point(coordinates), jnp.split(slope, [self.fisher.size])
        (scale, share), force = self._units(point.eta), force * jnp.sqrt(self.mass)
        pull = (own.reshape(share.shape) / share - point.z) / scale
        return Information(pull**2, force**2, scale), force


class Path(NamedTuple):
    """A path of leapfrog steps, so far."""

    coordinates: Any
    momentum: Any
    size: Any  # Of a step.
    rise: Any  # Of the total energy, since the start.


class Outcome(NamedTuple):
    """What a transition proposed, and what it saw on the way."""

    point: Point
    potential: Any
    chance: Any  # Of acceptance.
    information: Information
    health: Any
    reach: Any = None  # The fit's mean squared distance from its start, in each half of the path.
    slopes: Any = None  # Of the energy, at even intervals. A short path leaves some at zero.

    @property
    def gradients(self) -> Array:
        return Health.of(self.health).gradients


def acceptance(rise: Array) -> Array:
    """Metropolis's rule. A path that overflowed is refused."""
    return jnp.nan_to_num(jnp.exp(-jnp.maximum(rise, 0)))


def launch(landscape: Landscape, point: Point, size: Array, uniform: Array) -> Path:
    """A path's start, from one uniform for each coordinate and one more.

    The step size varies, so that no path keeps coming back to where it began.
    """
    size = size * (0.6 + 0.6 * uniform[0])
    return Path(landscape.coordinates(point), normal(uniform[1:]), size, jnp.zeros_like(size))


def leapfrog(landscape: Landscape, path: Path, steps: Array) -> tuple[Path, Outcome]:
    """Go on for this many steps, and propose the end."""
    gradient = jax.value_and_grad(landscape.energy, has_aux=True)

    def step(index: Array, carry: tuple) -> tuple:
        """Step 0 only finds the force, so that the gradient is compiled once."""
        position, momentum, first, _, sums, slopes = carry
        position = position + jnp.where(index > 0, path.size, 0) * landscape.velocity(momentum)
        (energy, (potential, fit)), slope = gradient(position)
        momentum -= jnp.where((index == 0) | (index == steps), 0.5, 1) * path.size * slope
        first = choose(index == 0, (energy, fit), first)
        halves = jnp.arange(2) == (2 * index > steps)
        seen = *landscape.information(position, slope), halves * jnp.sum((fit - first[1]) ** 2)
        sums = jax.tree.map(jnp.add, sums, seen)
        slopes = slopes.at[index * _KEPT_SLOPES // (steps + 1)].set(slope)
        return position, momentum, first, (energy, potential), sums, slopes

    zero, (z, eta) = jnp.zeros(()), jax.tree.map(jnp.zeros_like, landscape.point(path.coordinates))
    fit = jnp.zeros(jax.eval_shape(landscape.misfit, Point(z, eta))[1].shape)
    start = *path[:2], (zero, fit), (zero, zero), (Information(z, eta, z), eta, jnp.zeros(2))
    position, momentum, (first, _), (last, potential), sums, slopes = jax.lax.fori_loop(
        0, steps + 1, step, (*start, jnp.zeros((_KEPT_SLOPES, len(path.momentum))))
    )
    information, force, reach = jax.tree.map(lambda total: total / (steps + 1), sums)
    kinetic = (momentum + path.momentum) @ landscape.velocity(momentum - path.momentum) / 2
    rise = path.rise + last - first + kinetic
    chance, divergent = acceptance(rise), ~(rise < _DIVERGENT)
    return Path(position, momentum, path.size, rise), Outcome(
        landscape.point(position),
        potential,
        chance,
        information._replace(force=information.force - force**2),
        Health(paths=1, accepted=chance, divergent=divergent, gradients=steps + 1).array(),
        reach / jnp.stack([steps // 2 + 1, steps - steps // 2]) * (steps + 1),
        slopes,
    )


def nuts(key: Key, landscape: Landscape, point: Point, size: Array, depth: int) -> Outcome:
    """One transition of BlackJAX's No-U-Turn sampler. Its point is already accepted."""
    import blackjax  # Slow to import, and most fits never need it.

    start = landscape.coordinates(point)
    sampler = blackjax.nuts(
        lambda own: -landscape.energy(own)[0], size, jnp.ones_like(start), max_num_doublings=depth
    )
    state, info = sampler.step(jax_key(key), sampler.init(start))
    health = Health(
        paths=1,
        accepted=(chance := jnp.nan_to_num(info.acceptance_rate)),
        divergent=info.is_divergent,
        saturated=~(info.is_turning | info.is_divergent),
        gradients=info.num_integration_steps + 1,
    )
    information = landscape.information(state.position, -state.logdensity_grad)[0]
    return Outcome(landscape.point(state.position), None, chance, information, health.array())


def resized(size: Array, excess: Array, gain: Any) -> Array:
    """A Robbins-Monro step on the acceptance rate. It can follow a temperature that falls."""
    return size * jnp.exp(gain * excess)
