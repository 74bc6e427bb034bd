"""Theorem 6 across the orders r: the measured exponent beside 2r/(2r + dim)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.errors import UsageError
from pacjax.report import style
from pacjax.simulation import curve_claims
from pacjax.simulation.cases import CASE, part_labels
from pacjax.simulation.controls import control_claim, has_rival, rival_cell
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory.rates import sobolev_exponent


def cells(settings: Settings) -> Iterator[Cell]:
    """`rate`'s curve for each r, cut where chains stop mixing. Equal cells are shared with it."""
    own = CurveSettings.of(settings, hidden_dims=False)
    for case in own.cases():
        theory = claimed_slope(case)
        trials = [trial for trial in own.trials(case) if own.n or trial.n <= settings.largest_n]
        if not trials:
            raise UsageError(
                f"At r = {case.smoothness:g} and dim {case.dim} every width needs n above "
                f"largest_n = {settings.largest_n:g}. Set smaller widths, or raise largest_n."
            )
        for trial in trials:
            shared = replace(trial, keep_line=trial.replicate == 0 or None)  # As `rate` stores it.
            yield shared.cell({"arm": "main", "theory": theory})
        if case.estimator.is_default and has_rival(case, theory):
            repeated = (trial for trial in trials if trial.replicate < settings.controls)
            labels = {"arm": "rival", "theory": theory}
            yield from (rival_cell(trial, labels, trials[0].n) for trial in repeated)


def _figure(slopes: pd.DataFrame) -> Figure:
    figure, ((exponent, excess),) = style.panels(1, 2, height=3.0)
    orders = np.linspace(0.6 * slopes["smoothness"].min(), 1.08 * slopes["smoothness"].max(), 80)
    for dim in slopes["dim"].unique():
        exponent.plot(orders, [sobolev_exponent(r, dim) for r in orders], color=style.GREY, lw=0.8)
    exponent.plot([], [], color=style.GREY, lw=0.8, label="theory")
    tolerance = slopes["tolerance"].min()
    band = f"tolerance $\\pm{tolerance:g}$"
    excess.axhspan(-tolerance, tolerance, color="#000000", alpha=0.07, lw=0, label=band)
    excess.axhline(0, color=style.GREY, lw=0.8)
    series = slopes.groupby(["arm", *(key for key in CASE if key != "smoothness")], sort=False)
    for index, ((arm, *_), rows) in enumerate(series):
        name = ", ".join([*part_labels(rows.iloc[0]), style.inputs(rows["dim"].iloc[0])])
        bars = (rows["slope"] - rows["low"]).fillna(0)
        look = {**style.look(index), "linestyle": "none", "elinewidth": 0.8}
        label = name if arm == "main" else f"too slow a rate (control), {name}"
        exponent.errorbar(rows["smoothness"], -rows["slope"], bars, label=label, **look)
        if arm == "main":
            nudged = rows["smoothness"] + 0.01 * index * np.ptp(orders)
            excess.errorbar(nudged, rows["theory"] - rows["slope"], bars, **look)
    exponent.set(xlabel="smoothness $r$", ylabel="measured exponent")
    excess.set(xlabel="smoothness $r$", ylabel="measured less expected exponent")
    figure.legend(loc="outside lower center", ncols=3 if len(label) < 45 else 2)
    return figure


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """A slope and its claims for each r, and the exponents drawn against r."""
    order = ["arm", "target", "dim", "smoothness"]
    table = table.sort_values(order, kind="stable")
    table = table.sort_values("arm", key=lambda arm: arm != "main", kind="stable")
    measured = RateCurves(table, named=["target"], standard=STANDARDS[settings.standard])
    claims = []
    for curve in measured:
        main = curve.first.arm == "main"
        claims += curve_claims.usual(curve) if main else [control_claim(curve)]
    slopes = measured.slopes.assign(largest_n=[curve.cells["n"].max() for curve in measured])
    return Findings(claims, {"smoothness": _figure(slopes)}, {"slopes": slopes})
