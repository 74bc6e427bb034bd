"""Every profile of every experiment plans the cells that it planned when these ids were pinned.

A user's stored cells are found by their ids, so a changed id loses them in silence.
"""

import hashlib
import json
from pathlib import Path

import pytest

from pacjax.study.catalogue import experiments
from pacjax.study.plans import make_plan

PINNED = Path(__file__).with_name("cell-ids.json")


def digests(name, folder):
    experiment, found = experiments()[name], {}
    for profile in ("smoke", "quick", "full"):
        ids = sorted({cell.id for cell in make_plan(experiment, profile, 0, {}, folder).cells})
        found[profile] = f"{len(ids)} {hashlib.sha256(' '.join(ids).encode()).hexdigest()[:16]}"
    return found


@pytest.mark.slow
@pytest.mark.parametrize("name", experiments())
def test_the_cell_ids_are_the_pinned_ones(tmp_path, name):
    assert digests(name, tmp_path) == json.loads(PINNED.read_text())[name]
