"""One rate curve: the sizes n, the width at each, and how many replicates each gets."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from pacjax.errors import Notice
from pacjax.evidence.intervals import slope_interval
from pacjax.study.settings import Settings
from pacjax.targets.classes import TargetClass, get_target
from pacjax.targets.drawing import class_scale
from pacjax.theory.rates import balanced_width, round_width, size_for_width, sobolev_exponent
from pacjax_experiments.common.regression import Regression, sampler_settings, temperature

# Chosen by cost and convergence. All r share them, and so share compilations.
_WIDTHS = {1: (8, 12, 16, 24, 32, 48), 2: (12, 16, 24, 32, 48, 72), 3: (32, 48, 64, 96, 128)}


def default_widths(dim: int) -> tuple[int, ...]:
    """The widths at which a curve is measured, unless n or the width is set."""
    return _WIDTHS[min(dim, 3)]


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


def count_replicates(settings: Settings, width: int, dim: int) -> int:
    """`replicates` if set. Otherwise more where cells are cheap and their risk is noisy."""
    share = min(1.0, max(0.2, default_widths(dim)[0] / width))
    return int(settings.replicates or max(2, math.ceil(settings.budget * share)))


def noise_and_beta(
    settings: Settings, target: TargetClass, smoothness: float, dim: int
) -> tuple[float, float, float]:
    """σ, β, and β in the class's units, which is the one that a width rule takes."""
    units = class_units(target, smoothness, dim) if settings.noise is None else 1.0
    noise = settings.noise or units
    beta = temperature(noise, getattr(settings, "beta", None))
    return noise, beta, beta / units**2


def widths_by_size(
    sizes: list[int] | None, widths: Sequence[int], beta: float, dim: int, exponent: float
) -> list[tuple[int, int]]:
    """Rising pairs (n, width) on the rule for this exponent: at `sizes`, or else at `widths`."""
    if sizes:
        return [(n, round_width(balanced_width(n, beta, dim, exponent))) for n in sorted(sizes)]
    return sorted({size_for_width(w, beta, dim, 1 - exponent): w for w in widths}.items())


def rate_curve(
    settings: Settings,
    target: TargetClass,
    smoothness: float,
    dim: int,
    activation: str,
    exponent: float | None = None,
) -> Iterator[Regression]:
    """The fits of Theorem 6's estimator, for the settings of ladder.toml and sampler.toml.

    With `exponent`, the width follows the rule for that rate in place of equation (12).
    """
    noise, beta, rule_beta = noise_and_beta(settings, target, smoothness, dim)
    widths = settings.width or default_widths(dim)[: settings.sizes]
    exponent = exponent or sobolev_exponent(smoothness, dim)
    for n, width in widths_by_size(settings.n, widths, rule_beta, dim, exponent):
        for replicate in range(count_replicates(settings, width, dim)):
            yield Regression(
                target,
                dim,
                smoothness,
                n,
                width,
                replicate,
                activation,
                noise,
                beta,
                **sampler_settings(settings),
            )


def slope_table(cells: pd.DataFrame, keys: list[str], **fit: Any) -> pd.DataFrame:
    """One row a curve: its slope with a 95% interval, the slope in `theory`, and its health."""
    rows = []
    for key, curve in cells.groupby(keys, sort=False):
        slope, low, high = slope_interval(curve, **fit)
        rows.append(
            {
                **dict(zip(keys, key, strict=True)),
                "slope": slope,
                "low": low,
                "high": high,
                "theory": curve["theory"].iloc[0],
                "sizes": curve["n"].nunique(),
                "cells": len(curve),
                "least_converged": curve.groupby("n")["converged"].mean().min(),
            }
        )
    return pd.DataFrame(rows)
