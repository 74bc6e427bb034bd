"""Twelve known rates and a common mistake beside each, judged by `pacjax.rate_test`."""

import textwrap
from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pacjax import rate_test
from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.rates.figure import draw_errors
from pacjax.rates.front import RateTest
from pacjax.report import style
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.sweep.replicates import run_replicate
from pacjax_experiments.textbook.examples import EXAMPLES, Example


def _compute(seeds: Seeds, example: str, miss: bool, size: float, replicates: int) -> Result:
    """The errors that `pacjax.simulate` gives with the run's seed."""
    own = EXAMPLES[example]
    params = own.miss if miss else {}
    rows = [run_replicate(own.trial, size, seeds.seed, i, **params) for i in range(replicates)]
    return {"errors": rounded([row["error"] for row in rows], 4 if own.random else 6)}


TASK = Task("textbook", revision=1, function=_compute, verify={"errors": 2e-3})


def cells(settings: Settings) -> Iterator[Cell]:
    """A cell holds all the replicates of one curve at one size."""
    for name in settings.example:
        own = EXAMPLES[name]
        replicates = (settings.replicates or own.replicates) if own.random else 1
        for size in own.sizes:
            share = min(size / own.sizes[-1], own.sizes[-1] / size)  # Steps fall, and counts rise.
            cost = Cost(replicates * (5e-5 + share * own.seconds), 30 * share)
            for miss in (False, True):
                asked = {"example": name, "miss": miss, "size": size, "replicates": replicates}
                yield Cell(TASK, asked, cost=cost)


def _test(own: Example, table: pd.DataFrame) -> RateTest:
    rows = [
        (bool(cell.miss), cell.size, replicate, error)
        for cell in table.sort_values("miss").itertuples()
        for replicate, error in enumerate(cell.errors)
    ]
    columns = ["miss", own.test.get("size", "n"), "replicate", "error"]
    return rate_test(pd.DataFrame(rows, columns=columns), by="miss", **own.test)


def _claims(own: Example, test: RateTest) -> Iterator[Claim]:
    for row in test.slopes.itertuples():
        text = f"{own.title}, {own.words[row.miss]}: the {own.axes[1]} has the slope {own.rate}"
        role = Role.CONTROL if row.miss else Role.STATEMENT
        yield Statement(text, "conjecture", role).of_slope(row)


def _draw(panel: Axes, own: Example, test: RateTest) -> None:
    handles = []
    for labels, judged in test.curves:
        look = style.look(labels["miss"])
        draw_errors(panel, judged, look)
        slope = "{:z.2f} [{:z.2f}, {:z.2f}]".format(*judged.slope).replace("-", "−")
        label = f"{own.words[labels['miss']]}: {slope}"
        handles.append(Line2D([], [], linestyle="none", label=label, **look))
    panel.set(xlabel=own.axes[0], ylabel=textwrap.fill(own.axes[1], 20))
    panel.set_title(f"{own.title}: {own.rate}", pad=23)
    above: dict = {"loc": "lower center", "bbox_to_anchor": (0.42, 1), "borderaxespad": 0}
    snug: dict = {"handlelength": 0.8, "handletextpad": 0.3, "labelspacing": 0.2, "borderpad": 0.2}
    panel.legend(handles=handles, fontsize=6.5, **above, **snug).set_in_layout(False)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """A claim for each curve, and a panel for each example."""
    names = [name for name in EXAMPLES if name in set(table["example"])]
    figure, panels = style.grid(len(names), 3, height=2.3, gridspec_kw={"hspace": 0.07})
    claims, slopes = list[Claim](), []
    for name, panel in zip(names, panels, strict=True):
        own = EXAMPLES[name]
        test = _test(own, table[table["example"] == name])
        claims += _claims(own, test)
        _draw(panel, own, test)
        found = test.slopes[["slope", "low", "high", "line", "theory", "verdict", "reason"]].copy()
        found.insert(0, "case", [own.words[miss] for miss in test.slopes["miss"]])
        found.insert(0, "example", name)
        slopes.append(found)
    return Findings(claims, {"rates": figure}, {"slopes": pd.concat(slopes, ignore_index=True)})
