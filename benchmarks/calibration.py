"""How often the rate test is right, over simulated tables whose slope in the limit is known."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from pacjax import rate_test, simulate
from pacjax.rates.screening import screen
from pacjax.rates.verdict import Judgement

SEED = 0xAF01D43  # The first digits of the commit that froze the model and these tables.
FURTHER_SEED = 0x197E733  # The same for differences and predictions.
SLOPE, OFF, TOLERANCE = -0.5, 0.1, 0.05
RANGES = {"100 to 6400": 100 * 2.0 ** np.arange(7), "100 to 100,000": np.geomspace(1e2, 1e5, 7)}
LONG = RANGES["100 to 100,000"]
# The correlation of a replicate's noise at neighbouring sizes. None leaves replicates unnumbered.
NOISES = {"independent": None, "numbered": 0.0, "half shared": 0.5, "shared": 0.95}
LAWS: dict[str, Callable[[Any], Any]] = {
    "χ², 1 degree": np.square,
    **{f"log-normal, {size}": lambda z, size=size: np.exp(size * z) for size in (0.3, 0.05)},  # type: ignore[misc]
}
# The factor on n^(-1/2). `u(a, b)` draws a number between a and b, evenly on a log scale.
BENDS: dict[str, Callable[[np.ndarray, Callable[[float, float], float]], np.ndarray]] = {
    "a second term c/n, c from 3 to 100": lambda n, u: 1 + u(3, 100) / n**0.5,
    "a second term −c/n, c from 2 to 9": lambda n, u: 1 - u(2, 9) / n**0.5,
    "a slow start (n + m)^(−1/2), m from 50 to 2000": lambda n, u: (1 + u(50, 2000) / n) ** SLOPE,
    "an overshoot": lambda n, u: 1 + u(0.3, 1.5) * np.exp(-(np.log(n / u(150, 500)) ** 2)),
    "a damped wave": lambda n, u: np.exp(
        u(0.3, 1) * np.cos(u(1, 3) * np.log(n / u(1, 1e4))) * (n / 100) ** -u(0.5, 1)
    ),
    "a sharp corner": lambda n, u: np.minimum(n, u(200, 1000)) ** 0.3,
    "a close second term c/n^0.7, c from 1 to 10": lambda n, u: 1 + u(1, 10) / n**0.2,
    "a factor log n": lambda n, u: np.log(n),
}


def _judged(table: tuple, rng: Generator, summary: str = "mean", **more: Any) -> dict[str, bool]:
    """Against the true slope, and against one that is off in either direction."""
    true = Judgement(screen("n", *table, summary), SLOPE, **more)  # type: ignore[call-arg, misc]
    wrong = replace(true, theory=SLOPE + rng.choice([-OFF, OFF]))
    vars(wrong)["fit"] = true.fit  # The fit does not depend on the theory.
    rejected = [
        true.line.verdict(theory - TOLERANCE, theory + TOLERANCE) == "contradicted"
        for theory in (SLOPE, wrong.theory)
    ]
    return {
        "covers": true.slope.low <= SLOPE <= true.slope.high,
        "true: contradicted": true.conclusion[0] == "contradicted",
        "true: consistent": true.conclusion[0] == "consistent",
        "off: contradicted": wrong.conclusion[0] == "contradicted",
        "line: covers": true.line.low <= SLOPE <= true.line.high,
        "line, true: contradicted": rejected[0],
        "line, off: contradicted": rejected[1],
    }


def _rows(n: np.ndarray, errors: np.ndarray, numbered: bool = False) -> tuple:
    labels = np.arange(errors.size) % (errors.shape[1] if numbered else errors.size)
    return n.repeat(errors.shape[1]), errors.ravel(), labels


def straight(replicates: int, rng: Generator, noise: str, law: str, summary: str = "mean") -> dict:
    """A power law over three decades."""
    normals, correlation = rng.normal(size=(len(LONG), replicates)), NOISES[noise] or 0.0
    for row in range(1, len(LONG)):
        normals[row] = correlation * normals[row - 1] + math.sqrt(1 - correlation**2) * normals[row]
    errors = LONG[:, None] ** SLOPE * LAWS[law](normals)
    return _judged(_rows(LONG, errors, NOISES[noise] is not None), rng, summary)


def bent(replicates: int, rng: Generator, curve: str, sizes: str) -> dict[str, bool]:
    """Each table has its own bend of this kind."""
    n, floor = RANGES[sizes], 0.0
    noise = rng.normal(size=(len(n), replicates))
    if curve == "one logged run":  # The length of a running mean of five normals, at 40 sizes.
        n = np.geomspace(n[0], n[-1], 40).round()
        sums = rng.normal(0, np.sqrt(np.diff(n, prepend=0)), (5, len(n))).cumsum(axis=1)
        errors = (np.linalg.norm(sums, axis=0) / n)[:, None]
    elif curve == "a fitted floor":  # From a third of the last excess to ten times it.
        errors = (n**SLOPE + n[-1] ** SLOPE * 10 ** rng.uniform(-0.5, 1))[:, None]
        errors, floor = errors * np.exp(0.05 * noise), None  # type: ignore[assignment]
    else:
        factor = BENDS[curve](n, lambda a, b: a * (b / a) ** rng.uniform())
        errors = (n**SLOPE * factor)[:, None] * np.exp(0.2 * noise)
    return _judged(_rows(n, errors), rng, floor=floor)


def further(replicates: int, rng: Generator, curve: str) -> dict[str, bool]:
    """Two methods that share half of their noise, and a prediction at ten times the last size."""
    level, second = 0.01 * (curve == "a fitted floor"), 10 * (curve == "a second term 10/n")
    means = [lambda n, own=own: level + n**own + second / n for own in (SLOPE, SLOPE + OFF)]
    n, (shared, *own) = LONG.repeat(replicates), rng.normal(size=(3, len(LONG) * replicates))
    spread = 0.01 * math.sqrt(replicates) * (1 if level else 3)
    table = {"n": n, "replicate": np.arange(len(n)) % replicates}
    for name, mean, noise in zip("ab", means, own, strict=True):
        table[name] = mean(n) * np.exp(spread * (shared + noise) / 2**0.5 - spread**2 / 2)
    test = rate_test(table, value=["a", "b"], floor="fit" if level else None)
    gap, ahead = test.differences.iloc[0], test.predict(1e6).iloc[0]
    truth = means[0](1e6) * np.exp(spread * rng.normal() * (replicates == 1))
    return {
        "difference": gap.low <= -OFF <= gap.high,
        "prediction": ahead.low <= truth <= ahead.high,
    }


def _percentages(
    trial: Callable, replicates: list[int], tables: int, seed: int = SEED, **params: Any
) -> pd.DataFrame:
    table = simulate(trial, replicates, tables, params, seed, out="runs/benchmark")
    shares = table.drop(columns="replicate").groupby([*params, "n"], sort=False).mean()
    return (100 * shares).round(1).reset_index().rename(columns={"n": "replicates"})


def _pooled(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups = table.groupby(by, sort=False)
    own = groups[["covers", "true: contradicted", "true: consistent", "off: contradicted"]].mean()
    own.insert(1, "at worst", groups["covers"].min())
    own["by the line"] = groups["line, off: contradicted"].mean()
    return own.round(1).reset_index()


def measure() -> dict[str, pd.DataFrame]:
    """Percentages of tables."""
    (*noisy, quiet), noises, counts = LAWS, list(NOISES), [3, 10, 30, 100]
    means = _percentages(straight, counts, 500, law=noisy, noise=noises)
    single = _percentages(straight, [1], 2000, law=[quiet], noise=noises[:1])
    others = _percentages(straight, counts, 100, summary=["rms", "median"], law=noisy, noise=noises)
    kinds = [*BENDS, "one logged run", "a fitted floor"]
    curves = _percentages(bent, [20], 400, curve=kinds, sizes=list(RANGES))
    kinds = ["straight", "a second term 10/n", "a fitted floor"]
    others = _pooled(others, ["summary"]).drop(columns="at worst")
    return {
        "calibration": _pooled(pd.concat([means, single]), ["law", "replicates"]),
        "calibration-others": others,
        "calibration-bent": curves.drop(columns=curves.filter(regex="replicates|off|consistent")),
        "calibration-further": _percentages(further, [1, 20], 300, FURTHER_SEED, curve=kinds),
    }
