import os

import pytest
from hypothesis import settings

from pacjax.sweep.worker import ENVIRONMENT

os.environ.update(ENVIRONMENT)  # Before JAX starts: test processes run side by side.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def x64():
    """float64 for a test that calls the JAX functions directly."""
    import jax

    with jax.enable_x64(True):
        yield
