"""What each cell of `rademacher` measures."""

import itertools
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from pacjax.notes.ascent import network_complexity
from pacjax.notes.feedforward import FeedForward
from pacjax.notes.rademacher import Complexity, complexity, finite_complexity, linear_complexity
from pacjax.simulation.activations import ActivationPart
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax_experiments.rademacher.rules import RULES


def _points(seeds: Seeds, n: int, dim: int) -> np.ndarray:
    """Random corners of the cube, the same for every class that is measured on them."""
    return seeds.shared("points", n, dim).choice([-1.0, 1.0], (n, dim))


def _result(found: Complexity) -> Result:
    return {"complexity": found.value, "standard_error": found.standard_error, "signs": found.signs}


def _rule(seeds: Seeds, rule: str, broken: bool, n: int, classes: int) -> Result:
    """The left side over the right, for the worst of several random classes."""
    rng = seeds.rng()
    ratios = np.array([np.divide(*RULES[rule].sides(rng, n, broken)) for _ in range(classes)])
    excess = np.abs(ratios - 1) if RULES[rule].identity else ratios
    return {"ratio": ratios[np.argmax(excess)]}


def _hadamard(seeds: Seeds, n: int) -> Result:
    return _result(linear_complexity(hadamard(n)))


def _one_node(seeds: Seeds, weight_norm: float, bias: float) -> Result:
    """tanh(wx + v) at the one point x = 1. It is monotone in w and v, so corners are enough."""
    corners = itertools.product((-weight_norm, weight_norm), (-bias, bias))
    nodes = [FeedForward([([[w]], [v]), ([[1]], [0])], "tanh") for w, v in corners]
    return _result(finite_complexity([node([1.0]) for node in nodes]))


def _closed_form(
    seeds: Seeds, n: int, dim: int, draws: int | None = None, norm: int = 1, **limits: Any
) -> Result:
    x, rng = _points(seeds, n, dim), seeds.rng()
    if norm == 2:
        return _result(complexity(lambda s: np.linalg.norm(s @ x, axis=1), n, draws, rng))
    return _result(linear_complexity(x, draws=draws, rng=rng, **limits))


def _ascent(
    seeds: Seeds, n: int, dim: int, activation: ActivationPart, inflation: int = 1, **given: Any
) -> Result:
    """`given` holds the other arguments of `network_complexity`."""
    given |= {"weight_norm": inflation * given["weight_norm"], "activation": activation.function}
    return _result(network_complexity(seeds.rng(), _points(seeds, n, dim), **given))


RULE = Task("rule", 1, _rule, {"ratio": 1e-9})
HADAMARD = Task("hadamard", 1, _hadamard, {"complexity": 1e-12})
ONE_NODE = Task("one-node", 1, _one_node, {"complexity": 1e-12})
CLOSED_FORM = Task("closed-form", 1, _closed_form, {"complexity": 1e-9})
ASCENT = Task("ascent", 1, _ascent, {"complexity": 0.02})
