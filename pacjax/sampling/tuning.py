"""The warm-up of `GibbsKernel`, in which how far the fit moves sets how much work is done."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.sampling.chains import choose
from pacjax.sampling.hamiltonian import Information, Outcome, Point, resized
from pacjax.sampling.output_layer import OutputLayer

COOLING = 0.6  # Of the warm-up.
PINNED = 7.5  # The hold above which sweeps alone are too slow.
_ACCEPTANCE = 0.85
_FURTHER = 1.5  # A path is long enough once its second half is only so much further out.
_MOST_STEPS = 256


class Schedule(NamedTuple):
    """In a chain's first iterations the data come in by degrees, and the moves are tuned."""

    cooling: Any
    warmup: Any  # The cooling included.

    @classmethod
    def of(cls, warmup: Any) -> "Schedule":
        """For a chain that starts from the prior."""
        return cls(warmup * COOLING // 1, warmup)

    def stage(self, count: Array, response: Array) -> tuple[Array, Array]:
        """The fraction of the likelihood, and the gain of the tuning, which ends at zero.

        At the start, the data weigh as much as ten unit residuals.
        """
        left = jnp.maximum(self.cooling - 1 - count, 0) / jnp.maximum(self.cooling - 1, 1)
        settled = jnp.maximum(count - self.cooling, 0) / jnp.maximum(self.warmup - self.cooling, 1)
        first = 10 / jnp.maximum(10, jnp.sum(response**2))
        return first**left, jnp.where(count < self.warmup, 0.15**settled, 0)


class Tuning(NamedTuple):
    r"""What the warm-up learns.

    Taking a unit out would move the fit by a squared distance $d$, in units of the noise. The data
    then confine each of its $k$ weights to about $(1 + d)^{-1/2}$ of its prior range. A fresh draw
    lands there with the chance $e^{-hold}$, where $hold = k \log(1 + d)/2$. Idle units have no say,
    however many they are.
    """

    hold: Any  # Of the unit that matters most.
    floor: Any  # The squared distance by which fresh output weights move the fit anyway.
    size: Any  # Of a leapfrog step.
    steps: Any
    information: Information  # At the full likelihood.
    paths: Any  # That have gone into it. Until there is one, it is the problem's guess.

    @classmethod
    def start(cls, point: Point) -> "Tuning":
        """It depends only on the shapes of the point."""
        hold, floor, size, steps, paths = np.array([3.0, 0.0, 0.3, 8.0, 0.0])
        z, eta = np.zeros(point.z.shape), np.zeros(point.eta.shape)
        return cls(hold, floor, size, steps, Information(z, eta, z), paths)

    def sweeps(self, rows: int, beside_path: Any) -> Array:
        """For one iteration. Beside a path, their small steps help only with few weights a unit."""
        alone = jnp.minimum(self.hold, PINNED) ** 2 / 9
        return jnp.where(beside_path, jnp.maximum(self.steps / 8, 24 / rows**2), alone)

    def after_solving(self, solved: OutputLayer, rows: int, gain: Array) -> "Tuning":
        """For units that have `rows` normals each."""
        distance = jnp.max(jnp.sum(solved.mean**2, axis=1) / solved.variances)
        change = jnp.nan_to_num(rows * jnp.log1p(distance) / 2 - self.hold)
        floor = 2 * solved.mean.shape[1] * jnp.sum(1 - solved.variances)
        return self._replace(hold=self.hold + gain * change / 2, floor=floor)

    def after_path(
        self, found: Outcome, passed: Array, idle: Any, rows: int, gain: Array
    ) -> "Tuning":
        """`idle` is the mass of an idle unit. Only an accepted path says anything of the fit."""
        steps = found.gradients
        if found.reach is not None:
            near, far = self.floor + found.reach
            further = (far - _FURTHER * near) / (far + _FURTHER * near)
            steps = self.steps * jnp.exp(2 * gain * jnp.nan_to_num(further))
            # Units wake and fall idle while the fit barely moves. For that, a path must carry an
            # idle unit across its prior, unless it has so few weights that sweeps do it.
            least = jnp.minimum(1.2 * jnp.sqrt(idle) / self.size, 8 * rows)
            steps = jnp.clip(jnp.maximum(steps, least), 5, _MOST_STEPS)
        memory = jnp.minimum(1 - gain / 4, self.paths / (1 + self.paths))
        learned = steps, self.information.blend(found.information, memory), self.paths + 1
        size = jnp.minimum(resized(self.size, found.chance - _ACCEPTANCE, gain), 2)
        return Tuning(self.hold, self.floor, size, *choose(passed & (gain > 0), learned, self[3:]))
