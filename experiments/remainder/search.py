"""A seeded search for the network, measure and prior on which a bound of `remainder` does worst."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Prior, Weights
from pacjax.simulation import brackets
from pacjax.sweep.cells import Result, Seeds, Task, rounded
from pacjax.theory import bounds, printed
from pacjax.theory.gaussians import Centre
from pacjax_experiments.remainder.exact import anneal, proof_gaussian

_INPUTS, _WIDTH, _POINTS = 3, 8, 8  # The largest shape, to which the annealer pads every case.
_KNOBS = 12
_RANDOM_SHARE = 0.3  # Of the trials. The rest perturb the best case so far.
_TRIAL_STEPS = 24


class Searched(NamedTuple):
    """A bound to search, the activations to try, and how far out the weights may lie."""

    bound: Callable[[bounds.Setup, Weights], float]
    activations: tuple[Activation, ...]
    reach: float = 3.0  # In units of the radii B1 and B2.


_BOUNDED = tuple(map(get_activation, ("tanh", "logistic", "maiorov", "maiorov-hat")))
_VANISHING = tuple(map(get_activation, ("relu", "identity", "tanh")))
_MISLABELLED = (replace(get_activation("logistic"), vanishes_at_zero=True),)

SEARCHED = {
    "proposition-i": Searched(partial(bounds.proposition_1, case="i"), _BOUNDED),
    "proposition-ii": Searched(partial(bounds.proposition_1, case="ii"), _VANISHING),
    "sharper-ii": Searched(partial(bounds.proposition_1, case="ii", sharper=True), _VANISHING),
    "corollary-i": Searched(lambda setup, _: bounds.corollary_15(setup, "i"), _BOUNDED, 1.0),
    "corollary-ii": Searched(lambda setup, _: bounds.corollary_15(setup, "ii"), _VANISHING, 1.0),
    "printed-ii": Searched(partial(printed.proposition_1_ii, literal=False), _VANISHING),
    "logistic-ii": Searched(partial(bounds.proposition_1, case="ii"), _MISLABELLED),
}


def _decode(genes: np.ndarray, searched: Searched, outputs: int) -> tuple[Centre, bounds.Setup]:
    """A case from numbers in [0, 1]: shapes and scales first, then the arrays' entries."""
    knobs = iter(genes[:_KNOBS])

    def count(most: int) -> int:
        return min(most, 1 + int(most * next(knobs)))

    def decades(low: float, high: float) -> float:
        return float(10 ** (low + (high - low) * next(knobs)))

    activation = searched.activations[count(len(searched.activations)) - 1]
    inputs, width, points = count(_INPUTS), count(_WIDTH), count(_POINTS)
    mass, rate, extent = decades(-2, 1), decades(-3, 4), decades(-1, 1)
    prior = Prior(decades(-1.5, 1.5), decades(-1.5, 0.5))
    table = 2 * genes[_KNOBS:].reshape(-1, max(_WIDTH, _POINTS)) - 1
    x = np.insert(extent * table[1:inputs, :points].T, 0, 1.0, axis=1)
    masses = np.exp(2 * next(knobs) * table[0, :points])
    masses *= mass / masses.sum()
    measure = bounds.Measure.on_points(x, masses)
    setup = bounds.Setup(activation, measure, width, prior, rate, 1.0, outputs)
    directions = table[_INPUTS : _INPUTS + inputs, :width], table[2 * _INPUTS :, :width].T
    hidden, output = (
        # Weights at or near zero, where the bounds can be attained, get a fair chance.
        searched.reach * max(0, 1.5 * next(knobs) - 0.5) ** 2 * radius * each / np.linalg.norm(each)
        for each, radius in zip(directions, setup.radii, strict=True)
    )
    return Centre(get_activation(activation.name), x, masses, hidden, output), setup


def search(
    seeds: Seeds, bound: str, outputs: int, restart: int, trials: int, annealers: int, steps: int
) -> Result:
    """Climb the ratio of truth to bound on one stream of noise; then measure it on another."""
    searched, rng = SEARCHED[bound], seeds.rng()
    length = _KNOBS + (2 * _INPUTS + outputs) * max(_WIDTH, _POINTS)
    chance = np.where(np.arange(length) < _KNOBS, 0.35, 0.15)
    best, ratios = np.zeros(length), [-np.inf]
    for trial in range(trials):
        if trial < _RANDOM_SHARE * trials:
            genes = rng.uniform(size=length)
        else:
            jump = rng.normal(0, 0.25, length) * (rng.uniform(size=length) < chance)
            genes = np.clip(best + jump, 0, 1)
        centre, setup = _decode(genes, searched, outputs)
        rough = anneal(seeds.rng("trials"), centre, setup, 8, _TRIAL_STEPS)
        # Less its gap and its error, or the climb would seek out the annealer's failures.
        doubt = abs(rough.upper - rough.lower) + math.hypot(rough.lower_error, rough.upper_error)
        ratio = (rough.lower - doubt) / searched.bound(setup, centre.weights)
        best = genes if ratio > max(ratios) else best
        ratios.append(ratio)
    centre, setup = _decode(best, searched, outputs)
    fresh = anneal(seeds.rng("fresh"), centre, setup, annealers, steps)
    shares = np.sqrt(setup.squared_norms(centre.weights)) / setup.radii
    found = {"n_over_beta": setup.n, "mass": setup.measure.mass, **vars(setup.prior)}
    found |= {"hidden_over_b1": shares[0], "output_over_b2": shares[1], "ratio_found": max(ratios)}
    found["ratio_gaussian"] = proof_gaussian(centre, setup) / searched.bound(setup, centre.weights)
    return {
        **brackets.columns("ratio", fresh.scaled(1 / searched.bound(setup, centre.weights))),
        "activation": centre.activation.name,
        "inputs": setup.measure.inputs,
        "width": setup.width,
        "points": len(centre.masses),
        **{name: rounded(value, 4) for name, value in found.items()},
        "ratios": rounded(ratios[1:], 3),
    }


SEARCH = Task("remainder-search", 1, search, {"ratio_upper": "ratio_upper_error"})
