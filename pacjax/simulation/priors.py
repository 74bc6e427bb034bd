"""The prior of a trial, which the paper leaves open."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pacjax.model.network import Prior
from pacjax.model.priors import LAWS, GeneralPrior, shrunk
from pacjax.plugins.part import Part
from pacjax.simulation.data import Known, known_of
from pacjax.targets.classes import get_target
from pacjax.theory.rates import theorem_scales
from pacjax.theory.temperatures import GAUSSIAN_RATIO

# For ρ1 and ρ2, the coefficients of `rule_terms`. They are from `make pilot`.
RULE = [[-1.08, 1.06, -0.74, 0.01, -0.02], [1.49, -0.44, 0.1, 0.31, -0.47]]
RELU_RULE = [-0.04, 0.75, 0.17, 0.17, -1.84]  # For ρ2, those of `relu_terms`.
RELU_RHO1 = 1.5
_FEW_INPUTS = 6
_SUM_SIZES = {"gaussian": 1.0, "laplace": 1.0, "cauchy": 0.1, "sharp": 1.0}
_ADAPTIVE_SPREAD = 1.0
# What a cell holds of `Known`.
KNOWN = {
    "target": get_target(),
    "dim": 1,
    "smoothness": 1.0,
    "n": 1000,
    "width": 8,
    "noise": 1.0,
    "beta": GAUSSIAN_RATIO,
}


def first_rule(known: Known) -> tuple[float, float]:
    r"""$\rho_1 = c\,D_1^{1/dim}$ and $\rho_2 = scale/\sqrt{D_1}$, for inputs in $[-1, 1]$.

    Units grow steeper as there are more along each axis, and draws are as large as the class.
    """
    steepness = 0.25 if known.dim == 1 else 0.5
    return steepness * known.width ** (1 / known.dim), known.scale / math.sqrt(known.width)


def rule_units(known: Known) -> tuple[float, float]:
    r"""What the rule's factors multiply: 1, and the $\rho_2$ at which draws match the class."""
    return 1.0, known.scale / math.sqrt(known.width)


def rule_terms(known: Known) -> np.ndarray:
    r"""What the logarithms of the rule's factors are linear in.

    $k = (n\,scale^2/\sigma^2)^{1/(2r + dim)}$ is about the highest frequency resolved.
    """
    rows, order = max(1.0, known.n * (known.scale / known.noise) ** 2), known.smoothness
    log_k, log_r = math.log(rows) / (2 * order + known.dim), math.log(order)
    return np.array([1, log_k, log_r, math.log(known.dim), log_k * log_r])


def rule(known: Known) -> tuple[float, float]:
    r"""$\rho_1$ and $\rho_2$, for inputs in $[-1, 1]$."""
    rho1, rho2 = rule_units(known) * np.exp(np.array(RULE) @ rule_terms(known))
    return float(rho1), float(rho2)


def relu_terms(known: Known) -> np.ndarray:
    """The same for `relu_rule`, in the Sobolev order that has the class's exponent."""
    exponent = known.exponent or 1.0
    order = known.dim * exponent / (2 - 2 * exponent) if exponent < 1 else known.smoothness
    return rule_terms(replace(known, smoothness=order))


def relu_rule(known: Known) -> tuple[float, float]:
    r"""ReLU is homogeneous, so only $\rho_1 \rho_2$ matters, and $\rho_1$ is left fixed."""
    return RELU_RHO1, rule_units(known)[1] * math.exp(np.dot(RELU_RULE, relu_terms(known)))


def theorem(known: Known) -> tuple[float, float]:
    """The scales whose balls just hold the networks of `pacjax.simulation.covering`."""
    return theorem_scales(known.width, known.dim, known.radius)


def covering(known: Known) -> tuple[float, float]:
    """The first rule's units, with output weights sized for the unit ball: $B_2 = 1$."""
    return first_rule(known)[0], 1 / math.sqrt(2 * known.width)


def learned(known: Known, law: str = "gaussian") -> GeneralPrior:
    r"""$\rho_1$ and $\rho_2$ are learned, from a hyperprior whose medians are the first rule's.

    With many covariates, thousands of idle weights hold $\rho_1$ in place, so it is fixed.
    """
    if known.dim > _FEW_INPUTS:
        # The sum of a unit's weights then has the same size at any dim.
        factor = _SUM_SIZES[law] / known.dim ** (1 if law == "cauchy" else 0.5)
        return GeneralPrior(1.0, first_rule(known)[1], shrunk(LAWS[law], factor), ["rho2"])
    # A law that stretches the weights leaves the bias normal, so the two need scales apart.
    apart = ["bias"] if law in ("laplace", "cauchy") else []
    return GeneralPrior(*first_rule(known), law, ["rho1", "rho2", *apart])


def adaptive(known: Known) -> GeneralPrior:
    """`learned` without the class's size, which depends on r: the noise stands in for it."""
    return replace(learned(replace(known, scale=known.noise / 2)), spread=_ADAPTIVE_SPREAD)


laplace, cauchy, sharp = (partial(learned, law=law) for law in ("laplace", "cauchy", "sharp"))


class PriorRule(Part):
    """A function `(known)` that returns (rho1, rho2), or a `GeneralPrior`."""

    KIND = "prior"
    PROBE_SETTINGS: ClassVar = KNOWN

    def general(self, known: Known) -> GeneralPrior:
        lower = known.effective_dim or known.dim
        if lower < known.dim and not self.is_users:
            # As for so many inputs, with each unit's steepness shared out among all of them.
            own = self.general(replace(known, dim=lower))  # type: ignore[arg-type]
            return replace(own, rho1=own.rho1 * math.sqrt((lower + 1) / (known.dim + 1)))
        with self.guard():
            returned = self.function(known)
        if isinstance(returned, GeneralPrior):
            if "noise" in returned.learned:
                raise self.refusal(
                    "learns the noise, but a trial has a fixed β. Leave 'noise' out."
                )
            return returned
        rho1, rho2 = self.checked(returned, (2,)).tolist()
        if min(rho1, rho2) <= 0:
            raise self.refusal(f"gave ({rho1:g}, {rho2:g}). Return two positive scales.")
        return GeneralPrior(rho1, rho2)

    def scales(self, known: Known) -> Prior:
        """The same for a bound or an estimator that knows only the paper's prior."""
        prior = self.general(known)
        if not prior.is_papers:
            raise self.refusal(
                "is not normal with fixed scales, as the paper's bounds, mirror averaging and the "
                "estimators other than gibbs need. Use prior=rule with those."
            )
        return Prior(prior.rho1, prior.rho2)

    def survey(self, **situation: Any) -> np.ndarray:
        """The logarithms of the cell's own scales, and what else a `GeneralPrior` holds."""
        prior = self.general(known_of(**situation))
        values = np.log([prior.rho1, prior.rho2])
        if prior == GeneralPrior(prior.rho1, prior.rho2):
            return values
        law, normals = prior.unit_law, np.linspace(-4, 4, 33)
        with self.guard():
            weights = law.weights(np.tile(normals, (2 + law.spare_rows, 1)))  # type: ignore[arg-type]
            law.check()
        rest = prior.spread, *prior.owners(2), *np.arctan(self.checked(weights, (2, 33))).ravel()
        return np.append(values, rest)
