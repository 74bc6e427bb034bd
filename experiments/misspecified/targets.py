r"""Cosine series at a known $L_2$ distance from the unit Sobolev ball."""

import functools

import numpy as np
from scipy.optimize import brentq

from pacjax.targets.sobolev import CosineSeries, edge_sizes, frequency_norms


def distance_to_ball(coefficients: np.ndarray, smoothness: float) -> float:
    r"""The nearest point is $a_k/(1 + \lambda w_k^2)$, with $\lambda$ such that its norm is 1."""
    weights = np.maximum(1, np.pi * frequency_norms(coefficients.shape)) ** smoothness

    def nearest(log_multiplier: float) -> np.ndarray:
        return np.asarray(coefficients / (1 + np.exp(log_multiplier) * weights**2))

    def overshoot(log_multiplier: float) -> float:
        return float(np.linalg.norm(weights * nearest(log_multiplier))) - 1

    least, most = -40 - 2 * np.log(weights.max()), np.log(1 + np.linalg.norm(coefficients))
    if overshoot(least) <= 0:
        return 0.0
    return float(np.linalg.norm(coefficients - nearest(brentq(overshoot, least, most))))


def _with_term(coefficients: np.ndarray, frequency: int, amplitude: float) -> np.ndarray:
    changed = coefficients.copy()
    changed[(frequency, *[0] * (changed.ndim - 1))] = amplitude
    return changed


@functools.lru_cache(maxsize=64)
def _amplitude(smoothness: float, dim: int, frequency: int, distance: float) -> float:
    """The distance does not depend on the signs, so one amplitude serves the whole class."""
    sizes = edge_sizes(smoothness, dim)

    def beyond(amplitude: float) -> float:
        return distance_to_ball(_with_term(sizes, frequency, amplitude), smoothness) - distance

    # The ball reaches (πk)^-r along this term, and the other terms alone lie inside it.
    most = 2 * distance + (np.pi * frequency) ** -smoothness
    return float(brentq(beyond, distance / 2, most, xtol=1e-12 * distance))


def off_the_ball(
    edge: CosineSeries, smoothness: float, frequency: int, distance: float
) -> CosineSeries:
    """Raise one term of a draw of `sobolev` until the series is at `distance` from the ball."""
    amplitude = _amplitude(smoothness, edge.coefficients.ndim, frequency, distance)
    return CosineSeries(_with_term(edge.coefficients, frequency, amplitude))
