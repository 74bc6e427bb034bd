"""Fit one hidden layer to a user's rows, with the output weights integrated out."""

from functools import partial

import numpy as np

from pacjax.errors import UsageError
from pacjax.estimators.gibbs import fit_gibbs
from pacjax.estimators.sklearn import defaults, noise, validation
from pacjax.estimators.sklearn.fitted import Fitted
from pacjax.estimators.sklearn.scaling import Scaling
from pacjax.model.activations import Activation
from pacjax.model.observations import group_rows
from pacjax.model.priors import Law
from pacjax.sampling.progress import Report
from pacjax.sampling.settings import Sampler


def fit_layer(
    rng: np.random.Generator,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    width: int,
    activation: Activation,
    law: Law,
    given: tuple[float | None, float | None, float | None],
    sampler: Sampler,
    report: Report,
) -> Fitted:
    """`rows` are the scaled x, y and the weights. Of (ρ1, ρ2, β), those not `given` are learned.

    A learned noise is that of one output.
    """
    (x, y, weights), (rho1, rho2, given_beta) = rows, given
    if rho2 is None and given_beta is None:
        scaling = Scaling.standard(y, weights)
    else:
        validation.check_size_of("y", y)
        scaling = Scaling.none(y.shape[1])
    x = x if given_beta else noise.snapped(x)
    data = group_rows(x, y := scaling.apply(y), weights)
    used = data if given_beta else noise.discounted(data)
    used, prior, beta = defaults.complete_model(used, width, law, *given)
    validation.check_resolved(used, beta)
    sampler = defaults.suit_sampler(sampler, prior, width, data)
    sample = partial(fit_gibbs, rng, used, width, activation, prior, beta)
    posterior, health = sample(sampler, report)
    if again := defaults.second_try(sampler, prior, health):
        posterior, health = sample(again, report)
    if not np.isfinite(posterior.output).all():
        raise UsageError(
            "The data are so nearly exact, beside the size of y, that rounding broke the "
            "sampler. Centre y, or give a larger beta."
        )
    scales, widening = np.asarray(posterior.scales), None
    if rho1 is None and defaults.is_sparse(law, x.shape[1]):  # The weights show what is relevant.
        scales[..., 1:-2] = np.sqrt(np.mean(posterior.hidden[:, :, 1:] ** 2, axis=3))
    if given_beta:
        sigmas, widening = noise.at_temperature(beta, posterior, x, y, weights)
        sigmas = np.tile(sigmas, (*scales.shape[:2], 1))
    else:  # The noise of the points' means, and the rows' scatter about them, for a mean weight.
        squares = len(data.points) * scales[..., -1:] / 2 + data.scatter
        sigmas = np.sqrt(squares / data.counts.sum())
    return Fitted(posterior, health, scaling, scales, sigmas, widening)
