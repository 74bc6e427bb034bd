"""The deep sampler is right: against the collapsed one, by calibration, and against NumPyro.

Each check gives its largest z-score. It must pass, and must fail once the sampler is wrong.
"""

import functools

import jax
import numpy as np
import pytest
import speed
from numpyro.infer import NUTS
from numpyro.infer.util import log_density
from scipy import special, stats

from pacjax import GibbsRegressor, numpyro_model
from pacjax.compiling import compiled
from pacjax.estimators.deep_gibbs import DeepPosterior, fit_deep, in_blocks, prior_scales
from pacjax.model import deep
from pacjax.model.activations import ACTIVATIONS
from pacjax.sampling import deep_chains, deep_potentials, hamiltonian, kronecker
from pacjax.sampling.deep_chains import DeepDraws, Length
from pacjax.sampling.deep_potentials import DeepProblem, Rows
from pacjax.sampling.diagnostics import effective_draws
from pacjax.sampling.hamiltonian import Point

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
Z_LIMIT = stats.norm.isf(1e-4 / 40)  # Up to 20 two-sided comparisons: false alarms 1e-4 a check.
RNG = np.random.default_rng(0)
X, NEW, WEIGHTS = RNG.normal(size=(8, 2)), RNG.normal(size=(2, 2)), RNG.uniform(0.5, 2, 8)
Y = np.sin(2 * X[:, 0]) + 0.3 * RNG.normal(size=8)
WIDTHS, TANH = (3, 2), (ACTIVATIONS["tanh"],)
NET, MEDIANS = deep.model((2, *WIDTHS), TANH, (None, None, None))


def rows_of(y):
    return Rows(X, y, np.sqrt(WEIGHTS), np.ones(len(X)))


def values(w, eta, x):
    """f and σ at x, for draws by chain."""
    return DeepPosterior(NET, [MEDIANS] * len(w), DeepDraws(w, eta, None, None)).evaluate(x)


def gap(ours, theirs):
    """Between the means of draws by chain, draw and quantity. Bad mixing is no excuse for ours."""
    shares = 1 / np.maximum(effective_draws(ours), 100) + 1 / effective_draws(theirs)
    error = theirs.std(axis=(0, 1)) * np.sqrt(shares)
    return np.abs((ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1))) / error).max()


def against_the_collapsed_sampler():
    def draws(width, **run):
        model = GibbsRegressor(width, rho1=1.5, rho2=0.8, beta=0.3, chains=2, draws=800, **run)
        f = model.fit(X, Y, WEIGHTS).sample_functions(np.r_[NEW, X[:2]])
        sizes = np.mean(model.weights_[0][..., 1:2, :] ** 2, axis=3)  # Units seldom trade places.
        return np.concatenate([f, f**2, sizes], axis=2)

    return gap(draws((3,), warmup=100), draws(3, kernel="units"))


def summaries(w, eta, y):
    centres, sigmas = values(w, eta, np.r_[X, NEW])
    misfit = np.mean(((y - centres[..., :8]) / sigmas[..., :8]) ** 2, axis=2, keepdims=True)
    sizes = np.stack([np.mean(w**2, axis=2), np.mean(eta**2, axis=2)], axis=2)
    return np.concatenate([centres[..., 8:], sigmas[..., 8:], misfit, sizes, eta[..., :4]], axis=2)


def calibration(data_sets=50):
    """The rank of the truth among the draws is uniform, if the data came from the prior."""
    rng, ranks = np.random.default_rng(1), []
    for _ in range(data_sets):
        eta = rng.normal(size=(1, sum(NET.counts)))
        w = prior_scales(NET, MEDIANS, eta) * rng.normal(size=NET.weights)
        (centres,), (sigmas,) = values(w[None], eta[None], X)[:, 0]
        y = centres + sigmas / np.sqrt(WEIGHTS) * rng.standard_t(
            deep.freedom(NET, MEDIANS, eta), len(X)
        )
        draws = fit_deep(rng, rows_of(y), NET, [MEDIANS], Length(1, 40, 76, stride=4)).draws
        below = summaries(*draws[:2], y) < summaries(w[None], eta[None], y)
        ranks.append((below.sum(axis=(0, 1)) + rng.uniform(size=below.shape[2])) / 20)
    return stats.norm.isf(stats.kstest(ranks, "uniform").pvalue.min() / 2)


@functools.cache
def numpyros_draws():
    kernel = NUTS(numpyro_model, target_accept_prob=0.9)
    return speed.numpyro_draws(kernel, 300, 1000, X, Y, width=WIDTHS, sample_weight=WEIGHTS)


def against_numpyro(draws=1000):
    ours = fit_deep(np.random.default_rng(2), rows_of(Y), NET, [MEDIANS], Length(1, 100, draws))
    theirs = numpyros_draws()
    pairs = (ours.draws.w, ours.draws.eta), (theirs["w"], theirs["eta"])
    return gap(*(np.arcsinh(summaries(*pair, Y)) for pair in pairs))


def counts_the_potential_twice(landscape, path, steps):
    """It is the potential's change over this piece of the path that is counted again."""
    before = landscape.energy(path.coordinates)[0]
    path, found = hamiltonian.leapfrog(landscape, path, steps)
    change = landscape.energy(path.coordinates)[0] - before
    path = path._replace(rise=path.rise + change)
    return path, found._replace(chance=hamiltonian.acceptance(path.rise))


def draws_momenta_too_large(factors, right=kronecker.inverse_and_root):
    inverse, root = right(factors)
    return inverse, jax.tree.map(lambda each: 1.15 * each, root)


def plant(monkeypatch, owner, name, error):
    """What was compiled before would not see it."""
    monkeypatch.setattr(owner, name, error)
    monkeypatch.setattr(deep_chains, "_fly", compiled()(deep_chains._fly.__wrapped__))


@pytest.mark.slow
def test_the_sampler_is_right_and_a_wrong_acceptance_is_caught(monkeypatch):
    checks = against_the_collapsed_sampler, calibration, against_numpyro
    assert max(check() for check in checks) < Z_LIMIT
    with monkeypatch.context() as patch:  # The moves that precise data get.
        patch.setattr(deep_chains, "_NOISY", np.inf)
        assert against_numpyro() < Z_LIMIT
    with monkeypatch.context() as patch:
        plant(patch, deep_chains, "leapfrog", counts_the_potential_twice)
        assert against_numpyro(200) > Z_LIMIT
    with monkeypatch.context() as patch:
        patch.setattr(kronecker, "inverse_and_root", draws_momenta_too_large)
        assert against_the_collapsed_sampler() > Z_LIMIT
    # A wrong sign ruins most runs but not all, so it suits the check that makes many.
    right = hamiltonian.acceptance
    plant(monkeypatch, hamiltonian, "acceptance", lambda rise: right(-rise))
    assert calibration(20) > Z_LIMIT


@pytest.mark.slow
@pytest.mark.unoptimised
def test_the_energy_is_numpyros_in_any_blocks(x64, monkeypatch):
    monkeypatch.setattr("pacjax.estimators.deep_gibbs._BLOCK", 3)
    blocks, used = in_blocks(rows_of(Y), float, room=len(Y))
    problem, offsets = DeepProblem(NET, MEDIANS, jax.device_put(blocks), used), []
    model = {"width": WIDTHS, "sample_weight": WEIGHTS}

    @jax.jit
    def offset(z, eta):
        theirs, _ = log_density(numpyro_model, (X, Y), model, {"weights": z, "eta": eta})
        ours = deep_potentials.deep_misfit(Point(z, eta), problem)[0]
        return theirs + ours + (z @ z + eta @ eta) / 2

    for rng in np.random.default_rng(3).spawn(3):
        offsets.append(offset(rng.normal(size=NET.weights), rng.normal(size=sum(NET.counts))))
    np.testing.assert_allclose(offsets, offsets[0], atol=1e-4)


def test_momenta_are_drawn_from_the_mass_that_moves_them():
    """The covariance of a momentum, times the map to its velocity, is the identity."""
    size, rng = NET.weights + sum(NET.counts), np.random.default_rng(0)
    factors = kronecker.blend(NET, kronecker.identity(NET, 1), rng.normal(size=(1, 3, size)), 0.1)
    pair = kronecker.inverse_and_root(factors)
    inverse, root = (kronecker.times(NET, each, np.eye(size)).T for each in pair)
    assert np.abs(inverse - np.eye(size)).max() > 0.1
    np.testing.assert_allclose(root @ root.T @ inverse, np.eye(size), atol=1e-10)


def test_students_constant():
    freedom = np.array([1.0, 6.0, 40.0, 1e4])
    exact = special.gammaln((freedom + 1) / 2) - special.gammaln(freedom / 2)
    found = deep_potentials.student_constant(freedom)
    np.testing.assert_allclose(found, exact - np.log(freedom / 2) / 2, atol=2e-6)


@pytest.mark.parametrize("blocks", [1, 7, 100])
def test_the_warm_up_keeps_to_its_work_and_ends_on_all_the_rows(blocks):
    stages = list(deep_chains._stages(Length(1, 40, 40), blocks))
    assert sum(used * steps for _, used, steps in stages) == pytest.approx(
        40 * 64 * blocks, rel=0.07
    )
    assert (stages[0][1], stages[-1][1]) == (1, blocks)
