"""Put a user's columns on the scale that the prior expects."""

from typing import NamedTuple

import numpy as np

_FENCE = 8.0  # Median absolute deviations. A normal column has one value in 10⁷ beyond it.
_EVEN = 0.85  # A column that correlates this well with its own ranks needs no logarithm.
_GAIN = 0.08  # Of that correlation, which a logarithm must bring.


class Scaling(NamedTuple):
    """The map v -> (v - centre) / spread."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def none(cls, columns: int) -> "Scaling":
        """The map that changes nothing."""
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def standard(cls, values: np.ndarray, weights: np.ndarray) -> "Scaling":
        """To mean 0 and variance 1, at any size. A constant column gets its size as its spread."""
        size = np.abs(values[weights > 0]).max(axis=0)
        unit = np.ldexp(1.0, np.frexp(size)[1] - 1)  # A power of two, so no digit changes.
        own, weights = values[weights > 0] / unit, weights[weights > 0]
        centre = np.average(own, axis=0, weights=weights)
        spread = np.sqrt(np.average((own - centre) ** 2, axis=0, weights=weights))
        varies = spread > 1e-14 * np.abs(centre)
        return cls(unit * centre, np.where(varies, unit * spread, np.where(size > 0, size, 1.0)))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Into the model's units. Halves cannot overflow."""
        return np.asarray((values / 2 - self.centre / 2) / self.spread * 2)

    def undo(self, values: np.ndarray) -> np.ndarray:
        """Back into the user's."""
        return np.asarray(self.centre + self.spread * values)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float | list[float]) -> np.ndarray:
    return np.asarray(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _fences(column: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The median, and the distance from it beyond which a value is far out."""
    median = float(_quantile(column, weights, 0.5))
    gaps = np.abs(column / 2 - median / 2)
    return median, 2 * _FENCE * float(_quantile(gaps[gaps > 0], weights[gaps > 0], 0.5))


def _evenness(values: np.ndarray) -> float:
    return float(np.corrcoef(values / np.abs(values).max(), np.arange(len(values)))[0, 1])


class Warp(NamedTuple):
    """An increasing map of one column. By default it changes nothing.

    If the column spans decades, v becomes asinh((v - origin) / knee), which is a logarithm beyond
    the `knee`. Then whatever is further than `reach` from the `median` is drawn in.
    """

    origin: float = 0.0
    knee: float | None = None
    median: float = 0.0
    reach: float | None = None

    @classmethod
    def of(cls, column: np.ndarray, weights: np.ndarray) -> "Warp":
        """For a column that varies. The logarithm is chosen on its middle nine tenths."""
        (low, high), warp = _quantile(column, weights, [0.05, 0.95]), cls()
        middle = np.unique(column[(low <= column) & (column <= high)])
        if len(middle) > 3 and (plain := _evenness(middle)) < _EVEN:
            origins = [0.0, middle[0], middle[-1], middle[len(middle) // 2]]
            gaps = [np.abs(middle - origin) for origin in origins]
            knees = [np.quantile(gap[gap > 0], 0.05) for gap in gaps]
            warps = [cls(*pair) for pair in zip(origins, knees, strict=True)]
            # Of those that do about as well, the first is the plainest: the logarithm itself.
            scores = [_evenness(each.apply(middle)) for each in warps]
            best = next(w for w, s in zip(warps, scores, strict=True) if s > max(scores) - 0.02)
            warp = best if max(scores) > plain + _GAIN else warp
        median, reach = _fences(warp.apply(column), weights)
        return warp._replace(median=median, reach=reach)

    def apply(self, column: np.ndarray, fenced: bool = False) -> np.ndarray:
        """With `fenced`, far values stop at the fence."""
        values = column if self.knee is None else np.arcsinh((column - self.origin) / self.knee)
        if self.reach is None:
            return values
        near = np.clip(values, self.median - self.reach, self.median + self.reach)
        step = self.reach / _FENCE
        return near if fenced else near + step * np.arcsinh((values - near) / step)


class InputMap(NamedTuple):
    """From a user's x to the network's inputs: a warp of each column, then a scaling.

    A column that did not vary in training says nothing, so it stays 0 whatever its value.
    """

    warps: list[Warp]
    scaling: Scaling
    varies: np.ndarray

    @classmethod
    def affine(cls, scaling: Scaling) -> "InputMap":
        """That scaling alone."""
        columns = len(scaling.centre)
        return cls([Warp()] * columns, scaling, np.ones(columns, bool))

    @classmethod
    def standard(cls, x: np.ndarray, weights: np.ndarray) -> "InputMap":
        """Neither a few far values nor a long tail squeezes the other rows together."""
        x, weights = x[weights > 0], weights[weights > 0]
        varies = np.ptp(x / 2, axis=0) > 1e-14 * np.abs(x).max(axis=0)
        warps = [Warp.of(c, weights) if own else Warp() for c, own in zip(x.T, varies, strict=True)]
        fenced = [warp.apply(column, fenced=True) for warp, column in zip(warps, x.T, strict=True)]
        return cls(warps, Scaling.standard(np.column_stack(fenced), weights), varies)

    def warped(self, x: np.ndarray) -> np.ndarray:
        """Before the scaling."""
        columns = [warp.apply(column) for warp, column in zip(self.warps, x.T, strict=True)]
        return np.where(self.varies, np.column_stack(columns), self.scaling.centre)

    def apply(self, x: np.ndarray) -> np.ndarray:
        """The network's inputs."""
        return self.scaling.apply(self.warped(x))
