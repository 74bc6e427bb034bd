"""Numerical checks of PAC-Bayes risk bounds for shallow neural networks.

Names are imported on first use, so importing pacjax is quick and changes no JAX setting.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pacjax.estimators.regressor import GibbsRegressor as GibbsRegressor
    from pacjax.study.api import load as load
    from pacjax.study.api import run as run

_HOMES = {
    "GibbsRegressor": "pacjax.estimators.regressor",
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
