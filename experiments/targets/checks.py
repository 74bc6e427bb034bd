"""What defines each built-in class, measured from a function's values."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from pacjax.model import ensemble
from pacjax.model.activations import get_activation
from pacjax.rates.line import plain_slope
from pacjax.simulation.data import centred
from pacjax.targets.barron import BarronSeries
from pacjax.targets.classes import Target
from pacjax.targets.sobolev import CosineSeries
from pacjax.targets.spectra import NORM_TOLERANCE, measure_norm
from pacjax.targets.teacher import Teacher

_POINTS = 512
_EPSILON = np.finfo(float).eps
_ORDER_STEPS = 2.0 ** np.arange(-8, -4)


@dataclass(frozen=True)
class Probe:
    """A function that is said to have this smoothness. Each method returns (value, rounding)."""

    function: Target
    smoothness: float
    dim: int
    rng: np.random.Generator

    def _differences(self, order: int, step: float) -> tuple[np.ndarray, float]:
        """Along random segments inside the cube, with the size of their rounding errors."""
        directions = self.rng.standard_normal((_POINTS, self.dim))
        span = order * step * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        start = np.maximum(-span, 0) + self.rng.uniform(size=span.shape) * (1 - np.abs(span))
        values = np.stack([self.function(start + t * span) for t in np.linspace(0, 1, order + 1)])
        rounding = 16 * _EPSILON * 2**order * np.max(np.abs(values))
        return np.diff(values, order, axis=0)[0], float(rounding)

    def order(self) -> float:
        r"""The slope of $\log \|\Delta_h^m f\|_{L_2}$ on $\log h$: the Sobolev order, up to $m$."""
        most = math.ceil(self.smoothness) + 2
        sizes = {}
        for step in _ORDER_STEPS:
            differences, rounding = self._differences(most, step)
            if (size := np.sqrt(np.mean(differences**2))) > rounding:
                sizes[step] = size
        if len(sizes) < 2:
            return float(most)
        return plain_slope(list(sizes), list(sizes.values()))

    def _norm(self, norm: Callable[[np.ndarray], float]) -> tuple[float, float]:
        measured = measure_norm(self.function, self.dim, norm)
        return measured["norm"], measured["norm_error"]

    def sobolev_norm(self) -> tuple[float, float]:
        """From the cosine transform."""
        return self._norm(lambda a: CosineSeries(a).sobolev_norm(self.smoothness))

    def barron_norm(self) -> tuple[float, float]:
        """From the cosine transform."""
        return self._norm(lambda a: BarronSeries(a).barron_norm(self.smoothness))

    def holder_ratio(self) -> tuple[float, float]:
        r"""The largest $|\Delta_h^m f|/\|h\|^r$, over steps at which rounding is negligible."""
        ratios = []
        for step in 2.0 ** np.arange(-12, -3):
            differences, rounding = self._differences(math.ceil(self.smoothness) + 1, step)
            if rounding < NORM_TOLERANCE * step**self.smoothness:
                ratios.append(np.max(np.abs(differences)) / step**self.smoothness)
        return float(max(ratios)), NORM_TOLERANCE

    def second_direction(self) -> tuple[float, float]:
        """The second singular value of the gradients over the first: 0 for a single index."""
        x, steps = self.rng.uniform(0.01, 0.99, (_POINTS, self.dim)), 1e-7 * np.eye(self.dim)
        gradients = [self.function(x + step) - self.function(x - step) for step in steps]
        singular = np.append(np.linalg.svd(gradients, compute_uv=False), 0.0)
        return float(singular[1] / singular[0]), 0.0

    def network_gap(self) -> tuple[float, float]:
        """The largest difference from the library's network at the teacher's weights."""
        teacher, x = self.function.function, self.rng.uniform(size=(_POINTS, self.dim))
        assert isinstance(teacher, Teacher)
        weights = teacher.hidden[None], teacher.output[None, :, None]
        network = ensemble.evaluate(*weights, centred(x), get_activation("tanh"))[0, :, 0]
        return float(np.max(np.abs(network - self.function(x)))), 0.0

    def chebyshev_tail(self) -> tuple[float, float]:
        """Along a line, the Chebyshev terms that a strip of half-width r/4 puts below 1e-12."""
        nodes = 4096
        x = np.tile(self.rng.uniform(size=self.dim), (nodes, 1))
        x[:, 0] = (1 + np.cos(np.pi * (np.arange(nodes) + 0.5) / nodes)) / 2
        decay = math.asinh(self.smoothness / 2)  # The log of Bernstein's parameter.
        terms = np.abs(dct(self.function(x)))
        return float(terms[math.ceil(12 * math.log(10) / decay) :].max() / terms.max()), 0.0

    def spread_roughness(self) -> tuple[float, float]:
        """Along the first axis, the share of the squared differences outside the largest 1%."""
        x = np.tile(self.rng.uniform(size=self.dim), (4096, 1))
        x[:, 0] = np.linspace(0, 1, len(x))
        squares = np.sort(np.diff(self.function(x), 2) ** 2)
        return float(squares[: -len(x) // 100].sum() / squares.sum()), 0.0


@dataclass(frozen=True)
class Check:
    """`measure` is at most `bound`, within `tolerance`, for the functions of a class."""

    text: str
    measure: Callable[[Probe], tuple[float, float]]
    bound: float
    tolerance: float
    order_gain: float | None = None  # At dim 1, the Sobolev order less the smoothness.
    needs_weights: bool = False


_SOBOLEV = Check("The Sobolev norm is at most 1", Probe.sobolev_norm, 1.0, NORM_TOLERANCE, 0.0)
_LOCAL = Check("Roughness lies at a few points", Probe.spread_roughness, 0.0, 1e-2)
CHECKS = {
    "sobolev": _SOBOLEV,
    "zero-mean": _SOBOLEV,
    "barron": Check("The Barron norm is at most 1", Probe.barron_norm, 1.0, NORM_TOLERANCE, 0.5),
    "holder": Check("The Hölder ratio is at most 1", Probe.holder_ratio, 1.0, NORM_TOLERANCE, 0.0),
    "bumps": _SOBOLEV,
    "ridge": Check("Gradients have one direction", Probe.second_direction, 0.0, 1e-3, 0.0),
    "teacher": Check("It is a tanh network", Probe.network_gap, 0.0, 1e-12, needs_weights=True),
    "analytic": Check("Chebyshev terms decay geometrically", Probe.chebyshev_tail, 0.0, 1e-10),
    "cusps": _LOCAL,
    "jumps": _LOCAL,
}
