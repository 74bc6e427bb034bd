"""How much noise a new response has, whatever the temperature and however rows repeat."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from pacjax.model.observations import Observations, group_rows
from pacjax.sampling.deep_potentials import Rows

FLOOR = 1e-6  # Of the variance of y: the least noise, or σ would fall without end on exact data.
_SAME = 1e-5  # Of a column's range.
_TINY_WEIGHT = 1e-3
_PILOT_POINTS = 300
_LENGTHS = np.geomspace(0.1, 8, 7)


def snapped(x: np.ndarray) -> np.ndarray:
    """Rows that differ only by rounding, such as that of single precision, get the same point."""
    low, high = np.quantile(x, [0.05, 0.95], axis=0)
    span = np.where(high > low, high - low, np.ptp(x, axis=0))
    cells = np.round((x - low) / (_SAME * np.where(span > 0, span, 1)))
    _, first, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    return x[first[cell.ravel()]]


def independent_share(data: Observations) -> float:
    """How far the rows at one point count as independent observations, from 0 to 1.

    They may share a part of their noise, as copies share all of it. Their scatter then understates
    the noise of their mean. A Gaussian process on the means gives a posterior for the shared part,
    under a prior that makes it absent with chance one half. `data` has one output.
    """
    y = data.means[:, 0] - np.average(data.means[:, 0], weights=data.counts)
    size = (data.counts @ y**2 + data.scatter) / len(y)
    if not data.repeats or (within := data.scatter / data.repeats) <= FLOOR**2 * size:
        return 0.0
    chosen = np.random.default_rng(0).permutation(len(y))[:_PILOT_POINTS]
    x, roots = data.points[chosen], np.sqrt(data.counts[chosen])
    x = x / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1) / np.sqrt(x.shape[1])
    shared = FLOOR * size * np.geomspace(1, 1 / FLOOR, 25)
    noises, logs = within + shared, []
    for length in _LENGTHS:
        gaps = np.sqrt(3) * cdist(x, x) / length
        values, vectors = np.linalg.eigh(np.outer(roots, roots) * (1 + gaps) * np.exp(-gaps))
        signals = np.outer(np.geomspace(1e-2, 1e2, 9), values.clip(0)) * size / data.counts.mean()
        totals = signals[:, None] + noises[:, None]
        logs.append(-np.sum(np.log(totals) + (roots * y[chosen] @ vectors) ** 2 / totals, 2) / 2)
    prior = np.log(np.where(shared == shared[0], len(shared) - 1, 1))
    return float(softmax(np.array(logs) + prior).sum(axis=(0, 1)) @ (within / noises) ** 2)


def discounted(data: Observations) -> Observations:
    """Scale the scatter of repeated rows down to the share of it that is independent noise."""
    share = independent_share(data)
    return data._replace(scatter=share * data.scatter, repeats=share * data.repeats)


def _residual_variance(
    data: Observations, mean: np.ndarray, variance: np.ndarray, beta: float
) -> float:
    """The noise of a mean of weight 1, from the residuals of a fit at the temperature `beta`.

    A point's leverage is its weight times the posterior `variance` there, over β/2. The leverages
    add up to the degrees of freedom that the fit has used.
    """
    own = discounted(data)
    squares = data.counts @ (data.means[:, 0] - mean) ** 2 + own.scatter
    freedom = np.sum(1 - np.minimum(2 * data.counts * variance / beta, 1)) + own.repeats
    unknown = max(0.0, 1 - freedom)  # A fit that interpolates leaves nothing but β to go by.
    return float((squares + unknown * beta / 2) / (freedom + unknown))


def at_temperature(
    beta: float, posterior: Any, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the noise from the residuals, since a given temperature need not match it.

    For each output, gives the noise, and the factor that suits the draws' spread to it.
    """
    columns = [group_rows(x, column[:, None], weights) for column in y.T]
    points = columns[0].points
    moments = zip(columns, posterior.mean(points).T, posterior.std(points).T ** 2, strict=True)
    of_means = np.array([_residual_variance(*each, beta) for each in moments])
    squares = len(points) * of_means + [each.scatter for each in columns]
    sigmas = np.sqrt(squares / (len(points) + columns[0].repeats)).clip(1e-150)
    return sigmas, np.sqrt(2 * of_means / beta)


def separate_rows(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[Rows, np.ndarray]:
    """The rows with their copies merged. Those at one point count as one if they share their noise.

    The precisions have the mean 1. The second result says what has become of each row.
    """
    share = independent_share(data := group_rows(x, y, weights))
    distinct, row = np.unique(np.hstack([x, y]), axis=0, return_inverse=True)
    copies, weight = np.bincount(row.ravel()), np.bincount(row.ravel(), weights)
    total = data.counts[np.unique(distinct[:, :-1], axis=0, return_inverse=True)[1].ravel()]
    powers = share * copies + (1 - share) * weight / total
    precisions = share * weight / copies + (1 - share) * total
    # A row's noise cannot be as large as a tiny weight says, so such a row fades out.
    powers *= np.minimum(1, precisions / (_TINY_WEIGHT * np.quantile(precisions, 0.75)))
    roots = np.sqrt(precisions / np.average(precisions, weights=powers))
    return Rows(distinct[:, :-1], distinct[:, -1], roots, powers), row.ravel()
