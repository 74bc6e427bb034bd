"""Lemma 4 and equation (9): Maiorov's activations, and the paper's Figures 1 and 2."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.model.activations import get_activation
from pacjax.model.ensemble import activate
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.theory.admissibility import admissibility_integral, gaussian_phi, gaussian_psi
from pacjax_experiments.activations import figures

LEMMA, EQUATION = "paper Lemma 4", "paper Equation 9"
ROUNDING = 1e-12
PRINTED_SHARE = 1 / 4  # The paper's ψ over `gaussian_psi` of order 1.
_REACH = 20  # Of the grid, on both sides of zero.
_RIPPLE = 2 * math.sqrt(math.pi) * math.exp(-2 * math.pi**2)  # By Poisson summation.


def _hat(x: np.ndarray) -> np.ndarray:
    return np.maximum(1 - np.abs(x), 0) / 3


_BUMPS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "maiorov": gaussian_phi,
    "maiorov-hat": _hat,
}


def measure(seeds: Seeds, activation: str, factor: float, points: int) -> Result:
    """The library's activation times `factor`, against its definition and on a fine grid."""
    phi, x = _BUMPS[activation], np.linspace(-_REACH, _REACH, 2 * _REACH * points + 1)

    def sigma(u: np.ndarray) -> np.ndarray:
        return factor * activate(get_activation(activation), u)

    values, series = sigma(x), sum(phi(x - j) for j in range(1, 3 * _REACH))
    result = {
        "supremum": values.max(),
        "infimum": values.min(),
        "lipschitz": np.max(np.abs(np.diff(values) / np.diff(x))),
        "far_left": values[0],
        "ripple": np.ptp(values[x >= _REACH - 1]) / 2,
        "series_error": np.max(np.abs(values - series)),
        "difference_error": np.max(np.abs(sigma(x + 1) - values - phi(x))),
    }
    if factor == 1:
        middle, right, left = figures.windows()
        lines = sigma(middle), phi(middle), sigma(right) - math.sqrt(math.pi), sigma(left)
        result |= {"lines": rounded(lines, 5)}
    return result


def integrate(seeds: Seeds, order: int, share: float, z: float) -> Result:
    """The left side of (9) for the Gaussian φ, and `share` times the ψ of this order."""
    psi = partial(gaussian_psi, order=order)
    return {"integral": admissibility_integral(gaussian_phi, lambda x: share * psi(x), z)}


_COMPARED = dict.fromkeys(["supremum", "lipschitz", "ripple"], (1e-6, 1e-12))
MEASURE = Task("activation", 1, measure, _COMPARED)
INTEGRAL = Task("admissibility", 1, integrate, {"integral": (1e-9, 1e-12)})


def cells(settings: Settings) -> Iterator[Cell]:
    """Both activations and a doubled one; then the printed and the repaired pairs of (9)."""
    for activation, factor in (("maiorov", 1), ("maiorov-hat", 1), ("maiorov", 2)):
        own = {"activation": activation, "factor": factor, "points": settings.points}
        yield Cell(MEASURE, own, {"arm": "main" if factor == 1 else "doubled"}, Cost(0.5))
    yield Cell(INTEGRAL, {"order": 1, "share": PRINTED_SHARE, "z": 1.0}, {"arm": "printed"})
    for order in settings.order:
        for z in (-1.0, 1.0):  # The substitution u = a|z| leaves only the sign of z.
            yield Cell(INTEGRAL, {"order": order, "share": 1.0, "z": z}, {"arm": "repaired"})


def _lemma_claims(row: pd.Series) -> Iterator[Claim]:
    main, name = row.arm == "main", "the hat" if row.activation == "maiorov-hat" else "Gaussian"
    case, role = (f"{name} φ", Role.STATEMENT) if main else ("σ doubled", Role.CONTROL)
    source = LEMMA if row.activation == "maiorov" else CHECK  # The lemma is not about the hat.

    def statement(text: str) -> Statement:
        return Statement(f"{text}; {case}", source, role)

    yield statement("σ is at most 2.5").at_most(row.supremum, 2.5)
    yield statement("σ is 1-Lipschitz").at_most(row.lipschitz, 1.0)
    text = "σ(x + 1) − σ(x) = φ(x) (largest error)"
    yield statement(text).at_most(row.difference_error, 0.0, ROUNDING)
    if not main:
        return
    yield statement("σ is not negative").at_least(row.infimum, 0.0)
    text = f"σ vanishes on the left (its value at −{_REACH})"
    yield statement(text).at_most(row.far_left, 0.0, ROUNDING)
    text = "The library's σ is the sum of the φ(x − j) (largest error)"
    yield statement(text).at_most(row.series_error, 0.0, ROUNDING).as_check()
    if row.activation == "maiorov":
        text = "σ has no limit on the right: it ripples with the amplitude 2√π exp(−2π²)"
        yield Statement(text, "conjecture").within(row.ripple, _RIPPLE, 1e-3 * _RIPPLE)


def _equation_claims(integrals: pd.DataFrame) -> Iterator[Claim]:
    for arm, text, role in (
        ("printed", "The printed ψ makes the integral 1", Role.ERRATUM),
        ("repaired", "The repaired ψ of every order make it 1 where z is not 0", Role.STATEMENT),
    ):
        values = integrals.loc[integrals["arm"] == arm, "integral"]
        yield Statement(text, EQUATION, role).within(values[(values - 1).abs().idxmax()], 1, 1e-9)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, the activations' constants, and the two figures."""
    measured, integrals = (table[table["task"] == task.name] for task in (MEASURE, INTEGRAL))
    claims = [claim for _, row in measured.iterrows() for claim in _lemma_claims(row)]
    main = measured[measured["arm"] == "main"]
    gaussian, hat = main.set_index("activation")["lines"][["maiorov", "maiorov-hat"]]
    drawn = {"gaussian": figures.gaussian(gaussian), "hat": figures.hat(hat)}
    constants = main[["activation", *_COMPARED]]
    return Findings([*claims, *_equation_claims(integrals)], drawn, {"constants": constants})
