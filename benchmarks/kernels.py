"""The cost of the sampler's parts, the hard cell, and how a fit scales."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from benchmarks.setting import BETA, CASES, Case, on_one_core, seconds
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import Observations
from pacjax.sampling import units
from pacjax.sampling.convergence import converged
from pacjax.sampling.moves import Stage
from pacjax.sampling.potentials import collapsed_potential, features, make_problem
from pacjax.sampling.settings import Sampler

TANH, MAIOROV = ACTIVATIONS["tanh"], ACTIVATIONS["maiorov"]
HARD = Case(1, 3, 48)
_LOOPS = 300


def _microseconds(step: Callable[[Any], Any], start: Any) -> float:
    """Of one step in a compiled loop. Each feeds the next, so none can be optimised away."""
    loop = jax.jit(lambda state: jax.lax.fori_loop(0, _LOOPS, lambda _, x: step(x), state))
    return 1e6 * seconds(lambda: jax.block_until_ready(loop(start)), repeats=5) / _LOOPS


def _parts(case: Case) -> dict[str, Any]:
    jax.config.update("jax_enable_x64", True)
    problem = make_problem(*case.simulate(0), BETA)
    z = jax.random.normal(jax.random.key(0), (case.dim + 1, case.width))
    h = features(z, problem, TANH)
    products = _microseconds(lambda h: (h @ h.T) @ h, h / jnp.linalg.norm(h, 2))
    gradient, sweep = {}, {}
    for activation in (TANH, MAIOROV):
        slope = jax.grad(partial(collapsed_potential, problem=problem, activation=activation))
        move = partial(units.sweep, problem=problem, activation=activation, stage=Stage())
        gradient[activation] = _microseconds(lambda z, slope=slope: z + 1e-30 * slope(z), z)  # type: ignore[misc]
        sweep[activation] = _microseconds(
            lambda s, move=move: (s[0] + 1, move(jax.random.key(s[0]), s[1])[0]),  # type: ignore[misc]
            (0, units.make_layer(z, problem, activation)),
        )
    return {
        "dim, r, width": str(case),
        "gradient, µs": gradient[TANH],
        "its two products, µs": products,
        "gradient / products": gradient[TANH] / products,
        "sweep, µs": sweep[TANH],
        "Maiorov / tanh, gradient": gradient[MAIOROV] / gradient[TANH],
        "Maiorov / tanh, sweep": sweep[MAIOROV] / sweep[TANH],
    }


def _fit(data: Observations, case: Case, sampler: Sampler, seed: int = 0) -> Any:
    prior = case.simulate(seed)[1]
    return partial(
        fit_gibbs, np.random.default_rng(seed), data, case.width, TANH, prior, BETA, sampler
    )


def _batching() -> list[dict[str, Any]]:
    rows = []
    for case in (CASES[1], CASES[3]):
        for kernel in ("units", "nuts"):
            fits = [
                _fit(case.simulate(0)[0], case, Sampler(kernel, 4, 16, 16, batching=batching))
                for batching in ("vmap", "map")
            ]
            ratio = seconds(fits[0], repeats=3) / seconds(fits[1], repeats=3)
            rows.append({"dim, r, width": str(case), "kernel": kernel, "vmap / map": ratio})
    return rows


def _hard_cell() -> list[dict[str, Any]]:
    rows = []
    for seed in range(10):
        fit, start = _fit(HARD.simulate(seed)[0], HARD, Sampler(), seed), time.process_time()
        health = fit()[1]
        rows.append(
            {
                "run": seed + 1,
                "converged": converged(health),
                "CPU seconds": time.process_time() - start,
                "iterations": health.iterations,
                "R-hat": health.rhat,
            }
        )
    return rows


def _scaling() -> list[dict[str, Any]]:
    case, rng = CASES[1], np.random.default_rng(0)

    def fit(rows: int, draws: int) -> Any:
        x = rng.uniform(-1, 1, (rows, 1))
        data = Observations(x, np.ones(rows), np.sin(3 * x) + rng.normal(size=(rows, 1)))
        return _fit(data, case, Sampler("units", draws=draws))

    posterior = fit(100, 64)()[0]

    def predict(points: int) -> Any:
        return partial(posterior.mean, rng.uniform(-1, 1, (points, 1)))

    def peak(action: Callable[[], object]) -> float:
        tracemalloc.start()
        action()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return megabytes

    pairs = {
        "distinct rows, 2000 to 20000": (fit(2000, 64), fit(20_000, 64)),
        "draws, 200 to 2000": (fit(128, 200), fit(128, 2000)),
        "prediction points, 20000 to 200000": (predict(20_000), predict(200_000)),
    }
    return [
        {
            "ten times the": name,
            "time ratio": seconds(large, repeats=2) / seconds(small, repeats=3),
            "NumPy peak at the larger, MB": peak(large),
        }
        for name, (small, large) in pairs.items()
    ]


def measure() -> dict[str, pd.DataFrame]:
    """One table for each question."""
    return {
        "parts": pd.DataFrame([on_one_core(_parts, case) for case in CASES]),
        "batching": pd.DataFrame(on_one_core(_batching)),
        "scaling": pd.DataFrame(on_one_core(_scaling)),
        "hard-cell": pd.DataFrame(on_one_core(_hard_cell)),
    }
