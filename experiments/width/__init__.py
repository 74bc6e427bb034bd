"""Equation (12): risk, squared bias and variance against the width, for one target at a time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval, ratio_interval
from pacjax.simulation.cases import CASE, case_name, complete
from pacjax.simulation.designs import default_size
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.simulation.planning import CurveSettings
from pacjax.simulation.standards import STANDARDS
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded
from pacjax.theory.rates import size_for_width, sobolev_exponent
from pacjax_experiments.width import figures, optimum

SWEEP = [*CASE, "arm"]
_ARMS = {"tied": "growing with the width", "fixed": "fixed"}
LOSS_FACTOR = 1.5  # Of a risk over the least risk.
GROWTH_TOLERANCES = {"tight": 0.05, "loose": 0.1}
_POWERS = {Role.STATEMENT: ("equation (12)", 1), Role.CONTROL: ("the rule for twice the inputs", 2)}
_FLAT = "This estimator does not use the width."
_ANCHOR = 32
_SPAN = 8  # Widths are swept up to equation (12) times this.


def compute(seeds: Seeds, scale1: float | None, scale2: float | None, **settings: Any) -> Result:
    r"""Fit two data sets that share the target, with the prior's scales times these factors.

    Their errors $e$ and $e'$ are independent, so $\langle e, e'\rangle$ is unbiased for the squared
    bias and $\|e - e'\|^2/2$ for the variance. The two add up to the pair's mean risk.
    """
    plain = Trial.from_settings(settings)
    prior, truth, points = plain.general_prior(), plain.truth(seeds), plain.risk_points
    rho1, rho2 = (scale1 and scale1 * prior.rho1), (scale2 and scale2 * prior.rho2)
    trial = replace(plain, rho1=rho1 or plain.rho1, rho2=rho2 or plain.rho2)
    values, errors, halves = truth(points), [], []
    for half in (0, 1):
        data = replace(trial, replicate=2 * trial.replicate + half).observe(seeds, truth)
        estimate = trial.fit(replace(seeds, cell=seeds.cell + bytes([half])).rng(), data, truth)
        errors.append(estimate.predict(points) - values)
        halves.append(estimate.risk(points, values) | estimate.columns)
    rhats = [half.get("rhat") for half in halves]
    return {
        "risk": rounded(np.mean(np.square(errors))),
        "risk_error": rounded(np.hypot(*(half.get("risk_error", 0.0) for half in halves)) / 2, 3),
        "squared_bias": rounded(np.mean(errors[0] * errors[1])),
        "variance": rounded(np.mean((errors[0] - errors[1]) ** 2) / 2),
        "rhat": None if None in rhats else max(filter(None, rhats)),
        "converged": all(half.get("converged", True) for half in halves),
    }


TASK = Task("width", 1, compute, verify={"risk": "risk_error"})


def _cell(trial: Trial, arm: str, rule: int, scale1: float = 1, scale2: float = 1) -> Cell:
    """A factor of 1 stays out of the identity, so the arms share the cells where they cross."""
    factors = {"scale1": scale1, "scale2": scale2}
    given = {name: None if factor == 1 else factor for name, factor in factors.items()}
    cell = trial.cell({"arm": arm, "rule_width": rule}, TASK, **given)
    return replace(cell, cost=replace(cell.cost, seconds=2 * cell.cost.seconds))


def _steepness(trial: Trial) -> float:
    """The prior's ρ1 over the units along an axis, at one fixed size: so it is free of n."""
    power = 1 - sobolev_exponent(trial.smoothness, trial.dim)
    n = size_for_width(_ANCHOR, trial.beta, trial.dim, power)
    return replace(trial, n=n, width=_ANCHOR).general_prior().rho1 / _ANCHOR ** (1 / trial.dim)


def _resized(trial: Trial, width: int, arm: str) -> Trial:
    """ρ1 is given only where the prior would have another, so that equal cells are shared."""
    prior, resized = trial.general_prior(), replace(trial, width=width)
    rho1 = _steepness(trial) * width ** (1 / trial.dim) if arm == "tied" else prior.rho1
    own = arm == "tied" if prior.learned else math.isclose(resized.general_prior().rho1, rho1)
    return resized if own else replace(resized, rho1=rounded(rho1))


def _swept(trial: Trial, swept: list[int], below: int) -> list[int]:
    rule = trial.width
    near = {rule} | {width for width in swept if rule / below <= width <= rule * _SPAN}
    if len(near) < 2:
        raise UsageError(
            f"Equation (12) gives width {rule} at n = {trial.n}, and swept = {swept} has no other "
            f"from {rule / below:g} to {rule * _SPAN}. Add one to swept."
        )
    return sorted(near)


def _member(trial: Trial) -> int:
    """The intervals take the sizes for independent, so they share no target."""
    return trial.n % 10**9 * 10**4 + trial.replicate


def cells(settings: Settings) -> Iterator[Cell]:
    """At each n every width near equation (12), in two arms; and at one n a grid of priors."""
    own = CurveSettings.of(settings, hidden_dims=False)
    for case in own.cases():
        sized, dim = own.sized(case), case.dim
        widest = max(trial.width for trial in sized)
        size = settings.side**dim if settings.side else own.design_size or default_size(widest, dim)
        curve = [
            replace(t, design_size=size, member=0 if settings.targets == "one" else _member(t))
            for t in own.trials(case)
        ]
        for arm, trial in itertools.product(_ARMS, curve):
            for width in _swept(trial, settings.swept, settings.below):
                yield _cell(_resized(trial, width, arm), arm, trial.width)
        if case.estimator.traits.network and not sized[0].general_prior().learned:
            middle = [trial for trial in curve if trial.n == sized[len(sized) // 2].n]
            for trial in middle[: settings.prior_pairs]:
                for scales in itertools.product(sorted({1, *settings.scales}), repeat=2):
                    yield _cell(trial, "priors", trial.width, *scales)


def _over_least(sweep: pd.DataFrame, chosen: pd.Series) -> Interval:
    """The risk of the chosen cells over that at each n's best width: a geometric mean over n.

    The best width is picked on the same data, which can only overstate the ratio.
    """
    mean = sweep.groupby(["n", "width"])["risk"].transform("mean")
    return ratio_interval(sweep[chosen], sweep[mean == mean.groupby(sweep["n"]).transform("min")])


def _chosen(sweep: pd.DataFrame, which: str) -> pd.Series:
    if which == "rule":
        return sweep["width"] == sweep["rule_width"]
    return sweep["width"] == sweep.groupby("n")["width"].transform(which)


def _ignores_width(sweep: pd.DataFrame) -> bool:
    return bool(sweep.groupby(["n", "replicate"])["risk"].nunique().max() == 1)


def _sweep_claims(sweep: pd.DataFrame, standard: str) -> Iterator[Claim]:
    first = sweep.iloc[0]
    case = f"ρ1 {_ARMS[first.arm]}, {case_name(first, ['target'])}"
    limits = replace(STANDARDS[standard], tolerances=(GROWTH_TOLERANCES[standard],) * 2)
    tolerance = limits.tolerance(first.smoothness, int(first.dim))

    def loss(name: str, which: str, role: Role = Role.STATEMENT) -> Claim:
        text = f"{name} has at most {LOSS_FACTOR:g} times the best width's risk; {case}"
        claim = Statement(text, "conjecture", role)
        return guarded(
            lambda rows: claim.at_most(_over_least(rows, _chosen(rows, which)), LOSS_FACTOR), sweep
        )

    def growth(name: str, locate: optimum.Locator, role: Role = Role.STATEMENT) -> Claim:
        whose, times = _POWERS[role]
        power = 1 - sobolev_exponent(first.smoothness, times * first.dim)
        text = f"{name} grows with the power of {whose}, within {tolerance:g}; {case}"
        claim = Statement(text, "conjecture", role)
        found = guarded(
            lambda rows: claim.within(optimum.growth(rows, locate), power, tolerance), sweep
        )
        at_an_end = np.isnan(found.low) and sweep["replicate"].max() and not _ignores_width(sweep)
        return replace(found, note="At some n it may lie beyond the sweep.") if at_an_end else found

    yield loss("The width of equation (12)", "rule")
    yield growth(f"The least width with {optimum.NEAR:g} times the best risk", optimum.least_good)
    if first.arm == "tied":
        yield growth("The best width", optimum.best)
        yield loss("The narrowest network", "min", Role.CONTROL)
        if standard == "tight":
            yield growth("The best width", optimum.best, Role.CONTROL)
    else:  # With ρ1 fixed the risk levels off, and no width is best.
        yield loss("The widest network", "max")


def _prior_claim(grid: pd.DataFrame) -> Claim:
    first = grid.iloc[0]
    case = case_name(first, ["target"])
    text = f"The prior has at most {LOSS_FACTOR:g} times the best prior's risk; {case}"

    def judge(rows: pd.DataFrame) -> Claim:
        mean = rows.groupby(["scale1", "scale2"])["risk"].transform("mean")
        default = rows[(rows["scale1"] == 1) & (rows["scale2"] == 1)]
        ratio = ratio_interval(default, rows[mean == mean.min()])
        return Statement(text, "conjecture").at_most(ratio, LOSS_FACTOR)

    return guarded(judge, grid)


def _optima(sweeps: pd.DataFrame) -> pd.DataFrame:
    """For each n: where the risk is least, and what three widths lose against that."""
    rows = []
    for key, sweep in sweeps.groupby([*SWEEP, "n", "rule_width"]):
        risk = sweep.groupby("width")["risk"].mean()
        widths = (locate(risk.index.to_numpy(), risk.to_numpy()) for locate in optimum.LOCATORS)
        losses = risk.iloc[0], risk.get(key[-1], np.nan), risk.iloc[-1]
        rows.append((*key, *widths, *(loss / risk.min() for loss in losses)))
    found = ["best_width", "least_good_width", "loss_narrowest", "loss_rule", "loss_widest"]
    return pd.DataFrame(rows, columns=[*SWEEP, "n", "rule_width", *found])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Where the best width lies, how it grows, and what equation (12) loses against it."""
    scales = table.reindex(columns=["scale1", "scale2"]).astype(float).fillna(1.0)
    table = complete(table).assign(**scales)
    sweeps, priors = table[table["arm"] != "priors"], table[table["arm"] == "priors"]
    claims = [
        ANY_FUNCTION.file(claim.undecided(_FLAT) if _ignores_width(sweep) else claim, sweep)
        for _, sweep in sweeps.groupby(SWEEP)
        for claim in _sweep_claims(sweep, settings.standard)
    ]
    claims += [ANY_FUNCTION.file(_prior_claim(grid), grid) for _, grid in priors.groupby(SWEEP)]
    optima = _optima(sweeps)
    return Findings(claims, figures.draw(sweeps, priors, optima), {"optima": optima})
