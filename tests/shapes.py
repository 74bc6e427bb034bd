"""Check shapes and dtypes on every call, through jaxtyping's import hook."""

import contextlib
import inspect
from functools import partial
from importlib.machinery import SourceFileLoader
from typing import Any
from unittest.mock import patch

import jaxtyping
from beartype import beartype
from jaxtyping import _import_hook


def _arrays(thing):
    """Other annotations are mypy's, and NumPy and JAX arrays may stand for each other."""
    return {
        name: hint.dtype[Any, hint.dim_str]
        for name, hint in inspect.get_annotations(thing).items()
        if isinstance(hint, type) and issubclass(hint, jaxtyping.AbstractArray)
    }


def check(function):
    function.__annotations__ = _arrays(function)
    return beartype(function) if function.__annotations__ else function


@contextlib.contextmanager
def unchecked():
    """For thousands of calls with shapes that were checked before."""
    jaxtyping.config.update("jaxtyping_disable", True)
    try:
        yield
    finally:
        jaxtyping.config.update("jaxtyping_disable", False)


class _Loader(_import_hook._JaxtypingLoader):
    """jaxtyping's renames the bytecode of all that a module imports, so SciPy is compiled anew."""

    exec_module = SourceFileLoader.exec_module

    def get_code(self, name):
        own = partial(_import_hook._optimized_cache_from_source, self._typechecker.get_hash())
        with patch("importlib._bootstrap_external.cache_from_source", own):
            return super().get_code(name)


def install(*packages):
    """The hook would wrap functions without arrays too, which makes planning many times slower."""
    jaxtyped = jaxtyping.jaxtyped

    def where_shaped(**options):
        def decorate(thing):
            shaped = _arrays(thing.__init__ if isinstance(thing, type) else thing)
            return jaxtyped(thing, **options) if shaped else thing

        return decorate

    jaxtyping.jaxtyped, _import_hook._JaxtypingLoader = where_shaped, _Loader
    jaxtyping.install_import_hook(packages, "shapes.check")
