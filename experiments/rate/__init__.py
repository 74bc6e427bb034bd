"""Theorem 6: with the width of equation (12), the risk falls as n^(-2r/(2r+dim))."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from pacjax.evidence.claims import Claim
from pacjax.evidence.intervals import Interval, ratio_interval
from pacjax.simulation.controls import frozen, frozen_claim
from pacjax.simulation.curves import Curve, RateCurves
from pacjax.simulation.designs import Design
from pacjax.simulation.estimators import Estimator
from pacjax.simulation.planning import CurveSettings
from pacjax.simulation.sizes import expected_slope
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax_experiments.rate import figures

COUNTS_FAILURES = True
DESIGN_TOLERANCE = 0.25  # Of the ratio of risks between two designs.
# How main differs from a variant, besides its arm.
_MAIN = {"prior-hidden": {"estimator": "gibbs"}, "distinct-points": {"design": "grid"}}


def _variants(trial: Trial, settings: Settings) -> Iterator[tuple[str, Trial]]:
    yield "frozen-width", frozen(trial)
    if trial.general_prior().is_papers:
        yield "prior-hidden", replace(trial, estimator=Estimator.get("random-features"))
    if trial.design.is_default:
        yield "double-grid", replace(trial, design_size=2 * trial.points)
        if trial.n <= settings.distinct_up_to:
            yield "distinct-points", replace(trial, design=Design.get("distinct"))


def cells(settings: Settings) -> Iterator[Cell]:
    """A curve for each combination of the settings, and at dim 1 the aggregate's other arms."""
    own = CurveSettings.of(settings)
    for case in own.cases():
        theory = expected_slope(case.target, case.smoothness, case.dim)
        arms: dict[str, list[Trial]] = {arm: [] for arm in settings.arms}
        for trial in own.trials(replace(case, rho1=settings.rho1, rho2=settings.rho2)):
            arms.get("main", []).append(replace(trial, keep_line=trial.replicate == 0 or None))
            repeated = settings.arm_share * own.replicates_at(trial.width, trial.dim)
            varied = trial.dim == 1 and trial.estimator.is_default
            if varied and trial.replicate < (settings.replicates or max(2, repeated)):
                for arm, variant in _variants(trial, settings):
                    arms.get(arm, []).append(variant)
        for arm in sorted(arms, key=lambda arm: arm != "main"):
            yield from (trial.cell({"arm": arm, "theory": theory}) for trial in arms[arm])


def _variant_claim(main: Curve, variant: Curve) -> Claim:
    def ratio(rows: pd.DataFrame) -> Interval:
        return ratio_interval(rows[rows["beside"]], rows[~rows["beside"]])

    if (arm := variant.first.arm) == "prior-hidden":
        text = "Hidden weights left at a prior draw raise the risk (ratio to main)"
        return main.judge(text, lambda s, rows: s.at_least(ratio(rows), 1.0), beside=variant)
    text = f"The {arm} design changes the risk by at most {DESIGN_TOLERANCE:.0%}"
    return main.judge(
        text, lambda s, rows: s.within(ratio(rows), 1.0, DESIGN_TOLERANCE), beside=variant
    )


def _main_of(measured: RateCurves, curve: Curve) -> Curve | None:
    return measured.twin(curve, arm="main", **_MAIN.get(curve.first.arm, {}))


def _arm_groups(measured: RateCurves) -> list[list[Curve]]:
    """Each curve of the aggregate that has other arms, with them."""
    groups: dict[Curve | None, list[Curve]] = {}
    for curve in measured:
        groups.setdefault(_main_of(measured, curve), []).append(curve)
    return [group for group in groups.values() if group[-1].first.arm != "main"]


def _claims(measured: RateCurves) -> Iterator[Claim]:
    for curve in measured:
        if curve.first.arm == "main":
            yield from curve.claims()
        elif curve.first.arm == "frozen-width":
            yield frozen_claim(curve)
        elif main := _main_of(measured, curve):
            yield _variant_claim(main, curve)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes, claims and three figures."""
    measured = RateCurves(table.sort_values(["dim", "smoothness"], kind="stable"))
    slopes = measured.slopes.sort_values("arm", key=lambda arm: arm != "main", kind="stable")
    return Findings(
        list(_claims(measured)), figures.draw(measured, _arm_groups(measured)), {"slopes": slopes}
    )
