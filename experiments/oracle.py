"""Equations 2, 4 and 11 and Theorem 2: the measured risk under each step of the argument."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import FAMILY_ALARM, positive_mean_interval, slope_interval
from pacjax.evidence.rates import slope_tolerance, upper_claim
from pacjax.model.activations import get_activation
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments import oracle_bounds, oracle_figures
from pacjax_experiments.common import brackets, ladder, regression
from pacjax_experiments.common.regression import Regression

ROUNDING = 1e-5
COLD = 0.25  # β/σ² in the control, where the theory asks for 4.
CURVE = ["activation", "target", "dim", "smoothness"]
POINT = [*CURVE, "arm", "n", "width"]
STEPS = ["risk", "equation_2", "equation_4", "with_proposition", "theorem_2", "equation_11"]


def _arms(fit: Regression, on_rule: bool, coldest: bool) -> Iterator[tuple[str, Regression]]:
    yield "main", fit
    ceiling = get_activation(fit.activation).bound
    if on_rule and math.isfinite(ceiling):
        scale = oracle_bounds.narrow_scale(fit.n, fit.beta, fit.width, ceiling)
        yield "narrow", replace(fit, rho2=regression.rounded(scale, 3))
    if coldest:
        yield "cold", replace(fit, beta=COLD * fit.noise**2)


def _point(fit: Regression, labels: dict, replicates: int, settings: Settings) -> Iterator[Cell]:
    """The right sides once, and the fit on each data set."""
    sampled = replace(fit, **regression.sampler_settings(settings))
    cost, points = sampled.cost(), fit.grid_side**fit.dim
    effort = {"annealers": settings.annealers, "steps": settings.steps}
    seconds = 2.5 * brackets.seconds(fit.width, points, *effort.values())
    cost = Cost(seconds, cost.megabytes, f"anneal {cost.shape}")
    yield Cell(oracle_bounds.TASK, {**vars(fit), **effort}, labels, cost)
    yield from (replace(sampled, replicate=each).cell(labels) for each in range(replicates))


def cells(settings: Settings) -> Iterator[Cell]:
    """For one function of each class: every n with every width, and the two controls."""
    yield Cell(oracle_bounds.ERRATUM, {})
    for activation, target, dim, smoothness in itertools.product(
        *(vars(settings)[k] for k in CURVE)
    ):
        noise, beta, rule_beta = ladder.noise_and_beta(settings, target, smoothness, dim)
        theory, widths = ladder.expected_slope(target, smoothness, dim), sorted(settings.width)
        exponent = sobolev_exponent(smoothness, dim)
        rule = dict(ladder.widths_by_size(settings.n, widths, rule_beta, dim, exponent))
        for n, width in itertools.product(rule, widths):
            fit = Regression(target, dim, smoothness, n, width, 0, activation, noise, beta, draw=0)
            on_rule = width == rule[n]
            for arm, variant in _arms(fit, on_rule, (n, width) == (min(rule), widths[:2][-1])):
                more = arm == "cold" or (arm == "main" and on_rule)
                replicates = settings.replicates * (settings.rule_factor if more else 1)
                labels = {"arm": arm, "on_rule": on_rule, "theory": theory}
                yield from _point(variant, labels, replicates, settings)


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
    main = sides[sides["arm"] == "main"][[*CURVE, "n", "width", "distance"]]
    sides = sides.merge(main, "left", on=[*CURVE, "n", "width"], suffixes=("", "_main"))
    return sides.assign(outside=(sides["distance_main"] + np.sqrt(sides["corollary"])) ** 2)


def _risks(fits: pd.DataFrame, sides: pd.DataFrame, alarm: float) -> pd.DataFrame:
    """One row a point: the mean risk on the design with its interval, and the right sides."""
    rows = [
        (*key, *positive_mean_interval(group["risk_design"], alarm), group["converged"].mean())
        for key, group in fits.groupby(POINT, sort=False)
    ]
    means = pd.DataFrame(rows, columns=[*POINT, "risk", "risk_low", "risk_high", "converged"])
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
    warm, cold, narrow = (
        fits[fits["arm"].isin(arms)] for arms in (["main", "narrow"], ["cold"], ["narrow"])
    )
    for bound, source, name in (
        ("equation_2", "paper Equation 2", "the exact right side of (2)"),
        ("equation_4", "paper Equation 4", "(4) with the true remainder"),
        ("theorem_2", "paper Theorem 2", "(6) with an approximant inside the balls"),
        ("equation_11", "paper Equation 11", "(11) with an approximant inside the balls"),
    ):
        yield _under(Statement(f"The risk is at most {name} (ratio)", source), warm, sides, bound)
    text = "The right side of (2) is at most that of (4), squared (ratio)"
    two, four = (sides[[k, f"{k}_low", f"{k}_high"]].to_numpy().T for k in STEPS[1:3])
    yield Statement(text, "paper Equation 4").never_above(two / four[[0, 2, 1]], 1.0, ROUNDING)
    text = f"The risk is at most the exact right side of (2) at β = {COLD:g}σ² (ratio)"
    yield _under(Statement(text, "paper Equation 2", Role.CONTROL), cold, sides, "equation_2")
    if len(narrow):
        text = "The risk is at most (6) with an approximant outside the balls (ratio)"
        yield _under(Statement(text, "paper Theorem 2", Role.CONTROL), narrow, sides, "outside")


def _rate_claims(fits: pd.DataFrame) -> Iterator[Claim]:
    on_rule = fits[fits["on_rule"].astype(bool) & (fits["arm"] != "cold")]
    for (activation, target, dim, smoothness, arm), rows in on_rule.groupby([*CURVE, "arm"]):
        if math.isfinite(get_activation(activation).bound):
            prior = "prior scaled to the class" if arm == "main" else "prior too narrow"
            yield upper_claim(
                f"{prior}; {activation}, {target}, dim {dim:g}, r = {smoothness:g}",
                "paper Theorem 6",
                rows,
                rows["theory"].iloc[0],
                slope_tolerance(dim),
                Role.STATEMENT if arm == "main" else Role.CONTROL,
                lambda cells: slope_interval(cells, "risk_design"),
            )


def _errata(row: pd.Series) -> Iterator[Claim]:
    for name in ("Theorem 6", "Equation 11"):
        text = f"{name} holds for any prior: the estimator 0, if Theorem 3's constant is 1"
        bound = row[f"{name.lower().replace(' ', '_')}_printed"]
        claim = Statement(text, f"paper {name}", Role.ERRATUM).at_most(row.zero_risk, bound)
        meets = row.zero_risk <= 2 * row.floor * (1 + 1e-12)
        yield claim if meets else claim.undecided("The estimator is not shown to satisfy (2).")


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, the factor that each step loses, and two figures."""
    tasks = regression.TASK, oracle_bounds.TASK, oracle_bounds.ERRATUM
    fits, sides, erratum = (table[table["task"] == task.name] for task in tasks)
    fits, sides = (each.astype(dict.fromkeys(["dim", "n", "width"], int)) for each in (fits, sides))
    sides = _with_steps(sides)
    claims = [*_bound_claims(fits, sides), *_rate_claims(fits), *_errata(erratum.iloc[0])]
    points = _risks(fits, sides, 0.05)
    losses = {f"loss_{b}": points[b] / points[a] for a, b in itertools.pairwise(STEPS)}
    points = points.assign(**losses)
    figures = oracle_figures.draw([group for _, group in points.groupby(CURVE, sort=False)])
    return Findings(claims, figures, {"steps": points[[*POINT, "distance", *STEPS, *losses]]})
