"""The cell of `baselines`: a trial, with the time of its fit and its error on the data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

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
        pooled = (
            layer.reshape(-1, *layer.shape[2:]) for layer in (posterior.hidden, posterior.output)
        )
        centre, variance = ensemble.moments(next(pooled), next(pooled), x, posterior.activation)
        errors = (centre[:, 0] - truth(trial.risk_points)) ** 2 + variance[:, 0]
        result["risk_draw"] = rounded(np.mean(errors))  # Of one draw, averaged over the draws.
    return result | trial.score(truth, data, estimate)


TASK = Task("baselines", 2, compute)


def cell(trial: Trial, labels: Result) -> Cell:
    """Each estimator is verified as closely as its own numbers repeat."""
    task = replace(TASK, verify=_COMPARED.get(trial.estimator.name, {"risk": 1e-4}))
    training = {"steps": trial.steps, "restarts": trial.restarts}
    return trial.cell(labels, task, **training if trial.estimator.traits.network else {})
