"""Section 4.1: the temperature from which exponential weights meet the bound (2)."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import FAMILY_ALARM
from pacjax.simulation import brackets
from pacjax.simulation.cases import CASE, complete
from pacjax.simulation.hypotheses import EQUATION_2, by_pool
from pacjax.simulation.planning import CurveSettings
from pacjax.simulation.trial import TASK, Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task
from pacjax.theory.temperatures import GAUSSIAN_RATIO
from pacjax_experiments.temperature import exact, figures

SECTION = "paper Section 4.1"
COLD_SHARE = 0.25  # Of the threshold, in the dictionaries' controls.
ROUNDING = 1e-6


def right_side(seeds: Seeds, annealers: int, steps: int, **settings: Any) -> Result:
    """The infimum in (2) for one network, prior and temperature."""
    trial = Trial.from_settings(settings)
    truth = trial.truth(seeds)(brackets.design_measure(trial, seeds)[0])
    bracket = brackets.free_energy(seeds, "", trial, truth, annealers, steps)
    return brackets.columns("bound", bracket)


BOUND = Task("temperature-bound", 1, right_side, {"bound_upper": "bound_upper_error"})


def _network_cells(settings: Settings) -> Iterator[Cell]:
    """The width and the data stay those of the threshold while β varies."""
    own = CurveSettings.of(settings, width=None)
    for case in own.cases():
        (trial,) = own.sized(case)
        for ratio in sorted(settings.ratio):
            chosen = {"width": settings.width or trial.width, "beta": ratio * trial.noise**2}
            counts = settings.replicates, settings.annealers, settings.steps
            point = replace(trial, member=0, **chosen)
            yield from brackets.point_cells(point, BOUND, {"ratio": ratio}, *counts)


def cells(settings: Settings) -> Iterator[Cell]:
    """Networks, then finite dictionaries under each law."""
    yield from _network_cells(settings)
    for law, share in itertools.product(settings.law, sorted({*settings.share, COLD_SHARE, 1.0})):
        for points in exact.design_sizes(law, share):
            own = {"law": law, "share": share, "points": points}
            cost = Cost(1e-3 * points * settings.dictionaries, 50)
            yield Cell(exact.RANDOM, {**own, "dictionaries": settings.dictionaries}, cost=cost)
    yield from (Cell(exact.PAIR, {"law": law}) for law in exact.PAIRS if law in settings.law)


def _means(fits: pd.DataFrame, sides: pd.DataFrame, family: bool) -> pd.DataFrame:
    """One row a temperature: the mean risk on the design and the bound, each with its ends."""
    alarm, keys = FAMILY_ALARM / len(sides) if family else 0.05, [*CASE, "ratio"]
    ends = brackets.ends(sides, "bound", family)
    bounds = sides[keys].assign(bound=ends[0], bound_low=ends[1].clip(1e-300), bound_high=ends[2])
    return brackets.mean_risks(fits, keys, alarm).merge(bounds)


def _network_claims(fits: pd.DataFrame, sides: pd.DataFrame) -> Iterator[Claim]:
    coldest = fits["ratio"].min()
    cold = fits["ratio"].eq(coldest) & (coldest < GAUSSIAN_RATIO)
    for chosen, where, role in (
        (fits["ratio"] >= GAUSSIAN_RATIO, f"every β ≥ {GAUSSIAN_RATIO:g}σ²", Role.STATEMENT),
        (cold, f"β = {coldest:g}σ²", Role.CONTROL),
    ):
        text = f"The networks' risk is at most the right side of (2) at {where}"

        def judge(rows: pd.DataFrame, text: str = text, role: Role = role) -> Claim:
            m = _means(rows, sides, family=True)
            ends = m.risk / m.bound, m.risk_low / m.bound_high, m.risk_high / m.bound_low
            return Statement(text, SECTION, role).all_at_most(ends, 1.0)

        if chosen.any():
            yield EQUATION_2.file(guarded(judge, fits[chosen], [*CASE, "ratio"]), fits[chosen])


def _dictionary_claims(largest: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[Claim]:
    for law, rows in largest.groupby("law", sort=False):
        text = f"The exact risk on random dictionaries is within (2); {law} noise"
        source = SECTION if law == "gaussian" else "paper Equation 2"  # The other laws are ours.
        warm, cold = (rows[c]["largest"].max() for c in (rows.share >= 1, rows.share == COLD_SHARE))
        yield Statement(f"{text}, from its threshold on", source).at_most(warm, 1.0, ROUNDING)
        control = Statement(f"{text}, at {COLD_SHARE:g} of its threshold", source, Role.CONTROL)
        yield control.at_most(cold, 1.0, ROUNDING)
    for row in pairs.itertuples():
        text = f"β = 4σ² gives (2) for two functions far apart; {row.law} noise"
        yield Statement(text, SECTION, Role.CONTROL).at_most(row.pair_risk, row.pair_bound)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Claims, the two sides of (2) at each temperature, and one figure."""
    tasks = TASK, BOUND, exact.RANDOM, exact.PAIR
    table = complete(table)
    fits, sides, random, pairs = (table[table["task"] == task.name] for task in tasks)
    largest = random.groupby(["law", "share"], sort=False, as_index=False)["largest"].max()
    means = _means(fits, sides, family=False).astype({"dim": int})
    claims = [*by_pool(_network_claims, fits, sides), *_dictionary_claims(largest, pairs)]
    figure = figures.draw(fits, means, largest)
    return Findings(claims, {"temperature": figure}, {"networks": means, "dictionaries": largest})
