"""Deep networks with learned scales: our sampler beside its peers, and beside bare products."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from benchmarks.problems import friedman
from benchmarks.setting import alone, seconds
from pacjax import numpyro_model
from pacjax.compiling import own_settings
from pacjax.estimators.deep_gibbs import DeepPosterior, fit_deep, in_blocks
from pacjax.model import deep
from pacjax.model.activations import ACTIVATIONS
from pacjax.sampling import diagnostics
from pacjax.sampling.deep_chains import DeepDraws, Length
from pacjax.sampling.deep_potentials import DeepProblem, Rows, deep_misfit
from pacjax.sampling.hamiltonian import Landscape, Path, leapfrog

WIDTHS, DIM, NOISE, CHAINS = (16, 16), 8, 0.2, 2
GIVEN = {"rho1": None, "rho2": None, "beta": 2 * NOISE**2}
NET, MEDIANS = deep.model((DIM, *WIDTHS), (ACTIVATIONS["tanh"],), (None, None, GIVEN["beta"]))
# Each sampler gets about this many gradients a chain, warm-up included.
GRADIENTS = {1000: 200_000, 10_000: 100_000}
_TREE = 1023  # The steps of NUTS at its default depth, which it reaches here.
_DRAWS = 200


def _data(rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x, y, and held-out points."""
    problem = friedman(rows, probes=100, seed=0)
    return problem.x, problem.ys[0], problem.probes


def _ours(x: np.ndarray, y: np.ndarray) -> Callable[[], np.ndarray]:
    def run(half: int) -> np.ndarray:
        length = Length(CHAINS, half, half, stride=max(1, half // _DRAWS))
        rows = Rows(x, y, *np.ones((2, len(y))))
        return np.asarray(
            fit_deep(np.random.default_rng(1), rows, NET, [MEDIANS] * CHAINS, length).draws.w
        )

    run(1)
    return partial(run, GRADIENTS[len(y)] // 130)


def _compiled(chain: Callable[[Any], Any]) -> Callable[[], np.ndarray]:
    keys = list(jax.random.split(jax.random.key(0), CHAINS))
    ready = jax.jit(chain).lower(keys[0]).compile()
    return lambda: np.stack([ready(key) for key in keys])


def _numpyro(x: np.ndarray, y: np.ndarray) -> Callable[[], np.ndarray]:
    """At its defaults, in single precision like ours."""
    from numpyro.infer import MCMC, NUTS

    def chain(key: Any) -> Any:
        half = GRADIENTS[len(y)] // _TREE // 2
        mcmc = MCMC(NUTS(numpyro_model), num_warmup=half, num_samples=half, progress_bar=False)
        mcmc.run(key, x, y, width=WIDTHS, **GIVEN)
        return mcmc.get_samples()["w"]

    return _compiled(chain)


def _blackjax(x: np.ndarray, y: np.ndarray, method: str) -> Callable[[], np.ndarray]:
    """With its own adaptation, on the standard normals behind the weights."""
    import blackjax

    count, half = NET.weights, GRADIENTS[len(y)] // 2
    columns, responses = jnp.asarray(x.T), jnp.asarray(y)

    def weights(normals: Any) -> Any:
        return deep.flat_scales(NET, MEDIANS, normals[count:]) * normals[:count]

    def log_density(normals: Any) -> Any:
        misfit = (responses - deep.forward(NET, weights(normals), columns)[0]) / NOISE
        return -(misfit @ misfit + normals @ normals) / 2

    def chain(key: Any) -> Any:
        keys = jax.random.split(key, 4)
        start = jnp.append(jax.random.normal(keys[0], (count,)), jnp.zeros(sum(NET.counts)))
        if method == "NUTS":
            adaptation = blackjax.window_adaptation(blackjax.nuts, log_density)
            (state, tuned), _ = adaptation.run(keys[1], start, half // _TREE)
            step, shape = blackjax.nuts(log_density, **tuned).step, (half // _TREE, 1)
        else:
            state, step = _microcanonical(log_density, start, keys[1:3], half // 2)
            shape = _DRAWS, half // 2 // _DRAWS

        def draw(state: Any, own: Any) -> tuple:
            state = jax.lax.scan(lambda old, key: (step(key, old)[0], None), state, own)[0]
            return state, weights(state.position)

        return jax.lax.scan(draw, state, jax.random.split(keys[3], shape))[1]

    return _compiled(chain)


def _microcanonical(log_density: Any, start: Any, keys: Any, steps: int) -> tuple[Any, Any]:
    """It has no acceptance step, so its draws are biased. A step takes two gradients."""
    import blackjax

    state = blackjax.mcmc.mclmc.init(start, log_density, keys[0])
    state, tuned, _ = blackjax.mclmc_find_L_and_step_size(
        blackjax.mcmc.mclmc.build_kernel(),
        num_steps=steps,
        state=state,
        rng_key=keys[1],
        logdensity_fn=log_density,
        frac_tune1=0.5,
        frac_tune2=0.3,
        frac_tune3=0.1,
    )
    sampler = blackjax.mclmc(
        log_density, tuned.L, tuned.step_size, inverse_mass_matrix=tuned.inverse_mass_matrix
    )
    return state, sampler.step


SAMPLERS = {
    "pacjax": _ours,
    "NumPyro NUTS": _numpyro,
    "BlackJAX NUTS": partial(_blackjax, method="NUTS"),
    "BlackJAX MCLMC": partial(_blackjax, method="MCLMC"),
}


def _measure(rows: int, name: str) -> dict[str, Any]:
    x, y, new = _data(rows)
    run = SAMPLERS[name](x, y)  # type: ignore[operator]
    start, w = time.process_time(), run()
    taken, eta = time.process_time() - start, np.zeros((*w.shape[:2], sum(NET.counts)))
    values = DeepPosterior(NET, [MEDIANS] * CHAINS, DeepDraws(w, eta, None, None)).evaluate(new)[0]
    return {
        **{"rows": rows, "sampler": name, "CPU seconds": taken},
        "ESS/s": np.median(diagnostics.effective_draws(values)) / taken,
        "worst R-hat": diagnostics.worst_rhat(values),
        "posterior spread": np.sqrt(values.var(axis=(0, 1)).mean()),
    }


def _gradient(rows: int) -> dict[str, Any]:
    """A whole leapfrog step, beside the eight products of a forward and a backward pass."""
    (x, y, _), rng, steps = _data(rows), np.random.default_rng(0), 200_000 // rows
    blocks, used = in_blocks(Rows(x, y, *np.ones((2, rows))), np.float32, rows)
    problem = DeepProblem(NET, MEDIANS, blocks, used)
    start, (fisher, mass) = (
        rng.normal(size=NET.weights + sum(NET.counts)),
        map(np.ones, (NET.weights, sum(NET.counts))),
    )

    @jax.jit
    def path(own: DeepProblem) -> Any:
        scales = partial(deep.flat_scales, NET, own.medians)
        landscape = Landscape(partial(deep_misfit, problem=own), scales, fisher, mass)  # type: ignore[arg-type]
        return leapfrog(landscape, Path(start, start, 1e-6, 0.0), jnp.asarray(steps))

    def products(matrices: list, x: Any) -> tuple[list, None]:
        last = matrices[2] @ (second := matrices[1] @ (first := matrices[0] @ x))
        back = matrices[1].T @ (middle := matrices[2].T @ last)
        changes = back @ x.T, middle @ first.T, last @ second.T
        return [m - 1e-9 * change for m, change in zip(matrices, changes, strict=True)], None

    @jax.jit
    def bare(matrices: list, x: Any) -> list:
        return jax.lax.fori_loop(0, steps, lambda _, m: jax.lax.scan(products, m, x)[0], matrices)

    times, matrices = [], NET.layers(rng.normal(0, 0.2, NET.weights).astype("f"))[::2]
    with own_settings():
        for _ in range(15):  # In turn, so that both meet the same load.
            ours = seconds(lambda: jax.block_until_ready(path(problem)))
            times.append(
                (ours, seconds(lambda: jax.block_until_ready(bare(matrices, blocks.x[:used]))))
            )
    ours, floor = 1e6 * np.min(times, axis=0) / [steps + 1, steps]
    return {"rows": rows, "step, µs": ours, "its products, µs": floor, "ratio": ours / floor}


def measure() -> dict[str, pd.DataFrame]:
    """Two samplers run at a time, each on one thread. Compiling is not counted."""
    gradients = pd.DataFrame([alone(_gradient, rows) for rows in GRADIENTS])
    jobs = [(rows, name) for rows in sorted(GRADIENTS, reverse=True) for name in SAMPLERS]
    with ThreadPoolExecutor(2) as pool:
        table = pd.DataFrame(pool.map(lambda job: alone(_measure, *job), jobs))
    table["lead"] = table.groupby("rows")["ESS/s"].transform("first") / table["ESS/s"]
    return {"deep-samplers": table.sort_values("rows", kind="stable"), "deep-gradient": gradients}
