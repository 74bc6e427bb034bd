"""What the three mirror-averaging experiments share: their ladder of sizes and their claims."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pacjax.estimators.mirror_losses import choose_temperature
from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import (
    FAMILY_ALARM,
    positive_mean_interval,
    ratio_interval,
    slope_interval,
    student_interval,
)
from pacjax.evidence.rates import sharp_claim, upper_claim
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.common import ladder, mirror_exact, mirror_fits
from pacjax_experiments.common.mirror_problems import get_problem

CURVE = ["variant", "target", "smoothness"]
SLOPE_TOLERANCE = 0.1
SHORTCUT_SHARE = 0.1  # Of the risk.
ROUNDING = 1e-9


def fit_cells(
    settings: Settings, problem: str, design: str = "uniform", noise: float | None = None
) -> Iterator[Cell]:
    """A curve of fits for each target class and smoothness."""
    kind = get_problem(problem, noise)
    # Theorem 2 applies at this temperature, which is β itself for a squared loss.
    temperature = 2 * choose_temperature(settings.beta, kind.threshold) / kind.curvature
    variant = {"regression": f"{design} design"}.get(problem, problem)
    for target, smoothness in itertools.product(settings.target, settings.smoothness):
        labels = {"variant": variant, "theory": ladder.expected_slope(target, smoothness, 1)}
        rule = temperature, 1, sobolev_exponent(smoothness, 1)
        for n, width in ladder.widths_by_size(settings.n, settings.width, *rule):
            for replicate in range(ladder.count_replicates(settings, width, 1)):
                where = problem, target, 1, smoothness, n, width, replicate
                how = settings.points, settings.strata, design, noise, settings.beta, settings.draws
                yield mirror_fits.MirrorFit(*where, *how).cell(labels)


def exact_cells(settings: Settings, problem: str, noise: float | None = None) -> Iterator[Cell]:
    """The checks on finite dictionaries."""
    own = {"problem": problem, "noise": noise}
    cost = Cost(0.2 + 3e-3 * settings.dictionaries, shape=problem)
    yield Cell(mirror_exact.DICTIONARIES, {**own, "dictionaries": settings.dictionaries}, {}, cost)
    yield Cell(mirror_exact.STRATA, {**own, "strata": settings.strata}, {}, Cost(shape=problem))


def fits_of(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold a fit, with the middle of each bound's bracket."""
    fits = table[table["task"] == mirror_fits.TASK.name].astype({"converged": bool, "n": int})
    middles = {b: np.sqrt(fits[f"{b}_low"] * fits[f"{b}_high"]) for b in ("bound", "theorem")}
    return fits.assign(**middles)


def case_of(curve: pd.DataFrame) -> str:
    """How claims name a curve."""
    first = curve.iloc[0]
    return f"{first.variant}, {first.target}, r = {first.smoothness:g}"


def _bound_claim(statement: Statement, fits: pd.DataFrame, bound: str) -> Claim:
    """Each end of the interval takes the end of the bound's bracket that is against it."""

    def judge(rows: pd.DataFrame) -> Claim:
        groups = [group for _, group in rows.groupby([*CURVE, "n"])]
        alarm, columns = (
            FAMILY_ALARM / max(len(groups), 1),
            (bound, f"{bound}_high", f"{bound}_low"),
        )
        value, low, high = (
            [positive_mean_interval(g["risk"] / g[column], alarm)[end] for g in groups]
            for end, column in enumerate(columns)
        )
        return statement.all_at_most((value, low, high), 1.0)

    return guarded(judge, fits, [*CURVE, "n"])


def _shortcut_claim(fits: pd.DataFrame) -> Claim:
    text = f"Strata and sampling add at most {SHORTCUT_SHARE:.0%} to the risk of the full average"

    def judge(rows: pd.DataFrame) -> Claim:
        rows = rows.assign(size=rows.groupby([*CURVE, "n"]).ngroup())
        share = ratio_interval(rows.assign(risk=rows["shortcut"]), rows, x="size")
        return Statement(text, "paper Equation 7").at_most(share, SHORTCUT_SHARE)

    return guarded(judge, fits, [*CURVE, "n"])


def _strata_claim(statement: Statement, rows: pd.DataFrame, column: str) -> Claim:
    gaps, errors = (np.concatenate(rows[name].tolist()) for name in (column, f"{column}_error"))
    freedom, alarm = rows["repeats"].min() - 1, FAMILY_ALARM / len(gaps)
    pairs = zip(np.abs(gaps), errors, strict=True)
    value, low, high = np.transpose([student_interval(*p, freedom, alarm) for p in pairs])
    return statement.never_above((value, low, high), 0.0, ROUNDING)


def _exact_claims(table: pd.DataFrame, section: str) -> Iterator[Claim]:
    for row in table[table["task"] == mirror_exact.DICTIONARIES.name].itertuples():
        text = "Exact risk on random finite dictionaries is within (1), as a ratio, at"
        yield Statement(f"{text} the threshold β; {row.problem}", section).at_most(
            row.ratio, 1.0, ROUNDING
        )
        cold = f"{text} 1/{1 / mirror_exact.CONTROL_SHARE:g} of the threshold; {row.problem}"
        yield Statement(cold, section, Role.CONTROL).at_most(row.ratio_cold, 1.0, ROUNDING)
    rows, source = table[table["task"] == mirror_exact.STRATA.name], "paper Equation 8"
    text = "give the exact weights of a finite dictionary on average (largest gap)"
    yield _strata_claim(Statement(f"Stratified prefixes {text}", source), rows, "gap")
    equal = Statement(f"Strata that all weigh the same {text}", source, Role.CONTROL)
    yield _strata_claim(equal, rows, "gap_equal")


def claims(table: pd.DataFrame, section: str) -> Iterator[Claim]:
    """The bounds, the slopes, the shortcut, and the exact checks with their controls."""
    fits = fits_of(table)
    text = "Risk of the clipped networks' average, as a share of {}, is at most 1 at every size"
    for bound, name, source in (
        ("bound", "the right side of (1)", "paper Equation 1"),
        ("theorem", "the bound from (6)", "paper Theorem 2"),
    ):
        yield _bound_claim(Statement(text.format(name), source), fits, bound)
    for _, curve in fits.groupby(CURVE, sort=False):
        case, theory = case_of(curve), curve["theory"].iloc[0]
        yield upper_claim(case, section, curve, theory, SLOPE_TOLERANCE)
        yield sharp_claim(case, curve, theory, SLOPE_TOLERANCE)
    yield _shortcut_claim(fits)
    yield from _exact_claims(table, section)


def slopes(fits: pd.DataFrame) -> pd.DataFrame:
    """One row a curve: its slope, the decades that it spans, and the share of the shortcut.

    `slope_from_8` leaves out narrower networks, whose prior is too flat to bend with the target.
    """
    curves = fits.assign(share=fits["shortcut"] / fits["risk"]).groupby(CURVE, sort=False)
    return ladder.slope_table(fits, CURVE).assign(
        decades=np.log10(curves["n"].max() / curves["n"].min()).to_numpy(),
        slope_from_8=[slope_interval(curve[curve["width"] >= 8]).value for _, curve in curves],
        shortcut=curves["share"].mean().to_numpy(),
    )
