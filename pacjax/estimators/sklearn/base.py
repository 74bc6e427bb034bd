"""What users of scikit-learn expect of every estimator, whatever it fits."""

import functools
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar, cast

import cloudpickle
from sklearn.base import BaseEstimator

from pacjax.errors import other_release
from pacjax.sampling import progress

Method = TypeVar("Method", bound=Callable[..., Any])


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


class AggregateEstimator(BaseEstimator):
    """The base of our estimators. It can be pickled even if it holds a user's lambda."""

    verbose: bool | None

    def _reporter(self) -> progress.Report:
        quiet = self.verbose is not None and not self.verbose
        return progress.silent if quiet else progress.printer(type(self).__name__, not self.verbose)

    def __getstate__(self) -> dict[str, Any]:
        """The rest is packed, so that the release is checked before any of it is read."""
        return {"release": version("pacjax"), "packed": cloudpickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (release := state.get("release", "0.2.0 or earlier")) != version("pacjax"):
            raise other_release(release)
        super().__setstate__(cloudpickle.loads(state["packed"]))
