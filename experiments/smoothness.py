"""Theorem 6 across the orders r: the measured exponent beside 2r/(2r + dim)."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role
from pacjax.evidence.rates import sharp_claim, slope_tolerance, upper_claim
from pacjax.report import style
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.common import ladder

THEOREM = "paper Theorem 6"
CURVE = ["arm", "target", "dim", "smoothness"]
FROZEN_WIDTH = 2


def cells(settings: Settings) -> Iterator[Cell]:
    """`rate`'s curve for each r, cut where chains stop mixing. Equal cells are shared with it."""
    for target, dim, r in itertools.product(settings.target, settings.dim, settings.smoothness):
        theory = ladder.expected_slope(target, r, dim)
        fits = list(ladder.rate_curve(settings, target, r, dim, settings.activation))
        if not settings.n:
            fits = [fit for fit in fits if fit.n <= settings.largest_n]
        if not fits:
            raise UsageError(
                f"At r = {r:g} and dim {dim} every width needs n above largest_n = "
                f"{settings.largest_n:g}. Set smaller widths, or raise largest_n."
            )
        for fit in fits:
            shared = replace(fit, curve=fit.replicate == 0 or None)  # As `rate` stores it.
            yield shared.cell({"arm": "main", "theory": theory})
        for fit in fits:
            if fit.replicate < settings.controls:
                frozen = replace(fit, width=FROZEN_WIDTH)
                yield frozen.cell({"arm": "frozen-width", "theory": theory})


def _claims(curve: pd.DataFrame) -> Iterator[Claim]:
    first = curve.iloc[0]
    case = f"{first.target}, dim {first.dim}, r = {first.smoothness:g}"
    theory, tolerance = first.theory, slope_tolerance(first.dim)
    if first.arm == "main":
        yield upper_claim(case, THEOREM, curve, theory, tolerance)
        yield sharp_claim(case, curve, theory, tolerance)
    else:
        frozen = f"width and prior frozen at width {FROZEN_WIDTH}; {case}"
        yield upper_claim(frozen, THEOREM, curve, theory, tolerance, Role.CONTROL)


def _figure(slopes: pd.DataFrame) -> Figure:
    figure, ((exponent, excess),) = style.panels(1, 2, height=3.0)
    orders = np.linspace(0.6 * slopes["smoothness"].min(), 1.08 * slopes["smoothness"].max(), 80)
    for dim in slopes["dim"].unique():
        exponent.plot(orders, [sobolev_exponent(r, dim) for r in orders], color=style.GREY, lw=0.8)
    exponent.plot([], [], color=style.GREY, lw=0.8, label="$2r/(2r + D_0)$")
    tolerance = slope_tolerance(slopes["dim"].min())
    band = f"tolerance $\\pm{tolerance:g}$"
    excess.axhspan(-tolerance, tolerance, color="#000000", alpha=0.07, lw=0, label=band)
    excess.axhline(0, color=style.GREY, lw=0.8)
    for index, ((arm, target, dim), rows) in enumerate(slopes.groupby(CURVE[:3], sort=False)):
        name = f"{style.literal(target)}, $D_0 = {dim}$"
        bars = (rows["slope"] - rows["low"]).fillna(0)
        look = {**style.look(index), "linestyle": "none", "elinewidth": 0.8}
        label = name if arm == "main" else f"width {FROZEN_WIDTH} (control), {name}"
        exponent.errorbar(rows["smoothness"], -rows["slope"], bars, label=label, **look)
        if arm == "main":
            nudged = rows["smoothness"] + 0.01 * index * np.ptp(orders)
            excess.errorbar(nudged, rows["theory"] - rows["slope"], bars, **look)
    exponent.set(xlabel="smoothness $r$", ylabel="measured exponent")
    excess.set(xlabel="smoothness $r$", ylabel="measured less expected exponent")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """A slope and two claims for each r, and the exponents drawn against r."""
    table = table.sort_values(CURVE, ascending=[False, True, True, True], kind="stable")
    claims = [claim for _, curve in table.groupby(CURVE, sort=False) for claim in _claims(curve)]
    slopes = ladder.slope_table(table, CURVE)
    slopes["largest_n"] = table.groupby(CURVE, sort=False)["n"].max().to_numpy()
    return Findings(claims, {"smoothness": _figure(slopes)}, {"slopes": slopes})
