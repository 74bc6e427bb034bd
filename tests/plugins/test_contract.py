"""Every built-in part keeps the contract that a user's must keep."""

from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

from pacjax import Trial
from pacjax.plugins.catalogue import KINDS
from pacjax.sweep.cells import Seeds, plain

BUILTINS = [(kind, name) for kind, each in KINDS.items() for name in each.builtins]
# Random features use every part but a learned prior, and need no chains.
BASE = {"target": "sobolev", "dim": 1, "smoothness": 1.0, "n": 400, "width": 4, "noise": 0.1}
BASE |= {"beta": 0.04, "estimator": "random-features", "kernel": "units", "draws": 16, "steps": 20}
SLOW = (
    "gibbs",
    "erm",
    "penalised-erm",
    "boosting",
    "lasso",
    "adaptive-gp",
    *KINDS["prior"].builtins,
)


@pytest.mark.parametrize(
    ("kind", "name"),
    [pytest.param(*pair, marks=[pytest.mark.slow] * (pair[1] in SLOW)) for pair in BUILTINS],
)
@pytest.mark.unoptimised
def test_a_builtin_part_ships_repeats_and_takes_effect(x64, kind, name):
    base = BASE | ({"estimator": "gibbs"} if kind == "prior" else {})
    trial = Trial(**{**base, kind: name})
    cell = trial.cell()
    result = cell.compute()
    assert cloudpickle.loads(cloudpickle.dumps(cell)).compute() == result
    assert Trial.from_settings(cell.settings).cell().id == cell.id
    assert {**plain(cell.settings), **cell.labels}[kind] == name

    seeds = Seeds.of(0, "", {})
    of_zero = np.mean(trial.truth(seeds)(trial.risk_points) ** 2)
    assert 0 < result["risk"] < of_zero

    others = [Trial(**{**base, kind: other}) for other in KINDS[kind].builtins if other != name]
    assert cell.id not in {other.cell().id for other in others}
    assert trial.run(seeds)["risk"] != trial.run(Seeds.of(1, "", {}))["risk"]


@pytest.mark.parametrize(
    ("kind", "name"), [pair for pair in BUILTINS if pair[0] != "estimator" and pair[1] != "step"]
)
def test_a_builtin_part_passes_the_checks_on_a_users(kind, name):
    builtin = getattr(Trial(**{**BASE, kind: name}), kind)
    copy = replace(builtin, revision=None)
    assert copy.is_users
    first, again = (copy.survey(**copy.PROBE_SETTINGS) for _ in range(2))
    assert np.ptp(first) > 0
    np.testing.assert_array_equal(first, again)
