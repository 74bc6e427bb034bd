"""Equation 5, Proposition 1, Corollary 15 and Remark 14, against the true remainder."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.simulation import brackets
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax.theory.bounds import check_case
from pacjax_experiments.remainder import exact, figures
from pacjax_experiments.remainder.ladder import LADDER, cooling_steps
from pacjax_experiments.remainder.search import SEARCH

EQUATION, REMARK = "paper Equation 5", "paper Remark 14"
PROPOSITION, COROLLARY = "paper Proposition 1", "paper Corollary 15"
ROUNDING = 1e-6
GAP = 0.1  # Of the bracket, as a share of the remainder.
LIMIT = 1e-3  # Of τ/ρ, from its limits.
_SEARCHES = {
    "proposition-i": ("Proposition 1 i", PROPOSITION, Role.STATEMENT),
    "proposition-ii": ("the repaired Proposition 1 ii", PROPOSITION, Role.STATEMENT),
    "sharper-ii": ("our stronger form of Proposition 1 ii", "conjecture", Role.STATEMENT),
    "corollary-i": ("Corollary 15 i", COROLLARY, Role.STATEMENT),
    "corollary-ii": ("the repaired Corollary 15 ii", COROLLARY, Role.STATEMENT),
    "printed-ii": ("Proposition 1 ii without the factor D1", PROPOSITION, Role.CONTROL),
    "logistic-ii": ("Proposition 1 ii where σ(0) is not 0", PROPOSITION, Role.CONTROL),
}
_RUNGS = ["remainder", "best_gaussian", "proof_gaussian", "sharper", "proposition", "corollary"]


def _cost(width: int, points: int, outputs: int, effort: dict, more: float = 0) -> Cost:
    seconds = brackets.seconds(width, points, effort["annealers"], effort["steps"]) + more
    return Cost(seconds, shape=f"anneal {-(-width // 8)} {-(-points // 16)} {outputs}")


def cells(settings: Settings) -> Iterator[Cell]:
    """The exact cases, the ladders against n and width, and the searches."""
    ladder = {"annealers": settings.annealers, "steps": settings.steps}
    careful = {**ladder, "annealers": 2 * settings.annealers}  # Where the margin is thin.
    yield Cell(exact.DEVIATIONS, {"cases": settings.trials}, cost=Cost(0.01 * settings.trials))
    for case, atom in exact.ATOMS.items():
        _, width, outputs = atom.shape
        if outputs <= settings.annealed_outputs:
            cost = _cost(width, 1, outputs, careful)
            yield Cell(exact.ATOM, {"case": case, **careful}, cost=cost)
        else:
            yield Cell(exact.ATOM, {"case": case, **dict.fromkeys(careful)})
    sizes = [(n, settings.held_width) for n in settings.n]
    sizes += [(settings.held_n, width) for width in settings.width]
    for activation, outputs in itertools.product(settings.activation, settings.outputs):
        check_case(activation.function)
        for n, width in sizes:
            network = {"activation": activation, "outputs": outputs, "width": width}
            descent = 2e-6 * settings.steps * max(width, 8) * settings.points
            slower = ladder | {"steps": cooling_steps(settings.steps, n)}
            cost = _cost(width, settings.points, outputs, slower, descent)
            yield Cell(LADDER, {**network, "n": n, "points": settings.points, **ladder}, cost=cost)
    for bound, outputs in itertools.product(settings.bound, settings.outputs):
        for restart in range(settings.restarts):
            search = {"bound": bound, "outputs": outputs, "restart": restart}
            cost = _cost(8, 8, outputs, careful, 0.025 * settings.trials)
            yield Cell(SEARCH, {**search, "trials": settings.trials, **careful}, cost=cost)


def _covers(statement: Statement, atoms: pd.DataFrame, column: str) -> Claim:
    """The exact value is neither below the bracket nor above it."""
    value, low, high = brackets.ends(atoms, "remainder") / atoms[column].to_numpy()
    sides = np.array([[value, low, high], [2 - value, 2 - high, 2 - low]]) - 1
    return statement.never_above(np.hstack(list(sides)), 0.0)


def _exact_claims(atoms: pd.DataFrame) -> Iterator[Claim]:
    annealed = atoms.dropna(subset="remainder")
    text = "The bracket contains the exact remainder of ReLU networks (relative distance outside)"
    yield _covers(Statement(text, CHECK), annealed, "exact")
    text = f"The bracket contains the exact remainder for a prior {exact.WRONG_SCALE:g} times wider"
    yield _covers(Statement(text, CHECK, Role.CONTROL), annealed, "exact_wider")
    for case, column, source, name, fault in (
        (exact.PROPOSITION_CASE, "proposition", PROPOSITION, "Proposition 1 ii", "as printed"),
        (exact.COROLLARY_CASE, "corollary", COROLLARY, "Corollary 15 ii", "read literally"),
    ):
        row = atoms[atoms["case"] == case].iloc[0]
        erratum = Statement(f"{name} {fault} bounds the exact remainder", source, Role.ERRATUM)
        yield erratum.at_most(row.exact, row[f"{column}_printed"], ROUNDING)
        repaired = Statement(f"The repaired {name} holds on that counterexample", CHECK)
        yield repaired.at_most(row.exact, row[column], ROUNDING)


def _ladder_claims(ladder: pd.DataFrame) -> Iterator[Claim]:
    def over(rows: pd.DataFrame, column: str) -> np.ndarray:
        return brackets.ends(rows, "remainder") / rows[column].to_numpy()

    text = "The free energy is at most the best Gaussian's objective"
    yield Statement(text, EQUATION).never_above(over(ladder, "best_gaussian"), 1.0, ROUNDING)
    middle, widest = ladder["gap"].abs().agg(["median", "max"])
    text = f"The two ends of each bracket differ by at most {GAP:.0%} of the remainder"
    yield Statement(text, CHECK).at_most(widest, GAP).noted(f"The median is {middle:.1%}.")
    text = "The proof's Gaussian, our stronger form and the bound come in that order"
    links = ladder["proof_gaussian"] / ladder["sharper"], ladder["sharper"] / ladder["proposition"]
    yield Statement(text, PROPOSITION).at_most(np.max(links), 1.0, ROUNDING)
    for case, rows in ladder.groupby("case"):
        for column, source in (("proposition", PROPOSITION), ("corollary", COROLLARY)):
            name = f"{source.removeprefix('paper ')} {case}" + (", repaired," * (case == "ii"))
            statement = Statement(f"{name} is above the true remainder", source)
            yield statement.all_at_most(over(rows, column), 1.0, ROUNDING)


def _search_claims(found: pd.DataFrame) -> Iterator[Claim]:
    for bound, rows in found.groupby("bound", sort=False):
        name, source, role = _SEARCHES[str(bound)]
        statement = Statement(f"The search finds no violation of {name}", source, role)
        # A search also finds cases on which annealing fails. The proof's Gaussian bounds those.
        most = rows.reindex(columns=["ratio_gaussian"]).to_numpy(float).T
        yield statement.never_above(np.fmin(brackets.ends(rows, "ratio"), most), 1.0, ROUNDING)


def _remark_claims(row: pd.Series) -> Iterator[Claim]:
    text = "In case i the stated variances minimise the bound (relative error of τ)"
    yield Statement(text, REMARK).at_most(row.formula_error, 0.0, 1e-5)
    text = "τ tends to ρ with no data and to 0 with unlimited data"
    yield Statement(f"{text}, in both cases", REMARK).at_most(row.limit_error, 0.0, LIMIT)
    control = Statement(f"{text}, even if the output weights are 0", REMARK, Role.CONTROL)
    yield control.at_most(row.limit_error_silent, 0.0, LIMIT)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    tasks = exact.ATOM, LADDER, SEARCH, exact.DEVIATIONS
    atoms, ladder, found, remark = (table[table["task"] == task.name] for task in tasks)
    ladder = ladder.astype(dict.fromkeys(["outputs", "width", "n"], int))
    ladder["gap"] = (ladder["remainder_upper"] - ladder["remainder_lower"]) / ladder["remainder"]
    claims = [
        *_exact_claims(atoms),
        *ANY_FUNCTION.file_all(_ladder_claims(ladder), ladder),
        *_search_claims(found),
        *_remark_claims(remark.iloc[0]),
    ]
    drawn = {
        "ladder": figures.ladders(ladder, settings.held_n, settings.held_width),
        "search": figures.searches(found, atoms.dropna(subset="remainder")),
    }
    shown = ["activation", "outputs", "width", "n", "gap", *_RUNGS]
    return Findings(claims, drawn, {"ladder": ladder[shown]})
