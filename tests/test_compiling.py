"""Shapes share compilations, and only a few stay in memory."""

import gc
import weakref

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacjax import GibbsRegressor, compiling
from pacjax.arrays import round_size


@given(st.integers(1, 10**6))
def test_a_round_size_wastes_little(count):
    assert (
        count <= round_size(count) == round_size(round_size(count)) < max(count + 32, 1.126 * count)
    )


@pytest.mark.slow
@pytest.mark.unoptimised
def test_the_oldest_shape_is_dropped_with_its_executable(monkeypatch):
    made, jit = [], jax.jit

    def watched(function, **options):
        made.append(weakref.ref(function))
        return jit(function, **options)

    compiling.compiler_options()
    monkeypatch.setattr(jax, "jit", watched)
    power = compiling.compiled("k")(lambda x, k: x**k)
    for size in [*range(1, compiling.KEPT_SHAPES + 3), compiling.KEPT_SHAPES]:
        assert np.asarray(power(np.full(size, 2), k=3)).tolist() == [8] * size
    gc.collect()
    assert [each() is None for each in made] == [True] * 2 + [False] * compiling.KEPT_SHAPES


def test_an_option_that_xla_lacks_costs_only_time(monkeypatch):
    valid = {"xla_cpu_enable_fast_math": False}
    monkeypatch.setattr(compiling, "_OPTIONS", {"xla_cpu_retired": True, **valid})
    assert compiling.compiler_options.__wrapped__() == valid


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.unoptimised
def test_fits_on_nearby_sizes_compile_nothing_more(caplog):
    def fit(rows, width, **given):
        x = np.linspace(0, 1, rows)[:, None]
        model = GibbsRegressor(width, draws=8, kernel="units", **given)
        model.fit(x, np.sin(6 * x[:, 0])).predict(x)
        return sum("Compiling" in record.message for record in caplog.records)

    jax.clear_caches()
    with jax.log_compiles():
        assert 0 < fit(200, 5) == fit(201, 5) == fit(223, 5)
        given = {"rho1": 1.0, "rho2": 1.0, "beta": 1.0}
        assert fit(200, 5, **given) == fit(223, 7, **given)
