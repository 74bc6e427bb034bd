r"""Condition (9), which Theorem 3 puts on $\varphi(t) = \sigma(t+1) - \sigma(t)$.

Fourier transforms are the paper's, $F[f]\,(z) = (2\pi)^{-1/2} \int f(x) e^{izx} dx$, and are taken
by quadrature, so that they check a closed form and do not repeat it.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import eval_hermitenorm

from pacjax.errors import UsageError, check_count

Function = Callable[[np.ndarray], np.ndarray]

MAX_ORDER = 8
_STEP = 1 / 16
_X = _STEP * np.arange(-256, 257)
_TOP_FREQUENCY = 25.0  # Half the highest that the step resolves.
_LOG_STEP = 0.05


def gaussian_phi(x: np.ndarray) -> np.ndarray:
    r"""$\varphi(x) = e^{-x^2/2}/\sqrt2$, of Lemma 4."""
    return np.asarray(np.exp(-(x**2) / 2) / math.sqrt(2))


def gaussian_psi(x: np.ndarray, order: int = 1) -> np.ndarray:
    r"""A partner $\psi_k$ that satisfies (9) with `gaussian_phi`, for $z \ne 0$. Model-derived.

    $$\psi_k(x) = (-1)^k 2\sqrt2\, He_{2k}(x) e^{-x^2/2}/(k-1)!$$

    Its transform vanishes like $z^{2k}$, so it serves smoothness $r \le 2k$. $\psi_1$ is four times
    the paper's $\psi$. The index $k$ is `order`, from 1 to `MAX_ORDER`.
    """
    k = check_count("order", order, most=MAX_ORDER)
    return np.asarray(
        (-1) ** k * 4 / math.factorial(k - 1) * eval_hermitenorm(2 * k, x) * gaussian_phi(x)
    )


def fourier_transform(function: Function, z: np.ndarray) -> np.ndarray:
    r"""$F[f]\,(z)$, by the trapezoid rule on [-16, 16].

    It is exact to rounding for Gaussian decay in $x$ and $z$. `function` is applied to an array
    entry by entry. The frequencies `z` must lie within ±50, and the result is complex.
    """
    if not np.all(np.abs(z) <= 2 * _TOP_FREQUENCY):
        raise UsageError(f"z reaches {np.max(np.abs(z))}. Keep it within ±{2 * _TOP_FREQUENCY:g}.")
    waves = np.exp(1j * np.multiply.outer(z, _X))
    return np.asarray(_STEP / math.sqrt(2 * math.pi) * waves @ function(_X))


def admissibility_integral(phi: Function, psi: Function, z: float) -> float:
    r"""The left side of (9), which is 1 for an admissible pair.

    $$\int_0^\infty F[\varphi]\,(az) \overline{F[\psi]\,(az)}\, da/a$$

    The real part is returned, and only the sign of `z` matters. `phi` and `psi` are applied to an
    array entry by entry. A pair is refused if the integrand or $\varphi\psi$ exceeds 1e-12 where
    the quadrature ends: then the pair cannot be resolved, or its integral diverges.
    """
    if not math.isfinite(z):
        raise UsageError(f"z must be a finite number, but is {z}.")
    frequencies = np.sign(z) * _TOP_FREQUENCY * np.exp(-_LOG_STEP * np.arange(440))
    integrand = fourier_transform(phi, frequencies) * fourier_transform(psi, frequencies).conj()
    ends = max(abs(integrand[0]), abs(integrand[-1]), *np.abs(phi(_X) * psi(_X))[[0, -1]])
    if not ends <= 1e-12:
        raise UsageError(
            f"The integrand of (9) is still {ends:.3g} where the quadrature ends. Use smooth "
            "functions that vanish outside [-16, 16], one of them with integral zero."
        )
    return float(_LOG_STEP * integrand.sum().real)
