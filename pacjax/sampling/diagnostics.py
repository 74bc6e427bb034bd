"""Convergence, judged on predictions: R-hat of weights means nothing, as units can be permuted."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri
from scipy.stats import rankdata

PROBES = 16


@dataclass(frozen=True)
class Diagnostics:
    """The health of a run. Each R-hat is rank-normalised and split, at the worst probe point."""

    rhat: float  # Of the predictions.
    rhat_mean: float  # Of the predictions' conditional means, which output noise cannot blur.
    rhat_potential: float
    ess_median: float  # Effective draws for the mean prediction, at the median probe point.
    ess_min: float
    iterations: int  # Of each chain, warm-up included.
    acceptance: float  # Of Hamiltonian paths or, without any, of units drawn from the prior.
    divergent: float  # Share of the paths.
    saturated: float  # Share of NUTS trees that reached the greatest depth.
    rhat_scales: float  # The worst over the learned scales; 1 if there are none.
    ess_scales: float  # Their least; infinite if there are none.
    nuts: bool = False  # Whether paths, of NUTS or of a fixed length, were among the moves.

    def worst(self) -> tuple[float, float, float]:
        rhat, draws = max(self.rhat, self.rhat_scales), min(self.ess_min, self.ess_scales)
        return rhat, draws, max(self.rhat_mean, self.rhat_potential)


def _usable(series: np.ndarray) -> bool:
    return series.shape[1] >= 4 and bool(np.isfinite(series).all())


def _rank_rhat(halves: Float[np.ndarray, "quantities halves draws"]) -> np.ndarray:
    """Vehtari and others' R-hat. ArviZ takes one quantity at a time, and longer than the chains."""
    ranks = rankdata(halves.reshape(len(halves), -1), axis=1).reshape(halves.shape)
    scores = ndtri((ranks - 3 / 8) / (ranks[0].size + 1 / 4))
    within, between = scores.var(axis=2, ddof=1).mean(axis=1), scores.mean(axis=2).var(1, ddof=1)
    return np.asarray(np.sqrt(1 - 1 / halves.shape[2] + between / within))


def worst_rhat(series: Float[np.ndarray, "chains draws quantities"]) -> float:
    """The largest R-hat. Infinite if there are too few draws, or any that is not finite."""
    if not _usable(series):
        return np.inf
    half = series.shape[1] // 2
    halves = np.concatenate([series[:, :half], series[:, -half:]])
    if len(series) == 1:  # Its halves stand in for two chains.
        return worst_rhat(halves)
    halves = np.moveaxis(halves[..., np.ptp(series, axis=(0, 1)) > 0], 2, 0)
    if halves.size == 0:
        return 1.0
    folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = _rank_rhat(np.concatenate([halves, folded]))
    return float(np.max(np.where(np.isnan(rhat), np.inf, rhat)))


def effective_draws(
    series: Float[np.ndarray, "chains draws quantities"],
) -> Float[np.ndarray, " quantities"]:
    """Each quantity's variance over the Monte Carlo variance of its mean."""
    if not _usable(series) or series.size == 0:
        return np.zeros(series.shape[2])
    spread = series.std(axis=(0, 1))
    # ArviZ takes a series of small range for a constant, so the scale must go first.
    scaled = (series - series.mean(axis=(0, 1))) / np.where(spread > 0, spread, 1.0)
    from arviz_stats.base import array_stats  # Slow to import.

    return np.asarray(array_stats.ess(scaled, chain_axis=0, draw_axis=1, method="mean"))


def probe_points(points: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "probes dim"]:
    """Spread-out points of the design: each is the one farthest from those before it."""
    if len(points) < PROBES:  # Fill in along the path through them.
        along = np.linspace(0, len(points) - 1, 4 * PROBES)
        points = np.stack([np.interp(along, np.arange(len(x)), x) for x in points.T], axis=1)
    chosen, distance = [0], np.full(len(points), np.inf)
    while len(chosen) < PROBES:
        distance = np.minimum(distance, np.sum((points - points[chosen[-1]]) ** 2, axis=1))
        chosen.append(int(np.argmax(distance)))
    return points[chosen]
