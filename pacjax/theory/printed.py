r"""Bounds exactly as the paper prints them, where that form is FALSE. They serve the errata only.

The paper defines $\bar M_2$ as the spectral norm $S$ and then squares it, where $S$ is needed:
"literal" means with $S^2$. For bounds that hold, see `pacjax.theory.bounds` and `lemmas`.
Arguments of the same name mean the same there as here.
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
    """Case ii of Proposition 1, whose $A'_3 = M_2^2 D_0 D_2$ lacks a factor $D_1$.

    `literal` puts $S^2$ in $A'_2$. Without it, the missing factor is the only fault.
    """
    bounds.check_case(setup.activation, "ii")
    mu = _literal(setup.measure) if literal else setup.measure
    (hidden, output), d = setup.squared_norms(w), setup.size
    v1, v2 = setup.prior.rho1**2, setup.prior.rho2**2
    a1 = mu.inputs * setup.width * mu.mean_square * output
    a2, a3 = mu.spectral * hidden * setup.outputs, mu.mean_square * mu.inputs * setup.outputs
    x = setup.n * (a1 * v1 + a2 * v2 + a3 * v1 * v2) / (d * setup.beta)
    return setup.beta / (2 * setup.n) * (hidden / v1 + output / v2 + 2 * d * math.log1p(x))


def corollary_15_ii(setup: Setup) -> float:
    """Case ii of Corollary 15, read literally: $E = 3B_1^2 B_2^2(M_2^2 + S^2/D_1)$."""
    return bounds.corollary_15(replace(setup, measure=_literal(setup.measure)), "ii")


def display_after_lemma_10(measure: Measure, w: Weights, tau1: float) -> float:
    r"""$E G_2 \le D_1 M_2^2 \|\bar w_2\|_F^2 \tau_1^2$, which lacks the factor $D_0$."""
    return len(w.output) * measure.mean_square * bounds.squared_norms(w)[1] * tau1**2


def lemma_12(
    activation: str | Activation, measure: Measure, w: Weights, tau1: float, tau2: float
) -> float:
    r"""Lemma 12, read literally.

    $$E G_1 \le (M_2^2 D_0 D_1 \tau_1^2 + S^2 \|\bar w_1\|_F^2) D_2 \tau_2^2$$
    """
    return lemmas.lemma_12(activation, _literal(measure), w, tau1, tau2)


def lemma_13(
    activation: str | Activation, measure: Measure, w: Weights, tau1: float, tau2: float
) -> float:
    r"""The bound (16) on $E (G_1 + G_2)$, read literally and without assuming $\sigma(0) = 0$."""
    unchecked = replace(get_activation(activation), vanishes_at_zero=True)
    return lemmas.lemma_13(unchecked, _literal(measure), w, tau1, tau2, "ii")


def _logarithm(setup: Setup) -> float:
    r"""$\log(3 + nE/(d\beta))$."""
    return bounds.corollary_15(setup, "i") * setup.n / (setup.beta * setup.size)


def equation_11(setup: Setup, smoothness: float, constant: float, c_pb: float) -> float:
    r"""The bound (11) on the risk, which the paper states for any prior.

    $$C_{PB} (2 c_1^2 B_\varphi^2 D_1^{-2r/D_0} \log^2 D_1 + 4\beta D_1 D_0 \Lambda/n)$$

    Here $\Lambda = \log(3 + nE/(d\beta))$, and the $D_0$ shown leaves out the constant coordinate.
    $r$ is `smoothness`, and `constant` is the value to take for Theorem 3's $c_1 B_\varphi$. The
    activation must meet case i.
    """
    dim, width = setup.measure.inputs - 1, setup.width
    approximation = 2 * (constant * math.log(width)) ** 2 / width ** (2 * smoothness / dim)
    return c_pb * (approximation + 4 * setup.beta * width * dim / setup.n * _logarithm(setup))


def theorem_6(setup: Setup, smoothness: float, constant: float, c_pb: float) -> float:
    r"""The bound (13) on the risk, which the paper states for any prior.

    $$2 C_{PB} (c_1^2 B_\varphi^2 \log^2(n/\beta) + 2\Lambda) (\beta D_0/n)^{2r/(2r + D_0)}$$

    The arguments, $\Lambda$ and $D_0$ are as in `equation_11`, and there must be at least one
    covariate. The width in `setup` enters through $\Lambda$ alone.
    """
    dim = setup.measure.inputs - 1
    g = 2 * c_pb * ((constant * math.log(setup.n / setup.beta)) ** 2 + 2 * _logarithm(setup))
    return float(g * (setup.beta * dim / setup.n) ** sobolev_exponent(smoothness, dim))
