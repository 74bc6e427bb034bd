"""Theorem 4 of the notes: depth buys exponentially many linear pieces, and width does not."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement
from pacjax.notes.depth import (
    alternating_points,
    count_pieces,
    empirical_risk,
    sawtooth,
    width_threshold,
)
from pacjax.notes.feedforward import FeedForward
from pacjax.notes.training import padded_width, train_networks
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task
from pacjax_experiments.depth import figures

THEOREM = "notes Theorem 4"
LISTED_UP_TO = 20  # Beyond this k, the sawtooth is checked on a sample of its points.
COUNTED_UP_TO = 14
_SAMPLE = 2**16
_TENT_AT = 0.75
_LEAST_ROWS = 32  # Fewer points are repeated, which keeps the loss and saves compilations.


def _sawtooth(seeds: Seeds, k: int) -> Result:
    if k <= LISTED_UP_TO:
        x, labels = alternating_points(k)
    else:
        index = seeds.rng().integers(2**k, size=_SAMPLE)
        x, labels = index / 2**k, index % 2
    network = sawtooth(k)
    return {
        "width": network.width,
        "depth": network.depth,
        "points": len(x),
        "empirical_risk": empirical_risk(network, x, labels),
        "pieces": count_pieces(network) if k <= COUNTED_UP_TO else None,
    }


def _tent(seeds: Seeds, x: float) -> Result:
    curves = [sawtooth(k)(np.linspace(0, 1, 17)) for k in (1, figures.DRAWN_K)]
    return {"tent": float(sawtooth(1)(x)), "curves": curves}


def _labellings(seeds: Seeds, k: int, extra_changes: int) -> Result:
    """The least risk of any labelling that changes at most n/2 + extra_changes times."""
    labels = alternating_points(k)[1]
    every = np.arange(2 ** len(labels))[:, None] >> np.arange(len(labels)) & 1
    allowed = every[np.abs(np.diff(every)).sum(axis=1) <= len(labels) // 2 + extra_changes]
    return {"empirical_risk": (allowed != labels).mean(axis=1).min()}


def _random(seeds: Seeds, width: int, depth: int, networks: int) -> Result:
    rng, sizes = seeds.rng(), [1, *[width] * depth, 1]
    return {"pieces": max(count_pieces(FeedForward.random(rng, sizes)) for _ in range(networks))}


def _trained(seeds: Seeds, k: int, width: int, depth: int, restarts: int, steps: int) -> Result:
    x, labels = alternating_points(k)
    rows = max(len(x), _LEAST_ROWS)
    data = np.resize(x, rows), np.resize(labels, rows)
    networks = train_networks(
        seeds.rng(), *data, width, depth, loss="logistic", restarts=restarts, steps=steps
    )
    risks = [empirical_risk(network, x, labels) for network in networks]
    return {
        "empirical_risk": min(risks),
        "mean_accuracy": 1 - np.mean(risks),
        "accuracy_error": np.std(risks) / np.sqrt(restarts) + 0.5 / len(x),  # Risks are discrete.
        "pieces": max(map(count_pieces, networks)),
    }


SAWTOOTH = Task("sawtooth", 1, _sawtooth, {"empirical_risk": 0.0, "pieces": 0.0})
TENT = Task("tent", 1, _tent, {"tent": 0.0})
LABELLINGS = Task("labellings", 1, _labellings, {"empirical_risk": 0.0})
RANDOM = Task("random-pieces", 1, _random, {"pieces": 0.0})
TRAINED = Task("trained-deep", 1, _trained, {"mean_accuracy": "accuracy_error"})


def cells(settings: Settings) -> Iterator[Cell]:
    """The construction for each k, then random and trained networks of each width and depth."""
    for k in settings.k:
        yield Cell(SAWTOOTH, {"k": k}, cost=Cost(0.05 + 1e-7 * k * 2 ** min(k, LISTED_UP_TO)))
    yield Cell(TENT, {"x": _TENT_AT})
    for k, extra in itertools.product((2, 3, 4), (0, 1)):
        yield Cell(LABELLINGS, {"k": k, "extra_changes": extra})
    for depth, width in itertools.product(settings.depth, settings.width):
        cost = Cost(settings.networks * depth**2 * (2e-4 + 1e-7 * width**3))
        own = {"width": width, "depth": depth, "networks": settings.networks}
        yield Cell(RANDOM, own, {}, cost)
    effort = {"restarts": settings.restarts, "steps": settings.steps}
    for k, depth in itertools.product(settings.trained_k, settings.depth):
        threshold, rows = width_threshold(k, depth), max(2**k, _LEAST_ROWS)
        for width in sorted({*settings.width, threshold} - {0}):
            size = padded_width(width)
            seconds = 1e-8 * settings.restarts * settings.steps * rows * size * depth**2
            own = {"k": k, "width": width, "depth": depth, **effort}
            cost = Cost(seconds, shape=f"{rows}-{size}-{depth}")
            yield Cell(TRAINED, own, {"threshold": threshold}, cost)


def _construction(saws: pd.DataFrame, tent: pd.DataFrame) -> Iterator[Claim]:
    for listed, rows in saws.groupby(saws["k"] <= LISTED_UP_TO, sort=False):
        points = "all 2^k points" if listed else f"a sample of the points, k above {LISTED_UP_TO}"
        text = f"The sawtooth of width 2 and depth 2k gets every label right on {points}"
        yield Statement(text, THEOREM).at_most(rows["empirical_risk"].max(), 0.0)
    value = tent["tent"].iloc[0]
    text = "The tent's falling branch is {}; at x = 3/4"
    printed = Statement(text.format("1 − 2x, as printed"), THEOREM, Role.ERRATUM)
    yield printed.within(value, 1 - 2 * _TENT_AT, 1e-12)
    repaired = Statement(text.format("2 − 2x, as repaired"), CHECK)
    yield repaired.within(value, 2 - 2 * _TENT_AT, 1e-12)


def _pieces(counted: pd.DataFrame) -> Iterator[Claim]:
    for kind, rows in counted.groupby("kind", sort=False):
        text = f"A network has at most (2m)^ℓ linear pieces; {kind} networks"
        ratios = rows["pieces"] / (2 * rows["width"]) ** rows["depth"]
        yield Statement(text, THEOREM).at_most(ratios.max(), 1.0)
    text = "A network has at most (m + 1)^ℓ linear pieces; all networks"
    ratios = counted["pieces"] / (counted["width"] + 1) ** counted["depth"]
    yield Statement(text, "conjecture").at_most(ratios.max(), 1.0)
    text = "A network has at most (2m)^ℓ linear pieces; every network taken to have ℓ = 1"
    ratios = counted["pieces"] / (2 * counted["width"])
    yield Statement(text, THEOREM, Role.CONTROL).at_most(ratios.max(), 1.0)


def _lower_bound(labellings: pd.DataFrame, trained: pd.DataFrame) -> Iterator[Claim]:
    narrow, extra = trained["width"] <= trained["threshold"], labellings["extra_changes"] > 0
    for case, rows, role in (
        ("any labelling with n/2 changes at most", labellings[~extra], Role.STATEMENT),
        ("any labelling with n/2 + 1 changes at most", labellings[extra], Role.CONTROL),
        ("trained networks within the width threshold", trained[narrow], Role.STATEMENT),
        ("trained networks beyond the width threshold", trained[~narrow], Role.CONTROL),
    ):
        text = f"A quarter of the labels are wrong; {case}"
        yield Statement(text, THEOREM, role).at_least(rows["empirical_risk"].min(), 0.25)


def _crossings(trained: pd.DataFrame) -> pd.DataFrame:
    """For each k and depth: the threshold, and the narrowest trained network under 1/4."""
    under = trained["width"].where(trained["empirical_risk"] < 0.25)
    within = trained["empirical_risk"].where(trained["width"] <= trained["threshold"])
    rows = trained.assign(least_risk_within=within, first_width_under_quarter=under)
    columns = ["threshold", "least_risk_within", "first_width_under_quarter"]
    return rows.groupby(["k", "depth"], as_index=False)[columns].min()


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """The claims, two figures, and the widths at which training first gets under 1/4."""
    tasks = SAWTOOTH, TENT, LABELLINGS, TRAINED
    saws, tent, labellings, trained = (table[table["task"] == task.name] for task in tasks)
    kinds = {SAWTOOTH.name: "sawtooth", RANDOM.name: "random", TRAINED.name: "trained"}
    counted = table.assign(kind=table["task"].map(kinds)).dropna(subset="pieces")
    claims = [*_construction(saws, tent), *_pieces(counted), *_lower_bound(labellings, trained)]
    pieces = figures.pieces(tent["curves"].iloc[0], counted)
    drawn = {"pieces": pieces, "training": figures.training(trained)}
    return Findings(claims, drawn, {"crossings": _crossings(trained)})
