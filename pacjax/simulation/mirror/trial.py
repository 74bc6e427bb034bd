"""The mirror-averaging cell: one data set, the aggregate's risk, and the two bounds on it."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pacjax.errors import check_count
from pacjax.estimators.mirror.average import MAX_N, MirrorAverage, MirrorSampler, fit_mirror
from pacjax.estimators.mirror.path import ClippedModel, Path, Tally, follow
from pacjax.model.ensemble import activate
from pacjax.model.network import Weights
from pacjax.model.observations import midpoint_grid
from pacjax.sampling.convergence import converged
from pacjax.sampling.settings import MAX_WIDTH
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.data import centred, known_of
from pacjax.simulation.mirror import problems
from pacjax.simulation.mirror.reference import MOST_POINTS, linear_mirror
from pacjax.simulation.noise import NoiseLaw
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.stored import IMPLIED
from pacjax.simulation.trial import shared_target
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.classes import TargetClass, class_scale
from pacjax.theory import bounds

_RUNGS = 20  # Of the integral that gives the right side of (1).
_RUNG_DRAWS = 16
_BATCHES = 4
_LINE_STEP = 2  # Every other point of the grid is kept for the figure.


@functools.lru_cache(maxsize=64)
def class_factor(target: TargetClass, smoothness: float) -> float:
    """1 for a class that fills a fair part of [-1, 1]. Any other is scaled to a peak of 0.6."""
    class_scale(target, smoothness, 1)  # Refuses a class that is identically zero.
    peak = float(np.abs(target.survey(smoothness, 1)).max())
    return 1.0 if 0.2 <= peak <= 0.8 else float(f"{0.6 / peak:.3g}")


@dataclass(frozen=True)
class MirrorTrial:
    """The settings of one fit. None stands for the default: for `beta`, the threshold."""

    problem: str
    target: TargetClass
    dim: int
    smoothness: float
    n: int
    width: int
    replicate: int
    points: int
    strata: int
    design: str = "uniform"
    noise: float | None = None
    beta: float | None = None
    draws: int | None = None
    activation: ActivationPart | None = None
    prior: PriorRule | None = None
    noise_law: NoiseLaw | None = None
    most_draws: int | None = None
    base: int | None = None  # Of a density.

    @property
    def kind(self) -> problems.Problem:
        if self.base:
            return problems.Density(self.base)
        return problems.get_problem(self.problem, self.noise, self.noise_law)

    @property
    def sampler(self) -> MirrorSampler:
        """How the prefixes are chosen and sampled."""
        most = self.most_draws or MirrorSampler.most_draws
        return MirrorSampler(self.strata, draws=self.draws, most_draws=most)

    def model(self) -> ClippedModel:
        """The prior depends on the class and the width, never on the drawn target or the data."""
        size = class_factor(self.target, self.smoothness)
        size *= class_scale(self.target, self.smoothness, self.dim)
        kind, scale = self.kind, 1.0 if self.problem == "density" and not self.base else size
        beta, sigma = self.beta or kind.threshold, ActivationPart.get(self.activation).function
        given = {name: getattr(self, name) for name in ("smoothness", "dim", "n", "width")}
        known = replace(known_of(self.target, **given, noise=kind.noise, beta=beta), scale=scale)
        prior = PriorRule.get(self.prior or IMPLIED["prior"]).scales(known)
        return ClippedModel(kind.loss, kind.bounds, beta, self.width, sigma, prior)

    def profile(self, seeds: Seeds, grid: np.ndarray) -> np.ndarray:
        """The same function of the class at every n and in every problem."""
        values = shared_target(seeds, self.target, self.dim, self.smoothness, self.replicate)(grid)
        factor = class_factor(self.target, self.smoothness)
        return np.clip(factor * values, -problems.REACH, problems.REACH)

    def cell(self, labels: Mapping[str, Any]) -> Cell:
        """This fit as a cell. Refuses one beyond the limits."""
        check_count("n", self.n, most=MAX_N)
        check_count(f"The width at n = {self.n}", self.width, most=MAX_WIDTH)
        bounds.check_case(self.model().activation)
        move = 2e-5 + 1e-8 * self.points * self.width * (1 + self.width / 200)
        iterations = 2.5 * (self.strata + 2) * (self.draws or 64) + 2 * _RUNGS * _RUNG_DRAWS
        seconds = 0.1 + NoiseLaw.get(self.noise_law).seconds(self.n)
        seconds += iterations * max(2, self.width // 12) * move
        megabytes = self.sampler.megabytes(self.width, self.points, self.dim)
        shape = f"{self.problem} {labels['activation']} {self.width} {self.points}"
        return Cell(TASK, vars(self), labels, Cost(seconds, megabytes, shape))


def _right_side(
    rng: np.random.Generator, trial: MirrorTrial, x: np.ndarray, truth: np.ndarray, mu: np.ndarray
) -> tuple[float, float, Weights]:
    r"""A bracket of the infimum in (1), with $\beta/(n+1)$, and a network close to $f_P$.

    The infimum is the mean over $m \in [0, n+1]$ of $E\,\ell(f_w, f_P)$ under the law proportional
    to $\exp(-m\,\ell/\beta)\,\pi$. That falls with $m$, so the two Riemann sums enclose it.
    """
    kind, model, n = trial.kind, trial.model(), trial.n
    lengths = np.append(0.0, np.geomspace(min(model.beta, 1 + n / 10), n + 1, _RUNGS))
    law = kind.law(truth, mu)
    tallies = {length: Tally(length * law.counts, law.responses) for length in lengths}
    one = follow(rng, model, x, lengths[None], tallies, _RUNG_DRAWS, _RUNG_DRAWS)
    path = Path(*(field[0] for field in one))
    risks = problems.excess_risk(kind, truth, mu, model.values(path.hidden, path.output, x))
    means, steps, best = risks.mean(axis=1), np.diff(lengths) / (n + 1), int(risks[-1].argmin())
    close = Weights(path.hidden[-1, best], path.output[-1, best][:, None])  # type: ignore[arg-type]
    return float(steps @ means[1:]), float(steps @ means[:-1]), close


def _theorem_2(
    trial: MirrorTrial, x: np.ndarray, truth: np.ndarray, mu: np.ndarray, close: Weights
) -> Result:
    """A bracket of the square of (6): its infimum lies between 0 and one network's distance."""
    model, scale = trial.model(), trial.kind.curvature / 2
    inputs = np.insert(x, 0, 1.0, axis=1)
    measure, beta = bounds.Measure.on_points(inputs, mu), model.beta / scale
    setup = bounds.Setup(model.activation, measure, model.width, model.prior, trial.n, beta)
    hidden, output = (
        layer * min(1.0, radius / float(np.linalg.norm(layer)))
        for layer, radius in zip(close, setup.radii, strict=True)
    )
    fitted = activate(model.activation, inputs @ hidden) @ output[:, 0]
    distance = math.sqrt(mu @ (fitted - truth) ** 2)
    return {
        "theorem_low": scale * bounds.corollary_15(setup),
        "theorem_high": scale * bounds.theorem_2(setup, Weights(hidden, output), distance),
    }


def _risks(
    trial: MirrorTrial, average: MirrorAverage, x: np.ndarray, truth: np.ndarray, mu: np.ndarray
) -> Result:
    """`shortcut` is what strata and sampling add to `risk`, judged by independent chains."""
    risk = functools.partial(problems.excess_risk, trial.kind, truth, mu)
    values = average.functions(x)
    series = np.einsum("s,csdp->cdp", average.shares, values)
    estimate = series.mean(axis=(0, 1))
    batches = np.array_split(series, min(_BATCHES, series.shape[1]), axis=1)
    batch_risks = risk(np.concatenate([batch.mean(axis=1) for batch in batches]))
    base = trial.base or 0
    shortcut = (risk(series.mean(axis=1)).mean() - risk(estimate)) / (len(series) - 1)
    result = {
        "risk": risk(estimate),
        "risk_error": math.hypot(batch_risks.std(ddof=1) / math.sqrt(len(batch_risks)), shortcut),
        "shortcut": shortcut,
        "risk_last": risk(values[:, -1].mean(axis=(0, 1))),
        "integral": base + mu @ estimate if trial.problem == "density" else None,
    }
    if trial.replicate == 0:
        lines = {"line_target": truth, "line_fit": estimate}
        result |= {name: base + line[::_LINE_STEP] for name, line in lines.items()}
    return result


def compute(seeds: Seeds, **settings: Any) -> Result:
    trial = MirrorTrial(**settings)
    kind, model, grid = trial.kind, trial.model(), midpoint_grid(trial.points, trial.dim)
    x, mu = centred(grid), problems.design_masses(trial.design, grid[:, 0])
    truth = kind.truth(trial.profile(seeds, grid), mu)

    references: Result = {}

    def prefixes(lengths: np.ndarray) -> list[Tally]:
        tallies = list(kind.simulate(seeds.rng("data"), kind.law(truth, mu), lengths))
        # A user's noise has no known variance.
        if trial.points <= MOST_POINTS and not NoiseLaw.get(trial.noise_law).is_users:
            loss, risk = linear_mirror(kind, truth, mu, lengths, tallies)
            references.update(risk_oracle=loss, risk_linear=risk)
        return tallies

    average, health = fit_mirror(seeds.rng(), model, x, trial.n, prefixes, trial.sampler)
    low, high, close = _right_side(seeds.rng("bound"), trial, x, truth, mu)
    figures = {
        **_risks(trial, average, x, truth, mu),
        **references,
        "bound_low": low,
        "bound_high": high,
        **_theorem_2(trial, x, truth, mu, close),
        "rhat": max(health.rhat, health.rhat_last),
        "rhat_hidden": health.rhat_hidden,
        "ess_min": health.ess_min,
        "nuts": health.nuts,
    }
    kept = {name: rounded(value, 4) for name, value in figures.items() if value is not None}
    return {**kept, "draws_used": health.draws, "converged": converged(health)}


TASK = Task(
    "mirror", 1, compute, verify={"risk": "risk_error", "bound_low": 0.6, "theorem_low": 1e-3}
)
