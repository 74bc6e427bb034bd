"""Effective draws a second of the predictions: pacjax against its peers."""

import resource
import sys
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import peers
from benchmarks.setting import BETA, CASES, WIDE, Case, on_one_core, seconds
from pacjax.estimators.gibbs import Posterior, fit_gibbs
from pacjax.model.activations import ACTIVATIONS
from pacjax.sampling import diagnostics
from pacjax.sampling.convergence import THRESHOLDS
from pacjax.sampling.potentials import make_problem
from pacjax.sampling.settings import Sampler

TANH = ACTIVATIONS["tanh"]
OURS = {"pacjax": "auto", "pacjax, NUTS alone": "nuts"}
FALSE_ALARM = 1e-3  # Of the agreement check, over all its comparisons.


def _ours(case: Case, kernel: str) -> tuple[Posterior, float, float]:
    data, prior = case.simulate(0)

    def fit(sampler: Sampler) -> Posterior:
        return fit_gibbs(np.random.default_rng(1), data, case.width, TANH, prior, BETA, sampler)[0]

    compiling = seconds(lambda: fit(Sampler(kernel, warmup=0, draws=4)))
    # A run takes a moment, so its time is the median of three that are the same.
    sampler = Sampler(kernel, draws=peers.DRAWS)
    times = [seconds(lambda: fit(sampler)) for _ in range(3 if kernel == "auto" else 1)]
    return fit(sampler), float(np.median(times)), compiling


def _peer(case: Case, name: str) -> tuple[Posterior, float, float]:
    jax.config.update("jax_enable_x64", True)  # Not scoped: nutpie calls from its own threads.
    data, prior = case.simulate(0)
    problem, shape = make_problem(data, prior, BETA), (case.dim + 2, case.width)
    starts = np.random.default_rng(1).standard_normal((2, shape[0] * shape[1]))
    draws, sampling, compiling = peers.PEERS[name](problem, starts)
    weights = draws.reshape(2, -1, *shape)
    output = prior.rho2 * weights[:, :, -1, :, None]
    return Posterior(prior.rho1 * weights[:, :, :-1], output, output, TANH), sampling, compiling


def _measure(case: Case, name: str) -> dict[str, Any]:
    posterior, sampling, compiling = _ours(case, OURS[name]) if name in OURS else _peer(case, name)
    probes = diagnostics.probe_points(case.simulate(0)[0].points)
    predictions = posterior.functions(probes)[..., 0]
    ess, rhat = diagnostics.effective_draws(predictions), diagnostics.worst_rhat(predictions)
    means = posterior.functions(probes, conditional=True)[..., 0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    precise = ess.min() >= THRESHOLDS.effective_draws
    return {
        "dim, r, width": str(case),
        "sampler": name,
        "ESS/s, median": np.median(ess) / sampling,
        "ESS/s, worst": ess.min() / sampling,
        "ESS/s, hidden layer": np.median(diagnostics.effective_draws(means)) / sampling
        if name in OURS
        else np.nan,
        "R-hat": rhat,
        "seconds": sampling,
        "compiling": compiling,
        "peak MB": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "converged": rhat <= THRESHOLDS.rhat and precise,
        "mean": predictions.mean(axis=(0, 1)),
        "error": predictions.std(axis=(0, 1)) / np.sqrt(ess),
    }


def measure() -> dict[str, pd.DataFrame]:
    """Runs that converged, with pacjax's lead over each; and apart, those that did not."""
    rows, names = [], [*OURS, *peers.PEERS]
    for case in [*CASES, WIDE]:
        chosen = ["pacjax", "NumPyro"] if case == WIDE else names
        runs = [on_one_core(_measure, case, name) for name in chosen]
        if case == CASES[0]:  # BlackJAX's adaptations compete, and the best goes on.
            rivals = [run for run in runs if run["sampler"].startswith("BlackJAX")]
            best = max(rivals, key=lambda run: (run["converged"], run["ESS/s, median"]))["sampler"]
            names = [name for name in names if name == best or not name.startswith("BlackJAX")]
        ours = runs[0]
        for run in runs:
            gaps = np.abs(run["mean"] - ours["mean"]) / np.hypot(run["error"], ours["error"])
            run["lead, median"] = ours["ESS/s, median"] / run["ESS/s, median"]
            run["lead, worst"] = ours["ESS/s, worst"] / run["ESS/s, worst"]
            run["gap"] = gaps.max()
        rows += runs
        times = ", ".join(f"{run['sampler']} {run['seconds']:.1f} s" for run in runs)
        print(f"dim, r, width = {case}: {times}", file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).drop(columns=["mean", "error"])
    # Its gradient is called from Python, so it checks our answer but not our speed.
    speeds = table.columns.str.match("ESS/s|lead|seconds|compiling")
    table.loc[table["sampler"] == "nutpie", speeds] = np.nan
    converged = table.pop("converged")
    limit = stats.norm.isf(FALSE_ALARM / (2 * diagnostics.PROBES * len(table)))
    table["agrees"] = table["gap"] <= limit
    apart = table[~converged].drop(columns=["lead, median", "lead, worst", "gap", "agrees"])
    return {"samplers": table[converged], "unconverged": apart}
