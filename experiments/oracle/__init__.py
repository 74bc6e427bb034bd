"""Equations 2, 4 and 11 and Theorem 2: the measured risk under each step of the argument."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import FAMILY_ALARM, slope_interval
from pacjax.simulation import brackets, curve_claims
from pacjax.simulation.cases import CASE, complete, users_first
from pacjax.simulation.curve_claims import THEOREM
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.diagnosis import beside_zero
from pacjax.simulation.hypotheses import EQUATION_2, by_pool
from pacjax.simulation.planning import CurveSettings
from pacjax.simulation.sizes import expected_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.simulation.trial import TASK, Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, rounded
from pacjax.theory.bounds import check_case
from pacjax_experiments.oracle import figures
from pacjax_experiments.oracle.sides import ERRATUM, SIDES, ZERO, narrow_scale

ROUNDING = 1e-5
COLD = 0.25  # β/σ² in the control, where the theory asks for 4.
POINT = [*CASE, "arm", "n", "width"]
STEPS = ["risk", "equation_2", "equation_4", "with_proposition", "theorem_2", "equation_11"]


def _arms(trial: Trial, on_rule: bool, coldest: bool) -> Iterator[tuple[str, Trial]]:
    yield "main", trial
    ceiling = trial.activation.function.bound
    if on_rule and math.isfinite(ceiling):
        scale = narrow_scale(trial.n, trial.beta, trial.width, ceiling)
        yield "narrow", replace(trial, rho2=rounded(scale, 3))
    if coldest:
        yield "cold", replace(trial, beta=COLD * trial.noise**2)


def cells(settings: Settings) -> Iterator[Cell]:
    """For one function of each class: every n with every width, and the two controls."""
    yield Cell(ERRATUM, {})
    widths = sorted(settings.width)  # Each meets every n, whether given or their own.
    own = CurveSettings.of(settings, hidden_dims=False, width=None if settings.n else widths)
    for case in own.cases():
        check_case(case.activation.function)
        theory = expected_slope(case.target, case.smoothness, case.dim)
        rule = {trial.n: trial.width for trial in own.sized(case)}
        largest = replace(case, n=max(rule), width=widths[-1], member=0).unsampled()
        yield replace(largest.cell(task=ZERO), cost=Cost())
        for n, width in itertools.product(rule, widths):
            trial, on_rule = replace(case, n=n, width=width, member=0), width == rule[n]
            for arm, variant in _arms(trial, on_rule, (n, width) == (min(rule), widths[:2][-1])):
                more = arm == "cold" or (arm == "main" and on_rule)
                replicates = settings.replicates * (settings.rule_factor if more else 1)
                labels = {"arm": arm, "on_rule": on_rule, "theory": theory}
                effort = settings.annealers, settings.steps
                yield from brackets.point_cells(variant, SIDES, labels, replicates, *effort)


def _with_steps(sides: pd.DataFrame) -> pd.DataFrame:
    """Add the bounds that are made of the stored ones, and the ends of the annealed ones."""
    _, *exact = brackets.ends(sides, "equation_2")
    remainder = np.maximum(brackets.ends(sides, "remainder"), 0)
    four = (sides["distance"].to_numpy() + np.sqrt(remainder)) ** 2
    sides = sides.assign(
        equation_2_low=np.maximum(exact[0], 1e-300),
        equation_2_high=exact[1],
        equation_4=four[0],
        equation_4_low=four[1],
        equation_4_high=four[2],
        with_proposition=(sides["distance"] + np.sqrt(sides["proposition"])) ** 2,
    )
    # Theorem 2 misapplied: each arm's estimation term, with the main arm's approximant.
    main = sides[sides["arm"] == "main"][[*CASE, "n", "width", "distance"]]
    sides = sides.merge(main, "left", on=[*CASE, "n", "width"], suffixes=("", "_main"))
    return sides.assign(outside=(sides["distance_main"] + np.sqrt(sides["corollary"])) ** 2)


def _risks(fits: pd.DataFrame, sides: pd.DataFrame, alarm: float) -> pd.DataFrame:
    """One row a point: the mean risk on the design with its interval, and the right sides."""
    shares = fits.groupby(POINT, sort=False)["converged"].mean().to_numpy()
    means = brackets.mean_risks(fits, POINT, alarm).assign(converged=shares)
    return means.merge(sides.drop(columns=["risk", "converged"], errors="ignore"), on=POINT)


def _under(statement: Statement, fits: pd.DataFrame, sides: pd.DataFrame, bound: str) -> Claim:
    """The mean risk against a bound at every point. Equation 2 can be attained; the rest not."""

    def judge(rows: pd.DataFrame) -> Claim:
        means = _risks(rows, sides, FAMILY_ALARM / len(sides))
        low, high = (means.get(f"{bound}_{end}", means[bound]) for end in ("low", "high"))
        ratio = means["risk"] / means[bound], means["risk_low"] / high, means["risk_high"] / low
        return statement.never_above(ratio, 1.0, ROUNDING)

    return guarded(judge, fits, POINT)


def _bound_claims(fits: pd.DataFrame, sides: pd.DataFrame) -> Iterator[Claim]:
    main, cold, narrow = (fits[fits["arm"] == arm] for arm in ("main", "cold", "narrow"))
    known = sides[sides["arm"] == "main"].dropna(subset="zero_risk")  # Earlier runs have none.
    for bound, name in (
        ("equation_2", "the exact right side of equation (2)"),
        ("equation_4", "the bound (4), with its true remainder"),
        ("theorem_2", "the bound (6), for a network that the prior expects"),
        ("equation_11", "the bound (11), for a network that the prior expects"),
    ):
        text, source = f"The risk is at most {name}", f"paper {bound.replace('_', ' ').title()}"
        claim = _under(Statement(text, source), main, sides, bound)
        yield claim.noted(beside_zero(known[bound], known["zero_risk"])) if len(known) else claim
        if len(narrow):
            yield _under(Statement(f"{text}; narrow prior", source), narrow, sides, bound)
    text = "The right side of (2) is at most the square of that of (4)"
    two, four = (sides[[k, f"{k}_low", f"{k}_high"]].to_numpy().T for k in STEPS[1:3])
    yield Statement(text, "paper Equation 4").never_above(two / four[[0, 2, 1]], 1.0, ROUNDING)
    text = f"The risk is at most the exact right side of (2) at β = {COLD:g}σ²"
    yield _under(Statement(text, "paper Equation 2", Role.CONTROL), cold, sides, "equation_2")
    if len(narrow):
        text = "The risk is at most the bound (6), for a network larger than the prior expects"
        yield _under(Statement(text, "paper Theorem 2", Role.CONTROL), narrow, sides, "outside")


def _filed_claims(fits: pd.DataFrame, sides: pd.DataFrame) -> list[Claim]:
    return EQUATION_2.file_all(_bound_claims(fits, sides), fits[fits["arm"] != "cold"])


def _rate_claims(fits: pd.DataFrame, settings: Settings) -> Iterator[Claim]:
    on_rule = fits[fits["on_rule"].astype(bool) & (fits["arm"] != "cold")]
    fit = partial(slope_interval, y="risk_design")
    for curve in RateCurves(on_rule, fit=fit, standard=STANDARDS[settings.standard]):
        if curve.first.arm != "main":
            yield curve_claims.steep_enough(curve, THEOREM, "prior too narrow", Role.CONTROL)
        elif curve.first.activation != "relu":  # Its rates are those of `relu`.
            yield curve_claims.steep_enough(curve, THEOREM, "prior scaled to the class")


def _errata(row: pd.Series) -> Iterator[Claim]:
    for name in ("Theorem 6", "Equation 11"):
        text = f"{name} holds under a very narrow prior, if Theorem 3's constant is 1"
        bound = row[f"{name.lower().replace(' ', '_')}_printed"]
        claim = Statement(text, f"paper {name}", Role.ERRATUM).at_most(row.zero_risk, bound)
        meets = row.zero_risk <= 2 * row.floor * (1 + 1e-12)
        yield claim if meets else claim.undecided("The estimator is not shown to satisfy (2).")


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, the factor that each step loses, and two figures."""
    tasks = TASK, SIDES, ERRATUM
    table = complete(table)
    fits, sides, erratum = (table[table["task"] == task.name] for task in tasks)
    fits, sides = (each.astype(dict.fromkeys(["dim", "n", "width"], int)) for each in (fits, sides))
    zeros = table.loc[table["task"] == ZERO.name, [*CASE, "zero_risk"]].drop_duplicates(list(CASE))
    sides = _with_steps(sides.drop(columns="zero_risk").merge(zeros, "left", list(CASE)))
    claims = list(by_pool(_filed_claims, fits, sides))
    claims += [*_rate_claims(fits, settings), *_errata(erratum.iloc[0])]
    points = _risks(fits, sides, 0.05)
    losses = {f"loss_{b}": points[b] / points[a] for a, b in itertools.pairwise(STEPS)}
    points = points.assign(**losses)
    cases = [group for _, group in users_first(points).groupby(list(CASE), sort=False)]
    steps = points[[*POINT, "distance", *STEPS, *losses, "zero_risk"]]
    drawn = {"bounds": figures.bounds(cases[0]), "losses": figures.losses(cases)}
    return Findings(claims, drawn, {"steps": steps})
