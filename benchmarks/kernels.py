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
from pacjax import MirrorClassifier
from pacjax.compiling import compiler_options
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.estimators.mirror.average import MirrorSampler, fit_mirror
from pacjax.estimators.mirror.losses import squared_error
from pacjax.estimators.mirror.path import ClippedModel, Tally
from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.observations import Observations
from pacjax.sampling import units
from pacjax.sampling.convergence import converged
from pacjax.sampling.moves import Stage, repeat
from pacjax.sampling.potentials import Problem, collapsed_potential, features, make_problem
from pacjax.sampling.settings import Sampler, block_size, count_blocks, default_batching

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


def _sweep(z: Any, problem: Problem, activation: Activation, loops: int) -> float:
    rng, (rows, width) = np.random.default_rng(0), z.shape
    visits = loops, count_blocks(width)
    offers = units.draw_offers(rng, visits, rows, block_size(width))
    move = repeat(partial(units.visit, problem=problem, activation=activation))
    start, noise = units.make_layer(z, problem, activation), units.draw_firsts(rng, visits, width)
    return _microseconds(lambda layer, own: move(own, layer, Stage())[0], start, (noise, offers))


def _start(case: Case) -> tuple[Any, Problem]:
    jax.config.update("jax_enable_x64", True)
    z = jax.random.normal(jax.random.key(0), (case.dim + 1, case.width))
    return z, jax.device_put(make_problem(*case.simulate(0), BETA))


def _parts(case: Case) -> dict[str, Any]:
    (z, problem), loops = _start(case), np.zeros(_LOOPS)
    h = features(z, problem, TANH)
    products = _microseconds(lambda h, _: (h @ h.T) @ h, h / jnp.linalg.norm(h, 2), loops)
    gradient, sweep = {}, {}
    for activation in (TANH, MAIOROV):
        slope = jax.grad(partial(collapsed_potential, problem=problem, activation=activation))
        gradient[activation] = _microseconds(lambda z, _, g=slope: z + 1e-30 * g(z), z, loops)  # type: ignore[misc]
        sweep[activation] = _sweep(z, problem, activation, _LOOPS)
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
    old, new = features(z, problem, TANH), features(-z[::-1], problem, TANH)
    both = jax.jit(lambda old, new: (old @ new.T, new @ new.T), compiler_options=compiler_options())
    products = 1e3 * seconds(lambda: jax.block_until_ready(both(old, new)), repeats=6 * loops)
    sweep = _sweep(z, problem, TANH, loops) / 1e3
    times = {"sweep, ms": sweep, "its two products, ms": products, "ratio": sweep / products}
    return {"width": width, "points": old.shape[1]} | times


def _fit(data: Observations, case: Case, sampler: Sampler, seed: int = 0) -> Any:
    prior = case.simulate(seed)[1]
    return partial(
        fit_gibbs, np.random.default_rng(seed), data, case.width, TANH, prior, BETA, sampler
    )


def _mirror(case: Case, batching: str) -> Callable[[], object]:
    (data, prior), n = case.simulate(0), 4000
    model = ClippedModel(squared_error, (-1.0, 1.0), 3 * BETA, case.width, TANH, prior)

    def prefixes(lengths: np.ndarray) -> list[Tally]:
        share = np.full_like(data.means.T, 1 / len(data.means))
        return [Tally(length * share, data.means.T) for length in lengths]

    sampler = MirrorSampler(4, draws=64, batching=batching)
    return lambda: fit_mirror(np.random.default_rng(0), model, data.points, n, prefixes, sampler)


def _gibbs(case: Case, batching: str, kernel: str) -> Callable[[], object]:
    length = 16 if kernel == "nuts" or case.width > 64 else 256
    return _fit(case.simulate(0)[0], case, Sampler(kernel, 2, 16, length, batching=batching))


def _batching() -> list[dict[str, Any]]:
    wide, rows = Case(1, 1, 128), []
    for moves, make, cases in (
        ("sweeps", partial(_gibbs, kernel="units"), [*CASES[:2], CASES[4], wide]),
        ("NUTS", partial(_gibbs, kernel="nuts"), [CASES[1]]),
        ("mirror averaging", _mirror, CASES[:2]),
    ):
        for case in cases:
            fits = [make(case, batching) for batching in ("vmap", "map")]
            vmap, in_turn = np.min([[seconds(fit) for fit in fits] for _ in range(6)], axis=0)
            used = default_batching(
                "cpu", case.width, moves == "NUTS", len(case.simulate(0)[0].points)
            )
            rows.append(
                {
                    "dim, r, width": str(case),
                    "moves": moves,
                    "vmap / map": vmap / in_turn,
                    "used": used,
                }
            )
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


def measure() -> dict[str, pd.DataFrame]:
    """One table for each question."""
    return {
        "parts": pd.DataFrame([on_one_core(_parts, case) for case in CASES]),
        "wide": pd.DataFrame([on_one_core(_wide, width) for width in (128, 256, 512, 1024)]),
        "batching": pd.DataFrame(on_one_core(_batching)),
        "scaling": pd.DataFrame(on_one_core(_scaling)),
        "hard-cell": pd.DataFrame(on_one_core(_hard_cell)),
    }
