"""The aggregate as a whole: against importance sampling, and as a scikit-learn estimator."""

import functools
import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from sklearn.exceptions import NotFittedError

from pacjax import GibbsRegressor
from pacjax.estimators.gibbs import diagnose, fit_gibbs
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.network import Prior
from pacjax.model.observations import Observations
from pacjax.sampling.convergence import converged
from pacjax.sampling.diagnostics import effective_draws, probe_points, worst_rhat
from pacjax.sampling.kernels import Draws
from pacjax.sampling.settings import Sampler

TANH = ACTIVATIONS["tanh"]
X, NEW = np.array([[-1.0], [0.0], [1.0]]), np.array([[-0.5], [0.8], [2.0]])
Y, WEIGHTS = np.array([[-0.8, 0.3], [0.4, 0.9], [0.9, -0.2]]), np.array([1.0, 2.0, 1.5])
MODEL = {"width": 2, "rho1": 1.5, "rho2": 0.8, "beta": 1.0}
Z_LIMIT = stats.norm.isf(1e-4 / 24)  # Up to 12 two-sided comparisons: false alarms 1e-4 a test.


@functools.cache
def weighted_prior_draws(outputs):
    """f_w at NEW for prior draws of all the weights, and their importance weights."""
    rng, count = np.random.default_rng(0), 1_000_000
    hidden, output = (
        1.5 * rng.normal(size=(count, 2, 2)),
        0.8 * rng.normal(size=(count, 2, outputs)),
    )
    values = np.tanh(np.insert(np.vstack([X, NEW]), 0, 1, axis=1) @ hidden) @ output
    weight = np.exp(-((values[:, :3] - Y[:, :outputs]) ** 2).sum(axis=2) @ WEIGHTS)
    return values[:, 3:], weight / weight.sum()


def assert_matches(statistic, draws, outputs):
    """The mean of a statistic of the draws, against importance sampling. Gives it and its error."""
    values, weight = weighted_prior_draws(outputs)
    theirs, ours = statistic(values).reshape(len(values), -1), statistic(draws)
    ours, exact = ours.reshape(*draws.shape[:2], -1), weight @ theirs
    error = ours.std(axis=(0, 1)) / np.sqrt(effective_draws(ours))
    error = np.hypot(error, np.sqrt(weight**2 @ (theirs - exact) ** 2))
    assert error.max() < 0.03
    assert np.abs((ours.mean(axis=(0, 1)) - exact) / error).max() < Z_LIMIT
    return exact, error


def assert_matches_the_posterior(draws, outputs):
    found = assert_matches(lambda f: np.concatenate([f, f**2], axis=-2), draws, outputs)
    return np.reshape(found, (2, 2, 3, outputs))


@pytest.mark.parametrize(
    ("kernel", "outputs"), [("units", 1), ("units", 2), ("hmc", 1), ("nuts", 2), ("joint", 2)]
)
@pytest.mark.slow
def test_aggregate_and_spread_match_importance_sampling(kernel, outputs):
    """Collapsed and joint samplers meet the same reference, and so agree."""
    model = GibbsRegressor(**MODEL, warmup=200, draws=4000, kernel=kernel)
    model.fit(X, Y[:, :outputs], sample_weight=WEIGHTS)
    draws = model.sample_functions(NEW)
    assert draws.shape == (2, 4000, 3, outputs)
    assert model.converged_
    assert model.diagnostics_["iterations"] == 4200
    (first, _), (error, _) = assert_matches_the_posterior(draws, outputs)
    mean, std = model.predict(NEW, return_std=True, of="mean")
    assert np.abs((mean - first) / error).max() < Z_LIMIT
    np.testing.assert_allclose(std, draws.std(axis=(0, 1)), rtol=1e-9)


@pytest.mark.slow
def test_intervals_and_densities_match_importance_sampling():
    model = GibbsRegressor(**MODEL, warmup=200, draws=4000, kernel="units").fit(X, Y, WEIGHTS)
    (fit,), draws, mean = model._fits, model.sample_functions(NEW), model.predict(NEW)
    noise, (low, high) = stats.norm(scale=fit.sigmas[0, 0]), model.predict_interval(NEW, 0.8)

    def widened(f):
        return mean + fit.widening * (f - mean)

    tails, error = assert_matches(
        lambda f: noise.cdf(np.concatenate([low - widened(f), widened(f) - high], -2)), draws, 2
    )
    assert np.abs((tails - 0.1) / error).max() < Z_LIMIT
    density, error = assert_matches(lambda f: noise.pdf(Y - widened(f)).prod(axis=-1), draws, 2)
    assert np.abs((np.exp(model.log_predictive_density(NEW, Y)) - density) / error).max() < Z_LIMIT
    low, high = model.predict_interval(NEW, 0.8, of="mean")
    tails, error = assert_matches(lambda f: 1.0 * np.concatenate([f < low, f > high], -2), draws, 2)
    assert np.abs((tails - 0.1) / error).max() < Z_LIMIT
    assert np.all(model.predict_interval(NEW, 0.999999, of="mean")[1] > draws.max(axis=(0, 1)))


@pytest.mark.slow
def test_chains_in_lock_step_have_the_same_law_as_those_in_turn():
    data, sampler = (
        Observations(X, WEIGHTS, Y[:, :1]),
        Sampler("units", 8, 50, 1000, batching="vmap"),
    )
    posterior, _ = fit_gibbs(np.random.default_rng(5), data, 2, TANH, Prior(1.5, 0.8), 1.0, sampler)
    assert_matches_the_posterior(posterior.functions(NEW), outputs=1)


def test_chains_with_a_frozen_hidden_layer_are_flagged():
    """Output noise this large hides the stuck layer from the R-hat of the predictions."""
    rng = np.random.default_rng(0)
    hidden = np.repeat(rng.normal(size=(2, 1, 2, 200)), 400, axis=1)
    mean = np.repeat(0.02 * rng.normal(size=(2, 1, 200, 1)), 400, axis=1)
    potential = np.repeat(rng.normal(size=(2, 1)), 400, axis=1)
    output, shares, eta = (
        mean + rng.normal(size=mean.shape),
        *np.split(np.zeros((2, 400, 7)), [7], 2),
    )
    draws = Draws(hidden, output, mean, potential, shares, eta, None)
    health = diagnose(draws, 400, Prior(1, 1), TANH, probe_points(X))
    assert health.rhat < 1.1
    assert health.ess_min > 20
    assert not converged(health)


def test_a_learned_scale_on_which_chains_disagree_is_flagged():
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=(2, 400, *shape)) for shape in [(2, 3), (3, 1), (3, 1), (), (7,)]]
    eta = rng.normal(size=(2, 400, 2))
    apart = eta + np.array([[[0, 0]], [[0, 1.5]]])
    verdicts = [
        converged(diagnose(Draws(*weights, each, None), 400, Prior(1, 1), TANH, probe_points(X)))
        for each in (eta, apart)
    ]
    assert verdicts == [True, False]


@pytest.mark.parametrize("draws", [40, 41])
def test_rhat_is_arvizs(draws):
    series = np.random.default_rng(0).standard_t(3, (3, draws, 4)).round(1)
    series[0, :, 1] += 1
    series[0, :, 2] *= 5
    for each in np.split(series, 4, axis=2):
        assert worst_rhat(each) == pytest.approx(array_stats.rhat(each[..., 0], 0, 1), rel=1e-9)


def test_diagnostics_do_not_depend_on_the_scale():
    walk = np.random.default_rng(0).normal(size=(2, 200, 1)).cumsum(axis=1)
    assert effective_draws(1e-17 * walk) == pytest.approx(effective_draws(walk))
    assert worst_rhat(1e-17 * walk) == pytest.approx(worst_rhat(walk))
    assert worst_rhat(walk[:1]) > 1.1


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({"beta": 0}, {}, "beta must be positive"),
        ({"rho1": -1.0}, {}, "rho1 must be positive.*-1"),
        ({"rho2": float("nan")}, {}, "rho2 must be positive"),
        ({"width": 0}, {}, "width must be a whole number"),
        ({"width": 10**6}, {}, "limit of 1024"),
        ({"width": ()}, {}, "width is empty"),
        ({"width": (8, 0.5)}, {}, "width must be a whole number"),
        ({"width": (8, 8), "prior": "cauchy"}, {}, "need one hidden layer"),
        ({"width": (8, 8), "rho2": 1.0}, {"y": [100, 101, 102]}, "Centre y"),
        ({"effort": -1}, {}, "effort must be positive"),
        ({"activation": "tahn"}, {}, "Did you mean 'tanh'"),
        ({"prior": "cauchi"}, {}, "Did you mean 'cauchy'"),
        ({"kernel": "nut"}, {}, "Did you mean 'nuts'"),
        ({}, {"x": [[0.0], [np.nan], [1.0]]}, "x contains NaN in row 1"),
        ({}, {"y": [0, 1, np.inf]}, "y contains infinity in row 2"),
        ({}, {"y": [0, 1]}, r"y has shape \(2,\). Give it the shape \(3,\)"),
        ({}, {"x": [0, 1, 2]}, r"shape \(n, dim\)"),
        ({}, {"sample_weight": [1, -1, 1]}, "not negative"),
    ],
)
def test_bad_input_gets_one_line(parameters, data, message):
    with pytest.raises(ValueError, match=message) as caught:
        GibbsRegressor(**parameters).fit(*{"x": X, "y": Y[:, 0], **data}.values())
    assert "\n" not in str(caught.value)


def test_predicting_before_fitting_is_refused():
    with pytest.raises(NotFittedError):
        GibbsRegressor().predict(X)


@pytest.mark.slow
@pytest.mark.unoptimised
def test_import_is_light_and_a_fit_leaves_jax_settings_alone():
    program = """
import sys, pacjax, pacjax.cli
pacjax.cli.list_command()
assert not {"jax", "pandas", "matplotlib", "numpy"} & set(sys.modules)
model = pacjax.GibbsRegressor(width=2, kernel="units", warmup=8, draws=8)
model.fit([[0], [1], [2]], [0, 1, 0])
import jax
assert model.predict([[1]]).dtype == "float64" and jax.numpy.ones(1).dtype == "float32"
pacjax.MirrorClassifier(width=2, draws=4, warmup=2).fit([[0], [1], [2]], [0, 1, 0])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    blamed = [line for line in done.stderr.splitlines() if "ConvergenceWarning" in line]
    assert [line.split(":")[0] for line in blamed] == ["<string>"] * 2
