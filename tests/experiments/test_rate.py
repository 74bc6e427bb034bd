"""The arms of `rate`, its seeds, and its blocks under changed settings."""

import json

import pandas as pd
import pytest

import pacjax
from pacjax.study.catalogue import find
from pacjax.study.plans import make_plans
from pacjax.sweep.cells import plain
from pacjax_experiments.rate import curve_of

(RATE,) = find(["rate"])


def plan(out, profile="full", seed=None, config=None, **settings):
    return make_plans([RATE], profile, seed, settings, config, out)[0]


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"arms": "main"}, {"dim": 2}])
def test_changed_settings_never_put_a_data_set_into_a_curve_twice(tmp_path, change):
    cells = plan(tmp_path, budget=3, **change).cells
    keys = {(curve_of(c), c.settings["n"], c.settings["replicate"]) for c in cells}
    assert len(keys) == len(cells)


def test_a_profiles_seed_yields_to_the_file_and_to_the_caller(tmp_path):
    (config := tmp_path / "study.toml").write_text("seed = 3")
    small = {"arms": "main", "dim": 1, "smoothness": 1, "width": 8, "replicates": 1}
    calls = {}, {"profile": "smoke"}, {"config": config}, {"config": config, "seed": 0}
    seeds = [plan(tmp_path, **call, **small).seed for call in calls]
    assert seeds == [int(RATE.profiles["full"]["commit"][:7], 16), 0, 3, 0]


def test_a_frozen_width_keeps_a_scale_that_the_user_gave(tmp_path):
    cells = plan(tmp_path, "smoke", prior="learned", rho1=3, arms="frozen-width").cells
    assert {(plain(c.settings["rho1"]), c.settings["rho2"]) for c in cells} == {(3, None)}


@pytest.mark.slow
def test_every_arm_runs_and_is_judged(tmp_path, no_png):
    arms = RATE.settings["arms"].choices
    sizes = {"width": [8, 16], "replicates": 2, "smoothness": 3, "distinct_up_to": 1}
    results = pacjax.run("rate", profile="smoke", out=tmp_path, jobs=1, arms=arms, **sizes)
    needless = {"distinct-points", "approximant"}  # Under this prior, main checks the hypothesis.
    assert {arm.split()[0] for arm in results.cells["arm"]} == set(arms) - needless
    assert set(results.figures) == set(RATE.figures) - {"priors"}
    assert "frozen" not in json.loads((tmp_path / "rate/run.json").read_text())
    strict = results.tables["strict"].query("reached")
    assert len(strict) > 0
    assert pd.concat([strict["rhat"] <= 1.01, strict["ess_min"] >= 400]).all()
    covers = results.claims[results.claims["claim"].str.contains("the prior expects")]
    assert covers["verdict"].tolist() == ["consistent"]
