"""How the claims of release 0.1.0 are found today."""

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


def standing(released, claims, checks):
    """Pairs of a released claim's rows and today's. A check keeps all but its source."""
    now = pd.concat([claims, checks])
    for (text, role), old in released.groupby(["claim", "role"]):
        if not old["claim"].str.contains(CORRECTED).any():
            new = now[(now["claim"] == text) & (now["role"] == role)]
            assert len(new) == len(old), text
            yield old, new.replace({"source": {"check": old["source"].iloc[0]}})
