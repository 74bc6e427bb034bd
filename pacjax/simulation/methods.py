"""The built-in estimators, each in the form in which a trial calls it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pacjax.estimators.erm import TrainedNetwork, fit_erm
from pacjax.estimators.filters import fit_shift_oracle, fit_wavelets
from pacjax.estimators.gibbs import Posterior, fit_gibbs, fit_random_features
from pacjax.estimators.linear import fit_linear
from pacjax.model.activations import Activation
from pacjax.model.network import Prior
from pacjax.model.observations import Observations
from pacjax.sampling.convergence import converged
from pacjax.simulation.data import Data, Known, centred
from pacjax.simulation.designs import side_of
from pacjax.simulation.estimators import Estimate, FitOptions
from pacjax.simulation.risk import risk_of
from pacjax.sweep.cells import Result, rounded
from pacjax.targets.sobolev import frequency_norms
from pacjax.targets.spectra import cosine_coefficients

PENALTIES = (10.0, 1.0, 0.1, 0.01)  # 1 is the prior's own.
PLAIN_STEPS = 2  # Times the steps that each penalty gets.


@dataclass(frozen=True, kw_only=True)
class Aggregate(Estimate):
    """The mean of sampled networks, whose risk has a Monte Carlo error."""

    posterior: Posterior

    def risk(self, points: np.ndarray, truth: np.ndarray) -> Result:
        return risk_of(self.posterior, points, truth)

    def spread(self, x: np.ndarray) -> np.ndarray:
        return self.posterior.std(centred(x))[:, 0]


@dataclass(frozen=True, kw_only=True)
class Selected(Estimate):
    """One of several `candidates`. The least risk among them is what an oracle would choose."""

    candidates: list[Estimate]

    def risk(self, points: np.ndarray, truth: np.ndarray) -> Result:
        least = min(each.risk(points, truth)["risk"] for each in self.candidates)
        return super().risk(points, truth) | {"risk_best_choice": least}


def _model(
    data: Data, known: Known, given: FitOptions
) -> tuple[Observations, int, Activation, Prior, float]:
    """For the estimators that take the paper's prior alone; a trial gives them no other."""
    prior = Prior(given.prior.rho1, given.prior.rho2)
    return data.observations, known.width, given.activation, prior, known.beta


def gibbs(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    model = known.width, given.activation, given.prior, known.beta
    posterior, health = fit_gibbs(rng, data.observations, *model, given.sampler)
    kept = ["rhat", "rhat_mean", "rhat_potential", "ess_min"]
    kept += ["rhat_scales", "ess_scales"] if given.prior.learned else []
    columns = {name: rounded(getattr(health, name), 5) for name in kept}
    columns |= {"iterations": health.iterations, "converged": converged(health)}
    if given.prior.learned and posterior.scales is not None:
        rho1, rho2 = np.median(posterior.scales[..., -3:-1], axis=(0, 1))
        columns |= {"rho1_learned": rounded(rho1, 3), "rho2_learned": rounded(rho2, 3)}
    return Aggregate(lambda x: posterior.mean(centred(x))[:, 0], columns, posterior=posterior)


def random_features(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    posterior = fit_random_features(rng, *_model(data, known, given))
    return Estimate(lambda x: posterior.mean(centred(x))[:, 0])


def infinite_width(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    from pacjax.estimators.infinite_width import fit_infinite_width  # Slow to import.

    process = fit_infinite_width(*_model(data, known, given))
    return Estimate(lambda x: process(centred(x)))


def _trained(network: TrainedNetwork) -> Estimate:
    columns = {"penalty": network.penalty, "squares": rounded(network.squares)}
    return Estimate(lambda x: network.predict(centred(x))[:, 0], columns)


def erm(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    effort = PLAIN_STEPS * given.steps, given.restarts
    return _trained(fit_erm(rng, *_model(data, known, given), [0.0], *effort)[0])


def penalised_erm(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    effort = given.steps, given.restarts
    path = fit_erm(rng, *_model(data, known, given), PENALTIES, *effort)
    chosen = _trained(min(path, key=lambda network: network.mallows(known.noise)))
    return Selected(chosen.predict, chosen.columns, candidates=[_trained(each) for each in path])


def gaussian_process(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    from pacjax.estimators.gaussian_process import fit_gaussian_process  # Slow to import.

    process = fit_gaussian_process(data.observations, known.noise, known.smoothness, known.scale)
    return Estimate(lambda x: process(centred(x)))


def adaptive_gp(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    from pacjax.estimators.gaussian_process import fit_adaptive_process

    process = fit_adaptive_process(data.observations, known.noise)
    return Estimate(lambda x: process(centred(x)))


def _deviation(data: Data, known: Known) -> float:
    """Of a mean on a grid, whose counts differ by one at most."""
    return known.noise * float(np.sqrt(np.mean(1 / data.counts)))


def shift_oracle(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    return Estimate(fit_shift_oracle(data.means, _deviation(data, known), given.truth))


def wavelet(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    fits = [Estimate(fit) for fit in fit_wavelets(data.means, _deviation(data, known))]
    return Selected(fits[0].predict, candidates=fits)


def _rows(data: Data) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    seen = data.counts > 0
    return data.points[seen], data.means[seen], data.counts[seen]


def lasso(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    from pacjax.estimators.tabular import fit_lasso

    return Estimate(fit_lasso(rng, *_rows(data)))


def boosting(data: Data, known: Known, rng: Generator, given: FitOptions) -> Estimate:
    from pacjax.estimators.tabular import fit_boosting

    return Estimate(fit_boosting(rng, *_rows(data)))


def linear_oracle(
    data: Data, known: Known, rng: Generator, given: FitOptions, highest: float = np.inf
) -> Estimate:
    """It has as many terms as the design has points, and none of a frequency above `highest`."""
    side = side_of(len(data.points), known.dim)
    sizes = np.abs(cosine_coefficients(given.truth, side, known.dim))
    sizes = sizes * (frequency_norms(sizes.shape) <= highest)
    rows = Observations(data.points, data.counts, data.means[:, None])
    return Estimate(fit_linear(rows, sizes, known.noise))
