r"""The exponentially weighted aggregate of section 4.1: the mean of $f_w$ under the Gibbs posterior

$$\hat\pi(dw) \propto \exp(-\textstyle\sum_i \|y_i - f_w(x_i)\|^2/\beta)\, \pi(dw).$$
"""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from pacjax.arrays import padded
from pacjax.compiling import compiled, own_settings
from pacjax.errors import check_positive
from pacjax.model import ensemble
from pacjax.model.activations import Activation
from pacjax.model.network import Prior, check_papers
from pacjax.model.observations import Observations
from pacjax.model.priors import GAUSSIAN, LAWS, GeneralPrior, log_factors
from pacjax.sampling.chains import Health
from pacjax.sampling.convergence import STRICT, THRESHOLDS, grow
from pacjax.sampling.diagnostics import Diagnostics, effective_draws, probe_points, worst_rhat
from pacjax.sampling.kernels import Draws
from pacjax.sampling.output_layer import make_layer, output_layer
from pacjax.sampling.potentials import Problem, make_problem
from pacjax.sampling.progress import Report, silent
from pacjax.sampling.rounds import rounds
from pacjax.sampling.settings import Sampler, check_size

_MANY_POINTS = 256  # Fewer gain too little from float32 to be worth another compilation.


def _pooled(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, *array.shape[2:])


@dataclass(frozen=True)
class Posterior:
    r"""Draws of the weights, from which the aggregate and its spread are estimated.

    The methods take points `x` without the constant coordinate.

    Attributes:
        hidden: The draws of $w_1$. The first of the inputs is the constant.
        output: The draws of $w_2$.
        output_mean: The mean of `output` given `hidden`. The aggregate uses it, as it varies less.
        activation: $\sigma$.
        scales: The draws of the bias's $\rho_1$, each covariate's, $\rho_2$ and $\beta$, in that
            order. A scale that is not learned is constant. Only `fit_gibbs` gives them.
        statistics: By name, each draw's `potential`, and the shares of its moves that were
            `accepted`, `divergent` or `saturated`, from there too. They are shares of Hamiltonian
            paths, but without any, `accepted` is that of the units drawn afresh from the prior.
    """

    hidden: Float[np.ndarray, "chains draws inputs width"]
    output: Float[np.ndarray, "chains draws width outputs"]
    output_mean: Float[np.ndarray, "chains draws width outputs"]
    activation: Activation
    scales: Float[np.ndarray, "chains draws scales"] | None = None
    statistics: dict[str, np.ndarray] | None = None

    @property
    def layers(self) -> list[np.ndarray]:
        """`hidden` and `output`."""
        return [self.hidden, self.output]

    def chain_means(
        self, x: Float[np.ndarray, "points dim"]
    ) -> Float[np.ndarray, "chains points outputs"]:
        """Each chain's estimate of the aggregate. Their spread measures the Monte Carlo error."""
        pairs = zip(self.hidden, self.output_mean, strict=True)
        return np.stack([ensemble.moments(*pair, x, self.activation)[0] for pair in pairs])

    def mean(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points outputs"]:
        r"""The aggregate $\hat f_n(x) = \int f_w(x)\, \hat\pi(dw)$, estimated from all chains."""
        weights = _pooled(self.hidden), _pooled(self.output_mean)
        return ensemble.moments(*weights, x, self.activation)[0]

    def std(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points outputs"]:
        """The posterior standard deviation of $f_w(x)$ over all chains, without response noise."""
        weights = _pooled(self.hidden), _pooled(self.output)
        return np.sqrt(ensemble.moments(*weights, x, self.activation)[1])

    def gradient(
        self, x: Float[np.ndarray, "points dim"]
    ) -> Float[np.ndarray, "points dim outputs"]:
        r"""The slopes $\partial \hat f_n/\partial x_j$, which show the covariates in use.

        The derivative $\sigma'$ is taken by a central difference.
        """
        hidden, step, total = _pooled(self.hidden), 1e-5, 0.0
        for w1, w2 in zip(hidden, _pooled(self.output_mean), strict=True):
            sums = w1[0] + x @ w1[1:] + np.reshape([step, -step], (2, 1, 1))
            above, below = ensemble.activate(self.activation, sums)
            total += w1[1:] @ ((above - below)[:, :, None] * w2)
        return np.asarray(total) / (2 * step * len(hidden))

    def functions(
        self, x: Float[np.ndarray, "points dim"], conditional: bool = False
    ) -> Float[np.ndarray, "chains draws points outputs"]:
        """Every draw of $f_w(x)$, or of its mean given the hidden layer if `conditional`."""
        output = _pooled(self.output_mean if conditional else self.output)
        values = ensemble.evaluate(_pooled(self.hidden), output, x, self.activation)
        return values.reshape(*self.hidden.shape[:2], *values.shape[1:])


def _posterior(draws: Draws, prior: Prior | GeneralPrior, activation: Activation) -> Posterior:
    hidden, output, output_mean = map(np.asarray, draws[:3])
    return Posterior(prior.rho1 * hidden, prior.rho2 * output, prior.rho2 * output_mean, activation)


def _scales(eta: Any, prior: GeneralPrior, beta: float, dim: int) -> np.ndarray:
    logs = log_factors(eta, prior.owners(dim), prior.spread)
    logs[..., -1] *= 2  # The last scale is that of σ, and β is proportional to σ².
    return np.asarray(np.exp(logs) * [*[prior.rho1] * (dim + 1), prior.rho2, beta])


def diagnose(
    draws: Draws,
    iterations: int,
    prior: Prior | GeneralPrior,
    activation: Activation,
    probes: np.ndarray,
) -> Diagnostics:
    r"""Judge the draws by their predictions at the probe points, and by any learned scales.

    Each layer of `draws` is in units of its $\rho_\ell$, and `probes` has the shape (probes, dim).
    `iterations` is the length of each chain, warm-up included, and is only recorded.
    """
    posterior = _posterior(draws, prior, activation)
    # One pass over the units gives the draws and their conditional means.
    both = np.concatenate([posterior.output, posterior.output_mean], axis=3)
    values = replace(posterior, output=both, output_mean=both).functions(probes)
    shape = (*draws.potential.shape, -1)
    predictions, means = (each.reshape(shape) for each in np.split(values, 2, axis=3))
    ess, eta = effective_draws(predictions), np.asarray(draws.eta)
    health = Health(*np.sum(draws.health, axis=(0, 1)).tolist())
    accepted, divergent, saturated = health.shares().values()
    return Diagnostics(
        worst_rhat(predictions),
        worst_rhat(means),
        worst_rhat(np.asarray(draws.potential).reshape(shape)),
        float(np.median(ess)),
        float(np.min(ess)),
        iterations,
        *(accepted, divergent, saturated),
        worst_rhat(eta),
        float(np.min(effective_draws(eta), initial=np.inf)),
        health.paths > 0,
    )


def _suits_float32(problem: Problem, width: int) -> bool:
    """Whether it would save time, and `rounding_error` is sure to stay far below its limit."""
    if problem.learning or problem.law != GAUSSIAN or len(problem.scale) < _MANY_POINTS:
        return False
    sizes = width * np.sum((problem.activation.bound * problem.scale) ** 2)
    moderate = 1e-3 < np.abs(problem.inputs[1:]).max() < 1e3 and problem.scale.max() > 1e-6
    return bool(moderate and sizes + np.sum(problem.response**2) < 5e5)


def fit_gibbs(
    rng: np.random.Generator,
    data: Observations,
    width: int,
    activation: Activation,
    prior: Prior | GeneralPrior,
    beta: float,
    sampler: Sampler | None = None,
    report: Report = silent,
) -> tuple[Posterior, Diagnostics]:
    """Sample the Gibbs posterior, whatever the caller's JAX settings. The draws are float64.

    If the noise is learned, `beta` is the temperature's prior median. `sampler` is `Sampler()` by
    default. `report` is called with a few words on the progress, before each batch of steps.

    Chains that have not converged are returned without a warning. A fit is refused if `Law.check`
    fails, or if `pacjax.sampling.settings.check_size` refuses the width or the memory.
    """
    sampler = sampler or Sampler()
    check_positive("beta", beta)
    check_size(width, len(data.points), data.points.shape[1] + 1, sampler)
    probes = probe_points(data.points)

    def judge(draws: Draws, iterations: int) -> Diagnostics:
        return diagnose(draws, iterations, prior, activation, probes)

    problem = make_problem(data, activation, prior, beta)
    with own_settings(), jax.enable_x64(not _suits_float32(problem, width)):
        if problem.law not in LAWS.values():
            problem.law.check()
        growing = rounds(rng, problem, width, sampler, judge, report)
        limits = STRICT if sampler.strict else THRESHOLDS
        draws, diagnostics = grow(growing, sampler.draws is not None, limits)
    scales = _scales(draws.eta, GeneralPrior.of(prior), beta, data.points.shape[1])
    statistics = Health.of(draws.health).shares() | {"potential": draws.potential}
    posterior = _posterior(draws, prior, activation)
    return replace(posterior, scales=scales, statistics=statistics), diagnostics


@compiled()
def _output_mean(h: Any, response: Any) -> Any:
    return output_layer(make_layer(None, h, response), response).mean


def fit_random_features(
    rng: np.random.Generator,
    data: Observations,
    width: int,
    activation: Activation,
    prior: Prior,
    beta: float,
) -> Posterior:
    """The aggregate over output weights alone, the hidden layer left at one prior draw.

    The result is one chain of one network, which is exactly the posterior mean. So its `std` is
    zero, and not the posterior's. Only the paper's prior is accepted.
    """
    check_papers(prior)
    z = rng.standard_normal((data.points.shape[1] + 1, width))
    problem = make_problem(data, activation, prior, beta).padded()
    h = ensemble.activate(activation, z.T @ np.asarray(problem.inputs)) * problem.scale
    with own_settings():
        mean = np.asarray(_output_mean(padded(h, 8), problem.response))
    output = prior.rho2 * mean[None, None, :width]
    return Posterior(prior.rho1 * z[None, None], output, output, activation)
