r"""Exponential weights over a finite dictionary on a fixed design: both sides of (2), exactly.

The right side has a closed form. The left side is an integral over the noise, which a product rule
gives to rounding error on a design of a few points.
"""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from pacjax.arrays import check_array
from pacjax.errors import UsageError, check_positive, unknown_name
from pacjax.theory.temperatures import NOISE_LAWS

MAX_NODES = 20_000_000
_CHUNK = 16_384
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(12)
_LAPLACE_SCALE = 2**-0.5
# For unit variance: where less than 1e-21 of the mass is left, and the widest panel.
_REACH = {"gaussian": (10.0, 2.0), "uniform": (3**0.5, 2.0), "laplace": (35.0, 3.5)}


def _check_nodes(nodes: int, points: int, law: str) -> None:
    if nodes**points > MAX_NODES:
        raise UsageError(
            f"The exact risk under {law} noise needs {nodes} nodes at each of {points} design "
            f"points, beyond the limit of {MAX_NODES} in all. Use fewer points or a higher beta."
        )


def _noise_rule(law: str, panel: float, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and probabilities for one error of variance 1. No panel is wider than `panel`."""
    if law == "rademacher":
        _check_nodes(2, points, law)
        return np.array([-1.0, 1.0]), np.full(2, 0.5)
    reach, widest = _REACH[law]
    panels = math.ceil(reach / max(min(panel, widest), 1e-12))
    _check_nodes(2 * panels * len(_GAUSS_NODES), points, law)
    # The half line is mirrored, so that no panel holds the kink of the Laplace density.
    nodes = (reach / panels * (np.arange(panels)[:, None] + (_GAUSS_NODES + 1) / 2)).ravel()
    energy = {"gaussian": nodes**2 / 2, "uniform": 0 * nodes, "laplace": nodes / _LAPLACE_SCALE}
    mass = np.tile(_GAUSS_WEIGHTS, panels) * np.exp(-energy[law])
    return np.concatenate([-nodes, nodes]), np.tile(mass / (2 * mass.sum()), 2)


@dataclass(frozen=True, eq=False, init=False)
class Dictionary:
    r"""Finitely many functions $f_j$ on a design of $n$ points, with a prior $\pi_j$.

    Norms are those of the design: $\|g\|^2 = \sum_i g(x_i)^2/n$. `values` holds the $f_j(x_i)$, one
    row a function. `prior` has one positive mass a function, and is scaled to sum to one. It is
    uniform by default.
    """

    values: Float[np.ndarray, "functions points"]
    prior: Float[np.ndarray, " functions"]

    def __init__(self, values: ArrayLike, prior: ArrayLike | None = None) -> None:
        table = check_array("values", values, ("functions", "points"))
        mass = np.ones(len(table)) if prior is None else check_array("prior", prior, (len(table),))
        if mass.min() <= 0:
            raise UsageError(
                f"prior must be positive, but holds {mass.min():g}. Leave that function out."
            )
        object.__setattr__(self, "values", table)
        object.__setattr__(self, "prior", mass / mass.sum())

    @property
    def diameter(self) -> float:
        """$D$: the most by which two of the functions differ at a design point."""
        return float(np.ptp(self.values, axis=0).max())

    def _errors(self, truth: ArrayLike) -> np.ndarray:
        return np.asarray(self.values - check_array("truth", truth, self.values.shape[1:]))

    def right_side(self, truth: ArrayLike, beta: float) -> float:
        r"""The infimum in (2), in closed form.

        $$-\frac{\beta}{n} \log \sum_j \pi_j \exp(-n \|f_j - f_P\|^2/\beta)$$

        `truth` is $f_P$ at the design points. This is the bound on `risk`, with $C_{PB} = 1$.
        """
        exponents = -np.sum(self._errors(truth) ** 2, axis=1) / check_positive("beta", beta)
        shortfall = self.prior @ np.expm1(exponents)  # Keeps its digits when the sum is near 1.
        log = np.log1p(shortfall) if shortfall > -0.5 else logsumexp(exponents, b=self.prior)
        return float(-beta * log / self.values.shape[1])

    def risk(
        self, truth: ArrayLike, beta: float, law: str = "gaussian", noise: float = 1.0
    ) -> float:
        r"""$E\|\hat f_n - f_P\|^2$, the left side of (2), under independent errors.

        `truth` is $f_P$ at the design points. The errors have the standard deviation `noise`, and
        their `law` is "gaussian", "uniform", "rademacher" or "laplace".

        The result is exact to rounding. The cost grows exponentially with the number of design
        points, and a rule that needs more than `MAX_NODES` nodes is refused.
        """
        if law not in NOISE_LAWS:
            raise unknown_name("noise law", law, NOISE_LAWS)
        errors = self._errors(truth)
        gain = 2 * check_positive("noise", noise) / check_positive("beta", beta)
        # In each error the posterior mean is analytic within pi/(gain D) of the real axis.
        strip = math.pi / (gain * self.diameter) if self.diameter > 0 else math.inf
        points = errors.shape[1]
        nodes, mass = _noise_rule(law, strip, points)
        base = np.log(self.prior) - np.sum(errors**2, axis=1) / beta
        total, count = 0.0, len(nodes) ** points
        for first in range(0, count, _CHUNK):
            flat = np.arange(first, min(first + _CHUNK, count))
            index = np.array(np.unravel_index(flat, (len(nodes),) * points))
            logits = base[:, None] + gain * errors @ nodes[index]
            weights = np.exp(logits - logits.max(axis=0))
            aggregate = errors.T @ weights / weights.sum(axis=0)
            total += mass[index].prod(axis=0) @ np.mean(aggregate**2, axis=0)
        return float(total)
