"""Propositions 7 and 8: ReLU networks on Barron spectral and Sobolev classes."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import slope_interval
from pacjax.evidence.rates import slope_tolerance, upper_claim
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.targets.classes import TargetClass
from pacjax.theory import relu_rates
from pacjax_experiments import relu_figures
from pacjax_experiments.common import ladder
from pacjax_experiments.common.regression import Regression, rounded

CURVE = ["arm", "space", "target", "dim", "smoothness"]
SOURCES = {"barron": "paper Proposition 7", "sobolev": "paper Proposition 8"}


def _exponents(space: str, target: TargetClass, order: float, dim: int) -> tuple[float, float]:
    """What the proposition guarantees, and the best that the class allows."""
    if space == "barron":
        guaranteed = relu_rates.barron_exponent(order, dim)
        declared = target.declared_exponent(order, dim)
        return guaranteed, declared or relu_rates.barron_minimax_exponent(order, dim)
    if order <= dim / 2:
        raise UsageError(
            f"Proposition 8 needs a smoothness above dim/2 = {dim / 2:g}, but it is {order:g}. "
            "Raise the smoothness or lower dim."
        )
    return relu_rates.relu_sobolev_exponent(order, dim), -ladder.expected_slope(target, order, dim)


def _collapsed(fit: Regression) -> Regression:
    """A prior so tight that the approximant lies far outside the balls of Theorem 2."""
    return replace(fit, rho1=1.0, rho2=rounded(fit.noise / fit.n, 3))


def cells(settings: Settings) -> Iterator[Cell]:
    """A curve for each class, dimension and order, with a few of its data sets as the control."""
    for target, dim, order in itertools.product(settings.target, settings.dim, settings.smoothness):
        space = settings.space or ("barron" if target.name == "barron" else "sobolev")
        guaranteed, minimax = _exponents(space, target, order, dim)
        labels = {"space": space, "theory": -guaranteed, "minimax": -minimax}
        curve = ladder.rate_curve(settings, target, order, dim, "relu", guaranteed)
        fits = [replace(fit, rho1=settings.rho1) for fit in curve]
        yield from (fit.cell({"arm": "main", **labels}) for fit in fits)
        controls = [_collapsed(fit) for fit in fits if fit.replicate < settings.controls]
        yield from (fit.cell({"arm": "collapsed-prior", **labels}) for fit in controls)


def _claims(curve: pd.DataFrame) -> Iterator[Claim]:
    first = curve.iloc[0]
    order = f"{relu_figures.SYMBOLS[first.space]} = {first.smoothness:g}"
    case, tolerance = f"{first.target}, dim {first.dim}, {order}", slope_tolerance(first.dim)
    source = SOURCES[first.space]
    if first.arm != "main":
        case = f"prior collapsed onto zero; {case}"
        yield upper_claim(case, source, curve, first.theory, tolerance, Role.CONTROL)
        return
    yield upper_claim(case, source, curve, first.theory, tolerance)
    text = f"Lower (finite-range proxy): slope at least minimax − {tolerance:g}; {case}"
    lower = Statement(text, "conjecture")
    yield guarded(
        lambda rows: lower.at_least(slope_interval(rows), first.minimax, tolerance), curve
    )


def _follows(row: pd.Series) -> str:
    """Which of the two exponents the slope's 95% interval holds, or else where it lies."""
    if pd.isna(row.low) or row.least_converged < 0.9:
        return "undecided"
    guaranteed, minimax = (row.low <= slope <= row.high for slope in (row.theory, row.minimax))
    if guaranteed or minimax:
        return "undecided" if guaranteed and minimax else "guaranteed" if guaranteed else "minimax"
    if row.low > max(row.theory, row.minimax):
        return "slower than both"
    return "faster than both" if row.high < min(row.theory, row.minimax) else "between"


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Each measured slope beside the guaranteed one (`theory`) and the minimax one."""
    table = table.sort_values(CURVE, ascending=[False, True, True, True, True], kind="stable")
    curves = table.groupby(CURVE, sort=False)
    slopes = ladder.slope_table(table, CURVE)
    slopes.insert(len(CURVE) + 4, "minimax", curves["minimax"].first().to_numpy())
    slopes["follows"] = slopes.apply(_follows, axis=1)
    claims = [claim for _, curve in curves for claim in _claims(curve)]
    return Findings(claims, relu_figures.draw(table, slopes), {"slopes": slopes})
