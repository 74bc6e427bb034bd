"""Effective draws a second of the predictions: pacjax against its peers."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import peers, problems
from benchmarks.problems import Problem
from benchmarks.setting import CASES, Case, alone
from pacjax import GibbsRegressor, core
from pacjax.sampling.diagnostics import PROBES, effective_draws, worst_rhat

FALSE_ALARM = 1e-3  # Of the agreement check, over all its comparisons.
OURS, _OUR_CHAINS, _THEIR_CHAINS = "core.sample", 4, 2
_LARGE = 10_000  # From so many rows, a run takes minutes, so only the core and NumPyro run.
_RIDGES = (500, 4), (500, 16), (2000, 8), (20_000, 4), (20_000, 16)
PROBLEMS: dict[str, Callable[[], Problem]] = {
    "50 small data sets": problems.small,
    **{f"cell {case}": partial(problems.cell, case) for case in CASES},
    "cell 1, 2, 28 on 100 points": partial(problems.cell, Case(1, 2, 28), 100),
    **{f"ridge, {n} rows, {dim} inputs": partial(problems.ridge, n, dim) for n, dim in _RIDGES},
    **{f"deep, {n} rows": partial(problems.friedman, n) for n in (1000, 10_000)},
}
Run = Callable[[], Any]  # It gives the predictions by data set, chain, draw and point.


def _compiled(problem: Problem, chain: Callable[..., Any], chains: int, vmapped: bool) -> Run:
    def one(key: Any, y: Any) -> Any:
        weights = chain(key, core.GibbsPosterior(problem.x, y, **problem.model), problem.draws)
        return jax.vmap(core.network, (0, None))(weights, problem.probes)

    ys = jax.numpy.asarray(problem.ys).repeat(chains, axis=0)
    keys = jax.random.split(jax.random.key(0), len(ys))
    every = jax.vmap(one) if vmapped else lambda *given: jax.lax.map(lambda own: one(*own), given)
    ready = jax.jit(every).lower(keys, ys).compile()
    return lambda: np.asarray(ready(keys, ys), float).reshape(-1, chains, problem.draws, PROBES)


def _regressor(problem: Problem) -> Run:
    given = {name: value for name, value in problem.model.items() if name != "counts"}
    model = GibbsRegressor(**given, chains=_OUR_CHAINS, draws=problem.draws, verbose=False)
    fit = partial(model.fit, problem.x, problem.ys[0], problem.model.get("counts"))
    fit().sample_functions(problem.probes)  # To compile.
    return lambda: fit().sample_functions(problem.probes)[None]


def _runs(problem: Problem) -> dict[str, Run]:
    def peer(nuts: Callable[..., Any], vmapped: bool = False) -> Run:
        return _compiled(problem, partial(peers.weights, nuts), _THEIR_CHAINS, vmapped)

    runs = {OURS: _compiled(problem, lambda *own: core.sample(*own).weights, _OUR_CHAINS, True)}
    large = len(problem.x) >= _LARGE
    if len(problem.ys) == 1 and not (large or isinstance(problem.model["width"], tuple)):
        runs["GibbsRegressor"] = _regressor(problem)
    runs["NumPyro"] = peer(peers.numpyro_nuts)
    if len(problem.ys) > 1:
        runs["NumPyro, vmap"] = peer(peers.numpyro_nuts, vmapped=True)
    if not large:
        runs["BlackJAX"] = peer(peers.blackjax_nuts)
    return runs


def _measure(name: str) -> list[dict[str, Any]]:
    """A run of under two seconds is repeated between the others, and its median time counts."""
    jax.config.update("jax_enable_x64", (problem := PROBLEMS[name]()).float64)
    runs, rows = _runs(problem), []
    values: dict[str, np.ndarray] = {}
    times: dict[str, list[float]] = {sampler: [] for sampler in runs}
    for latest in runs:
        for sampler in [latest, *(each for each in values if times[each][0] < 2)]:
            start = time.process_time()
            values[sampler] = runs[sampler]()
            times[sampler].append(time.process_time() - start)
    sizes = {key: np.array([effective_draws(own) for own in f]) for key, f in values.items()}
    errors = {key: f.std(axis=(1, 2)) / np.sqrt(sizes[key]) for key, f in values.items()}
    for sampler, f in values.items():
        seconds, gaps = np.median(times[sampler]), f.mean((1, 2)) - values[OURS].mean((1, 2))
        rows.append(
            {
                "problem": name,
                "sampler": sampler,
                "CPU seconds": seconds,
                "ESS/s": np.median(sizes[sampler], axis=1).sum() / seconds,
                "at the worst point": sizes[sampler].min(axis=1).sum() / seconds,
                "R-hat": max(map(worst_rhat, f)),
                "gap": np.max(np.abs(gaps) / np.hypot(errors[sampler], errors[OURS])),
                "comparisons": gaps.size,
            }
        )
    print(pd.DataFrame(rows).to_string(index=False), file=sys.stderr, flush=True)
    return rows


def measure() -> dict[str, pd.DataFrame]:
    """Two problems run at a time, each on one thread. The slowest start first."""
    order = sorted(PROBLEMS, key=lambda name: -len(PROBLEMS[name]().x))
    with ThreadPoolExecutor(2) as pool:
        rows = dict(zip(order, pool.map(partial(alone, _measure), order), strict=True))
    table = pd.DataFrame([row for name in PROBLEMS for row in rows[name]])
    table.insert(5, "lead", table.groupby("problem")["ESS/s"].transform("first") / table["ESS/s"])
    table["agrees"] = table["gap"] <= stats.norm.isf(
        FALSE_ALARM / 2 / table.pop("comparisons").sum()
    )
    return {"samplers": table}
