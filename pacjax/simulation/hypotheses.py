"""Decide whether a claim may carry the name of a statement of the sources.

A claim stands under a statement of the sources only if its cells are of that statement's estimator
and are known to meet its hypotheses. Any other is a user's or a conjecture, and says what it lacks.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role
from pacjax.plugins.catalogue import KINDS
from pacjax.simulation.cases import pool_names, users_parts
from pacjax.simulation.stored import complete
from pacjax.theory.temperatures import fixed_design_temperature

_HAT_ORDER = 1.5  # From it on, the hat function is too rough for Theorem 3.
_UNCHECKED = {
    "estimator": "is not the paper's aggregate",
    "activation": "is unchecked",
    "design": "is not known to stand for the uniform measure",
    "noise_law": "has no known temperature",
    "prior": "is not checked to make a network near the target likely",
}


@dataclass(frozen=True)
class Hypotheses:
    """What a statement asks of the cells that check it. None asks nothing.

    Attributes:
        ball: Where the target must lie.
        classes: The built-in classes that are known to lie there.
        activations: The built-in activations that it covers.
        aggregate: Whether it is about the fixed-design aggregate, at a temperature that suits the
            noise.
        order: The power of the width at which a network inside the prior's balls must approach
            every function of the ball, given the smoothness and the dimension.
    """

    ball: str | None = None
    classes: Collection[str] | None = None
    activations: Collection[str] | None = None
    aggregate: bool = False
    order: Callable[[float, int], float] = operator.truediv

    def _of_builtins(self, row: pd.Series, control: bool) -> Iterator[tuple[str, str]]:
        """Each gap, after the kind of part or the setting that it is about."""
        if self.classes is not None and row.target not in self.classes:
            lack = f"is not known to lie in {self.ball} and have its exponent"
            yield "target", f"the class {row.target} {lack}"
        rough = row.activation == "maiorov-hat" and row.get("smoothness", 0) >= _HAT_ORDER
        if self.activations is not None and (row.activation not in self.activations or rough):
            yield "activation", f"the activation {row.activation} is not covered here"
        if not self.aggregate:
            return
        if self.ball and row.prior != "theorem":
            yield "prior", f"the prior {row.prior} {_UNCHECKED['prior']}"
        if row.estimator != KINDS["estimator"].default:
            yield "estimator", f"the estimator {row.estimator} {_UNCHECKED['estimator']}"
        elif row.noise_law not in ("gaussian", "uniform"):
            lack = "no temperature is known for unbounded networks"
            yield "noise_law", f"{lack} under {row.noise_law} noise"
        elif control:  # It may break the rest on purpose.
            return
        elif pd.isna(row.noise) or pd.isna(row.beta):
            yield "beta", "the cells do not give their noise and beta"
        elif row.beta < (least := fixed_design_temperature(row.noise_law, row.noise)) * (1 - 1e-9):
            yield "beta", f"beta is below {least:g}, the threshold for {row.noise_law} noise"

    def _uncovered(self, cells: pd.DataFrame) -> list[str]:
        """Each fit under the prior `theorem` has measured how close its balls come to the class."""
        fits = cells.reindex(columns=["prior", "smoothness", "dim", "width", "cover_error", "risk"])
        fits = fits[fits["prior"] == "theorem"].dropna(subset="risk").drop(columns="risk")
        for fit in fits.drop_duplicates().sort_values("width").itertuples():
            if not fit.cover_error <= fit.width ** -self.order(fit.smoothness, int(fit.dim)):
                lack = "no close network was found with weights that the prior expects"
                return [f"at width {fit.width:g}, {lack}"]
        return []

    def gaps(self, cells: pd.DataFrame, control: bool = False) -> list[str]:
        """Each hypothesis that some of the cells miss, or are not known to meet."""
        found, facts = [], [*KINDS, "smoothness", "noise", "beta"]
        yours = users_parts(cells)
        for kind, name in yours:
            if kind != "target":
                plain = self.ball is None and kind in ("design", "prior")
                lack = "is unchecked" if plain else _UNCHECKED[kind]
                found.append(f"your {KINDS[kind].noun} {name} {lack}")
            elif self.ball:
                found.append(f"your class {name} is not known to lie in {self.ball}")
        for _, row in complete(cells).reindex(columns=facts).drop_duplicates().iterrows():
            gaps = self._of_builtins(row, control)
            found += [gap for kind, gap in gaps if (kind, row.get(kind)) not in yours]
        if self.aggregate and self.ball and not (control or found):
            return self._uncovered(cells)
        return list(dict.fromkeys(found))

    def file(self, claim: Claim, cells: pd.DataFrame, also: Iterable[str] = ()) -> Claim:
        """The claim under the source that these cells allow. `also` are further gaps."""
        if claim.source == CHECK:
            return claim
        ours = "user" if users_parts(cells) else "conjecture"
        if claim.source in ("conjecture", "user"):
            return replace(claim, source=ours)
        gaps = [*self.gaps(cells, claim.role == Role.CONTROL), *also]
        if not gaps or claim.role == Role.ERRATUM:
            return claim
        outside, unmet = claim.source.partition(" ")[2], "; ".join(gaps)
        claim = replace(claim, source=ours, outside=outside, unmet=unmet)
        return claim.noted(f"This is no test of {outside}, because {unmet}.")

    def file_all(self, claims: Iterable[Claim], cells: pd.DataFrame) -> list[Claim]:
        """`file` for claims that all pool these cells."""
        return [self.file(claim, cells) for claim in claims]


def by_pool(
    judge: Callable[..., Iterable[Claim]], cells: pd.DataFrame, *more: pd.DataFrame
) -> Iterator[Claim]:
    """Claims that pool many cases, made apart for each choice of other parts, which they name."""
    for name in pool_names(cells).unique():
        for claim in judge(*(each[pool_names(each) == name] for each in (cells, *more))):
            yield replace(claim, claim=f"{claim.claim}; {name}") if name else claim


ANY_FUNCTION = Hypotheses()
EQUATION_2 = Hypotheses(aggregate=True)
SOBOLEV = Hypotheses(
    "the unit Sobolev ball",
    ("sobolev", "zero-mean", "bumps"),
    ("tanh", "logistic", "maiorov", "maiorov-hat"),
)
BARRON = Hypotheses("the unit Barron ball", ("barron",), ("relu",))
THEOREM_6 = replace(SOBOLEV, aggregate=True)
