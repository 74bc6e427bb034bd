"""Section 6.3: the aggregate beside trained networks, a Gaussian process and a linear oracle."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.evidence.intervals import Interval, ratio_interval, slope_interval
from pacjax.simulation.curves import Curve, RateCurves
from pacjax.simulation.sizes import CurveSettings, expected_slope
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.baselines import figures, rivals
from pacjax_experiments.baselines.figures import METHODS

SECTION = "paper Section 6.3"
CURVE = ["target", "dim", "smoothness"]
CLOSE_FACTOR = 1.5  # Of the ratio of two risks.
ROUNDING = 1e-12
MAX_POINTS = 2000  # The Gaussian process and the linear oracle take time cubic in the points.
_DIMS = range(1, 11)
_PRINTED_GAINS = {3: 7 / 132, 4: 4 / 91}


def cells(settings: Settings) -> Iterator[Cell]:
    """The data sets of `rate`'s curves, each fitted by every estimator."""
    own = CurveSettings.of(settings)
    for case in own.cases():
        labels = {"theory": expected_slope(case.target, case.smoothness, case.dim)}
        for trial in own.trials(case):
            cell = trial.cell(labels, rivals.TASK, steps=settings.steps, restarts=settings.restarts)
            if (points := trial.grid_side**trial.dim) > MAX_POINTS:
                raise UsageError(
                    f"Width {trial.width} needs {points} design points, beyond the Gaussian "
                    f"process's limit of {MAX_POINTS}. Use a smaller width or n."
                )
            runs = settings.restarts * (len(rivals.PENALTIES) + rivals.PLAIN_STEPS)
            training = runs * settings.steps * (2e-5 + 2e-8 * trial.width * points)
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


def _measured_claims(curve: Curve) -> Iterator[Claim]:
    def of(column: str) -> Curve:
        return replace(curve, fit=partial(slope_interval, y=column))

    def faster(column: str, statement: Statement, rows: pd.DataFrame) -> Claim:
        return statement.at_most(slope_interval(rows, column), known)

    def compare(text: str, top: str, bottom: str, bound: float) -> Claim:
        return curve.judge(text, lambda s, rows: s.at_most(_ratio(rows, top, bottom), bound))

    quoted = relu_rates.quoted_exponents(curve.first.smoothness, curve.first.dim)
    known = -quoted["McCaffrey and Gallant"]
    text = "falls faster than McCaffrey and Gallant's bound (finite-range slope)"
    for name, column, role in (
        ("The aggregate's risk", "risk", Role.STATEMENT),
        ("The risk of a linear fit with a frozen cutoff", "risk_frozen", Role.CONTROL),
    ):
        yield curve.judge(f"{name} {text}", partial(faster, column), SECTION, role)
    for column in ("risk_draw", "risk_penalised"):
        yield of(column).upper("conjecture", METHODS[column])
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
        timer = "seconds_" + figures.TIMERS[column]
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
    drawn = ["slope", "low", "high", "theory", "risk_ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=[*CURVE, "estimator", *drawn, "time_ratio"])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes, ratios of risk and of time, and section 6.3's exponents."""
    measured = [
        claim
        for curve in RateCurves(table, (), named=["target"])
        for claim in _measured_claims(curve)
    ]
    comparison = _comparison(table)
    return Findings(
        [*_algebra_claims(), *measured],
        {"baselines": figures.draw(table, comparison)},
        {"comparison": comparison, "exponents": _exponents(sorted(settings.smoothness))},
    )
