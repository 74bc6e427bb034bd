"""Fit a network of any depth to one column of a user's rows."""

import math
from functools import partial

import numpy as np

from pacjax.errors import UsageError
from pacjax.estimators.deep_gibbs import diagnose, fit_deep
from pacjax.estimators.sklearn import choice, defaults, noise, outliers, validation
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

_FARTHEST = 100.0  # Standard deviations. What may be an outlier is drawn in so far for the trial.
_MOST_OFFSET = 10.0  # Further out, the learned noise swallows the offset before the network does.


def fit_layers(
    rng: np.random.Generator,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    widths: tuple[int, ...],
    activations: tuple[Activation, ...],
    given: tuple[float | None, float | None, float | None],
    sampler: Sampler,
    effort: float | None,
    company: float,
    report: Report,
) -> Fitted:
    """`rows` are the scaled x, y and the weights. Of (ρ1, ρ2, β), those not `given` are learned.

    `company` is as for `outliers.lack_company`.
    """
    (x, y, weights), (_, rho2, beta) = rows, given
    if (rho2, beta) != (None, None):
        validation.check_size_of("y", y)
    model = partial(deep.model, (x.shape[1], *widths), activations, given)
    net, medians = model(1.0 if beta is None else math.sqrt(np.mean(y**2)) or 1.0)
    if beta is None:
        own, row = noise.separate_rows(noise.snapped(x), y, weights)
    else:
        validation.check_resolved(data := group_rows(x, y, weights), beta)
        own = Rows(data.points, data.means[:, 0], np.sqrt(data.counts), np.ones(len(data.counts)))
    short, length = defaults.deep_lengths(net, count := len(own.y), sampler, effort, beta is None)
    check_memory(2e-5 * length.chains * (length.draws + 32) * net.weights, max(widths), count)
    seconds = (short.gradients + length.gradients) * gradient_seconds(net, count)
    report(f"starting on {count} rows", seconds)
    if beta is not None:
        posterior = fit_deep(rng, own, net, [medians] * length.chains, length, report)
        scales = np.insert(posterior.layer_scales, x.shape[1] + 2, beta, axis=2)
        sigmas, widening = noise.at_temperature(beta, posterior, x, y, weights)
        sigmas, health = np.tile(sigmas, (*scales.shape[:2], 1)), diagnose(posterior, own, length)
        return Fitted(posterior, health, Scaling.none(1), scales, sigmas, widening)

    def attempt(rows: Rows, suspect: np.ndarray) -> tuple[Scaling, Rows, list, choice.Trial]:
        standard = Scaling.standard(rows.y[:, None], rows.weights * ~suspect)
        if rho2 is not None and (offset := abs(standard.centre / standard.spread)) > _MOST_OFFSET:
            raise UsageError(
                f"The mean of y is {offset.item():.3g} standard deviations from zero, too far for "
                "a deep network with a given rho2. Centre y, or leave rho2 out."
            )
        scaling = standard if rho2 is None else Scaling.none(1)
        near = np.where(suspect, rows.y.clip(*standard.undo(np.r_[-1, 1] * _FARTHEST)), rows.y)
        rows = rows._replace(y=scaling.apply(near))
        models = choice.plain_models(model((standard.spread / scaling.spread).item())[1])
        return scaling, rows, models, choice.Trial.run(rng, rows, net, models, short, count, report)

    suspect = outliers.lack_company(own.y / 2 - np.median(own.y / 2), own, company)
    scaling, kept, models, trial = attempt(own, suspect)
    far = outliers.find(rng, own, kept, scaling, trial, company)
    if (far | suspect).any():  # The first trial was then on other responses.
        scaling, kept, models, trial = attempt(Rows(*(each[~far] for each in own)), far[~far])
    chosen = trial.share_out(kept, length.chains)
    models, moments = trial.restrained(kept, models)
    posterior = fit_deep(rng, kept, net, [models[k] for k in chosen], length, report, count)
    found = {"outliers": far[row], "models": tuple(choice.MODELS[k] for k in chosen)}
    health = diagnose(posterior, kept, length)
    return with_noise(rng, posterior, health, scaling, kept, moments[:, chosen], **found)
