"""Theorem 6 as a supremum: the largest mean risk over families in the unit ball, against n."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.evidence.intervals import Interval
from pacjax.simulation import curve_claims
from pacjax.simulation.cases import CASE
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_claims import THEOREM
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded
from pacjax.targets.classes import Target
from pacjax.targets.sobolev import CosineSeries
from pacjax.targets.spectra import NORM_TOLERANCE, measure_norm
from pacjax.theory.pinsker import pinsker_risk
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.worst_case import figures
from pacjax_experiments.worst_case.families import OUTSIDE, count_along_axis, member
from pacjax_experiments.worst_case.maximum import largest_means, slope_of_largest

PINSKER_FACTOR = 10.0
CONTROL_MULTIPLE = 3.0
CONTROL_REPLICATES = 3  # Its risk is nearly all bias.


def compute(seeds: Seeds, shape: str, multiple: float | None, **settings: Any) -> Result:
    """The prior and the noise are those of `rate` for the trial's class, whatever the shape."""
    trial = Trial.from_settings(settings)
    truth = Target(trial.target, member(seeds, trial, shape, multiple))
    result = trial.run(seeds, truth)
    result.pop("risk_linear", None)  # The yardstick of a worst case is Pinsker's risk.
    result.pop("risk_oracle", None)
    if trial.replicate == 0:
        order = trial.smoothness
        norm = measure_norm(truth, trial.dim, lambda a: CosineSeries(a).sobolev_norm(order))
        result |= {name: rounded(value, 9) for name, value in norm.items()}
    return result


TASK = Task("worst-case", 1, compute, verify={"risk": "risk_error", "norm": "norm_error"})


def _families(trial: Trial, settings: Settings) -> Iterator[tuple[str, float | None]]:
    multiples = {"bumps": settings.bumps, "spike": settings.bumps, "frequency": settings.frequency}
    if not trial.target.is_default:
        multiples["edge"] = range(1, settings.members + 1)
    for shape in settings.families:
        yield from ((shape, multiple) for multiple in multiples.get(shape, [None]))
    yield OUTSIDE, CONTROL_MULTIPLE


def _at_one_size(trials: list[Trial], settings: Settings, theory: float) -> Iterator[Cell]:
    first = trials[0]
    pinsker = rounded(pinsker_risk(first.n, first.smoothness, first.dim, first.noise))
    families = {f"{s} {m:g}" if m else s: (s, m) for s, m in _families(first, settings)}
    for family, (shape, multiple) in sorted(families.items()):
        labels = {
            "arm": OUTSIDE if shape == OUTSIDE else "main",
            "family": family,
            "count": count_along_axis(first, multiple) if multiple and shape != "edge" else None,
            "theory": theory,
            "pinsker": pinsker,
        }
        for trial in trials[: CONTROL_REPLICATES if shape == OUTSIDE else None]:
            yield trial.cell(labels, TASK, shape=shape, multiple=multiple)


def cells(settings: Settings) -> Iterator[Cell]:
    """At each size, one estimator meets every family on the same noise."""
    own = CurveSettings.of(settings, hidden_dims=False)
    for case in own.cases():
        theory = claimed_slope(case, -sobolev_exponent(case.smoothness, case.dim))
        if settings.families == ["edge"]:  # Beside the other families, those decide.
            theory = claimed_slope(case)
        for _, same in itertools.groupby(own.trials(case), lambda trial: trial.n):
            yield from _at_one_size(list(same), settings, theory)


def _norm_claim(text: str, cells: pd.DataFrame, role: Role) -> Claim:
    norm, error = cells[["norm", "norm_error"]].dropna().to_numpy().T
    statement = Statement(
        f"The Sobolev norm is at most 1 + {NORM_TOLERANCE:g}; {text}", CHECK, role
    )
    return statement.all_at_most((norm, norm - error, norm + error), 1.0, NORM_TOLERANCE)


def _over_pinsker(cells: pd.DataFrame) -> pd.DataFrame:
    return largest_means(cells.assign(risk=cells["risk"] / cells["pinsker"])).drop(columns="n")


def _claims(curve: Curve) -> list[Claim]:
    if curve.first.arm == OUTSIDE:
        return [
            curve_claims.steep_enough(curve, THEOREM, "a frequency outside the ball", Role.CONTROL)
        ]
    if curve.yours:
        return [curve_claims.matches_theory(curve, "the worst of the families")]
    return [
        curve_claims.steep_enough(curve, THEOREM, "the worst of the families"),
        curve_claims.matches_theory(curve, "the worst of the families"),
        curve_claims.judge(
            curve,
            "At every n, the worst risk is at least Pinsker's",
            lambda s, rows: s.at_least(Interval(*_over_pinsker(rows).min()), 1.0),
        ),
        curve_claims.judge(
            curve,
            f"At every n, the worst risk is at most {PINSKER_FACTOR:g} times Pinsker's",
            lambda s, rows: s.at_most(Interval(*_over_pinsker(rows).max()), PINSKER_FACTOR),
        ),
    ]


def _worst(main: pd.DataFrame) -> pd.DataFrame:
    means = main.pivot_table("risk", "n", "family")
    facts = main.groupby("n")[[*CASE, "width", "pinsker"]].first()
    worst = facts.assign(family=means.idxmax(axis=1)).join(largest_means(main).set_index("n"))
    worst = worst.reset_index().rename(columns={"value": "risk"})
    first = [*CASE, "n", "width", "family", "risk", "low", "high", "pinsker"]
    return worst[first].assign(over_pinsker=worst["risk"] / worst["pinsker"])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The worst family at each size, the slopes, and one figure."""
    inside = table["arm"] == "main"
    claims = [
        _norm_claim("every family at every size", table[inside], Role.STATEMENT),
        _norm_claim("the frequency outside the ball", table[~inside], Role.CONTROL),
    ]
    own: dict[str, Any] = {"fit": slope_of_largest, "tasks": [TASK.name]}
    own["standard"] = STANDARDS[settings.standard]
    measured = RateCurves(table.sort_values("arm", kind="stable"), named=(), **own)
    pairs = measured.groups(*CASE)
    claims += [claim for pair in pairs for curve in pair for claim in _claims(curve)]
    worst = [_worst(main.cells) for main, _ in pairs]
    whole = measured.slopes.rename(columns={"arm": "family"}).replace({"family": {"main": "worst"}})
    each = RateCurves(table[inside], ["family"], **own).slopes
    slopes = pd.concat([whole, each]).sort_values(["dim", "smoothness"], kind="stable")
    tables = {"worst": pd.concat(worst, ignore_index=True), "slopes": slopes.reset_index(drop=True)}
    return Findings(claims, {"worst-case": figures.draw(table, pairs, worst)}, tables)
