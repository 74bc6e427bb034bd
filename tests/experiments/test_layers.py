"""That `layers` compares what it says it does, and that its rules can fail."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pacjax_experiments.layers import claims, methods


@pytest.mark.parametrize("dim", [4, 8])
@pytest.mark.parametrize("n", [128, 320, 800, 2000])
def test_every_depth_has_about_the_same_number_of_weights(n, dim):
    def weights(depth):
        sizes = np.array(methods.layer_sizes(n, dim, depth))
        return (sizes[:-1] + 1) @ sizes[1:] + sizes[-1]

    assert [weights(2), weights(3)] == pytest.approx([weights(1)] * 2, rel=0.1)


def test_a_composition_depends_on_the_sum_of_products_alone():
    target, rng = methods.make_target("composition", 4), np.random.default_rng(1)
    u = rng.uniform(-0.5, 0.5, (4000, 4))
    twin = np.column_stack([u[:, 0] * u[:, 1] + u[:, 2] * u[:, 3], 1 + 0 * u[:, 0], 0 * u[:, :2]])
    np.testing.assert_allclose(target((u + 1) / 2), target((twin + 1) / 2), atol=1e-9)
    assert stats.describe(target(u + 0.5))[2:4] == pytest.approx((0, 1), abs=0.15)


def verdicts(full_slope, short_slope):
    """Of a deep network whose runs have these exact slopes."""
    rows = [
        {"n": n, "replicate": i, "short": short, "risk": (1 + i / 100) * (n / 100) ** slope}
        for short, slope in ((False, full_slope), (True, short_slope))
        for n in (100, 300, 1000)
        for i in range(3)
    ]
    table = pd.DataFrame(rows).assign(target="composition", dim=4, method="two", panel="a")
    return [claim.verdict for claim in claims.judge(table)]


def test_a_claim_is_left_open_where_the_sampler_decides_it():
    assert verdicts(-0.7, -0.69) == ["consistent", "consistent"]
    assert verdicts(-0.4, -0.4) == ["contradicted", "consistent"]
    assert verdicts(-0.7, -0.6) == ["consistent", "contradicted"]
    assert verdicts(-0.7, -0.4) == ["inconclusive", "contradicted"]
