"""An estimator as a part: ours, a user's function, or a scikit-learn regressor."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pacjax.errors import UsageError
from pacjax.limits import MAX_REGRESSOR_ROWS
from pacjax.model.activations import Activation
from pacjax.model.observations import spread_counts
from pacjax.model.priors import GeneralPrior
from pacjax.plugins.part import SURVEY_SEED, Part, digest
from pacjax.sampling.settings import Sampler
from pacjax.simulation.data import Data, Known, known_of
from pacjax.simulation.designs import MAX_GRID_DIM, Design, default_size, side_of
from pacjax.simulation.priors import KNOWN
from pacjax.simulation.stored import fields_of
from pacjax.sweep.cells import Result, rounded
from pacjax.targets.classes import Target


class FitOptions(NamedTuple):
    """The model and the sampler's settings for one fit. Only an oracle looks at `truth`."""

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


def _fit_regressor(model: Any, data: Data, rng: np.random.Generator) -> tuple[Any, Result]:
    """Fit a copy to the rows. It has converged unless it, or a step of it, says otherwise."""
    from sklearn.base import clone

    model = clone(model)
    params = model.get_params()
    unseeded = [k for k, v in params.items() if k.endswith("random_state") and v is None]
    model.set_params(**{name: int(rng.integers(2**31)) for name in unseeded})
    model.fit(data.points, data.means)
    held = model, *model.get_params().values(), *vars(model).values()
    converged = all(np.all(getattr(each, "converged_", True)) for each in held)
    return lambda x: np.ravel(model.predict(x)), {"converged": converged}


def _is_regressor(thing: Any) -> bool:
    return not isinstance(thing, type) and hasattr(thing, "fit") and hasattr(thing, "get_params")


def _whole(regressor: Any) -> str:
    """scikit-learn would cut a long text, at a place that depends on the addresses in it."""
    from sklearn.base import BaseEstimator

    inherited = type(regressor).__repr__ is BaseEstimator.__repr__
    ours = isinstance(regressor, BaseEstimator) and inherited
    return " ".join((regressor.__repr__(N_CHAR_MAX=10**6) if ours else repr(regressor)).split())


class Estimator(Part):
    """A function `(data, known, rng)` that returns a function on the unit cube."""

    KIND = "estimator"
    PROBE_SETTINGS: ClassVar = KNOWN | {"design": Design.get(), "design_size": None, "side": None}

    @classmethod
    def accepts(cls, thing: Any) -> bool:
        """A scikit-learn regressor serves too."""
        return _is_regressor(thing) or callable(thing)

    @classmethod
    def name_of(cls, thing: Any) -> str:
        """A regressor is named with its parameters, so that several can be compared."""
        if not _is_regressor(thing):
            return super().name_of(thing)
        return re.sub(r"<function (?:\S*\.)?(\S+) at 0x\w+>| at 0x\w+", r"\1", _whole(thing))

    @property
    def takes_rows(self) -> bool:
        """Whether it needs the rows one by one. A regressor cannot be told of their counts."""
        return self.is_users and _is_regressor(self.function)

    def check_design(self, design: Design, dim: int, points: int, n: int) -> None:
        if design.is_default and dim > MAX_GRID_DIM:
            raise UsageError(
                f"A grid takes at most {MAX_GRID_DIM} inputs, but dim is {dim}. Give "
                "design=distinct, design=random or a design of your own."
            )
        if dim > (most := self.traits.most_dim):
            raise self.refusal(f"takes at most {most} inputs, but dim is {dim}. Leave it out.")
        if self.takes_rows and n > MAX_REGRESSOR_ROWS:
            raise self.refusal(
                f"is fitted to every row, so n = {n} is beyond its limit of {MAX_REGRESSOR_ROWS}. "
                "Give smaller values of n, or write a function that weighs points by their counts."
            )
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
        self, data: Data, known: Known, rng: np.random.Generator, given: FitOptions | None = None
    ) -> Estimate:
        """A user's estimator gets a copy of the points that have rows, and nothing of `given`."""
        if not self.is_users:
            return self.function(data, known, rng, given)
        seen = Data(*(column[data.counts > 0] for column in data))
        with self.guard():
            if self.takes_rows:
                fitted, columns = _fit_regressor(self.function, seen, rng)
            else:
                fitted, columns = self.function(seen, known, rng), {}
        return Estimate(partial(self.evaluate, fitted), columns)

    def survey(self, **situation: Any) -> np.ndarray:
        """Its fit to one data set like the cell's, wherever the risk will be measured."""
        situation = fields_of(situation)
        target, design, size = map(situation.pop, ("target", "design", "design_size"))
        dim, rng = situation["dim"], np.random.default_rng(SURVEY_SEED)
        lower = min(target.effective_dim(dim), design.effective_dim(dim))
        known = known_of(target, **situation, effective_dim=lower)
        size = size or default_size(known.width, dim)
        points = design.points(known.n if design.traits.distinct else size, dim, rng)
        counts, truth = spread_counts(known.n, len(points)), target.draw(known.smoothness, dim, rng)
        if self.takes_rows:
            points, counts = rng.permutation(points.repeat(counts.astype(int), 0)), np.ones(known.n)
        errors = known.noise * rng.standard_normal(len(points)) / np.sqrt(np.maximum(counts, 1))
        estimate = self.fit(Data(points, counts, truth(points) + errors), known, rng)
        where = design.risk_points(dim, side_of(size, dim)), np.unique(points[counts > 0], axis=0)
        return digest(np.concatenate([estimate.predict(x) for x in where]))
