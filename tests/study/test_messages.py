"""What a run says, wherever it is called from, and that its commands can be pasted."""

import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pacjax.cli import main
from pacjax.study.catalogue import find
from pacjax.study.commands import rerun_words

ROOT = Path(__file__).parents[2]


def paste(message, folder, environment):
    (command,) = re.findall("`(.+?)`", message)
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


@pytest.mark.slow
def test_a_second_call_says_how_to_get_the_first_back(shell, tmp_path, plugin_environment):
    folder, common = tmp_path / "my runs/toy", ("run", "toy", "--out", "my runs", "--jobs", 1)
    assert "replaces" not in shell(*common, "--set", "size=3,5", "--seed", 4)
    first = pd.read_csv(folder / "cells.csv")
    (worker,) = json.loads((folder / "run.json").read_text())["workers"]
    assert (worker["device"], worker["processes"], worker["cells"]) == ("cpu", 1, 2)
    message = shell(*common, "--set", "size=3", "--seed", 4)
    assert "replaces the tables and figures" in message
    assert "0 to compute" in paste(message, tmp_path, plugin_environment)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "cells.csv"), first)

    (folder / "store/toy.jsonl").unlink()
    paste(shell("figures", "--out", "my runs", status=2), tmp_path, plugin_environment)
    assert pd.read_csv(folder / "cells.csv")["mean"].equals(first["mean"])


def test_a_command_finds_a_users_file_again_and_is_not_given_for_an_object():
    run = {"experiment": "rate", "profile": "quick", "seed": 0, "settings": ["prior", "standard"]}
    run |= {"overrides": {"target": ["sobolev", "a.py:f"]}, "sources": {"a.py:f": "in here/a.py:f"}}
    assert rerun_words(*find(["rate"]), run)[-1] == "target=sobolev,in here/a.py:f"
    run |= {"overrides": {"target": ["sobolev"]}, "sources": {"sobolev": None}}
    assert rerun_words(*find(["rate"]), run) is None


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_that_is_not_utf8(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    monkeypatch.setattr(sys, "argv", ["pacjax", "list", "rate"])
    monkeypatch.setattr("warnings.showwarning", print)
    with pytest.raises(SystemExit, match="0"):
        main()
    assert b"SIGMA" in sys.stdout.buffer.getvalue()


def test_a_copied_checkout_does_not_run_the_originals_code(tmp_path, cli):
    shutil.copy(ROOT / "Makefile", tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/base.stamp").write_text(f"{ROOT}\n")
    done = subprocess.run(["make", "figures"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "make clean" in done.stderr) == (2, True)
    subprocess.run(["make", "clean"], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "pacjax").mkdir()
    (tmp_path / "pacjax/cli.py").touch()
    assert "not the other code in this folder" in cli("run", "lemmas", "--dry-run")


def test_a_clone_has_unix_line_ends_whatever_git_is_told(tmp_path):
    shutil.copy(ROOT / ".gitattributes", tmp_path)
    shutil.copy(ROOT / ".ci/run", tmp_path)
    for words in ("init", "add .", "checkout-index --all --prefix=clone/"):
        git = ["git", "-c", "core.autocrlf=true", *words.split()]
        subprocess.run(git, cwd=tmp_path, check=True, capture_output=True)
    assert b"\r" not in (tmp_path / "clone/run").read_bytes()
