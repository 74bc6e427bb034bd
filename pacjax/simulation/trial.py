"""A trial: draw a function, observe it, fit an estimator, and score the fit."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np

from pacjax.errors import UsageError, check_count
from pacjax.limits import MAX_N, MAX_WIDTH
from pacjax.model.network import Prior
from pacjax.model.observations import spread_counts
from pacjax.model.priors import GeneralPrior
from pacjax.sampling.settings import Sampler
from pacjax.simulation import stored
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.costs import fit_cost
from pacjax.simulation.covering import cover
from pacjax.simulation.data import Data, Known, known_of
from pacjax.simulation.designs import MAX_GRID_DIM, Design, default_size, side_of
from pacjax.simulation.estimators import Estimate, Estimator, FitOptions
from pacjax.simulation.noise import NoiseLaw, deviation
from pacjax.simulation.priors import KNOWN, PriorRule
from pacjax.simulation.reference import linear_loss, noise_scores
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded
from pacjax.targets.classes import Target, TargetClass
from pacjax.targets.sobolev import MAX_DIM, CosineSeries
from pacjax.targets.spectra import cosine_series
from pacjax.theory import bounds
from pacjax.theory.temperatures import GAUSSIAN_RATIO

SAMPLER = ("kernel", "chains", "warmup", "draws", "effort")
TRAINING = {"steps": 200, "restarts": 3}
_OF_NETWORKS = ("activation", "prior", "rho1", "rho2", "strict", *SAMPLER)
_LINE_POINTS = 160
_LINE_DATA = 512
_SCORED = 2**22  # Points times frequencies, for the oracle's noise.


def shared_target(
    seeds: Seeds, target: TargetClass, dim: int, smoothness: float, member: int
) -> Target:
    """The function of a class that every cell of a run gets which asks for the same `member`."""
    return target.draw(smoothness, dim, seeds.shared("target", target, dim, smoothness, member))


@dataclass(frozen=True)
class Trial:
    r"""One estimator on one simulated data set $y_i = f(x_i) + \sigma e_i$.

    Take trials from `plan_curves`, and vary them with `dataclasses.replace`. Trials that agree in
    `target`, `dim`, `smoothness`, `n` and `replicate` share their function and their noise.

    Attributes:
        target: The class of $f$.
        dim: The number of covariates $D_0$.
        smoothness: The order $r$ of the class.
        n: The number of rows.
        width: The number of hidden units $D_1$.
        replicate: Which data set.
        activation: The hidden units.
        noise: $\sigma$.
        beta: The temperature $\beta$.
        member: Which function of the class, and which random design; by default `replicate`.
        estimator: What is fitted.
        design: Where the $x_i$ lie.
        design_size: How many points they share; by default at least four for each unit.
        noise_law: The law of the $e_i$.
        prior: The law of the weights, and the rule for $\rho_1$ and $\rho_2$.
        rho1: $\rho_1$, in place of the prior's own, be that fixed or learned.
        rho2: The same for $\rho_2$.
        keep_line: Also keep the fit along one line, for a figure; at so many points, if a number.
        kernel: The sampler's moves.
        chains: Its chains.
        warmup: Its iterations of warm-up.
        draws: Its draws a chain.
        effort: The cap on its growth, in nominal CPU seconds.
        steps: Adam's steps, for a trained network.
        restarts: Adam's starting points.
        strict: Grow the chains to the strict thresholds of `Sampler`.
    """

    target: TargetClass
    dim: int
    smoothness: float
    n: int
    width: int
    replicate: int = 0
    activation: ActivationPart = ActivationPart.get()
    noise: float = 1.0
    beta: float = GAUSSIAN_RATIO
    member: int | None = None
    estimator: Estimator = Estimator.get()
    design: Design = Design.get()
    design_size: int | None = None
    noise_law: NoiseLaw = NoiseLaw.get()
    prior: PriorRule = PriorRule.get()
    rho1: float | None = None
    rho2: float | None = None
    keep_line: int | None = None
    kernel: str | None = None
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    effort: float | None = None
    steps: int | None = None
    restarts: int | None = None
    strict: bool | None = None

    def __post_init__(self) -> None:
        for kind in (TargetClass, ActivationPart, Estimator, Design, NoiseLaw, PriorRule):
            object.__setattr__(self, kind.KIND, kind.get(getattr(self, kind.KIND)))

    def settings(self) -> dict[str, Any]:
        """What its cell holds: only what can change its numbers, so that equal cells are shared."""
        own = stored.settings_of(vars(self), self.design_size and self.side)
        unused = [] if self.estimator.traits.network else [*_OF_NETWORKS]
        unused += [] if self.estimator.traits.trained else TRAINING
        return {name: value for name, value in own.items() if name not in unused}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """The trial of a cell that holds these `settings`."""
        return cls(**(stored.IMPLIED | stored.fields_of(settings)))

    def unsampled(self) -> Self:
        """The same without the sampler's settings, for a cell that runs no chains on the data."""
        unset: dict[str, Any] = dict.fromkeys([*SAMPLER, "strict"])
        return replace(self, **unset)

    @property
    def side(self) -> int:
        """The points along each axis of a grid of the design's size."""
        return side_of(self.design_size or default_size(self.width, self.dim), self.dim)

    @property
    def points(self) -> int:
        """The number of design points."""
        if self.design.traits.distinct:
            return self.n
        free = None if self.design.is_default else self.design_size
        if self.dim > MAX_GRID_DIM:
            return self.design_size or default_size(self.width, self.dim)
        return int(free or self.side**self.dim)

    @property
    def risk_points(self) -> np.ndarray:
        """Where the risk is measured."""
        return self.design.risk_points(self.dim, self.side)

    @property
    def effective_dim(self) -> float:
        """`dim`, or the least dimension that the class or the design declares."""
        return min(part.effective_dim(self.dim) for part in (self.target, self.design))

    @property
    def is_plain(self) -> bool:
        """Whether the rows fill a cube of few inputs, all of which count."""
        return self.effective_dim == self.dim <= MAX_DIM and self.design.traits.uniform

    @property
    def known(self) -> Known:
        """What an estimator and a prior may use."""
        return known_of(**{name: getattr(self, name) for name in (*KNOWN, "effective_dim")})

    @property
    def sampler(self) -> Sampler:
        """How a posterior is sampled."""
        own = {name: getattr(self, name) for name in (*SAMPLER, "strict")}
        return Sampler(**{name: value for name, value in own.items() if value is not None})

    def general_prior(self) -> GeneralPrior:
        """The prior. It never depends on the drawn target or the data."""
        return self.prior.general(self.known).fixing(self.rho1, self.rho2)

    def scales(self) -> Prior:
        """The same as the paper's prior, which the bounds need. Any other is refused."""
        prior = self.prior.scales(self.known)
        return Prior(self.rho1 or prior.rho1, self.rho2 or prior.rho2)

    @property
    def _member(self) -> int:
        return self.replicate if self.member is None else self.member

    @property
    def _training(self) -> tuple[int, int]:
        return self.steps or TRAINING["steps"], self.restarts or TRAINING["restarts"]

    def truth(self, seeds: Seeds) -> Target:
        """Draw the function, which is the same at every n."""
        return shared_target(seeds, self.target, self.dim, self.smoothness, self._member)

    def locate(
        self, seeds: Seeds, rng: np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the design: its points in the unit cube, and the number of rows at each."""
        rng = rng or seeds.shared("design", self.dim, self.n, self._member)
        points = self.design.points(self.points, self.dim, rng)
        counts = spread_counts(self.n, self.points)
        # Every k-th point of a grid can lie in one hyperplane.
        return points, rng.permutation(counts) if self.n < len(points) and self.dim > 1 else counts

    def observe(self, seeds: Seeds, truth: Target) -> Data:
        """Draw the rows, grouped by their point unless the estimator takes them one by one."""
        rng = seeds.shared("noise", self.target, self.dim, self.smoothness, self.n, self.replicate)
        # Distinct points share their noise with no other design, so they can share its stream.
        apart = self.design.traits.distinct and self.member is None
        points, counts = self.locate(seeds, rng if apart else None)
        means = truth(points) + self.noise * self.noise_law.means(points, counts, rng)
        if not self.estimator.takes_rows:
            return Data(points, counts, np.where(counts > 0, means, 0.0))
        # In a random order, or cross-validation would hold out whole regions.
        point = rng.permutation(np.arange(len(points)).repeat(counts.astype(int)))
        errors = self.noise * self.noise_law.errors(points[point], rng)
        if self.noise_law.is_default:  # Normal rows can have the means that other estimators see.
            own = np.bincount(point, errors, len(points)) / np.maximum(counts, 1)
            return Data(points[point], np.ones(self.n), (means - own)[point] + errors)
        return Data(points[point], np.ones(self.n), truth(points)[point] + errors)

    def fit(self, rng: np.random.Generator, data: Data, truth: Target) -> Estimate:
        """Fit the estimator. Only an oracle gets to see the `truth`."""
        model = self.activation.function, self.general_prior()
        given = FitOptions(*model, self.sampler, *self._training, truth)
        return self.estimator.fit(data, self.known, rng, given)

    def noise_scores(self, truth: Target, data: Data, series: CosineSeries) -> np.ndarray:
        """The noise's coefficients in the terms that the design resolves."""
        side = min(self.side, max(16, _SCORED // len(data.points)))
        shape = tuple(min(side, count) for count in series.coefficients.shape)
        return noise_scores(data.points, data.counts, data.means - truth(data.points), shape)

    def references(self, truth: Target, data: Data) -> Result:
        """The best linear estimator's exact risk, and its loss on this noise.

        A user's noise law gets the first alone, as its variance may differ between points. Where
        the covariates are too many for a series, or may not be uniform, there is neither.
        """
        noise = self.noise * deviation(self.noise_law, self.dim)
        if self.dim > MAX_DIM or not self.design.traits.uniform or noise == 0:
            return {}
        series = cosine_series(truth, self.dim)
        result = {"risk_linear": rounded(series.linear_risk(self.n, noise))}
        if not self.noise_law.is_users:
            scores = self.noise_scores(truth, data, series)
            result["risk_oracle"] = rounded(linear_loss(series, self.n, noise, self.n, scores))
        return result

    def guarantee(self) -> Result:
        """Theorem 6's hypothesis, and the bound that it then gives with no unknown constant.

        `cover_error` is the largest error, over the unit Sobolev ball, of networks inside the
        prior's balls. `risk_bound` is Theorem 2 at those networks.
        """
        sigma, prior = self.activation.function, self.scales()
        error = cover(self.smoothness, self.dim, self.width, sigma, prior).error
        result = {"cover_error": rounded(error, 4)}
        with contextlib.suppress(UsageError):  # Theorem 2 does not cover every activation.
            cube = bounds.Measure.uniform(self.dim, -1.0, 1.0)
            setup = bounds.Setup(sigma, cube, self.width, prior, self.n, self.beta)
            result["risk_bound"] = rounded((error + math.sqrt(bounds.corollary_15(setup))) ** 2, 4)
        return result

    def score(self, truth: Target, data: Data, estimate: Estimate) -> Result:
        r"""Measure $\|\hat f_n - f\|^2$ under the design's law, and at its own points."""
        result = estimate.risk(self.risk_points, truth(self.risk_points))
        points, counts = data.points[data.counts > 0], data.counts[data.counts > 0]
        errors = estimate.predict(points) - truth(points)
        result["risk_design"] = rounded(np.average(errors**2, weights=counts))
        result |= self.references(truth, data)
        if self.prior.traits.checked and self.estimator.is_default and self.is_plain:
            result |= self.guarantee()
        result |= estimate.columns | {"converged": estimate.columns.get("converged", True)}
        return result | (_line(self, truth, data, estimate) if self.keep_line else {})

    def run(self, seeds: Seeds, truth: Target | None = None) -> Result:
        """Draw, observe, fit and score. `truth` replaces the function of the class."""
        truth = truth or self.truth(seeds)
        data = self.observe(seeds, truth)
        return self.score(truth, data, self.fit(seeds.rng(), data, truth))

    def cell(
        self, labels: Mapping[str, Any] | None = None, task: Task | None = None, **more: Any
    ) -> Cell:
        """This trial as a unit of work. One beyond a limit is refused.

        `labels` are further columns for its row. A `task` computes it in place of `run`, and gets
        its `settings` and `more` as keywords.
        """
        if check_count("n", self.n) > MAX_N:
            raise UsageError(
                f"Width {self.width} would need n = {Decimal(self.n):.3g}, beyond the limit of "
                f"{MAX_N:g}. Lower the width, smoothness, noise or beta, or give n."
            )
        if self.estimator.traits.network:
            check_count(f"The width at n = {self.n}", self.width, most=MAX_WIDTH)
        self.estimator.check_design(self.design, self.dim, self.points, self.n)
        if self.activation.name == "maiorov-hat" and not self.estimator.traits.takes_ramps:
            raise self.estimator.refusal("cannot take the kinks of maiorov-hat. Use maiorov.")
        usual = self.prior.traits.rule
        if self.estimator.traits.network and not (self.estimator.traits.sampled or usual):
            self.scales()  # Refuses another prior than the paper's.
        descents = math.prod(self._training)
        learns = not usual and bool(self.general_prior().learned)
        cost = fit_cost(self.estimator, self.known, self.points, self.sampler, descents, learns)
        seconds = cost.seconds + self.noise_law.seconds(self.n)
        family = "" if usual else f" {self.prior.name}"
        cost = replace(cost, seconds=seconds, shape=f"{self.activation.name} {cost.shape}{family}")
        parts = {name: getattr(self, name).name for name in ("activation", *stored.UNSTATED)}
        labels = {**(labels or {}), **parts, "design_size": self.points}
        labels |= {"effective_dim": self.effective_dim} if self.effective_dim < self.dim else {}
        return Cell(task or TASK, self.settings() | more, labels, cost)


def _line(trial: Trial, truth: Target, data: Data, estimate: Estimate) -> Result:
    """Along the first axis, through the middle of the grid. Errors are kept, being so small."""
    middle = (trial.side // 2 + 0.5) / trial.side
    line = np.full((max(_LINE_POINTS, trial.keep_line or 0), trial.dim), middle)
    line[:, 0] = np.linspace(0, 1, len(line))
    seen = np.flatnonzero(np.isclose(data.points[:, 1:], middle).all(axis=1) & (data.counts > 0))
    seen = seen[:: 1 + len(seen) // (_LINE_DATA + 1)]
    spread = estimate.spread(line)
    return {
        "line_target": rounded(truth(line)),
        "line_error": rounded(estimate.predict(line) - truth(line), 3),
        "line_std": None if spread is None else rounded(spread, 3),
        "data_x": rounded(data.points[seen, 0], 4),
        "data_error": rounded((data.means - truth(data.points))[seen], 3),
    }


def _compute(seeds: Seeds, **settings: Any) -> Result:
    return Trial.from_settings(settings).run(seeds)


TASK = Task("regression", 1, _compute, verify={"risk": "risk_error", "risk_linear": 1e-5})
