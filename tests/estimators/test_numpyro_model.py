"""The NumPyro model has our sampler's posterior."""

import jax
import numpy as np
import pytest
import speed
from numpyro.infer import NUTS, Predictive, log_likelihood
from numpyro.infer.util import log_density
from scipy import stats

from pacjax import GeneralPrior, numpyro_model
from pacjax.errors import UsageError
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import group_rows
from pacjax.model.priors import LAWS
from pacjax.sampling.diagnostics import effective_draws
from pacjax.sampling.potentials import joint_potential, make_problem
from pacjax.sampling.settings import Sampler

pytestmark = pytest.mark.usefixtures("x64")
TANH, RNG = ACTIVATIONS["tanh"], np.random.default_rng(0)
X = RNG.uniform(-1, 1, (5, 2))[[0, 0, 1, 1, 1, 2, 3, 4]]
Y, WEIGHTS = np.sin(2 * X) + 0.4 * RNG.normal(size=X.shape), RNG.uniform(0.5, 2, 8)


@pytest.mark.slow
@pytest.mark.parametrize("learned", [(), ("inputs", "rho2", "noise")], ids=["fixed", "learned"])
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.unoptimised
def test_its_density_on_the_rows_is_our_potential_on_the_groups(law, learned):
    prior, rng = GeneralPrior(1.3, 0.6, law, learned, 0.5), np.random.default_rng(1)
    problem, offsets = make_problem(group_rows(X, Y, WEIGHTS), TANH, prior, 0.7), []
    model = {"width": 3, "prior": prior, "beta": 0.7, "sample_weight": WEIGHTS}
    for _ in range(3):
        z, output, eta = (
            rng.normal(size=s) for s in [(problem.rows, 3), (3, 2), 5 * bool(learned)]
        )
        theirs = log_density(
            numpyro_model, (X, Y), model, {"hidden": z, "output": output, "eta": eta}
        )
        ours = joint_potential(np.vstack([z, output.T]), problem.at(eta))
        offsets.append(theirs[0] + ours + problem.of_scales(eta) + eta @ eta / 2)
    np.testing.assert_allclose(offsets, offsets[0], rtol=1e-10)


@pytest.mark.slow
def test_numpyros_nuts_agrees_with_our_sampler():
    """Up to 19 two-sided comparisons, with false alarms of 1e-4 in all."""
    prior, kernel = GeneralPrior(1.3, 0.6, "laplace", ("rho1", "rho2", "noise"), 0.7), "mixed"
    model = {"width": 3, "prior": prior, "beta": 0.7, "sample_weight": WEIGHTS}
    sites = speed.numpyro_draws(NUTS(numpyro_model), 500, 8000, X, Y[:, 0], **model)
    data, sampler = group_rows(X, Y[:, :1], WEIGHTS), Sampler(kernel, 2, 100, 2000, tree_depth=3)
    posterior, _ = fit_gibbs(np.random.default_rng(0), data, 3, TANH, prior, 0.7, sampler)

    def summary(f, scales):
        series = np.concatenate([f, f**2, np.log(scales)[..., : len(prior.learned)]], axis=2)
        return series.mean(axis=(0, 1)), series.std(axis=(0, 1)) / effective_draws(series) ** 0.5

    ours = summary(posterior.functions(X)[..., 0], posterior.scales[..., -3:])
    theirs = summary(sites["f"], np.stack([sites["rho1"][..., 1], sites["rho2"], sites["beta"]], 2))
    error = np.hypot(ours[1], theirs[1])
    assert error.max() < 0.03
    assert np.max(np.abs(ours[0] - theirs[0]) / error) < stats.norm.isf(1e-4 / 38)


@pytest.mark.slow
@pytest.mark.unoptimised
def test_a_scale_left_at_none_is_learned_and_y_can_be_drawn():
    drawn = Predictive(numpyro_model, num_samples=4)(jax.random.key(0), X, width=3, rho2=0.5)
    assert (drawn["y"].shape, drawn["eta"].shape) == ((4, 8), (4, 2))
    assert np.all(drawn["rho2"] == 0.5)
    assert np.ptp(drawn["beta"]) > 0 < np.ptp(drawn["rho1"])


@pytest.mark.slow
@pytest.mark.unoptimised
def test_a_traced_scale_is_taken_and_a_row_of_weight_zero_is_not():
    sites = {"hidden": np.ones((3, 2)), "output": np.ones((2, 2))}

    def density(rho1, rows, weights=None):
        model = {"width": 2, "rho1": rho1, "rho2": 1, "beta": 1, "sample_weight": weights}
        return log_density(numpyro_model, (X[:rows], Y[:rows]), model, sites)[0]

    masked = jax.jit(lambda rho1: density(rho1, 8, np.arange(8) < 7))(0.5)
    assert masked == pytest.approx(density(0.5, 7))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": Y[:3]}, "y has shape"),
        ({"prior": "cauchi"}, "'cauchy'"),
        ({"beta": -1}, "beta must be"),
        ({"y": Y * np.nan}, "NaN"),
        ({"sample_weight": -WEIGHTS}, "negative"),
    ],
)
def test_a_bad_call_is_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        numpyro_model(**{"x": X, "y": Y, "width": 3} | changes)


@pytest.mark.slow
@pytest.mark.unoptimised
@pytest.mark.filterwarnings("error")
def test_held_out_rows_are_scored_at_their_own_points_in_single_precision():
    given = {"width": 2, "rho1": 1.0, "rho2": 1.0, "beta": 0.5}
    with jax.enable_x64(False):
        draws = Predictive(numpyro_model, num_samples=3)(jax.random.key(0), X, **given)
        del draws["y"]
        logs = log_likelihood(numpyro_model, draws, -X[:5], Y[:5, 0], **given)["y"]
    means = np.tanh(np.insert(-X[:5], 0, 1, axis=1) @ np.array(draws["w1"])) @ np.array(draws["w2"])
    np.testing.assert_allclose(logs, stats.norm.logpdf(Y[:5, 0], means[..., 0], 0.5), 1e-4)
