"""The transients and the kinds of noise that the model of a curve allows, with their chances.

The chances trade power on straight curves against coverage on bent ones. They were chosen on
simulated curves, and so that short exact tables are accepted once their local slopes settle.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pacjax.rates.line import Series

# Both are powers of one number, so that their ratios take few values.
SIGMAS = 2 ** (np.arange(-32, 5) / 2)  # Standard deviations of the noise.
AMPLITUDES = 2 ** (np.arange(-12, 7, 3) / 2)  # The same of a transient.
# The chance of each family of transients if the errors are noisy, and if they are exact.
_FAMILIES = {
    "none": (0.69, 0.07),
    "crossing": (0.185, 0.01),  # Two power laws, of which the second takes over.
    "expansion": (0.01, 0.25),  # A sum of terms that each die away as a power.
    "wave": (0.085, 0.02),
    "rough": (0.02, 0.615),
    "logarithm": (0.005, 0.005),
    "departure": (0.005, 0.03),  # It grows, so it shows where the model fails.
}
_GAPS = {0.5: 0.25, 1.0: 0.65, 2.0: 0.1}  # Between the slopes on the two sides of a crossing.
# A second term makes a curve flatten, and a slow start makes it steepen. Each has its sign, its
# chance, and the places where it may cross, as shares of the range of x.
_CROSSINGS = {1: (0.8, (0, 0.25, 0.5, 0.75, 1)), -1: (0.2, (0, 0.25, 0.5, 0.75))}
# Factors of e, over the range of x.
_DECAYS = {"expansion": (2, 4, 7), "wave": (3, 6), "rough": (7, 10), "departure": (-4, -8)}
_EXACT = 0.83  # The chance that errors without replicates have next to no noise.
_DRIFTING = 0.3  # That they are correlated, if they do have some.
_MEASURED = 0.9  # That replicates show all of the noise.


class Choices(NamedTuple):
    """Means and covariances are over the points of a series, and then over any new ones."""

    families: np.ndarray  # Of each transient, as are the next two.
    means: np.ndarray
    covariances: np.ndarray  # At the amplitude 1.
    noises: np.ndarray  # The covariance of each kind of noise, at σ = 1.
    chances: np.ndarray  # By kind of noise, transient, amplitude and σ.


def _log_normal(grid: np.ndarray, median: float, spread: float) -> np.ndarray:
    density = np.exp(-((np.log(grid / median) / spread) ** 2) / 2)
    return np.asarray(density / density.sum())


def _transients(x: np.ndarray, first: float, span: float) -> Iterator[tuple]:
    """For each: its family, its mean, its covariance, and the chances of the amplitudes."""
    t, unit = (x - first) / span, 1.0 * (AMPLITUDES == 1)
    gaps, zero = np.abs(np.subtract.outer(t, t)), np.zeros_like(t)
    yield "none", zero, 0 * gaps, unit
    small, medium, large = (
        _log_normal(AMPLITUDES, *own) for own in ((0.1, 0.7), (0.4, 1.5), (2, 1))
    )
    stiff = 0.95 + 0.05 * np.exp(-2 * gaps**2)
    for sign, (chance, places) in _CROSSINGS.items():
        for gap, place in itertools.product(_GAPS, places):
            bend = np.logaddexp(0, gap * span * (place - t))  # log(1 + (n/n0)^-gap)
            chances = small * _GAPS[gap] * chance / len(places)
            yield "crossing", sign * bend, np.outer(bend, bend) * stiff, chances
    textures = {
        "expansion": ((1 + np.add.outer(*[t.clip(0)] * 2)) ** -0.3, medium),
        "wave": (0.3 + 0.7 * np.exp(-8 * gaps**2), _log_normal(AMPLITUDES, 1, 1)),
        "rough": (np.exp(-16 * gaps), large),
        "departure": (stiff, medium),
    }
    for family, (texture, chances) in textures.items():
        for decay in _DECAYS[family]:
            size = np.exp(-decay * (t.clip(-2, 1.5) - (decay < 0)))
            yield family, zero, np.outer(size, size) * texture, chances / len(_DECAYS[family])
    logarithm = np.log(np.maximum(x, 0.1))
    yield "logarithm", zero, np.outer(logarithm, logarithm), unit * (first > 0)


def choices(series: Series, new: np.ndarray) -> Choices:
    """A `new` point has noise of its own, unless replicates measure the noise."""
    x, span = np.append(series.x, new), np.ptp(series.x)
    transients = zip(*_transients(x, series.x[0], span), strict=True)
    families, means, covariances, amplitudes = map(np.array, transients)
    alone = np.diag(1 / np.append(series.sizes, np.ones(len(new))))
    drifting = 0.3 * alone + 0.7 * np.exp(-8 * np.abs(np.subtract.outer(x, x)) / span)
    noises, noisy = [alone, drifting], _log_normal(SIGMAS, 0.1, 2)
    if series.covariance is None:
        # Rounding adds about the same to every error, which is more of a small one.
        shares = np.pad(np.exp(series.y.min() - series.y), (0, len(new)), "edge")
        noises += [alone * (shares**2 + 1e-4)]
        noisy = np.outer([1 - _DRIFTING, _DRIFTING, 0], (1 - _EXACT) * noisy)
        tiny = _log_normal(SIGMAS, 1e-4, 2)
        rounded = _log_normal(SIGMAS, 0.03, 1.5) * (SIGMAS < 0.1)
        exact = _EXACT * np.array([0.75 * tiny, 0 * tiny, 0.25 * rounded])
    else:
        noises += [np.pad(series.covariance, (0, len(new))) + SIGMAS[0] ** 2 * alone]
        scale = np.exp(-series.freedom * (np.log(SIGMAS) + (SIGMAS**-2 - 1) / 2))  # From a χ².
        more = (1 - _MEASURED) / 2 * noisy * (np.diag(series.covariance).mean() < SIGMAS**2)
        noisy = np.array([more, more, _MEASURED * scale / scale.sum()])
        exact = 0 * noisy
    of_family = np.array([_FAMILIES[family] for family in families])
    of_family[families == "none"] *= series.straight
    chances = np.einsum("enS,te,ta->ntaS", [noisy, exact], of_family, amplitudes)
    return Choices(families, means, covariances, np.array(noises), chances)
