"""The checker behind jaxtyping's import hook: shapes and dtypes are checked on every call."""

from typing import Any

from beartype import beartype
from jaxtyping import AbstractArray


def check(function):
    """Other annotations are mypy's, and NumPy and JAX arrays may stand for each other."""
    function.__annotations__ = {
        name: hint.dtype[Any, hint.dim_str]
        for name, hint in function.__annotations__.items()
        if isinstance(hint, type) and issubclass(hint, AbstractArray)
    }
    return beartype(function) if function.__annotations__ else function
