r"""The paper's bounds on the remainder and on the risk, with their constants, in repaired form.

Case "i" is for a bounded activation and case "ii" for one that vanishes at zero. By default a
function takes case "i" where it applies. $D_0$ counts the constant coordinate here. Case "ii" has
two repairs: $A'_3$ gains a factor $D_1$, and $\bar M_2^2$ is the spectral norm $S$, not its square.
The forms as printed are in `pacjax.theory.printed`.
"""

import math
import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacjax.arrays import check_array, check_masses
from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Prior, Weights

_ROUNDING = 1e-9  # Weights projected onto a ball may overshoot it by this share.


@dataclass(frozen=True)
class Measure:
    r"""What the bounds need to know of a finite measure $\mu$ on the network's inputs."""

    inputs: int  # D0
    mass: float
    mean_square: float  # M2², the integral of |x|² / D0.
    spectral: float  # S, the spectral norm of the integral of x xᵀ.

    def __post_init__(self) -> None:
        check_count("inputs", self.inputs)
        for name in ("mass", "mean_square", "spectral"):
            check_positive(name, getattr(self, name))

    @classmethod
    def on_points(cls, inputs: ArrayLike, masses: ArrayLike | None = None) -> "Measure":
        """Atoms at the rows of `inputs`, constant coordinate included; by default of mass 1/m."""
        x = check_array("inputs", inputs, ("points", "D0"))
        mu = (
            np.full(len(x), 1 / len(x))
            if masses is None
            else check_masses("masses", masses, len(x))
        )
        return cls._from_moments(float(mu.sum()), (x.T * mu) @ x)

    @classmethod
    def uniform(cls, dim: int, low: float = 0.0, high: float = 1.0) -> "Measure":
        """The law of (1, x), with each of `dim` covariates uniform from `low` to `high`."""
        variance = check_positive("high - low", high - low) ** 2 / 12
        mean = np.array([1.0] + [(low + high) / 2] * check_count("dim", dim))
        return cls._from_moments(1.0, np.outer(mean, mean) + np.diag([0.0] + [variance] * dim))

    @classmethod
    def _from_moments(cls, mass: float, second: np.ndarray) -> "Measure":
        largest = float(np.linalg.eigvalsh(second)[-1])
        return cls(len(second), mass, float(np.trace(second)) / len(second), largest)


@dataclass(frozen=True)
class Setup:
    r"""A network, $\mu$, a prior, a sample size and a temperature. Only $n/\beta$ matters."""

    activation: str | Activation
    measure: Measure
    width: int
    prior: Prior
    n: float
    beta: float
    outputs: int = 1

    def __post_init__(self) -> None:
        get_activation(self.activation)
        check_count("width", self.width)
        check_count("outputs", self.outputs)
        check_positive("n", self.n)
        check_positive("beta", self.beta)

    @property
    def layer_sizes(self) -> tuple[int, int]:
        """$D_0 D_1$ and $D_1 D_2$."""
        return self.measure.inputs * self.width, self.width * self.outputs

    @property
    def size(self) -> int:
        """$d$, the number of weights."""
        return sum(self.layer_sizes)

    @property
    def radii(self) -> tuple[float, float]:
        r"""$B_\ell = \rho_\ell \sqrt{2 D_{\ell-1} D_\ell}$: the balls of Theorem 2."""
        first, second = self.layer_sizes
        return self.prior.rho1 * math.sqrt(2 * first), self.prior.rho2 * math.sqrt(2 * second)

    def squared_norms(self, w: Weights) -> tuple[float, float]:
        """Of the two layers, which must have this network's shapes."""
        shapes = (self.measure.inputs, self.width), (self.width, self.outputs)
        if (given := tuple(map(np.shape, w))) != shapes:
            raise UsageError(f"The weights have shapes {given}. This network needs {shapes}.")
        return squared_norms(w)


def squared_norms(w: Weights) -> tuple[float, float]:
    """The squared Frobenius norms of the hidden and the output layer."""
    hidden, output = (float(np.sum(np.asarray(layer, dtype=float) ** 2)) for layer in w)
    if not math.isfinite(hidden + output):
        raise UsageError("The weights contain NaN or infinity. Pass finite weights.")
    return hidden, output


def check_case(activation: str | Activation, case: str | None = None) -> str:
    """The case of Proposition 1 to use. Refuses an activation that is outside its hypotheses."""
    sigma = get_activation(activation)
    if case not in (None, "i", "ii"):
        raise unknown_name("case", case, ("i", "ii"))
    if not sigma.lipschitz <= 1:
        raise UsageError(
            f"The bounds assume a 1-Lipschitz activation, but {sigma.name} has the constant "
            f"{sigma.lipschitz:g}. Rescale it."
        )
    case = case or ("i" if math.isfinite(sigma.bound) else "ii")
    if case == "i" and not math.isfinite(sigma.bound):
        raise UsageError(
            f"Case i assumes a bounded activation, but {sigma.name} is unbounded. Use case ii."
        )
    if case == "ii" and not sigma.vanishes_at_zero:
        raise UsageError(
            f"Case ii assumes σ(0) = 0, which fails for {sigma.name}. Use case i if it is bounded."
        )
    return case


def _prior_cost(setup: Setup, w: Weights) -> float:
    hidden, output = setup.squared_norms(w)
    return hidden / setup.prior.rho1**2 + output / setup.prior.rho2**2


def _loads(setup: Setup, w: Weights, case: str) -> tuple[float, float, float]:
    r"""$2n/\beta$ times $A_1\rho_1^2$, $A_2\rho_2^2$ and $A_3\rho_1^2\rho_2^2$; primed for ii."""
    hidden, output = setup.squared_norms(w)
    mu, (first, second) = setup.measure, setup.layer_sizes
    a1 = first * mu.mean_square * output
    if case == "i":
        a2, a3 = second * mu.mass * get_activation(setup.activation).bound ** 2, 0.0
    else:
        a2, a3 = mu.spectral * hidden * setup.outputs, mu.mean_square * first * setup.outputs
    rate, v1, v2 = 2 * setup.n / setup.beta, setup.prior.rho1**2, setup.prior.rho2**2
    return rate * a1 * v1, rate * a2 * v2, rate * a3 * v1 * v2


def gaussian_kl(prior: Prior, w: Weights, tau1: float, tau2: float) -> float:
    r"""$KL(p \| \pi)$ for the Gaussian $p$ of equation (14): centre `w`, deviations $\tau_\ell$."""
    taus = check_positive("tau1", tau1), check_positive("tau2", tau2)
    total = 0.0
    for layer, norm, tau, rho in zip(
        w, squared_norms(w), taus, (prior.rho1, prior.rho2), strict=True
    ):
        log_ratio = 2 * math.log(tau / rho)
        total += norm / rho**2 + np.size(layer) * (math.expm1(log_ratio) - log_ratio)
    return total / 2


def remark_14(setup: Setup, w: Weights, case: str | None = None) -> tuple[float, float]:
    r"""The deviations $\tau_1, \tau_2$ that the proof of Proposition 1 chooses.

    In case i, $\tau_\ell^2 = \rho_\ell^2/(1 + c_\ell n \rho_\ell^2)$. In case ii, $c_1$ varies
    with $n$.
    """
    case = check_case(setup.activation, case)
    first, second = setup.layer_sizes if case == "i" else (setup.size, setup.size)
    one, two, three = _loads(setup, w, case)
    c2 = 1 + two / second
    c1 = 1 + (one + three / c2) / first
    return setup.prior.rho1 / math.sqrt(c1), setup.prior.rho2 / math.sqrt(c2)


def proposition_1(
    setup: Setup, w: Weights, case: str | None = None, sharper: bool = False
) -> float:
    r"""An upper bound on $\mathrm{Rem}_n(w)$: $\frac{\beta}{2n}\{N + d\log(1 + 2x)\}$ in case i.

    Here $N = \sum_\ell \|w_\ell\|^2/\rho_\ell^2$ and $x = n(A_1\rho_1^2 + A_2\rho_2^2)/(d\beta)$.
    Case ii has $2d\log(1 + x)$, with $A'_2$ and a term $A'_3\rho_1^2\rho_2^2$ in $x$.

    `sharper` gives, in case i, the first line of (18). In case ii it gives a model-derived bound
    that is not in the paper, with $d\log(1 + 2x)$ as in case i.
    """
    case = check_case(setup.activation, case)
    loads, d = _loads(setup, w, case), setup.size
    if case == "i" and sharper:
        pairs = zip(loads[:2], setup.layer_sizes, strict=True)
        volume = sum(size * math.log1p(load / size) for load, size in pairs)
    else:
        count = d if case == "i" or sharper else 2 * d
        volume = count * math.log1p(sum(loads) / count)
    return setup.beta / (2 * setup.n) * (_prior_cost(setup, w) + volume)


def corollary_15(setup: Setup, case: str | None = None) -> float:
    r"""$\frac{\beta d}{n}\log(3 + \frac{nE}{d\beta})$, which bounds $\mathrm{Rem}_n$ on the balls.

    In case i, $E = 3B_2^2(B_1^2 M_2^2 + \mu(X) M_\sigma^2)$.
    In case ii, $E = 3B_1^2 B_2^2(M_2^2 + S/D_1)$.
    """
    mu, (b1, b2) = setup.measure, setup.radii
    if check_case(setup.activation, case) == "i":
        ceiling = get_activation(setup.activation).bound
        e = 3 * b2**2 * (b1**2 * mu.mean_square + mu.mass * ceiling**2)
    else:
        e = 3 * b1**2 * b2**2 * (mu.mean_square + mu.spectral / setup.width)
    unit = setup.beta * setup.size / setup.n
    return unit * math.log(3 + e / unit)


def _check_approximant(setup: Setup, w: Weights, distance: float) -> None:
    if not (isinstance(distance, numbers.Real) and 0 <= distance < math.inf):
        raise UsageError(f"distance must be finite and not negative, but is {distance!r}.")
    for layer, (norm, radius) in enumerate(
        zip(setup.squared_norms(w), setup.radii, strict=True), 1
    ):
        if math.sqrt(norm) > radius * (1 + _ROUNDING):
            raise UsageError(
                f"Theorem 2 assumes ‖w{layer}‖ ≤ B{layer} = {radius:g}, but the norm is "
                f"{math.sqrt(norm):g}. Raise rho{layer}, or use an approximant inside the balls."
            )


def theorem_2(setup: Setup, w: Weights, distance: float, case: str | None = None) -> float:
    r"""The square of the right side of (6): a bound on the risk divided by $C_{PB}$.

    `w` must lie inside the balls, and `distance` is $\|f_w - f_P\|_{L_2(\mu)}$, not its square.
    """
    _check_approximant(setup, w, distance)
    return (distance + math.sqrt(corollary_15(setup, case))) ** 2


def equation_11(setup: Setup, w: Weights, distance: float, case: str | None = None) -> float:
    r"""The right side of (11), with a known approximant in place of Theorem 3's unknown constant.

    The arguments are those of `theorem_2`. The estimation term keeps $2\beta d/n$: the printed
    $4\beta D_1 D_0/n$ is too small for one covariate.
    """
    _check_approximant(setup, w, distance)
    return 2 * distance**2 + 2 * corollary_15(setup, case)
