"""Random variates for the kernels, from JAX's Philox generator.

On a CPU it is four times as fast as the default one. But each use takes as long to compile as a
small move does, so a move draws all its variates at once, and keys are derived without it. Philox
gives independent streams for any keys that differ, however alike they are.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, UInt32

Key = UInt32[Array, "2"]
_ODD = np.uint32(0x9E3779B9)  # 2^32 over the golden ratio.


def own_key(key: Array) -> Key:
    """From a JAX key of any kind. It is mixed, or the seed s + 1 would continue the seed s."""
    words = jax.random.key_data(key)
    pairs = jnp.pad(words, (len(words) % 2, 0)).reshape(-1, 2)
    return subkey(pairs.sum(axis=0, dtype=jnp.uint32), 0)


def draw_keys(rng: np.random.Generator, chains: int) -> np.ndarray:
    """One for each chain."""
    return rng.integers(2**32, size=(chains, 2), dtype=np.uint32)


def subkey(key: Key, index: Any) -> Key:
    """Another key for each index, by two rounds of a Feistel network."""
    first, second = key[0], key[1] + jnp.asarray(index).astype(jnp.uint32)
    for _ in range(2):
        mixed = (second + _ODD) * _ODD
        first, second = second, first + (mixed ^ (mixed >> 16))
    return jnp.stack([first, second])


def jax_key(key: Key) -> Array:
    """For `jax.random` and BlackJAX."""
    return jax.random.wrap_key_data(key, impl="philox4x32")


def uniforms(key: Key, *shapes: tuple[int, ...]) -> list[Array]:
    """An array of each shape, above 0 and up to 1."""
    sizes = [math.prod(shape) for shape in shapes]
    # XLA would generate the bits again for each use, but it never repeats a logarithm.
    logs = jax.lax.split(jnp.log(1 - jax.random.uniform(jax_key(key), (sum(sizes),))), sizes)
    return [jnp.exp(own).reshape(shape) for own, shape in zip(logs, shapes, strict=True)]


def normal(uniform: Array) -> Array:
    """The standard normal variate with this quantile, to seven digits. More are slow to compile."""
    edge = 1 - 2.0**-23
    centred = jnp.clip((2 * uniform - 1).astype(jnp.float32), -edge, edge)
    return math.sqrt(2) * jax.lax.erf_inv(centred).astype(uniform.dtype)
