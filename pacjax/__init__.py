"""Numerical checks of PAC-Bayes risk bounds for shallow neural networks.

Names are imported on first use, so importing pacjax is quick and changes no JAX setting.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pacjax.estimators.mirror.losses import MirrorLoss as MirrorLoss
    from pacjax.estimators.numpyro_model import numpyro_model as numpyro_model
    from pacjax.estimators.sklearn.gibbs import GibbsRegressor as GibbsRegressor
    from pacjax.estimators.sklearn.mirror import MirrorClassifier as MirrorClassifier
    from pacjax.estimators.sklearn.mirror import MirrorDensity as MirrorDensity
    from pacjax.estimators.sklearn.mirror import MirrorRegressor as MirrorRegressor
    from pacjax.model.activations import Activation as Activation
    from pacjax.model.priors import GeneralPrior as GeneralPrior
    from pacjax.model.priors import Law as Law
    from pacjax.rates.front import rate_test as rate_test
    from pacjax.simulation.curves import RateCurves as RateCurves
    from pacjax.simulation.data import Data as Data
    from pacjax.simulation.data import Known as Known
    from pacjax.simulation.trial import Trial as Trial
    from pacjax.study.api import load as load
    from pacjax.study.api import measure as measure
    from pacjax.study.api import plan_curves as plan_curves
    from pacjax.study.api import run as run
    from pacjax.study.simulating import simulate as simulate

_HOMES = {
    "Activation": "pacjax.model.activations",
    "Data": "pacjax.simulation.data",
    "GeneralPrior": "pacjax.model.priors",
    "GibbsRegressor": "pacjax.estimators.sklearn.gibbs",
    "Known": "pacjax.simulation.data",
    "Law": "pacjax.model.priors",
    "MirrorClassifier": "pacjax.estimators.sklearn.mirror",
    "MirrorDensity": "pacjax.estimators.sklearn.mirror",
    "MirrorLoss": "pacjax.estimators.mirror.losses",
    "MirrorRegressor": "pacjax.estimators.sklearn.mirror",
    "RateCurves": "pacjax.simulation.curves",
    "Trial": "pacjax.simulation.trial",
    "load": "pacjax.study.api",
    "measure": "pacjax.study.api",
    "numpyro_model": "pacjax.estimators.numpyro_model",
    "plan_curves": "pacjax.study.api",
    "rate_test": "pacjax.rates.front",
    "run": "pacjax.study.api",
    "simulate": "pacjax.study.simulating",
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
