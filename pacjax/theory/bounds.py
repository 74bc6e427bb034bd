r"""The paper's bounds on the remainder and on the risk, with their constants, in repaired form.

Case "i" is for a bounded activation and case "ii" for one that vanishes at zero. By default a
function takes case "i" where it applies. $D_0$ counts the constant coordinate here. Case "ii" has
two repairs: $A'_3$ gains a factor $D_1$, and $\bar M_2^2$ is the spectral norm $S$, not its square.
The forms as printed are in `pacjax.theory.printed`.

The argument `w` is the $\bar w$ of the formulas, and must be finite. A bound refuses weights that
do not have the shapes of its `Setup`, and an activation that fails `check_case`.
"""

import math
import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacjax.arrays import check_array, check_masses
from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Prior, Weights, check_papers

_ROUNDING = 1e-9  # Weights projected onto a ball may overshoot it by this share.


@dataclass(frozen=True)
class Measure:
    r"""What the bounds need to know of a finite measure $\mu$ on the network's inputs.

    Every field must be positive.

    Attributes:
        inputs: $D_0$, with the constant coordinate.
        mass: $\mu(X)$.
        mean_square: $M_2^2 = \int \|x\|^2 \mu(dx)/D_0$.
        spectral: $S$, the spectral norm of $\int x x^\top \mu(dx)$.
    """

    inputs: int
    mass: float
    mean_square: float
    spectral: float

    def __post_init__(self) -> None:
        check_count("inputs", self.inputs)
        for name in ("mass", "mean_square", "spectral"):
            check_positive(name, getattr(self, name))

    @classmethod
    def on_points(cls, inputs: ArrayLike, masses: ArrayLike | None = None) -> "Measure":
        r"""The moments of the discrete measure $\mu = \sum_{i \le m} \mu_i \delta_{x_i}$.

        Each row of `inputs` is an atom $x_i$, constant coordinate included. The `masses` $\mu_i$
        are $1/m$ by default, and are not normalised. Some mass must lie away from the origin.
        """
        x = check_array("inputs", inputs, ("points", "D0"))
        m = len(x)
        mu = np.full(m, 1 / m) if masses is None else check_masses("masses", masses, m)
        return cls._from_moments(float(mu.sum()), (x.T * mu) @ x)

    @classmethod
    def uniform(cls, dim: int, low: float = 0.0, high: float = 1.0) -> "Measure":
        """The moments of $(1, x)$, for `dim` independent covariates uniform on [low, high]."""
        variance = check_positive("high - low", high - low) ** 2 / 12
        mean = np.array([1.0] + [(low + high) / 2] * check_count("dim", dim))
        return cls._from_moments(1.0, np.outer(mean, mean) + np.diag([0.0] + [variance] * dim))

    @classmethod
    def _from_moments(cls, mass: float, second: np.ndarray) -> "Measure":
        largest = float(np.linalg.eigvalsh(second)[-1])
        return cls(len(second), mass, float(np.trace(second)) / len(second), largest)


@dataclass(frozen=True)
class Setup:
    r"""A network, $\mu$, a prior, a sample size and a temperature. Only $n/\beta$ matters.

    `width` is $D_1$, `outputs` is $D_2$, and `measure` is $\mu$, which also gives $D_0$. The sample
    size `n` need not be whole.
    """

    activation: str | Activation
    measure: Measure
    width: int
    prior: Prior
    n: float
    beta: float
    outputs: int = 1

    def __post_init__(self) -> None:
        check_papers(self.prior)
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
        r"""$\|w_1\|_F^2$ and $\|w_2\|_F^2$. The shapes must be $(D_0, D_1)$ and $(D_1, D_2)$."""
        shapes = (self.measure.inputs, self.width), (self.width, self.outputs)
        if (given := tuple(map(np.shape, w))) != shapes:
            raise UsageError(f"The weights have shapes {given}. This network needs {shapes}.")
        return squared_norms(w)


def squared_norms(w: Weights) -> tuple[float, float]:
    """The squared Frobenius norms of the hidden and the output layer, which may have any shapes."""
    hidden, output = (float(np.sum(np.asarray(layer, dtype=float) ** 2)) for layer in w)
    if not math.isfinite(hidden + output):
        raise UsageError("The weights contain NaN or infinity. Pass finite weights.")
    return hidden, output


def check_case(activation: str | Activation, case: str | None = None) -> str:
    r"""Choose the case of Proposition 1, and check the activation against its hypotheses.

    The result is "i" or "ii", and None takes "i" if the activation is bounded. Both cases need a
    1-Lipschitz $\sigma$. Case i also needs it bounded, and case ii needs $\sigma(0) = 0$.
    """
    sigma = get_activation(activation)
    if case not in (None, "i", "ii"):
        raise unknown_name("case", case, ("i", "ii"))
    if not sigma.lipschitz <= 1:
        raise UsageError(
            f"The bounds assume a 1-Lipschitz activation, but {sigma.name} has the constant "
            f"{sigma.lipschitz:g}. Rescale it, and give it as an Activation with its constants."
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
    r"""$KL(p \| \pi)$ for the Gaussian $p$ of equation (14).

    $$\frac12 \sum_\ell (\|\bar w_\ell\|_F^2/\rho_\ell^2 + d_\ell (u_\ell - 1 - \log u_\ell))$$

    Here $d_\ell = D_{\ell-1} D_\ell$ and $u_\ell = \tau_\ell^2/\rho_\ell^2$. The centre $\bar w$ of
    $p$ is `w`, and `tau1` and `tau2` are the standard deviations of the hidden and the output
    weights under $p$. The result is in nats.
    """
    taus = check_positive("tau1", tau1), check_positive("tau2", tau2)
    rhos, total = (prior.rho1, prior.rho2), 0.0
    for layer, norm, tau, rho in zip(w, squared_norms(w), taus, rhos, strict=True):
        log_ratio = 2 * math.log(tau / rho)
        total += norm / rho**2 + np.size(layer) * (math.expm1(log_ratio) - log_ratio)
    return total / 2


def remark_14(setup: Setup, w: Weights, case: str | None = None) -> tuple[float, float]:
    r"""The standard deviations of the Gaussian (14) that the proof of Proposition 1 chooses.

    In case i, $\tau_\ell^2 = \rho_\ell^2/(1 + c_\ell n \rho_\ell^2)$, with
    $c_1 = 2 M_2^2 \|\bar w_2\|_F^2/\beta$ and $c_2 = 2 \mu(X) M_\sigma^2/\beta$. In case ii the
    constants differ, and $c_1$ varies with $n$. The result is $(\tau_1, \tau_2)$, for the centre
    $\bar w$ given as `w`.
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
    r"""An upper bound on the remainder $\mathrm{Rem}_n(\bar w)$ of equation (5).

    With $N = \sum_\ell \|\bar w_\ell\|_F^2/\rho_\ell^2$ and $A_1 = D_0 D_1 M_2^2 \|\bar w_2\|_F^2$,
    case i is

    $$\frac{\beta}{2n}(N + d\log(1 + 2x)), \quad x = n(A_1\rho_1^2 + A_2\rho_2^2)/(d\beta),$$

    where $A_2 = D_1 D_2 \mu(X) M_\sigma^2$. Case ii has $2d\log(1 + x)$, with
    $A'_2 = S D_2 \|\bar w_1\|_F^2$ for $A_2$, and a further term $A'_3\rho_1^2\rho_2^2$ in $x$,
    where $A'_3 = M_2^2 D_0 D_1 D_2$. The bound is in the units of a squared distance.

    In case i, `sharper` gives the first line of (18). In case ii, it gives a model-derived bound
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
    r"""A bound on $\mathrm{Rem}_n(\bar w)$ for every $\bar w$ in the balls of `Setup.radii`.

    $$\frac{\beta d}{n}\log\left(3 + \frac{nE}{d\beta}\right)$$

    In case i, $E = 3B_2^2(B_1^2 M_2^2 + \mu(X) M_\sigma^2)$. In case ii,
    $E = 3B_1^2 B_2^2(M_2^2 + S/D_1)$. The bound is in the units of a squared distance.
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
    for layer, norm, radius in zip((1, 2), setup.squared_norms(w), setup.radii, strict=True):
        if math.sqrt(norm) > radius * (1 + _ROUNDING):
            raise UsageError(
                f"Theorem 2 assumes ‖w{layer}‖ ≤ B{layer} = {radius:g}, but the norm is "
                f"{math.sqrt(norm):g}. Raise rho{layer}, or use an approximant inside the balls."
            )


def theorem_2(setup: Setup, w: Weights, distance: float, case: str | None = None) -> float:
    r"""The square of the right side of (6), at one approximant.

    $$(\|f_{\bar w} - f_P\| + \sqrt R)^2$$

    Here $R$ is the bound of `corollary_15`. The approximant `w` must lie inside the balls of
    `Setup.radii`, and `distance` is $\|f_{\bar w} - f_P\|_{L_2(\mu)}$, not its square. The result
    bounds the risk divided by $C_{PB}$.
    """
    _check_approximant(setup, w, distance)
    return (distance + math.sqrt(corollary_15(setup, case))) ** 2


def equation_11(setup: Setup, w: Weights, distance: float, case: str | None = None) -> float:
    r"""The right side of (11), with a known approximant in place of Theorem 3's unknown constant.

    $$2\|f_{\bar w} - f_P\|^2 + \frac{2\beta d}{n}\log\left(3 + \frac{nE}{d\beta}\right)$$

    The estimation term keeps $2\beta d/n$: the printed $4\beta D_1 D_0/n$ is too small for one
    covariate. The arguments are those of `theorem_2`, and this too bounds the risk divided by
    $C_{PB}$.
    """
    _check_approximant(setup, w, distance)
    return 2 * distance**2 + 2 * corollary_15(setup, case)
