"""Show the target classes, and check that each is what it says it is."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.evidence.intervals import FAMILY_ALARM, mean_interval
from pacjax.model.observations import midpoint_grid
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.classes import Target, TargetClass, class_scale, get_target
from pacjax.theory.rates import sobolev_exponent
from pacjax_experiments.targets import figures
from pacjax_experiments.targets.checks import CHECKS, Probe

ORDER_TOLERANCE = 0.15
_SIDES = {1: 384, 2: 48}  # Of a picture.

_BY_CONSTRUCTION = ("ridge", "teacher", "analytic")  # No theorem here asks for their property.


def _picture(function: Target, dim: int) -> Result:
    """A curve, or a slice through the middle of the cube, in thousandths of its range."""
    shown = min(dim, 2)
    x = np.pad(midpoint_grid(_SIDES[shown], shown), ((0, 0), (0, dim - shown)), constant_values=0.5)
    values = function(x)
    levels = np.rint(999 * (values - values.min()) / (np.ptp(values) or 1.0)).astype(int)
    ends = {"least": rounded(values.min()), "most": rounded(values.max())}
    return {"picture": levels.reshape((_SIDES[shown],) * shown).tolist(), **ends}


def compute(
    seeds: Seeds,
    target: TargetClass,
    dim: int,
    smoothness: float,
    draws: int,
    check: str | None,
    claimed: float | None = None,
) -> Result:
    """Measure draws of one class, as if they had the smoothness `claimed` if that is given."""
    probes = [
        Probe(target.draw(smoothness, dim, rng), claimed or smoothness, dim, rng)
        for rng in seeds.rng().spawn(draws)
    ]
    orders = rounded([probe.order() for probe in probes], 4)
    result = {"orders": orders, "order": rounded(np.mean(orders), 4)}
    if check is not None:
        value, error = max(CHECKS[check].measure(probe) for probe in probes)
        result |= {"value": rounded(value, 9), "value_error": rounded(error, 3)}
    if claimed is None:
        result |= {"scale": class_scale(target, smoothness, dim)}
        result |= _picture(probes[0].function, dim)
    return result


TASK = Task("targets", 1, compute, verify={"order": 0.01, "scale": 1e-5, "most": 1e-5})


def cells(settings: Settings) -> Iterator[Cell]:
    """Each class meets its own check, and so does a Sobolev series of half its smoothness."""
    for target, dim, r in itertools.product(settings.target, settings.dim, settings.smoothness):
        check = None if target.is_users else target.name
        exponent = target.declared_exponent(r, dim)
        own = {"target": target, "dim": dim, "smoothness": r, "draws": settings.draws}
        cost = Cost(0.02 * settings.draws * dim**2, shape=str(dim))
        theory = exponent or sobolev_exponent(r, dim)
        labels = {"arm": "main", "exponent": theory, "declared": exponent is not None}
        yield Cell(TASK, {**own, "check": check}, labels, cost)
        if check is None or not CHECKS[check].needs_weights:
            rough = {"target": get_target("sobolev"), "smoothness": r / 2, "claimed": r}
            yield Cell(TASK, {**own, **rough, "check": check}, {"arm": "rough"}, cost)


def _property_claim(name: str, case: str, cases: pd.DataFrame, role: Role) -> Claim:
    check, value, error = CHECKS[name], cases["value"], cases["value_error"]
    source = CHECK if name in _BY_CONSTRUCTION else "conjecture"
    statement = Statement(f"{check.text} (± {check.tolerance:g}); {case}", source, role)
    ends = value, value - error, value + error
    return statement.all_at_most(ends, check.bound, check.tolerance)


def _order_gaps(cases: pd.DataFrame, expected: pd.Series) -> np.ndarray:
    """Expected less measured order: the value and family-wise ends, with a column a case."""
    gaps = [e - np.array(orders) for e, orders in zip(expected, cases["orders"], strict=True)]
    return np.array([mean_interval(gap, FAMILY_ALARM / len(gaps)) for gap in gaps]).T


def _smooth_enough(case: str, cases: pd.DataFrame, expected: pd.Series, role: Role) -> Claim:
    text = f"The measured order falls short of r by at most {ORDER_TOLERANCE:g}; {case}"
    statement = Statement(text, "conjecture", role)
    return statement.all_at_most(_order_gaps(cases, expected), 0.0, ORDER_TOLERANCE)


def _on_the_edge(name: str, cases: pd.DataFrame, gain: float) -> Claim:
    order = f"s + {gain:g}" if gain else "r"
    text = f"The measured order at dim 1 is within {ORDER_TOLERANCE:g} of {order}; {name}"
    value, low, high = _order_gaps(cases, cases["smoothness"] + gain)
    ends = np.abs(value), np.maximum(0, np.maximum(low, -high)), np.maximum(-low, high)
    return Statement(text, "conjecture").all_at_most(ends, 0.0, ORDER_TOLERANCE)


def _claims(main: pd.DataFrame, rough: pd.DataFrame) -> Iterator[Claim]:
    for name, cases in main.groupby("target", sort=False):
        if cases["check"].isna().all():
            claim = _smooth_enough(name, cases, cases["smoothness"], Role.STATEMENT)
            yield ANY_FUNCTION.file(claim, cases)
            continue
        yield _property_claim(name, name, cases, Role.STATEMENT)
        if (gain := CHECKS[name].order_gain) is not None and (cases["dim"] == 1).any():
            yield _on_the_edge(name, cases[cases["dim"] == 1], gain)
        impostors = rough[rough["check"] == name]
        if name == "ridge":  # Every function of one covariate has a single index.
            impostors = impostors[impostors["dim"] > 1]
        if len(impostors):
            case = f"a series of half the order, posing as {name}"
            yield _property_claim(name, case, impostors, Role.CONTROL)
    if len(rough):
        yield _smooth_enough("a series of half the order", rough, rough["claimed"], Role.CONTROL)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The gallery, and a table of what was measured."""
    table = table.reindex(columns=table.columns.union(["check", "value", "claimed"], sort=False))
    main, rough = (table[table["arm"] == arm] for arm in ("main", "rough"))
    shown = ["target", "dim", "smoothness", "scale", "order", "value", "exponent", "declared"]
    drawn = {"gallery": figures.draw(main)}
    return Findings(list(_claims(main, rough)), drawn, {"classes": main[shown]})
