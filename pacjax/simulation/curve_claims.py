"""The claims that are made of a rate curve.

The rate theorems are upper bounds with logarithms and unknown constants, which no finite run can
refute. What a run can test is the slope of log risk on log n over the sizes that it covers.
So every estimator, ours or a user's, is judged by the plain line through all of them.
`detail` is put before the curve's name in a claim's text.
"""

import math
from collections.abc import Callable

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, Verdict, guarded
from pacjax.evidence.intervals import Interval, ratio_interval, size_means
from pacjax.simulation import diagnosis
from pacjax.simulation.cases import users_parts
from pacjax.simulation.curve import Curve
from pacjax.simulation.reference import over_oracle, paired
from pacjax.simulation.standards import log_allowance
from pacjax.theory.temperatures import GAUSSIAN_RATIO

Rule = Callable[[Statement, pd.DataFrame], Claim]
THEOREM = "paper Theorem 6"


def _joined(*phrases: str) -> str:
    return "; ".join(filter(None, phrases))


def judge(
    curve: Curve,
    text: str,
    rule: Rule,
    source: str = "conjecture",
    role: Role = Role.STATEMENT,
    beside: Curve | None = None,
) -> Claim:
    """Apply `rule` to the cells, unless the sampler could be what decides it.

    The claim stands under `source` only if the cells meet its hypotheses. The cells of the curve
    `beside` are passed too, with True in the column `beside`.
    """
    statement = Statement(_joined(text, curve.name), source, role)
    other = [beside.cells.assign(beside=True)] if beside else []
    rows = pd.concat([curve.cells.assign(beside=False), *other], ignore_index=True)
    claim = guarded(lambda some: rule(statement, some), rows, ["beside", "n"])
    coarse = role == Role.STATEMENT and diagnosis.coarse_design(curve.cells)
    return curve.hypotheses.file(claim, rows, [coarse] if coarse else [])


def against(
    curve: Curve,
    other: Curve,
    text: str,
    most: float,
    compare: Callable[[pd.DataFrame, pd.DataFrame], Interval] = ratio_interval,
    role: Role = Role.STATEMENT,
) -> Claim:
    """Our conjecture that `compare` gives at most `most` for two curves on the same data."""

    def rule(statement: Statement, rows: pd.DataFrame) -> Claim:
        return statement.at_most(compare(rows[~rows["beside"]], rows[rows["beside"]]), most)

    return judge(curve, text, rule, role=role, beside=other)


def _of_slope(
    curve: Curve,
    text: str,
    rule: Callable,
    reference: float,
    tolerance: float,
    source: str = "conjecture",
    role: Role = Role.STATEMENT,
) -> Claim:
    """If the slope is off, the note says what the cells show."""

    def of_rows(statement: Statement, rows: pd.DataFrame) -> Claim:
        return rule(statement, curve.fit(paired(rows)), reference, tolerance)

    source = "user" if curve.yours and role == Role.STATEMENT else source
    claim = judge(curve, text, of_rows, source, role)
    off = rule(Statement(text, source), curve.slope.value, reference, tolerance)
    if role != Role.STATEMENT or off.verdict != Verdict.CONTRADICTED:
        return claim
    return claim.noted(diagnosis.causes(curve, reference))


def allowance(curve: Curve) -> float:
    """The slope that the theorem's logarithms add over the curve's range of n."""
    beta = curve.first.get("beta")
    beta = beta if pd.notna(beta) else GAUSSIAN_RATIO
    return log_allowance(curve.cells["n"], beta, curve.standard.logarithms)


def steep_enough(
    curve: Curve, source: str = THEOREM, detail: str = "", role: Role = Role.STATEMENT
) -> Claim:
    """The risk falls at least as fast as `source` says.

    Under the tight standard, the slope may be shallower by what the theorem's logarithms add over
    these n. A curve with a user's part is not lent them. A shallower slope cannot contradict a
    theorem whose bound, with its constants, the risk stays under.
    """
    room, words = curve.tolerance, f"to within {curve.tolerance:g}"
    if allowed := curve.standard.tight and source != "conjecture" and not users_parts(curve.cells):
        room, words = allowance(curve), "allowing for its logarithms"
    text = _joined(f"The risk falls as fast as theory says, {words}", detail)
    claim = _of_slope(curve, text, Statement.at_most, curve.first.theory, room, source, role)
    if allowed and room > 0:
        claim = claim.noted(f"The logarithms add {room:.3f} to the slope.")
    if role == Role.CONTROL or not claim.source.startswith("paper") or not curve.over_bound <= 1:
        return claim
    claim = claim.noted(f"The risk is at most {curve.over_bound:.2g} times the theorem's bound.")
    too_slow = claim.verdict == Verdict.CONTRADICTED
    return claim.undecided("So this slope does not contradict the theorem.") if too_slow else claim


def matches_theory(curve: Curve, detail: str = "") -> Claim:
    """Our conjecture that the slope equals theory."""
    text = f"The slope is within {curve.tolerance:g} of theory"
    text, limits = _joined(text, detail), (curve.first.theory, curve.tolerance)
    return _of_slope(curve, text, Statement.within, *limits)


def not_too_steep(curve: Curve, minimax: float) -> Claim:
    """Our conjecture that the slope is no steeper than the class allows."""
    text = f"The slope is no steeper than the minimax one, to within {curve.tolerance:g}"
    return _of_slope(curve, text, Statement.at_least, minimax, curve.tolerance)


def beats_next_dim(curve: Curve) -> Claim:
    """Our conjecture that the slope is steeper than the minimax slope for one more input."""
    text = "The slope is steeper than the minimax one for one more input"
    return _of_slope(curve, text, Statement.at_most, curve.rival, 0.0)


def headline_room(curve: Curve) -> float:
    """Half of the way from theory to the slope for one more input; NaN if there is none."""
    return (curve.rival - curve.first.theory) / 2 if curve.standard.tight else math.nan


def headline(curve: Curve, detail: str = "", role: Role = Role.STATEMENT) -> Claim:
    """The one test of our curves and of their controls. It allows for no logarithm."""
    if math.isnan(room := headline_room(curve)):
        return steep_enough(curve, "conjecture" if curve.standard.tight else THEOREM, detail, role)
    text = "The slope is nearer to the minimax one than to that for one more input, or steeper"
    limits = curve.first.theory, room
    return _of_slope(curve, _joined(text, detail), Statement.at_most, *limits, role=role)


def near_oracle(curve: Curve, detail: str = "", role: Role = Role.STATEMENT) -> Claim:
    """Our conjecture that the risk stays near the linear oracle's, at every n."""
    most = curve.standard.level
    text = f"At every n, the risk is at most {most:g} times the linear oracle's"

    def rule(statement: Statement, rows: pd.DataFrame) -> Claim:
        each = over_oracle(rows) if curve.standard.tight else rows["risk"] / rows["risk_linear"]
        ratios = size_means(rows.assign(risk=each))
        return statement.all_at_most(ratios[["value", "low", "high"]].T, most)

    return judge(curve, _joined(text, detail), rule, role=role)


def matches_oracle(curve: Curve, detail: str, role: Role = Role.CONTROL) -> Claim:
    """The curve passes both `matches_theory` and `near_oracle`. Its figure is the slope."""
    text = f"The slope is within {curve.tolerance:g} of theory, and the risk near the oracle's"
    limits = curve.first.theory, curve.tolerance
    claim = _of_slope(curve, _joined(text, detail), Statement.within, *limits, role=role)
    if not len(curve.referenced):
        return claim
    low = near_oracle(curve)
    return claim.needing(low).noted(
        f"The slope is {claim.verdict}. The risk reaches {low.measured:.3g} times the "
        f"linear oracle's, against {low.reference:g}, which is {low.verdict}."
    )


def usual(curve: Curve) -> list[Claim]:
    """The claims on one of our own curves: each for which it has a reference.

    A user's estimator gets one verdict, on its exponent.
    """
    if curve.yours:
        return [matches_theory(curve)]
    claims = [steep_enough(curve), matches_theory(curve)]
    if (test := headline(curve)).claim != claims[0].claim:
        claims.insert(0, test)
    return claims + ([near_oracle(curve)] if len(curve.referenced) else [])
