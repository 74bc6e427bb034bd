"""Other libraries' NUTS at its defaults, on the standard normals behind all the weights.

Each runs one chain from a draw of the prior, with as many iterations of warm-up as it has draws.
"""

from collections.abc import Callable
from typing import Any

import blackjax
import jax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array
from numpyro.infer import MCMC, NUTS

from pacjax.core import GibbsPosterior

Density = Callable[[Array], Array]


def numpyro_nuts(key: Array, density: Density, start: Array, draws: int) -> Array:
    kernel = NUTS(potential_fn=lambda normals: -density(normals))
    mcmc = MCMC(kernel, num_warmup=draws, num_samples=draws, progress_bar=False)
    mcmc.run(key, init_params=start)
    return mcmc.get_samples()


def blackjax_nuts(key: Array, density: Density, start: Array, draws: int) -> Array:
    """After window adaptation of a diagonal mass matrix."""
    first, second = jax.random.split(key)
    (state, tuned), _ = blackjax.window_adaptation(blackjax.nuts, density).run(first, start, draws)
    return blackjax.util.run_inference_algorithm(
        second,
        blackjax.nuts(density, **tuned),
        draws,
        initial_state=state,
        transform=lambda state, info: state.position,
    )[1]


def weights(nuts: Callable[..., Array], key: Array, posterior: GibbsPosterior, draws: int) -> Any:
    """The draws of one of the above, as `core.sample` gives them."""
    (scales, unflatten), (first, second) = ravel_pytree(posterior.scales), jax.random.split(key)

    def density(normals: Array) -> Array:
        return posterior.log_density(unflatten(scales * normals))

    normals = nuts(second, density, jax.random.normal(first, scales.shape), draws)
    return jax.vmap(unflatten)(scales * normals)
