"""How often the aggregate's credible bands hold the truth, and how fast they shrink."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from pacjax import rate_test
from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.evidence.intervals import Interval
from pacjax.report import style
from pacjax.report.curves import plot_means
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.sweep.replicates import run_replicate
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.coverage.bands import LEVEL, ORDERS, band

TRUTHS = {
    "prior": "drawn from the prior",
    "rougher": "of smoothness ½",
    "matched": "of smoothness 1",
    "smoother": "of smoothness 2",
}
TOLERANCE = 0.05
_BATCH = 10  # Data sets a cell.
_EXACT = 2  # The β at which the Gibbs posterior is Bayes's, as σ = 1.


def _compute(seeds: Seeds, n: int, first: int, last: int, **params: Any) -> Result:
    """The rows that `pacjax.simulate` gives with the run's seed."""
    rows = pd.DataFrame(run_replicate(band, n, seeds.seed, i, **params) for i in range(first, last))
    return {f"each_{name}": rounded(rows[name].to_numpy(), 3) for name in rows}


TASK = Task("coverage", revision=1, function=_compute, verify={"each_length": 0.3})


def cells(settings: Settings) -> Iterator[Cell]:
    """A cell holds up to ten data sets."""
    grid = settings.truth, settings.scales, settings.beta, settings.n
    for truth, scales, beta, n in itertools.product(*grid):
        asked = {"truth": truth, "learned": scales == "learned", "beta": beta, "n": n}
        for first in range(0, settings.replicates, _BATCH):
            last = min(first + _BATCH, settings.replicates)
            cost = Cost((last - first) * (0.3 if asked["learned"] else 0.1), shape=scales)
            yield Cell(TASK, asked | {"first": first, "last": last}, cost=cost)


def _coverage(rows: pd.DataFrame) -> Interval:
    """With Clopper and Pearson's binomial interval."""
    test = binomtest(int(rows["covered"].sum()), len(rows))
    return Interval(test.statistic, *test.proportion_ci())


def _method(learned: bool, beta: float) -> str:
    return f"{'learned' if learned else 'fixed'} scales, β = {beta:g}σ²"


def _of_coverage(name: str, truth: str, learned: bool, beta: float, share: Interval) -> Claim:
    if truth == "prior" and beta <= _EXACT and not learned:
        role = Role.STATEMENT if beta == _EXACT else Role.CONTROL
        stated = Statement(f"The bands cover 90% of the time; {name}", "conjecture", role)
        return stated.within(share, LEVEL, TOLERANCE)
    if truth == "rougher" and not learned:
        stated = Statement(f"The bands cover under 85% of the time; {name}", "conjecture")
        return stated.at_most(share, LEVEL - TOLERANCE)
    least = LEVEL - TOLERANCE * (learned or truth == "matched")
    stated = Statement(f"The bands cover at least {least:.0%} of the time; {name}", "conjecture")
    return stated.at_least(share, least)


def _of_length(name: str, order: float, rows: pd.DataFrame) -> Claim:
    theory = -sobolev_exponent(order, 1) / 2
    row = rate_test(rows[["n", "length"]], theory, value="length").slopes.iloc[0]
    text = f"The bands' length has the slope {theory:.2f}; {name}"
    return Statement(text, "conjecture").of_slope(row)


def _draw(rows: pd.DataFrame) -> Figure:
    truths, methods = rows.groupby("truth", sort=False), sorted(set(rows["method"]))
    figure, (above, below) = style.panels(2, truths.ngroups, 2.0, sharex=True, sharey="row")
    for top, bottom, (truth, own) in zip(above, below, truths, strict=True):
        for method, curve in own.groupby("method"):
            place = methods.index(method)
            look: dict = style.look(place) | {"linewidth": 0.8, "elinewidth": 0.7, "markersize": 3}
            shift = 1.12 ** (place - (len(methods) - 1) / 2)  # So that the bars stand apart.
            shares = {n * shift: _coverage(each) for n, each in curve.groupby("n")}
            share, low, high = 100 * np.transpose(list(shares.values()))
            top.errorbar(list(shares), share, [share - low, high - share], label=method, **look)
            plot_means(bottom, curve, "length", linestyle="-", **look)
        top.axhline(100 * LEVEL, color=style.GREY, linestyle="--", linewidth=0.8)
        top.set_title(f"truth {TRUTHS[truth]}")
        bottom.set_xlabel("sample size $n$")
    above[0].set_ylabel("coverage, %")
    below[0].set_ylabel("mean length of the band")
    handles = dict(sorted(style.labelled(above).items()))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=min(3, len(above)))
    return figure


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Two claims for each truth and method: on coverage over all sizes, and on length."""
    lists = [name for name in table if name.startswith("each_")]
    rows = table[["truth", "learned", "beta", "n", *lists]].explode(lists, ignore_index=True)
    rows = rows.astype(dict.fromkeys(lists, float))
    rows.columns = rows.columns.str.removeprefix("each_")
    rows = rows.sort_values("truth", key=lambda own: own.map(list(TRUTHS).index), kind="stable")
    rows["method"] = list(map(_method, rows["learned"], rows["beta"]))
    claims, summary = [], []
    for (truth, learned, beta), own in rows.groupby(["truth", "learned", "beta"], sort=False):
        name, share = f"truth {TRUTHS[truth]}; {_method(learned, beta)}", _coverage(own)
        length = _of_length(name, ORDERS.get(truth, 1) if learned else 1, own)
        claims += [_of_coverage(name, truth, learned, beta, share)]
        claims += [length] * (truth != "prior")
        summary.append(
            {"truth": truth, "method": _method(learned, beta), "data_sets": len(own)}
            | dict(zip(("coverage", "low", "high"), share, strict=True))
            | {"length_slope": length.measured, "rhat_over_1.1": np.mean(own["rhat"] > 1.1)}
        )
    return Findings(claims, {"bands": _draw(rows)}, {"coverage": pd.DataFrame(summary)})
