"""What the network adds: the aggregate's risk over that of its limit of infinite width."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pacjax.evidence.claims import CHECK, Claim, Role, Statement, guarded
from pacjax.evidence.intervals import ratio_interval
from pacjax.report import curves, style
from pacjax.simulation.cases import CASE, case_name, case_title
from pacjax.simulation.estimators import Estimator
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.simulation.planning import CurveSettings
from pacjax.simulation.priors import PriorRule
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, rounded

LIMIT, SAMPLED, DRAWN = "infinite-width", "gibbs", "random-features"
NEAR = 0.1  # Of the limit's risk.
GAIN = 0.8  # The ratio of risks that counts as one.
_DATA = [key for key in CASE if key not in ("estimator", "prior")]
_CASE = ["scales", *_DATA]


def cells(settings: Settings) -> Iterator[Cell]:
    """All widths share one prior on functions, which is that of equation (12)'s width."""
    own = CurveSettings.of(settings)
    for trial in (trial for case in own.cases() for trial in own.trials(case)):
        prior, labels = trial.scales(), {"scales": trial.prior.name}
        trial = replace(trial, prior=PriorRule.get(), design_size=trial.points)
        fits = [(name, width) for name in (SAMPLED, DRAWN) for width in settings.units]
        for name, width in [(LIMIT, 1), *fits]:
            rho1, rho2 = rounded([prior.rho1, prior.rho2 * math.sqrt(trial.width / width)])
            fit = replace(trial, estimator=Estimator.get(name), width=width, rho1=rho1, rho2=rho2)
            yield fit.cell(labels)


def _claims(rows: pd.DataFrame) -> Iterator[Claim]:
    limit, sampled, drawn = (rows[rows["estimator"] == each] for each in (LIMIT, SAMPLED, DRAWN))
    name = f"{case_name(rows.iloc[0], ['target'], _DATA)}, prior {rows['scales'].iloc[0]}"

    def near(own: pd.DataFrame, text: str, source: str) -> Claim:
        text = f"{text} is within {NEAR:.0%} of the limit's risk; {name}"
        stated = Statement(text, source)
        return guarded(lambda some: stated.within(ratio_interval(some, limit), 1, NEAR), own)

    def gains(own: pd.DataFrame, text: str, role: Role = Role.STATEMENT) -> Claim:
        text = f"At the largest n, {text} has at most {GAIN:g} of the limit's risk; {name}"
        stated, last = Statement(text, "conjecture", role), own[own["n"] == own["n"].max()]
        return guarded(lambda some: stated.at_most(ratio_interval(some, limit), GAIN), last)

    narrowest, widest = sampled["width"].min(), sampled["width"].max()
    if rows["target"].iloc[0] == "sobolev":
        yield near(sampled[sampled["width"] == widest], f"Width {widest:g}", "conjecture")
    else:
        for width, own in sampled[sampled["width"] < widest].groupby("width"):
            yield gains(own, f"width {width:g}")
    random = f"width {narrowest:g} with random hidden weights"
    yield gains(drawn[drawn["width"] == narrowest], random, Role.CONTROL)
    # With few rows the prior holds the hidden weights, so there the sampler must find the limit.
    first = sampled[(sampled["width"] == widest) & (sampled["n"] == sampled["n"].min())]
    yield near(first, f"At the smallest n, width {widest:g}", CHECK)


def _ratios(rows: pd.DataFrame) -> pd.DataFrame:
    limit, keys = rows[rows["estimator"] == LIMIT], [*_CASE, "estimator", "width", "n"]
    found = [
        (*key, *ratio_interval(own, limit), own["converged"].mean(), own["seconds"].median())
        for key, own in rows[rows["estimator"] != LIMIT].groupby(keys)
    ]
    return pd.DataFrame(found, columns=[*keys, "ratio", "low", "high", "converged", "seconds"])


def _draw(ratios: pd.DataFrame) -> Figure:
    cases, widths = ratios.groupby(_CASE, sort=False), sorted(set(ratios["width"]))
    least = 0.7 * min(0.5, ratios["ratio"].min())
    figure, axes = style.grid(cases.ngroups, height=2.4, sharey=True)
    for panel, (_, case) in zip(axes, cases, strict=True):
        for (name, width), own in case.groupby(["estimator", "width"]):
            look: dict = style.look(widths.index(width)) | {"linewidth": 0.9, "elinewidth": 0.7}
            look |= {"label": f"width {width:g}"} if name == SAMPLED else {"ls": ":", "marker": ""}
            bars = curves.error_bars(own["ratio"], own["low"], own["high"])
            panel.errorbar(own["n"], own["ratio"], bars if name == SAMPLED else None, **look)
            stuck = own[own["converged"] < 0.9]
            panel.plot(stuck["n"], stuck["ratio"], "o", color="black", mfc="none", markersize=8)
        first = case.iloc[0]
        title = f"{case_title(first, ['target'], _DATA)}: {style.label(f'prior {first.scales}')}"
        panel.set(
            title=title, xlabel="sample size $n$", xscale="log", yscale="log", ylim=(least, 6)
        )
        style.mark_ratios(panel, None, 6)
    for panel in axes[::2]:
        panel.set_ylabel("risk / risk at infinite width")
    key = [*style.labelled(axes).values(), Line2D([], [], color=style.GREY, linestyle=":")]
    names = [*style.labelled(axes), "random hidden weights"]
    figure.legend(key, names, loc="outside lower center", ncols=2 * min(2, len(axes)))
    return figure


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The ratio for each width and n, and the claims of each class."""
    cases = [rows for _, rows in table.groupby(_CASE, sort=False)]
    claims = [claim for rows in cases for claim in ANY_FUNCTION.file_all(_claims(rows), rows)]
    ratios = pd.concat(map(_ratios, cases), ignore_index=True)
    return Findings(claims, {"limit": _draw(ratios)}, {"ratios": ratios})
