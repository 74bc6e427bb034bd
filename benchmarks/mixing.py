"""How well chains agree on real data with every scale learned, and what each lever gives."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky
import numpy as np
import pandas as pd

from benchmarks.datasets import standard_split
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import group_rows
from pacjax.model.priors import GeneralPrior
from pacjax.sampling.convergence import converged
from pacjax.sampling.settings import Sampler
from pacjax.sweep.worker import ENVIRONMENT

WIDTH = 50
EVERY_SCALE = ("inputs", "rho2", "noise")
_MIXED = Sampler("mixed", 2, 120, 120)
# Each is a sampler and a change to the prior. Their lengths give them about the same cost.
LEVERS: dict[str, tuple[Sampler, dict[str, Any]]] = {
    "sweeps alone": (Sampler("units", 2, 1200, 1200), {}),
    "mixed, no mass matrix": (Sampler("mixed", 2, 120, 120, mass=False), {}),
    "mixed": (_MIXED, {}),
    "mixed, trees of depth 8": (Sampler("mixed", 2, 50, 50, tree_depth=8), {}),
    "mixed, 6 shorter chains": (Sampler("mixed", 6, 50, 30), {}),
    "mixed, spread 1": (_MIXED, {"spread": 1.0}),
    "mixed, one ρ1": (_MIXED, {"learned": ("rho1", "rho2", "noise")}),
}


def _run(path: Path, lever: str) -> dict[str, Any]:
    """On the first of the standard splits, with every column standardised."""
    train, test = standard_split(path, 0)
    centre, spread = train.mean(axis=0), train.std(axis=0)
    train, test = (train - centre) / spread, (test - centre) / spread
    data, (sampler, changes) = (
        group_rows(train[:, :-1], train[:, -1:], np.ones(len(train))),
        LEVERS[lever],
    )
    medians = data.points.shape[1] ** -0.5, WIDTH**-0.5
    prior = replace(GeneralPrior(*medians, learned=EVERY_SCALE), **changes)
    start, model = time.process_time(), (WIDTH, ACTIVATIONS["tanh"], prior, 0.2)
    posterior, health = fit_gibbs(np.random.default_rng(0), data, *model, sampler)
    errors = posterior.mean(test[:, :-1])[:, 0] - test[:, -1]
    return {
        "data": path.stem,
        "lever": lever,
        "R-hat, predictions": health.rhat,
        "R-hat, potential": health.rhat_potential,
        "R-hat, scales": health.rhat_scales,
        "ESS, median": health.ess_median,
        "converged": converged(health),
        "test RMSE": spread[-1] * np.sqrt(np.mean(errors**2)),
        "CPU seconds": time.process_time() - start,
    }


def measure(folder: Path) -> dict[str, pd.DataFrame]:
    """One run of each lever on each file. Its lengths are fixed, so runs may share the machine."""
    jobs = [(path, lever) for path in sorted(folder.glob("*.txt")) for lever in LEVERS]
    with loky.ProcessPoolExecutor(env=ENVIRONMENT) as pool:
        return {"mixing": pd.DataFrame(pool.map(_run, *zip(*jobs, strict=True)))}
