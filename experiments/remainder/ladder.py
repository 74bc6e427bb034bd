"""The true remainder and each bound on it, for one network at one sample size."""

import math
from functools import partial

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.compiling import compiled
from pacjax.model.activations import Activation
from pacjax.model.descent import minimise
from pacjax.model.network import Prior
from pacjax.model.observations import midpoint_grid
from pacjax.simulation import brackets
from pacjax.simulation.activations import ActivationPart
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.theory import bounds
from pacjax.theory.gaussians import Centre, normal_rule
from pacjax.theory.temperatures import GAUSSIAN_RATIO
from pacjax_experiments.remainder.exact import anneal, proof_gaussian

BETA = GAUSSIAN_RATIO  # The noise has variance 1.
RHO1 = 2.0


def _objective(q: tuple, data: tuple, activation: Activation, rule: tuple) -> Array:
    """n/β times the braces of (5), for independent normal weights, in units of the prior."""
    (mean1, log1, mean2, log2), (inputs, weights, values, used), (nodes, shares) = q, data, rule
    deviation = jnp.sqrt(inputs**2 @ jnp.exp(2 * log1))
    units = activation((inputs @ mean1)[..., None] + deviation[..., None] * nodes)
    mean = units @ shares
    variance = used * ((units - mean[..., None]) ** 2 @ shares)
    mean = used * mean
    noise = variance @ mean2**2 + (variance + mean**2) @ jnp.exp(2 * log2)
    loss = weights @ jnp.sum((mean @ mean2 - values) ** 2 + noise, axis=1)
    layers = (mean1, log1), (mean2, log2)
    return loss + sum(jnp.sum(m**2 + jnp.expm1(2 * s) - 2 * s) for m, s in layers) / 2


@compiled("activation")
def _descend(start: tuple, data: tuple, steps: int, rate: float, activation: Activation) -> Array:
    """Descend on a coarse quadrature, and score on a fine one that the descent cannot exploit."""
    objective = partial(_objective, data=data, activation=activation)
    best, _ = minimise(partial(objective, rule=normal_rule(21, 4.5)), start, steps, rate)
    return objective(best, rule=normal_rule())


def best_gaussian(centre: Centre, setup: bounds.Setup, steps: int) -> float:
    """The least objective that Adam finds, with a mean and a variance for every weight."""
    rho1, rho2, rate = setup.prior.rho1, setup.prior.rho2, setup.n / setup.beta
    spare = -setup.width % 8  # Idle units stay at the prior and let widths share a compilation.
    used = np.pad(np.ones(setup.width), (0, spare))
    data = rho1 * centre.inputs, rate * rho2**2 * centre.masses, centre.values() / rho2, used
    mean1 = np.pad(centre.hidden / rho1, ((0, 0), (0, spare)))
    mean2 = np.pad(centre.output / rho2, ((0, spare), (0, 0)))
    log1, log2 = np.log(np.divide(bounds.remark_14(setup, centre.weights), (rho1, rho2)))
    start = mean1, log1 * used + 0 * mean1, mean2, log2 * used[:, None] + 0 * mean2
    found = [float(_descend(start, data, steps, size, centre.activation)) for size in (0.2, 0.02)]
    return min(found) / rate


def cooling_steps(steps: int, n: int) -> int:
    """More rows make the Gibbs distribution narrower, so chains are cooled more slowly."""
    return round(steps * np.clip(math.sqrt(n / 4000), 1, 16))


def compute(
    seeds: Seeds,
    activation: ActivationPart,
    outputs: int,
    width: int,
    n: int,
    points: int,
    annealers: int,
    steps: int,
) -> Result:
    """The centre is a draw of the prior, shrunk into the balls if need be, and shared across n."""
    inputs = np.insert(2 * midpoint_grid(points, 1) - 1, 0, 1.0, axis=1)
    prior, measure = Prior(RHO1, 1 / math.sqrt(width)), bounds.Measure.on_points(inputs)
    setup = bounds.Setup(activation.function, measure, width, prior, n, BETA, outputs)
    rng = seeds.shared("centre", width, outputs)
    drawn = rng.normal(0, prior.rho1, (2, width)), rng.normal(0, prior.rho2, (width, outputs))
    layers = (w * min(1, b / np.linalg.norm(w)) for w, b in zip(drawn, setup.radii, strict=True))
    centre = Centre(activation.function, inputs, np.full(points, 1 / points), *layers)
    w = centre.weights
    proof, cooling = proof_gaussian(centre, setup), cooling_steps(steps, n)
    return {
        "case": bounds.check_case(activation.function),
        **brackets.columns("remainder", anneal(seeds.rng(), centre, setup, annealers, cooling)),
        "best_gaussian": min(proof, best_gaussian(centre, setup, 2 * steps)),
        "proof_gaussian": proof,
        "sharper": bounds.proposition_1(setup, w, sharper=True),
        "proposition": bounds.proposition_1(setup, w),
        "corollary": bounds.corollary_15(setup),
    }


LADDER = Task(
    "remainder-ladder",
    2,
    compute,
    {"remainder_upper": "remainder_upper_error", "best_gaussian": 0.1, "proof_gaussian": 1e-8},
)
