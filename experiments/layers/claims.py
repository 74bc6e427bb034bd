"""The conjectures of `layers`, and its tables."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement, Verdict
from pacjax.evidence.intervals import Interval, ratio_interval, slope_gap_interval, slope_interval
from pacjax.theory.rates import sobolev_exponent

METHODS = {
    "one": "one layer",
    "two": "two layers",
    "three": "three layers",
    "waist": "three layers with a learned waist",
    "fixed": "two layers, the first fixed",
    "process": "the best Gaussian process",
    "boosting": "boosting",
}
DEEP, RIVALS = ("two", "three", "waist"), ("process", "boosting")
STEPS = [
    ("two", "one"),
    ("fixed", "two"),
    ("three", "two"),
    ("waist", "three"),
    ("waist", "one"),
    ("waist", "process"),
]
TOLERANCE = 0.1  # Of a slope over little more than one decade, and of a ratio of risks.
Curves = dict[str, pd.DataFrame]


def title(target: str, dim: int) -> str:
    """What the report calls a target."""
    return f"{'Sobolev class' if target == 'sobolev' else 'composition'}, {dim} inputs"


def _targets(table: pd.DataFrame) -> Iterator[tuple[str, Curves, Curves]]:
    """Each target's curves by method: those of the full runs, and those of the short runs."""
    for name, rows in table.groupby("panel", sort=False):
        full, short = (
            dict(list(rows[rows["short"] == own].groupby("method", sort=False))) for own in (0, 1)
        )
        yield name, full, short


def _slope(curve: pd.DataFrame) -> Claim:
    """A deep network should learn a composition at the rate of its rough part, or faster."""
    target, dim, method = curve.iloc[0][["target", "dim", "method"]]
    upper = target == "composition" and method in (*DEEP, "fixed")
    order, inputs = (2, dim) if target == "sobolev" else (1, 1 if upper else dim // 2 * 2)
    theory = -sobolev_exponent(order, inputs)
    text = f"The slope is {'at most ' * upper}{theory:.2f}; {METHODS[method]}"
    stated = Statement(text, "conjecture", Role.CONTROL if method == "fixed" else Role.STATEMENT)
    return (stated.at_most if upper else stated.within)(slope_interval(curve), theory, TOLERANCE)


def _halves(curves: Curves, method: str, rival: str) -> Claim:
    own, role = curves[method], Role.CONTROL if method == "fixed" else Role.STATEMENT
    text = f"At the largest n, the risk is at most half of that of {METHODS[rival]}"
    ratio = ratio_interval(own[own["n"] == own["n"].max()], curves[rival])
    return Statement(f"{text}; {METHODS[method]}", "conjecture", role).at_most(ratio, 0.5)


def _conjectures(curves: Curves) -> Iterator[Claim]:
    yield from (_slope(curve) for method, curve in curves.items() if method != "boosting")
    for deep in (method for method in DEEP if method in curves and "one" in curves):
        name, pair = METHODS[deep], (curves[deep], curves["one"])
        if pair[0]["target"].iloc[0] == "sobolev":
            stated = Statement(f"The risk is no lower than with one layer; {name}", "conjecture")
            yield stated.at_least(ratio_interval(*pair), 1, TOLERANCE)
            continue
        stated = Statement(f"The slope is steeper than with one layer; {name}", "conjecture")
        yield stated.at_most(slope_gap_interval(*pair), -TOLERANCE)
        yield from (_halves(curves, deep, rival) for rival in RIVALS if rival in curves)
    if {"fixed", "process"} <= set(curves):
        yield _halves(curves, "fixed", "process")


def _largest_move(full: pd.DataFrame, short: pd.DataFrame) -> float:
    means = [each.groupby("n")["risk"].mean() for each in (full, short)]
    return float((means[0] / means[1] - 1).abs().max())


def judge(table: pd.DataFrame) -> Iterator[Claim]:
    """A claim is left open if the short runs reach the opposite verdict."""
    for name, full, short in _targets(table):
        found = []
        for claim, twin in zip(_conjectures(full), _conjectures(full | short), strict=True):
            opposite = {claim.verdict, twin.verdict} == {Verdict.CONSISTENT, Verdict.CONTRADICTED}
            found += [
                claim.undecided("The short runs have the opposite verdict.") if opposite else claim
            ]
        for method, curve in short.items():
            text = f"Four times the iterations move no mean risk by over 10%; {METHODS[method]}"
            found += [Statement(text, CHECK).at_most(_largest_move(full[method], curve), TOLERANCE)]
        yield from (replace(claim, claim=f"{claim.claim}; {name}") for claim in found)


def _named(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))


def slopes(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve, with its risk at the largest n, and what the longer runs change."""
    rows = []
    for name, full, short in _targets(table):
        for method, curve in full.items():
            slope = _slope(curve)
            row = {"target": name, "method": METHODS[method], "slope": slope.measured}
            row |= {"low": slope.low, "high": slope.high}
            row |= {"last_risk": curve.groupby("n")["risk"].mean().iloc[-1]}
            if method in short:
                row |= {"rhat": curve["rhat"].median()}
                row |= _named("full_over_short", ratio_interval(curve, short[method]))
            rows.append(row)
    return pd.DataFrame(rows)


def gains(table: pd.DataFrame) -> pd.DataFrame:
    """For each step: the change in slope, and the ratio of the risks over all sizes."""
    rows = [
        {"target": name, "method": METHODS[new], "against": METHODS[old]}
        | _named("gap", slope_gap_interval(full[new], full[old]))
        | _named("ratio", ratio_interval(full[new], full[old]))
        for name, full, _ in _targets(table)
        for new, old in STEPS
        if new in full and old in full
    ]
    return pd.DataFrame(rows)
