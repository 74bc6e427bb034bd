"""The core under the caller's jit, vmap, scan and precision, and what it refuses."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pacjax import core
from pacjax.errors import UsageError
from pacjax.sampling.diagnostics import worst_rhat
from pacjax.simulation.trial import Trial

pytestmark = pytest.mark.unoptimised
RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(-1, 1, (400, 6)), RNG.uniform(-1, 1, (8, 6))
NOISE, KEYS = RNG.normal(size=400), jax.random.split(jax.random.key(0), 4)
MODEL = {"width": 24, "rho1": 1.0, "rho2": 0.1, "beta": 0.1}
RIDGE = np.tanh(2 * X.sum(axis=1)) + 0.2 * NOISE


def fit(key, y=RIDGE, x=X, **changes):
    return core.sample(key, core.GibbsPosterior(x, y, **MODEL | changes))


@pytest.mark.slow
def test_a_vmapped_or_scanned_call_gives_what_a_loop_gives():
    """The chains take paths, which would magnify any difference in rounding."""
    given = KEYS, RIDGE * jnp.arange(1, 5)[:, None], jnp.arange(1, 5) / 10, jnp.arange(2, 6) / 4

    def one(key, y, beta, rho1):
        return fit(key, y, beta=beta, rho1=rho1)

    loop = jax.tree.map(lambda *own: np.stack(own), *map(one, *given))
    assert loop.info.gradients.min() > 0
    together = jax.jit(jax.vmap(one))(*given)
    scanned = jax.lax.scan(lambda _, own: (None, one(*own)), None, given)[1]
    for other in (together, scanned):
        jax.tree.map(lambda *pair: np.testing.assert_allclose(*pair, 1e-5, 1e-6), other, loop)
    assert together.functions(NEW).shape == (4, 200, 8)
    assert together.predict(NEW).dtype == "float32"
    first = jax.tree.map(lambda leaf: leaf[0], loop)
    np.testing.assert_allclose(together.predict(NEW)[0], first.predict(NEW), atol=1e-5)


@pytest.mark.slow
def test_paths_are_added_where_a_few_units_are_pinned_among_idle_ones_and_only_there():
    assert fit(KEYS[0], 0.2 * NOISE, beta=10.0).info.gradients == 0
    chains = [fit(key) for key in KEYS]
    assert all(chain.info.gradients > 0 for chain in chains)
    assert worst_rhat(np.stack([chain.functions(NEW) for chain in chains])) < 1.05


@pytest.mark.slow
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["x", "y", "counts"])
def test_data_that_are_not_finite_give_nan_and_a_flag(name, value):
    spoilt = {"x": X, "y": RIDGE, "counts": np.ones(400)}[name].copy()
    spoilt.flat[7] = value
    draws = fit(KEYS[0], **{name: spoilt})
    assert (draws.info.bad_input, draws.info.lost_precision) == (True, False)
    assert np.isnan(draws.predict(NEW)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rho1", "rho2", "beta", "counts"])
def test_a_negative_leaf_that_could_not_be_refused_gives_nan_and_a_flag(name):
    posterior = core.GibbsPosterior(X, RIDGE, **MODEL)
    setattr(posterior, name, -getattr(posterior, name))
    draws = core.sample(KEYS[0], posterior)
    assert draws.info.bad_input
    assert np.isnan(draws.functions(NEW)).all()


@pytest.mark.slow
def test_what_float32_cannot_resolve_gives_nan_and_a_flag_and_float64_resolves_it():
    x = np.linspace(-1, 1, 64)
    y, model = np.sin(2 * x), {"width": 12, "rho1": 2.0, "rho2": 0.3, "beta": 1.0}

    def sample(count):
        posterior = core.GibbsPosterior(x, y, **model, counts=np.full(64, count))
        return core.sample(KEYS[0], posterior)

    assert np.abs(sample(1e2).predict(x) - y).max() < 0.05
    lost = sample(1e8)
    assert (lost.info.lost_precision, lost.info.bad_input) == (True, False)
    assert np.isnan(lost.predict(x)).all()
    with jax.enable_x64(True):
        predictions = np.asarray(sample(1e8).predict(x))
    assert predictions.dtype == "float64"
    assert np.abs(predictions - y).max() < 1e-3


@pytest.mark.slow
def test_neighbouring_seeds_give_independent_chains():
    """Without data, draws are independent. False-alarm rate 1e-4."""
    first, second = (fit(jax.random.key(s), counts=np.zeros(400)).weights[1] for s in (0, 1))
    for lag in (-1, 0, 1):
        correlation = np.corrcoef(first.ravel(), np.roll(second, lag, axis=0).ravel())[0, 1]
        assert abs(correlation) < 4.2 / first.size**0.5


@pytest.mark.slow
def test_the_cooling_of_a_blackjax_chain_is_not_taken_for_lost_precision():
    x = np.linspace(-1, 1, 64)
    posterior = core.GibbsPosterior(x, np.sin(2 * x), 4, 2.0, 0.3, 1.0, counts=np.full(64, 5e4))
    init, step = core.unit_sweep(posterior, warmup=100)
    state, info = step(KEYS[1], init(posterior.prior_draw(KEYS[0])))
    assert not info.lost_precision
    assert np.isfinite(state.position[0]).all()


def test_large_whole_numbers_and_masks_survive():
    y = np.ma.masked_equal([5 * 10**9, -999], -999)
    posterior = core.GibbsPosterior([0, 1], y, 2, 1, 1, 10**10, activation=jax.nn.gelu)
    np.testing.assert_allclose([*posterior.y, posterior.beta], [5e9, np.nan, 1e10])


@pytest.mark.parametrize("width", [5, (5,), (5, 4)])
@pytest.mark.parametrize("outputs", [(), (1,), (2,)])
def test_shapes_follow_y_under_strict_settings(width, outputs):
    def results(key, y):
        draws = fit(key, y, width=width)
        return draws.functions(NEW), draws.predict(NEW)

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        found = jax.eval_shape(results, jax.random.PRNGKey(0), jnp.zeros((400, *outputs)))
    assert [each.shape for each in found] == [(200, 8, *outputs), (8, *outputs)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": RIDGE[:7]}, r"x \(400, 6\), y \(7,\)"),
        ({"x": X.T}, r"x \(6, 400\), y \(400,\)"),
        ({"x": X[None]}, r"x has shape \(1, 400, 6\)"),
        ({"x": X[:0], "y": RIDGE[:0]}, r"x \(0, 6\)"),
        ({"counts": np.ones((400, 1))}, r"counts \(400, 1\)"),
        ({"beta": np.ones(2)}, r"beta \(2,\).*jax.vmap"),
        ({"beta": -1}, "beta must be positive"),
        ({"width": 0}, "width must be a whole number"),
        ({"width": 2000}, "limit of 1024"),
        ({"activation": "tahn"}, "Did you mean 'tanh'"),
        ({"y": ["a"] * 400}, "y is not an array of real numbers"),
    ],
)
def test_a_bad_posterior_is_refused_while_tracing(changes, message):
    with pytest.raises(UsageError, match=message):
        jax.eval_shape(lambda key: fit(key, **changes), KEYS[0])


def test_jaxs_own_numbers_serve_as_plain_ones_unless_they_are_traced():
    assert core.theorem(*jnp.array([100, 1, 1]), jnp.array(0.5)) == core.theorem(100, 1, 1, 0.5)
    with pytest.raises(UsageError, match="n is traced"):
        jax.jit(lambda n: core.theorem(n, 1, 1, 0.5))(100)


def test_an_algorithm_whose_start_needs_a_key_serves_as_a_kernel():
    import blackjax

    law = core.GibbsPosterior(jnp.arange(3.0), jnp.ones(3), 2, 1.0, 1.0, 1.0)
    draws = core.sample(
        jax.random.key(0), law, 4, 0, lambda p: blackjax.mclmc(p.log_density, 1.0, 0.1)
    )
    assert jnp.diff(draws.weights[-1], axis=0).all()


def test_bad_calls_are_refused():
    posterior = core.GibbsPosterior(X, RIDGE, **MODEL)
    weights = jax.tree.map(jnp.zeros_like, posterior.scales)
    several = jax.tree.map(lambda leaf: leaf[None], posterior)
    for call, message in [
        (lambda: core.sample(KEYS, posterior), r"key has shape \(4,\)"),
        (lambda: core.sample(KEYS[0], several), r"x \(1, 400, 6\)"),
        (lambda: core.sample(KEYS[0], posterior, draws=0), "draws must be"),
        (lambda: core.sample(KEYS[0], posterior, kernel="hmc"), "kernel is 'hmc'"),
        (lambda: core.network(weights, NEW[:, :5]), r"\(8, 5\).*\(points, 6\)"),
        (lambda: core.network(weights[::-1], NEW), r"shapes \[\(24,\), \(7, 24\)\]"),
        (
            lambda: posterior.log_density((weights[0][:, :3], weights[1][:3])),
            r"\(7, 3\).*\(7, 24\)",
        ),
    ]:
        with pytest.raises(UsageError, match=message):
            call()


@pytest.mark.parametrize(("n", "dim", "width"), [(1000, 1, 10), (8192, 2, 64)])
def test_the_theorems_settings_are_equation_12_and_the_experiments_prior(n, dim, width):
    prior = Trial("sobolev", dim, 1, n, width, noise=0.5, beta=1.0, prior="theorem").scales()
    expected = {"width": width, "rho1": prior.rho1, "rho2": prior.rho2, "beta": 1.0}
    assert core.theorem(n, dim, smoothness=1, noise=0.5) == pytest.approx(expected)
