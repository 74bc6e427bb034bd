"""The laws against SciPy's, and which scales a prior learns."""

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from pacjax import GeneralPrior, Law
from pacjax.errors import UsageError
from pacjax.estimators.erm import fit_erm
from pacjax.estimators.gibbs import fit_gibbs, fit_random_features
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import Observations
from pacjax.model.priors import LAWS
from pacjax.sampling.annealing import bracket_network
from pacjax.theory.bounds import Measure, Setup

pytestmark = pytest.mark.usefixtures("x64")
U = np.linspace(0.05, 9, 40)  # At 9, Φ(u) rounds to 1.


@pytest.mark.parametrize(("name", "law"), [("laplace", stats.laplace), ("cauchy", stats.cauchy)])
def test_a_stretch_is_the_quantile_map_far_into_both_tails(name, law):
    both, sizes = np.append(-U, U), law.isf(stats.norm.sf(U))
    bias, weight = LAWS[name].weights(np.stack([both, both]))
    np.testing.assert_array_equal(bias, both)
    np.testing.assert_allclose(weight, np.append(-sizes, sizes), rtol=1e-9)
    np.testing.assert_allclose(LAWS[name].unstretch(weight), both, rtol=1e-9)


def test_sharp_units_share_one_half_cauchy_factor():
    u = np.linspace(-4, 4, 9)
    weights = LAWS["sharp"].weights(np.stack([2 + 0 * u, -1 + 0 * u, u]))
    np.testing.assert_allclose(weights, np.outer([2, -1], stats.halfcauchy.ppf(stats.norm.cdf(u))))


@pytest.mark.parametrize(
    ("learned", "owners"),
    [
        ((), [-1, -1, -1, -1, -1]),
        ("rho1", [0, 0, 0, -1, -1]),
        (("noise", "bias"), [0, -1, -1, -1, 1]),
        (("rho1", "bias", "rho2"), [1, 0, 0, 2, -1]),
        (("rho1", "inputs", "rho2", "noise"), [0, 1, 2, 3, 4]),
    ],
)
def test_each_learned_scale_has_its_own_normal(learned, owners):
    assert GeneralPrior(1, 1, learned=learned).owners(2).tolist() == owners


def test_a_scale_that_is_given_is_not_learned():
    prior = GeneralPrior(1, 1, "cauchy", ["inputs", "rho2"]).fixing(0.5, None)
    assert prior == GeneralPrior(0.5, 1, "cauchy", ["rho2"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"law": "cauchi"}, "'cauchy'"),
        ({"learned": "rho"}, "Did you mean"),
        ({"spread": 0}, "spread"),
    ],
)
def test_a_bad_prior_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        GeneralPrior(1, 1, **given)


def test_code_for_the_papers_prior_refuses_another_and_a_fit_refuses_a_wrong_inverse():
    rng, data = np.random.default_rng(0), Observations(np.ones((1, 1)), np.ones(1), np.ones((1, 1)))
    model = 2, ACTIVATIONS["tanh"], GeneralPrior(1, 1, Law("sinh", jnp.sinh), "rho1")
    for call in (
        lambda: bracket_network(rng, [[1.0, 0.5]], [1.0], [1.0], *model),
        lambda: fit_random_features(rng, data, *model, 1.0),
        lambda: fit_erm(rng, data, *model, 1.0),
        lambda: Setup("tanh", Measure.on_points(np.ones((1, 2))), 2, model[2], 10, 1.0),
    ):
        with pytest.raises(UsageError, match="only the paper's prior"):
            call()
    with pytest.raises(UsageError, match="unstretch does not undo"):
        fit_gibbs(rng, data, *model, 1.0)
