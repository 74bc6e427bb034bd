"""The closed forms, against values computed independently of this code."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from pacjax.errors import UsageError
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior, Weights
from pacjax.theory import bounds, lemmas, printed
from pacjax.theory.bounds import Measure, Setup

MU = Measure.on_points([[1, 0], [1, 0.5], [1, 1]])
SETUP = Setup("tanh", MU, 3, Prior(1.0, 0.5), n=100, beta=4)
W = Weights(np.array([[0.5, -1, 0], [1, 0.5, -0.5]]), np.array([[1], [-0.5], [0.25]]))
TAUS = math.sqrt(0.02105955906548), math.sqrt(1 / 54)


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda: (MU.mean_square, MU.spectral, MU.mass), (17 / 24, 1.287185166227, 1)),
        (lambda: np.square(SETUP.radii), (12, 1.5)),
        (lambda: bounds.remark_14(SETUP, W), TAUS),
        (lambda: bounds.gaussian_kl(SETUP.prior, W, *TAUS), 15.15952644515),
        (lambda: bounds.proposition_1(SETUP, W, sharper=True), 0.7794094662735),
        (lambda: bounds.proposition_1(SETUP, W), 0.8058129683909),
        (lambda: bounds.proposition_1(SETUP, W, "ii"), 1.271206634302),
        (lambda: bounds.proposition_1(SETUP, W, "ii", sharper=True), 0.8362134155425),
        (lambda: printed.proposition_1_ii(SETUP, W), 1.249850279552),
        (lambda: printed.proposition_1_ii(SETUP, W, literal=False), 1.237323388077),
        (lambda: bounds.corollary_15(SETUP), 1.728709114307),
        (lambda: bounds.corollary_15(SETUP, "ii"), 1.856450567553),
        (lambda: printed.corollary_15_ii(SETUP), 1.892871322250),
        (lambda: bounds.theorem_2(SETUP, W, 0.5), (0.5 + 1.314803831112) ** 2),
        (lambda: bounds.theorem_2(SETUP, W, 0.5, "ii"), (0.5 + 1.362516263225) ** 2),
        (lambda: bounds.equation_11(SETUP, W, 0.5), 0.5 + 2 * 1.728709114307),
        (lambda: lemmas.lemma_10("tanh", MU, W, 2.0), 4 * 5.578125),
        (lambda: lemmas.lemma_10("tanh", MU, W, 1.0, sharper=True), 17 / 12 * 1.75**2),
        (lambda: lemmas.lemma_11("tanh", MU, W, 2.0), 4 * 3),
        (lambda: lemmas.lemma_12("relu", MU, W, 2.0, 3.0), 9 * (3.539759207124 + 4 * 4.25)),
    ],
)
def test_worked_example(compute, expected):
    assert compute() == pytest.approx(expected, rel=1e-11)


def test_the_first_line_of_18_is_lemma_13_plus_the_divergence():
    total = lemmas.lemma_13("tanh", MU, W, *TAUS) + 0.04 * bounds.gaussian_kl(SETUP.prior, W, *TAUS)
    assert total == pytest.approx(0.7794094662735, rel=1e-11)


@pytest.mark.parametrize("case", ["i", "ii"])
def test_each_link_of_the_proof_holds_on_the_balls(case):
    rng = np.random.default_rng(0)
    for _ in range(300):
        inputs, width, outputs = rng.integers(1, 7, 3).tolist()
        mu = Measure.on_points(rng.normal(size=(3, inputs)), 10 ** rng.uniform(-3, 1, 3))
        prior, n = Prior(*10 ** rng.uniform(-2, 1, 2)), 10 ** rng.uniform(-2, 8)
        setup = Setup("tanh", mu, width, prior, n, 1.0, outputs)
        layers = rng.normal(size=(inputs, width)), rng.normal(size=(width, outputs))
        pairs = zip(layers, setup.radii * rng.uniform(size=2), strict=True)
        w = Weights(*(layer * norm / np.linalg.norm(layer) for layer, norm in pairs))
        taus = bounds.remark_14(setup, w, case)
        proof = (
            lemmas.lemma_13("tanh", mu, w, *taus, case) + bounds.gaussian_kl(prior, w, *taus) / n
        )
        stated = bounds.proposition_1(setup, w, case)
        sharper = bounds.proposition_1(setup, w, case, sharper=True)
        assert max(proof, sharper) <= stated * (1 + 1e-9)
        assert stated <= bounds.corollary_15(setup, case)


def test_divergence_against_quadrature():
    def one(mean, tau, rho):
        p, prior = stats.norm(mean, tau), stats.norm(0, rho)
        return integrate.quad(lambda u: p.pdf(u) * (p.logpdf(u) - prior.logpdf(u)), -20, 20)[0]

    w = Weights(np.array([[0.7]]), np.array([[-1.2]]))
    expected = one(0.7, 0.5, 2.0) + one(-1.2, 1.5, 0.8)
    assert bounds.gaussian_kl(Prior(2.0, 0.8), w, 0.5, 1.5) == pytest.approx(expected)


def test_uniform_measure_is_the_limit_of_grids():
    axis = -1 + 3 * (np.arange(200) + 0.5) / 200
    grid = Measure.on_points([(1, a, b) for a in axis for b in axis])
    assert vars(Measure.uniform(2, -1, 2)) == pytest.approx(vars(grid), rel=1e-4)


@pytest.mark.parametrize(
    ("constant", "n", "width", "variance", "expected"),
    [(1, 4e6, 100, 4e-10, 0.0772824236927), (10, 4e12, 10000, 4e-18, 0.00305398669759)],
)
def test_printed_theorem_6(constant, n, width, variance, expected):
    sigma = replace(get_activation("maiorov"), bound=2.5)
    setup = Setup(sigma, Measure.uniform(1), width, Prior(1.0, math.sqrt(variance)), n, 4.0)
    assert printed.theorem_6(setup, 1, constant, 2) == pytest.approx(expected, rel=1e-10)
    # At the width (12), (13) is (11) with log(n/β) in place of log D1.
    logs = math.log(n / 4) ** 2 - math.log(width) ** 2
    gap = 4 * constant**2 * logs / width**2
    assert printed.equation_11(setup, 1, constant, 2) == pytest.approx(expected - gap, rel=1e-9)


STEEP = replace(get_activation("tanh"), name="steep", lipschitz=2.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.proposition_1(replace(SETUP, activation="relu"), W, "i"), "unbounded"),
        (lambda: bounds.corollary_15(replace(SETUP, activation="logistic"), "ii"), "σ\\(0\\) = 0"),
        (lambda: bounds.corollary_15(replace(SETUP, activation=STEEP)), "1-Lipschitz"),
        (lambda: bounds.corollary_15(SETUP, "iii"), "Unknown case"),
        (lambda: bounds.proposition_1(replace(SETUP, width=4), W), "shapes"),
        (lambda: bounds.proposition_1(SETUP, W._replace(output=W.output * np.nan)), "NaN"),
        (lambda: bounds.theorem_2(SETUP, W._replace(output=2 * W.output), 0.1), "Raise rho2"),
        (lambda: bounds.equation_11(SETUP, W._replace(hidden=3 * W.hidden), 0.1), "Raise rho1"),
        (lambda: bounds.theorem_2(SETUP, W, -1.0), "distance"),
        (lambda: bounds.gaussian_kl(SETUP.prior, W, 0.0, 1.0), "tau1"),
        (lambda: replace(SETUP, beta=0), "beta"),
        (lambda: Measure(2, math.inf, 1.0, 1.0), "mass"),
        (lambda: Measure.on_points([1.0, 2.0]), "shape"),
        (lambda: Measure.on_points([[1.0], [2.0]], [1, -1]), "negative"),
        (lambda: lemmas.lemma_10(STEEP, MU, W, 1.0), "1-Lipschitz"),
        (lambda: lemmas.lemma_10("tanh", Measure.uniform(2), W, 1.0), "shapes"),
        (lambda: lemmas.lemma_11("relu", MU, W, 1.0), "unbounded"),
        (lambda: lemmas.lemma_12("logistic", MU, W, 1.0, 1.0), "σ\\(0\\) = 0"),
        (lambda: lemmas.lemma_13("logistic", MU, W, 1.0, 1.0, "ii"), "σ\\(0\\) = 0"),
    ],
)
def test_arguments_outside_the_hypotheses_are_refused(call, message):
    with pytest.raises(UsageError, match=message):
        call()
