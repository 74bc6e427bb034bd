"""How often the rate test is right, over simulated tables whose true slope is known."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax import simulate
from pacjax.rates.screening import screen
from pacjax.rates.verdict import Judgement

SEED = 0xA245B54  # The first digits of the commit that froze the test and these tables.
TABLES = 2000
SLOPE, OFF = -0.5, 0.1
SIZES = np.geomspace(100, 100_000, 7).round()
REPLICATES = [3, 5, 10, 30, 100]
# The correlation of a replicate's noise at neighbouring sizes. None leaves replicates unnumbered.
NOISES = {"independent": None, "numbered": 0.0, "half shared": 0.5, "shared": 0.95}
LAWS = {"χ², 1 degree": lambda z: z**2, "log-normal, 0.3": lambda z: np.exp(0.3 * z)}


def one_table(
    replicates: int, rng: np.random.Generator, noise: str, law: str, summary: str = "mean"
) -> dict[str, bool]:
    """Judge one table against its true slope, and against one that is off in either direction."""
    normals, correlation = rng.normal(size=(len(SIZES), replicates)), NOISES[noise] or 0.0
    for row in range(1, len(SIZES)):
        normals[row] = correlation * normals[row - 1] + math.sqrt(1 - correlation**2) * normals[row]
    errors = (SIZES[:, None] ** SLOPE * LAWS[law](normals)).ravel()
    labels = np.arange(errors.size) % (errors.size if NOISES[noise] is None else replicates)
    true = Judgement(screen("n", SIZES.repeat(replicates), errors, labels, summary), SLOPE)
    wrong = replace(true, theory=SLOPE + rng.choice([-OFF, OFF]))
    of_true, of_wrong = true.conclude()[0], wrong.conclude()[0]
    return {
        "covers": true.slope.low <= SLOPE <= true.slope.high,
        "true: contradicted": of_true == "contradicted",
        "true: consistent": of_true == "consistent",
        "off: contradicted": of_wrong == "contradicted",
        "off: consistent": of_wrong == "consistent",
    }


def _percentages(replicates: list[int], tables: int, **params: list) -> pd.DataFrame:
    table = simulate(one_table, replicates, tables, params, SEED, out="runs/benchmark")
    shares = table.drop(columns="replicate").groupby([*params, "n"], sort=False).mean()
    return (100 * shares).round(1).reset_index().rename(columns={"n": "replicates"})


def measure() -> dict[str, pd.DataFrame]:
    """Percentages of tables. The other summaries, and single rows, get their worst case alone."""
    laws, noises = list(LAWS), list(NOISES)
    others = pd.concat(
        [
            _percentages(
                REPLICATES, TABLES // 4, summary=["rms", "median"], law=laws, noise=noises
            ),
            _percentages([1], TABLES, summary=["mean"], law=laws, noise=["independent"]).assign(
                summary="one row a size"
            ),
        ]
    )
    worst = others.groupby("summary", sort=False).agg(
        {"covers": ["mean", "min"], "true: contradicted": "max"}
    )
    worst.columns = ["covers, on average", "covers, at worst", "true: contradicted, at worst"]
    main = _percentages(REPLICATES, TABLES, law=laws, noise=noises)
    return {"calibration": main, "calibration-others": worst.reset_index()}
