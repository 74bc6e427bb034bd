"""The conjectures of `layers`, and its tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval, ratio_interval, slope_gap_interval, slope_interval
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
Curves = dict[str, pd.DataFrame]


def title(target: str, dim: int) -> str:
    """What the report calls a target."""
    return f"{'Sobolev class' if target == 'sobolev' else 'composition'}, {dim} inputs"


def _targets(table: pd.DataFrame) -> Iterator[tuple[str, Curves]]:
    for name, rows in table.groupby("panel", sort=False):
        yield name, dict(list(rows.groupby("method", sort=False)))


def _fast(curve: pd.DataFrame, role: Role) -> Claim:
    """A deep network should learn a composition at the rate of its rough part, or faster."""
    theory = -sobolev_exponent(1, 1)
    stated = Statement(f"The slope is at most {theory:.2f} + {TOLERANCE:g}", "conjecture", role)
    return stated.at_most(slope_interval(curve), theory, TOLERANCE)


def _plain(curve: pd.DataFrame) -> Claim:
    """The rate of a method that sees only how smooth the whole target is."""
    target, dim = curve.iloc[0][["target", "dim"]]
    theory = -sobolev_exponent(*((2, dim) if target == "sobolev" else (1, dim // 2 * 2)))
    stated = Statement(f"The slope is within {TOLERANCE:g} of {theory:.2f}", "conjecture")
    return stated.within(slope_interval(curve), theory, TOLERANCE)


def _halves(own: pd.DataFrame, rival: pd.DataFrame, name: str, role: Role) -> Claim:
    text = f"At the largest n, the risk is at most half of that of {name}"
    ratio = ratio_interval(own[own["n"] == own["n"].max()], rival)
    return Statement(text, "conjecture", role).at_most(ratio, 0.5)


def _no_gain(own: pd.DataFrame, one: pd.DataFrame) -> Claim:
    stated = Statement(
        f"The risk is at most {TOLERANCE:.0%} lower than with one layer", "conjecture"
    )
    return stated.at_least(ratio_interval(own, one), 1, TOLERANCE)


def _steeper(own: pd.DataFrame, one: pd.DataFrame) -> Claim:
    stated = Statement(
        f"The slope is at least {TOLERANCE:g} steeper than with one layer", "conjecture"
    )
    return stated.at_most(slope_gap_interval(own, one), -TOLERANCE)


def _no_worse(own: pd.DataFrame, trained: pd.DataFrame) -> Claim:
    stated = Statement(f"The risk is no higher than that of {METHODS['trained']}", "conjecture")
    return stated.at_most(ratio_interval(own, trained), 1)


def _conjectures(method: str, target: str) -> Iterator[tuple[Callable[..., Claim], list[str]]]:
    """Each rule, with the other methods whose curves it takes."""
    composed, role = target == "composition", Role.STATEMENT if method in DEEP else Role.CONTROL
    if method in ("one", "process") or (method in DEEP and not composed):
        yield _plain, []
    if composed and method in (*DEEP, "process"):
        yield partial(_fast, role=role), []
    if method in DEEP:
        yield _steeper if composed else _no_gain, ["one"]
        yield _no_worse, ["trained"]
    if composed and method in (*DEEP, "fixed"):
        for rival in RIVALS if method in DEEP else ["process"]:
            yield partial(_halves, name=METHODS[rival], role=role), [rival]


def _guarded(rule: Callable[..., Claim], curves: list[pd.DataFrame]) -> Claim:
    def of_rows(rows: pd.DataFrame) -> Claim:
        own = [rows[rows["method"] == curve["method"].iloc[0]] for curve in curves]
        return rule(*own)

    return guarded(of_rows, pd.concat(curves), ["method", "n"])


def judge(table: pd.DataFrame) -> Iterator[Claim]:
    """A claim is left open where chains that did not converge could decide it."""
    for name, curves in _targets(table):
        for method, curve in curves.items():
            for rule, others in _conjectures(method, curve["target"].iloc[0]):
                if set(others) <= set(curves):
                    claim = _guarded(rule, [curve, *map(curves.__getitem__, others)])
                    yield replace(claim, claim=f"{claim.claim}; {METHODS[method]}; {name}")


def _named(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))


def slopes(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve, with its risk at the largest n, and how its width grows."""
    rows = []
    for name, curves in _targets(table):
        for method, curve in curves.items():
            means = curve.groupby("n")[["risk", "width", "converged"]].mean()
            row: dict[str, object] = {"target": name, "method": METHODS[method]}
            row |= dict(zip(("slope", "low", "high"), slope_interval(curve), strict=True))
            row |= {"last_risk": means["risk"].iloc[-1]}
            row |= {"first_width": means["width"].iloc[0], "last_width": means["width"].iloc[-1]}
            rows.append(row | {"least_converged": means["converged"].min()})
    return pd.DataFrame(rows)


def gains(table: pd.DataFrame) -> pd.DataFrame:
    """For each step: the change in slope, and the ratio of the risks over all sizes."""
    rows = [
        {"target": name, "method": METHODS[new], "against": METHODS[old]}
        | _named("gap", slope_gap_interval(curves[new], curves[old]))
        | _named("ratio", ratio_interval(curves[new], curves[old]))
        for name, curves in _targets(table)
        for new, old in STEPS
        if new in curves and old in curves
    ]
    return pd.DataFrame(rows)
