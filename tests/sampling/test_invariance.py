"""Every move leaves the exact posterior invariant: tests of the joint distribution.

Normals are drawn from the prior and rows from the model, with SciPy's laws. The normals are then an
exact posterior draw, and after any correct move they and the errors are still standard normal.
"""

import math
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import pytest
import shapes
import speed
from scipy import stats

from pacjax.compiling import compiler_options, over_chains
from pacjax.model.activations import ACTIVATIONS
from pacjax.model.observations import group_rows
from pacjax.model.priors import LAWS, GeneralPrior
from pacjax.sampling import kernels, leaps, output_layer, scales, settings
from pacjax.sampling.chains import run_chain
from pacjax.sampling.hamiltonian import Information, Point
from pacjax.sampling.kernels import GibbsKernel, State
from pacjax.sampling.potentials import Problem, make_problem
from pacjax.sampling.tuning import Schedule, Tuning
from pacjax.sampling.variates import draw_keys

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("x64")]
FALSE_ALARM = 1e-4  # Of each test.
CHAINS, WIDTH, STEPS, BETA = 3000, 3, 4, 0.5
ALL = ("inputs", "rho2", "noise")
VISITS, HMC = GibbsKernel(paths=None), GibbsKernel(sweeps=False)


def unit_weights(law, u):
    if law == "sharp":
        return u[:, :-1] * stats.halfcauchy.ppf(stats.norm.cdf(u[:, -1:]))
    quantile = {"gaussian": stats.norm, "laplace": stats.laplace, "cauchy": stats.cauchy}[law].ppf
    return np.concatenate([u[:, :1], quantile(stats.norm.cdf(u[:, 1:]))], axis=1)


class World(NamedTuple):
    """Many data sets of 8 rows on 5 points, each drawn with its own weights."""

    prior: GeneralPrior
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    output: np.ndarray
    eta: np.ndarray

    @classmethod
    def draw(cls, law, learned=(), dim=2):
        rng, prior = np.random.default_rng(0), GeneralPrior(1.5, 1.0, law, learned, spread=0.6)
        x = rng.uniform(-1, 1, (5, dim))[[0, 0, 0, 1, 1, 2, 3, 4]] / math.sqrt(dim)
        z = rng.normal(size=(CHAINS, dim + 1 + (law == "sharp"), WIDTH))
        eta = rng.normal(size=(CHAINS, prior.owners(dim).max() + 1))
        world = cls(prior, x, None, z, rng.normal(size=(CHAINS, WIDTH)), eta)
        values, noise = world.model()
        return world._replace(y=values + noise * rng.normal(size=values.shape))

    def factors(self):
        padded = np.append(self.eta, np.zeros((CHAINS, 1)), axis=1)
        return np.exp(self.prior.spread * padded[:, self.prior.owners(self.x.shape[1])])

    def model(self):
        factors = self.factors()
        hidden = 1.5 * factors[:, :-2, None] * unit_weights(self.prior.law.name, self.z)
        units = np.tanh(np.insert(self.x, 0, 1, axis=1) @ hidden)
        values = np.einsum("cpu,cu->cp", units, factors[:, -2:-1] * self.output)
        return values, factors[:, -1:] * math.sqrt(BETA / 2)

    def sampler(self, kernel, steps=STEPS):
        """Compiled once. It takes a fraction of the inverse temperature, and returns a world."""

        def problem(y):
            data = group_rows(self.x, y[:, None], np.ones(8))
            return make_problem(data, ACTIVATIONS["tanh"], self.prior, BETA)

        each = [problem(self.y[0])]
        with shapes.unchecked():  # The others have the shapes of the first.
            each += map(problem, self.y[1:])
        problems = jax.tree.map(lambda *fields: np.stack(fields), *each)
        pull = np.linspace(0.5, 3, self.z[0].size).reshape(self.z[0].shape)
        information = Information(pull, np.linspace(4, 2, self.eta.shape[1]), pull)
        tuning = Tuning(2.2, 0.0, 0.25, 5.0, information, 1.0)  # Two sweeps an iteration.
        speed.optimise(not kernel.paths)  # Paths take longer to optimise than to run.

        @partial(jax.jit, compiler_options=compiler_options())
        def run(keys, points, outputs, problems, fraction):
            def own(key, point, output, problem):
                start = State.start(point, output[:, None])._replace(tuning=tuning)
                given = problem.tempered(fraction), Schedule(0, 0)
                return run_chain(key, kernel, start, given, np.array([steps]))

            return over_chains(own, "map")(keys, points, outputs, problems)

        def moved(fraction=1.0):
            starts = draw_keys(np.random.default_rng(1), CHAINS), Point(self.z, self.eta)
            chain, draws = jax.device_get(run(*starts, self.output, problems, fraction))
            world = self._replace(z=chain.point.z, eta=chain.point.eta)
            weights = world.factors()[:, :-2, None] * unit_weights(self.prior.law.name, world.z)
            np.testing.assert_allclose(draws.hidden[:, 0], weights, rtol=1e-6, atol=1e-12)
            return world._replace(output=draws.output[:, 0, :, 0] / world.factors()[:, -2:-1])

        return moved

    def p_value(self):
        """With Bonferroni's correction."""
        values, noise = self.model()
        parts = [*self.z.swapaxes(0, 1), self.output, (self.y - values) / noise]
        tests = [stats.kstest(np.sum(p**2, axis=1), stats.chi2(p.shape[1]).cdf) for p in parts]
        tests += [stats.kstest(eta, "norm") for eta in self.eta.T]
        return len(tests) * min(test.pvalue for test in tests)


def assert_invariant(world, kernel):
    """A temperature that is off by a factor of 4 must be caught."""
    sample = world.sampler(kernel)
    moved = sample()
    assert np.mean(moved.z != world.z) > 0.7
    assert np.all(np.mean(moved.eta != world.eta, axis=0) > 0.7)
    assert moved.p_value() > FALSE_ALARM
    assert sample(0.25).p_value() < FALSE_ALARM


@pytest.mark.parametrize("kernel", [VISITS, HMC], ids=["metropolis", "hmc"])
@pytest.mark.parametrize(
    ("law", "learned"), [("gaussian", ()), *((law, ALL) for law in LAWS)], ids=["fixed", *LAWS]
)
def test_each_prior_keeps_its_law(law, learned, kernel):
    """Fixed scales only leave moves out, whatever the law."""
    assert_invariant(World.draw(law, learned), kernel)


@pytest.mark.parametrize(
    "kernel",
    [
        GibbsKernel(always=True, most_sweeps=0),
        *(GibbsKernel(False, own, tree_depth=3) for own in ("nuts", "joint")),
    ],
    ids=["mixed", "nuts", "joint"],
)
def test_the_other_kernels_keep_it_with_a_shared_rho1(kernel):
    assert_invariant(World.draw("laplace", ("rho1", "bias", "rho2", "noise")), kernel)


def test_overlapping_blocks_partial_proposals_and_single_weights_keep_it(monkeypatch):
    for module in (settings, kernels):
        monkeypatch.setattr(module, "count_blocks", lambda width: 2)
    assert_invariant(World.draw("cauchy", ("rho1",), dim=settings.MANY_ROWS), VISITS)


def test_moves_of_single_weights_need_hastings_correction(monkeypatch):
    """With it they keep the law, as the test above shows."""
    right = leaps.draw_leaps
    monkeypatch.setattr(
        leaps, "draw_leaps", lambda *own: (d := right(*own))._replace(tilt=d.tilt / 2)
    )
    assert World.draw("cauchy", dim=settings.MANY_ROWS).sampler(VISITS)().p_value() < FALSE_ALARM


def without_normaliser(problem, eta):
    return problem.learning.scatter * jax.numpy.exp(-1.2 * eta[-1]) / 2


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [(scales, "log_jacobians", lambda slopes: 0.0), (Problem, "of_scales", without_normaliser)],
    ids=["no Jacobian", "no n log sigma"],
)
def test_a_planted_error_is_caught(monkeypatch, owner, name, error):
    monkeypatch.setattr(owner, name, error)
    assert World.draw("cauchy", ALL).sampler(VISITS)().p_value() < FALSE_ALARM


def test_a_copy_of_the_output_weights_with_the_wrong_noise_is_caught(monkeypatch):
    monkeypatch.setattr(kernels, "hint", lambda output, noise: output_layer.hint(output, 4 * noise))
    assert World.draw("gaussian").sampler(HMC)().p_value() < FALSE_ALARM


@pytest.mark.parametrize("learned", [(), ALL], ids=["fixed", "learned"])
def test_chains_from_a_fresh_start_reach_the_posterior(learned):
    """At β = 2σ², so this also shows that `make_problem` has the Bayesian temperature there."""
    world, rng = World.draw("gaussian", learned), np.random.default_rng(2)
    fresh = world._replace(z=rng.normal(size=world.z.shape), eta=rng.normal(size=world.eta.shape))
    sample = fresh.sampler(VISITS, steps=32)
    assert fresh.p_value() < FALSE_ALARM < sample().p_value()
    assert sample(0.5).p_value() < FALSE_ALARM
