"""The sizes of a rate curve: its n, the width at each, its replicates and its units."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from pacjax.errors import Notice, UsageError
from pacjax.targets.classes import TargetClass, class_scale, get_target
from pacjax.targets.sobolev import MAX_DIM
from pacjax.theory.rates import balanced_width, round_width, size_for_width, sobolev_exponent

# Chosen by cost and convergence. All r share them, and so share compilations.
_WIDTHS = {1: (8, 12, 16, 24, 32, 48), 2: (12, 16, 24, 32, 48, 72), 3: (32, 48, 64, 96, 128)}


def expected_slope(
    target: TargetClass, smoothness: float, dim: int, effective: float | None = None
) -> float:
    """Minus the exponent that the class declares, or else the Sobolev one for its dimension."""
    effective = effective or target.effective_dim(dim)
    class_scale(target, smoothness, dim)  # A broken class gets its error, and no note.
    declared = target.declared_exponent(smoothness, dim)
    if declared is None and target.is_users and effective == dim:
        warnings.warn(
            f"Target class {target.name!r} declares no exponent, so it is compared with the "
            "Sobolev exponent 2r/(2r + dim).",
            Notice,
            stacklevel=2,
        )
    return -(declared or sobolev_exponent(smoothness, effective))


def class_radius(target: TargetClass, smoothness: float, dim: int) -> float:
    """1, or a power of ten for a user's class whose size is over ten times off the unit ball's."""
    if not target.is_users:
        return 1.0
    ours = class_scale(get_target("sobolev"), smoothness, min(dim, MAX_DIM))
    decades = math.log10(class_scale(target, smoothness, dim) / ours)
    return 1.0 if abs(decades) <= 1 else 10.0 ** round(decades)


def class_units(target: TargetClass, smoothness: float, dim: int) -> float:
    """Equation (12) is for the unit ball, so a class is measured in units of its radius."""
    if (units := class_radius(target, smoothness, dim)) != 1:
        warnings.warn(
            f"Target class {target.name!r} is about {units:g} times the unit ball in size, so σ = "
            f"{units:g}, and equation (12) is applied in those units. Set noise to override this.",
            Notice,
            stacklevel=2,
        )
    return units


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """The sample sizes of a curve and its replicates: the part of the settings in sizes.toml."""

    n: Sequence[int] = ()
    width: Sequence[int] = ()
    sizes: int | None = None
    replicates: int | None = None
    budget: int = 40
    fewest: int | None = None
    taper: float = 1.0

    @classmethod
    def of(cls, settings: object, **fixed: Any) -> Self:
        """From those of an experiment's settings that are fields here. `fixed` replaces some."""
        given = vars(settings) | fixed
        chosen = {f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None}
        for name in chosen.keys() & {f.name for f in fields(cls) if isinstance(f.default, tuple)}:
            chosen[name] = chosen[name] if isinstance(chosen[name], list) else [chosen[name]]
        return cls(**chosen)

    def widths(self, beta: float, dim: float, exponent: float) -> list[tuple[int, int]]:
        """Rising pairs (n, width) on the rule for this exponent."""
        if self.n and self.width:
            raise UsageError("Give n or width, and not both: equation (12) ties each to the other.")
        if self.n:
            return [
                (n, round_width(balanced_width(n, beta, dim, exponent))) for n in sorted(self.n)
            ]
        widths = self.width or _WIDTHS[min(math.ceil(dim), 3)][: self.sizes]
        return sorted({size_for_width(w, beta, dim, 1 - exponent): w for w in widths}.items())

    def replicates_at(self, width: int, dim: float) -> int:
        """`replicates` if set. Otherwise more where cells are cheap and their risk is noisy."""
        share = min(1.0, _WIDTHS[min(math.ceil(dim), 3)][0] / width) ** self.taper
        fewest = min(self.budget, self.fewest or math.ceil(self.budget * 0.2))
        return self.replicates or max(2, fewest, math.ceil(self.budget * share))
