"""Section 6.3's comparisons of exponents, which need no data."""

import itertools
from collections.abc import Iterator

import pandas as pd

from pacjax.evidence.claims import Claim, Role, Statement
from pacjax.theory import relu_rates
from pacjax.theory.rates import sobolev_exponent

SECTION = "paper Section 6.3"
ROUNDING = 1e-12
_DIMS = range(1, 11)
_PRINTED_GAINS = {3: 7 / 132, 4: 4 / 91}


def _gain(s: float, dim: int) -> float:
    """Proposition 7's exponent less Klusowski and Barron's, which is for s = 2."""
    quoted = relu_rates.quoted_exponents(s, dim)["Klusowski and Barron"]
    return relu_rates.barron_exponent(s, dim) - quoted


def claims() -> Iterator[Claim]:
    """Each printed formula against the difference of the exponents that it compares."""
    for s, role in ((2, Role.STATEMENT), (1, Role.CONTROL)):
        error = max(abs(_gain(s, dim) - relu_rates.barron_improvement(dim)) for dim in _DIMS)
        text = f"The gain over Klusowski and Barron is as printed (largest error), at s = {s}"
        yield Statement(text, SECTION, role).at_most(error, 0.0, ROUNDING)
    for dim, printed in _PRINTED_GAINS.items():
        text = f"The gain in the exponent at dim {dim} is the printed fraction"
        yield Statement(text, SECTION).within(_gain(2, dim), printed, ROUNDING)
    orders = [(dim / 2 + step * (1.5 * dim + 2) / 8, dim) for dim in _DIMS for step in range(9)]
    gaps = {c: sobolev_exponent(*c) - relu_rates.relu_sobolev_exponent(*c) for c in orders}
    error = max(abs(gap - relu_rates.relu_sobolev_gap(*case)) for case, gap in gaps.items())
    text = "The gap from Proposition 8 to the minimax exponent is as printed (largest error)"
    yield Statement(text, SECTION).at_most(error, 0.0, ROUNDING)


def exponents(orders: list[float]) -> pd.DataFrame:
    """Section 6.3's exponents. Those for Barron classes are at s = 2, as there."""
    rows = []
    for r, dim in itertools.product(orders, range(1, 6)):
        quoted, covered = relu_rates.quoted_exponents(r, dim), r > dim / 2
        row: dict = {"r": r, "dim": dim, "Theorem 6": sobolev_exponent(r, dim)}
        row["Proposition 8"] = relu_rates.relu_sobolev_exponent(r, dim) if covered else None
        row["Proposition 7"] = relu_rates.barron_exponent(2, dim)
        rows.append({**row, **quoted, "gain at s = 2": _gain(2, dim)})
    return pd.DataFrame(rows)
