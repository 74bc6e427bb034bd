"""The Gibbs posterior as an ordinary NumPyro model, on all the weights."""

import math
from typing import Any

import jax.numpy as jnp
import numpyro
from jax.core import Tracer
from numpyro.distributions import Normal

from pacjax.arrays import check_array, check_masses
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Weights, network
from pacjax.model.priors import GeneralPrior, Law, log_factors


def _general(prior: Any, width: int, rho1: Any, rho2: Any, beta: Any) -> GeneralPrior:
    if not isinstance(prior, GeneralPrior):
        learned = ["rho1", "rho2", *(["noise"] if beta is None else [])]
        prior = GeneralPrior(1.0, 1 / math.sqrt(width), prior, learned)
    elif beta is None:
        raise UsageError("A GeneralPrior needs beta: the temperature, or its prior median.")
    for name, value in {"rho1": rho1, "rho2": rho2, "beta": beta}.items():
        if _is_known(value):
            check_positive(name, check_array(name, [value], (1,))[0])
    # Given scales may be traced, as in a model around this one, so they multiply a 1 later.
    return prior.fixing(*(None if scale is None else 1.0 for scale in (rho1, rho2)))


def _is_known(value: Any) -> bool:
    return value is not None and not isinstance(value, Tracer)


def _recorded(name: str, value: Any) -> Any:
    """A deterministic site. Draws from another x may be substituted there, so it is never read."""
    numpyro.deterministic(name, value)
    return value


def _normals(name: str, *shape: int) -> Any:
    return numpyro.sample(name, Normal().expand(shape).to_event(len(shape)))


def numpyro_model(
    x: Any,
    y: Any = None,
    *,
    width: int,
    rho1: float | None = None,
    rho2: float | None = None,
    beta: float | None = None,
    prior: str | Law | GeneralPrior = "gaussian",
    activation: str | Activation = "tanh",
    sample_weight: Any = None,
    outputs: int | None = None,
) -> None:
    r"""The prior, and the likelihood $\exp(-\sum_i c_i \|y_i - f_w(x_i)\|^2/\beta)$.

    That is a normal one with $\sigma^2 = \beta/2$. The latent sites are standard normals: `hidden`,
    `output`, and `eta` if a scale is learned. `w1`, `w2`, `rho1` (the bias's first), `rho2`, `beta`
    and `f` are deterministic sites, and `y` is observed. The data are taken as they are, unscaled.
    A scale left at None is learned, under a log-normal hyperprior whose logarithm has the standard
    deviation 3, with the median 1 for $\rho_1$ and $\sigma$, and $D_1^{-1/2}$ for $\rho_2$.

    Args:
        x: The covariates, of shape (n, dim).
        y: The responses, of shape (n,) or (n, outputs). None draws them, as `Predictive` does.
        width: The number of hidden units $D_1$.
        rho1: The scale $\rho_1$ of the hidden weights.
        rho2: The standard deviation $\rho_2$ of the output weights.
        beta: The temperature $\beta$.
        prior: "gaussian", "laplace", "cauchy", "sharp" or a `Law`. A `GeneralPrior` also says which
            scales are learned, and about which medians.
        activation: $\sigma$, or its name.
        sample_weight: The $c_i$; all 1 by default. Under a given `beta`, grouped data can be passed
            as their means, with their counts here.
        outputs: Without `y`: the number of its columns, if it was a matrix.
    """
    own = _general(prior, check_count("width", width), rho1, rho2, beta)
    if _is_known(x):
        x = check_array("x", x, ("n", "dim"))
    if _is_known(y):
        y = check_array("y", y, (len(x),), (len(x), "outputs"))
    if _is_known(sample_weight):
        sample_weight = check_masses("sample_weight", sample_weight, len(x))
    weights = jnp.ones(len(x)) if sample_weight is None else sample_weight
    shape = y.shape if y is not None else (len(x), outputs) if outputs else (len(x),)
    dim, law = x.shape[1], own.unit_law
    owners = own.owners(dim)
    eta = _normals("eta", int(owners.max()) + 1) if own.learned else jnp.zeros(0)
    factors = jnp.exp(log_factors(eta, owners, own.spread))
    inner = _recorded("rho1", (own.rho1 if rho1 is None else rho1) * factors[:-2])
    outer = _recorded("rho2", (own.rho2 if rho2 is None else rho2) * factors[-2])
    temperature = _recorded("beta", (2.0 if beta is None else beta) * factors[-1] ** 2)
    hidden = law.weights(_normals("hidden", dim + 1 + law.spare_rows, width))
    w = Weights(
        _recorded("w1", inner[:, None] * hidden),
        _recorded("w2", outer * _normals("output", width, math.prod(shape[1:]))),
    )
    f = _recorded("f", network(w, jnp.asarray(x), get_activation(activation)).reshape(shape))
    noise = jnp.sqrt(temperature / (2 * jnp.where(weights > 0, weights, 1)))
    noise = noise.reshape(len(x), *[1] * (len(shape) - 1))
    with numpyro.plate("rows", len(x)), numpyro.handlers.mask(mask=weights > 0):
        numpyro.sample("y", Normal(f, noise).to_event(len(shape) - 1), obs=y)
