"""The limit's kernel against closed forms and a sample of units, and the sampler against it."""

import numpy as np
import pytest
from jax.scipy.special import erf
from scipy import stats

from pacjax import Trial
from pacjax.errors import UsageError
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.estimators.infinite_width import fit_infinite_width, kernel
from pacjax.model.activations import Activation, get_activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, midpoint_grid
from pacjax.sampling.settings import Sampler

FALSE_ALARM = 1e-4
ERF = Activation("erf", erf, 1.0, 1.13, True)


@pytest.mark.parametrize(("dim", "rho1"), [(1, 0.3), (1, 40.0), (5, 2.0)])
def test_the_kernel_of_erf_is_an_arcsine(dim, rho1):
    x = np.random.default_rng(0).uniform(-1, 1, (9, dim))
    inner = 2 * rho1**2 * (1 + x @ x.T)
    exact = np.arcsin(inner / np.sqrt(np.outer(1 + inner.diagonal(), 1 + inner.diagonal())))
    np.testing.assert_allclose(kernel(ERF, rho1, x[:4], x), 2 / np.pi * exact[:4], atol=1e-9)


@pytest.mark.parametrize(("name", "rho1"), [("tanh", 30.0), ("maiorov", 1.5), ("relu", 2.0)])
def test_the_kernel_is_the_mean_over_many_units(name, rho1):
    rng, sigma = np.random.default_rng(0), get_activation(name)
    x, w = rng.uniform(-1, 1, (4, 2)), rng.normal(0, rho1, (3, 200_000))
    units = activate(sigma, w[0] + x @ w[1:])
    products = units[:, None] * units
    errors = (kernel(sigma, rho1, x, x) - products.mean(axis=2)) / stats.sem(products, axis=2)
    assert np.abs(errors).max() < stats.norm.isf(FALSE_ALARM / 20)


def test_a_kernel_that_needs_too_many_terms_is_refused(monkeypatch):
    monkeypatch.setattr("pacjax.estimators.infinite_width.MOST_TERMS", 128)
    with pytest.raises(UsageError, match="Lower the width, n or rho1"):
        kernel(get_activation("tanh"), 50.0, np.zeros((1, 1)), np.zeros((1, 1)))


@pytest.mark.slow
def test_a_wide_aggregate_is_near_the_limit_of_its_own_temperature():
    """The bound is half of what doubling β changes. Other seeds give 0.05 ± 0.01 of that change,
    so a false alarm is far rarer than FALSE_ALARM."""
    rng, x = np.random.default_rng(0), 2 * midpoint_grid(16, 1) - 1
    data = Observations(x, np.full(16, 2.0), np.sin(4 * x) + rng.normal(0, 0.3, x.shape))
    model = 128, get_activation("tanh"), Prior(2.0, 128**-0.5)
    limit, warmer = (fit_infinite_width(data, *model, beta)(x) for beta in (2.0, 4.0))
    sampled = fit_gibbs(rng, data, *model, 2.0, Sampler(draws=256))[0].mean(x)[:, 0]
    assert np.linalg.norm(sampled - limit) < np.linalg.norm(warmer - limit) / 2


def test_units_with_kinks_are_refused_before_any_fit():
    trial = Trial("sobolev", 1, 1.0, 1000, 8, estimator="infinite-width", activation="maiorov-hat")
    with pytest.raises(UsageError, match="Use maiorov"):
        trial.cell()
