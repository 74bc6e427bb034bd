"""Targets at a known distance from the ball, and the excess of the root risk over it."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from pacjax.arrays import padded
from pacjax.evidence.intervals import mean_interval
from pacjax.simulation.risk import risk_points
from pacjax.targets.sobolev import CosineSeries, sobolev
from pacjax_experiments.misspecified.excess import excess, excess_over_twin
from pacjax_experiments.misspecified.targets import distance_to_ball, term_off_the_ball


def test_the_distance_agrees_with_a_general_solver():
    point = np.random.default_rng(0).standard_normal((3, 3)) / 4
    weights = np.maximum(1, np.pi * np.hypot(*np.indices(point.shape))).ravel() ** 0.75
    inside = {"type": "ineq", "fun": lambda a: 1 - np.sum((weights * a) ** 2)}
    nearest = optimize.minimize(
        lambda a: np.sum((a - point.ravel()) ** 2), np.zeros(9), constraints=inside, tol=1e-12
    )
    assert distance_to_ball(point, 0.75) == pytest.approx(np.sqrt(nearest.fun), rel=1e-5)


def test_the_distance_along_one_axis_and_from_inside():
    assert distance_to_ball(np.array([0, 0, 0.5]), 2.0) == pytest.approx(0.5 - (2 * np.pi) ** -2)
    assert distance_to_ball(np.array([0.5, 0.01]), 2.0) == 0


@pytest.mark.parametrize(
    ("r", "dim", "frequency", "distance"),
    [(1.0, 1, 24, 0.03), (2.0, 1, 144, 2e-4), (1.0, 2, 12, 0.1)],
)
def test_a_target_is_at_its_distance_and_the_risk_grid_sees_it(r, dim, frequency, distance):
    edge = sobolev(r, dim, np.random.default_rng(0))
    term, x = term_off_the_ball(edge, r, frequency, distance), risk_points(dim, 24)
    added = padded(term.coefficients, *edge.coefficients.shape)
    assert distance_to_ball(edge.coefficients + added, r) == pytest.approx(distance, rel=1e-8)
    assert np.sqrt(np.mean(term(x) ** 2)) == pytest.approx(np.linalg.norm(added))


def test_a_series_outside_the_unit_ball_is_taken_off_its_own():
    """Along one axis the ball of radius 5 ends at 5/(2π)."""
    term = term_off_the_ball(CosineSeries(np.array([0, 0, 5 / (2 * np.pi)])), 1.0, 2, 0.25)
    np.testing.assert_allclose(term.coefficients, [0, 0, 0.25])


def cells(arm, risks, distance):
    columns = {"dim": 1, "smoothness": 1.0, "n": 10, "arm": arm, "distance": distance}
    return pd.DataFrame({**columns, "replicate": range(len(risks)), "risk": risks})


def test_the_excess_is_that_of_the_mean_with_the_delta_methods_interval():
    risks = np.random.default_rng(0).gamma(8, 1, 40)
    value, _, high = mean_interval(excess(cells("fixed", risks, 2.0))["excess"])
    mean = mean_interval(risks)
    assert value == pytest.approx(np.sqrt(risks.mean()) - 2)
    assert high - value == pytest.approx((mean.high - mean.value) / (2 * np.sqrt(mean.value)))


def test_noise_that_twins_share_cancels_in_their_ratio():
    risks = np.random.default_rng(0).gamma(8, 1, 40)
    both = pd.concat(
        [cells("inside", risks, 0.0), cells("fixed", 9 * risks, 0.0)], ignore_index=True
    )
    np.testing.assert_allclose(excess_over_twin(both)["ratio"], 3)
