"""Exponents and width rules. An exponent $e$ stands for a risk of order $n^{-e}$.

`smoothness` is the Sobolev order $r$, and `dim` is the number $D_0$ of covariates, without the
constant.
"""

import math

from pacjax.errors import check_count, check_positive


def sobolev_exponent(smoothness: float, dim: float) -> float:
    """$2r/(2r + D_0)$: the minimax exponent, and that of Theorem 6."""
    check_positive("smoothness", smoothness)
    return 2 * smoothness / (2 * smoothness + check_positive("dim", dim))


def balanced_width(n: float, beta: float, dim: float, exponent: float) -> float:
    r"""The width at which the estimation term $\beta D_0 D_1/n$ equals the rate $(\beta D_0/n)^e$.

    $$D_1 = (n/(\beta D_0))^{1 - e}$$

    Here $e$ is `exponent`. The width is not rounded.
    """
    return float((check_positive("n", n) / (check_positive("beta", beta) * dim)) ** (1 - exponent))


def sobolev_width(n: float, beta: float, smoothness: float, dim: int) -> float:
    r"""The width that balances approximation against estimation, not rounded: equation (12).

    $$D_1 = (n/(\beta D_0))^{D_0/(2r + D_0)}$$
    """
    return balanced_width(n, beta, dim, sobolev_exponent(smoothness, dim))


def theorem_scales(width: int, dim: float, radius: float = 1.0) -> tuple[float, float]:
    r"""The least $\rho_1$ and $\rho_2$ for which Theorem 2 admits an approximant of the ball.

    The inputs lie in $[-1, 1]$. Each unit of the approximant turns over one cell of a grid with
    `width` points, so its slope is $s = D_1^{1/D_0}/2$. Its offset is uniform on $[-1, 1]$, so
    $B_1^2 = 4 s^2 D_1/3$. The output layer has the `radius` of the Sobolev ball, which is $B_2$.
    """
    slope = width ** (1 / dim) / 2
    radii, weights = (slope * math.sqrt(4 * width / 3), radius), ((dim + 1) * width, width)
    return radii[0] / math.sqrt(2 * weights[0]), radii[1] / math.sqrt(2 * weights[1])


def round_width(width: float) -> int:
    """Round up to at least 1, ignoring an excess that is only floating-point error."""
    return max(1, math.ceil(width * (1 - 1e-12)))


def size_for_width(width: int, beta: float, dim: float, power: float) -> int:
    r"""The largest $n$ at which the rule $(n/(\beta D_0))^p$ rounds up to `width`.

    Here $p$ is `power`. The result is at least 1, and is cut to six digits so that it is the same
    on every machine.
    """
    exact = beta * dim * check_count("width", width) ** (1 / power)
    unit = 10 ** max(0, math.floor(math.log10(exact) + 1e-9) - 5)
    return max(1, unit * math.floor(exact / unit * (1 + 1e-13)))
