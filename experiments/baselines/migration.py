"""Open the cells of the task's revision 1, which fitted every estimator in one cell."""

import pandas as pd

from pacjax_experiments.baselines import tasks

# For each estimator: its columns then, and their names now.
_REVISION_1 = {
    "gibbs": {
        "risk": "risk",
        "risk_draw": "risk_draw",
        "squares": "squares",
        "seconds_aggregate": "seconds_fit",
    },
    "erm": {"risk_erm": "risk", "squares_erm": "squares", "seconds_erm": "seconds_fit"},
    "penalised-erm": {
        "risk_penalised": "risk",
        "risk_penalised_oracle": "risk_best_choice",
        "seconds_penalised": "seconds_fit",
    },
    "gaussian-process": {"risk_gp": "risk", "seconds_gp": "seconds_fit"},
    "linear-oracle": {"risk_oracle": "risk", "seconds_oracle": "seconds_fit"},
    tasks.FROZEN.name: {"risk_frozen": "risk"},
}


def migrated(wide: pd.DataFrame) -> pd.DataFrame:
    """One estimator a row. A table that is so already is passed through."""
    if "risk_gp" not in wide:
        return wide
    common = wide.drop(
        columns=[old for columns in _REVISION_1.values() for old in columns] + ["risk_design"]
    )
    rows = pd.concat(
        common.join(wide[list(columns)].rename(columns=columns)).assign(estimator=name)
        for name, columns in _REVISION_1.items()
    )
    return rows.assign(converged=rows["converged"] | (rows["estimator"] == tasks.FROZEN.name))
