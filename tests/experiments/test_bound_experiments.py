"""The numerics of `remainder`, `oracle` and `lemmas`, against exact and naive twins."""

import numpy as np
import pytest
from scipy import stats

from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.theory import bounds
from pacjax.theory.gaussians import Centre, normal_rule
from pacjax_experiments.lemmas import cases as lemmas_cases
from pacjax_experiments.oracle import sides as oracle_bounds
from pacjax_experiments.remainder import exact as remainder_exact
from pacjax_experiments.remainder import ladder as remainder_ladder


@pytest.mark.parametrize(
    ("case", "bound", "expected"),
    [
        ("zero, width 8", "proposition", (0.180450827764, 0.0623782466505, 0.492346538668)),
        (
            "zero, width 8, colder",
            "proposition",
            (0.0100128717392, 0.00389437735646, 0.0305110204604),
        ),
        ("zero, width 3", "proposition", (0.00574369884693, 0.00390497898587, 0.0117073207876)),
        ("20 outputs", "corollary", (0.660209265153, 0.578579313576, 1.33572879118)),
    ],
)
def test_exact_remainders_and_their_bounds(case, bound, expected):
    result = remainder_exact.solve(None, case, None, None)
    found = result["exact"], result[f"{bound}_printed"], result[bound]
    assert found == pytest.approx(expected, rel=1e-9)


def test_the_lemmas_counterexamples():
    result = lemmas_cases.counterexamples(None)
    expected = {"display": (2, 1), "lemma_12": (1.0025, 0.2525), "lemma_13": (0.250621896936, 0.01)}
    for name, pair in expected.items():
        assert (result[f"{name}_true"], result[f"{name}_printed"]) == pytest.approx(pair, rel=1e-9)


def test_the_counterexample_to_theorem_6():
    result = oracle_bounds.counterexample(None)
    found = result["theorem_6_printed"], result["floor"]
    assert found == pytest.approx((0.0772824236927, 0.125), rel=1e-10)


@pytest.fixture
def centre():
    rng = np.random.default_rng(0)
    inputs = np.insert(rng.normal(size=(4, 1)), 0, 1.0, axis=1)
    layers = rng.normal(size=(2, 3)), rng.normal(size=(3, 2))
    return Centre(get_activation("relu"), inputs, rng.uniform(size=4), *layers)


def test_quadrature_against_plain_monte_carlo(centre):
    """False-alarm rate 1e-4. The standard error is 0.2%."""
    rng = np.random.default_rng(1)
    hidden = centre.hidden + 0.7 * rng.normal(size=(600_000, 2, 3))
    output = centre.output + 0.4 * rng.normal(size=(600_000, 3, 2))
    errors = np.maximum(centre.inputs @ hidden, 0) @ output - centre.values()
    losses = np.sum(errors**2, axis=2) @ centre.masses
    assert stats.ttest_1samp(losses, sum(centre.spread(0.7, 0.4))).pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.unoptimised
def test_the_optimised_objective_extends_that_of_equation_14(centre, x64):
    w, means = centre.weights, (centre.hidden, centre.output)
    q = means[0], np.full((2, 3), np.log(0.7)), means[1], np.full((3, 2), np.log(0.4))
    data = centre.inputs, centre.masses, centre.values(), np.ones(3)
    expected = sum(centre.spread(0.7, 0.4)) + bounds.gaussian_kl(Prior(1.0, 1.0), w, 0.7, 0.4)
    found = remainder_ladder._objective(q, data, centre.activation, normal_rule())
    assert float(found) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("rho2", "least", "most"), [(1.0, 0.0, 0.01), (0.01, 0.3, 1.0)])
def test_the_approximant_stays_in_the_balls(rho2, least, most, x64):
    inputs = np.insert(np.linspace(-1, 1, 16)[:, None], 0, 1.0, axis=1)
    values, masses = np.tanh(inputs @ [0.3, 1.0]), np.full(16, 1 / 16)
    setup = bounds.Setup("tanh", bounds.Measure.on_points(inputs), 4, Prior(1.0, rho2), 10, 4)
    found = oracle_bounds.approximant(
        np.random.default_rng(0), setup, (inputs, masses, values), 800
    )
    assert np.all(
        np.sqrt(setup.squared_norms(found.weights)) <= np.multiply(setup.radii, 1 + 1e-12)
    )
    assert least <= np.sqrt(masses @ (found.values()[:, 0] - values) ** 2) <= most


def test_the_corrected_score_is_normal_for_skewed_draws():
    """Each tail count has a false-alarm rate of 1e-4. Student's t fails the lower one."""
    draws = np.random.default_rng(0).chisquare(1, size=(4000, 200)) - 1
    scores = np.array([lemmas_cases.z_score(row) for row in draws])
    for count in (np.sum(scores < -2), np.sum(scores > 2)):
        assert stats.binomtest(int(count), len(scores), stats.norm.sf(2)).pvalue > 1e-4
