"""`jax.jit` as pacjax needs it: quick to compile, and with a bounded number of shapes in memory."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

KEPT_SHAPES = 8  # Of each function. The one that was used longest ago is dropped.
_EMITTERS = "xla_cpu_use_fusion_emitters"
_VECTORISED = {
    _EMITTERS: True,
    "xla_backend_optimization_level": 1,
}  # A higher level gains nothing.
_OPTIONS: dict[str, Any] = {
    _EMITTERS: False,  # The older emitters compile in half the time.
    "xla_cpu_prefer_vector_width": 512,  # Where the processor has it, tanh takes a third less.
}

# Each setting that could refuse our code, or change its numbers.
_SETTINGS: dict[Any, Any] = {
    jax.enable_x64: True,
    jax.numpy_rank_promotion: "allow",
    jax.numpy_dtype_promotion: "standard",
    jax.default_matmul_precision: None,
    jax.default_prng_impl: "threefry2x32",
    jax.threefry_partitionable: True,
    jax.transfer_guard: "allow",
    **dict.fromkeys([jax.debug_nans, jax.debug_infs, jax.debug_key_reuse, jax.disable_jit], False),
}


@contextlib.contextmanager
def own_settings() -> Iterator[None]:
    """Use float64 and JAX's default settings, in this thread and for this block alone."""
    with contextlib.ExitStack() as stack:
        for setting, value in _SETTINGS.items():
            stack.enter_context(setting(value))
        yield


def _is_known(name: str, value: Any) -> bool:
    try:
        jax.jit(lambda: None).lower().compile({name: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True


@functools.cache
def compiler_options() -> dict[str, Any]:
    """The options that speed XLA up, less those that this release of XLA would refuse."""
    return {name: value for name, value in _OPTIONS.items() if _is_known(name, value)}


def compiled(
    *static: str, vectorised: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function that is called from Python. `static` names its constant arguments.

    `vectorised` is for one that spends its time entry by entry, where XLA's newer emitters pay.
    Inside another JAX transformation, call its `__wrapped__` instead.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        names = list(inspect.signature(function).parameters)

        @functools.lru_cache(maxsize=KEPT_SHAPES)
        def specialised(constants: tuple, *_shapes: Any) -> Callable[..., Any]:
            # JAX keeps an executable for as long as its function lives, so each gets a new one.
            own = functools.wraps(function)(lambda given: function(**given, **dict(constants)))
            del own.__wrapped__
            options = compiler_options()
            if vectorised and _EMITTERS in options:
                options = options | _VECTORISED
            return jax.jit(own, compiler_options=options)

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            given = dict(zip(names, arguments, strict=False)) | keywords
            constants = tuple((name, given.pop(name)) for name in static)
            leaves, tree = jax.tree.flatten(given)
            return specialised(constants, tree, *map(np.shape, leaves))(given)

        return call

    return decorate


def over_chains(function: Callable[..., Any], batching: str | None = None) -> Callable[..., Any]:
    """Map a function over chains, one after another ("map") or in lock-step ("vmap").

    In lock-step every chain waits for the slowest, which by default is left to accelerators.
    """
    if batching == "vmap" or (batching is None and jax.default_backend() != "cpu"):
        return jax.vmap(function)
    return lambda *arguments: jax.lax.map(lambda own: function(*own), arguments)
