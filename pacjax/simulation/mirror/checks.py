"""What the three mirror-averaging experiments share: their cells and their claims."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pacjax.evidence.claims import CHECK, Claim, Role, Statement, guarded
from pacjax.evidence.intervals import (
    FAMILY_ALARM,
    positive_mean_interval,
    ratio_interval,
    slope_interval,
    student_interval,
)
from pacjax.simulation import curve_claims
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.cases import part_names
from pacjax.simulation.curve import Curve
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.diagnosis import beside_zero
from pacjax.simulation.hypotheses import ANY_FUNCTION, SOBOLEV, by_pool
from pacjax.simulation.mirror import exact
from pacjax.simulation.mirror.figures import draw_fits, draw_risks
from pacjax.simulation.mirror.problems import design_masses, excess_risk, get_problem
from pacjax.simulation.mirror.trial import TASK, MirrorTrial
from pacjax.simulation.noise import NoiseLaw
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.reference import paired
from pacjax.simulation.sizes import Sizes, expected_slope
from pacjax.simulation.standards import STANDARDS
from pacjax.simulation.stored import complete, is_implied
from pacjax.sweep.cells import Cell, Cost
from pacjax.targets.classes import TargetClass
from pacjax.theory.rates import sobolev_exponent
from pacjax.theory.temperatures import NOISE_LAWS, choose_temperature

CURVE = ["variant", "target", "smoothness", "activation", "prior", "noise_law"]
SLOPE_TOLERANCES = {"tight": 0.05, "loose": 0.1}
SHORTCUT_SHARE = 0.1  # Of the risk.
ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class MirrorSettings(Sizes):
    """The part of an experiment's settings that mirror.toml declares, and the noise level."""

    target: Sequence[TargetClass] = ()
    smoothness: Sequence[float] = ()
    activation: Sequence[ActivationPart] = ()
    prior: Sequence[PriorRule] = ()
    noise_law: Sequence[NoiseLaw] = (NoiseLaw.get(),)
    points: int
    strata: int
    dictionaries: int
    noise: float | None = None
    beta: float | None = None
    draws: int | None = None
    most_draws: int | None = None
    base: int = 0

    def trial_cells(self, problem: str, design: str = "uniform") -> Iterator[Cell]:
        """A curve for each combination of the lists."""
        variant = {"regression": f"{design} design"}.get(problem, problem)
        how = self.points, self.strata, design, self.noise, self.beta, self.draws
        lists = self.target, self.smoothness, self.activation, self.prior, self.noise_law
        for target, r, activation, prior, law in itertools.product(*lists):
            parts: dict[str, Any] = {"activation": activation, "prior": prior, "noise_law": law}
            labels = {"variant": variant, "theory": expected_slope(target, r, 1)}
            labels |= {"activation": activation.name, "prior": prior.name}
            if problem == "regression":
                labels["noise_law"] = law.name
            stated = {name: part for name, part in parts.items() if not is_implied(part)}
            stated["most_draws"] = None if self.draws else self.most_draws
            stated["base"] = self.base or None
            kind = get_problem(problem, self.noise, law)
            # Theorem 2 applies at this temperature, which is β itself for a squared loss.
            temperature = 2 * choose_temperature(self.beta, kind.threshold) / kind.curvature
            for n, width in self.widths(temperature, 1, sobolev_exponent(r, 1)):
                for replicate in range(self.replicates_at(width, 1)):
                    where = problem, target, 1, r, n, width, replicate
                    yield MirrorTrial(*where, *how, **stated).cell(labels)

    def exact_cells(self, problem: str) -> Iterator[Cell]:
        own = {"problem": problem, "noise": self.noise}
        cost = Cost(0.2 + 3e-3 * self.dictionaries, shape=problem)
        yield Cell(exact.DICTIONARIES, {**own, "dictionaries": self.dictionaries}, {}, cost)
        yield Cell(exact.STRATA, {**own, "strata": self.strata}, {}, Cost(shape=problem))


def _fits(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold a fit, with the middle of each bound's bracket."""
    rows = table[table["task"] == TASK.name].drop(columns="design")  # `variant` names it.
    fits = complete(rows).astype({"converged": bool, "n": int})
    middles = {b: np.sqrt(fits[f"{b}_low"] * fits[f"{b}_high"]) for b in ("bound", "theorem")}
    return fits.assign(**middles)


def _bound_claim(statement: Statement, fits: pd.DataFrame, bound: str) -> Claim:
    """The bound is known only within a bracket, so we use its least favourable end."""

    def judge(rows: pd.DataFrame) -> Claim:
        groups = [group for _, group in rows.groupby([*CURVE, "n"])]
        alarm = FAMILY_ALARM / max(len(groups), 1)
        columns = bound, f"{bound}_high", f"{bound}_low"
        value, low, high = (
            [positive_mean_interval(g["risk"] / g[column], alarm)[end] for g in groups]
            for end, column in enumerate(columns)
        )
        return statement.all_at_most((value, low, high), 1.0)

    return guarded(judge, fits, [*CURVE, "n"])


def _shortcut_claim(fits: pd.DataFrame) -> Claim:
    text = f"Strata and sampling add at most {SHORTCUT_SHARE:.0%} to the risk of the full average"

    def judge(rows: pd.DataFrame) -> Claim:
        rows = rows.assign(size=rows.groupby([*CURVE, "n"]).ngroup())
        share = ratio_interval(rows.assign(risk=rows["shortcut"]), rows, x="size")
        return Statement(text, CHECK).at_most(share, SHORTCUT_SHARE)

    return guarded(judge, fits, [*CURVE, "n"])


def _strata_claim(statement: Statement, rows: pd.DataFrame, column: str) -> Claim:
    gaps, errors = (np.concatenate(rows[name].tolist()) for name in (column, f"{column}_error"))
    freedom, alarm = rows["repeats"].min() - 1, FAMILY_ALARM / len(gaps)
    pairs = zip(np.abs(gaps), errors, strict=True)
    value, low, high = np.transpose([student_interval(*p, freedom, alarm) for p in pairs])
    return statement.never_above((value, low, high), 0.0, ROUNDING)


def _exact_claims(table: pd.DataFrame, section: str) -> Iterator[Claim]:
    for row in table[table["task"] == exact.DICTIONARIES.name].itertuples():
        text = "The exact risk on random finite dictionaries satisfies the bound (1) at"
        warm = f"{text} the threshold β; {row.problem}"
        yield Statement(warm, section).at_most(row.ratio, 1.0, ROUNDING)
        cold = f"{text} 1/{1 / exact.CONTROL_SHARE:g} of the threshold; {row.problem}"
        yield Statement(cold, section, Role.CONTROL).at_most(row.ratio_cold, 1.0, ROUNDING)
    rows = table[table["task"] == exact.STRATA.name]
    text = "give the exact weights of a finite dictionary on average (largest gap)"
    yield _strata_claim(Statement(f"Stratified prefixes {text}", CHECK), rows, "gap")
    equal = Statement(f"Strata that all weigh the same {text}", CHECK, Role.CONTROL)
    yield _strata_claim(equal, rows, "gap_equal")


def _name(row: pd.Series) -> str:
    return ", ".join([row.variant, *part_names(row, ["target"]), f"r = {row.smoothness:g}"])


def _filed(claim: Claim, fits: pd.DataFrame, *also: str) -> Claim:
    """Every statement here needs a temperature that is known to suit the loss and the noise."""
    facts = fits.reindex(columns=["problem", "noise", "noise_law", "beta"]).fillna({"noise": 1.0})
    gaps = set()
    for problem, noise, law, beta in facts.drop_duplicates().itertuples(index=False):
        if law not in NOISE_LAWS:
            gaps.add(f"no temperature is known for {law} noise")
            continue
        least = get_problem(problem, noise, NoiseLaw.get(law)).threshold
        if beta < (1 - 1e-9) * least:
            gaps.add(f"beta is below the threshold {least:g}")
    return ANY_FUNCTION.file(claim, fits, [*sorted(gaps), *also])


def _at_its_beta(curve: Curve) -> Curve:
    """For the allowance of logarithms. Cells leave β out where it is the threshold."""
    given = curve.first.reindex(["beta", "noise"]).astype(float).fillna(0)
    beta = given.beta or get_problem(curve.first.problem, given.noise).threshold
    return replace(curve, cells=curve.cells.assign(beta=beta))


def _blind_risk(row: pd.Series) -> float:
    """That of predicting zero or, for a density, the flat one, from the target's stored line."""
    truth = np.array(row.line_target)
    if row.problem == "density":
        return float(truth.var())
    design = row.variant.partition(" ")[0] if row.problem == "regression" else "uniform"
    mu = design_masses(design, (np.arange(len(truth)) + 0.5) / len(truth))
    return float(excess_risk(get_problem(row.problem), truth, mu, 0 * truth))


def _bound_claims(fits: pd.DataFrame) -> Iterator[Claim]:
    shown = fits[fits["replicate"] == 0]
    zero = [_blind_risk(row) for _, row in shown.iterrows()]
    guess = "the flat density" if (fits["problem"] == "density").all() else "zero"
    text = "At every n, the risk of the clipped networks' average is at most {}"
    for bound, name, source in (
        ("bound", "the right side of (1)", "paper Equation 1"),
        ("theorem", "the bound from (6)", "paper Theorem 2"),
    ):
        claim = _bound_claim(Statement(text.format(name), source), fits, bound)
        note = beside_zero(shown[f"{bound}_low"], zero, guess) if len(shown) else ""
        yield _filed(claim.noted(note), fits)


class MirrorResults:
    """The claims, the slopes and the figures that follow from an experiment's table."""

    def __init__(self, table: pd.DataFrame, standard: str) -> None:
        self.table, self.fits = table, _fits(table)
        own = replace(STANDARDS[standard], tolerances=(SLOPE_TOLERANCES[standard],) * 2)
        self.measured = RateCurves(
            self.fits, ["variant"], standard=own, hypotheses=SOBOLEV, tasks=[TASK.name]
        )
        self.curves = [replace(curve, name=_name(curve.first)) for curve in self.measured]

    def claims(self, section: str) -> Iterator[Claim]:
        """The bounds, the slopes, the shortcut, and the exact checks with their controls."""
        yield from by_pool(_bound_claims, self.fits)
        for curve in self.curves:
            steep = curve_claims.steep_enough(_at_its_beta(curve), section)
            yield _filed(steep, curve.cells, "a rate also needs the hypothesis of Theorem 6")
            yield curve_claims.matches_theory(curve)
            if curve.standard.tight and pd.notna(curve.rival):
                yield curve_claims.beats_next_dim(curve)
            if curve.standard.tight and len(curve.ratios):
                yield curve_claims.near_oracle(curve, "both averaged over the prefixes")
        yield from by_pool(lambda own: [_shortcut_claim(own)], self.fits)
        yield from _exact_claims(self.table, section)

    def figures(self, risk: str, value: str, last: bool = False) -> dict[str, Figure]:
        """The risks and some fits, with these labels on their y axes."""
        return {"risk": draw_risks(self.measured, risk, last), "fits": draw_fits(self.fits, value)}

    def tables(self) -> dict[str, pd.DataFrame]:
        """`slope_from_8` leaves out narrower networks, whose prior is too flat for the target."""
        each = [curve.cells for curve in self.curves]
        unused = ["dim", "estimator", "design", "rival"]
        unused += [] if (self.fits["problem"] == "regression").any() else ["noise_law"]
        slopes = self.measured.slopes.drop(columns=unused)
        slopes["slope_from_8"] = [slope_interval(paired(c[c["width"] >= 8])).value for c in each]
        slopes["shortcut"] = [(cells["shortcut"] / cells["risk"]).mean() for cells in each]
        return {"slopes": slopes}
