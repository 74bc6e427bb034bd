"""The control of Theorem 6's curves: the same trial with a network that does not grow."""

from dataclasses import replace

from pacjax.evidence.claims import Claim, Role
from pacjax.simulation.curves import Curve
from pacjax.simulation.trial import Trial

FROZEN_WIDTH = 2


def frozen(trial: Trial) -> Trial:
    """The prior follows the width, so it is frozen too."""
    return replace(trial, width=FROZEN_WIDTH)


def frozen_claim(curve: Curve) -> Claim:
    """It should be contradicted."""
    return curve.upper(detail=f"width and prior frozen at width {FROZEN_WIDTH}", role=Role.CONTROL)
