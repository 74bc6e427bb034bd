"""The problems that are timed, and a way to time each in a fresh process on one core."""

import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import loky
import numpy as np

from pacjax.model.network import Prior
from pacjax.model.observations import Observations
from pacjax.targets.classes import get_target
from pacjax.targets.drawing import class_scale, draw_target
from pacjax.theory.rates import size_for_width, sobolev_exponent
from pacjax_experiments.common import simulation

BETA = 4.0
_ONE_THREAD = {"PJRT_NPROC": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Case(NamedTuple):
    """A cell of the rate experiment."""

    dim: int
    smoothness: float
    width: int

    def __str__(self) -> str:
        return f"{self.dim}, {self.smoothness:g}, {self.width}"

    def simulate(self, seed: int) -> tuple[Observations, Prior]:
        """Its data and prior."""
        dim, smoothness, width = self
        rng, sobolev = np.random.default_rng(seed), get_target("sobolev")
        n = size_for_width(width, BETA, dim, 1 - sobolev_exponent(smoothness, dim))
        design = simulation.grouped_design(n, simulation.grid_side(width, dim), dim)
        data = simulation.simulate(rng, draw_target(sobolev, smoothness, dim, rng), *design, 1.0)
        rho2 = simulation.default_rho2(width, class_scale(sobolev, smoothness, dim))
        return data, Prior(simulation.default_rho1(width, dim), rho2)


CASES = [Case(1, 1, 16), Case(1, 2, 32), Case(1, 3, 24), Case(2, 2, 48), Case(3, 2, 64)]


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The least wall time of `action` over some repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def _pin() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def on_one_core(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` in a new process, so that its compilations and peak memory are its own."""
    with loky.ProcessPoolExecutor(1, initializer=_pin, env=_ONE_THREAD) as pool:
        return pool.submit(function, *arguments).result()
