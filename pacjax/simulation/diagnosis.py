"""Why a slope is off, as far as the cells of its curve show."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pacjax.simulation.curve import Curve
from pacjax.simulation.reference import paired

FEW_DECADES = 1.5
_OFF_DESIGN = 1.5  # Of the risk on the cube over that on the design.


def decades(cells: pd.DataFrame) -> float:
    """How far n spans."""
    return math.log10(cells["n"].max() / cells["n"].min())


def coarse_design(cells: pd.DataFrame) -> str | None:
    """The evidence, if the fits at the largest n err mostly between the design's points."""
    last = cells[cells["n"] == cells["n"].max()]
    columns = ["risk", "risk_design", "dim", "design_size"]
    risk, on_design, dim, size = last.reindex(columns=columns).astype(float).mean()
    if not risk > _OFF_DESIGN * on_design:
        return None
    count = "" if math.isnan(size) else f" at {size ** (1 / dim):.0f} points an axis"
    ratio = f"{risk / on_design:.2g} times" if on_design > 1e-6 * risk else "far above"
    return (
        f"the design is too coarse{count} (at the largest n the risk is {ratio} that on the "
        "design; raise design_size)"
    )


def causes(curve: Curve, expected: float) -> str:
    """A sentence for the note of a claim whose slope missed the `expected` one."""
    cells, linear_slope, tolerance = curve.cells, curve.linear_slope, curve.tolerance
    found = list(filter(None, [coarse_design(cells)]))
    if stuck := int((~cells["converged"].astype(bool)).sum()):
        found.append(
            f"{stuck} of {len(cells)} cells failed or have chains that did not mix (raise effort)"
        )
    if (span := decades(cells)) < FEW_DECADES:
        found.append(f"n spans only {span:.1f} decades (add larger widths or n)")
    if (linear_slope - expected) * math.copysign(1, curve.slope.value - expected) > tolerance / 2:
        found.append(
            f"the linear oracle is off too, with the slope {linear_slope:.3f}, so over these n "
            "the class itself accounts for some of the gap"
        )
    later_slope = curve.fit(paired(cells[cells["n"] > cells["n"].min()])).value
    if cells["n"].nunique() > 3 and abs(later_slope - expected) <= tolerance:
        found.append(f"the smallest n stands apart, as the slope is {later_slope:.3f} without it")
    if found:
        return f"The cells show that {'; '.join(found)}."
    unexplained = "Neither the design, the chains nor the range of n explains the slope."
    if math.isnan(linear_slope):
        return unexplained
    return f"{unexplained} The linear oracle has the slope {linear_slope:.3f}."


def beside_zero(bounds: pd.Series, risks: ArrayLike, guess: str = "zero") -> str:
    """A note on how many bounds say nothing, as a guess without data has less risk."""
    above = int(np.sum(bounds.to_numpy() > np.asarray(risks)))
    if not above:
        return f"The bound is always below the risk of predicting {guess}."
    return f"At {above} of {len(bounds)} points the bound is above the risk of predicting {guess}."
