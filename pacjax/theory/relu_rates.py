r"""Exponents and width rules for ReLU networks, and the rates that section 6.3 compares.

`dim` is the number of covariates, without the constant. An exponent $e$ stands for a risk of order
$n^{-e}$, up to logarithms. Widths are not rounded: see `pacjax.theory.rates.round_width`.
"""

from pacjax.errors import UsageError, check_count, check_positive
from pacjax.theory.rates import balanced_width, sobolev_exponent


def barron_orders(s: float, dim: int) -> tuple[float, float]:
    r"""The orders (10), with which Theorem 5 bounds the $L_2$ error by $C D_1^{-K} \log^m D_1$.

    If $2s < 3D_0 + 4$, then $K = (2s + D_0)/(2D_0 + 2)$ and $m = 0$. Otherwise $K = 2$, with
    $m = 5/2$ at equality and $m = 1$ beyond.

    Args:
        s: The Barron order.
        dim: The number of covariates $D_0$.

    Returns:
        $K$ and $m$.

    Raises:
        UsageError: If `s` is not a number of at least 1/2, or `dim` not a positive integer.
    """
    check_count("dim", dim)
    if check_positive("The Barron order s", s) < 0.5:
        raise UsageError(f"Theorem 5 needs a Barron order s ≥ 1/2, but s is {s:g}. Raise it.")
    if 2 * s < 3 * dim + 4:
        return (2 * s + dim) / (2 * dim + 2), 0.0
    return 2.0, 2.5 if 2 * s == 3 * dim + 4 else 1.0


def barron_exponent(s: float, dim: int) -> float:
    """$2K/(2K + 1)$: what Proposition 7 guarantees on the Barron spectral ball of order $s$.

    Args:
        s: The Barron order.
        dim: The number of covariates $D_0$.

    Returns:
        The exponent, with $K$ from `barron_orders`.

    Raises:
        UsageError: If `s` is not a number of at least 1/2, or `dim` not a positive integer.
    """
    order = barron_orders(s, dim)[0]
    return 2 * order / (2 * order + 1)


def barron_minimax_exponent(s: float, dim: int) -> float:
    """$(2s + D_0)/(2s + 2D_0)$: the Sobolev exponent at $r = s + D_0/2$.

    Not in the paper, and model-derived: the Barron space contains every Sobolev space of an order
    above $s + D_0/2$.

    Args:
        s: The Barron order.
        dim: The number of covariates $D_0$.

    Returns:
        An exponent that no estimator exceeds on the Barron ball.

    Raises:
        UsageError: If `s` is not a positive number, or `dim` not a positive integer.
    """
    order = check_positive("The Barron order s", s) + check_count("dim", dim) / 2
    return sobolev_exponent(order, dim)


def relu_sobolev_exponent(smoothness: float, dim: int) -> float:
    r"""$2\bar r/(2\bar r + D_0 + 1)$ of Proposition 8, and 4/5 from $\bar r = 2D_0 + 2$ on.

    Args:
        smoothness: The order $\bar r \ge D_0/2$. The proposition covers every Sobolev ball of order
            $r > \bar r$, so passing $r$ itself gives the limit of its exponents.
        dim: The number of covariates $D_0$.

    Returns:
        The exponent.

    Raises:
        UsageError: If `dim` is not a positive integer, or `smoothness` not a number of at least
            $D_0/2$.
    """
    if check_positive("smoothness", smoothness) < check_count("dim", dim) / 2:
        raise UsageError(
            f"Proposition 8 needs a smoothness above dim/2 = {dim / 2:g}, but it is "
            f"{smoothness:g}. Raise the smoothness or lower dim."
        )
    return min(2 * smoothness / (2 * smoothness + dim + 1), 0.8)


def barron_width(n: float, beta: float, s: float, dim: int) -> float:
    r"""$D_1 = (n/(\beta D_0))^{1/(2K + 1)}$, the width of Proposition 7.

    Args:
        n: The sample size.
        beta: The temperature $\beta$.
        s: The Barron order.
        dim: The number of covariates $D_0$.

    Returns:
        The width, not rounded, with $K$ from `barron_orders`.

    Raises:
        UsageError: If `n` or `beta` is not a positive number, or `barron_orders` refuses the rest.
    """
    return balanced_width(n, beta, dim, barron_exponent(s, dim))


def relu_sobolev_width(n: float, beta: float, smoothness: float, dim: int) -> float:
    r"""$D_1 = (n/(\beta D_0))^{(D_0 + 1)/(2\bar r + D_0 + 1)}$, with the power 1/5 at least.

    Proposition 8 states no width. This is the one that its proof takes from Proposition 7.

    Args:
        n: The sample size.
        beta: The temperature $\beta$.
        smoothness: The order $\bar r \ge D_0/2$.
        dim: The number of covariates $D_0$.

    Returns:
        The width, not rounded.

    Raises:
        UsageError: If `n` or `beta` is not a positive number, or `relu_sobolev_exponent` refuses
            the rest.
    """
    return balanced_width(n, beta, dim, relu_sobolev_exponent(smoothness, dim))


def barron_improvement(dim: int) -> float:
    """$(D_0 + 4)/(2(D_0 + 3)(2D_0 + 5))$: section 6.3's gain over penalised ERM at $s = 2$.

    Args:
        dim: The number of covariates $D_0$.

    Returns:
        Proposition 7's exponent less that of Klusowski and Barron.

    Raises:
        UsageError: If `dim` is not a positive integer.
    """
    return (check_count("dim", dim) + 4) / (2 * (dim + 3) * (2 * dim + 5))


def relu_sobolev_gap(smoothness: float, dim: int) -> float:
    r"""$2\bar r/((2\bar r + D_0)(2\bar r + D_0 + 1))$: section 6.3's loss against the minimax.

    Args:
        smoothness: The order $\bar r$.
        dim: The number of covariates $D_0$.

    Returns:
        The minimax exponent at $\bar r$ less that of Proposition 8.

    Raises:
        UsageError: If `dim` is not a positive integer, or $\bar r$ is outside $[D_0/2, 2D_0 + 2]$.
    """
    relu_sobolev_exponent(smoothness, dim)
    if smoothness > 2 * dim + 2:
        raise UsageError(
            f"Section 6.3's gap holds up to a smoothness of 2·dim + 2 = {2 * dim + 2}, but it is "
            f"{smoothness:g}. Subtract 4/5 from the Sobolev exponent instead."
        )
    return 2 * smoothness / ((2 * smoothness + dim) * (2 * smoothness + dim + 1))


def quoted_exponents(smoothness: float, dim: int) -> dict[str, float]:
    """The exponents that section 6.3 quotes for (penalised) ERM.

    They are as the paper gives them, and were not checked against the works cited. Each holds on
    its own class.

    Args:
        smoothness: The order $r$. The exponents of Barron, Bach, and Klusowski and Barron do not
            depend on it.
        dim: The number of covariates $D_0$.

    Returns:
        Each exponent, under the names of its authors.

    Raises:
        UsageError: If `smoothness` is not a positive number, or `dim` not a positive integer.
    """
    minimax = sobolev_exponent(smoothness, dim)
    return {
        "Barron": 1 / 2,
        "McCaffrey and Gallant": 2 * smoothness / (2 * smoothness + dim + 5),
        "Bauer and Kohler": minimax,
        "Bach": 2 / (dim + 3),
        "Klusowski and Barron": (dim + 4) / (2 * dim + 6),
        "Schmidt-Hieber": minimax,
    }
