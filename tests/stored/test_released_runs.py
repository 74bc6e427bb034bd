"""Runs that release 0.1.0 stored open whole. A later release may add columns and claims."""

import json
from pathlib import Path

import pandas as pd
import pytest
from stored.restated import assert_standing

import pacjax

RELEASE = Path(__file__).parent / "release-0.1.0"
NAMES = list(json.loads((RELEASE / "settings.json").read_text()))


def read(path):
    """The table without the mark that keeps text from being taken for a formula."""
    return pd.read_csv(path).replace(r"^'(?=[=+\-@])", "", regex=True)


def assert_equal(now, released, label):
    """To the twelve digits that a CSV file holds."""
    for row, (new, old) in enumerate(zip(now, released, strict=True)):
        if pd.isna(old):
            assert pd.isna(new) or new == "", (label, row)
        elif isinstance(old, float):
            assert new == pytest.approx(old, rel=1e-10, abs=0), (label, row)
        else:
            assert new == old, (label, row)


def assert_opens_whole(name, folder, same_source=True):
    cells, claims = read(folder / name / "cells.csv"), read(folder / name / "claims.csv")
    for path in (folder / name).glob("*.csv"):
        path.unlink()  # Everything follows from run.json and the store.
    results = pacjax.load(name, folder)
    assert results.failed.empty
    assert results.figures
    assert results.run["profile"] == "smoke"
    for column in cells:
        assert_equal(results.cells[column], cells[column], column)
    assert_standing(claims, results.claims, results.checks, same_source)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_released_run_opens_whole(stored, name):
    assert_opens_whole(name, stored / "smoke")


def test_a_run_with_a_users_target_opens_without_its_file(stored):
    assert_opens_whole("rate", stored / "own-target", same_source=False)
