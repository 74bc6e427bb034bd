"""Propositions 7 and 8: ReLU networks on Barron spectral and Sobolev classes."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role
from pacjax.evidence.intervals import slope_interval
from pacjax.simulation import curve_claims
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.curve import Curve
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.hypotheses import BARRON, SOBOLEV
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.reference import paired
from pacjax.simulation.sizes import expected_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, rounded
from pacjax.targets.classes import TargetClass
from pacjax.theory import relu_rates
from pacjax_experiments.relu import figures

CURVE = ["arm", "space", "target", "dim", "smoothness"]
SOURCES = {"barron": "paper Proposition 7", "sobolev": "paper Proposition 8"}
_ORDERS = {  # Of the error against the width, which each proposition takes from Theorem 5.
    "barron": lambda s, dim: relu_rates.barron_orders(s, dim)[0],
    "sobolev": lambda r, dim: min(2, r / (dim + 1)),
}
HYPOTHESES = {  # The Barron ball of an order lies inside the Sobolev ball, which the fits check.
    space: replace(ball, activations=("relu",), aggregate=True, order=_ORDERS[space])
    for space, ball in (("barron", BARRON), ("sobolev", SOBOLEV))
}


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
    return relu_rates.relu_sobolev_exponent(order, dim), -expected_slope(target, order, dim)


def _collapsed(trial: Trial) -> Trial:
    """A prior so tight that the approximant lies far outside the balls of Theorem 2."""
    return replace(trial, rho1=1.0, rho2=rounded(trial.noise / trial.n, 3))


def cells(settings: Settings) -> Iterator[Cell]:
    """A curve for each class, dimension and order, with a few of its data sets as the control."""
    own = CurveSettings.of(settings, hidden_dims=False, activation=ActivationPart.get("relu"))
    for case in own.cases():
        space = settings.space or ("barron" if case.target.name == "barron" else "sobolev")
        guaranteed, minimax = _exponents(space, case.target, case.smoothness, case.dim)
        labels = {"space": space, "theory": claimed_slope(case, -guaranteed), "minimax": -minimax}
        rho1 = settings.rho1 if case.prior.traits.rule else None
        trials = own.trials(replace(case, rho1=rho1), guaranteed)
        yield from (trial.cell({"arm": "main", **labels}) for trial in trials)
        for trial in trials:
            if trial.replicate < settings.controls and case.estimator.is_default:
                yield _collapsed(trial).cell({"arm": "collapsed-prior", **labels})


def _logarithms(row: pd.Series) -> float:
    """Their power in Proposition 7, from which Proposition 8 follows."""
    order = row.smoothness - (row.space == "sobolev") * row.dim / 2
    return max(1.0, 2 * relu_rates.barron_orders(max(order, 0.5), int(row.dim))[1])


def _claims(curve: Curve) -> list[Claim]:
    first, source = curve.first, SOURCES[curve.first.space]
    name = curve.name.replace(", r = ", f", {figures.SYMBOLS[first.space]} = ")
    name = name.replace("relu, ", "", 1)  # Every curve here has these units.
    standard = replace(curve.standard, logarithms=_logarithms(first))
    curve = replace(curve, name=name, standard=standard, hypotheses=HYPOTHESES[first.space])
    if first.arm != "main":
        return [curve_claims.steep_enough(curve, source, "prior collapsed onto zero", Role.CONTROL)]
    if curve.yours:
        return [curve_claims.steep_enough(curve)]
    claims = [
        curve_claims.steep_enough(curve, source),
        curve_claims.not_too_steep(curve, first.minimax),
    ]
    claims += [curve_claims.near_oracle(curve)] if standard.tight and len(curve.ratios) else []
    if standard.tight and first.minimax < first.theory:
        middle = (first.theory + first.minimax) / 2
        text = "The slope is nearer to the minimax one than to the guaranteed one"
        nearer = curve_claims.judge(
            curve, text, lambda s, rows: s.at_most(slope_interval(paired(rows)), middle)
        )
        claims.append(nearer)
    return claims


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
    measured = RateCurves(table, CURVE[:2], named=["target"], standard=STANDARDS[settings.standard])
    slopes = measured.slopes.assign(minimax=[curve.first.minimax for curve in measured])
    slopes["follows"] = slopes.apply(_follows, axis=1)
    claims = [claim for curve in measured for claim in _claims(curve)]
    main_slopes, main = (each[each["arm"] == "main"] for each in (slopes, measured.table))
    drawn = {"exponents": figures.exponents(main_slopes), "risks": figures.risks(main)}
    return Findings(claims, drawn, {"slopes": slopes})
