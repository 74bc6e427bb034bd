"""scikit-learn's own checks of an estimator, on short chains."""

import pytest
import speed
from sklearn.utils.estimator_checks import parametrize_with_checks

from pacjax import GibbsRegressor, MirrorClassifier, MirrorDensity, MirrorRegressor

SHORT = {"width": 8, "warmup": 16, "draws": 8}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        GibbsRegressor(kernel="units", **SHORT),
        GibbsRegressor(effort=0.05),
        MirrorRegressor(strata=2, **SHORT),
        MirrorClassifier(strata=2, **SHORT),
        MirrorDensity(domain=(-200, 200), strata=2, **SHORT),
    ]
)
def test_a_check_of_scikit_learn(estimator, check):
    speed.optimise(isinstance(estimator, MirrorDensity))  # It alone runs for long, on its nodes.
    check(estimator)
