"""The textbook's examples against exact values, and its cells against `simulate`."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

import pacjax
from pacjax.study.catalogue import experiments
from pacjax_experiments import textbook
from pacjax_experiments.textbook import examples
from pacjax_experiments.textbook.examples import EXAMPLES


def rng(seed=0):
    return np.random.default_rng(seed)


def cells(**overrides):
    return list(textbook.cells(*experiments()["textbook"].resolve("smoke", overrides)))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_short_and_its_near_miss_differs(name):
    own = EXAMPLES[name]
    assert len(inspect.getsourcelines(own.trial)[0]) <= 15
    assert 0 < own.trial(own.sizes[1], rng()) != own.trial(own.sizes[1], rng(), **own.miss)


def test_the_settings_offer_every_example():
    setting = experiments()["textbook"].settings["example"]
    assert list(setting.choices) == list(setting.default) == list(EXAMPLES)


@pytest.mark.parametrize(
    ("trial", "n", "params", "exact"),
    [
        (examples.sample_mean, 10, {}, 1 / 10),
        (examples.maximum, 10, {}, 2 / (11 * 12)),
        (examples.maximum, 10, {"moments": True}, 1 / 30),
        # Four bins hold the shares 1, 3, 5 and 7 in 16. The variance comes first, then the bias.
        (examples.histogram, 8, {}, 4 / 8 * (1 - 84 / 256) + 1 / 48),
        # Two points on a circle are a quarter apart on average.
        (examples.wasserstein, 1, {"dim": 1}, 1 / 4),
        # One neighbour of one point: the noise's variance, and the mean of |x|² on the square.
        (examples.neighbours, 1, {}, 1 + 2 / 3),
    ],
)
def test_mean_errors_are_the_exact_ones(trial, n, params, exact):
    generator = rng()
    errors = [trial(n, generator, **params) for _ in range(3000)]
    assert np.mean(errors) == pytest.approx(exact, abs=4 * stats.sem(errors))


def test_simpsons_rule_is_scipys():
    x = np.linspace(0, 1, 9)
    error = abs(integrate.simpson(np.sqrt(x), x=x) - 2 / 3)
    assert examples.simpson(8, rng(), root=True) == pytest.approx(error)


def test_the_largest_error_is_kolmogorovs_statistic():
    statistic = stats.kstest(rng().uniform(size=50), "uniform").statistic
    assert examples.distribution(50, rng()) == pytest.approx(statistic)


def test_the_binned_kernel_estimate_has_the_error_of_scipys():
    data, x = rng().normal(size=200), np.linspace(-6, 6, 601)
    estimate = stats.gaussian_kde(data, 0.5 * 200 ** (-1 / 5) / data.std(ddof=1))(x)
    error = integrate.trapezoid((estimate - stats.norm.pdf(x)) ** 2, x)
    assert examples.kernel_density(200, rng()) == pytest.approx(error, rel=0.01)


def test_nested_scrambling_has_the_variance_of_scipys():
    generator = rng()
    ours = [examples.sobol(8, generator) ** 2 for _ in range(500)]
    draws = (stats.qmc.Sobol(2, rng=generator).random(8) for _ in range(500))
    theirs = [(points.prod(axis=1).mean() - 1 / 4) ** 2 for points in draws]
    assert abs(stats.ttest_ind(ours, theirs).statistic) < 4


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maximum", "euler-maruyama"])
def test_a_cell_holds_the_numbers_of_simulate(name):
    own = EXAMPLES[name]
    table = pacjax.simulate(own.trial, own.sizes, 3, own.miss, seed=1, jobs=1)
    misses = [cell for cell in cells(example=name) if cell.settings["miss"]]
    stored = [replace(cell, seed=1).compute()["errors"] for cell in misses]
    assert np.ravel(stored).tolist() == [float(f"{error:.4g}") for error in table["error"]]
