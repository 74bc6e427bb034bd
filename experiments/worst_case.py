"""Theorem 6 as a supremum: the largest mean risk over families in the unit ball, against n."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval
from pacjax.evidence.rates import sharp_claim, slope_tolerance, upper_claim
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Result, Seeds, Task
from pacjax.targets.classes import get_target
from pacjax.targets.drawing import Target
from pacjax.targets.sobolev import CosineSeries
from pacjax.theory.pinsker import pinsker_risk
from pacjax_experiments import worst_case_figures
from pacjax_experiments.common import ladder
from pacjax_experiments.common.regression import Regression, health, risk_of, rounded
from pacjax_experiments.common.spectra import NORM_TOLERANCE, measure_norm
from pacjax_experiments.worst_case_families import OUTSIDE, count_along_axis, member
from pacjax_experiments.worst_case_maximum import largest_means, slope_of_largest

THEOREM = "paper Theorem 6"
PINSKER_FACTOR = 10.0
CONTROL_MULTIPLE = 3.0
CONTROL_REPLICATES = 3  # Its risk is nearly all bias.


def compute(seeds: Seeds, shape: str, multiple: float | None, **settings: Any) -> Result:
    """The fit's class is `sobolev` whatever the shape, so prior and noise are those of `rate`."""
    fit = Regression(**settings)
    truth = Target(shape, member(seeds, fit, shape, multiple))
    posterior, diagnostics = fit.fit(seeds, fit.observe(seeds, truth))
    result = risk_of(posterior, fit.risk_points, truth(fit.risk_points)) | health(diagnostics)
    if fit.replicate == 0:
        norm = measure_norm(truth, fit.dim, lambda a: CosineSeries(a).sobolev_norm(fit.smoothness))
        result |= {name: rounded(value, 9) for name, value in norm.items()}
    return result


TASK = Task("worst-case", 1, compute, verify={"risk": "risk_error", "norm": "norm_error"})


def _families(fit: Regression, settings: Settings) -> Iterator[tuple[str, float | None]]:
    multiples = {"bumps": settings.bumps, "spike": settings.bumps, "frequency": settings.frequency}
    for shape in settings.families:
        yield from ((shape, multiple) for multiple in multiples.get(shape, [None]))
    if fit.replicate < CONTROL_REPLICATES:
        yield OUTSIDE, CONTROL_MULTIPLE


def cells(settings: Settings) -> Iterator[Cell]:
    """At each size, one estimator meets every family on the same noise."""
    sobolev = get_target("sobolev")
    for dim, smoothness in itertools.product(settings.dim, settings.smoothness):
        theory = ladder.expected_slope(sobolev, smoothness, dim)
        listed = []
        for fit in ladder.rate_curve(settings, sobolev, smoothness, dim, settings.activation):
            if fit.replicate == 0:
                pinsker = rounded(pinsker_risk(fit.n, smoothness, dim, fit.noise))
            for shape, multiple in _families(fit, settings):
                labels = {
                    "arm": OUTSIDE if shape == OUTSIDE else "main",
                    "family": f"{shape} {multiple:g}" if multiple else shape,
                    "count": multiple and count_along_axis(fit, multiple),
                    "theory": theory,
                    "pinsker": pinsker,
                }
                listed.append(fit.cell(labels, TASK, shape=shape, multiple=multiple))
        yield from sorted(listed, key=lambda cell: (cell.settings["n"], cell.labels["family"]))


def _norm_claim(text: str, cells: pd.DataFrame, role: Role) -> Claim:
    norm, error = cells[["norm", "norm_error"]].dropna().to_numpy().T
    statement = Statement(f"Sobolev norm at most 1 + {NORM_TOLERANCE:g}; {text}", THEOREM, role)
    return statement.all_at_most((norm, norm - error, norm + error), 1.0, NORM_TOLERANCE)


def _over_pinsker(cells: pd.DataFrame) -> pd.DataFrame:
    return largest_means(cells.assign(risk=cells["risk"] / cells["pinsker"])).drop(columns="n")


def _claims(main: pd.DataFrame, outside: pd.DataFrame) -> Iterator[Claim]:
    first = main.iloc[0]
    case = f"dim {first.dim}, r = {first.smoothness:g}"
    rule = first.theory, slope_tolerance(first.dim)
    yield upper_claim(f"worst family; {case}", THEOREM, main, *rule, fit=slope_of_largest)
    yield sharp_claim(f"worst family; {case}", main, *rule, fit=slope_of_largest)
    hard = Statement(f"Worst risk at least Pinsker's at every size; {case}", "conjecture")
    yield guarded(lambda rows: hard.at_least(Interval(*_over_pinsker(rows).min()), 1.0), main)
    text = f"Worst risk at most {PINSKER_FACTOR:g} times Pinsker's at every size; {case}"
    near = Statement(text, "conjecture")
    yield guarded(
        lambda rows: near.at_most(Interval(*_over_pinsker(rows).max()), PINSKER_FACTOR), main
    )
    broken = f"a frequency outside the ball; {case}"
    yield upper_claim(broken, THEOREM, outside, *rule, Role.CONTROL, slope_of_largest)


def _worst(main: pd.DataFrame) -> pd.DataFrame:
    means = main.pivot_table("risk", "n", "family")
    facts = main.groupby("n")[["dim", "smoothness", "width", "pinsker"]].first()
    worst = facts.assign(family=means.idxmax(axis=1)).join(largest_means(main).set_index("n"))
    worst = worst.reset_index().rename(columns={"value": "risk"})
    first = ["dim", "smoothness", "n", "width", "family", "risk", "low", "high", "pinsker"]
    return worst[first].assign(over_pinsker=worst["risk"] / worst["pinsker"])


def _slopes(main: pd.DataFrame, outside: pd.DataFrame) -> pd.DataFrame:
    curves = {"worst": main, **dict(iter(main.groupby("family"))), OUTSIDE: outside}
    first = main.iloc[0]
    rows = [
        (first.dim, first.smoothness, name, *slope_of_largest(curve), first.theory)
        for name, curve in curves.items()
    ]
    columns = ["dim", "smoothness", "family", "slope", "low", "high", "theory"]
    return pd.DataFrame(rows, columns=columns)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The worst family at each size, the slopes, and one figure."""
    inside = table["arm"] == "main"
    claims = [
        _norm_claim("every family at every size", table[inside], Role.STATEMENT),
        _norm_claim("the frequency outside the ball", table[~inside], Role.CONTROL),
    ]
    worst, slopes = [], []
    for _, curves in table.groupby(["dim", "smoothness"]):
        main, outside = (curves[curves["arm"] == arm] for arm in ("main", OUTSIDE))
        claims += _claims(main, outside)
        worst.append(_worst(main))
        slopes.append(_slopes(main, outside))
    tables = {
        "worst": pd.concat(worst, ignore_index=True),
        "slopes": pd.concat(slopes, ignore_index=True),
    }
    return Findings(claims, {"worst-case": worst_case_figures.draw(table, **tables)}, tables)
