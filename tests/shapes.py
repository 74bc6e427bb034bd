"""Check shapes and dtypes on every call, through jaxtyping's import hook."""

import inspect
from typing import Any

import jaxtyping
from beartype import beartype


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


def install(*packages):
    """The hook would wrap functions without arrays too, which makes planning many times slower."""
    jaxtyped = jaxtyping.jaxtyped

    def where_shaped(**options):
        def decorate(thing):
            shaped = _arrays(thing.__init__ if isinstance(thing, type) else thing)
            return jaxtyped(thing, **options) if shaped else thing

        return decorate

    jaxtyping.jaxtyped = where_shaped
    jaxtyping.install_import_hook(packages, "shapes.check")
