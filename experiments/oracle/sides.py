"""The right sides that `oracle` compares with the measured risk. None depends on the noise."""

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from pacjax.compiling import compiled
from pacjax.model.activations import Activation, get_activation
from pacjax.model.descent import minimise
from pacjax.model.network import Prior, hidden_layer
from pacjax.simulation import brackets
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Result, Seeds, Task, rounded
from pacjax.theory import bounds, printed
from pacjax.theory.gaussians import Centre
from pacjax.theory.temperatures import GAUSSIAN_RATIO

_RESTARTS = 3
_LEARNING_RATE = 0.05


@compiled("activation")
def _descend(start: tuple, data: tuple, steps: int, activation: Activation) -> tuple[Any, Array]:
    """In units of the prior, where each ball has the squared radius 2 x its dimension."""
    inputs, masses, values = data

    def loss(w: tuple) -> Array:
        errors = w[1] @ hidden_layer(w[0], inputs, activation) - values
        return jnp.log(masses @ errors**2 + 1e-30)

    def project(w: tuple) -> tuple:
        return tuple(layer / jnp.sqrt(jnp.maximum(1, jnp.mean(layer**2) / 2)) for layer in w)

    return minimise(loss, start, steps, _LEARNING_RATE, project)


def approximant(
    rng: np.random.Generator, setup: bounds.Setup, data: tuple[np.ndarray, ...], steps: int
) -> Centre:
    """The best network that projected Adam finds inside the balls, for (inputs, masses, values)."""
    (inputs, masses, values), prior = data, setup.prior
    sigma = get_activation(setup.activation)
    scaled = prior.rho1 * inputs, masses, values / prior.rho2
    shape = inputs.shape[1], setup.width
    starts = [(rng.standard_normal(shape), np.zeros(setup.width)) for _ in range(_RESTARTS)]
    runs = [jax.device_get(_descend(start, scaled, steps, sigma)) for start in starts]
    hidden, output = min(runs, key=lambda run: run[1])[0]
    return Centre(sigma, inputs, masses, prior.rho1 * hidden, prior.rho2 * output[:, None])


def right_sides(seeds: Seeds, annealers: int, steps: int, **settings: Any) -> Result:
    """Every bound on the risk of one trial, with μ the empirical measure of its design."""
    trial = Trial.from_settings(settings)
    points, inputs, masses = brackets.design_measure(trial, seeds)
    truth = trial.truth(seeds)(points)
    sigma, measure = trial.activation.function, bounds.Measure.on_points(inputs, masses)
    setup = bounds.Setup(sigma, measure, trial.width, trial.scales(), trial.n, trial.beta)
    centre = approximant(seeds.rng("approximant"), setup, (inputs, masses, truth), 8 * steps)
    w, fitted = centre.weights, centre.values()[:, 0]
    distance = math.sqrt(masses @ (fitted - truth) ** 2)
    result = {
        "distance": distance,
        "proposition": bounds.proposition_1(setup, w),
        "corollary": bounds.corollary_15(setup),
        "theorem_2": bounds.theorem_2(setup, w, distance),
        "equation_11": bounds.equation_11(setup, w, distance),
    }
    result = {name: rounded(value) for name, value in result.items()}
    for name, values in (("equation_2", truth), ("remainder", fitted)):
        bracket = brackets.free_energy(seeds, name, trial, values, annealers, steps)
        result |= brackets.columns(name, bracket)
    return result


def zero_risk(seeds: Seeds, **settings: Any) -> Result:
    """The risk on the design of predicting zero. A bound above it says nothing."""
    trial = Trial.from_settings(settings)
    points, _, masses = brackets.design_measure(trial, seeds)
    return {"zero_risk": rounded(masses @ trial.truth(seeds)(points) ** 2)}


def narrow_scale(n: float, beta: float, width: int, ceiling: float) -> float:
    r"""The $\rho_2$ at and below which the estimator 0 satisfies (2), with $C_{PB} = 2$."""
    return math.sqrt(beta / (4 * n * width)) / ceiling


def counterexample(seeds: Seeds) -> Result:
    r"""The estimator 0 for $f_P = 1/2$, with $r = 1$, one uniform covariate and $c_1B_\varphi = 1$.

    Given the hidden layer, $\langle f_P, f_w \rangle$ is centred normal with a bounded variance,
    which puts a floor under the infimum in (2).
    """
    n, beta, width, risk = 4e6, GAUSSIAN_RATIO, 100, 0.5**2
    sigma = replace(get_activation("maiorov"), bound=2.5)  # The bound that Lemma 4 states.
    prior = Prior(1.0, narrow_scale(n, beta, width, sigma.bound))
    setup = bounds.Setup(sigma, bounds.Measure.uniform(1), width, prior, n, beta)
    return {
        "zero_risk": risk,
        "floor": risk * (1 - 2 * n / beta * prior.rho2**2 * width * sigma.bound**2),
        "equation_11_printed": printed.equation_11(setup, 1.0, 1.0, c_pb=2.0),
        "theorem_6_printed": printed.theorem_6(setup, 1.0, 1.0, c_pb=2.0),
    }


SIDES = Task(
    "oracle-bounds",
    1,
    right_sides,
    {"equation_2_upper": "equation_2_upper_error", "corollary": 1e-5, "theorem_2": 0.2},
)
ERRATUM = Task("oracle-erratum", 1, counterexample, {"theorem_6_printed": 1e-9, "floor": 1e-9})
ZERO = Task("oracle-zero", 1, zero_risk, {"zero_risk": 1e-5})
