"""Convergence, judged on predictions: R-hat of weights means nothing, as units can be permuted."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from jaxtyping import Float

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
    acceptance: float  # Of hidden units drawn afresh from the prior.
    divergent: float  # Share of NUTS transitions.
    saturated: float  # Share of NUTS trees that reached the greatest depth.

    def worst(self) -> tuple[float, float, float]:
        return self.rhat, self.ess_min, max(self.rhat_mean, self.rhat_potential)


def _usable(series: np.ndarray) -> bool:
    return series.shape[1] >= 4 and bool(np.isfinite(series).all())


def worst_rhat(series: Float[np.ndarray, "chains draws quantities"]) -> float:
    """The largest R-hat. Infinite if there are too few draws, or any that is not finite."""
    if not _usable(series):
        return np.inf
    if len(series) == 1:  # Its halves stand in for two chains.
        half = series.shape[1] // 2
        return worst_rhat(np.concatenate([series[:, :half], series[:, -half:]]))
    varying = series[..., np.ptp(series, axis=(0, 1)) > 0]
    if varying.size == 0:
        return 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = array_stats.rhat(varying, chain_axis=0, draw_axis=1)
    return float(np.max(np.where(np.isnan(rhat), np.inf, rhat)))


def effective_draws(
    series: Float[np.ndarray, "chains draws quantities"],
) -> Float[np.ndarray, " quantities"]:
    """Each quantity's variance over the Monte Carlo variance of its mean."""
    if not _usable(series):
        return np.zeros(series.shape[2])
    spread = series.std(axis=(0, 1))
    # ArviZ takes a series of small range for a constant, so the scale must go first.
    scaled = (series - series.mean(axis=(0, 1))) / np.where(spread > 0, spread, 1.0)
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
