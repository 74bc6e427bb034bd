r"""The edge of the unit ball of the spectral Barron space $\mathcal B^s$ (section 5.2).

The norm is $\int (1 + \|z\|_2)^s \,|F|(dz)$ for $f(x) = \int e^{i z^\top x} F(dz)$, taken for the
series' own periodic extension. The paper's infimum over integrable extensions is at most a
constant times this. Term $j$ has size $(j - 1/2)^{-(s/dim + 1)}$, so the norm diverges
logarithmically with the length of the series, and at every higher order as a power.
"""

from dataclasses import dataclass

import numpy as np

from pacjax.errors import check_count, check_positive
from pacjax.targets.sobolev import CosineSeries, edge_sizes, frequency_norms
from pacjax.theory.relu_rates import barron_minimax_exponent


@dataclass(frozen=True, eq=False)
class BarronSeries(CosineSeries):
    """A cosine series that knows its Barron norm."""

    def barron_norm(self, smoothness: float) -> float:
        r"""$\sum_k (1 + \pi|k|)^s |a_k|$, each term times $\sqrt2$ for each non-zero entry of $k$.

        This is the norm of the series' periodic extension, and $s$ is `smoothness`.
        """
        shape = self.coefficients.shape
        mass = np.sqrt(2) ** np.count_nonzero(np.indices(shape), axis=0)
        weights = mass * (1 + np.pi * frequency_norms(shape)) ** smoothness
        return float(np.sum(weights * np.abs(self.coefficients)))


def barron(smoothness: float, dim: int, rng: np.random.Generator) -> BarronSeries:
    """Draw a series with random signs on the edge of the Barron ball, with Barron norm 1.

    The Barron order $s$ is `smoothness`. Up to its scale, the series is the edge-of-class Sobolev
    target of order $s + dim/2$. `dim` may be at most `pacjax.targets.sobolev.MAX_DIM`.
    """
    order = check_positive("smoothness", smoothness) + check_count("dim", dim) / 2
    sizes = edge_sizes(order, dim)
    signs = rng.choice([-1.0, 1.0], sizes.shape)
    return BarronSeries(signs * sizes / BarronSeries(sizes).barron_norm(smoothness))


barron.exponent = barron_minimax_exponent  # type: ignore[attr-defined]
