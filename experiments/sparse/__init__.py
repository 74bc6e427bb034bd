"""Section 7's question: heavy-tailed priors where a few of many inputs matter."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement, guarded
from pacjax.evidence.intervals import size_means, slope_interval
from pacjax.rates.line import plain_slope
from pacjax.simulation.comparison import Comparison
from pacjax.simulation.curve import Curve
from pacjax.simulation.curve_claims import against
from pacjax.simulation.data import centred
from pacjax.simulation.designs import Design
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.simulation.methods import Aggregate
from pacjax.simulation.planning import CurveSettings
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.trial import Trial
from pacjax.study.findings import Findings
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, Result, Seeds, Task, rounded
from pacjax_experiments.sparse import figures
from pacjax_experiments.sparse.targets import ACTIVE, SHAPES

ORACLE = "oracle, told the active inputs"
PROCESS = "adaptive-gp"
SHARE = 0.5  # Of boosting's risk.
TOLERANCE = 0.1  # Of the slope of log risk on log D0.
USEFUL = 0.5  # Predicting zero has the risk 1.
_IDLE_KEPT = 5
_HEAVY_WARMUP = 256  # Single weights' moves find the inputs, at far less cost than paths.


def compute(seeds: Seeds, **settings: Any) -> Result:
    """A trial. An input's relevance is the root mean square of the aggregate's slope along it."""
    trial = Trial.from_settings(settings)
    truth = trial.truth(seeds)
    data = trial.observe(seeds, truth)
    estimate = trial.fit(seeds.rng(), data, truth)
    result, active = trial.score(truth, data, estimate), truth.function.active  # type: ignore[attr-defined]
    if isinstance(estimate, Aggregate) and len(active) < trial.dim:
        slopes = estimate.posterior.gradient(centred(data.points[:64]))
        relevance = np.sqrt(np.mean(slopes**2, axis=(0, 2)))
        idle = np.sort(np.delete(relevance, active))[::-1]
        result["found"] = np.isin(np.argsort(-relevance)[: len(active)], active).mean()
        result["line_active"] = rounded(relevance[active], 3)
        result["line_idle"] = rounded(idle[:_IDLE_KEPT], 3)
    return result


TASK = Task("sparse", 1, compute, verify={"risk": "risk_error"})
_UNSAMPLED = replace(TASK, verify={"risk": 0.05})  # A rival has no Monte Carlo error.


def cells(settings: Settings) -> Iterator[Cell]:
    """The oracle is the aggregate on data that have the active inputs alone."""
    targets = [SHAPES[name] for name in settings.shape]
    own = CurveSettings.of(settings, target=targets, design=Design.get("distinct"))
    for case in own.methods():
        for trial in own.trials(case):
            trial, sampled = replace(trial, width=settings.units), trial.estimator.is_default
            if sampled and not trial.kernel and trial.general_prior().unit_law.heavy:
                trial = replace(trial, kernel="units", warmup=trial.warmup or _HEAVY_WARMUP)
            yield trial.cell({"arm": "main", "theory": np.nan}, TASK if sampled else _UNSAMPLED)
            if sampled and trial.target.name != "dense":
                oracle = replace(trial.unsampled(), dim=ACTIVE, prior=PriorRule.get("learned"))
                yield oracle.cell({"arm": ORACLE, "theory": np.nan}, TASK)


def growth_claim(name: str, rows: pd.DataFrame, role: Role) -> Claim:
    """Over these dims, a + b log D0 has at most the slope of log D0. So has a useless estimator."""
    dims = rows["dim"].unique()
    text = f"The risk stays below {USEFUL:g}, and its slope in the number of inputs is at most "
    text += f"that of a logarithm, plus {TOLERANCE:g}"
    statement = Statement(f"{text}; {name}", "conjecture", role)
    most = plain_slope(dims, np.log(dims))

    def judge(own: pd.DataFrame) -> Claim:
        level = statement.all_at_most(size_means(own, x="dim")[["value", "low", "high"]].T, USEFUL)
        growth = statement.at_most(slope_interval(own, x="dim"), most, TOLERANCE)
        return growth.needing(level).noted(f"The risk reaches {level.measured:.2g}.")

    return ANY_FUNCTION.file(guarded(judge, rows, "dim"), rows)


def _claims(cells: pd.DataFrame) -> Iterator[Claim]:
    ours = cells[(cells["arm"] == "main") & ~cells["estimator"].isin(["lasso", "boosting"])]
    for (target, n, method), rows in ours.groupby(["target", "n", "method"], sort=False):
        name, dense = f"{method}; {target}, n = {n}", target == "dense"
        normal = rows["prior"].iloc[0] == "learned"
        role = Role.CONTROL if dense or normal or method == PROCESS else Role.STATEMENT
        boosted = cells.query("target == @target and dim == 2 * @n and estimator == 'boosting'")
        if len(wide := rows[rows["dim"] == 2 * n]) and len(boosted):
            text = f"With two inputs for each row, the risk is at most {SHARE:g} of boosting's"
            yield against(Curve(wide, name), Curve(boosted, name), text, SHARE, role=role)
        # Under the normal prior the widest chains do not converge, so the process serves better.
        replaced = normal and PROCESS in set(ours["method"])
        if rows["dim"].nunique() > 2 and not (dense or replaced):
            yield growth_claim(name, rows, role)


def report(table: pd.DataFrame, settings: Settings) -> Findings:
    """Risk against the number of inputs, and which inputs were found."""
    table = table.reindex(columns=table.columns.union(["found", "line_active"], sort=False))
    cells = Comparison(table).table
    groups = cells.groupby(["target", "n", "dim", "method"], sort=False)
    means = groups[["risk", "found", "converged", "seconds"]].mean().reset_index()
    return Findings(list(_claims(cells)), figures.draw(cells), {"risks": means})
