"""Whether a fit has taken signal for noise: rows that are neighbours then have like errors."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

_NEIGHBOURS = 4
_FEWEST_POINTS, _MOST_POINTS = 20, 1024
_MOST_PAIRED = 24  # Of more inputs, the pairs are too many to try.
_FALSE_ALARMS = 0.003  # Nominally, in all the groups of inputs together.
_LEAST_SHARE = 0.1  # Of the errors' variance, for one group of inputs.
# Patterns count if they are large, or if they are most of the errors and are not small. These are
# in standard deviations of y, as is the size at which errors are cut.
_SMALL, _LARGE, _CUT = 0.12, 0.25, 3.0


class Pattern(NamedTuple):
    """What the errors of a fit have in common with their neighbours'."""

    inputs: np.ndarray  # Marks those along which there is a pattern that counts.
    rest: float  # The standard deviation of the errors without it.


def groups(inputs: int) -> list[tuple[int, ...]]:
    """Each input. If they are few, also each pair and all of them."""
    sizes = {1, 2, inputs} if inputs <= _MOST_PAIRED else {1}
    return [each for size in sorted(sizes) for each in itertools.combinations(range(inputs), size)]


def _links(x: np.ndarray) -> np.ndarray:
    """Each row's nearest others. No two rows are equal."""
    return np.asarray(KDTree(x).query(x, range(2, _NEIGHBOURS + 2))[1])


def _evidence(errors: np.ndarray, links: np.ndarray) -> float:
    """A z-score for the products of neighbours' errors, which holds under an uneven noise too."""
    products = errors[:, None] * errors[links]
    mutual = (links[links] == np.arange(len(links))[:, None, None]).any(axis=2)
    return float(products.sum() / math.sqrt(np.sum((1 + mutual) * products**2) + 1e-300))


def find(rng: np.random.Generator, x: np.ndarray, errors: np.ndarray) -> Pattern:
    """Search the errors, which are in standard deviations of y.

    The clearest pattern is taken out of the errors, and then the next is sought.
    """
    found, tried = np.zeros(x.shape[1], bool), groups(x.shape[1])
    some = rng.permutation(np.unique(x, axis=0, return_index=True)[1])[:_MOST_POINTS]
    if len(some) < _FEWEST_POINTS or errors.std() < _SMALL:
        return Pattern(found, float(errors.std()))
    # Ties are broken at random, so that a row's neighbours are as many as another's.
    ranks = stats.rankdata(x[some], axis=0) + rng.uniform(0, 0.1, x[some].shape)
    links = {group: _links(ranks[:, group]) for group in tried}
    left = (cut := errors[some].clip(-_CUT, _CUT)) - cut.mean()
    total, explained, critical = left.var(), 0.0, stats.norm.isf(_FALSE_ALARMS / len(tried))
    while links:
        scores = {group: _evidence(left, links[group]) for group in links}
        best = max(scores, key=scores.__getitem__)
        nearby = left[links.pop(best)].mean(axis=1)
        shared = np.mean(left * nearby)
        if scores[best] < critical or shared < _LEAST_SHARE * total:
            break
        left, explained = left - nearby * shared / np.mean(nearby**2), explained + shared
        found[list(best)] = True
    counts = explained > np.clip(total / 2, _SMALL**2, _LARGE**2)
    return Pattern(found & counts, math.sqrt(max(0, total - explained)))
