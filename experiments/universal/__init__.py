"""Propositions 1 and 2 and Theorem 3 of the notes: one hidden layer approximates anything."""

import itertools
from collections.abc import Iterator

import pandas as pd

from pacjax.errors import UsageError
from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.notes.training import padded_width
from pacjax.notes.universal import SHARPNESS, lipschitz_network
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.hypotheses import Hypotheses
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax.targets.classes import TargetClass
from pacjax_experiments.universal import figures
from pacjax_experiments.universal.tasks import COMPOSED, EXPONENTIALS, FUNCTIONS, STAIRCASE, TRAINED

ROUNDING = 1e-6
CLOSE = 0.1  # Of a function's range. No continuous function comes within 1/2 of a jump.
THINNED = 20
CONTINUOUS = Hypotheses("the continuous functions")
_MAIN, _CONTROL = {"arm": "main"}, {"arm": "control"}


def _staircases(settings: Settings, targets: list[TargetClass]) -> Iterator[Cell]:
    if settings.length < 1e-3 * abs(settings.left):
        raise UsageError(
            f"length is {settings.length:g}, too short at left = {settings.left:g} for float64 to "
            "tell the error from rounding. Use at least a thousandth of |left|."
        )
    for activation in settings.activation:  # Refuses one without limits.
        lipschitz_network(abs, (0, 1), 1, activation.function)
    interval = {"left": settings.left, "length": settings.length}
    for width in settings.width:
        cases = itertools.product([FUNCTIONS["line"], FUNCTIONS["zigzag"], *targets], [SHARPNESS])
        for target, sharpness in [*cases, (FUNCTIONS["line"], 1.0)]:
            fixed = target in FUNCTIONS.values() and target.name != "zigzag"
            functions, main = 1 if fixed else settings.functions, sharpness == SHARPNESS
            cost = Cost(functions * 3e-8 * width * max(2048, 16 * width), shape="constructed")
            units = settings.activation if main else [ActivationPart.get("logistic")]
            for activation, smoothness in itertools.product(units, _orders(target, settings)):
                own = {"target": target, "smoothness": smoothness, "activation": activation}
                own |= {"width": width, "sharpness": sharpness, "functions": functions}
                yield Cell(STAIRCASE, own | interval, _MAIN if main else _CONTROL, cost)


def _orders(target: TargetClass, settings: Settings) -> list[float]:
    return [1.0] if target in FUNCTIONS.values() else list(settings.smoothness)


def _stages(settings: Settings, case: dict) -> Iterator[Cell]:
    """Sums of exponentials, the networks made from them, and trained networks beside those."""
    dim = case["dim"]
    for degree in settings.degree:
        cost = Cost(0.01 + 2e-4 * degree**dim, 200, "constructed")
        yield Cell(EXPONENTIALS, case | {"degree": degree}, _MAIN, cost)
    if dim > settings.composed_up_to:
        return
    build = {"activation": settings.composed_activation, "max_width": settings.max_width}
    for epsilon in settings.epsilon:
        cost = Cost(0.3 * dim**2, 200, "constructed")
        yield Cell(COMPOSED, case | build | {"epsilon": epsilon}, _MAIN, cost)
    effort = {"restarts": settings.restarts, "steps": settings.steps}
    for width in settings.trained_width:
        seconds = 2e-6 * dim * padded_width(width) * settings.restarts * settings.steps
        cost = Cost(seconds, shape=f"trained-{dim}-{padded_width(width)}")
        yield Cell(TRAINED, case | effort | {"width": width}, _MAIN, cost)


def cells(settings: Settings) -> Iterator[Cell]:
    """Each stage on each function, and for each statement a case that breaks a hypothesis."""
    targets = settings.target or [FUNCTIONS[name] for name in settings.function]
    yield from _staircases(settings, targets)
    for target, dim in itertools.product(targets, settings.dim):
        for smoothness in _orders(target, settings):
            yield from _stages(settings, {"target": target, "smoothness": smoothness, "dim": dim})
    line, cost = {"smoothness": 1.0, "dim": 1}, Cost(0.02, shape="constructed")
    for degree in settings.degree:
        jump = {"target": FUNCTIONS["jump"], "degree": degree}
        yield Cell(EXPONENTIALS, line | jump, _CONTROL, cost)
    thinned = {"target": FUNCTIONS["bowl"], "epsilon": 0.01, "thinned": THINNED}
    build = {"activation": settings.composed_activation, "max_width": 10_000}
    yield Cell(COMPOSED, line | thinned | build, _CONTROL, cost)


def _proposition_1(fits: pd.DataFrame) -> Iterator[Claim]:
    for (arm, dim), rows in fits.groupby(["arm", "dim"], sort=False):
        case = f"every function, dim {dim:g}" if arm == "main" else "a function with a jump"
        role = Role.STATEMENT if arm == "main" else Role.CONTROL
        text = f"A sum of exponentials comes within {CLOSE:g} of the range; {case}"
        error = rows.groupby("function")["sup_error"].min().max()
        claim = Statement(text, "notes Proposition 1", role).at_most(error, CLOSE).only_exhibits()
        yield CONTINUOUS.file(claim, rows)


def _proposition_2(stairs: pd.DataFrame) -> Iterator[Claim]:
    for (arm, activation), rows in stairs.groupby(["arm", "activation"], sort=False):
        case = activation if arm == "main" else "unsaturated logistic units (α = 1)"
        role = Role.STATEMENT if arm == "main" else Role.CONTROL
        text = f"The largest error is at most L |I| / m; {case}"
        ratio = (rows["width"] * rows["sup_error"]).max()
        claim = Statement(text, "notes Proposition 2", role).at_most(ratio, 1.0, ROUNDING)
        yield CONTINUOUS.file(claim, rows)


def _theorem_3(composed: pd.DataFrame) -> Iterator[Claim]:
    for (arm, function, dim), rows in composed.groupby(["arm", "function", "dim"], sort=False):
        case = f"{function}, dim {dim:g}" if arm == "main" else f"1/{THINNED} of the units"
        role = Role.STATEMENT if arm == "main" else Role.CONTROL
        text = f"Each composed network is within its ε; {case}"
        ratios = rows["sup_error"] / rows["epsilon"]
        claim = Statement(text, "notes Theorem 3", role).at_most(ratios.max(), 1.0).only_exhibits()
        if refused := ratios.isna().sum():
            note = f"{refused} of {len(rows)} values of ε were refused; see sizes.csv."
            claim = claim.noted(note)
        yield CONTINUOUS.file(claim, rows)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The claims, two figures, and the size of each composed network or why there is none."""
    table = table.reindex(columns=table.columns.union(["refusal", "sup_error"], sort=False))
    table = table.sort_values("arm", ascending=False, kind="stable")
    orders = table["smoothness"].map(", r = {:g}".format)
    table["function"] = table["target"] + orders.where(~table["target"].isin(FUNCTIONS), "")
    tasks = STAIRCASE, EXPONENTIALS, COMPOSED, TRAINED
    stairs, fits, composed, trained = (table[table["task"] == task.name] for task in tasks)
    claims = [*_proposition_1(fits), *_proposition_2(stairs), *_theorem_3(composed)]
    composed = composed[composed["arm"] == "main"]
    drawn = {"stages": figures.stages(stairs, fits)}
    if len(composed):
        drawn["sizes"] = figures.sizes(composed, trained, settings.max_width)
    sizes = composed[["function", "dim", "epsilon", "width", "sup_error", "refusal"]]
    return Findings(claims, drawn, {"sizes": sizes.fillna({"refusal": ""})})
