"""The Gibbs posterior and its sampler as pure JAX functions, for `jit`, `vmap` and `scan`.

They take JAX keys, return JAX arrays, follow the caller's precision and change no setting.
"""

from pacjax.core.algorithms import hmc, nuts, unit_sweep
from pacjax.core.draws import Draws, Info, sample
from pacjax.core.posterior import GibbsPosterior, network, theorem

__all__ = [
    "Draws",
    "GibbsPosterior",
    "Info",
    "hmc",
    "network",
    "nuts",
    "sample",
    "theorem",
    "unit_sweep",
]
