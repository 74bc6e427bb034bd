"""The clipped sampler leaves its exact posterior invariant: a test of the joint distribution."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy import special, stats

from pacjax.compiling import compiler_options, over_chains
from pacjax.estimators.mirror.losses import MARGINS, squared_error
from pacjax.model.activations import get_activation
from pacjax.sampling import clipped
from pacjax.sampling.chains import run_chain
from pacjax.sampling.variates import draw_keys

FALSE_ALARM = 1e-4
CHAINS, WIDTH, CLIP, ROWS = 3000, 3, 0.8, 12
INPUTS = 1.5 * np.stack([np.ones(6), np.linspace(-1, 1, 6)], axis=1)


def values(hidden, output):
    return np.clip(np.einsum("cpu,cu->cp", np.tanh(INPUTS @ hidden), output), -CLIP, CLIP)


def gaussian(rng, g):
    """With the loss and these weights, exp(-misfit) is the likelihood. Also a pivot given g."""
    y = g + rng.normal(size=g.shape) / 3
    return squared_error, np.full_like(y, 4.5)[:, None], y[:, None], lambda g: 3 * (y - g)


def logistic(rng, g):
    ups = rng.binomial(ROWS, special.expit(g))
    signs = np.broadcast_to([[-1.0], [1.0]], (CHAINS, 2, 6))

    def pivot(g):
        law = stats.binom(ROWS, special.expit(g))
        return special.ndtri(law.cdf(ups) - rng.uniform(size=g.shape) * law.pmf(ups))

    return MARGINS["logistic"].function, np.stack([ROWS - ups, ups], 1) * 1.0, signs, pivot


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "nuts"), [(gaussian, False), (logistic, False), (gaussian, True)]
)
def test_weights_drawn_with_their_data_keep_their_law(x64, model, nuts):
    """False-alarm rate 1e-4. A temperature off by 4 is caught, and so is a clip left out."""
    rng = np.random.default_rng(0)
    hidden, output = rng.normal(size=(CHAINS, 2, WIDTH)), rng.normal(size=(CHAINS, WIDTH))
    loss, weights, responses, pivot = model(rng, values(hidden, output))
    keys, kernel = draw_keys(rng, CHAINS), clipped.ClippedKernel(loss, get_activation("tanh"), nuts)

    @partial(jax.jit, compiler_options=compiler_options())
    @partial(over_chains, batching="map")  # In lock-step, all would wait for the longest tree.
    def advance(hidden, output, weights, responses, key, clip):
        given = clipped.Conditions(INPUTS, 1.0, clip * np.array([-1.0, 1.0]), 0.0)
        prefix = clipped.Prefix(weights, responses, np.full(6, 0.3))
        start = clipped.State(hidden, output, 2.0, 0.7, 0.2), prefix
        return run_chain(key, kernel, start, given, np.array([clipped.BLOCK]))[0][0][:2]

    def least_p_value(weights, clip=CLIP):
        moved = jax.device_get(
            advance(hidden, output, weights, responses, keys, np.full(CHAINS, clip))
        )
        assert np.mean(moved[0] != hidden) > 0.7
        parts = moved[0].reshape(CHAINS, -1), moved[1], pivot(values(*moved))
        return min(stats.kstest(np.sum(p**2, 1), stats.chi2(p.shape[1]).cdf).pvalue for p in parts)

    assert least_p_value(weights) > FALSE_ALARM / 3
    assert least_p_value(weights / 4) < FALSE_ALARM / 3
    assert least_p_value(weights, clip=100.0) < FALSE_ALARM / 3
