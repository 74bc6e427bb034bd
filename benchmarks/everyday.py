"""`GibbsRegressor()` on everyday tables from R packages, beside BART, a forest and ridge."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.datasets import EVERYDAY, everyday_split
from benchmarks.fits import OURS, run_fits
from pacjax import GibbsRegressor
from pacjax.sweep.cells import Result, Seeds

SPLITS = 5


def _bart(x: Any, y: Any, new: Any) -> np.ndarray:
    from stochtree import BARTModel

    (model := BARTModel()).sample(x, y, X_test=new, general_params={"random_seed": 0})
    return np.asarray(model.y_hat_test.mean(axis=1))


def _forest(x: Any, y: Any, new: Any) -> np.ndarray:
    model = RandomForestRegressor(200, min_samples_leaf=5, random_state=0)
    return np.asarray(model.fit(x, y).predict(new))


def _ridge(x: Any, y: Any, new: Any) -> np.ndarray:
    model = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e4, 15)))
    return np.asarray(model.fit(x, y).predict(new))


PEERS = {"BART": _bart, "forest": _forest, "ridge": _ridge}


def _fit(seeds: Seeds, data: str, split: int, method: str, digest: str) -> Result:
    x, y, new, answers = everyday_split(data, split)
    if method in PEERS:
        return {"squared": np.mean((PEERS[method](x, y, new) - answers) ** 2)}
    model = GibbsRegressor(verbose=False).fit(x, y)
    low, high = model.predict_interval(new)
    return {
        "squared": np.mean((model.predict(new) - answers) ** 2),
        **{"% below": 100 * np.mean(answers < low), "% above": 100 * np.mean(answers > high)},
        "outliers": model.outliers_.sum(),
    }


def measure() -> dict[str, pd.DataFrame]:
    """Mean squared errors over the splits, in units of the best peer's on that table."""
    fits = run_fits(_fit, dict.fromkeys(EVERYDAY, ""), SPLITS, [OURS, *PEERS])
    errors = fits.pivot_table("squared", "data", "method", sort=False)
    table = errors.div(errors[list(PEERS)].min(axis=1), axis=0)
    ours = fits[fits["method"] == OURS].groupby("data")
    table = table.join(ours[["% below", "% above", "outliers"]].mean())
    table.loc["median"] = table.median()
    table.loc["median CPU seconds"] = fits.groupby("method")["seconds"].median()
    return {"everyday": table.reset_index(names="table")}
