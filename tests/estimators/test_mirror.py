"""Mirror averaging against its definition, with every loss written out again in NumPy."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from pacjax import MirrorClassifier, MirrorDensity, MirrorLoss, MirrorRegressor
from pacjax.errors import TheoremWarning, UsageError
from pacjax.estimators.mirror import rows as mirror_rows
from pacjax.estimators.mirror.average import mirror_weights, stratify
from pacjax.model.activations import get_activation
from pacjax.sampling import clipped
from pacjax.simulation.mirror import exact as mirror_exact
from pacjax.simulation.mirror import problems as mirror_problems
from pacjax.theory import mirror_temperatures as temperatures

GRID = np.array([-0.8, 0.1, 0.9])
NODES = np.linspace(-1, 1, 129)[1::2]
LOSSES = {
    "regression": lambda y, g: (y - g) ** 2,
    "density": lambda y, g: -2 * g,
    "logistic": lambda y, g: np.log1p(np.exp(-y * g)),
    "exponential": lambda y, g: np.exp(-y * g),
    "squared": lambda y, g: (1 - y * g) ** 2,
    "soft-hinge": lambda y, g: np.maximum(0, 1 - y * g) ** 2,
}
EVERY_LOSS = pytest.mark.parametrize("name", LOSSES)


def sample(name, n):
    rng = np.random.default_rng(0)
    where = rng.choice(3, n, p=[0.15, 0.25, 0.6])
    y = GRID[where] + 0.7 * rng.normal(size=n)
    return where, y if name == "regression" else np.sign(y)


def by_definition(name, where, y, on_grid, squares, prior, beta):
    """Equation (8) times the prior, one prefix after another."""
    total, weights = np.zeros(len(prior)), prior.copy()
    for i, response in zip(where, y, strict=True):
        total += LOSSES[name](response, on_grid[:, i]) + (name == "density") * squares
        weights += special.softmax(np.log(prior) - total / beta)
    return weights / (len(y) + 1)


@EVERY_LOSS
def test_tallies_and_strata_match_enumeration_on_a_finite_dictionary(name):
    (where, y), rng = sample(name, 9), np.random.default_rng(1)
    slopes, prior = rng.normal(size=(5, 1)), rng.dirichlet(np.ones(5))
    x = GRID[where, None]
    if name == "density":
        points, prefixes = mirror_rows.with_nodes(x, NODES[:, None])
    else:
        group = mirror_rows.by_means if name == "regression" else mirror_rows.by_pairs
        points, prefixes = group(x, y)
    (lengths,), shares = stratify(rng, 9, strata=10, chains=1)
    kind, values = mirror_problems.get_problem(name), 1 + slopes * points.T
    totals = np.array([mirror_problems.total_loss(kind, t, values) for t in prefixes(lengths)])
    squares = np.mean((1 + slopes * NODES) ** 2, axis=1)
    expected = by_definition(name, where, y, 1 + slopes * GRID, squares, prior, 3.0)
    np.testing.assert_allclose(shares @ special.softmax(np.log(prior) - totals / 3, 1), expected)
    np.testing.assert_allclose(mirror_weights(np.diff(totals, axis=0), prior, 3.0), expected)


def front(name, **options):
    options = {"width": 1, "rho1": 1.0, "rho2": 1.0, "shuffle": False, **options}
    if name == "regression":
        return MirrorRegressor(clip=1.0, noise=0.7, **options), (-1, 1)
    if name == "density":
        return MirrorDensity(domain=(-1, 1), clip=0.6, **options), (0, 1.2)
    return MirrorClassifier(loss=name, clip=1.2, **options), (-1.2, 1.2)


@EVERY_LOSS
@pytest.mark.slow
def test_aggregate_matches_quadrature_on_one_unit(name):
    """False-alarm rate 1e-4, allowing 0.002 for the grid. The last posterior alone would fail."""
    where, y = sample(name, 60)
    model, bounds = front(name, strata=5, chains=32, draws=64)
    model.fit(GRID[where, None], y)
    method = {"regression": "predict", "density": "density"}.get(name, "decision_function")
    found, error = getattr(model, method)(GRID[:, None], return_error=True)

    axis = np.linspace(-5, 5, 45)
    bias, slope, output = (w.reshape(-1, 1) for w in np.meshgrid(axis, axis, axis))
    prior = special.softmax(-(bias**2 + slope**2 + output**2)[:, 0] / 2)
    on_grid, on_nodes = (
        np.clip(output * np.tanh(bias + slope * x), *bounds) for x in (GRID, NODES)
    )
    weights = by_definition(name, where, y, on_grid, np.mean(on_nodes**2, 1), prior, model.beta_)
    exact = weights @ on_grid / (2 if name == "density" else 1)
    assert model.converged_
    assert error.max() < 0.015
    assert np.all(np.abs(found - exact) < stats.t.isf(1e-4 / 6, 31) * error + 0.002)


@pytest.mark.slow
def test_a_cold_posterior_calls_for_nuts_and_still_matches_the_data():
    rng = np.random.default_rng(0)
    x = rng.choice(np.linspace(-1, 1, 32), (400_000, 1))
    y = 0.8 * np.sin(5 * x[:, 0]) + 0.1 * rng.normal(size=len(x))
    model = MirrorRegressor(clip=1.0, noise=0.1, width=4, rho1=3.0, strata=4, draws=32)
    with pytest.warns(ConvergenceWarning, match="R-hat"):
        model.fit(x, y)
    assert model.diagnostics_["nuts"] > 0
    assert np.mean((model.predict(x[:200]) - 0.8 * np.sin(5 * x[:200, 0])) ** 2) < 0.02


@pytest.mark.slow
@pytest.mark.unoptimised
def test_the_hidden_layers_evidence_does_not_depend_on_a_chains_parabola(x64):
    """Otherwise chains that agree would be flagged, for any loss that is not quadratic."""
    x = np.linspace(-1, 1, 16)
    truth, kind = 0.5 * np.tanh(x), mirror_problems.get_problem("logistic")
    law = kind.law(truth, np.full(16, 1e7))
    state = clipped.State(np.array([[0.0], [1.0]]), np.array([0.5]), 1e-6, 1e-6, 0.1)
    kernel, evidence = clipped.ClippedKernel(kind.loss, get_activation("tanh"), False), []
    given = clipped.Conditions(np.stack([np.ones(16), x], axis=1), 1.0, np.array([-1.0, 1.0]), 0.0)
    for shift in (0.0, 1e-4):
        chain = kernel.load((state, clipped.Prefix(*law, truth * (1 + shift))), given)
        evidence.append(float(kernel.record(chain, given)[1].evidence))
    assert evidence[0] == pytest.approx(evidence[1], abs=0.01)


@pytest.mark.parametrize("n", [1, 2, 11, 12, 10**7])
def test_strata_cover_every_prefix_once(n):
    lengths, shares = stratify(np.random.default_rng(0), n, strata=10, chains=50)
    edges = np.rint(np.cumsum(shares) * (n + 1))
    assert edges[-1] == n + 1
    assert np.all((lengths < edges) & (lengths >= np.append(0, edges[:-1])))


@pytest.mark.parametrize("loss", temperatures.MARGIN_LOSSES)
def test_threshold_and_curvature_are_those_of_the_loss(loss):
    u = np.linspace(-1.5, 1.5, 3001)
    slope = np.gradient(LOSSES[loss](-1, u), u, edge_order=2)
    bend = np.gradient(slope, u, edge_order=2)
    least = np.max(slope**2 / np.maximum(bend, 1e-9))
    assert temperatures.classification_temperature(loss, 1.5) == pytest.approx(least, rel=1e-2)
    assert temperatures.classification_curvature(loss, 1.5) == pytest.approx(bend.max(), rel=1e-2)


def test_other_thresholds_have_their_reference_values():
    assert temperatures.regression_temperature(3, 2) == 2 * 4 + 8 * 9
    assert temperatures.regression_temperature(0.1, 2, "laplace") == pytest.approx(9.32)
    assert temperatures.regression_temperature(0.5, 0.5, "laplace") == pytest.approx(2.5775)
    assert temperatures.bounded_regression_temperature(3) == 18
    kinds = "positive", "signed", "densities"
    assert [temperatures.density_temperature(2, kind) for kind in kinds] == [18, 36, 14]
    assert temperatures.general_density_temperature(2, 2, 2, 2) == 18


def test_the_counterexample_to_section_4_2():
    plain, clipped, warm = (
        mirror_exact.one_unit(None, *case) for case in ((False, 4.0), (True, 4.0), (True, None))
    )
    assert (plain["risk"], plain["bound"]) == pytest.approx((83.7368, 19.6882), abs=1e-4)
    assert clipped["risk"] > 64 > clipped["bound"]
    assert warm["risk"] < warm["bound"]


@pytest.mark.slow
def test_the_default_classifier_works_on_ordinary_data():
    rng = np.random.default_rng(0)
    x = 100 + 5 * rng.integers(20, size=(6000, 1))
    wave = np.sin(x[:, 0] / 15)
    labels = np.where(wave + 0.3 * rng.normal(size=6000) > 0, "up", "down")
    classifier = MirrorClassifier().fit(x, labels)
    assert classifier.converged_
    points, places = np.unique(x, axis=0, return_inverse=True)
    predicted = classifier.predict(points)
    assert np.mean(predicted[places] == labels) > 0.85
    likeliest = classifier.classes_[classifier.predict_proba(points).argmax(axis=1)]
    np.testing.assert_array_equal(likeliest, predicted)
    assert clone(classifier).get_params() == classifier.get_params()


@pytest.mark.slow
def test_a_density_can_be_normalised():
    model = MirrorDensity(domain=(0, 4), beta="threshold")
    model.fit(4 * np.random.default_rng(0).beta(2, 5, (60, 1)))
    x = np.linspace(0, 4, 801)
    assert np.trapezoid(model.density(x[:, None]), x) == pytest.approx(model.integral_, rel=1e-3)
    assert model.integral_ != pytest.approx(1, abs=0.01)
    assert np.trapezoid(np.exp(model.score_samples(x[:, None])), x) == pytest.approx(1, rel=1e-3)


@pytest.mark.slow
@pytest.mark.unoptimised
def test_a_users_loss_gets_its_threshold_and_a_lower_beta_warns():
    where, y = sample("logistic", 20)
    own = MirrorLoss(lambda y, g: jnp.log1p(jnp.exp(-y * g)), threshold=math.exp)
    theirs, ours = front("logistic")[0].set_params(loss=own), front("logistic")[0]
    for model in (theirs, ours):
        model.fit(GRID[where, None], y)
    assert theirs.beta_ == ours.beta_ == math.exp(1.2)
    np.testing.assert_allclose(
        *(model.decision_function(GRID[:, None]) for model in (theirs, ours)), atol=0.1
    )
    with pytest.warns(TheoremWarning, match="below the threshold 3.32"):
        ours.set_params(beta=3).fit(GRID[where, None], y)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (MirrorClassifier(), [0, 1, 2], "3 class"),
        (MirrorClassifier(), [1, 1, 1], "1 class"),
        (MirrorClassifier(), [0.5, 0.1, 0.2], "continuous"),
        (MirrorClassifier(loss="hinge"), [0, 1, 1], "not exp-concave.*soft-hinge"),
        (MirrorClassifier(loss="logistik"), [0, 1, 1], "Did you mean 'logistic'"),
        (MirrorClassifier(loss=lambda y, g: (y - g) ** 4), [0, 1, 1], "Give beta"),
        (MirrorRegressor(loss=lambda y, g: np.abs(np.asarray(g))), [0, 1, 1], "jax.numpy"),
        (MirrorRegressor(loss=lambda y, g: jnp.log(g)), [0, 1, 1], "finite"),
        (MirrorRegressor(clip=-1), [0, 1, 1], "clip must be positive"),
        (MirrorRegressor(), [0, 1, np.nan], "NaN in row 2"),
        (MirrorDensity(), None, r"Row 0 of x, \[-0.8\], lies outside the domain"),
        (MirrorDensity(domain=(1, -1)), None, "low < high"),
        (MirrorDensity(domain=(-1, 1), clip=0.4), None, "reaches 0.5"),
    ],
)
def test_bad_input_gets_one_line(model, y, message):
    with pytest.raises(UsageError, match=message) as caught:
        model.fit(GRID[:, None], y)
    assert "\n" not in str(caught.value)


def test_no_temperature_saves_an_unclipped_unit():
    """For a large β, the posterior sits at f - β/18, as the prior's tail is exp(-v/9)."""
    f, beta = 4018, 4000
    expected = {"risk": (f / 2 + beta / 36) ** 2, "bound": beta * f / 9 - beta**2 / 324}
    assert mirror_exact.unbounded_unit(None, beta) == pytest.approx(expected, rel=0.01)
