"""Exponents and width rules. `dim` is the number of covariates, without the constant."""

import math

from pacjax.errors import check_count, check_positive


def sobolev_exponent(smoothness: float, dim: int) -> float:
    """$2r/(2r + D_0)$: the minimax exponent, and that of Theorem 6.

    Args:
        smoothness: The Sobolev order $r$.
        dim: The number of covariates $D_0$.

    Returns:
        The $e$ for which the risk is of order $n^{-e}$.

    Raises:
        UsageError: If `smoothness` is not a positive number, or `dim` not a positive integer.
    """
    check_positive("smoothness", smoothness)
    return 2 * smoothness / (2 * smoothness + check_count("dim", dim))


def balanced_width(n: float, beta: float, dim: int, exponent: float) -> float:
    r"""The width at which the estimation term $\beta D_0 D_1/n$ equals the rate $(\beta D_0/n)^e$.

    $$D_1 = (n/(\beta D_0))^{1 - e}$$

    Args:
        n: The sample size.
        beta: The temperature $\beta$.
        dim: The number of covariates $D_0$.
        exponent: The rate's exponent $e$.

    Returns:
        The width, not rounded.

    Raises:
        UsageError: If `n` or `beta` is not a positive number.
    """
    return float((check_positive("n", n) / (check_positive("beta", beta) * dim)) ** (1 - exponent))


def sobolev_width(n: float, beta: float, smoothness: float, dim: int) -> float:
    r"""The width that balances approximation against estimation, equation (12).

    $$D_1 = (n/(\beta D_0))^{D_0/(2r + D_0)}$$

    Args:
        n: The sample size.
        beta: The temperature $\beta$.
        smoothness: The Sobolev order $r$.
        dim: The number of covariates $D_0$.

    Returns:
        The width, not rounded.

    Raises:
        UsageError: If an argument is not a positive number, or `dim` is not an integer.
    """
    return balanced_width(n, beta, dim, sobolev_exponent(smoothness, dim))


def round_width(width: float) -> int:
    """Round up, except for an excess that is only floating-point error.

    Args:
        width: What a width rule gave.

    Returns:
        A number of units, at least 1.
    """
    return max(1, math.ceil(width * (1 - 1e-12)))


def size_for_width(width: int, beta: float, dim: int, power: float) -> int:
    r"""An $n$ at which the rule $(n/(\beta D_0))^p$ rounds up to `width`.

    Args:
        width: The width $D_1$ to reach.
        beta: The temperature $\beta$.
        dim: The number of covariates $D_0$.
        power: The rule's power $p$.

    Returns:
        The largest such $n$, cut to six digits so that it is the same on every machine. It is at
        least 1.

    Raises:
        UsageError: If `width` is not a positive integer.
    """
    exact = beta * dim * check_count("width", width) ** (1 / power)
    unit = 10 ** max(0, math.floor(math.log10(exact) + 1e-9) - 5)
    return max(1, unit * math.floor(exact / unit * (1 + 1e-13)))
