"""Section 4 of the notes: the Rademacher complexity of linear maps and of networks."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.evidence.intervals import FAMILY_ALARM, student_interval
from pacjax.notes.rademacher import printed_bound, repaired_bound
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax_experiments.rademacher import figures
from pacjax_experiments.rademacher.rules import RULES
from pacjax_experiments.rademacher.tasks import ASCENT, CLOSED_FORM, HADAMARD, ONE_NODE, RULE

LINEAR, NETWORKS = "notes Proposition 5", "notes Theorem 7"
ROUNDING = 1e-9
ASCENT_SHARE = 0.95
INFLATION = 3
_RULE_POINTS = 8
_MAX_SECONDS = 3600
_LINEAR_CLASS = {"weight_norm": 1.0, "bias": 0.0, "depth": 1}
_SMALL = {"n": 6, "dim": 16}  # Few enough points for the ascent to enumerate the signs.


def _closed_form(settings: Settings, case: dict[str, Any], **labels: str) -> Cell:
    draws = None if case["n"] <= settings.exact_up_to else settings.draws
    own = {"draws": draws, **case}
    seconds = (own["draws"] or 2 ** case["n"]) * case["n"] * (1e-8 + 1e-10 * case["dim"])
    return Cell(CLOSED_FORM, own, labels, Cost(0.01 + seconds, 100))


def _ascent(settings: Settings, case: dict[str, Any], **labels: str) -> Cell:
    n, dim, depth, width = case["n"], case["dim"], case["depth"], settings.width
    own = {"width": width, "restarts": settings.restarts, "steps": settings.steps}
    own |= {"draws": None if 2**n <= min(settings.ascent_draws, 2**12) else settings.ascent_draws}
    own |= {"activation": settings.activation, **case}
    step = 2e-8 * width * (n * depth + 4 * dim) + 2e-10 * n * width * (dim + depth * width)
    seconds = (own["draws"] or 2**n) * settings.restarts * settings.steps * step
    if seconds > _MAX_SECONDS:
        raise UsageError(
            f"The ascent at n = {n}, dim = {dim} would take {seconds:.0f} s, beyond the limit "
            f"of {_MAX_SECONDS}. Lower ascent_draws, restarts, steps or width."
        )
    shape = f"{n}-{dim}-{depth}-{own['activation'].name}"
    return Cell(ASCENT, own, labels, Cost(seconds, 100, shape))


def cells(settings: Settings) -> Iterator[Cell]:
    """The rules and counterexamples, three sweeps through one base case, and checks of method."""
    for rule, broken in itertools.product(RULES, (False, True)):
        own = {"rule": rule, "broken": broken, "n": _RULE_POINTS, "classes": settings.classes}
        yield Cell(RULE, own, {"arm": "rule"}, Cost(1e-3 * settings.classes))
    for n in (2, 4, 8, 16):
        yield Cell(HADAMARD, {"n": n}, {"arm": "hadamard"})
    yield Cell(ONE_NODE, {"weight_norm": 0.5, "bias": 1.0}, {"arm": "one-node"})

    limits = {"weight_norm": settings.weight_norm, "bias": settings.bias}
    base = {"n": settings.base_n, "dim": settings.base_dim, "depth": settings.base_depth, **limits}
    for sweep in ("n", "dim", "depth"):
        for value in getattr(settings, sweep):
            case = base | {sweep: value}
            if sweep != "depth":
                yield _closed_form(settings, case | _LINEAR_CLASS, arm="linear", sweep=sweep)
            yield _closed_form(settings, case, arm="identity", sweep=sweep)
            yield _ascent(settings, case, arm="network", sweep=sweep)

    for n in settings.n:
        yield _closed_form(settings, {"n": n, "dim": 1, **_LINEAR_CLASS}, arm="one-input")
    yield _closed_form(settings, {"n": 64, "dim": 64, "norm": 2, **_LINEAR_CLASS}, arm="euclidean")
    for n, draws in itertools.product((4, 8, 12, 16), (None, settings.draws)):
        case = {"n": n, "dim": 16, "draws": draws, **_LINEAR_CLASS}
        yield _closed_form(settings, case, arm="sampled" if draws else "enumerated")
    small = _SMALL | limits | {"depth": 2, "draws": None}
    yield _closed_form(settings, small, arm="solved")
    small |= {"activation": ActivationPart.get("identity")}
    yield _ascent(settings, small, arm="climbed")
    yield _ascent(settings, small | {"inflation": INFLATION}, arm="inflated")


def _ends(rows: pd.DataFrame, alarm: float) -> pd.DataFrame:
    cases = zip(rows["complexity"], rows["standard_error"], rows["signs"] - 1, strict=True)
    intervals = [student_interval(*case, alarm) for case in cases]
    return pd.DataFrame(intervals, rows.index, ["value", "low", "high"])


def _below(statement: Statement, rows: pd.DataFrame, bound: str = "repaired") -> Claim:
    ratios = _ends(rows, FAMILY_ALARM / len(rows)).div(rows[bound], axis=0)
    return statement.never_above(ratios.to_numpy().T, 1.0, ROUNDING)


def _rules(rows: pd.DataFrame) -> Iterator[Claim]:
    for name, broken, ratio in zip(rows["rule"], rows["broken"], rows["ratio"], strict=True):
        rule = RULES[name]
        text = f"{rule.text} holds; {rule.control if broken else 'random classes'}"
        statement = Statement(text, f"notes {name}", Role.CONTROL if broken else Role.STATEMENT)
        yield (statement.within if rule.identity else statement.at_most)(ratio, 1.0, ROUNDING)


def _errata(arms: dict[Any, pd.DataFrame]) -> Iterator[Claim]:
    two_points, node = arms["hadamard"].iloc[0], arms["one-node"].iloc[0]
    points = "the points (1, 1) and (1, −1), b = 1"
    lacks = "The printed bound holds, though it lacks"
    for text, source, row in (
        (f"The printed bound b/√n holds; {points}", LINEAR, two_points),
        (f"{lacks} √(2 log 2d); one linear node, {points}", NETWORKS, two_points),
        (f"{lacks} a bias; one tanh node, x = 1, a = 1, b = 1/2", NETWORKS, node),
    ):
        yield Statement(text, source, Role.ERRATUM).at_most(row.complexity, row.printed, ROUNDING)


def _bounds(arms: dict[Any, pd.DataFrame]) -> Iterator[Claim]:
    text = "The repaired bound b √(2 log(2d)/n) holds; "
    linear = pd.concat([arms["linear"], arms["hadamard"]])
    yield _below(Statement(text + "ℓ1 balls", LINEAR), linear)
    yield _below(Statement(text + "a Euclidean ball", LINEAR, Role.CONTROL), arms["euclidean"])
    text = "The bound b/√n holds when d = 1"
    yield _below(Statement(text, LINEAR), arms["one-input"], "printed")
    text = "The repaired bound holds; "
    exact = pd.concat([arms["identity"], arms["one-node"]])
    yield _below(Statement(text + "networks whose supremum has a closed form", NETWORKS), exact)
    climbed = _below(Statement(text + "lower bounds by ascent", NETWORKS), arms["network"])
    note = "A lower bound can refute an upper bound, but not confirm it."
    yield ANY_FUNCTION.file(climbed, arms["network"]).noted(note)
    text += f"ascent over weights of norm {INFLATION}b"
    yield _below(Statement(text, NETWORKS, Role.CONTROL), arms["inflated"])


def _methods(arms: dict[Any, pd.DataFrame]) -> Iterator[Claim]:
    sampled, exact = arms["sampled"], arms["enumerated"]["complexity"].to_numpy()
    gaps = sampled.assign(complexity=(sampled["complexity"] - exact).abs())
    ends = _ends(gaps, FAMILY_ALARM / len(gaps)).to_numpy().T
    text = "Monte Carlo agrees with enumeration (gap, worst case)"
    yield Statement(text, CHECK).never_above(ends, 0.0, ROUNDING)
    share = arms["climbed"]["complexity"].iloc[0] / arms["solved"]["complexity"].iloc[0]
    text = f"Ascent finds {ASCENT_SHARE:.0%} of the closed form for the identity activation"
    yield Statement(text, CHECK).at_least(share, ASCENT_SHARE)


def _with_bounds(table: pd.DataFrame) -> pd.DataFrame:
    """Both bounds and a 95% interval for every row that holds a complexity."""
    rows = table.dropna(subset="complexity").fillna({"n": 1, **_LINEAR_CLASS})
    rows = rows.fillna({"dim": rows["n"]}).astype({"n": int, "dim": int, "depth": int})
    cases = list(rows[["n", "dim", "weight_norm", "bias", "depth"]].itertuples(index=False))
    return rows.assign(
        printed=[printed_bound(n, *limits) for n, _, *limits in cases],
        repaired=[repaired_bound(*case) for case in cases],
        **_ends(rows, 0.05)[["low", "high"]],
    )


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The claims, two figures, and each complexity beside its bounds."""
    rows = _with_bounds(table)
    arms = dict(list(rows.groupby("arm")))
    claims = [*_rules(table[table["arm"] == "rule"]), *_errata(arms), *_bounds(arms)]
    swept = rows.dropna(subset="sweep").assign(
        lower_bound_only=lambda each: each["task"] == ASCENT.name,
        enumerated=lambda each: each["draws"].isna(),
    )
    columns = ["arm", "sweep", "n", "dim", "depth", "complexity", "low", "high"]
    columns += ["enumerated", "lower_bound_only", "printed", "repaired"]
    drawn = {"complexity": figures.sweeps(swept, settings), "routes": figures.routes(settings)}
    return Findings([*claims, *_methods(arms)], drawn, {"complexities": swept[columns]})
