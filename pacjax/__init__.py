"""Numerical checks of PAC-Bayes risk bounds for shallow neural networks.

Names are imported on first use, so importing pacjax is quick and changes no JAX setting.
"""

import ast
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pacjax.estimators.fronts.gibbs import GibbsRegressor as GibbsRegressor
    from pacjax.estimators.fronts.mirror import MirrorClassifier as MirrorClassifier
    from pacjax.estimators.fronts.mirror import MirrorDensity as MirrorDensity
    from pacjax.estimators.fronts.mirror import MirrorRegressor as MirrorRegressor
    from pacjax.estimators.mirror.losses import MirrorLoss as MirrorLoss
    from pacjax.estimators.numpyro_model import numpyro_model as numpyro_model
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

# The imports above, which only type checkers follow, are the one list of the exports.
_HOMES = {
    node.names[0].name: str(node.module)
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom) and node.names[0].asname
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("pacjax")
    if name not in _HOMES:
        raise AttributeError(f"module 'pacjax' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
