"""Section 7's question: what Langevin algorithms cost, and how far they err, on our posteriors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement, Verdict, guarded
from pacjax.evidence.intervals import Interval, ratio_interval
from pacjax.simulation.cases import case_name
from pacjax.simulation.designs import Design
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.simulation.planning import CurveSettings
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Cost
from pacjax_experiments.langevin import figures, gaussian, race

ACCURACY = 0.1  # Of the posterior's variance.
TOLERANCE = 0.05  # Of a ratio of variances.
RUN = ["n", "method", "step"]


def cells(settings: Settings) -> Iterator[Cell]:
    """A race for each data set, and the Gaussian posterior."""
    design = Design.get("distinct")
    own = CurveSettings.of(settings, design=design, chains=4, draws=settings.reference)
    runs = [[method, step] for method in race.METHODS[1:] for step in getattr(settings, method)]
    for case in own.cases():
        for trial in own.trials(case):
            yield race.cell(replace(trial, strict=True), runs, settings.seconds)
    for method in ("ula", "mala"):
        for step in gaussian.STEPS:
            yield Cell(gaussian.TASK, {"method": method, "step": step}, {}, Cost(0.5, shape=method))


def _paths(races: pd.DataFrame) -> pd.DataFrame:
    """One row for each stop of each sampler, whose measures are NaN if it has diverged."""
    columns = {f"path_{name}": name for name in race.COLUMNS}
    rows = races[["n", "replicate", "converged", *columns]].explode(list(columns))
    rows = rows.rename(columns=columns).astype(dict.fromkeys(race.COLUMNS[1:], float))
    return rows.drop_duplicates([*RUN, "replicate", "length"], ignore_index=True)


def arrival(path: pd.DataFrame) -> pd.Series:
    """The first stop within `ACCURACY`. One that never gets there is charged only its whole run."""
    close = path[path["distance"] <= ACCURACY]
    stop = close.iloc[0] if len(close) else path.iloc[-1]
    outcome = {"arrived": len(close) > 0, "distance": path["distance"].iloc[-1]}
    return pd.Series({**stop[["gradients", "seconds", "converged"]], **outcome})


def race_claim(arrivals: pd.DataFrame, ours: pd.DataFrame, case: str) -> Claim:
    first = arrivals.iloc[0]
    text = f"Our sampler reaches the distance {ACCURACY:g} in less CPU time than {first.method}"
    statement = Statement(f"{text}; {case}, n = {first.n}", "conjecture")
    claim = guarded(
        lambda rows: statement.at_most(ratio_interval(ours, rows, "seconds"), 1), arrivals
    )
    # The time of a run that never arrived is a lower bound, which supports only one verdict.
    sides = {
        Verdict.CONTRADICTED: (first.method, arrivals),
        Verdict.CONSISTENT: ("Ours", ours[ours["n"] == first.n]),
    }
    for flattered, (name, rows) in sides.items():
        if late := (~rows["arrived"]).sum():
            remark = claim.undecided if claim.verdict == flattered else claim.noted
            claim = remark(f"{name} never got there on {late} of {len(rows)} data sets.")
    return claim


def _gaussian_claims(rows: pd.DataFrame) -> Iterator[Claim]:
    for row in rows.itertuples():
        ratio = Interval(row.ratio, row.low, row.high)
        case = f"Gaussian posterior, hλ = {row.step:g}"
        filed = ("conjecture", Role.CONTROL) if row.method == "ula" else (CHECK, Role.STATEMENT)
        exact = Statement(f"{row.method} has the posterior's variance; {case}", *filed)
        yield exact.within(ratio, 1.0, TOLERANCE)
        if row.method == "ula":
            known = Statement(f"ula has 1/(1 − hλ/2) times that variance; {case}", CHECK)
            yield known.within(ratio, own := gaussian.inflation(row.step), TOLERANCE * own)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Each sampler races at the first of its steps. The others show the bias, and serve tuning."""
    races, exact = (table[table["task"] == task.name] for task in (race.TASK, gaussian.TASK))
    races = races.astype({"n": int})
    paths = _paths(races)
    runs = paths.groupby([*RUN, "replicate"], sort=False)
    arrivals = runs.apply(arrival).infer_objects().reset_index()
    tuned = pd.DataFrame(
        [(row.n, *run) for row in races.itertuples() for run in [[race.OURS, 0.0], *row.runs]],
        columns=RUN,
    ).drop_duplicates(RUN[:2])
    raced = tuned.merge(arrivals)
    ours, case = raced[raced["method"] == race.OURS], case_name(races.iloc[0], among=["target"])
    claims = [
        ANY_FUNCTION.file(race_claim(rows, ours, case), races)
        for _, rows in raced[raced["method"] != race.OURS].groupby(["method", "n"], sort=False)
    ]
    means = arrivals.groupby(RUN, sort=False).agg(
        data_sets=("arrived", "size"),
        arrived=("arrived", "sum"),
        seconds=("seconds", "mean"),
        gradients=("gradients", "mean"),
        last_distance=("distance", "mean"),
    )
    last = paths.drop_duplicates([*RUN, "replicate"], keep="last")
    means["last_variance"] = last.groupby(RUN)["variance"].mean()
    drawn = {
        "race": figures.race(tuned.merge(paths), ACCURACY),
        "cost": figures.cost(raced),
        "bias": figures.bias(paths, exact),
    }
    costs = means.reset_index().replace({"step": {0: np.nan}, "gradients": {0: np.nan}})
    return Findings([*claims, *_gaussian_claims(exact)], drawn, {"costs": costs})
