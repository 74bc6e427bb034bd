"""The posteriors on which samplers are timed."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from benchmarks.setting import BETA, Case
from pacjax import core
from pacjax.sampling.diagnostics import PROBES, probe_points
from pacjax.targets.sobolev import sobolev

_SEED = 2027


class Problem(NamedTuple):
    """Data sets that share their x and their model, and the points at which draws are compared."""

    x: np.ndarray
    ys: np.ndarray
    model: dict[str, Any]
    probes: np.ndarray
    draws: int = 200
    float64: bool = False


def cell(case: Case, points: int | None = None) -> Problem:
    """A cell of `rate`, grouped by its points."""
    data, prior = case.simulate(0, points)
    model = {"width": case.width, "rho1": prior.rho1, "rho2": prior.rho2, "beta": BETA}
    counted, probes = {**model, "counts": data.counts}, probe_points(data.points)
    return Problem(data.points, data.means.T, counted, probes, 400, float64=True)


def small(sets: int = 50, rows: int = 200) -> Problem:
    """Functions of one input, each with its own noise."""
    rng = np.random.default_rng(_SEED)
    u = rng.uniform(size=(rows, 1))
    ys = np.array([sobolev(1, 1, rng)(u) + 0.5 * rng.normal(size=rows) for _ in range(sets)])
    model = core.theorem(12**3, dim=1, smoothness=1, noise=0.5)  # Width 12.
    return Problem(2 * u - 1, ys, model, probe_points(2 * u - 1))


def ridge(rows: int, dim: int) -> Problem:
    """A rough function of one direction, with the variance of the noise. It pins a few units."""
    rng = np.random.default_rng(_SEED)
    profile, direction = sobolev(1, 1, rng), rng.normal(size=(dim, 1))
    x = rng.uniform(-1, 1, (rows + PROBES, dim))
    f = profile(ndtr(x @ direction * 3**0.5 / np.linalg.norm(direction)))
    y, width = 0.5 * (f / f.std() + rng.normal(size=len(f))), round(rows ** (1 / 3))
    model = {"width": width, "rho1": width / 2 / (dim + 1) ** 0.5, "rho2": width**-0.5, "beta": 1.0}
    return Problem(x[:rows], y[None, :rows], model, x[rows:])


def friedman(rows: int, probes: int = PROBES, seed: int = _SEED) -> Problem:
    """Friedman's function of 8 inputs, standardised, with the noise 0.2 and two hidden layers."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(size=(rows + probes, 8)).T
    f = 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]
    x, y = (u.T - 0.5) * 12**0.5, (f - f.mean()) / f.std() + 0.2 * rng.normal(size=len(f))
    model = {"width": (16, 16), "rho1": 0.25, "rho2": 0.75, "beta": 2 * 0.2**2}
    return Problem(x[:rows], y[None, :rows], model, x[rows:])
