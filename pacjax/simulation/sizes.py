"""The trials of a set of rate curves: the sizes n, the width at each, and the replicates."""

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from pacjax.errors import Notice
from pacjax.simulation.trial import SAMPLER, Trial
from pacjax.targets.classes import TargetClass, get_target
from pacjax.targets.drawing import class_scale
from pacjax.theory.rates import balanced_width, round_width, size_for_width, sobolev_exponent
from pacjax.theory.temperatures import choose_temperature, fixed_design_temperature

# Chosen by cost and convergence. All r share them, and so share compilations.
_WIDTHS = {1: (8, 12, 16, 24, 32, 48), 2: (12, 16, 24, 32, 48, 72), 3: (32, 48, 64, 96, 128)}


def expected_slope(target: TargetClass, smoothness: float, dim: int) -> float:
    """Minus the exponent that the class declares, or else the Sobolev one, and then say so."""
    class_scale(target, smoothness, dim)  # A broken class gets its error, and no note.
    declared = target.declared_exponent(smoothness, dim)
    if declared is None and target.revision is None:
        warnings.warn(
            f"Target class {target.name!r} declares no exponent, so it is compared with the "
            "Sobolev exponent 2r/(2r + dim).",
            Notice,
            stacklevel=2,
        )
    return -(declared or sobolev_exponent(smoothness, dim))


def class_units(target: TargetClass, smoothness: float, dim: int) -> float:
    """1, or a power of ten for a user's class whose scale is over ten times off the unit ball's.

    Equation (12) is for the unit ball. Such a class is measured in its own units instead.
    """
    if target.revision is not None:
        return 1.0
    ours = class_scale(get_target("sobolev"), smoothness, dim)
    decades = math.log10(class_scale(target, smoothness, dim) / ours)
    if abs(decades) <= 1:
        return 1.0
    units = 10.0 ** round(decades)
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

    @classmethod
    def of(cls, settings: object, **fixed: Any) -> Self:
        """From those of an experiment's settings that are fields here. `fixed` replaces some."""
        given = vars(settings) | fixed
        chosen = {f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None}
        for name in chosen.keys() & {f.name for f in fields(cls) if f.default == ()}:
            chosen[name] = chosen[name] if isinstance(chosen[name], list) else [chosen[name]]
        return cls(**chosen)

    def widths(self, beta: float, dim: int, exponent: float) -> list[tuple[int, int]]:
        """Rising pairs (n, width) on the rule for this exponent."""
        if self.n:
            return [
                (n, round_width(balanced_width(n, beta, dim, exponent))) for n in sorted(self.n)
            ]
        widths = self.width or _WIDTHS[min(dim, 3)][: self.sizes]
        return sorted({size_for_width(w, beta, dim, 1 - exponent): w for w in widths}.items())

    def replicates_at(self, width: int, dim: int) -> int:
        """`replicates` if set. Otherwise more where cells are cheap and their risk is noisy."""
        share = min(1.0, max(0.2, _WIDTHS[min(dim, 3)][0] / width))
        return self.replicates or max(2, math.ceil(self.budget * share))


@dataclass(frozen=True, kw_only=True)
class CurveSettings(Sizes):
    """A curve for each combination of the lists."""

    activation: Sequence[str] = ()
    target: Sequence[TargetClass] = ()
    dim: Sequence[int] = ()
    smoothness: Sequence[float] = ()
    noise: float | None = None
    beta: float | None = None
    kernel: str | None = None
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    effort: float | None = None

    def _units(self, target: TargetClass, smoothness: float, dim: int) -> float:
        return class_units(target, smoothness, dim) if self.noise is None else 1.0

    def cases(self) -> Iterator[Trial]:
        """For each curve, a trial that `trials` has yet to give its sizes."""
        grid = itertools.product(self.activation, self.target, self.dim, self.smoothness)
        for activation, target, dim, smoothness in grid:
            noise = self.noise or self._units(target, smoothness, dim)
            beta = choose_temperature(self.beta, fixed_design_temperature("gaussian", noise))
            sampler = {name: getattr(self, name) for name in SAMPLER}
            yield Trial(target, dim, smoothness, 1, 1, 0, activation, noise, beta, **sampler)

    def sized(self, case: Trial, exponent: float | None = None) -> list[Trial]:
        """One trial at each size. The width follows (12), or the rule for another `exponent`."""
        beta = case.beta / self._units(case.target, case.smoothness, case.dim) ** 2
        pairs = self.widths(beta, case.dim, exponent or sobolev_exponent(case.smoothness, case.dim))
        return [replace(case, n=n, width=width) for n, width in pairs]

    def trials(self, case: Trial, exponent: float | None = None) -> list[Trial]:
        """Those of `sized`, each with its replicates."""
        return [
            replace(trial, replicate=replicate)
            for trial in self.sized(case, exponent)
            for replicate in range(self.replicates_at(trial.width, trial.dim))
        ]
