"""A long chain amplifies rounding, so another processor changes a fit as another seed would."""

import functools
from unittest import mock

from sklearn.exceptions import ConvergenceWarning

from pacjax.estimators.sklearn import validation


def on_one_of_two_seeds(test):
    """For a test that up to one seed in five fails. Its false-alarm rate is then at most 4%."""

    @functools.wraps(test)
    def run(*arguments, **keywords):
        try:
            test(*arguments, **keywords)
        except (AssertionError, ConvergenceWarning):
            generator = validation.generator
            with mock.patch.object(validation, "generator", lambda seed: generator(seed + 100)):
                test(*arguments, **keywords)

    return run
