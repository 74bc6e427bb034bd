"""The cell of `baselines`: a trial, with the time of its fit and its error on the data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pacjax.model import ensemble
from pacjax.simulation.data import centred
from pacjax.simulation.estimators import Estimator
from pacjax.simulation.methods import Aggregate, linear_oracle
from pacjax.simulation.timing import timed
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded

FROZEN = Estimator("frozen-linear", partial(linear_oracle, highest=1), revision=1)
_STREAMS = {"erm": "plain", "penalised-erm": "penalised"}
# Plain ERM is left out: it has no unique minimiser, and rounding decides where Adam ends.
_COMPARED: dict[str, Mapping[str, str | float]] = {
    "erm": {"risk_linear": 1e-5},
    "penalised-erm": {"risk_best_choice": 0.25},
    "gaussian-process": {"risk": 0.02},
    "gibbs": {"risk": "risk_error"},
}


def compute(seeds: Seeds, **settings: Any) -> Result:
    """The estimators of one data set take their randomness from streams of the same seeds."""
    trial = Trial.from_settings(settings)
    seeds = Seeds.of(seeds.seed, TASK.name, settings | {"estimator": None})
    truth, stream = trial.truth(seeds), _STREAMS.get(trial.estimator.name, "")
    data = trial.observe(seeds, truth)
    estimate, seconds = timed(lambda: trial.fit(seeds.rng(stream), data, truth))
    seen = data.counts > 0
    squares = data.counts[seen] @ (data.means[seen] - estimate.predict(data.points[seen])) ** 2
    result = {"squares": rounded(squares), "seconds_fit": rounded(seconds, 3)}
    if isinstance(estimate, Aggregate):
        x, posterior = centred(trial.risk_points), estimate.posterior
        hidden, output = (w.reshape(-1, *w.shape[2:]) for w in (posterior.hidden, posterior.output))
        centre, variance = ensemble.moments(hidden, output, x, posterior.activation)
        errors = (centre[:, 0] - truth(trial.risk_points)) ** 2 + variance[:, 0]
        result["risk_draw"] = rounded(np.mean(errors))  # Of one draw, averaged over the draws.
    return result | trial.score(truth, data, estimate)


TASK = Task("baselines", 2, compute)


def cell(trial: Trial, labels: Result) -> Cell:
    """Each estimator is verified as closely as its own numbers repeat."""
    task = replace(TASK, verify=_COMPARED.get(trial.estimator.name, {"risk": 1e-4}))
    training = {"steps": trial.steps, "restarts": trial.restarts}
    return trial.cell(labels, task, **training if trial.estimator.traits.network else {})


# Revision 1 fitted every estimator in one cell. For each: its columns then, and their names now.
_REVISION_1 = {
    "gibbs": {
        "risk": "risk",
        "risk_draw": "risk_draw",
        "squares": "squares",
        "seconds_aggregate": "seconds_fit",
    },
    "erm": {"risk_erm": "risk", "squares_erm": "squares", "seconds_erm": "seconds_fit"},
    "penalised-erm": {
        "risk_penalised": "risk",
        "risk_penalised_oracle": "risk_best_choice",
        "seconds_penalised": "seconds_fit",
    },
    "gaussian-process": {"risk_gp": "risk", "seconds_gp": "seconds_fit"},
    "linear-oracle": {"risk_oracle": "risk", "seconds_oracle": "seconds_fit"},
    FROZEN.name: {"risk_frozen": "risk"},
}


def migrated(wide: pd.DataFrame) -> pd.DataFrame:
    """One estimator a row. A table that is so already is passed through."""
    if "risk_gp" not in wide:
        return wide
    former = [old for columns in _REVISION_1.values() for old in columns]
    common = wide.drop(columns=[*former, "risk_design"])
    rows = pd.concat(
        common.join(wide[list(columns)].rename(columns=columns)).assign(estimator=name)
        for name, columns in _REVISION_1.items()
    )
    return rows.assign(converged=rows["converged"] | (rows["estimator"] == FROZEN.name))
