"""The conjectures of `layers`, and its tables."""

from collections.abc import Iterator

import pandas as pd

from pacjax.evidence import intervals
from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.simulation import curve_claims
from pacjax.simulation.curve import Curve
from pacjax.theory.rates import sobolev_exponent

METHODS = {
    "one": "one layer",
    "two": "two layers",
    "three": "three layers",
    "waist": "three layers with a learned waist",  # In the results of release 0.2.0.
    "fixed": "two layers, the first fixed",
    "trained": "the best trained deep network",
    "process": "the best Gaussian process",
    "boosting": "boosting",
}
DEEP, RIVALS = ("two", "three", "waist"), ("process", "boosting")
STEPS = [
    ("two", "one"),
    ("fixed", "two"),
    ("three", "two"),
    ("three", "trained"),
    ("three", "process"),
]
TOLERANCE = 0.1  # Of a slope over little more than one decade, and of a ratio of risks.


def title(target: str, dim: int) -> str:
    """What the report calls a target."""
    return f"{'Sobolev class' if target == 'sobolev' else 'composition'}, {dim} inputs"


def _targets(table: pd.DataFrame) -> Iterator[tuple[str, dict[str, Curve]]]:
    for name, rows in table.groupby("panel", sort=False):
        methods = rows.groupby("method", sort=False)
        yield name, {key: Curve(own, f"{METHODS[key]}; {name}") for key, own in methods}


def _fast(curve: Curve, role: Role) -> Claim:
    """A deep network should learn a composition at the rate of its rough part, or faster."""
    theory = -sobolev_exponent(1, 1)
    text = f"The slope is at most {theory:.2f} + {TOLERANCE:g}"
    return curve_claims.judge(
        curve, text, lambda s, rows: s.at_most(curve.fit(rows), theory, TOLERANCE), role=role
    )


def _plain(curve: Curve) -> Claim:
    """The rate of a method that sees only how smooth the whole target is."""
    target, dim = curve.first[["target", "dim"]]
    theory = -sobolev_exponent(*((2, dim) if target == "sobolev" else (1, dim // 2 * 2)))
    text = f"The slope is within {TOLERANCE:g} of {theory:.2f}"
    return curve_claims.judge(
        curve, text, lambda s, rows: s.within(curve.fit(rows), theory, TOLERANCE)
    )


def _no_gain(statement: Statement, rows: pd.DataFrame) -> Claim:
    ratio = intervals.ratio_interval(rows[~rows["beside"]], rows[rows["beside"]])
    return statement.at_least(ratio, 1, TOLERANCE)


def _conjectures(curve: Curve, methods: dict[str, Curve]) -> Iterator[Claim]:
    method, composed = curve.first.method, curve.first.target == "composition"
    role = Role.STATEMENT if (deep := method in DEEP) else Role.CONTROL
    if method in ("one", "process") or (deep and not composed):
        yield _plain(curve)
    if composed and (deep or method == "process"):
        yield _fast(curve, role)
    if deep and (one := methods.get("one")):
        if composed:
            text = f"The slope is at least {TOLERANCE:g} steeper than with one layer"
            yield curve_claims.against(curve, one, text, -TOLERANCE, intervals.slope_gap_interval)
        else:
            text = f"The risk is at most {TOLERANCE:.0%} lower than with one layer"
            yield curve_claims.judge(curve, text, _no_gain, beside=one)
    if deep and (trained := methods.get("trained")):
        text = f"The risk is no higher than that of {METHODS['trained']}"
        yield curve_claims.against(curve, trained, text, 1)
    if composed and (deep or method == "fixed"):
        for rival in filter(None, map(methods.get, RIVALS if deep else ["process"])):
            text = "At the largest n, the risk is at most half of that of "
            text += METHODS[rival.first.method]
            yield curve_claims.against(curve, rival, text, 0.5, intervals.last_ratio_interval, role)


def judge(table: pd.DataFrame) -> Iterator[Claim]:
    """A claim is left open where chains that did not converge could decide it."""
    for _, methods in _targets(table):
        for curve in methods.values():
            yield from _conjectures(curve, methods)


def slopes(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve, with its risk at the largest n, and how its width grows."""
    rows = []
    for name, methods in _targets(table):
        for method, curve in methods.items():
            means = curve.cells.groupby("n")[["risk", "width", "converged"]].mean()
            ends = means["risk"].iloc[-1], *means["width"].iloc[[0, -1]]
            rows.append((name, METHODS[method], *curve.slope, *ends, means["converged"].min()))
    found = ["slope", "low", "high", "last_risk", "first_width", "last_width", "least_converged"]
    return pd.DataFrame(rows, columns=["target", "method", *found])


def _named(name: str, interval: intervals.Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))


def gains(table: pd.DataFrame) -> pd.DataFrame:
    """For each step: the change in slope, and the ratio of the risks over all sizes."""
    rows = [
        {"target": name, "method": METHODS[new], "against": METHODS[old]}
        | _named("gap", intervals.slope_gap_interval(curves[new].cells, curves[old].cells))
        | _named("ratio", intervals.ratio_interval(curves[new].cells, curves[old].cells))
        for name, curves in _targets(table)
        for new, old in STEPS
        if new in curves and old in curves
    ]
    return pd.DataFrame(rows)
