"""What `adaptive`, `spiky`, `sparse` and `langevin` rest on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pywt
from scipy import stats

from pacjax import Trial, load
from pacjax.estimators.gibbs import Posterior
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import Observations
from pacjax.sampling.potentials import rank_covariates
from pacjax.study.catalogue import find
from pacjax.study.plans import make_plan
from pacjax.sweep.cells import Seeds
from pacjax_experiments import langevin, sparse
from pacjax_experiments.sparse.targets import SHAPES
from pacjax_experiments.spiky import signals

SEEDS = Seeds.of(0, "", {})


def planned(name, tmp_path, **overrides):
    cells = make_plan(*find([name]), "smoke", 0, overrides, tmp_path).cells
    return [(cell.labels, Trial.from_settings(cell.settings)) for cell in cells]


def test_the_adaptive_aggregate_is_the_same_estimator_at_every_order(tmp_path):
    models = {}
    for labels, trial in planned("adaptive", tmp_path, smoothness=[0.75, 3], n=10**5):
        if trial.estimator.is_default:
            models.setdefault(labels["arm"], set()).add((trial.width, trial.general_prior()))
    assert (len(models["main"]), len(models["aggregate, told r"])) == (1, 2)


@pytest.mark.parametrize("name", ["adaptive", "spiky", "sparse"])
def test_every_method_meets_the_same_data(tmp_path, name):
    seen = {}
    for _, trial in planned(name, tmp_path):
        means = trial.observe(SEEDS, trial.truth(SEEDS)).means
        seen.setdefault((trial.dim, trial.n, trial.replicate), []).append(means.tobytes())
    assert {len(set(each)) for each in seen.values()} == {1}
    assert max(map(len, seen.values())) > 1


@pytest.mark.parametrize("name", signals.SIGNALS)
def test_the_signals_are_those_of_pywavelets(name):
    values = getattr(signals, name.lower())(np.arange(1, 1025) / 1024)
    np.testing.assert_allclose(values, pywt.data.demo_signal(name, 1024), atol=1e-12)


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_has_variance_one_and_ignores_its_idle_inputs(name):
    x = stats.qmc.Sobol(8, seed=0).random(2**14)
    target = SHAPES[name].draw(1.0, 8, np.random.default_rng(0)).function
    assert np.mean(target(x) ** 2) == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(target(x * np.isin(range(8), target.active)), target(x))
    assert len(target.active) == (8 if name == "dense" else 3)


def test_the_ranking_puts_the_active_inputs_first():
    rng = np.random.default_rng(0)
    x, target = rng.uniform(size=(300, 100)), SHAPES["additive"].draw(1.0, 100, rng).function
    ranked = rank_covariates(Observations(x, np.ones(300), target(x)[:, None]))
    assert set(ranked[:3]) == set(target.active)


@pytest.mark.parametrize(
    ("prior", "law"), [("cauchy", stats.cauchy(0, 0.1)), ("learned", stats.norm())]
)
@pytest.mark.parametrize("dim", [10, 300])
@pytest.mark.slow
def test_the_sum_of_a_units_weights_has_one_law_at_any_dim(x64, prior, law, dim):
    """False-alarm rate 1e-3 for each."""
    own = Trial(SHAPES["additive"], dim, 1.0, 50, 4, prior=prior).general_prior()
    weights = own.rho1 * own.unit_law.weights(np.random.default_rng(0).normal(size=(dim + 1, 2000)))
    assert stats.kstest(np.sum(weights[1:], axis=0), law.cdf).pvalue > 1e-3


def test_the_gradient_is_the_slope_of_the_aggregate():
    rng = np.random.default_rng(0)
    output, x = rng.normal(size=(2, 3, 5, 1)), rng.normal(size=(4, 2))
    posterior = Posterior(rng.normal(size=(2, 3, 3, 5)), 0 * output, output, ACTIVATIONS["tanh"])
    slopes = [
        (posterior.mean(x + step) - posterior.mean(x - step)) / 2e-6 for step in 1e-6 * np.eye(2)
    ]
    np.testing.assert_allclose(posterior.gradient(x), np.stack(slopes, axis=1), atol=1e-7)


@pytest.mark.parametrize(
    ("distances", "seconds", "arrived"), [([3, 0.05, 0.2], 2, True), ([3, 1, 0.2], 4, False)]
)
def test_a_sampler_is_charged_until_it_arrives(distances, seconds, arrived):
    path = {"distance": distances, "seconds": [1, 2, 4], "gradients": 1, "converged": True}
    found = langevin.arrival(pd.DataFrame(path))
    assert (found["seconds"], found["arrived"]) == (seconds, arrived)


@pytest.mark.parametrize(
    ("seconds", "late", "verdict"),
    [
        (9.0, "theirs", "consistent"),
        (9.0, "ours", "inconclusive"),
        (0.1, "theirs", "inconclusive"),
        (0.1, "ours", "contradicted"),
    ],
)
def test_a_run_that_never_arrives_wins_no_race(seconds, late, verdict):
    rows = pd.DataFrame({"n": 8, "replicate": range(4), "converged": True, "method": "ula"})
    ours = rows.assign(seconds=[1, 1.1, 0.9, 1], arrived=late != "ours")
    theirs = rows.assign(seconds=seconds, arrived=late != "theirs")
    assert langevin.race_claim(theirs, ours, "").verdict == verdict


@pytest.mark.parametrize(
    ("risk", "verdict"),
    [
        (lambda d: np.log(d) / 99, "consistent"),
        (lambda d: d**0.5 / 99, "contradicted"),
        (lambda d: 1, "contradicted"),
    ],
    ids=["logarithm", "root", "useless"],
)
def test_only_a_low_risk_of_slow_growth_passes(risk, verdict):
    rows = pd.DataFrame({"dim": np.repeat([10, 100, 1000], 3), "replicate": [0, 1, 2] * 3})
    rows = rows.assign(risk=risk(rows["dim"]) * np.linspace(0.99, 1.01, 9), converged=True)
    assert sparse.growth_claim("", rows, "statement").verdict == verdict


@pytest.mark.slow
def test_spikys_legends_give_each_slope_in_its_curves_colour():
    results = load("spiky", Path(__file__).parents[2] / "results")
    for panel in results.figures["risks"].axes:
        legend = panel.get_legend()
        drawn = {bars[0].get_color(): bars[0].get_xydata() for bars in panel.containers}
        assert len(legend.get_texts()) == len(drawn)
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
            slope = np.polyfit(*np.log(drawn[handle.get_color()].astype(float)).T, 1)[0]
            assert text.get_text().startswith(rf"${slope:.3f}{{\pm}}")
