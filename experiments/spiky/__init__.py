"""Local roughness: the aggregate beside the best linear estimator, and beside wavelets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax.evidence import intervals
from pacjax.evidence.claims import Claim, Role
from pacjax.simulation.comparison import Comparison
from pacjax.simulation.controls import told
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_claims import against
from pacjax.simulation.data import Data, Known
from pacjax.simulation.estimators import Estimate, Estimator, FitOptions
from pacjax.simulation.planning import CurveSettings
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.targets.classes import TargetClass
from pacjax_experiments.spiky import figures
from pacjax_experiments.spiky.signals import SIGNALS

LINEAR, WAVELET, PROCESS = "shift-oracle", "wavelet", "adaptive-gp"
CONTROL, _FEATURES = "untrained hidden weights", Estimator.get("random-features")
LEAD = 0.05  # In slope, over the best linear estimator.
FLOOR_SHARE = 0.3
_LINEAR_IN_WORDS = "the best linear estimator over all shifts"
_POINTS = 256, 8192  # The range of the design's size.
_LINE = 768


def _noiseless(data: Data, known: Known, rng: np.random.Generator, given: FitOptions) -> Estimate:
    """What the design alone costs: the target's own values there, joined by straight lines."""
    places, values = data.points[:, 0], given.truth(data.points)
    return Estimate(lambda x: np.interp(x[:, 0], places, values))


FLOOR = Estimator("noiseless", _noiseless, revision=1)


def cells(settings: Settings) -> Iterator[Cell]:
    """A prior with fixed scales gets the paper's width where that exceeds the others'."""
    targets = [SIGNALS.get(each) or TargetClass.get(each) for each in settings.signal or []]
    estimators = [*settings.estimator, FLOOR]
    own = CurveSettings.of(settings, target=settings.target or targets, estimator=estimators)
    controls = []
    for case in own.methods():
        sizes = own.trials(case)
        for trial in sizes:
            size = own.design_size or min(trial.n, int(np.clip(trial.n // settings.rows, *_POINTS)))
            shown = trial.replicate == 0 and trial.n == sizes[-1].n
            line = _LINE if shown else None
            trial = replace(trial, design_size=size, width=settings.units, keep_line=line)
            if trial.estimator.is_default and trial.general_prior().is_papers:
                controls.append(replace(trial.unsampled(), estimator=_FEATURES, keep_line=None))
                trial = told(trial, settings.order, settings.units)
            yield trial.cell({"arm": "main", "theory": np.nan})
    yield from (trial.cell({"arm": CONTROL, "theory": np.nan}) for trial in controls)


def _at_worst(top: pd.DataFrame, bottom: pd.DataFrame) -> intervals.Interval:
    ratios = [intervals.ratio_interval(rows, bottom) for _, rows in top.groupby("n")]
    return intervals.Interval(*np.max(ratios, axis=0))


def _claims(methods: dict[str, Curve]) -> Iterator[Claim]:
    floor, linear, wavelet = (methods.get(name) for name in (FLOOR.name, LINEAR, WAVELET))
    control = CONTROL if CONTROL in methods else PROCESS  # That is all but linear.
    for name, curve in methods.items():
        role = Role.CONTROL if name == control else Role.STATEMENT
        if linear and (name == control or name not in (FLOOR.name, LINEAR, PROCESS)):
            text = f"The slope is at least {LEAD:g} steeper than that of {_LINEAR_IN_WORDS}"
            yield against(curve, linear, text, -LEAD, intervals.slope_gap_interval, role)
        if curve.first.estimator != "gibbs":
            continue
        for rival, whose in ((linear, _LINEAR_IN_WORDS), (wavelet, "wavelets")):
            if rival:
                text = f"At the largest n, the risk is below that of {whose}"
                yield against(curve, rival, text, 1, intervals.last_ratio_interval)
    if floor and len(others := [c for c in methods.values() if c is not floor]):
        best = min(others, key=lambda c: c.cells.groupby("n")["risk"].mean().iloc[-1])
        text = f"At every n, the design costs at most {FLOOR_SHARE:.0%} of the best method's risk"
        yield against(floor, best, text, FLOOR_SHARE, _at_worst).as_check()


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes beside the best linear estimator's, the risks, and the fits as pictures."""
    found = Comparison(table.assign(risk_linear=np.nan, risk_oracle=np.nan))
    claims = [claim for methods in found for claim in _claims(methods)]
    fits = found.table[found.table["method"] != FLOOR.name]
    slopes = found.slopes(LINEAR).drop(columns=["dim", "smoothness", "over_oracle"])
    drawn = {"risks": figures.draw_risks(fits, slopes), "fits": figures.draw_fits(fits)}
    return Findings(claims, drawn, {"slopes": slopes})
