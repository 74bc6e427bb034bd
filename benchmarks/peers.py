"""Other libraries' NUTS, on all the weights of the same grouped posterior.

Each takes the problem and the chains' starting points, and returns the draws, the seconds spent
sampling (warm-up included) and the seconds spent compiling.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from pacjax.compiling import compiler_options
from pacjax.model.activations import ACTIVATIONS
from pacjax.sampling.potentials import Problem, joint_potential

WARMUP = 400
DRAWS = 400

Timed = tuple[np.ndarray, float, float]


def _potential(problem: Problem, flat: Array) -> Array:
    weights = flat.reshape(problem.inputs.shape[1] + 1, -1)
    return joint_potential(weights, problem, ACTIVATIONS["tanh"])


def _time_jax(
    chain: Callable[[Array, np.ndarray], Array], starts: np.ndarray, options: Any = None
) -> Timed:
    keys = list(jax.random.split(jax.random.key(0), len(starts)))
    begun = time.perf_counter()
    compiled = jax.jit(chain).lower(keys[0], starts[0]).compile(options)
    ready = time.perf_counter()
    draws = np.stack([compiled(key, start) for key, start in zip(keys, starts, strict=True)])
    return draws, time.perf_counter() - ready, ready - begun


def numpyro_default(problem: Problem, starts: np.ndarray, like_ours: bool = False) -> Timed:
    """NumPyro's NUTS with every setting at its default. `like_ours` compiles it as pacjax does."""
    from numpyro.infer import MCMC, NUTS

    def chain(key: Array, start: np.ndarray) -> Array:
        kernel = NUTS(potential_fn=partial(_potential, problem))
        mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=DRAWS, progress_bar=False)
        mcmc.run(key, init_params=start)
        return mcmc.get_samples()

    return _time_jax(chain, starts, compiler_options() if like_ours else None)


def blackjax_window(problem: Problem, starts: np.ndarray, mass: str) -> Timed:
    """BlackJAX's NUTS after window adaptation of a diagonal, dense or low-rank mass matrix."""
    import blackjax

    def log_density(position: Array) -> Array:
        return -_potential(problem, position)

    def chain(key: Array, start: np.ndarray) -> Array:
        warm_key, draw_key = jax.random.split(key)
        if mass == "low rank":
            adaptation = blackjax.window_adaptation_low_rank(blackjax.nuts, log_density)
        else:
            adaptation = blackjax.window_adaptation(blackjax.nuts, log_density, mass == "diagonal")
        (state, tuned), _ = adaptation.run(warm_key, start, WARMUP)
        step = blackjax.nuts(log_density, **tuned).step

        def one(state: blackjax.mcmc.hmc.HMCState, key: Array) -> tuple:
            moved = step(key, state)[0]
            return moved, moved.position

        return jax.lax.scan(one, state, jax.random.split(draw_key, DRAWS))[1]

    return _time_jax(chain, starts)


def nutpie_default(problem: Problem, starts: np.ndarray) -> Timed:
    """nutpie with its default adaptation. A NumPy gradient is cheaper to call than a JAX one."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size = starts.shape[1]
    inputs, scale, response = (np.asarray(part) for part in problem[:3])

    def log_density(position: np.ndarray) -> tuple[float, np.ndarray]:
        weights = position.reshape(inputs.shape[1] + 1, -1)
        units = np.tanh(inputs @ weights[:-1])
        residual = response[:, 0] - scale * (units @ weights[-1])
        pull = residual * scale
        hidden = (inputs.T * pull) @ (1 - units * units) * weights[-1]
        slope = np.concatenate([hidden.ravel(), pull @ units]) - position
        return -(residual @ residual + position @ position) / 2, slope

    begun = time.perf_counter()
    np.testing.assert_allclose(
        log_density(starts[0])[1], -jax.grad(_potential, 1)(problem, starts[0]), 1e-6
    )
    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *seeds: lambda position: {"w": np.array(position)},
        [np.dtype("float64")],
        [(size,)],
        ["w"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(size),
    )
    sample = partial(nutpie.sample, model, chains=len(starts), cores=1, seed=0, progress_bar=False)
    sample(draws=5, tune=5, maxdepth=2)  # Its first call imports a good deal.
    ready = time.perf_counter()
    trace = sample(draws=DRAWS, tune=WARMUP)
    return np.asarray(trace.posterior["w"]), time.perf_counter() - ready, ready - begun


PEERS: dict[str, Callable[[Problem, np.ndarray], Timed]] = {
    "NumPyro": numpyro_default,
    "NumPyro, our XLA options": partial(numpyro_default, like_ours=True),
    "BlackJAX, diagonal": partial(blackjax_window, mass="diagonal"),
    "BlackJAX, dense": partial(blackjax_window, mass="dense"),
    "BlackJAX, low rank": partial(blackjax_window, mass="low rank"),
    "nutpie": nutpie_default,
}
