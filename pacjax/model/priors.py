r"""Priors beyond the paper's: heavy tails, and scales that are learned.

Each is a map from standard normals to the weights. The samplers move the normals, so they need no
density, and a new law is a few lines.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erfc, ndtri
from jaxtyping import Array, Float, Int

from pacjax.errors import UsageError, check_positive, unknown_name
from pacjax.model.network import Prior

Entrywise = Callable[[Array], Array]
SCALES = ("rho1", "bias", "inputs", "rho2", "noise")


def _same(u: Array) -> Array:
    return u


@jax.tree_util.register_static
@dataclass(frozen=True)
class Law:
    r"""The law of one unit's hidden weights, in units of $\rho_1$, as a map from normals $u$.

    Attributes:
        name: What messages call it.
        stretch: An increasing JAX function that takes a normal to a weight, such as
            $Q(\Phi(u))$ for a quantile function $Q$. The bias stays normal.
        unstretch: Its inverse.
        factor: If given, one more normal goes through it and multiplies the whole unit.
        heavy: Whether single weights are often far larger than the rest. Over many covariates, the
            sampler then also moves them one at a time. It is ignored if there is a `factor`.
    """

    name: str
    stretch: Entrywise = _same
    unstretch: Entrywise = _same
    factor: Entrywise | None = None
    heavy: bool = False

    @property
    def spare_rows(self) -> int:
        """The normals that a unit has beyond one for each weight."""
        return int(self.factor is not None)

    def check(self) -> None:
        """Check that `unstretch` undoes `stretch`, in the caller's precision.

        A wrong inverse would bias learned scales.
        """
        u = jnp.linspace(-4, 4, 33)
        if not np.allclose(self.unstretch(self.stretch(u)), u, atol=1e-3):
            raise UsageError(
                f"In the law {self.name!r}, unstretch does not undo stretch. Give it the inverse."
            )

    def weights(self, u: Float[Array, "rows width"]) -> Float[Array, "inputs width"]:
        r"""Map the normals to $w_1/\rho_1$.

        Each column of `u` is a unit: the bias's normal, the other weights', and then the factor's.
        """
        own = u[: len(u) - self.spare_rows]
        if self.stretch is not _same:
            own = jnp.concatenate([own[:1], self.stretch(own[1:])])
        return own if self.factor is None else own * self.factor(u[-1])


def _symmetric(size_of_tail: Entrywise) -> Entrywise:
    """From the size that is exceeded with a given chance. Tails keep their digits this way."""
    return lambda u: jnp.sign(u) * size_of_tail(erfc(jnp.abs(u) / math.sqrt(2)))


def _normal(tail_of_size: Entrywise) -> Entrywise:
    return lambda w: -jnp.sign(w) * ndtri(tail_of_size(jnp.abs(w)) / 2)


LAWS = {
    law.name: law
    for law in (
        Law("gaussian"),
        Law("laplace", _symmetric(lambda tail: -jnp.log(tail)), _normal(lambda w: jnp.exp(-w))),
        Law(
            "cauchy",
            _symmetric(lambda tail: 1 / jnp.tan(math.pi / 2 * tail)),
            _normal(lambda w: 2 / math.pi * jnp.arctan(1 / w)),
            heavy=True,
        ),
        # tan(πΦ(u)/2), which is half-Cauchy.
        Law("sharp", factor=lambda u: 1 / jnp.tan(math.pi / 4 * erfc(u / math.sqrt(2)))),
    )
}
GAUSSIAN = LAWS["gaussian"]


def get_law(law: Law | str, noun: str = "law") -> Law:
    """Look a name up in `LAWS`, or pass a `Law` through. The error message calls it `noun`."""
    if not isinstance(law, Law) and str(law) not in LAWS:
        raise unknown_name(noun, law, LAWS)
    return law if isinstance(law, Law) else LAWS[law]


@functools.cache  # A law is compiled in, so equal ones must be the same object.
def shrunk(law: Law, factor: float) -> Law:
    """The same law, with every weight but the bias multiplied by this factor."""
    return replace(
        law,
        stretch=lambda u: factor * law.stretch(u),
        unstretch=lambda w: law.unstretch(w / factor),
    )


def log_factors(eta: Any, owners: Any, spread: Any) -> Any:
    r"""The logarithms $s\eta$ of the scales over their given values, and zero for a fixed scale.

    `eta` is a NumPy or JAX array with the normals along its last axis, and $s$ is `spread`. The
    result has one entry along that axis for each of `owners`, from `GeneralPrior.owners`.
    """
    numerics = jnp if isinstance(eta, jax.Array) else np
    return spread * numerics.pad(eta, [(0, 0)] * (eta.ndim - 1) + [(0, 1)])[..., owners]


@dataclass(frozen=True)
class GeneralPrior:
    r"""Hidden weights of any `Law`, normal output weights, and scales that may be learned.

    A learned scale is its given value times $e^{s\eta}$, where $\eta$ is standard normal a priori.
    Theorem 2 covers none of this. Inequality (2) still holds unless the noise is learned.

    Attributes:
        rho1: The scale $\rho_1$ of the hidden weights and biases, or its prior median.
        rho2: The standard deviation $\rho_2$ of the output weights, or its prior median.
        law: "gaussian", "laplace", "cauchy", "sharp", or a `Law`.
        learned: Any of "rho1" (one for all inputs), "bias" (a $\rho_1$ of its own for the biases),
            "inputs" (a $\rho_1$ for each covariate, and one for the biases), "rho2" and "noise".
            With "noise" the likelihood is normal with $\sigma^2 = \beta/2$, and the given $\beta$
            is its prior median.
        spread: $s$.
    """

    rho1: float
    rho2: float
    law: Law | str = GAUSSIAN
    learned: Sequence[str] = ()
    spread: float = 3.0

    def __post_init__(self) -> None:
        for name in ("rho1", "rho2", "spread"):
            check_positive(name, getattr(self, name))
        learned = [self.learned] if isinstance(self.learned, str) else list(self.learned)
        for name in learned:
            if name not in SCALES:
                raise unknown_name("scale", name, SCALES)
        object.__setattr__(self, "learned", tuple(name for name in SCALES if name in learned))
        object.__setattr__(self, "law", self.unit_law)

    @classmethod
    def of(cls, prior: "Prior | GeneralPrior") -> "GeneralPrior":
        """Take the paper's prior as a special case. A `GeneralPrior` is passed through."""
        return prior if isinstance(prior, GeneralPrior) else cls(prior.rho1, prior.rho2)

    @property
    def is_papers(self) -> bool:
        """Whether it is normal with fixed scales."""
        return self.law == GAUSSIAN and not self.learned

    @property
    def unit_law(self) -> Law:
        """`law` as an object."""
        return get_law(self.law)

    def fixing(self, rho1: float | None, rho2: float | None) -> Self:
        """A copy with these scales, which are then not learned. None leaves a scale as it is."""
        given = dict.fromkeys(SCALES[:3], rho1) | {"rho2": rho2}
        learned = [name for name in self.learned if not given.get(name)]
        return replace(self, rho1=rho1 or self.rho1, rho2=rho2 or self.rho2, learned=learned)

    def owners(self, dim: int) -> Int[np.ndarray, " scales"]:
        r"""Say which $\eta$ moves each scale.

        There is an index for the bias's $\rho_1$, each of the `dim` covariates', $\rho_2$ and the
        noise, in that order. The indices count from 0, and -1 marks a fixed scale.
        """
        shared, own = (0 if "rho1" in self.learned else -1), 1 + np.arange(dim + 3)
        apart = np.full(dim + 1, "inputs" in self.learned)
        apart[0] |= "bias" in self.learned
        rest = np.where([name in self.learned for name in SCALES[3:]], own[-2:], -1)
        labels = np.append(np.where(apart, own[:-2], shared), rest)
        return np.where(labels < 0, -1, np.searchsorted(np.unique(labels[labels >= 0]), labels))
