r"""The limit of the aggregate as its width grows: a Gaussian process, which needs no sampler.

If $D_1 \rho_2^2$ is held, the network's prior tends to the process with the covariance
$D_1 \rho_2^2\, K(x, x')$, where $K(x, x') = E\, \sigma(w^\top x)\, \sigma(w^\top x')$.

Only the part of $w$ in the plane of $x$ and $x'$ matters. In polar coordinates there,
$K = \sum_k B_k(s, s') \cos k\alpha$, where $\alpha$ is the angle between the two points and $s$,
$s'$ are their lengths. The number of terms grows only as the units' steepness, whereas a
Gauss-Hermite rule needs its square along each axis.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import fft, linalg
from scipy.interpolate import BarycentricInterpolator

from pacjax.errors import UsageError
from pacjax.model.activations import Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Prior
from pacjax.model.observations import Observations

MOST_TERMS = 2**14
_NEGLIGIBLE = 1e-14  # Of the largest term.
_LENGTHS = 24  # At which B is computed. It is interpolated between them.
_RADII = np.exp(np.arange(-9, 2.3, 0.2))  # The trapezoidal rule in the logarithm.
_RADIUS_WEIGHTS = 0.2 * _RADII**2 * np.exp(-(_RADII**2) / 2)
_PAIRS = 2**15  # Of points, that the processor's cache holds.


def _terms(activation: Activation, lengths: np.ndarray) -> np.ndarray:
    """$B_k$ at each pair of lengths, up to the last term that counts."""
    for count in 2 ** np.arange(6, math.log2(MOST_TERMS) + 1, dtype=int):
        cosines = np.cos(np.pi * (np.arange(count) + 0.5) / count)
        values = activate(activation, np.multiply.outer(cosines, np.outer(lengths, _RADII)))
        roots = fft.dct(values, axis=0) * np.sqrt(_RADIUS_WEIGHTS / 2) / count
        roots[0] /= math.sqrt(2)
        sizes = np.sum(roots**2, axis=(1, 2))
        roots[sizes < _NEGLIGIBLE * sizes.max()] = 0
        if (last := np.flatnonzero(roots.any(axis=(1, 2)))[-1]) < count / 2:
            return np.asarray(roots[: last + 1] @ roots[: last + 1].transpose(0, 2, 1))
    raise UsageError(
        f"With {activation.name} units whose input has the deviation {lengths.max():.3g}, "
        f"the kernel would need over {MOST_TERMS // 2} terms. Lower the width, n or rho1."
    )


def kernel(activation: Activation, rho1: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """$K$ for each row of `x` and each row of `y`. Weights and biases have the scale `rho1`."""
    x, y = (rho1 * np.insert(points, 0, 1.0, axis=1) for points in (x, y))
    left, right = np.linalg.norm(x, axis=1), np.linalg.norm(y, axis=1)
    cosine = np.clip(x @ y.T / np.outer(left, right), -1, 1)
    if activation.name == "relu":  # Its kink makes the series long, and it has a closed form.
        shape = np.sqrt(1 - cosine**2) + cosine * np.arccos(-cosine)
        return np.asarray(np.outer(left, right) * shape / (2 * np.pi))
    logs = np.log(np.append(left, right))
    nodes = np.polynomial.chebyshev.chebpts2(_LENGTHS) * (np.ptp(logs) / 2 + 0.01)
    nodes += (logs.min() + logs.max()) / 2
    shares = BarycentricInterpolator(nodes, np.eye(_LENGTHS), rng=0)(logs)
    terms = _terms(activation, np.exp(nodes)) @ shares[len(x) :].T
    total, used = np.zeros_like(cosine), terms.any(axis=(1, 2))
    for rows in np.array_split(np.arange(len(x)), math.ceil(cosine.size / _PAIRS)):
        twice, block = 2 * cosine[rows], np.zeros((len(rows), len(y)))
        before, wave = cosine[rows], np.ones_like(block)
        for term, counts in zip(terms, used, strict=True):
            if counts:
                block += wave * (shares[rows] @ term)
            before, wave = wave, twice * wave - before  # cos (k + 1)α, by Chebyshev's recurrence.
        total[rows] = block
    return total


def fit_infinite_width(
    data: Observations, width: int, activation: Activation, prior: Prior, beta: float
) -> Callable[[np.ndarray], np.ndarray]:
    """The posterior mean, under the prior whose functions vary as much as those of this width."""
    points, counts, means = (np.asarray(column)[data.counts > 0] for column in data[:3])
    covariance = kernel(activation, prior.rho1, points, points)
    noise = beta / (2 * counts * width * prior.rho2**2)
    weights = linalg.solve(covariance + np.diag(noise), means[:, 0], assume_a="sym")
    return lambda x: kernel(activation, prior.rho1, x, points) @ weights
