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
from pacjax import MirrorClassifier, core
from pacjax.compiling import compiler_options
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import Observations
from pacjax.sampling import unit_sweep
from pacjax.sampling.convergence import converged
from pacjax.sampling.hamiltonian import Point
from pacjax.sampling.output_layer import collapsed, make_layer
from pacjax.sampling.potentials import Problem, make_problem
from pacjax.sampling.settings import Sampler, block_size, count_blocks
from pacjax.sampling.variates import draw_keys

TANH, MAIOROV = ACTIVATIONS["tanh"], ACTIVATIONS["maiorov"]
HARD = Case(1, 3, 48)
_LOOPS = 300


def _microseconds(step: Callable[[Any, Any], Any], start: Any, inputs: Any) -> float:
    """Of one step in a compiled loop. Each feeds the next, so none can be optimised away."""
    loop = jax.jit(
        lambda state, inputs: jax.lax.scan(lambda x, own: (step(x, own), None), state, inputs)[0],
        compiler_options=compiler_options(),
    )
    inputs = jax.device_put(inputs)
    least = seconds(lambda: jax.block_until_ready(loop(start, inputs)), repeats=6)
    return 1e6 * least / len(jax.tree.leaves(inputs)[0])


def _sweep(z: Any, problem: Problem, loops: int) -> float:
    """With its random numbers."""
    size, blocks = block_size(z.shape[1]), count_blocks(z.shape[1])
    firsts = np.minimum(np.arange(loops * blocks) % blocks * size, z.shape[1] - size)
    keys = draw_keys(np.random.default_rng(0), len(firsts))

    def visit(layer: Any, own: tuple) -> Any:
        return unit_sweep.visit(own[0], layer, own[1], size, 1.0, problem)[0]

    start = make_layer(z, problem.features(z), problem.response)
    return blocks * _microseconds(visit, start, (keys, firsts))


def _start(case: Case) -> tuple[Any, Problem]:
    jax.config.update("jax_enable_x64", True)
    z = jax.random.normal(jax.random.key(0), (case.dim + 1, case.width))
    data, prior = case.simulate(0)
    return z, jax.device_put(make_problem(data, TANH, prior, BETA))


def _parts(case: Case) -> dict[str, Any]:
    (z, problem), loops = _start(case), np.zeros(_LOOPS)
    h = problem.features(z)
    products = _microseconds(lambda h, _: (h @ h.T) @ h, h / jnp.linalg.norm(h, 2), loops)
    gradient, sweep = {}, {}
    for activation in (TANH, MAIOROV):
        own = problem._replace(activation=activation)
        slope = jax.grad(lambda z, own=own: collapsed(Point(z, jnp.zeros(0)), own)[0])
        gradient[activation] = _microseconds(lambda z, _, g=slope: z + 1e-30 * g(z), z, loops)  # type: ignore[misc]
        sweep[activation] = _sweep(z, own, _LOOPS)
    return {
        "dim, r, width": str(case),
        "gradient, µs": gradient[TANH],
        "its two products, µs": products,
        "gradient / products": gradient[TANH] / products,
        "sweep, µs": sweep[TANH],
        "Maiorov / tanh, gradient": gradient[MAIOROV] / gradient[TANH],
        "Maiorov / tanh, sweep": sweep[MAIOROV] / sweep[TANH],
    }


def _wide(width: int) -> dict[str, Any]:
    """The bare products are old × new and new × new features."""
    (z, problem), loops = _start(Case(1, 1, width)), max(1, 2**27 // width**3)
    old, new = problem.features(z), problem.features(-z[::-1])
    both = jax.jit(lambda old, new: (old @ new.T, new @ new.T), compiler_options=compiler_options())
    products = 1e3 * seconds(lambda: jax.block_until_ready(both(old, new)), repeats=6 * loops)
    sweep = _sweep(z, problem, loops) / 1e3
    times = {"sweep, ms": sweep, "its two products, ms": products, "ratio": sweep / products}
    return {"width": width, "points": old.shape[1]} | times


def _fit(data: Observations, case: Case, sampler: Sampler, seed: int = 0) -> Any:
    prior = case.simulate(seed)[1]
    return partial(
        fit_gibbs, np.random.default_rng(seed), data, case.width, TANH, prior, BETA, sampler
    )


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

    def classify(rows: int) -> Any:
        x, model = (
            rng.uniform(size=(rows, 2)),
            MirrorClassifier(clip=2.0, warmup=8, draws=8, strata=1),
        )
        return partial(model.fit, x, np.sin(4 * x[:, 0]) > 0.3 * rng.normal(size=rows))

    def peak(action: Callable[[], object]) -> float:
        tracemalloc.start()
        action()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return megabytes

    pairs = {
        "distinct rows, 2000 to 20000": (fit(2000, 64), fit(20_000, 64)),
        "rows of MirrorClassifier, the same": (classify(2000), classify(20_000)),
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


def _core(rows: int) -> dict[str, Any]:
    """A short chain of width 32 on one input, in float32."""
    x = jax.random.uniform(jax.random.key(0), (rows,), minval=-1)
    y = jnp.sin(3 * x) + jax.random.normal(jax.random.key(1), (rows,))
    given = jax.random.key(2), core.GibbsPosterior(x, y, 32, rho1=9.0, rho2=0.12, beta=4.0)
    chain = jax.jit(partial(core.sample, draws=20, warmup=20)).lower(*given).compile()
    taken = seconds(lambda: jax.block_until_ready(chain(*given)))
    memory = chain.memory_analysis().temp_size_in_bytes / 1e6  # type: ignore[union-attr]
    return {"rows": rows, "seconds": taken, "working memory, MB": memory}


def measure() -> dict[str, pd.DataFrame]:
    """One table for each question."""
    return {
        "parts": pd.DataFrame([on_one_core(_parts, case) for case in CASES]),
        "wide": pd.DataFrame([on_one_core(_wide, width) for width in (128, 256, 512, 1024)]),
        "scaling": pd.DataFrame(on_one_core(_scaling)),
        "core-rows": pd.DataFrame([on_one_core(_core, 10**power) for power in (4, 5, 6)]),
        "hard-cell": pd.DataFrame(on_one_core(_hard_cell)),
    }
