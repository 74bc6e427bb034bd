"""That `layers` compares what it says it does, and that its rules can fail."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pacjax import core
from pacjax_experiments.layers import claims, methods, networks


@pytest.mark.parametrize("dim", [4, 8])
@pytest.mark.parametrize("n", [128, 320, 800, 2000])
def test_every_depth_has_about_the_same_number_of_weights(n, dim):
    def weights(depth):
        sizes = np.array(networks.layer_sizes(n, dim, depth))
        return (sizes[:-1] + 1) @ sizes[1:] + sizes[-1]

    assert [weights(2), weights(3)] == pytest.approx([weights(1)] * 2, rel=0.1)


def test_a_composition_depends_on_the_sum_of_products_alone():
    target, rng = methods.make_target("composition", 4), np.random.default_rng(1)
    u = rng.uniform(-0.5, 0.5, (4000, 4))
    twin = np.column_stack([u[:, 0] * u[:, 1] + u[:, 2] * u[:, 3], 1 + 0 * u[:, 0], 0 * u[:, :2]])
    np.testing.assert_allclose(target((u + 1) / 2), target((twin + 1) / 2), atol=1e-9)
    assert stats.describe(target(u + 0.5))[2:4] == pytest.approx((0, 1), abs=0.15)


def test_the_control_is_the_same_network_with_its_first_layer_held():
    x, key = np.random.default_rng(0).normal(size=(64, 4)), jax.random.key(0)
    law = networks.posterior(x, x[:, 0], depth=2, beta=1.0)
    rest, inputs = networks.with_fixed_first(key, law, x[:5])
    later = rest.prior_draw(jax.random.key(1))
    whole = core.network((law.prior_draw(key)[0], *later), x[:5], law.activation)
    np.testing.assert_allclose(core.network(later, inputs, rest.activation), whole, atol=1e-5)


@pytest.mark.parametrize(
    ("slope", "stuck", "verdict"),
    [
        (-0.7, 0, "consistent"),
        (-0.7, 1, "consistent"),
        (-0.4, 0, "contradicted"),
        (-0.7, 2, "inconclusive"),
    ],
)
def test_a_claim_is_left_open_if_over_a_tenth_of_the_chains_did_not_converge(slope, stuck, verdict):
    rows = [
        {
            "n": n,
            "replicate": i,
            "risk": (1 + i / 100) * (n / 100) ** slope,
            "converged": n > 100 or i >= stuck,
        }
        for n in (100, 300, 1000)
        for i in range(10)
    ]
    table = pd.DataFrame(rows).assign(target="composition", dim=4, method="two", panel="a")
    assert [claim.verdict for claim in claims.judge(table)] == [verdict]
