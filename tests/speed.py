"""Settings that save time in the tests' processes, most of which goes to compiling."""

import functools
import gc
import os
import sys
from importlib.metadata import version

_UNOPTIMISED = "JAX_DISABLE_MOST_OPTIMIZATIONS"


def prepare_process():
    """Before JAX starts. The processes that this one starts inherit the variables."""
    gc.set_threshold(50_000)  # A test process has a large heap, which is slow to scan.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    os.environ["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"  # They serve only XLA's profiler.
    if version("jaxlib").startswith("0.10."):  # XLA aborts on a flag that it has retired.
        # As in pacjax.compiling, but also for what a test or NumPyro compiles.
        flags = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
        flags += " --xla_backend_optimization_level=1"
        os.environ.setdefault("XLA_FLAGS", flags)


def optimise(wanted):
    import jax

    os.environ[_UNOPTIMISED] = str(not wanted)
    jax.config.update(_UNOPTIMISED.lower(), not wanted)


def optimises():
    return os.environ[_UNOPTIMISED] == "False"


def keep_more_shapes():
    """Before any function is decorated. Tests come back to a shape later than a run does."""
    from pacjax import compiling

    compiling.KEPT_SHAPES = 24


def prepare_worker(folder, optimised):
    keep_more_shapes()
    os.chdir(folder)
    optimise(optimised)


@functools.cache
def compilation_cache():
    import jax

    from pacjax.sweep import worker

    cache = worker._compilation_cache()
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    return cache


def numpyro_draws(kernel, warmup, draws, *data, **model):
    """One chain, compiled as a whole. NumPyro would compile each step of its set-up apart."""
    import jax
    from numpyro.infer import MCMC

    def run(key):
        mcmc = MCMC(kernel, num_warmup=warmup, num_samples=draws, progress_bar=False)
        mcmc.run(key, *data, **model)
        return mcmc.get_samples(group_by_chain=True)

    return jax.device_get(jax.jit(run)(jax.random.key(0)))
