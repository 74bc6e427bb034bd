"""Fit a network of any depth to one column of a user's rows."""

import math
from functools import partial

import numpy as np

from pacjax.errors import UsageError
from pacjax.estimators.deep_gibbs import fit_deep
from pacjax.estimators.sklearn import defaults, noise, peaks, pilot, residuals, validation
from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.scaling import Scaling
from pacjax.estimators.sklearn.uneven import with_noise
from pacjax.model import deep
from pacjax.model.activations import Activation
from pacjax.model.observations import group_rows
from pacjax.sampling.deep_chains import gradient_seconds
from pacjax.sampling.deep_potentials import Rows
from pacjax.sampling.progress import Report
from pacjax.sampling.settings import Sampler, check_memory

_FARTHEST = 1e6  # Where gross outliers are cut, in units of the other rows' spread.
_MOST_OFFSET = 10.0  # Further out, the learned noise swallows the offset before the network does.


def _scaled(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, scale: bool
) -> tuple[Rows, Scaling, float]:
    """For a learned noise: the rows, their scaling, and y's spread without its far values."""
    distinct = np.unique(np.hstack([x, y]), axis=0)
    far = np.isin(y, distinct[peaks.far_values(distinct[:, :-1], distinct[:, -1]), -1])
    standard = Scaling.standard(y, weights * ~far[:, 0])
    if not scale and (offset := abs(standard.centre / standard.spread).item()) > _MOST_OFFSET:
        raise UsageError(
            f"The mean of y is {offset:.3g} standard deviations from zero, too far for a deep "
            "network with a given rho2. Centre y, or leave rho2 out."
        )
    cut = standard.apply(y).clip(-_FARTHEST, _FARTHEST)
    y = cut if scale else np.where(far, standard.undo(cut), y)
    scaling, spread = (standard, 1.0) if scale else (Scaling.none(1), standard.spread.item())
    return noise.separate_rows(noise.snapped(x), y, weights), scaling, spread


def fit_layers(
    rng: np.random.Generator,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    widths: tuple[int, ...],
    activations: tuple[Activation, ...],
    given: tuple[float | None, float | None, float | None],
    sampler: Sampler,
    effort: float | None,
    report: Report,
) -> Fitted:
    """`rows` are the scaled x, y and the weights. Of (ρ1, ρ2, β), those not `given` are learned."""
    (x, y, weights), (_, rho2, beta) = rows, given
    if (rho2, beta) != (None, None):
        validation.check_size_of("y", y)
    model = partial(deep.model, (x.shape[1], *widths), activations, given)
    if beta is None:
        own, scaling, spread = _scaled(x, y, weights, rho2 is None)
        net, medians = model(spread)
    else:
        validation.check_resolved(data := group_rows(x, y, weights), beta)
        own = Rows(data.points, data.means[:, 0], np.sqrt(data.counts), np.ones(len(data.counts)))
        scaling, (net, medians) = Scaling.none(1), model(math.sqrt(np.mean(y**2)) or 1.0)
    length = defaults.deep_length(net, count := len(own.y), sampler, effort)
    check_memory(2e-5 * length.chains * (length.draws + 32) * net.weights, max(widths), count)
    report(f"starting on {count} rows", length.gradients * gradient_seconds(net, count))
    if beta is None:
        counted = noise.written_out(own)
        tied = residuals.is_tied(counted.y)
        revise = pilot.for_tied if tied else pilot.for_untied
        plan = revise(rng, pilot.Plan(own, net, medians), length)
        posterior, health = fit_deep(rng, *plan[:3], length, report, plan.missed)
        return with_noise(rng, posterior, health, scaling, counted, tied)
    posterior, health = fit_deep(rng, own, net, medians, length, report)
    scales = np.insert(posterior.layer_scales, x.shape[1] + 2, beta, axis=2)
    sigmas, widening = noise.at_temperature(beta, posterior, x, y, weights)
    return Fitted(
        posterior, health, scaling, scales, np.tile(sigmas, (*scales.shape[:2], 1)), widening
    )
