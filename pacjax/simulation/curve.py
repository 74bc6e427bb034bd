"""One measured curve of risk against n: its slope, its level and its claims.

The rate theorems are upper bounds with logarithms and unknown constants, which no finite run can
refute. What a run can test is the slope of log risk on log n over the sizes that it covers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from pacjax.evidence.claims import Claim, Role, Statement, Verdict, guarded
from pacjax.evidence.intervals import Interval, ratio_interval, slope_interval
from pacjax.report import curves
from pacjax.simulation import diagnosis
from pacjax.simulation.hypotheses import THEOREM_6, Hypotheses
from pacjax.simulation.reference import over_oracle, paired
from pacjax.simulation.standards import TIGHT, Standard, log_allowance, rival_slope
from pacjax.theory.temperatures import GAUSSIAN_RATIO

Rule = Callable[[Statement, pd.DataFrame], Claim]
Fit = Callable[[pd.DataFrame], Interval]
THEOREM = "paper Theorem 6"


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
    def tolerance(self) -> float:
        """How far its slope may be from theory."""
        return self.standard.tolerance(self.first.smoothness, int(self.first.dim))

    @property
    def rival(self) -> float:
        """The slope of the rival exponent; NaN unless theory's is the Sobolev one."""
        return rival_slope(self.first.theory, self.first.smoothness, int(self.first.dim))

    @cached_property
    def slope(self) -> Interval:
        r"""The slope of $\log$ mean risk on $\log n$, with its 95% interval."""
        return self.fit(paired(self.cells))

    @cached_property
    def _referenced(self) -> pd.DataFrame:
        return self.cells.dropna(subset=["risk", "risk_linear"])

    @cached_property
    def linear_slope(self) -> float:
        """The same slope for the best linear estimator; NaN where there is no such reference."""
        linear = (rows := self._referenced)["risk_linear"]
        return (
            self.fit(rows.assign(risk=linear, risk_design=linear)).value if len(rows) else math.nan
        )

    @cached_property
    def ratios(self) -> pd.DataFrame:
        """At each n: the mean risk over the best linear estimator's, with its 95% interval."""
        return curves.size_means(self._referenced.assign(risk=over_oracle(self._referenced)))

    @property
    def worst_ratio(self) -> float:
        """The largest of `ratios`."""
        return float(self.ratios["value"].max())

    def judge(
        self,
        text: str,
        rule: Rule,
        source: str = "conjecture",
        role: Role = Role.STATEMENT,
        beside: "Curve | None" = None,
    ) -> Claim:
        """Make a claim about this curve, unless the sampler could be what decides it.

        Args:
            text: What is claimed. The curve's name is added.
            rule: Takes the statement and some of the cells, and gives the claim.
            source: The statement that is checked. If the cells miss its hypotheses, the claim is
                filed under `user` or `conjecture`, and says why.
            role: Whether the claim should hold or fail.
            beside: Another curve, whose cells `rule` gets too, with True in the column `beside`.

        Returns:
            The claim.
        """
        statement = Statement(f"{text}; {self.name}", source, role)
        other = [beside.cells.assign(beside=True)] if beside else []
        rows = pd.concat([self.cells.assign(beside=False), *other], ignore_index=True)
        claim = guarded(lambda some: rule(statement, some), rows, ["beside", "n"])
        coarse = role == Role.STATEMENT and diagnosis.coarse_design(self.cells)
        return self.hypotheses.file(claim, rows, [coarse] if coarse else [])

    def against(
        self,
        other: "Curve",
        text: str,
        most: float,
        compare: Callable[[pd.DataFrame, pd.DataFrame], Interval] = ratio_interval,
        role: Role = Role.STATEMENT,
    ) -> Claim:
        """Claim, as our conjecture, that this curve is not far above another on the same data.

        Args:
            other: That curve.
            text: What is claimed.
            most: The bound on what `compare` gives.
            compare: Takes these cells and the other's; by default it gives their ratio of risks.
            role: Whether the claim should hold or fail.

        Returns:
            The claim.
        """

        def rule(statement: Statement, rows: pd.DataFrame) -> Claim:
            return statement.at_most(compare(rows[~rows["beside"]], rows[rows["beside"]]), most)

        return self.judge(text, rule, role=role, beside=other)

    def _of_slope(
        self,
        text: str,
        detail: str,
        rule: Callable,
        reference: float,
        source: str = "conjecture",
        role: Role = Role.STATEMENT,
        tolerance: float | None = None,
    ) -> Claim:
        tolerance = self.tolerance if tolerance is None else tolerance
        claim = self.judge(
            "; ".join(filter(None, [text, detail])),
            lambda statement, rows: rule(statement, self.fit(paired(rows)), reference, tolerance),
            source,
            role,
        )
        off = rule(Statement(text, source), self.slope.value, reference, tolerance)
        if role != Role.STATEMENT or off.verdict != Verdict.CONTRADICTED:
            return claim
        later = self.fit(paired(self.cells[self.cells["n"] > self.cells["n"].min()])).value
        slopes = self.slope.value, reference, self.linear_slope
        return claim.noted(diagnosis.causes(self.cells, *slopes, self.tolerance, later))

    def upper(self, source: str = THEOREM, detail: str = "", role: Role = Role.STATEMENT) -> Claim:
        """Claim that the risk falls at least as fast as theory says.

        Under the tight standard, the slope may be shallower by what the theorem's logarithms add
        over these $n$.

        Args:
            source: The statement that says so.
            detail: Words to put before the curve's name.
            role: Whether the claim should hold or fail.

        Returns:
            The claim. If the slope is off, its note says what the cells show.
        """
        room, words = self.tolerance, f"{self.tolerance:g}"
        if allowed := self.standard.tight and source != "conjecture":
            beta = self.first.get("beta")
            beta = beta if pd.notna(beta) else GAUSSIAN_RATIO
            room = log_allowance(self.cells["n"], beta, self.standard.logarithms)
            words = "what its logarithms allow"
        text = f"Upper (finite-range proxy): slope at most theory + {words}"
        claim = self._of_slope(
            text, detail, Statement.at_most, self.first.theory, source, role, room
        )
        return claim.noted(f"The logarithms allow {room:.3f}.") if allowed and room > 0 else claim

    def sharp(self, detail: str = "") -> Claim:
        """Claim, as our conjecture, that the slope equals theory.

        Args:
            detail: Words to put before the curve's name.

        Returns:
            The claim.
        """
        text = f"Sharp (finite-range proxy): slope within {self.tolerance:g} of theory"
        return self._of_slope(text, detail, Statement.within, self.first.theory)

    def lower(self, minimax: float) -> Claim:
        """Claim, as our conjecture, that the risk falls no faster than the class allows.

        Args:
            minimax: The steepest slope that it allows, a negative number.

        Returns:
            The claim.
        """
        text = f"Lower (finite-range proxy): slope at least minimax − {self.tolerance:g}"
        return self._of_slope(text, "", Statement.at_least, minimax)

    def beats_rival(self) -> Claim:
        """Our conjecture that the slope is steeper than the rival exponent's."""
        text = "The slope excludes the rival exponent 2r/(2r + dim + 1)"
        return self._of_slope(text, "", Statement.at_most, self.rival, tolerance=0.0)

    def level(self, detail: str = "", role: Role = Role.STATEMENT) -> Claim:
        """Claim, as our conjecture, that the risk stays near the best linear estimator's.

        Args:
            detail: Words to put before the curve's name.
            role: Whether the claim should hold or fail.

        Returns:
            The claim, with the largest ratio over $n$.
        """
        most = self.standard.level
        text = f"Risk at most {most:g} times the best linear estimator's at every size"

        def rule(statement: Statement, rows: pd.DataFrame) -> Claim:
            each = over_oracle(rows) if self.standard.tight else rows["risk"] / rows["risk_linear"]
            ratios = curves.size_means(rows.assign(risk=each))
            return statement.all_at_most(ratios[["value", "low", "high"]].T, most)

        return self.judge("; ".join(filter(None, [text, detail])), rule, role=role)

    def tight(self, detail: str, role: Role = Role.CONTROL) -> Claim:
        """Claim that the curve passes both `sharp` and `level`.

        Args:
            detail: Words to put before the curve's name.
            role: Whether the claim should hold or fail.

        Returns:
            The worse of the two verdicts, with the slope as its figure and the level in its note.
        """
        text = f"Tight test: slope within {self.tolerance:g} of theory, and a low level"
        claim = self._of_slope(text, detail, Statement.within, self.first.theory, role=role)
        if not len(self._referenced):
            return claim
        level = self.level()
        return claim.needing(level).noted(
            f"The slope is {claim.verdict}. The risk reaches {level.measured:.3g} times the best "
            f"linear estimator's, against {level.reference:g}, which is {level.verdict}."
        )

    def claims(self) -> list[Claim]:
        """`upper` and `sharp`; and `beats_rival` and `level` where they have a reference."""
        rival = [self.beats_rival()] if self.standard.tight and pd.notna(self.rival) else []
        level = [self.level()] if len(self._referenced) else []
        return [self.upper(), self.sharp(), *rival, *level]

    def plot_ratio(self, axes: Axes, label: str, look: dict[str, Any]) -> None:
        """Draw `ratios`, and each unconverged cell hollow.

        Args:
            axes: Where to draw.
            label: The legend's entry.
            look: A colour and a marker.
        """
        rows = self._referenced.assign(risk=over_oracle(self._referenced))
        curves.plot_means(axes, rows, label=label, linestyle="-", linewidth=0.8, **look)

    def plot(self, axes: Axes, label: str, look: dict[str, Any]) -> None:
        """Draw the mean risks, a line of the theory's slope, and the linear reference, dotted.

        Args:
            axes: Where to draw.
            label: The legend's entry, to which the measured slope and theory are added.
            look: A colour and a marker.
        """
        label = curves.with_slope(label, self.slope, self.first.theory)
        means = curves.plot_means(axes, paired(self.cells), label=label, **look)
        curves.plot_slope(axes, means, self.first.theory, **look)
        linear = self._referenced.groupby("n")["risk_linear"].mean()
        axes.plot(linear.index.astype(float), linear, ":", color=look["color"])
