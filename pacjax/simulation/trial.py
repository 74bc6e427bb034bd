"""A trial: draw a function, observe it, fit an estimator, and score the fit."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pacjax.errors import UsageError, check_count
from pacjax.estimators.gibbs import Posterior, fit_gibbs, fit_random_features
from pacjax.model.activations import get_activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations, simulate_means
from pacjax.sampling import settings as sampling
from pacjax.sampling.convergence import converged
from pacjax.sampling.diagnostics import Diagnostics
from pacjax.simulation import designs
from pacjax.simulation.priors import default_rho1, default_rho2
from pacjax.simulation.risk import risk_of, risk_points
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.classes import TargetClass
from pacjax.targets.drawing import Target, class_scale, draw_target
from pacjax.targets.sobolev import CosineSeries
from pacjax.theory.temperatures import GAUSSIAN_RATIO

MAX_N = 10**18
SAMPLER = ("kernel", "chains", "warmup", "draws", "effort")
_STORED_AS = {"member": "draw", "keep_line": "curve"}  # Cells' ids depend on these spellings.
_LINE_POINTS = 160


def shared_target(
    seeds: Seeds, target: TargetClass, dim: int, smoothness: float, member: int
) -> Target:
    """The function of the class that every cell of a run gets which asks for this `member`."""
    return draw_target(
        target, smoothness, dim, seeds.shared("target", target, dim, smoothness, member)
    )


@dataclass(frozen=True)
class Trial:
    """The settings of one fit. Fields left at None follow our rules."""

    target: TargetClass
    dim: int
    smoothness: float
    n: int
    width: int
    replicate: int
    activation: str = "tanh"
    noise: float = 1.0
    beta: float = GAUSSIAN_RATIO
    member: int | None = None  # Which function of the class; by default one for each replicate.
    side: int | None = None  # Of the design grid.
    design: str | None = None  # "distinct": n uniform points in place of the grid.
    hidden: str | None = None  # "prior": the hidden layer stays at a prior draw.
    rho1: float | None = None
    rho2: float | None = None
    keep_line: bool | None = None  # Also keep the fit along one line, for a figure.
    kernel: str | None = None
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    effort: float | None = None

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Trial":
        """The trial that a cell holds."""
        fields = {stored: name for name, stored in _STORED_AS.items()}
        return cls(**{fields.get(name, name): value for name, value in settings.items()})

    @property
    def sampler(self) -> sampling.Sampler:
        """How the posterior is sampled."""
        given = {name: getattr(self, name) for name in SAMPLER}
        return sampling.Sampler(**{k: v for k, v in given.items() if v is not None})

    @property
    def grid_side(self) -> int:
        """Design points along each axis."""
        return self.side or designs.grid_side(self.width, self.dim)

    @property
    def risk_points(self) -> np.ndarray:
        """Where the risk is measured."""
        return risk_points(self.dim, self.grid_side)

    def unsampled(self) -> "Trial":
        """The same without the sampler's settings, for a cell that runs no chains on the data."""
        return replace(self, kernel=None, chains=None, warmup=None, draws=None, effort=None)

    def prior(self) -> Prior:
        """It depends on the class and the width, never on the drawn target or the data."""
        rho1 = self.rho1 or default_rho1(self.width, self.dim)
        if self.rho2:
            return Prior(rho1, self.rho2)
        scale = class_scale(self.target, self.smoothness, self.dim)
        return Prior(rho1, default_rho2(self.width, scale))

    def truth(self, seeds: Seeds) -> Target:
        """The same function at every n and in every arm."""
        index = self.replicate if self.member is None else self.member
        return shared_target(seeds, self.target, self.dim, self.smoothness, index)

    def observe(self, seeds: Seeds, truth: Target) -> Observations:
        """Fits that differ only in width, prior or estimator see the same noise on one grid."""
        rng = seeds.shared("noise", self.target, self.dim, self.smoothness, self.n, self.replicate)
        if self.design == "distinct":
            design = rng.uniform(size=(self.n, self.dim)), np.ones(self.n)
        else:
            design = designs.grouped_design(self.n, self.grid_side, self.dim)
        points, counts = design
        means = simulate_means(rng, truth(points), counts, self.noise)
        return Observations(designs.centred(points), counts, means)

    def fit(self, seeds: Seeds, data: Observations) -> tuple[Posterior, Diagnostics | None]:
        """The diagnostics are None where the posterior is exact."""
        model = data, self.width, get_activation(self.activation), self.prior(), self.beta
        if self.hidden == "prior":
            return fit_random_features(seeds.rng(), *model), None
        return fit_gibbs(seeds.rng(), *model, self.sampler)

    def cost(self) -> Cost:
        """Also refuses a fit beyond the limits."""
        check_count("n", self.n, most=MAX_N)
        check_count(f"The width at n = {self.n}", self.width, most=sampling.MAX_WIDTH)
        points = self.n if self.design == "distinct" else self.grid_side**self.dim
        if points > designs.MAX_POINTS:
            raise UsageError(
                f"The design would have {points} points, beyond the limit of "
                f"{designs.MAX_POINTS}. Use a smaller grid."
            )
        sampler = self.sampler
        megabytes = sampling.check_size(self.width, points, self.dim + 1, sampler)
        sweep = sampling.sweep_seconds(self.width, points)
        length = (sampler.warmup or sampling.DEFAULT_WARMUP) + (
            sampler.draws or sampling.DEFAULT_DRAWS
        )
        seconds = (
            sampler.chains * length * sampling.sweeps_per_iteration(self.width, points) * sweep
        )
        if sampler.draws is None:  # Measured: chains grow once n/β passes about 3e8.
            seconds = min(seconds * max(1.0, self.n / self.beta / 3e8) ** 0.7, sampler.effort)
        return Cost(
            0.02 if self.hidden == "prior" else 0.05 + seconds,
            megabytes,
            f"{self.activation} {self.dim} {self.width} {points} {self.hidden}",
        )

    def cell(self, labels: Mapping[str, Any], task: Task | None = None, **more: Any) -> Cell:
        """This fit as a cell. Another `task` gets the fields, and `more`, as its settings."""
        own = {_STORED_AS.get(name, name): value for name, value in vars(self).items()}
        return Cell(task or TASK, own | more, labels, self.cost())


def health(diagnostics: Diagnostics | None) -> Result:
    """The columns on convergence that every sampled cell has."""
    if diagnostics is None:
        return {"converged": True}
    kept = ("rhat", "rhat_mean", "rhat_potential", "ess_min")
    figures = dataclasses.asdict(diagnostics)
    return {
        **{name: rounded(figures[name], 5) for name in kept},
        "iterations": diagnostics.iterations,
        "converged": converged(diagnostics),
    }


def _line(trial: Trial, truth: Target, data: Observations, posterior: Posterior) -> Result:
    """Along the first axis, through the middle of the grid. Errors are kept, being so small."""
    middle = (trial.grid_side // 2 + 0.5) / trial.grid_side
    line = np.full((_LINE_POINTS, trial.dim), middle)
    line[:, 0] = np.linspace(0, 1, _LINE_POINTS)
    points, x = (data.points + 1) / 2, designs.centred(line)
    seen = np.isclose(points[:, 1:], middle).all(axis=1) & (data.counts > 0)
    return {
        "line_target": rounded(truth(line)),
        "line_error": rounded(posterior.mean(x)[:, 0] - truth(line), 3),
        "line_std": rounded(posterior.std(x)[:, 0], 3),
        "data_x": rounded(points[seen, 0], 4),
        "data_error": rounded((data.means[:, 0] - truth(points))[seen], 3),
    }


def score(
    trial: Trial,
    truth: Target,
    data: Observations,
    posterior: Posterior,
    diagnostics: Diagnostics | None,
) -> Result:
    """The risks and the health of a finished fit."""
    result = risk_of(posterior, trial.risk_points, truth(trial.risk_points))
    on_design = posterior.mean(data.points)[:, 0] - truth((data.points + 1) / 2)
    result["risk_design"] = rounded(np.average(on_design**2, weights=data.counts))
    if isinstance(truth.function, CosineSeries):
        result["risk_linear"] = rounded(truth.function.linear_risk(trial.n, trial.noise))
    return (
        result
        | health(diagnostics)
        | (_line(trial, truth, data, posterior) if trial.keep_line else {})
    )


def compute(seeds: Seeds, **settings: Any) -> Result:
    """One cell."""
    trial = Trial.from_settings(settings)
    truth = trial.truth(seeds)
    data = trial.observe(seeds, truth)
    return score(trial, truth, data, *trial.fit(seeds, data))


TASK = Task("regression", 1, compute, verify={"risk": "risk_error", "risk_linear": 1e-5})
