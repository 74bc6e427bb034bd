"""What users of scikit-learn expect of every estimator, whatever it fits."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import cloudpickle
from sklearn.base import BaseEstimator

from pacjax.sampling import progress

Method = TypeVar("Method", bound=Callable[..., Any])
_WITH_CODE = ("activation", "loss", "prior", "_fits", "_average")


def all_or_nothing(fit: Method) -> Method:
    """A fit that is refused or interrupted leaves the estimator as it was."""

    @functools.wraps(fit)
    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *arguments, **keywords)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, call)


class _Packed(bytes):
    """A value that cloudpickle has stored."""


class AggregateEstimator(BaseEstimator):
    """The base of our estimators. It can be pickled even if it holds a user's lambda."""

    verbose: bool | None

    def _reporter(self) -> progress.Report:
        quiet = self.verbose is not None and not self.verbose
        return progress.silent if quiet else progress.printer(type(self).__name__, not self.verbose)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {k: _Packed(cloudpickle.dumps(state[k])) for k in _WITH_CODE if k in state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        packed = {k: cloudpickle.loads(v) for k, v in state.items() if isinstance(v, _Packed)}
        super().__setstate__(state | packed)
