"""Does the aggregate reach the rate of a low dimension that is hidden among more inputs?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pacjax.errors import check_count
from pacjax.model.network import Prior, Weights
from pacjax.simulation.covering import cover
from pacjax.simulation.data import centred
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.classes import Target
from pacjax.theory import bounds
from pacjax.theory.rates import theorem_scales
from pacjax_experiments.structure import claims
from pacjax_experiments.structure.rivals import RIVALS, Contest
from pacjax_experiments.structure.shapes import RADIUS, SHAPES, Ridges


def guarantee(trial: Trial, truth: Target) -> Result:
    """Theorem 2 at the network that approximates a ridge's profile, with its units along θ.

    `distance` is that network's error over the one that the derived rate needs.
    """
    if not isinstance(ridge := truth.function, Ridges) or len(ridge.profiles) > 1:
        return {}
    sigma, width, points = trial.activation.function, trial.width, trial.risk_points
    on_line = cover(trial.smoothness, 1, width, sigma, Prior(*theorem_scales(width, 1)))
    hidden = np.vstack([on_line.hidden[0], ridge.directions.T * on_line.hidden[1]])
    output = on_line.outputs @ ridge.profiles[0].coefficients[on_line.frequencies]
    values = np.tanh(hidden[0] + centred(points) @ hidden[1:]) @ output
    error = float(np.sqrt(np.mean((values[:, 0] - truth(points)) ** 2)))
    cube = bounds.Measure.uniform(trial.dim, -1.0, 1.0)
    setup = bounds.Setup(sigma, cube, width, trial.scales(), trial.n, trial.beta)
    bound = bounds.theorem_2(setup, Weights(hidden, output), error)  # type: ignore[arg-type]
    distance = error / (RADIUS * width**-trial.smoothness)
    return {"risk_bound": rounded(bound, 4), "distance": rounded(distance, 3)}


def compute(seeds: Seeds, method: str, **settings: Any) -> Result:
    """The risk of one method on one data set."""
    trial = Trial.from_settings(settings)
    data = trial.observe(seeds, truth := trial.truth(seeds))
    if method in RIVALS:
        risk = RIVALS[method](Contest(trial, data, truth, seeds.rng()))
        return {"risk": rounded(risk), "converged": True}
    estimate, points = trial.fit(seeds.rng(), data, truth), trial.risk_points
    return estimate.risk(points, truth(points)) | estimate.columns | guarantee(trial, truth)


TASK = Task("structure", 1, compute, verify={"risk": "risk_error"})
_UNSAMPLED = replace(TASK, verify={"risk": 0.05})  # A rival has no Monte Carlo error.


def _cells_of(trial: Trial, shape: str, settings: Settings) -> Iterator[Cell]:
    """Small data sets are cheap, so there are more of them."""
    trial = replace(trial, rho2=rounded(RADIUS * trial.scales().rho2))
    labels = {"shape": shape, "theory": claimed_slope(trial)}
    more = min(4, (max(settings.n) / trial.n) ** 0.5)
    for method in settings.method:
        count = settings.replicates * more
        count = settings.rival_replicates * more**0.5 if method in RIVALS else count
        for own in (replace(trial, replicate=each) for each in range(round(count))):
            if method in RIVALS:
                cell = own.unsampled().cell(labels, _UNSAMPLED, method=method)
                shape_of_work = f"{method} {cell.cost.shape}"
                yield replace(cell, cost=Cost(0.1 + 6e-4 * own.n, 0.05 * own.n, shape_of_work))
            else:
                yield own.cell(labels, TASK, method=method)


def cells(settings: Settings) -> Iterator[Cell]:
    """All methods meet the same rows."""
    for name in settings.shape:
        target, design = SHAPES[name]
        own = CurveSettings.of(
            settings, target=target, design=design, prior=PriorRule.get("theorem")
        )
        for case in own.cases():
            check_count(f"dim for the {name}", case.dim, most=6 if design.name == name else 32)
            for trial in own.sized(case):
                yield from _cells_of(trial, name, settings)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The ridge functions have a figure of their own."""
    table = claims.named(table)
    groups = {
        "ridges": table[table["shape"] == "ridge"],
        "others": table[table["shape"] != "ridge"],
    }
    figures = {name: claims.draw(rows) for name, rows in groups.items() if len(rows)}
    return Findings(list(claims.judge(table)), figures, {"slopes": claims.slopes(table)})
