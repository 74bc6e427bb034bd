"""The cells of `temperature` that need no sampling: both sides of (2) on finite dictionaries."""

import numpy as np

from pacjax.estimators.dictionary import Dictionary
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.theory.temperatures import fixed_design_temperature

# Two functions on one point, with f_P = 0, on which the Gaussian threshold fails for another law.
PAIRS = {
    "rademacher": Dictionary([[-10.0], [11.0]]),
    "laplace": Dictionary([[0.0], [8.0]], [1 - 1e-6, 1e-6]),
}


def design_sizes(law: str, share: float) -> tuple[int, ...]:
    """A continuous law needs many nodes at each point, and more as β falls."""
    if law == "rademacher":
        return 1, 3, 6
    return (1, 2) if share >= 1 else (1,)


def _draw(rng: np.random.Generator, points: int) -> Dictionary:
    """Half of the dictionaries hold f_P = 0 itself, and priors are often lopsided."""
    size = rng.choice([2, 2, 3, 4])
    values = 10 ** rng.uniform(-0.5, 0.8) * rng.uniform(-1, 1, (size, points))
    values[0] *= rng.integers(2)
    return Dictionary(values, 10 ** -rng.uniform(0, rng.choice([1, 2, 6]), size))


def random_dictionaries(
    seeds: Seeds, law: str, share: float, points: int, dictionaries: int
) -> Result:
    """The largest ratio of risk to right side, at this share of each dictionary's threshold."""
    rng, truth, ratios = seeds.shared("dictionaries", points), np.zeros(points), []
    for _ in range(dictionaries):
        dictionary = _draw(rng, points)
        beta = share * fixed_design_temperature(law, 1.0, dictionary.diameter)
        ratios.append(dictionary.risk(truth, beta, law) / dictionary.right_side(truth, beta))
    return {"largest": max(ratios)}


def pair(seeds: Seeds, law: str) -> Result:
    """At the threshold for Gaussian noise."""
    own, beta = PAIRS[law], fixed_design_temperature("gaussian", 1.0)
    return {"pair_risk": own.risk([0.0], beta, law), "pair_bound": own.right_side([0.0], beta)}


RANDOM = Task("temperature-dictionaries", 1, random_dictionaries, {"largest": 1e-6})
PAIR = Task("temperature-pair", 1, pair, {"pair_risk": 1e-9, "pair_bound": 1e-9})
