"""How the claims of release 0.1.0 are found today."""

import numpy as np
import pandas as pd

# Each was unfair to the source, or pooled the main arm with one whose prior is broken.
CORRECTED = "|".join(
    [
        "The integral is 1 for every z",  # A matter of convention.
        "holds for any prior",  # The paper does not print those words.
        "one ReLU unit satisfies .*β = 4$",  # Controls now: the paper names no temperature.
        r"^The risk is at most .*(?:\(2\)|remainder|inside the balls) \(ratio",
    ]
)


def assert_standing(released, claims, checks, same_source=True):
    """Each released claim has a twin today, with its figures and its verdict but any wording.

    Its source may have become a check, or a conjecture that names the statement as `outside`.
    """
    now = pd.concat([claims, checks], ignore_index=True)
    assert len(released) > 0
    for old in released[~released["claim"].str.contains(CORRECTED)].itertuples():
        twins = (now["role"] == old.role) & (now["verdict"] == old.verdict)
        for column in released.columns.intersection(["measured", "reference"]):
            twins &= np.isclose(now[column], getattr(old, column), 1e-6, 1e-12, equal_nan=True)
        if same_source:
            outside = now["outside"] == old.source.partition(" ")[2]
            twins &= now["source"].isin([old.source, "check"]) | outside
        assert twins.any(), old.claim
        now = now.drop(twins.idxmax())
