"""One measured curve of risk against n: its slope, and its ratio to the linear oracle's risk."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pacjax.evidence.intervals import Interval, size_means, slope_interval
from pacjax.rates.verdict import default_tolerance
from pacjax.simulation.cases import has_users_estimator
from pacjax.simulation.hypotheses import THEOREM_6, Hypotheses
from pacjax.simulation.reference import over_oracle, paired
from pacjax.simulation.standards import TIGHT, Standard, rival_slope

Fit = Callable[[pd.DataFrame], Interval]


@dataclass(frozen=True, eq=False)
class Curve:
    """The cells of one case at every $n$.

    Attributes:
        cells: One row a trial, with the expected slope under `theory`.
        name: How its claims name it.
        standard: The limits of its claims.
        fit: Gives the slope of some of the cells.
        hypotheses: What they must meet for a claim to stand under a statement's name.
    """

    cells: pd.DataFrame
    name: str
    standard: Standard = TIGHT
    fit: Fit = slope_interval
    hypotheses: Hypotheses = THEOREM_6

    @cached_property
    def first(self) -> pd.Series:
        """The first row, which holds the case."""
        return self.cells.iloc[0]

    @property
    def yours(self) -> bool:
        """Whether the estimator is a user's, of which nothing is claimed but its exponent."""
        return has_users_estimator(self.first)

    @property
    def tolerance(self) -> float:
        """How far its slope may be from theory."""
        if self.yours:
            return default_tolerance(self.first.theory)
        dim = self.first.reindex(["effective_dim", "dim"]).dropna().iloc[0]
        return self.standard.tolerance(self.first.smoothness, dim)

    @property
    def rival(self) -> float:
        """The slope of the rival exponent; NaN unless theory's is the Sobolev one."""
        slope = rival_slope(self.first.theory, self.first.smoothness, int(self.first.dim))
        return math.nan if self.yours else slope

    @cached_property
    def slope(self) -> Interval:
        r"""The slope of $\log$ mean risk on $\log n$, over all sizes, with its 95% interval."""
        return self.fit(paired(self.cells))

    @cached_property
    def referenced(self) -> pd.DataFrame:
        """The cells that have the best linear estimator's risk beside their own."""
        return self.cells.dropna(subset=["risk", "risk_linear"])

    @cached_property
    def linear_slope(self) -> float:
        """The same slope for the best linear estimator; NaN where there is no such reference."""
        linear = self.referenced["risk_linear"]
        rows = self.referenced.assign(risk=linear, risk_design=linear)
        return self.fit(rows).value if len(rows) else math.nan

    @cached_property
    def ratios(self) -> pd.DataFrame:
        """At each n: the mean risk over the best linear estimator's, with its 95% interval."""
        return size_means(self.referenced.assign(risk=over_oracle(self.referenced)))

    @cached_property
    def over_bound(self) -> float:
        """The largest mean risk over Theorem 2's bound; NaN unless every fit has that bound."""
        sides = self.cells.reindex(columns=["n", "risk", "risk_bound"]).groupby("n").mean()
        return float((sides["risk"] / sides["risk_bound"]).max(skipna=False))

    @property
    def worst_ratio(self) -> float:
        """The largest of `ratios`."""
        return float(self.ratios["value"].max())
