"""An estimator as a part: ours, a user's function, or a scikit-learn regressor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pacjax.model.activations import Activation
from pacjax.model.observations import spread_counts
from pacjax.model.priors import GeneralPrior
from pacjax.plugins.part import SURVEY_SEED, Part, digest
from pacjax.sampling.settings import Sampler
from pacjax.simulation.data import Data, Known, known_of
from pacjax.simulation.designs import Design, default_size, side_of
from pacjax.simulation.priors import KNOWN
from pacjax.simulation.risk import risk_points
from pacjax.sweep.cells import Result, rounded
from pacjax.targets.classes import Target


class Given(NamedTuple):
    """What our own estimators get besides the data. Only an oracle looks at `truth`."""

    activation: Activation
    prior: GeneralPrior
    sampler: Sampler
    steps: int
    restarts: int
    truth: Target


@dataclass(frozen=True)
class Estimate:
    """A fitted function on the unit cube, and the `columns` that its fit adds to the cell."""

    predict: Callable[[np.ndarray], np.ndarray]
    columns: Result = field(default_factory=dict)

    def risk(self, points: np.ndarray, truth: np.ndarray) -> Result:
        """The columns on its mean squared error over these points."""
        return {"risk": rounded(np.mean((self.predict(points) - truth) ** 2))}

    def spread(self, x: np.ndarray) -> np.ndarray | None:
        """The posterior standard deviation, if there is a posterior."""
        return None


def _fit_regressor(model: Any, data: Data, known: Known, rng: np.random.Generator) -> Any:
    """Fit a copy to the mean responses, weighted by their counts if it takes weights."""
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    model, last, prefix = clone(model), model, ""
    while isinstance(last, Pipeline):
        prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    model.set_params(**{name: int(rng.integers(2**31)) for name in unseeded})
    weights = (
        {f"{prefix}sample_weight": data.counts} if has_fit_parameter(last, "sample_weight") else {}
    )
    model.fit(data.points, data.means, **weights)
    return lambda x: np.ravel(model.predict(x))


def _is_regressor(thing: Any) -> bool:
    return not isinstance(thing, type) and hasattr(thing, "fit") and hasattr(thing, "get_params")


class Estimator(Part):
    """A function `(data, known, rng)` that returns a function on the unit cube."""

    KIND = "estimator"
    SITUATION: ClassVar = KNOWN | {"design": Design.get(), "design_size": None, "side": None}

    @classmethod
    def accepts(cls, thing: Any) -> bool:
        """A scikit-learn regressor serves too."""
        return _is_regressor(thing) or callable(thing)

    @classmethod
    def name_of(cls, thing: Any) -> str:
        """A regressor is named with its parameters, so that several can be compared."""
        return " ".join(repr(thing).split()) if _is_regressor(thing) else super().name_of(thing)

    def check_design(self, design: Design, dim: int, points: int, n: int) -> None:
        """Refuse a design that a built-in estimator cannot take."""
        if self.traits.on_line and not (design.is_default and dim == 1 and n >= points):
            raise self.refusal(
                f"needs a row at every point of a grid at dim 1, but has {n} rows for a "
                f"{design.name} design of {points} points at dim {dim}. Use such a grid, with "
                "a design_size of at most n."
            )
        if min(n, points) < (least := self.traits.least_points):
            raise self.refusal(
                f"needs {least} points with rows, but has {min(n, points)}. Raise n or design_size."
            )

    def fit(
        self, data: Data, known: Known, rng: np.random.Generator, given: Given | None = None
    ) -> Estimate:
        """A user's estimator gets a copy of the points that have rows, and nothing of `given`."""
        if not self.is_users:
            return self.function(data, known, rng, given)
        seen = Data(*(column[data.counts > 0] for column in data))
        with self.guard():
            own = self.function
            fitted = (partial(_fit_regressor, own) if _is_regressor(own) else own)(seen, known, rng)
        return Estimate(partial(self.evaluate, fitted))

    def survey(self, **situation: Any) -> np.ndarray:
        """Its fit to one data set like the cell's, wherever the risk will be measured."""
        target, design, size, side = map(situation.pop, ("target", "design", "design_size", "side"))
        dim, rng = situation["dim"], np.random.default_rng(SURVEY_SEED)
        known = known_of(target, **situation)
        size = side**dim if side else size or default_size(known.width, dim)
        points = design.points(known.n if design.traits.distinct else size, dim, rng)
        counts, truth = spread_counts(known.n, len(points)), target.draw(known.smoothness, dim, rng)
        errors = known.noise * rng.standard_normal(len(points)) / np.sqrt(np.maximum(counts, 1))
        estimate = self.fit(Data(points, counts, truth(points) + errors), known, rng)
        where = risk_points(dim, side_of(size, dim)), points[counts > 0]
        return digest(np.concatenate([estimate.predict(x) for x in where]))
