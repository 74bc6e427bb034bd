"""The scales of the Gaussian prior, which the paper leaves open."""

import math
from typing import Any, ClassVar

import numpy as np

from pacjax.model.network import Prior
from pacjax.plugins.part import Part
from pacjax.simulation.data import Known
from pacjax.targets.classes import class_scale, get_target
from pacjax.theory.temperatures import GAUSSIAN_RATIO

# What a cell holds of `Known`.
KNOWN = {
    "target": get_target(),
    "dim": 1,
    "smoothness": 1.0,
    "n": 1000,
    "width": 8,
    "noise": 1.0,
    "beta": GAUSSIAN_RATIO,
}


def rule(known: Known) -> tuple[float, float]:
    r"""$\rho_1 = c\,D_1^{1/dim}$ and $\rho_2 = scale/\sqrt{D_1}$, for inputs in $[-1, 1]$.

    Units grow sharper as there are more along each axis, and draws are as large as the class.
    """
    sharpness = 0.25 if known.dim == 1 else 0.5
    return sharpness * known.width ** (1 / known.dim), known.scale / math.sqrt(known.width)


class PriorRule(Part):
    """A function `(known)` that returns (rho1, rho2)."""

    KIND = "prior"
    SITUATION: ClassVar = KNOWN

    def scales(self, known: Known) -> Prior:
        """The prior for one trial."""
        with self.guard():
            returned = self.function(known)
        rho1, rho2 = self.checked(returned, (2,)).tolist()
        if min(rho1, rho2) <= 0:
            raise self.refusal(f"gave ({rho1:g}, {rho2:g}). Return two positive scales.")
        return Prior(rho1, rho2)

    def survey(self, **situation: Any) -> np.ndarray:
        """The logarithms of the cell's own scales."""
        scale = class_scale(situation.pop("target"), situation["smoothness"], situation["dim"])
        prior = self.scales(Known(**situation, scale=scale))
        return np.log([prior.rho1, prior.rho2])
