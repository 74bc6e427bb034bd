"""Section 6.3: the aggregate beside trained networks, a Gaussian process and a linear oracle."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval, ratio_interval, slope_interval
from pacjax.evidence.rates import slope_tolerance, upper_claim
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments import baselines_figures
from pacjax_experiments import baselines_rivals as rivals
from pacjax_experiments.baselines_figures import METHODS
from pacjax_experiments.common import ladder

SECTION = "paper Section 6.3"
CURVE = ["target", "dim", "smoothness"]
CLOSE_FACTOR = 1.5  # Of the ratio of two risks.
ROUNDING = 1e-12
MAX_POINTS = 2000  # The Gaussian process and the linear oracle take time cubic in the points.
_DIMS = range(1, 11)
_PRINTED_GAINS = {3: 7 / 132, 4: 4 / 91}


def cells(settings: Settings) -> Iterator[Cell]:
    """The data sets of `rate`'s curves, each fitted by every estimator."""
    for target, dim, r in itertools.product(settings.target, settings.dim, settings.smoothness):
        labels = {"theory": ladder.expected_slope(target, r, dim)}
        for fit in ladder.rate_curve(settings, target, r, dim, settings.activation):
            cell = fit.cell(labels, rivals.TASK, steps=settings.steps, restarts=settings.restarts)
            if (points := fit.grid_side**dim) > MAX_POINTS:
                raise UsageError(
                    f"Width {fit.width} needs {points} design points, beyond the Gaussian "
                    f"process's limit of {MAX_POINTS}. Use a smaller width or n."
                )
            runs = settings.restarts * (len(rivals.PENALTIES) + rivals.PLAIN_STEPS)
            training = runs * settings.steps * (2e-5 + 2e-8 * fit.width * points)
            seconds = cell.cost.seconds + training + 3e-6 * points**2
            yield replace(cell, cost=replace(cell.cost, seconds=seconds))


def _gain(s: float, dim: int) -> float:
    """Proposition 7's exponent less Klusowski and Barron's, which is for s = 2."""
    quoted = relu_rates.quoted_exponents(s, dim)["Klusowski and Barron"]
    return relu_rates.barron_exponent(s, dim) - quoted


def _algebra_claims() -> Iterator[Claim]:
    """Each printed formula against the difference of the exponents that it compares."""
    for s, role in ((2, Role.STATEMENT), (1, Role.CONTROL)):
        error = max(abs(_gain(s, dim) - relu_rates.barron_improvement(dim)) for dim in _DIMS)
        text = f"The gain over Klusowski and Barron is as printed (largest error), at s = {s}"
        yield Statement(text, SECTION, role).at_most(error, 0.0, ROUNDING)
    for dim, printed in _PRINTED_GAINS.items():
        text = f"The gain in the exponent at dim {dim} is the printed fraction"
        yield Statement(text, SECTION).within(_gain(2, dim), printed, ROUNDING)
    orders = [(dim / 2 + step * (1.5 * dim + 2) / 8, dim) for dim in _DIMS for step in range(9)]
    error = max(
        abs(
            sobolev_exponent(*case)
            - relu_rates.relu_sobolev_exponent(*case)
            - relu_rates.relu_sobolev_gap(*case)
        )
        for case in orders
    )
    text = "The gap from Proposition 8 to the minimax exponent is as printed (largest error)"
    yield Statement(text, SECTION).at_most(error, 0.0, ROUNDING)


def _exponents(orders: list[float]) -> pd.DataFrame:
    """Section 6.3's exponents. Those for Barron classes are at s = 2, as there."""
    rows = []
    for r, dim in itertools.product(orders, range(1, 6)):
        quoted, covered = relu_rates.quoted_exponents(r, dim), r > dim / 2
        rows.append(
            {
                "r": r,
                "dim": dim,
                "Theorem 6": sobolev_exponent(r, dim),
                "Proposition 8": relu_rates.relu_sobolev_exponent(r, dim) if covered else None,
                "Proposition 7": relu_rates.barron_exponent(2, dim),
                **quoted,
                "gain at s = 2": _gain(2, dim),
            }
        )
    return pd.DataFrame(rows)


def _ratio(cells: pd.DataFrame, top: str, bottom: str = "risk") -> Interval:
    """Of two columns, paired by data set: a geometric mean over the sizes."""
    return ratio_interval(cells.assign(y=cells[top]), cells.assign(y=cells[bottom]), "y")


def _measured_claims(curve: pd.DataFrame) -> Iterator[Claim]:
    first = curve.iloc[0]
    case = f"{first.target}, dim {first.dim}, r = {first.smoothness:g}"
    known = relu_rates.quoted_exponents(first.smoothness, first.dim)["McCaffrey and Gallant"]
    text = f"falls faster than McCaffrey and Gallant's bound (finite-range slope); {case}"
    faster = Statement(f"The aggregate's risk {text}", SECTION)
    yield guarded(lambda rows: faster.at_most(slope_interval(rows), -known), curve)
    frozen = Statement(
        f"The risk of a linear fit with a frozen cutoff {text}", SECTION, Role.CONTROL
    )
    yield frozen.at_most(slope_interval(curve, "risk_frozen"), -known)
    for column in ("risk_draw", "risk_penalised"):
        fit, tolerance = partial(slope_interval, y=column), slope_tolerance(first.dim)
        name = f"{METHODS[column]}; {case}"
        yield upper_claim(name, "conjecture", curve, first.theory, tolerance, fit=fit)

    def compare(text: str, top: str, bottom: str, bound: float) -> Claim:
        statement = Statement(f"{text}; {case}", "conjecture")
        return guarded(lambda rows: statement.at_most(_ratio(rows, top, bottom), bound), curve)

    for column in ("risk_erm", "risk_penalised"):
        yield compare(f"The aggregate has less risk than {METHODS[column]}", "risk", column, 1.0)
    text = f"The aggregate's risk is at most {CLOSE_FACTOR:g} times the Gaussian process's"
    yield compare(text, "risk", "risk_gp", CLOSE_FACTOR)
    text = "Plain ERM is trained far enough to fit the data better than the aggregate"
    yield compare(text, "squares_erm", "squares", 1.0)


def _comparison(table: pd.DataFrame) -> pd.DataFrame:
    """For each estimator: its slope, and its risk and CPU time over the aggregate's."""
    rows = []
    for (key, curve), (column, name) in itertools.product(table.groupby(CURVE), METHODS.items()):
        timer = "seconds_" + baselines_figures.TIMERS[column]
        rows.append(
            (
                *key,
                name,
                *slope_interval(curve, column),
                curve["theory"].iloc[0],
                *_ratio(curve, column),
                _ratio(curve, timer, "seconds_aggregate").value,
            )
        )
    figures = ["slope", "low", "high", "theory", "risk_ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=[*CURVE, "estimator", *figures, "time_ratio"])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes, ratios of risk and of time, and section 6.3's exponents."""
    measured = [claim for _, curve in table.groupby(CURVE) for claim in _measured_claims(curve)]
    comparison = _comparison(table)
    return Findings(
        [*_algebra_claims(), *measured],
        {"baselines": baselines_figures.draw(table, comparison)},
        {"comparison": comparison, "exponents": _exponents(sorted(settings.smoothness))},
    )
