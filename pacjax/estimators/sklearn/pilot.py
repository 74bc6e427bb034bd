"""A short first fit, whose errors decide how the full fit treats the noise.

- Outliers stand far out from the other errors, and exceed half of the standard deviation of y.
  They keep the tails heavy, unless most of them are neighbours and so count as signal.
- In a pattern, rows that are neighbours in some inputs have like errors. The chains then start
  with only those inputs, large first weights and a small noise, and outliers are left out.
- With ties in over a tenth of the rows, heavy tails would fit that value alone. So outliers are
  left out, and a second short fit gives the noise a floor.
"""

import math
from typing import NamedTuple

import numpy as np

from pacjax.estimators.deep_gibbs import fit_deep
from pacjax.estimators.sklearn import patterns, peaks, residuals
from pacjax.model import deep
from pacjax.sampling.deep_chains import Length
from pacjax.sampling.deep_potentials import Rows

_SHORTER = 16  # The first fit is a warm-up that is so many times shorter.
_WITH_OUTLIERS = 2.5  # The least degrees of freedom of the noise, if there are outliers.
_HARMLESS = 0.5  # In standard deviations of y. A nearly exact fit has outliers too.
_FLOOR = 0.5  # Of the errors' standard deviation.


class Plan(NamedTuple):
    """The first arguments of `fit_deep`, and its last."""

    rows: Rows
    net: deep.Architecture
    medians: deep.Medians
    missed: np.ndarray | None = None

    def without(self, outliers: np.ndarray) -> "Plan":
        """The same for the other rows."""
        return self._replace(rows=Rows(*(each[~outliers] for each in self.rows)))

    def with_prior(self, **medians: float) -> "Plan":
        """The same with other medians."""
        return self._replace(medians=self.medians._replace(**medians))


def _errors(rng: np.random.Generator, plan: Plan, full: Length) -> np.ndarray:
    """Those of a short fit, in standard deviations of y."""
    rows, short = plan.rows, Length(full.chains, full.warmup, 2, math.ceil(full.steps / _SHORTER))
    means = fit_deep(rng, *plan[:3], short)[0].mean(rows.x)[:, 0]
    return np.asarray((rows.y - means) * rows.roots / plan.medians.spread)


def for_untied(rng: np.random.Generator, usual: Plan, full: Length) -> Plan:
    """Outliers get heavy tails, since under light ones the network would bend to reach them.

    But heavy tails take what is hard to fit for noise. So beside a pattern, outliers are left out.
    """
    (x, y, *_), heavy = usual.rows, usual.with_prior(freedom=_WITH_OUTLIERS)
    far, errors = peaks.far_values(x, y), _errors(rng, heavy, full)
    large = np.abs(errors) > _HARMLESS
    found = residuals.stand_out(errors) & large
    missed = patterns.find(rng, x[~far], errors[~far]).inputs
    along = missed if missed.any() else peaks.peak_inputs(x, y, found & ~far)
    if not along.any():
        return heavy if (far | found).any() else usual
    plan = usual.without(far | (peaks.lone(x[:, along], errors) & large))
    # A peak in all the inputs together does not say which of them matter.
    return plan._replace(missed=along if missed.any() or not along.all() else None)


def for_tied(rng: np.random.Generator, usual: Plan, full: Length) -> Plan:
    """Outliers are left out, since heavy tails would fit the commonest value alone.

    The noise gets a floor, or the network would fit that value exactly and chase every other.
    """
    (x, y, *_), spread = usual.rows, usual.medians.spread
    errors = _errors(rng, usual.with_prior(freedom=_WITH_OUTLIERS), full)
    found = residuals.among_ties(residuals.suspect, y / spread, errors)
    found &= np.abs(errors) > _HARMLESS
    plan = usual.without(far := peaks.far_values(x, y) | peaks.unless_peak(x, y, found))

    def with_floor(size: float) -> Plan:
        floor = np.clip(residuals.step(plan.rows.y)[1] / 2, _FLOOR * spread * size, spread * size)
        return plan.with_prior(floor=max(usual.medians.floor, floor))

    # Under heavy tails the errors are about the median, whose distance from the mean is a pattern.
    errors = _errors(rng, with_floor(errors[~far].std()), full)
    missed, rest = patterns.find(rng, plan.rows.x, errors)
    return with_floor(rest)._replace(missed=missed if missed.any() else None)
