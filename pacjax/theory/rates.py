"""Exponents and width rules. `dim` is the number of covariates, without the constant."""

import math

from pacjax.errors import check_count, check_positive


def sobolev_exponent(smoothness: float, dim: int) -> float:
    """$2r/(2r + D_0)$: the minimax exponent, and that of Theorem 6."""
    check_positive("smoothness", smoothness)
    return 2 * smoothness / (2 * smoothness + check_count("dim", dim))


def balanced_width(n: float, beta: float, dim: int, exponent: float) -> float:
    r"""The width at which the estimation term $\beta D_0 D_1/n$ equals the rate."""
    return float((check_positive("n", n) / (check_positive("beta", beta) * dim)) ** (1 - exponent))


def sobolev_width(n: float, beta: float, smoothness: float, dim: int) -> float:
    r"""$(n/(\beta D_0))^{D_0/(2r + D_0)}$, equation (12), before rounding."""
    return balanced_width(n, beta, dim, sobolev_exponent(smoothness, dim))


def round_width(width: float) -> int:
    """Round up, except for an excess that is only floating-point error."""
    return max(1, math.ceil(width * (1 - 1e-12)))


def size_for_width(width: int, beta: float, dim: int, power: float) -> int:
    r"""An n at which the rule $(n/(\beta D_0))^{power}$ rounds up to `width`.

    It is the largest such n, cut to six digits so that it is the same on every machine.
    """
    exact = beta * dim * check_count("width", width) ** (1 / power)
    unit = 10 ** max(0, math.floor(math.log10(exact) + 1e-9) - 5)
    return max(1, unit * math.floor(exact / unit * (1 + 1e-13)))
