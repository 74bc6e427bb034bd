"""The cells of `rate`: each curve, and its variants, which meet the same data."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from pacjax.simulation.cases import CASE
from pacjax.simulation.controls import frozen, has_rival, rival_cell
from pacjax.simulation.designs import Design
from pacjax.simulation.estimators import Estimator
from pacjax.simulation.planning import CurveSettings, claimed_slope
from pacjax.simulation.priors import first_rule
from pacjax.simulation.trial import Trial
from pacjax.study.settings import Settings
from pacjax.sweep.cells import Cell, plain, rounded
from pacjax_experiments.rate import exact

SINGLE = "single-width"
STEEP_FACTOR = 0.3  # On the first rule's ρ2.
STRICT_CHAINS = 4
_WHOLE = ("random-design", "rival")  # Judged as main is, so as precisely.
_COSTLY = ("nuts", SINGLE)  # They repeat `costly_share` of the data sets.


def _steep(trial: Trial) -> Trial:
    rho1, rho2 = first_rule(trial.known)
    return replace(trial, rho1=rounded(rho1), rho2=rounded(STEEP_FACTOR * rho2))


def _variants(
    trial: Trial, sized: list[Trial], held: Trial, settings: Settings
) -> Iterator[tuple[str, Trial]]:
    if "frozen-width" in settings.arms:
        yield "frozen-width", frozen(trial, held)
    for at in {each.width: each for each in sized[1:] if SINGLE in settings.arms}.values():
        yield f"{SINGLE} {at.width}", frozen(trial, at)
    longer = replace(trial, warmup=None, draws=None, effort=settings.strict_effort)
    yield "strict", replace(longer, strict=True, chains=STRICT_CHAINS)
    if trial.width <= settings.nuts_up_to:
        yield "nuts", replace(trial, kernel="nuts")
    if trial.general_prior().is_papers:
        yield "prior-hidden", replace(trial, estimator=Estimator.get("random-features"))
        yield "steep-prior", _steep(trial)
    if trial.design.is_default:
        yield "random-design", replace(trial, design=Design.get("random"))
        if trial.dim == 1:
            yield "double-grid", replace(trial, design_size=2 * trial.points)
        if trial.dim == 1 and trial.n <= settings.distinct_up_to:
            yield "distinct-points", replace(trial, design=Design.get("distinct"))


def _repeats(arm: str, main: int, settings: Settings) -> int:
    """How many of main's data sets an arm repeats."""
    if arm in ("strict", "floors", "approximant"):
        return 1
    if arm in _WHOLE or settings.replicates:
        return main
    share, fewest = (settings.costly_share, 4) if arm in _COSTLY else (settings.arm_share, 10)
    return max(fewest, math.ceil(share * main))


def _exact_cells(sized: list[Trial], label: Callable, settings: Settings) -> Iterator[Cell]:
    first = sized[0]
    if "floors" in settings.arms and first.design.is_default and first.prior == settings.prior[0]:
        yield from (exact.floors_cell(trial, label("floors")) for trial in sized)
    checked = first.prior.traits.checked and "main" in settings.arms  # By each fit.
    if (
        "approximant" in settings.arms
        and first.general_prior().is_papers
        and first.is_plain
        and not checked
    ):
        yield from (exact.cover_cell(trial, label("approximant")) for trial in sized)


def _case_cells(case: Trial, own: CurveSettings, settings: Settings) -> Iterator[Cell]:
    theory = claimed_slope(case)
    sized, trials = own.sized(case), own.trials(case)

    def label(arm: str) -> dict:
        return {"arm": arm, "theory": theory}

    if "main" in settings.arms:
        for trial in trials:
            yield replace(trial, keep_line=trial.replicate == 0 or None).cell(label("main"))
    if not case.estimator.is_default:
        return
    arms: dict[str, list[Cell]] = {}
    held = (replace(own, n=(), width=[settings.frozen]).sized(case) if settings.frozen else sized)[
        0
    ]
    for trial in trials:
        main = own.replicates_at(trial.width, trial.effective_dim)
        wanted = [arm for arm in settings.arms if trial.replicate < _repeats(arm, main, settings)]
        if set(wanted) <= {"main"}:
            continue
        rival = [("rival", trial)] if has_rival(trial, theory) else []
        for arm, variant in [*rival, *_variants(trial, sized, held, settings)]:
            if arm.partition(" ")[0] in wanted:
                make = partial(rival_cell, first_n=sized[0].n) if arm == "rival" else Trial.cell
                arms.setdefault(arm, []).append(make(variant, label(arm)))
    yield from (cell for cells in arms.values() for cell in cells)
    yield from _exact_cells(sized, label, settings)


def cells(settings: Settings) -> Iterator[Cell]:
    """A curve for each combination of the settings, and the aggregate's other arms."""
    own = CurveSettings.of(settings)
    for case in own.cases():
        yield from _case_cells(replace(case, rho1=settings.rho1, rho2=settings.rho2), own, settings)


def curve_of(cell: Cell) -> tuple:
    """Changed settings can make two blocks ask for one curve. The first then supplies it."""
    own = {**cell.settings, **cell.labels}
    return cell.labels["arm"], *(plain(own.get(name)) for name in CASE)
