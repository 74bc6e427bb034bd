"""The mirror estimators' defaults give right values. All data and seeds are fixed."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pacjax import MirrorClassifier, MirrorDensity, MirrorLoss, MirrorRegressor
from pacjax.errors import UsageError
from pacjax.estimators.mirror import rows

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::pacjax.errors.TheoremWarning"),
]
GRID = np.linspace(0, 1, 32)[:, None]
SHORT = {"draws": 16, "strata": 6}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_response_keeps_its_mean(rng, sign):
    x = rng.choice(GRID, 600)
    y = sign * np.exp(x[:, 0] + 1.7 * rng.normal(size=600))
    assert MirrorRegressor(**SHORT).fit(x, y).predict(x).mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_wiggly_response_far_from_zero_is_followed(rng):
    x = rng.uniform(size=(256, 1))
    model = MirrorRegressor(**SHORT).fit(x, 1e4 + np.sin(20 * x[:, 0]))
    assert np.mean((model.predict(GRID) - 1e4 - np.sin(20 * GRID[:, 0])) ** 2) < 0.01


def test_a_default_fit_is_judged_by_how_its_predictions_vary_between_seeds(rng):
    y = 0.8 * np.sin(6 * (x := rng.choice(GRID, 2000))[:, 0]) + 0.5 * rng.normal(size=2000)
    assert MirrorRegressor().fit(x, y).converged_
    assert not MirrorRegressor(draws=4, strata=2).fit(x, 100 * np.sin(20 * x[:, 0])).converged_


def test_one_wavy_input_is_found_among_ten(rng):
    x, new = np.split(rng.uniform(-1, 1, (900, 10)), [400])
    model = MirrorRegressor(**SHORT).fit(x, np.sin(9 * x[:, 1]) + 0.2 * rng.normal(size=400))
    assert np.std(model.predict(new) - np.sin(9 * new[:, 1])) < 0.35  # A constant has 0.72.


def test_a_users_loss_keeps_its_threshold_and_finds_its_own_centre(rng):
    x, counts = rng.choice(GRID[:2], 300), rng.poisson(6, 300)
    poisson = MirrorLoss(lambda y, g: jnp.exp(g) - y * g, lambda clip: 10 * clip)
    model = MirrorRegressor(loss=poisson, **SHORT).fit(x, counts)
    assert model.beta_ == 10 * model.clip_
    assert model.predict(x).mean() == pytest.approx(math.log(6), abs=0.2)


@pytest.mark.parametrize(
    ("loss", "rare"), [("logistic", 0), ("logistic", 1), ("exponential", 1), ("squared", 0)]
)
def test_a_rare_event_gets_its_probability(rng, loss, rare):
    x = rng.choice(GRID, 5000)
    events = rng.uniform(size=5000) < special.expit(2 * x[:, 0] - 5.5)
    model = MirrorClassifier(loss=loss, **SHORT).fit(x, events == rare)
    assert model.predict_proba(x)[:, rare].mean() == pytest.approx(events.mean(), rel=0.2)


def test_diabetes_is_within_a_tenth_of_ridge():
    x, new, y, truth = train_test_split(*load_diabetes(return_X_y=True), random_state=1)
    models = MirrorRegressor(**SHORT), make_pipeline(StandardScaler(), RidgeCV())
    ours, theirs = (np.mean((each.fit(x, y).predict(new) - truth) ** 2) for each in models)
    assert ours < 1.1 * theirs


def test_breast_cancer_is_within_a_quarter_of_logistic_regression():
    x, new, y, truth = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    wide = MirrorClassifier(width=24, **SHORT)  # Too wide for NUTS, which is slow to compile.
    models = wide, make_pipeline(StandardScaler(), LogisticRegression())
    ours, theirs = (log_loss(truth, each.fit(x, y).predict_proba(new)) for each in models)
    assert ours < 1.25 * theirs


@pytest.mark.parametrize(
    ("parts", "digits"),
    [
        ([stats.norm(0.7, 0.02)], 2),
        ([stats.norm(0.2, 0.002), stats.norm(0.5, 0.1), stats.norm(0.9, 0.01)], 15),
        ([stats.expon(0, 0.02)], 15),
    ],
    ids=["rounded", "three peaks", "at the edge"],
)
def test_a_density_keeps_its_peaks_and_its_mass(rng, parts, digits):
    x = np.concatenate([part.rvs((1000, 1), rng) for part in parts]).round(digits)
    model, line = MirrorDensity(**SHORT).fit(x), np.linspace(0, 1, 4001)
    found, truth = model.density(line[:, None]), np.mean([part.pdf(line) for part in parts], 0)
    assert found.max() == pytest.approx(truth.max(), rel=0.25)
    assert np.trapezoid(np.abs(found - truth), line) < 0.12
    assert np.trapezoid(found, line) == pytest.approx(1, rel=1e-3)
    assert model.integral_ == pytest.approx(1, abs=0.02)


def test_two_peaks_in_the_plane_are_not_taken_for_four(rng):
    x = rng.choice([[2.0, 7.0], [8.0, 3.0]], 2000) + 0.3 * rng.normal(size=(2000, 2))
    model = MirrorDensity(domain=(0, 10), **SHORT).fit(x)
    peak = 0.5 / (2 * math.pi * 0.3**2)
    found = model.density([[2, 7], [8, 3], [2, 3], [8, 7]]) / peak
    np.testing.assert_allclose(found, [1, 1, 0, 0], atol=0.2)


def test_cells_carry_the_density_loss_up_to_a_constant(rng):
    middles, _ = rows.by_cells(np.zeros((1, 2)))
    seen, g = rng.integers(len(middles), size=50), rng.uniform(size=len(middles))
    ((counts, heights),) = rows.by_cells(middles[seen])[1](np.array([50]))
    found = np.sum(counts * ((heights - g) ** 2 - heights**2))
    assert found == pytest.approx(50 * np.mean(g**2) - 2 * g[seen].sum())


def test_the_threshold_gives_the_papers_constants():
    y = GRID[:, 0] > 0.3
    model = MirrorClassifier(beta="threshold", width=1, warmup=8, draws=8).fit(GRID, y)
    assert (model.clip_, model.beta_, model.rho1_, model.rho2_) == (2, math.exp(2), 2, 1)
    with pytest.raises(UsageError, match="threshold"):
        MirrorRegressor(beta="treshold").fit(GRID, y)
