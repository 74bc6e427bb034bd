"""The one rule for convergence, and the one loop that grows chains until they meet it."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, TypeVar


class Thresholds(NamedTuple):
    """The worst that converged chains may show at any probe point."""

    rhat: float = 1.1  # Of the predictions.
    effective_draws: float = 20.0  # So Monte Carlo adds at most 5% to the posterior variance.
    hidden_rhat: float = 1.5  # Of what only the hidden layer moves; above it, that layer is stuck.


class Mixing(Protocol):
    """Diagnostics, which give the three figures that `Thresholds` limit, in that order."""

    def worst(self) -> tuple[float, float, float]: ...


THRESHOLDS = Thresholds()
STRICT = Thresholds(rhat=1.01, effective_draws=400.0)
Kept = TypeVar("Kept")
Judged = TypeVar("Judged", bound=Mixing)


def converged(mixing: Mixing, limits: Thresholds = THRESHOLDS) -> bool:
    """Whether the chains agree, their mean is precise, and the hidden layer is not stuck."""
    rhat, draws, hidden = mixing.worst()
    return rhat <= limits.rhat and draws >= limits.effective_draws and hidden <= limits.hidden_rhat


def grow(
    rounds: Iterable[tuple[Kept, Judged]], fixed: bool, limits: Thresholds = THRESHOLDS
) -> tuple[Kept, Judged]:
    """Take rounds until one converges, or else the last. With `fixed`, take the first."""
    for kept, mixing in rounds:  # noqa: B007
        if fixed or converged(mixing, limits):
            break
    return kept, mixing
