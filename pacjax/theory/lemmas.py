r"""The right sides of Lemmas 10 to 13, in repaired form.

Each bounds a mean under the Gaussian $p$ of equation (14), centred on `w` with deviations `tau1`
and `tau2`. With $\bar w$ = `w`, $G_1 = \|f_w - f_{w_1, \bar w_2}\|^2$ is the part that the output
layer adds and $G_2 = \|f_{w_1, \bar w_2} - f_{\bar w}\|^2$ the part from the hidden layer.
The layers of `w` have the shapes $(D_0, D_1)$ and $(D_1, D_2)$, and `measure` is $\mu$.
"""

import numpy as np

from pacjax.errors import UsageError, check_positive
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Weights
from pacjax.theory.bounds import Measure, check_case, squared_norms


def _checked(measure: Measure, w: Weights, **taus: float) -> tuple[float, float]:
    """The squared norms of the layers."""
    hidden, output = map(np.shape, w)
    if len(output) != 2 or hidden != (measure.inputs, output[0]):
        raise UsageError(
            f"The weights have shapes {hidden} and {output}. "
            f"Give them the shapes ({measure.inputs}, width) and (width, outputs)."
        )
    for name, tau in taus.items():
        check_positive(name, tau)
    return squared_norms(w)


def lemma_10(
    activation: str | Activation, measure: Measure, w: Weights, tau1: float, sharper: bool = False
) -> float:
    r"""$E G_2 \le D_0 D_1 M_2^2 \|\bar w_2\|_F^2 \tau_1^2$, for a 1-Lipschitz activation.

    `sharper` gives the lemma's middle term, with $\|\bar w_2\|_{1,2}^2$ for $D_1 \|\bar w_2\|_F^2$.
    """
    sigma = get_activation(activation)
    if not sigma.lipschitz <= 1:
        raise UsageError(
            f"Lemma 10 assumes a 1-Lipschitz activation, but {sigma.name} has the constant "
            f"{sigma.lipschitz:g}. Rescale it, and give it as an Activation with its constants."
        )
    norm = _checked(measure, w, tau1=tau1)[1] * len(w.output)
    if sharper:
        norm = float(np.sum(np.abs(np.asarray(w.output)).sum(axis=0) ** 2))
    return measure.inputs * measure.mean_square * norm * tau1**2


def lemma_11(activation: str | Activation, measure: Measure, w: Weights, tau2: float) -> float:
    r"""$E G_1 \le M_\sigma^2 \mu(X) D_1 D_2 \tau_2^2$, for a bounded activation.

    Only the shapes of `w` matter.
    """
    sigma = get_activation(activation)
    if not np.isfinite(sigma.bound):
        raise UsageError(
            f"Lemma 11 assumes a bounded activation, but {sigma.name} is unbounded. Use Lemma 12."
        )
    _checked(measure, w, tau2=tau2)
    return (sigma.bound * tau2) ** 2 * measure.mass * np.size(w.output)


def lemma_12(
    activation: str | Activation, measure: Measure, w: Weights, tau1: float, tau2: float
) -> float:
    r"""$E G_1 \le (M_2^2 D_0 D_1 \tau_1^2 + S \|\bar w_1\|_F^2) D_2 \tau_2^2$, if $\sigma(0) = 0$.

    The activation must also be 1-Lipschitz.
    """
    check_case(activation, "ii")
    hidden = _checked(measure, w, tau1=tau1, tau2=tau2)[0]
    spread = measure.mean_square * np.size(w.hidden) * tau1**2
    return (spread + measure.spectral * hidden) * np.shape(w.output)[1] * tau2**2


def lemma_13(
    activation: str | Activation,
    measure: Measure,
    w: Weights,
    tau1: float,
    tau2: float,
    case: str | None = None,
) -> float:
    r"""A bound on $E \|f_w - f_{\bar w}\|^2 = E (G_1 + G_2)$.

    Case "i" is (17), the sum of `lemma_10` and `lemma_11`. Case "ii" is (16), the sum of `lemma_10`
    and `lemma_12`, and needs $\sigma(0) = 0$. By default the case is "i" if the activation is
    bounded.
    """
    if check_case(activation, case) == "i":
        output = lemma_11(activation, measure, w, tau2)
    else:
        output = lemma_12(activation, measure, w, tau1, tau2)
    return lemma_10(activation, measure, w, tau1) + output
