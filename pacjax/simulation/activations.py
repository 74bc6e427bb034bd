"""An activation as a part of an experiment."""

import functools
import math
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from pacjax.model.activations import Activation
from pacjax.plugins.part import Part, digest

_GRID = np.sinh(np.linspace(-7, 7, 1401))  # Fine near 0, and out to 500.
_SLACK = 1 + 1e-6


class ActivationPart(Part):
    """An `Activation`, or a JAX function of one array, whose constants are then unknown."""

    KIND = "activation"

    @classmethod
    def name_of(cls, thing: Any) -> str:
        """An `Activation` has a name of its own."""
        return thing.name if isinstance(thing, Activation) else super().name_of(thing)

    @property
    def function(self) -> Activation:
        """A user's carries the name under which the run knows it."""
        return _named(self) if self.is_users else super().function

    def survey(self) -> np.ndarray:  # type: ignore[override]
        """Its values and its constants, which the values must not belie."""
        with self.guard():
            sigma, u = self.function, np.stack([_GRID, -_GRID])
            returned, slopes = jax.jit(lambda u: jax.jvp(sigma, (u,), (0 * u + 1,)))(u)
        values = self.checked(returned, u.shape)[0]
        self.checked(np.asarray(slopes, dtype=float)[0], _GRID.shape, _GRID[:, None])
        largest, steepest = np.abs(values).max(), np.abs(np.diff(values) / np.diff(_GRID)).max()
        off_zero = abs(values[len(_GRID) // 2]) > 1e-12
        for name, broken, found in (
            ("bound", largest > _SLACK * sigma.bound, f"reaches {largest:.4g}"),
            ("lipschitz", steepest > _SLACK * sigma.lipschitz, f"has the slope {steepest:.4g}"),
            ("vanishes_at_zero", sigma.vanishes_at_zero and off_zero, "is not 0 there"),
        ):
            if broken:
                raise self.refusal(f"has {name} = {getattr(sigma, name)}, but {found}. Correct it.")
        constants = np.arctan([sigma.bound, sigma.lipschitz, sigma.vanishes_at_zero])
        return np.append(digest(np.arctan(values)), constants)


@functools.lru_cache(maxsize=64)
def _named(part: ActivationPart) -> Activation:
    given = super(ActivationPart, part).function
    if isinstance(given, Activation):
        return replace(given, name=part.name)
    return Activation(part.name, given, math.inf, math.inf, False)
