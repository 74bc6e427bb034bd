"""Controls for Theorem 6's curves: estimators that are slightly wrong, and should be rejected."""

import math
from dataclasses import replace
from typing import Any

from scipy.optimize import brentq

from pacjax.evidence.claims import Claim, Role
from pacjax.simulation import curve_claims
from pacjax.simulation.curve import Curve
from pacjax.simulation.reference import linear_loss
from pacjax.simulation.standards import rival_exponent, rival_slope
from pacjax.simulation.trial import Trial
from pacjax.sweep.cells import Cell, Cost, Result, Seeds, Task, rounded
from pacjax.targets.sobolev import CosineSeries
from pacjax.targets.spectra import cosine_series
from pacjax.theory.rates import balanced_width, round_width, sobolev_exponent


def frozen(trial: Trial, at: Trial) -> Trial:
    """The trial with the width and the prior of another size of its curve."""
    if at.n == trial.n:
        return trial
    prior = at.general_prior()
    fixed = rounded([prior.rho1, prior.rho2])
    scales = (trial.rho1, trial.rho2) if prior.learned else fixed
    return replace(trial, width=at.width, design_size=trial.points, rho1=scales[0], rho2=scales[1])


def told(trial: Trial, smoothness: float, least_width: int = 1) -> Trial:
    """The trial with the width and the prior for another smoothness, on the same data."""
    exponent = sobolev_exponent(smoothness, trial.effective_dim)
    width = max(
        least_width, round_width(balanced_width(trial.n, trial.beta, trial.effective_dim, exponent))
    )
    own = replace(trial, width=width, design_size=trial.points)
    if smoothness == trial.smoothness:
        return own
    prior = trial.prior.scales(replace(own.known, smoothness=smoothness))
    return replace(own, rho1=rounded(prior.rho1), rho2=rounded(prior.rho2))


def tuned_for(series: CosineSeries, n: int, noise: float, risk: float) -> float:
    """The number of rows, at most n, whose ideal shrinkage has exactly this risk on n rows."""

    def excess(log_rows: float) -> float:
        return linear_loss(series, n, noise, math.exp(log_rows)) / risk - 1

    return n if excess(math.log(n)) >= 0 else math.exp(brentq(excess, -50, math.log(n)))


def _rival(seeds: Seeds, first_n: int, **settings: Any) -> Result:
    """The oracle at the first n, and from there on smoothed more, to follow the rival exponent."""
    trial = Trial.from_settings(settings)
    truth = trial.truth(seeds)
    data, series = trial.observe(seeds, truth), cosine_series(truth, trial.dim)
    fall = (first_n / trial.n) ** rival_exponent(trial.smoothness, trial.dim)
    rows = tuned_for(series, trial.n, trial.noise, fall * series.linear_risk(first_n, trial.noise))
    loss = linear_loss(series, trial.n, trial.noise, rows, trial.noise_scores(truth, data, series))
    return {"risk": rounded(loss), **trial.references(truth, data)}


RIVAL = Task("rival", 1, _rival, verify={"risk": 1e-4})


def has_rival(trial: Trial, theory: float) -> bool:
    """Whether the class has the Sobolev exponent, and the noise a known variance."""
    slope = rival_slope(theory, trial.smoothness, trial.dim)
    return not math.isnan(slope) and trial.is_plain and not trial.noise_law.is_users


def rival_cell(trial: Trial, labels: Result, first_n: int) -> Cell:
    """A linear estimator whose exact risk has the rival exponent, on the trial's own noise."""
    cell = trial.unsampled().cell(labels, RIVAL, first_n=first_n)
    return replace(cell, cost=Cost(0.02, shape=RIVAL.name))


def control_claim(curve: Curve) -> Claim:
    """For the arms `rival` and `frozen-width`. It should be contradicted."""
    detail = f"the width {curve.first.width} and its prior at every n"
    if curve.first.arm == "rival":
        detail = "a linear estimator with the rate for one more input"
    return curve_claims.headline(curve, detail, Role.CONTROL)
