"""Finite-range proxies for a rate theorem.

The theorems are upper bounds with logarithms and unknown constants, which no finite run can
refute. What a run can test is the slope of log risk on log n over the sizes that it covers.
"""

from collections.abc import Callable
from functools import partial

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import Interval, slope_interval

Fit = Callable[[pd.DataFrame], Interval]


def slope_tolerance(dim: int) -> float:
    """Fewer decades of n are within reach in higher dimensions."""
    return 0.05 if dim <= 2 else 0.08


def upper_claim(
    case: str,
    source: str,
    cells: pd.DataFrame,
    theory: float,
    tolerance: float,
    role: Role = Role.STATEMENT,
    fit: Fit = slope_interval,
) -> Claim:
    """The risk falls at least as fast as the theorem says. `theory` is the negative slope."""
    text = f"Upper (finite-range proxy): slope at most theory + {tolerance:g}; {case}"
    rule = partial(Statement(text, source, role).at_most, bound=theory, tolerance=tolerance)
    return guarded(lambda rows: rule(fit(rows)), cells)


def sharp_claim(
    case: str, cells: pd.DataFrame, theory: float, tolerance: float, fit: Fit = slope_interval
) -> Claim:
    """Our conjecture that it falls no faster either."""
    text = f"Sharp (finite-range proxy): slope within {tolerance:g} of theory; {case}"
    rule = partial(Statement(text, "conjecture").within, reference=theory, tolerance=tolerance)
    return guarded(lambda rows: rule(fit(rows)), cells)
