"""Pinsker's risk, the hard families, and the intervals for the largest of several means."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pacjax.errors import UsageError
from pacjax.model.observations import midpoint_grid
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Seeds
from pacjax.targets.classes import get_target
from pacjax.targets.sobolev import CosineSeries
from pacjax.theory.pinsker import least_favourable_sizes, pinsker_risk
from pacjax_experiments.worst_case.families import member
from pacjax_experiments.worst_case.maximum import largest_means, slope_of_largest

FALSE_ALARM = 1e-4


@pytest.mark.parametrize("r", [1.0, 2.5])
def test_pinskers_constant_is_the_limit(r):
    constant = (2 * r + 1) ** (1 / (2 * r + 1)) * (r / (np.pi * (r + 1))) ** (2 * r / (2 * r + 1))
    n = 1e4 ** (2 * r + 1)
    limit = constant * (0.5**2 / n) ** (2 * r / (2 * r + 1))
    assert pinsker_risk(n, r, 1, noise=0.5) == pytest.approx(limit, rel=5e-4)


@pytest.mark.parametrize(("n", "r", "dim"), [(1, 1.0, 1), (300, 1.5, 2), (5000, 1.0, 3)])
def test_pinskers_risk_is_a_saddle_point(n, r, dim):
    """A filter attains it on the whole ball, and one point of the ball forces it on all filters."""
    squares = np.sum(np.indices((40,) * dim) ** 2, axis=0)
    weights = np.maximum(1, np.pi * np.sqrt(squares)) ** r

    def worst_risk(kappa):
        shrink = np.maximum(1 - kappa * weights, 0)
        return np.max((1 - shrink) ** 2 / weights**2) + np.sum(shrink**2) / n

    best = optimize.minimize_scalar(worst_risk, bounds=(0, 1), options={"xatol": 1e-10})
    hardest = CosineSeries(least_favourable_sizes(n, r, dim))
    assert hardest.sobolev_norm(r) == pytest.approx(1)
    assert pinsker_risk(n, r, dim) == pytest.approx(best.fun)
    assert pinsker_risk(n, r, dim) == pytest.approx(hardest.linear_risk(n, 1.0))


def test_a_filter_too_long_to_hold_is_refused():
    with pytest.raises(UsageError, match="Use a smaller n"):
        pinsker_risk(1e18, 0.5, 6)


@pytest.mark.parametrize(
    ("shape", "multiple"),
    [("edge", None), ("pinsker", None), ("bumps", 0.5), ("spike", 0.5), ("frequency", 0.5)],
)
def test_a_family_has_norm_one_and_is_the_same_in_every_replicate(shape, multiple):
    fits = [Trial(get_target("sobolev"), 1, 1.0, 6912, 12, replicate) for replicate in (0, 1)]
    first, second = (member(Seeds(0, bytes([i])), fits[i], shape, multiple) for i in (0, 1))
    x = midpoint_grid(4096, 1)
    np.testing.assert_array_equal(first(x), second(x))
    derivative = (first(x + 1e-7) - first(x - 1e-7)) / 2e-7
    assert np.mean(derivative**2) + np.mean(first(x)) ** 2 == pytest.approx(1, rel=1e-5)


def simulated(rng, heights, replicates=12):
    """Risks with the means heights[size, family]/n, and noise that the families partly share."""
    sizes, families = heights.shape
    index = pd.MultiIndex.from_product(
        [10 ** np.arange(sizes), range(replicates), range(families)],
        names=["n", "replicate", "family"],
    )
    noise = rng.gamma(4, 1 / 8, (sizes, replicates, 1))
    noise = noise + rng.gamma(4, 1 / 8, (sizes, replicates, families))
    cells = index.to_frame(index=False)
    return cells.assign(risk=(heights[:, None] * noise).ravel() / cells["n"])


@pytest.mark.slow
def test_the_intervals_cover_when_families_tie_at_one_end_only():
    """There, the largest sample mean is biased at one size alone, which tilts the slope."""
    rng, trials = np.random.default_rng(0), 200
    heights = np.array([[1.0] * 8, [1.0] + [0.3] * 7])
    misses = np.zeros(2)
    for _ in range(trials):
        cells = simulated(rng, heights)
        slope, tied = slope_of_largest(cells), largest_means(cells).iloc[0]
        misses += not slope.low <= -1 <= slope.high, not tied.low <= 1 <= tied.high
    assert misses.max() <= stats.binom.isf(FALSE_ALARM / 2, trials, 0.05)


def test_families_that_are_clearly_easier_cost_no_precision():
    cells = simulated(np.random.default_rng(0), np.tile([1.0, 0.1, 0.1], (3, 1)), replicates=30)
    assert slope_of_largest(cells) == pytest.approx(slope_of_largest(cells[cells["family"] == 0]))


def test_one_replicate_gives_a_slope_without_an_interval():
    slope = slope_of_largest(simulated(np.random.default_rng(0), np.ones((3, 2)), replicates=1))
    assert np.isfinite(slope.value) and np.isnan(slope.low)
