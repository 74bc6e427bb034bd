"""A user's class or design gets its own rate, and its risk is measured where its rows lie."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline

import pacjax
from pacjax.errors import UsageError
from pacjax.simulation import curve_claims
from pacjax.study.catalogue import experiments
from pacjax.sweep.cells import Seeds


def first_input(smoothness, dim, rng):
    return lambda x: x[:, 0] / 2


def diagonal(size, dim, rng):
    return rng.uniform(0.5, 1, (size, 1)).repeat(dim, axis=1)


def declaring(function, dim):
    def own(*arguments):
        return function(*arguments)

    own.effective_dim = dim
    return own


@pytest.mark.parametrize(
    "parts",
    [
        {"target": declaring(first_input, 1), "design": "random"},
        {"target": declaring(first_input, lambda dim: dim // 4), "design": declaring(diagonal, 1)},
    ],
)
def test_the_effective_dimension_sets_the_exponent_the_width_and_the_prior(parts):
    plan = pacjax.plan_curves(dim=32, smoothness=1, n=4000, prior="theorem", replicates=1, **parts)
    (cell,), (trial,) = plan.cells(), plan.trials(*plan.cases())
    assert (cell.labels["theory"], trial.width, trial.points) == (pytest.approx(-2 / 3), 10, 1024)
    assert (trial.scales().rho1, trial.scales().rho2) == pytest.approx(
        (10 / (6 * 33) ** 0.5, 20**-0.5)
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"target": declaring(first_input, 3), "dim": 2}, "effective_dim 3. Give .* at most the 2"),
        ({"target": declaring(first_input, "one")}, "effective_dim 'one'"),
        ({"target": declaring(first_input, 1), "dim": 7}, "A grid takes at most 6"),
        (
            {"target": first_input, "dim": 7, "design": "random", "estimator": "linear-oracle"},
            "most 6",
        ),
        ({"n": 1000, "width": 8}, "Give n or width"),
    ],
)
def test_what_cannot_be_planned_is_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        list(pacjax.plan_curves(**settings).cells())


def test_an_experiment_whose_theory_is_for_all_inputs_refuses_it(tmp_path):
    with pytest.raises(UsageError, match="cannot take the effective_dim 1"):
        pacjax.run("width", target=declaring(first_input, 1), dim=2, out=tmp_path)


def test_the_tolerance_is_that_of_the_effective_dimension():
    row = {"n": 9, "replicate": 0, "risk": 1, "theory": -2 / 3, "dim": 32, "smoothness": 1}
    rows = pd.DataFrame([row | {"arm": "main", "task": "regression", "effective_dim": 1}])
    assert [curve.tolerance for curve in pacjax.RateCurves(rows)] == [0.02]


def test_a_given_n_or_width_replaces_the_profiles_other_one():
    (own,) = experiments()["rate"].resolve("smoke", {"n": [500]})
    assert (own.n, own.width) == ([500], None)


def test_the_risk_is_measured_under_the_designs_own_law():
    """Zero's risk is the mean of x²/4: 7/48 on the design, and 4/48 on the square."""
    zero = DummyRegressor(strategy="constant", constant=0)
    trial = pacjax.Trial(first_input, 2, 1.0, 100, 4, estimator=zero, design=diagonal)
    result = trial.run(Seeds(0, b""))
    assert (result["risk"], "risk_linear" in result) == (pytest.approx(7 / 48, rel=0.03), False)


class Starved(DummyRegressor):
    converged_ = False


@pytest.mark.parametrize("model", [Starved(), make_pipeline(Starved())])
def test_a_regressor_that_did_not_converge_is_stored_so_and_under_no_prior(model, tmp_path, no_png):
    asked = {"smoothness": 1, "n": [100, 300], "replicates": 2, "arms": "main"}
    found = pacjax.run("rate", estimator=model, out=tmp_path, jobs=1, **asked)
    cells = pd.read_csv(tmp_path / "rate/cells.csv")
    assert not cells["converged"].any()
    assert cells[["prior", "width"]].isna().all(axis=None)
    assert set(found.claims["verdict"]) == {"inconclusive"}


@pytest.mark.parametrize(("yours", "verdict"), [("target", "contradicted"), ("", "consistent")])
def test_no_logarithm_is_lent_to_a_users_claim(yours, verdict):
    n = np.repeat([2e3, 16e3, 13e4], 5)
    risks = n ** (-2 / 3) * np.random.default_rng(0).lognormal(0, 0.01, len(n))
    rows = {"n": n, "replicate": np.arange(len(n)) % 5, "risk": risks, "theory": -0.8, "dim": 1}
    rows |= {"smoothness": 1, "arm": "main", "task": "regression", "yours": yours}
    (curve,) = pacjax.RateCurves(pd.DataFrame(rows).assign(noise=1.0, beta=4.0))
    assert curve_claims.steep_enough(curve).verdict == verdict
