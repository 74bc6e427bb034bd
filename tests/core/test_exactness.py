"""The core samples the Gibbs posterior. Each check must also catch a planted error."""

import functools

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import speed
from numpyro.infer import NUTS
from numpyro.infer.util import log_density
from scipy import stats

from pacjax import core, numpyro_model
from pacjax.sampling.diagnostics import effective_draws

pytestmark = pytest.mark.slow
FALSE_ALARM = 1e-4  # Of each test.
Z_LIMIT = stats.norm.isf(FALSE_ALARM / 24)  # Up to 12 two-sided comparisons.
RNG = np.random.default_rng(0)
X, NEW, COUNTS = RNG.normal(size=(8, 2)), RNG.normal(size=(3, 2)), RNG.uniform(0.5, 2, 8)
Y = np.sin(2 * X[:, 0]) + 0.3 * RNG.normal(size=8)
SCALES = {"rho1": 1.2, "rho2": 0.8}
WIDTHS = pytest.mark.parametrize("width", [3, (3, 2)], ids=["shallow", "deep"])


def posterior_of(width, y=Y, beta=0.5):
    return core.GibbsPosterior(X, y, width, **SCALES, beta=beta, counts=COUNTS)


@WIDTHS
@pytest.mark.unoptimised
def test_the_density_is_numpyros(x64, width):
    posterior, offsets = posterior_of(width), []
    model = {"width": width, **SCALES, "beta": 0.5, "sample_weight": COUNTS}
    for key in jax.random.split(jax.random.key(0), 3):
        weights = posterior.prior_draw(key)
        *hidden, output = (w / s for w, s in zip(weights, posterior.scales, strict=True))
        flat = [part.ravel() for own in hidden for part in (own[1:].T, own[0])]
        sites = {"hidden": hidden[0], "output": output[:, None]}
        sites["weights"] = jnp.concatenate([*flat, output])
        theirs = log_density(numpyro_model, (X, Y), model, sites)[0]
        offsets.append(theirs - posterior.log_density(weights))
    np.testing.assert_allclose(offsets, offsets[0], rtol=1e-10)


@pytest.mark.unoptimised
@pytest.mark.parametrize(
    ("kernel", "width"),
    [(core.unit_sweep, 3), (core.hmc, 3), (core.unit_sweep, (3, 2)), (core.hmc, (3, 2))],
)
def test_a_step_keeps_the_joint_law_of_weights_and_data(kernel, width):
    """In float32. A temperature that is off by a factor of 4 must be caught."""

    @jax.jit
    def moved(keys, beta):
        def one(key):
            first, second, *later = jax.random.split(key, 6)
            start = posterior_of(width).prior_draw(first)
            noise = jax.random.normal(second, (8,))
            y = core.network(start, X) + noise * np.sqrt(0.25 / COUNTS)
            posterior = posterior_of(width, y, beta)
            init, step = kernel(posterior)
            end = jax.lax.scan(lambda s, k: step(k, s), init(start), jnp.stack(later))[0].position
            normals = [w / s for w, s in zip(end, posterior.scales, strict=True)]
            errors = (y - core.network(end, X)) / np.sqrt(0.25 / COUNTS)
            return [own.ravel() for own in (*normals, errors)], end[0] != start[0]

        return jax.lax.map(one, keys)

    def p_value(beta):
        parts, changed = jax.device_get(moved(jax.random.split(jax.random.key(0), 1500), beta))
        assert changed.mean() > 0.5
        tests = [stats.kstest(np.sum(p**2, axis=1), stats.chi2(p.shape[1]).cdf) for p in parts]
        return len(tests) * min(test.pvalue for test in tests)

    assert p_value(2.0) < FALSE_ALARM < p_value(0.5)


@functools.cache
def numpyros_functions(width):
    model = {"width": width, **SCALES, "beta": 0.5, "sample_weight": np.r_[COUNTS, 0, 0, 0]}
    data, kernel = (np.r_[X, NEW], np.r_[Y, 0, 0, 0]), NUTS(numpyro_model, target_accept_prob=0.9)
    return speed.numpyro_draws(kernel, 300, 3000, *data, **model)["f"][..., 5:].astype(float)


def gap(ours, theirs):
    ours, theirs = (np.concatenate([f, f**2], axis=2) for f in (ours, theirs))
    error = np.sqrt(sum(f.var(axis=(0, 1)) / effective_draws(f) for f in (ours, theirs)))
    return np.abs((ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1))) / error).max()


def blackjax_hmc(posterior):
    masses = jnp.ones(sum(scale.size for scale in posterior.scales))
    return blackjax.hmc(posterior.log_density, 0.1, masses, 20)


@pytest.mark.unoptimised
@pytest.mark.parametrize(
    ("kernel", "width"), [(None, 3), (core.nuts, 3), (blackjax_hmc, 3), (None, (3, 2))]
)
def test_the_draws_agree_with_numpyros(kernel, width):
    """A temperature that is off by a factor of 2 must be caught."""
    points, theirs = np.r_[X[5:], NEW], numpyros_functions(width)

    @jax.jit
    def sample(beta):
        draws = core.sample(jax.random.key(0), posterior_of(width, beta=beta), 3000, 200, kernel)
        return draws.functions(points)[None], draws.predict(points), draws.info

    functions, mean, info = jax.device_get(sample(0.5))
    assert gap(functions, theirs) < Z_LIMIT < gap(np.asarray(sample(1.0)[0]), theirs)
    errors = functions.std(axis=1)[0] / np.sqrt(effective_draws(functions))
    assert np.all(np.abs(mean - functions.mean(axis=1)[0]) < Z_LIMIT * errors)
    assert 0.1 < info.acceptance < 1
    assert not (info.lost_precision or info.bad_input)


@pytest.mark.unoptimised
def test_the_default_agrees_with_numpyro_where_it_takes_paths():
    """A temperature that is off by a factor of 2 must be caught."""
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (100, 4))
    y, model = np.tanh(x.sum(axis=1)) + 0.2 * rng.normal(size=100), {"width": 4, **SCALES}
    theirs = speed.numpyro_draws(NUTS(numpyro_model), 300, 1000, x, y, **model, beta=0.08)["f"]

    def gap_at(beta):
        draws = core.sample(jax.random.key(0), core.GibbsPosterior(x, y, **model, beta=beta), 1000)
        assert draws.info.gradients > 0
        pair = np.asarray(draws.functions(x))[None], theirs
        misfits = [np.mean((f - y) ** 2, axis=2, keepdims=True) for f in pair]
        return gap(*(np.dstack([f[..., :5], own]) for f, own in zip(pair, misfits, strict=True)))

    assert gap_at(0.08) < Z_LIMIT < gap_at(0.16)


@pytest.mark.unoptimised
def test_optax_finds_a_mode_of_the_density():
    posterior, adam = posterior_of(3), optax.adam(optax.cosine_decay_schedule(0.1, 2000))
    slope = jax.grad(lambda weights: -posterior.log_density(weights))

    def step(carry, _):
        updates, state = adam.update(slope(carry[0]), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    start = posterior.prior_draw(jax.random.key(0))
    (mode, _), _ = jax.lax.scan(step, (start, adam.init(start)), length=2000)
    assert optax.tree.norm(slope(mode)) < 1e-3 < 1 < optax.tree.norm(slope(start))
