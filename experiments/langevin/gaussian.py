r"""A Gaussian posterior, on which the bias of a discretised diffusion is known exactly.

Along an axis of precision $\lambda$, unadjusted Langevin with the step $h$ is an autoregression
whose variance is $1/(1 - h\lambda/2)$ times the posterior's.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.evidence.intervals import mean_interval
from pacjax.sampling import langevin
from pacjax.sampling.potentials import Problem
from pacjax.sweep.cells import Result, Seeds, Task, rounded

STEPS = (0.25, 0.5, 1.0, 1.5)  # Times the least variance.
_ROWS, _UNITS, _CHAINS, _LENGTH = 32, 4, 1024, 128


def inflation(step: float) -> float:
    """Of the variance along the stiffest axis."""
    return 1 / (1 - step / 2)


def _potential(output: Array, problem: Problem) -> Array:
    """Of the output weights alone, with the units' values as `inputs`."""
    residual = problem.response[:, 0] - problem.scale * (output @ problem.inputs)
    return (jnp.sum(residual**2) + jnp.sum(output**2)) / 2


def compute(seeds: Seeds, method: str, step: float) -> Result:
    """The variance along the stiffest axis over the posterior's, from chains that start in it."""
    rng = seeds.rng()
    h, t = np.tanh(rng.standard_normal((_ROWS, _UNITS))), rng.standard_normal((_ROWS, 1))
    precisions, axes = np.linalg.eigh(precision := h.T @ h + np.eye(_UNITS))
    mean = np.linalg.solve(precision, h.T @ t[:, 0])
    starts = rng.multivariate_normal(mean, np.linalg.inv(precision), _CHAINS)
    own = langevin.Langevin(method, _potential)
    problem = Problem(h.T, np.ones(_ROWS), t)  # type: ignore[arg-type]
    seed = rng.integers(2**31)
    draws = langevin.advance(seed, own, problem, starts, step / precisions[-1], _LENGTH)
    squares = precisions[-1] * ((draws[:, langevin.KEPT // 4 :] - mean) @ axes[:, -1]) ** 2
    ratio, low, high = rounded(mean_interval(squares.mean(axis=1)))
    return {"ratio": ratio, "low": low, "high": high}


TASK = Task("gaussian", 1, compute, verify={"ratio": 0.05})
