"""Lemmas 9 to 13, the Gaussian KL formula and the Gibbs variational identity, on random cases."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.evidence.intervals import FAMILY_ALARM
from pacjax.report import style
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax.theory.bounds import check_case
from pacjax_experiments.lemmas.cases import ERRATA, RANDOM

ROUNDING = 1e-6

# Column: label in the figure, and claim. Those in _CONTROLS break a hypothesis.
_INEQUALITIES = {
    "lemma_10": ("Lemma 10, first", "The hidden layer's part meets its bound"),
    "lemma_10_outer": ("Lemma 10, second", "The first bound is under the second"),
    "lemma_11": ("Lemma 11", "For bounded units, the output layer's part meets its bound"),
    "lemma_12": ("Lemma 12, repaired", "The output layer's part meets the repaired bound"),
    "lemma_13_bounded": ("Lemma 13, (17)", "Equation (17) holds for bounded units"),
    "lemma_13_vanishing": ("Lemma 13, (16) repaired", "The repaired equation (16) holds"),
    "infimum": ("infimum in (5)", "No Gaussian's objective is below the free energy"),
    "lemma_10_steep": ("Lemma 10, σ doubled", "The bound holds for a doubled activation"),
}
_OBJECTIVE = "The objective is the free energy plus the divergence from"
_IDENTITIES = {
    "lemma_9": ("Lemma 9", "The loss splits by layer if the layers are independent"),
    "equation_15": ("equation (15)", "Equation (15) gives the output layer's part exactly"),
    "kl": ("Gaussian KL", "The formula for the divergence of two Gaussians is right"),
    "gibbs": ("Gibbs identity", f"{_OBJECTIVE} the Gibbs law"),
    "lemma_9_coupled": ("Lemma 9, coupled", "The loss splits with coupled layers"),
    "gibbs_prior": ("Gibbs, KL to π", f"{_OBJECTIVE} the prior"),
}
# Any other column is of the lemma that its label names.
_SOURCES = dict.fromkeys(["infimum", "gibbs", "gibbs_prior"], "paper Equation 5")
_SOURCES |= {"equation_15": "paper Lemma 11", "kl": CHECK}
_CONTROLS = {"lemma_10_steep", "lemma_9_coupled", "gibbs_prior"}
_ERRATA = {
    "display": ("The display after Lemma 10", "Lemma 10", "with the factor D0"),
    "lemma_12": ("Lemma 12", "Lemma 12", "with the spectral norm not squared"),
    "lemma_13": ("Lemma 13 (16)", "Lemma 13", "replaced by (17) as σ(0) is not 0"),
}


def cells(settings: Settings) -> Iterator[Cell]:
    """The counterexamples, and batches of random cases for each activation."""
    yield Cell(ERRATA, {})
    size = {"cases": settings.cases, "draws": settings.draws}
    cost = Cost(settings.cases * (0.015 + 1.5e-6 * settings.draws), 2e-3 * settings.draws)
    for activation, batch in itertools.product(settings.activation, range(settings.batches)):
        check_case(activation.function)
        yield Cell(RANDOM, {"activation": activation, "batch": batch, **size}, cost=cost)


def _pooled(table: pd.DataFrame, columns: dict) -> dict[str, np.ndarray]:
    return {
        name: np.concatenate(table[name].dropna().tolist()) for name in columns if name in table
    }


def _statement(name: str, measure: str) -> Statement:
    label, text = (_INEQUALITIES | _IDENTITIES)[name]
    role = Role.CONTROL if name in _CONTROLS else Role.STATEMENT
    source = _SOURCES.get(name, f"paper {label.partition(',')[0]}")
    return Statement(f"{text}; {measure}", source, role)


def _threshold(cases: int) -> float:
    return float(-ndtri(FAMILY_ALARM / (2 * cases)))


def _errata(row: pd.Series) -> Iterator[Claim]:
    for key, (name, source, repair) in _ERRATA.items():
        erratum = Statement(f"{name} holds as printed", f"paper {source}", Role.ERRATUM)
        yield erratum.at_most(row[f"{key}_true"], row[f"{key}_printed"], ROUNDING)
        repaired = Statement(f"{name}, {repair}, holds on its counterexample", CHECK)
        yield repaired.at_most(row[f"{key}_true"], row[f"{key}_repaired"], ROUNDING)


def _strips(panel: Axes, values: dict[str, np.ndarray], labels: dict, reach: float) -> None:
    for row, (name, cases) in enumerate(values.items()):
        jitter = 0.6 * (np.arange(len(cases)) * 0.618034 % 1 - 0.5)
        dots: dict = {"ms": 1.8, "mew": 0, "alpha": 0.6, "rasterized": True}
        colour = style.colour(name in _CONTROLS)
        panel.plot(np.clip(cases, -reach, reach), row + jitter, "o", color=colour, **dots)
    names = [labels[name][0] + "\n(control)" * (name in _CONTROLS) for name in values]
    panel.set_yticks(range(len(values)), names)
    panel.invert_yaxis()


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The worst case of each statement, the spread of its slack, and the errata."""
    ratios, scores = _pooled(table, _INEQUALITIES), _pooled(table, _IDENTITIES)
    claims = [
        _statement(name, "largest ratio of the two sides").at_most(cases.max(), 1.0, ROUNDING)
        for name, cases in ratios.items()
    ]
    claims += [
        _statement(name, "largest gap in standard errors").at_most(
            np.abs(z).max(), _threshold(len(z))
        )
        for name, z in scores.items()
    ]
    claims = ANY_FUNCTION.file_all(claims, table)
    claims += _errata(table[table["task"] == ERRATA.name].iloc[0])
    figure, ((left, right),) = style.panels(1, 2, height=3.3)
    _strips(left, ratios, _INEQUALITIES, 1.5)
    left.axvline(1, color="black", lw=0.7)
    left.set(xlabel="left side / right side", title="Inequalities")
    _strips(right, scores, _IDENTITIES, 10)
    for row, z in enumerate(scores.values()):
        right.vlines(_threshold(len(z)) * np.array([-1, 1]), row - 0.5, row + 0.5, "black", lw=0.7)
    right.set(xlabel="difference, in standard errors", title="Identities")
    shares = [0.1, 0.5, 0.9, 1]
    rows = [(_INEQUALITIES[k][0], len(v), *np.quantile(v, shares)) for k, v in ratios.items()]
    columns = ["inequality", "cases", "first_decile", "median", "last_decile", "largest"]
    return Findings(claims, {"slack": figure}, {"slack": pd.DataFrame(rows, columns=columns)})
