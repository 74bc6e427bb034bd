r"""Cosine series at a known $L_2$ distance from the unit Sobolev ball."""

import numpy as np
from scipy.optimize import brentq

from pacjax.arrays import padded
from pacjax.targets.sobolev import CosineSeries, frequency_norms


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


def term_off_the_ball(
    series: CosineSeries, smoothness: float, frequency: int, distance: float
) -> CosineSeries:
    """What to add at this frequency of the first covariate, to put a series at `distance`.

    The ball is the unit one, or the smallest that holds the series.
    """
    radius = max(1.0, series.sobolev_norm(smoothness))
    coefficients = padded(series.coefficients, max(frequency + 1, len(series.coefficients)))
    place = (frequency, *[0] * (coefficients.ndim - 1))

    def beyond(amplitude: float) -> float:
        changed = coefficients.copy()
        changed[place] = amplitude
        return radius * distance_to_ball(changed / radius, smoothness) - distance

    # The ball reaches radius/(πk)^r along this term, and the other terms alone lie inside it.
    most = 2 * distance + radius * (np.pi * frequency) ** -smoothness
    term = np.zeros([index + 1 for index in place])
    term[place] = brentq(beyond, 0, most, xtol=1e-12 * distance) - coefficients[place]
    return CosineSeries(term)
