"""Every command, option, setting and choice of release 0.1.0 is still accepted."""

import json
import re
import shlex
import shutil
import socket
from pathlib import Path

import pytest

RELEASE = Path(__file__).parent / "0.1.0"
RESULTS = Path(__file__).parent.parent.parent / "results"
# For each experiment, calls that between them give every setting and every choice.
SETTINGS = json.loads((RELEASE / "settings.json").read_text())
COMMANDS = (RELEASE / "commands.txt").read_text().splitlines()


def plans_cells(name, output):
    return re.search(rf"^{name}: 0 cells stored, [1-9]\d* missing", output, re.MULTILINE)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.slow
def test_released_settings_and_choices_are_accepted(cli, name):
    for call in SETTINGS[name]:
        assignments = [word for assignment in call.split() for word in ("--set", assignment)]
        assert plans_cells(name, cli("run", name, "--profile", "smoke", "--dry-run", *assignments))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.slow
def test_a_documented_run_is_accepted(cli, tmp_path, command):
    shutil.copy(RELEASE / "study.toml", tmp_path)
    shutil.copy(RELEASE / "my_targets.py.txt", tmp_path / "my_targets.py")
    arguments = shlex.split(command)[1:]
    assert plans_cells(arguments[1].replace("all", "rate"), cli(*arguments, "--dry-run"))


def test_every_option_of_run_is_accepted(cli):
    options = "--profile", "quick", "--seed", 7, "--out", "there", "--set", "dim=1", "--jobs", 1
    output = cli("run", "rate", "width", *options, "--config", RELEASE / "study.toml", "--dry-run")
    assert plans_cells("rate", output)
    assert plans_cells("width", output)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert plans_cells("rate", cli("run", "rate", "--scheduler", address, "--dry-run"))


def test_list_names_every_released_experiment(cli):
    listed = cli("list")
    assert [name for name in SETTINGS if f"\n{name}: " not in f"\n{listed}"] == []
    assert "smoothness" in cli("list", "rate")


def test_a_bad_call_exits_with_2(cli):
    assert "dim" in cli("run", "rate", "--set", "dim=0", "--dry-run", status=2)


@pytest.mark.slow
def test_figures_and_compare_take_a_released_run(cli, tmp_path, stored):
    shutil.copytree(stored / "smoke/activations", tmp_path / "runs/activations")
    (tmp_path / "results").symlink_to(RESULTS)
    cli("figures", "activations", "--out", "runs", "--jobs", 1)
    assert list(tmp_path.glob("runs/activations/*.png"))
    assert (tmp_path / "runs/report.html").exists()
    compared = cli("compare", "activations", "--out", "runs", "--published", RESULTS)
    assert "activations" in compared
    assert cli("compare") == compared


@pytest.mark.slow
def test_verify_keeps_its_options(cli):
    assert "agree" in cli("verify", "activations", "--out", RESULTS, "--jobs", 1)
