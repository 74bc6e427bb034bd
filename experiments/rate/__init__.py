"""Theorem 6: with the width of equation (12), the risk falls as n^(-2r/(2r+dim))."""

import pandas as pd

from pacjax.simulation.cases import complete
from pacjax.simulation.curve import Curve
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.hypotheses import by_pool
from pacjax.simulation.standards import STANDARDS
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax_experiments.rate import claims, figures
from pacjax_experiments.rate.arms import cells, curve_of

__all__ = ["cells", "curve_of", "report"]
COUNTS_FAILURES = True


def _groups(measured: RateCurves) -> list[list[Curve]]:
    """Each main curve with its arms. Without a main curve, an arm stands alone."""
    groups: dict[Curve, list[Curve]] = {}
    for curve in measured:
        groups.setdefault(claims.main_of(measured, curve) or curve, []).append(curve)
    return list(groups.values())


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Slopes, levels, the arms' claims, and the figures."""
    table = complete(table).sort_values(["dim", "smoothness"], kind="stable")
    floors, found = table[table["arm"] == "floors"], Findings([], {})
    fitted = table[~table["arm"].isin(["floors", "approximant"])]
    if len(fitted):
        measured = RateCurves(fitted, standard=STANDARDS[settings.standard])
        groups, slopes = _groups(measured), measured.slopes.query("arm != 'strict'")
        found.claims.extend(claim for group in groups for claim in claims.of_group(group))
        found.figures.update(figures.draw(measured, groups))
        found.tables["slopes"] = slopes.sort_values("arm", key=lambda a: a != "main", kind="stable")
        if (fitted["arm"] == "strict").any():
            found.tables["strict"] = claims.strict_table(measured.table)
            found.claims.extend(by_pool(claims.of_strict, found.tables["strict"]))
    if len(floors):
        found.claims.extend(claims.of_floors(floors))
    if len(certified := claims.cover_table(table[table["arm"].isin(["main", "approximant"])])):
        found.claims.extend(claims.of_covers(certified))
        found.tables["approximant"] = certified.drop(columns="yours")
        found.figures["approximant"] = figures.approximants(certified)
    return found
