"""The Langevin samplers, on a Gaussian posterior whose discretisation is known exactly."""

import numpy as np
import pytest

from pacjax.sampling import langevin
from pacjax.sampling.potentials import Problem

pytestmark = pytest.mark.slow
ROWS, STEP = 256, 0.8 / 257
T = np.random.default_rng(0).normal(1, 3, (ROWS, 1))


def location(w, problem):
    return (((problem.response[:, 0] - problem.scale * w) ** 2).sum() + w @ w) / 2


@pytest.mark.parametrize(
    ("method", "variance"),
    [
        ("mala", 1),
        ("ula", 1 / 0.6),
        ("sgld", (1 + STEP / 2 * ROWS**2 * T.var() / langevin.BATCH) / 0.6),
    ],
)
def test_the_mean_is_exact_and_the_variance_is_the_autoregressions(method, variance):
    """Each limit is over five standard errors, so the false-alarm rate is below 1e-5."""
    own = langevin.Langevin(method, location)
    problem = Problem(np.ones((1, ROWS)), np.ones(ROWS), T)
    draws = langevin.advance(0, own, problem, np.zeros((256, 1)), STEP, 256)[:, 16:]
    scores = (draws - T.sum() / 257) * 257**0.5
    assert abs(scores.mean()) < 0.05 * variance**0.5
    assert scores.var() == pytest.approx(variance, rel=0.07)
