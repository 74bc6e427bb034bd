"""The laws of the errors. Each built-in one has mean 0 and variance 1."""

import functools
import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from pacjax.limits import MAX_ROWS
from pacjax.plugins.part import SURVEY_SEED, Part, digest

_BLOCK = 2**20  # Rows a call.
_SURVEY_ROWS = 2**14
_FREEDOM = 5  # The least with a fourth moment, which intervals for a mean risk need.


def gaussian(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(len(x))


def uniform(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-math.sqrt(3), math.sqrt(3), len(x))


def rademacher(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.choice([-1.0, 1.0], len(x))


def laplace(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.laplace(0, math.sqrt(0.5), len(x))


def student(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_t(_FREEDOM, len(x)) * math.sqrt(1 - 2 / _FREEDOM)


# The mean of k errors, drawn at a cost that does not depend on k. A sum of Laplace errors is
# normal given a gamma variance.
_MEANS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "gaussian": lambda k, rng: rng.standard_normal(len(k)) / np.sqrt(k),
    "rademacher": lambda k, rng: (2 * rng.binomial(k.astype(np.int64), 0.5) - k) / k,
    "laplace": lambda k, rng: rng.standard_normal(len(k)) * np.sqrt(rng.gamma(k)) / k,
}


class NoiseLaw(Part):
    """A function `(x, rng)` that returns one error for each row of x, in units of `noise`."""

    KIND = "noise_law"
    PROBE_SETTINGS: ClassVar = {"dim": 1}

    def errors(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the errors of rows at these points of the unit cube."""
        with self.guard():
            returned = self.function(x.copy(), rng)
        return self.checked(returned, (len(x),), x)

    def seconds(self, n: int) -> float:
        """Nominal time to draw the means of n rows. Refuses an n beyond the law's limit."""
        if self.traits.exact_means:
            return 0.0
        if n > MAX_ROWS:
            raise self.refusal(
                f"draws every row, so n = {n} is beyond its limit of {MAX_ROWS:.0e}. Set a "
                f"smaller n, width or smoothness, or use one of {', '.join(_MEANS)}."
            )
        return 3e-8 * n

    def means(self, points: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the mean of `counts` errors at each point. Where a count is 0, it is arbitrary."""
        if self.traits.exact_means:
            return _MEANS[self.name](np.maximum(counts, 1), rng)
        edges, sums = np.append(0, np.cumsum(counts)).astype(np.int64), np.zeros(len(points))
        for start in range(0, edges[-1], _BLOCK):
            shares = np.diff(np.clip(edges, start, start + _BLOCK)).astype(int)
            errors = self.errors(np.repeat(points, shares, axis=0), rng)
            sums[shares > 0] += np.add.reduceat(errors, (np.cumsum(shares) - shares)[shares > 0])
        return sums / np.maximum(counts, 1)

    def _sample(self, dim: int) -> np.ndarray:
        rng = np.random.default_rng(SURVEY_SEED)
        return self.errors(rng.uniform(size=(_SURVEY_ROWS, dim)), rng)

    def survey(self, dim: int) -> np.ndarray:  # type: ignore[override]
        """Errors at uniform points."""
        return digest(self._sample(dim))


@functools.lru_cache(maxsize=64)
def deviation(law: NoiseLaw, dim: int) -> float:
    """The root mean square of the errors over the cube: 1, or a measured one for a user's law."""
    return float(np.sqrt(np.mean(law._sample(dim) ** 2))) if law.is_users else 1.0
