"""What `structure` rests on: its shapes, the network of its derivation, and its rivals."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from pacjax import Trial
from pacjax.sweep.cells import Seeds
from pacjax_experiments import structure
from pacjax_experiments.structure import rivals


def contest(shape, dim, n=1000, smoothness=1.0):
    asked = {"shape": [shape], "dim": [dim], "smoothness": [smoothness], "n": [n], "noise": 0.5}
    settings = SimpleNamespace(**asked, method=["aggregate"], replicates=1, rival_replicates=1)
    (cell,) = structure.cells(settings)
    trial = Trial.from_settings({k: v for k, v in cell.settings.items() if k != "method"})
    truth = trial.truth(seeds := Seeds(0, b""))
    return rivals.Contest(trial, trial.observe(seeds, truth), truth, seeds.rng())


@pytest.mark.parametrize(
    ("shape", "width"), [("ridge", 10), ("additive", 10), ("curve", 10), ("surface", 23)]
)
def test_each_shape_has_distinct_rows_and_the_width_of_its_own_dimension(shape, width):
    own = contest(shape, 4)
    assert (own.trial.width, len(np.unique(own.data.points, axis=0))) == (width, 1000)
    correlations = np.corrcoef(own.trial.risk_points.T) - np.eye(4)
    assert (np.abs(correlations).max() < 0.05) == (shape in ("ridge", "additive"))


def test_a_ridge_is_constant_across_its_direction():
    own = contest("ridge", 8)
    (direction,), x = own.truth.function.directions, own.data.points[:50]
    across = 0.1 * (np.eye(8)[0] - direction[0] * direction)
    assert own.truth(x + across) == pytest.approx(own.truth(x))
    assert own.truth(x + 0.1 * direction) != pytest.approx(own.truth(x), abs=0.01)


@pytest.mark.parametrize("dim", [2, 16])
def test_the_derived_network_is_close_and_its_bound_has_the_rate_of_one_input(dim):
    small, large = (contest("ridge", dim, n) for n in (1000, 64_000))
    found = [structure.guarantee(own.trial, own.truth) for own in (small, large)]
    assert max(each["distance"] for each in found) < 1
    assert 1 < found[1]["risk_bound"] / found[0]["risk_bound"] * 64 ** (2 / 3) < 2  # The logarithm.


def test_the_best_ridge_is_scikit_learns_at_its_best_penalty():
    own = contest("ridge", 3, n=100)

    def features(u):
        return np.hstack([u, u**2, u**3])

    seen, new = (features(2 * x - 1) for x in (own.data.points, own.trial.risk_points))
    fits = (Ridge(each).fit(seen, own.data.means) for each in np.logspace(-4, 2, 40))
    risks = [np.mean((fit.predict(new) - own.truth(own.trial.risk_points)) ** 2) for fit in fits]
    assert own.best_ridge(features) == pytest.approx(min(risks), rel=0.02)


@pytest.mark.parametrize("best", [-3, 0, 4])
def test_a_scale_is_searched_in_either_direction(best):
    assert rivals._best_scale(lambda scale: abs(np.log2(scale) - best)) == 0
