r"""Bounds exactly as the paper prints them, where that form is FALSE. They serve the errata only.

The paper defines $\bar M_2$ as the spectral norm $S$ and then squares it, where $S$ is needed:
"literal" means with $S^2$. For bounds that hold, see `pacjax.theory.bounds` and `lemmas`.
"""

import math
from dataclasses import replace

from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Weights
from pacjax.theory import bounds, lemmas
from pacjax.theory.bounds import Measure, Setup
from pacjax.theory.rates import sobolev_exponent


def _literal(measure: Measure) -> Measure:
    return replace(measure, spectral=measure.spectral**2)


def proposition_1_ii(setup: Setup, w: Weights, literal: bool = True) -> float:
    """$A'_3$ lacks a factor $D_1$. Without `literal`, that is the only fault."""
    bounds.check_case(setup.activation, "ii")
    mu = _literal(setup.measure) if literal else setup.measure
    (hidden, output), d = setup.squared_norms(w), setup.size
    v1, v2 = setup.prior.rho1**2, setup.prior.rho2**2
    a1 = mu.inputs * setup.width * mu.mean_square * output
    a2, a3 = mu.spectral * hidden * setup.outputs, mu.mean_square * mu.inputs * setup.outputs
    x = setup.n * (a1 * v1 + a2 * v2 + a3 * v1 * v2) / (d * setup.beta)
    return setup.beta / (2 * setup.n) * (hidden / v1 + output / v2 + 2 * d * math.log1p(x))


def corollary_15_ii(setup: Setup) -> float:
    """Read literally."""
    return bounds.corollary_15(replace(setup, measure=_literal(setup.measure)), "ii")


def display_after_lemma_10(measure: Measure, w: Weights, tau1: float) -> float:
    """It lacks the factor $D_0$."""
    return len(w.output) * measure.mean_square * bounds.squared_norms(w)[1] * tau1**2


def lemma_12(
    activation: str | Activation, measure: Measure, w: Weights, tau1: float, tau2: float
) -> float:
    """Read literally."""
    return lemmas.lemma_12(activation, _literal(measure), w, tau1, tau2)


def lemma_13(
    activation: str | Activation, measure: Measure, w: Weights, tau1: float, tau2: float
) -> float:
    r"""Equation (16), read literally and without the hypothesis $\sigma(0) = 0$."""
    unchecked = replace(get_activation(activation), vanishes_at_zero=True)
    return lemmas.lemma_13(unchecked, _literal(measure), w, tau1, tau2, "ii")


def _logarithm(setup: Setup) -> float:
    r"""$\log(3 + nE/(d\beta))$."""
    return bounds.corollary_15(setup, "i") * setup.n / (setup.beta * setup.size)


def equation_11(setup: Setup, smoothness: float, constant: float, c_pb: float) -> float:
    r"""Its bound on the risk, for any prior, if Theorem 3's $c_1 B_\varphi$ is `constant`."""
    dim, width = setup.measure.inputs - 1, setup.width
    approximation = 2 * (constant * math.log(width)) ** 2 / width ** (2 * smoothness / dim)
    return c_pb * (approximation + 4 * setup.beta * width * dim / setup.n * _logarithm(setup))


def theorem_6(setup: Setup, smoothness: float, constant: float, c_pb: float) -> float:
    r"""The right side of (13), for any prior, if Theorem 3's $c_1 B_\varphi$ is `constant`."""
    dim = setup.measure.inputs - 1
    g = 2 * c_pb * ((constant * math.log(setup.n / setup.beta)) ** 2 + 2 * _logarithm(setup))
    return float(g * (setup.beta * dim / setup.n) ** sobolev_exponent(smoothness, dim))
