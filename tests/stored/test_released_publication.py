"""The cells and claims that release 0.1.0 published are still the published ones."""

import json
from pathlib import Path

import pandas as pd
import pytest
from stored.restated import assert_standing

# Experiments that a later release has republished on purpose. Give the reason beside each name.
# Longer curves, new priors and tighter limits.
REPUBLISHED = {"rate", "smoothness", "baselines", "worst-case", "misspecified"}
REPUBLISHED |= {"width", "relu", "mirror-regression", "mirror-density", "mirror-classification"}
REPUBLISHED |= {"remainder", "approximation"}  # Slower cooling, and another optimiser.

RELEASE = Path(__file__).parent / "release-0.1.0"
RESULTS = Path(__file__).parent.parent.parent / "results"
IDS = json.loads((RELEASE / "published-ids.json").read_text())
NAMES = [name for name in IDS if name not in REPUBLISHED]


@pytest.mark.parametrize("name", NAMES)
def test_the_published_claims_stand(name):
    released = pd.read_csv(RELEASE / "published-claims.csv").query("experiment == @name")
    claims, path = pd.read_csv(RESULTS / name / "claims.csv"), RESULTS / name / "checks.csv"
    assert_standing(released, claims, pd.read_csv(path) if path.exists() else None)
