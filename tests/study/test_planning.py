"""Any value of any setting is planned, or refused in one line that names the setting."""

import math
import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacjax.errors import UsageError
from pacjax.study.catalogue import experiments, find
from pacjax.study.forecasts import call_seconds
from pacjax.study.plans import make_plan

SETTINGS = [(e, setting) for e in experiments().values() for setting in e.settings.values()]
WILD = ["0", "-1", "1e-320", "1e30", "1e200", "1e308", "1e999", "nan", "é"]


def check(experiment, setting, value, out):
    try:
        with warnings.catch_warnings(action="ignore"):
            plan = make_plan(experiment, "smoke", 0, {setting.name: value}, out)
    except UsageError as error:
        assert re.search(rf"\b{setting.name.replace('_', '.')}\b|'{value}'", str(error)), value
        assert "\n" not in str(error)
        assert "floating point" not in str(error), f"{setting.name}={value} needs a limit"
    else:
        assert 0 < call_seconds(plan.cells, 1) < math.inf, (setting.name, value)


def ends(setting):
    if setting.type not in ("int", "float"):
        return setting.choices or []
    usual = 1 if setting.type == "int" else 1e-300
    return [usual if setting.least is None else setting.least, setting.most]


@pytest.mark.slow
@pytest.mark.parametrize("experiment", experiments().values(), ids=lambda each: each.name)
def test_every_setting_at_its_ends_beyond_them_and_between(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr("pacjax.study.plans.MAX_CELLS", 100)
    for setting in experiment.settings.values():
        for value in [*ends(setting), *WILD]:
            check(experiment, setting, value, tmp_path)

    @settings(max_examples=2)
    @given(st.floats(0.2, 0.9))
    def between(share):
        for setting in experiment.settings.values():
            if setting.type in ("int", "float"):
                low, high = ends(setting)
                value = max(low, 1e-9) ** (1 - share) * high**share
                check(
                    experiment, setting, round(value) if setting.type == "int" else value, tmp_path
                )

    between()


def test_every_number_has_a_limit_that_list_shows(cli):
    shown = " ".join(cli("list").split())
    for _, setting in SETTINGS:
        if setting.type in ("int", "float"):
            assert setting.most < math.inf, setting.name
            assert f"up to {setting.most:g}." in shown
    assert "8000 MB a cell" in shown


def test_a_forecast_knows_that_one_wide_cell_takes_minutes_on_any_number_of_workers(tmp_path):
    asked = {"arms": "main", "replicates": 1, "width": 1024}
    plan = make_plan(find(["rate"])[0], "smoke", 0, asked, tmp_path)
    assert re.search(r"about \d+ min on 64", plan.forecast(64))
