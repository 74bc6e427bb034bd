"""Theorems 3 and 5: the least noiseless error that an optimiser finds, against the width."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax.estimators.approximation import best_network, padded_width, polished
from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.evidence.intervals import slope_interval
from pacjax.model.observations import midpoint_grid
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.data import centred
from pacjax.simulation.hypotheses import BARRON, SOBOLEV
from pacjax.simulation.risk import risk_points
from pacjax.simulation.trial import shared_target
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.classes import TargetClass
from pacjax.theory.relu_rates import barron_orders
from pacjax_experiments.approximation import figures

CURVE = ["arm", "theorem", "activation", "target", "dim", "smoothness"]
TOLERANCE = 0.05
BARE_TOLERANCE = 0.1  # Against the bound without its logarithm.
_WIDTHS = {1: (8, 12, 16, 24, 32, 64), 2: (8, 12, 16, 24, 32)}
_POINTS_A_UNIT = {1: 16, 2: 32}


def _side(width: int, dim: int) -> int:
    """Far more points than weights, so that fitting the points is fitting the function."""
    return round((_POINTS_A_UNIT[dim] * max(32, padded_width(width))) ** (1 / dim))


def compute(
    seeds: Seeds,
    target: TargetClass,
    dim: int,
    smoothness: float,
    activation: ActivationPart,
    width: int,
    replicate: int,
    steps: int,
    restarts: int,
    polish: int | None = None,
) -> Result:
    """Fit one function's values on a grid, and measure the L2 error on a finer one."""
    truth, side = shared_target(seeds, target, dim, smoothness, replicate), _side(width, dim)
    points, fine = midpoint_grid(side, dim), risk_points(dim, side)
    x, y = centred(points), truth(points)
    network = best_network(seeds.rng(), x, y, width, activation.function, steps, restarts)
    networks = [network, polished(network, x, y, polish)] if polish else [network]
    errors = [np.sqrt(np.mean((each(centred(fine)) - truth(fine)) ** 2)) for each in networks]
    network = networks[np.argmin(errors)]
    return {
        "l2_error": rounded(min(errors)),
        "l2_error_adam": rounded(errors[0]),
        "l2_error_fitted": rounded(np.sqrt(np.mean((network(x) - y) ** 2))),
        "hidden_norm": rounded(np.linalg.norm(network.hidden), 4),
        "output_norm": rounded(np.linalg.norm(network.output), 4),
    }


TASK = Task("approximation", 3, compute, verify={"l2_error": 0.5})  # Descent amplifies rounding.


def cells(settings: Settings) -> Iterator[Cell]:
    """Theorem 5 is for ReLU units, and Theorem 3 for the others."""
    lists = settings.target, settings.dim, settings.smoothness, settings.activation or [None]
    for target, dim, smoothness, given in itertools.product(*lists):
        unit = given or ActivationPart.get("relu" if target.name == "barron" else "tanh")
        relu = unit.traits.relu
        order, logs = barron_orders(smoothness, dim) if relu else (smoothness / dim, 1)
        labels = {"theorem": 5 if relu else 3, "theory": -order, "logarithms": logs}
        arms = {"main": unit, "identity": ActivationPart.get("identity")}
        widths = sorted(settings.width or _WIDTHS[dim])
        for (arm, activation), width in itertools.product(arms.items(), widths):
            steps = settings.steps if arm == "main" else 0  # Least squares alone solves it.
            size, points = padded_width(width), _side(width, dim) ** dim
            polish = settings.polish if arm == "main" and not relu else 0  # It needs no kinks.
            seconds = 0.02 + 1e-8 * (steps * settings.restarts + 30 * polish) * size * points
            cost = Cost(seconds, 1e-4 * size * points, f"{activation.name} {dim} {size}")
            case = {"target": target, "dim": dim, "smoothness": smoothness, "width": width}
            case |= {"activation": activation, "steps": steps, "restarts": settings.restarts}
            case["polish"] = polish or None
            for replicate in range(settings.replicates if arm == "main" else settings.controls):
                yield Cell(TASK, {**case, "replicate": replicate}, {"arm": arm, **labels}, cost)


def _bound_slope(curve: pd.DataFrame) -> float:
    """Of the theorem's bound over these widths, which its logarithm makes shallower."""
    first = curve.iloc[0]
    logs = curve.assign(bound=np.log(curve["width"]) ** first.logarithms)
    return float(first.theory + slope_interval(logs, "bound", "width").value)


def _claims(curve: pd.DataFrame) -> Iterator[Claim]:
    first = curve.iloc[0]
    order = f"{figures.SYMBOLS[first.theorem]} = {first.smoothness:g}"
    case = f"{first.activation}, {first.target}, dim {first.dim}, {order}"
    text = f"The error falls as fast as the bound, to within {TOLERANCE:g} in slope; {case}"
    role = Role.STATEMENT if first.arm == "main" else Role.CONTROL
    statement = Statement(text, f"paper Theorem {first.theorem}", role)
    slope = slope_interval(curve, "l2_error", "width")
    claim = statement.at_most(slope, _bound_slope(curve), TOLERANCE).only_exhibits()
    needs = BARRON if first.theorem == 5 else SOBOLEV
    yield (needs if role == Role.STATEMENT else replace(needs, activations=None)).file(claim, curve)
    if role == Role.STATEMENT:
        text = "The error falls as fast as the bound without its logarithm, to within "
        text += f"{BARE_TOLERANCE:g} in slope; {case}"
        bare = Statement(text, "conjecture").at_most(slope, first.theory, BARE_TOLERANCE)
        yield needs.file(bare.only_exhibits(), curve)


def _slopes(table: pd.DataFrame) -> pd.DataFrame:
    """For each curve: the slope of the error, and the largest weights that were found."""
    largest, rows = ["theory", "hidden_norm", "output_norm"], []
    for key, curve in table.groupby(CURVE, sort=False):
        slope = slope_interval(curve, "l2_error", "width")
        rows.append((*key, *slope, _bound_slope(curve), *curve[largest].max()))
    found = ["slope", "low", "high", "bound_slope", "theory"]
    found += ["largest_hidden_norm", "largest_output_norm"]
    return pd.DataFrame(rows, columns=[*CURVE, *found])


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """A slope and its claims for each curve, and figures of the errors and of the weights."""
    table = table.sort_values(CURVE, ascending=[False, *[True] * 5], kind="stable")
    claims = [claim for _, curve in table.groupby(CURVE, sort=False) for claim in _claims(curve)]
    slopes, main = _slopes(table), table[table["arm"] == "main"]
    drawn = {"errors": figures.errors(table), "norms": figures.norms(main)}
    return Findings(claims, drawn, {"slopes": slopes})
