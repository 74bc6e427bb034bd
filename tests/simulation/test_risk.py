"""The aggregate's risk and its Monte Carlo error, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from pacjax.estimators.gibbs import Posterior
from pacjax.model.activations import get_activation
from pacjax.model.observations import midpoint_grid
from pacjax.simulation.risk import risk_of, risk_points

POINTS = midpoint_grid(512, 1)


def lines(slopes):
    """One identity unit: each draw is the function slope * (2x - 1), whose squared norm is 1/3."""
    hidden = np.broadcast_to([[0.0], [1.0]], (*slopes.shape, 2, 1))
    output = slopes[..., None, None]
    return Posterior(hidden, output + 100, output, get_activation("identity"))


def test_the_risk_is_that_of_the_pooled_conditional_means():
    slopes = np.array([[1.0, 2, 3, 4, 10], [0, 1, 0, 1, 3]])  # Batches differ in length.
    found = risk_of(lines(slopes), POINTS, 0.5 * (2 * POINTS[:, 0] - 1) + 0.2)
    assert found["risk"] == pytest.approx((2.5 - 0.5) ** 2 / 3 + 0.2**2, rel=1e-5)
    assert found["risk_corrected"] == pytest.approx((4 - 0.5) * (1 - 0.5) / 3 + 0.2**2, rel=1e-5)


@pytest.mark.slow
def test_the_correction_removes_monte_carlo_noise_and_the_error_measures_it():
    """False alarms: 1e-4 for each mean. An error off by a factor 1.3 fails."""
    rng, truth = np.random.default_rng(0), np.zeros(len(POINTS))
    runs = [risk_of(lines(rng.normal(1, 1, (2, 4))), POINTS, truth) for _ in range(1500)]
    risk, corrected, error = np.array(
        [[r["risk"], r["risk_corrected"], r["risk_error"]] for r in runs]
    ).T
    assert stats.ttest_1samp(risk, (1 + 1 / 8) / 3).pvalue > 1e-4
    assert stats.ttest_1samp(corrected, 1 / 3).pvalue > 1e-4
    assert np.sqrt(np.mean(error**2)) == pytest.approx(np.sqrt(4 / 8 + 2 / 64) / 3, rel=0.15)


@pytest.mark.parametrize(("dim", "side"), [(1, 96), (1, 1024), (2, 64), (3, 10), (4, 6)])
def test_the_risk_is_measured_off_the_design(dim, side):
    points = risk_points(dim, side)
    assert not np.isclose(points * side % 1, 0.5, rtol=0, atol=1e-9).all(axis=1).any()
    assert np.mean(np.sum(points**2, axis=1)) == pytest.approx(dim / 3, rel=2e-3)
