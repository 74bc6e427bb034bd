r"""Exponents and width rules for ReLU networks, and the rates that section 6.3 compares.

`dim` is the number $D_0$ of covariates, without the constant, and `s` is the Barron order. An
exponent $e$ stands for a risk of order $n^{-e}$, up to logarithms. Widths are not rounded: see
`pacjax.theory.rates.round_width`.
"""

from pacjax.errors import UsageError, check_count, check_positive
from pacjax.theory.rates import balanced_width, sobolev_exponent


def barron_orders(s: float, dim: int) -> tuple[float, float]:
    r"""The orders (10), with which Theorem 5 bounds the $L_2$ error by $C D_1^{-K} \log^m D_1$.

    If $2s < 3D_0 + 4$, then $K = (2s + D_0)/(2D_0 + 2)$ and $m = 0$. Otherwise $K = 2$, with
    $m = 5/2$ at equality and $m = 1$ beyond. The result is $(K, m)$. The Barron order $s$ must be
    at least 1/2.
    """
    check_count("dim", dim)
    if check_positive("The Barron order s", s) < 0.5:
        raise UsageError(f"Theorem 5 needs a Barron order s ≥ 1/2, but s is {s:g}. Raise it.")
    if 2 * s < 3 * dim + 4:
        return (2 * s + dim) / (2 * dim + 2), 0.0
    return 2.0, 2.5 if 2 * s == 3 * dim + 4 else 1.0


def barron_exponent(s: float, dim: int) -> float:
    r"""$2K/(2K + 1)$: what Proposition 7 guarantees on the Barron spectral ball of order $s$.

    $K$ comes from `barron_orders`, which needs $s \ge 1/2$.
    """
    order = barron_orders(s, dim)[0]
    return 2 * order / (2 * order + 1)


def barron_minimax_exponent(s: float, dim: int) -> float:
    """$(2s + D_0)/(2s + 2D_0)$: the Sobolev exponent at $r = s + D_0/2$.

    Not in the paper, and model-derived: the Barron space contains every Sobolev space of an order
    above $s + D_0/2$. So no estimator exceeds this exponent on the Barron ball.
    """
    order = check_positive("The Barron order s", s) + check_count("dim", dim) / 2
    return sobolev_exponent(order, dim)


def relu_sobolev_exponent(smoothness: float, dim: int) -> float:
    r"""$2\bar r/(2\bar r + D_0 + 1)$ of Proposition 8, and 4/5 from $\bar r = 2D_0 + 2$ on.

    `smoothness` is the order $\bar r \ge D_0/2$. The proposition covers every Sobolev ball of order
    $r > \bar r$, so passing $r$ itself gives the limit of its exponents.
    """
    if check_positive("smoothness", smoothness) < check_count("dim", dim) / 2:
        raise UsageError(
            f"Proposition 8 needs a smoothness above dim/2 = {dim / 2:g}, but it is "
            f"{smoothness:g}. Raise the smoothness or lower dim."
        )
    return min(2 * smoothness / (2 * smoothness + dim + 1), 0.8)


def barron_width(n: float, beta: float, s: float, dim: int) -> float:
    r"""Proposition 7's width $D_1 = (n/(\beta D_0))^{1/(2K + 1)}$, for $K$ of `barron_orders`."""
    return balanced_width(n, beta, dim, barron_exponent(s, dim))


def relu_sobolev_width(n: float, beta: float, smoothness: float, dim: int) -> float:
    r"""$D_1 = (n/(\beta D_0))^{(D_0 + 1)/(2\bar r + D_0 + 1)}$, with the power 1/5 at least.

    Proposition 8 states no width. This is the one that its proof takes from Proposition 7.
    `smoothness` is the order $\bar r \ge D_0/2$.
    """
    return balanced_width(n, beta, dim, relu_sobolev_exponent(smoothness, dim))


def barron_improvement(dim: int) -> float:
    """$(D_0 + 4)/(2(D_0 + 3)(2D_0 + 5))$: section 6.3's gain over penalised ERM at $s = 2$.

    It is Proposition 7's exponent less that of Klusowski and Barron.
    """
    return (check_count("dim", dim) + 4) / (2 * (dim + 3) * (2 * dim + 5))


def relu_sobolev_gap(smoothness: float, dim: int) -> float:
    r"""$2\bar r/((2\bar r + D_0)(2\bar r + D_0 + 1))$: section 6.3's loss against the minimax.

    It is the minimax exponent at $\bar r$ less that of Proposition 8. `smoothness` is $\bar r$,
    which must lie in $[D_0/2, 2D_0 + 2]$.
    """
    relu_sobolev_exponent(smoothness, dim)
    if smoothness > 2 * dim + 2:
        raise UsageError(
            f"Section 6.3's gap holds up to a smoothness of 2·dim + 2 = {2 * dim + 2}, but it is "
            f"{smoothness:g}. Subtract 4/5 from the Sobolev exponent instead."
        )
    return 2 * smoothness / ((2 * smoothness + dim) * (2 * smoothness + dim + 1))


def quoted_exponents(smoothness: float, dim: int) -> dict[str, float]:
    """The exponents that section 6.3 quotes for (penalised) ERM, under their authors' names.

    They are as the paper gives them, and were not checked against the works cited. Each holds on
    its own class. Those of Barron, Bach, and Klusowski and Barron do not depend on `smoothness`.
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
