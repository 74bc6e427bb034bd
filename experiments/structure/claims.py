"""What `structure` claims of each set of curves, and its table and figure."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from pacjax import rate_test
from pacjax.evidence import intervals
from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import UNKNOWN, Interval, last_ratio_interval, slope_interval
from pacjax.report import curves, style

METHODS = {
    "aggregate": "the aggregate",
    "trained": "a trained network",
    "process": "a Gaussian process",
    "features": "random features",
}
SHAPES = {
    "ridge": "ridge",
    "additive": "additive",
    "curve": "rows on a curve",
    "surface": "rows on a surface",
}
TOLERANCE = 0.05
_CONTROLLED = 8  # From so many inputs on, random features should miss the rate of a ridge.


def named(table: pd.DataFrame) -> pd.DataFrame:
    """With a `panel` for each set of curves that meet the same rows."""
    cases = zip(table["shape"], table["dim"], table["smoothness"], strict=True)
    panels = [f"{SHAPES[shape]}, {style.inputs(dim)}, r = {r:g}" for shape, dim, r in cases]
    return table.assign(panel=panels).sort_values(["smoothness", "dim"], kind="stable")


def _cases(table: pd.DataFrame) -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    for name, rows in table.groupby("panel", sort=False):
        yield name, {key: rows[rows["method"] == key] for key in METHODS if key in set(rows.method)}


def _difference(ours: pd.DataFrame, theirs: pd.DataFrame) -> Interval:
    """Of the slopes in the limit."""
    rows = pd.concat([ours, theirs])[["method", "n", "replicate", "risk"]]
    found = rate_test(rows, value="risk", by="method").differences
    return Interval(*found.iloc[0, -3:]) if len(found) else UNKNOWN


def _of_slope(rows: pd.DataFrame, role: Role = Role.STATEMENT) -> Claim:
    theory, method = rows.iloc[0][["theory", "method"]]
    text = f"The slope is within {TOLERANCE} of {theory:.3f}; {METHODS[method]}"
    stated = Statement(text, "conjecture", role)
    return guarded(lambda own: stated.within(slope_interval(own), theory, TOLERANCE), rows)


def _of_theorem(ours: pd.DataFrame) -> Claim:
    """It stands under the theorem's name if every target had the close network that we derive."""
    close = ours["distance"].max() <= 1
    text = "The risk is below the bound that has the rate of one input"
    stated = Statement(text, "paper Theorem 2" if close else "conjecture")

    def judge(rows: pd.DataFrame) -> Claim:
        ratios = intervals.size_means(rows.assign(risk=rows["risk"] / rows["risk_bound"]))
        return stated.all_at_most(ratios[["value", "low", "high"]].T, 1.0)

    said = f"The network along θ has up to {ours['distance'].max():.2g} times the error allowed."
    return guarded(judge, ours).noted(said)


def _against(ours: pd.DataFrame, method: str, theirs: pd.DataFrame) -> Iterator[Claim]:
    name = METHODS[method]
    if method != "trained":
        steeper = Statement(f"The slope in the limit is steeper than that of {name}", "conjecture")
        yield guarded(lambda own: steeper.at_most(_difference(own, theirs), 0.0), ours)
    lower = Statement(f"At the largest n, the risk is below that of {name}", "conjecture")
    yield guarded(lambda own: lower.at_most(last_ratio_interval(own, theirs), 1.0), ours)


def judge(table: pd.DataFrame) -> Iterator[Claim]:
    """Those of every set of curves."""
    for name, methods in _cases(table):
        found, first = [], next(iter(methods.values())).iloc[0]
        if (ours := methods.pop("aggregate", None)) is not None:
            found += [_of_slope(ours)] + ([_of_theorem(ours)] if first["shape"] == "ridge" else [])
            found += [claim for rival in methods.items() for claim in _against(ours, *rival)]
        if "features" in methods and first["shape"] == "ridge" and first["dim"] >= _CONTROLLED:
            found += [_of_slope(methods["features"], Role.CONTROL)]
        yield from (replace(claim, claim=f"{claim.claim}; {name}") for claim in found)


def slopes(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each curve. A rival's has the aggregate's last risk over its own."""
    rows = []
    for name, methods in _cases(table):
        for method, own in methods.items():
            rival = method != "aggregate" and "aggregate" in methods
            ratio = last_ratio_interval(methods["aggregate"], own) if rival else UNKNOWN
            last = own.groupby("n")["risk"].mean().iloc[-1]
            figures = *slope_interval(own), own["theory"].iloc[0], last, *ratio
            rows.append((name, METHODS[method], *figures))
    found = ["slope", "low", "high", "theory", "last_risk", "ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=["case", "method", *found])


def draw(table: pd.DataFrame) -> Figure:
    """A panel for each set of curves, with the slope of theory through the aggregate's risks."""
    cases = list(_cases(table))
    figure, axes = style.grid(len(cases), 4, height=2.3, sharey="row")
    for place, (panel, (name, methods)) in enumerate(zip(axes, cases, strict=True)):
        for method, own in methods.items():
            look = {"linestyle": "-", "linewidth": 0.8, **style.look(list(METHODS).index(method))}
            means = curves.plot_means(panel, own, label=METHODS[method], markersize=3, **look)
            if method == "aggregate":
                curves.plot_slope(panel, means, own["theory"].iloc[0], color="black", ls="--")
        panel.set(title=name, xlabel="rows $n$", ylabel="" if place % 4 else curves.RISK_LABEL)
    curves.key_below(figure, table, *style.labelled(axes).values(), dashed="slope of theory")
    return figure
