"""Numerical checks of PAC-Bayes risk bounds for shallow neural networks.

Names are imported on first use, so importing pacjax is quick and changes no JAX setting.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pacjax.estimators.mirror_fronts import MirrorClassifier as MirrorClassifier
    from pacjax.estimators.mirror_fronts import MirrorDensity as MirrorDensity
    from pacjax.estimators.mirror_fronts import MirrorRegressor as MirrorRegressor
    from pacjax.estimators.mirror_losses import MirrorLoss as MirrorLoss
    from pacjax.estimators.regressor import GibbsRegressor as GibbsRegressor
    from pacjax.model.activations import Activation as Activation
    from pacjax.study.api import load as load
    from pacjax.study.api import run as run

_HOMES = {
    "Activation": "pacjax.model.activations",
    "GibbsRegressor": "pacjax.estimators.regressor",
    "MirrorClassifier": "pacjax.estimators.mirror_fronts",
    "MirrorDensity": "pacjax.estimators.mirror_fronts",
    "MirrorLoss": "pacjax.estimators.mirror_losses",
    "MirrorRegressor": "pacjax.estimators.mirror_fronts",
    "load": "pacjax.study.api",
    "run": "pacjax.study.api",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("pacjax")
    if name not in _HOMES:
        raise AttributeError(f"module 'pacjax' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
