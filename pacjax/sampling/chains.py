"""The one loop that runs a Markov chain, whatever its kernel."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from pacjax.compiling import compiled, over_chains
from pacjax.sampling.variates import Key, draw_keys, subkey


class Kernel(Protocol):
    """A Markov kernel. It is compiled in, so what may vary between runs belongs in `given`."""

    def load(self, saved: Any, given: Any, /) -> Any:
        """The state that the steps work on, which may hold products that they reuse."""

    def save(self, state: Any, /) -> Any:
        """The inverse of `load`."""

    def step(self, key: Key, state: Any, given: Any, /) -> Any:
        """One iteration."""

    def record(self, state: Any, given: Any, /) -> tuple[Any, Any]:
        """The state to go on from, and what is kept of it."""


class Health(NamedTuple):
    """Counts of what the moves did."""

    visits: Any = 0.0  # To blocks of units.
    renewed: Any = 0.0  # The share of fresh units accepted, summed over the visits.
    paths: Any = 0.0  # Of Hamiltonian dynamics.
    accepted: Any = 0.0  # Their chances of acceptance, summed.
    divergent: Any = 0.0
    saturated: Any = 0.0  # Trees of NUTS that reached the greatest depth.
    gradients: Any = 0.0

    def array(self) -> Array:
        """As a chain carries it."""
        return jnp.array(self, dtype=float)

    @classmethod
    def of(cls, array: Any) -> "Health":
        """From such arrays, along the last axis."""
        return cls(*(array[..., index] for index in range(len(cls._fields))))

    def shares(self) -> dict[str, Any]:
        """Of the paths, those divergent, saturated or accepted. Without any, of the fresh units."""
        paths = self.paths + (self.paths == 0)
        accepted = self.accepted + (self.paths == 0) * self.renewed / (self.visits + 1e-9)
        counts = {"accepted": accepted, "divergent": self.divergent, "saturated": self.saturated}
        return {name: count / paths for name, count in counts.items()}


def choose(condition: Array, new: Any, old: Any) -> Any:
    """The state after a Metropolis decision."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), new, old)


def run_chain(
    key: Key, kernel: Kernel, state: Any, given: Any, strides: Int[Array, " draws"]
) -> tuple[Any, Any]:
    """The last state, and a record after each stride of iterations."""

    def iterate(index: Array, state: Any) -> Any:
        return kernel.step(subkey(key, index), state, given)

    def draw(carry: tuple[Array, Any], stride: Array) -> tuple[tuple[Array, Any], Any]:
        done, state = carry
        state, kept = kernel.record(jax.lax.fori_loop(done, done + stride, iterate, state), given)
        return (done + stride, state), kept

    start = jnp.zeros((), strides.dtype), kernel.load(state, given)
    (_, state), records = jax.lax.scan(draw, start, strides)
    return kernel.save(state), records


def run_each(
    keys: Any, kernel: Any, states: Any, given: Any, strides: Any, batching: str | None
) -> tuple[Any, Any]:
    """`run_chain` for each row of `keys` and of `states`."""

    def one(own: Array, state: Any) -> tuple[Any, Any]:
        return run_chain(own, kernel, state, given, strides)

    return over_chains(one, batching)(keys, states)


_compiled = compiled("kernel", "batching")(run_each)


def run_chains(
    rng: np.random.Generator,
    kernel: Kernel,
    states: Any,
    given: Any,
    strides: Any,
    batching: str | None = None,
) -> tuple[Any, Any]:
    """`run_each` from Python, with NumPy's random numbers and results.

    A stride of zero costs next to nothing, so short runs are padded and compile nothing new.
    """
    keys = draw_keys(rng, len(jax.tree.leaves(states)[0]))
    moved = _compiled(keys, kernel, states, given, np.asarray(strides), batching)
    return jax.tree.map(np.asarray, moved)
