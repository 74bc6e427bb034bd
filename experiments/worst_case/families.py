r"""Functions on the boundary of the unit Sobolev ball that are hard at a given n.

Lengths are set by $D_1^{1/dim}$, the units along one axis. Under equation (12) it grows as
$n^{1/(2r + dim)}$.
"""

from collections.abc import Callable

import numpy as np

from pacjax.errors import UsageError
from pacjax.simulation.trial import Trial, shared_target
from pacjax.sweep.cells import Seeds
from pacjax.targets.bumps import bump_series
from pacjax.targets.sobolev import CosineSeries, edge_sizes
from pacjax.theory.pinsker import least_favourable_sizes

OUTSIDE = "outside"  # The control: one frequency, of norm 1 at half the order.


def count_along_axis(trial: Trial, multiple: float) -> int:
    """A frequency, or a number of bumps: this multiple of the units along one axis, rounded."""
    count = max(1, int(multiple * trial.width ** (1 / trial.dim) + 0.5 + 1e-9))
    if count >= (limit := len(edge_sizes(trial.smoothness, trial.dim))):
        raise UsageError(
            f"At width {trial.width}, the multiple {multiple:g} gives {count} waves or bumps along "
            f"an axis. The limit is {limit - 1} at dim {trial.dim}. Lower the multiple or width."
        )
    return count


def _one_frequency(frequency: int, order: float, dim: int) -> CosineSeries:
    coefficients = np.zeros((frequency + 1, *[1] * (dim - 1)))
    coefficients[frequency] = (np.pi * frequency) ** -order
    return CosineSeries(coefficients)


def member(seeds: Seeds, trial: Trial, family: str, multiple: float | None) -> Callable:
    """The family's function at this size. Every replicate gets the same one."""
    smoothness, dim = trial.smoothness, trial.dim
    if family == "edge" and multiple:
        return shared_target(seeds, trial.target, dim, smoothness, int(multiple))
    if family == "constant":
        return CosineSeries(np.ones((1,) * dim))
    rng = seeds.shared("family", family, dim, smoothness)
    if multiple is None:
        sizes = edge_sizes(smoothness, dim)
        if family == "pinsker":
            sizes = least_favourable_sizes(trial.n, smoothness, dim, trial.noise)
        return CosineSeries(sizes * rng.choice([-1.0, 1.0], sizes.shape))
    count = count_along_axis(trial, multiple)
    if family == "bumps":
        return bump_series(rng.choice([-1.0, 1.0], (count,) * dim), smoothness)
    if family == "spike":
        heights = np.zeros((count,) * dim)
        heights[(0,) * dim] = 1.0
        return bump_series(heights, smoothness)
    return _one_frequency(count, smoothness / 2 if family == OUTSIDE else smoothness, dim)
