"""The problems that are timed, and a way to time each in a fresh process on one core."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import loky

from pacjax.model.network import Prior
from pacjax.model.observations import Observations
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Seeds
from pacjax.targets.classes import get_target
from pacjax.theory.rates import size_for_width, sobolev_exponent
from pacjax.theory.temperatures import GAUSSIAN_RATIO

BETA = GAUSSIAN_RATIO
_PRIOR = PriorRule.get("first-rule")  # So that every release is timed on the same posteriors.
_ONE_THREAD = {"PJRT_NPROC": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Case(NamedTuple):
    """A cell of the rate experiment."""

    dim: int
    smoothness: float
    width: int

    def __str__(self) -> str:
        return f"{self.dim}, {self.smoothness:g}, {self.width}"

    def simulate(self, seed: int, points: int | None = None) -> tuple[Observations, Prior]:
        """Its data and prior."""
        dim, smoothness, width = self
        n = size_for_width(width, BETA, dim, 1 - sobolev_exponent(smoothness, dim))
        trial = Trial(get_target(), dim, smoothness, n, width, prior=_PRIOR, design_size=points)
        seeds = Seeds(seed, b"")
        return trial.observe(seeds, trial.truth(seeds)).observations, trial.scales()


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


def alone(function: Callable[..., Any], *arguments: Any, start: Any = None) -> Any:
    """Call `function` in a new process, so that its compilations and peak memory are its own."""
    with loky.ProcessPoolExecutor(1, initializer=start, env=_ONE_THREAD) as pool:
        return pool.submit(function, *arguments).result()


on_one_core = partial(alone, start=_pin)
