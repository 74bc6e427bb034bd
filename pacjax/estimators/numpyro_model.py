"""The Gibbs posterior as an ordinary NumPyro model, on all the weights."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
from jax.core import Tracer
from numpyro.distributions import Normal, StudentT

from pacjax.arrays import check_array, check_masses
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model import deep
from pacjax.model.activations import Activation, get_activation
from pacjax.model.network import Weights, network
from pacjax.model.priors import GAUSSIAN, GeneralPrior, Law, log_factors


def _general(prior: Any, width: int, rho1: Any, rho2: Any, beta: Any) -> GeneralPrior:
    if not isinstance(prior, GeneralPrior):
        learned = ["rho1", "rho2", *(["noise"] if beta is None else [])]
        prior = GeneralPrior(1.0, 1 / math.sqrt(width), prior, learned)
    elif beta is None:
        raise UsageError("A GeneralPrior needs beta: the temperature, or its prior median.")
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


def _one_layer(
    x: Any, outputs: int, width: int, given: tuple, prior: Any, activation: Activation
) -> tuple[Any, Any]:
    """f, and the standard deviation of the noise."""
    (rho1, rho2, beta), own = given, _general(prior, width, *given)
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
        _recorded("w2", outer * _normals("output", width, outputs)),
    )
    return network(w, jnp.asarray(x), activation), jnp.sqrt(temperature / 2)


def _many_layers(
    x: Any, widths: tuple[int, ...], given: tuple, activation: Activation
) -> tuple[Any, Any, Any]:
    """f, the scale of the noise, and its degrees of freedom if they are learned."""
    net, medians = deep.model((x.shape[1], *widths), (activation,), given)
    count = sum(net.counts)
    eta = _normals("eta", count) if net.learned else jnp.zeros(count)
    w = _recorded("w", deep.flat_scales(net, medians, eta) * _normals("weights", net.weights))
    heads = deep.forward(net, w, jnp.asarray(x).T)
    freedom = (
        _recorded("freedom", deep.freedom(net, medians, eta)) if "noise" in net.learned else None
    )
    return heads[0], _recorded("sigma", deep.noise_at(net, medians, eta, heads))[:, None], freedom


def numpyro_model(
    x: Any,
    y: Any = None,
    *,
    width: int | tuple[int, ...],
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

    A tuple of widths gives the model of `GibbsRegressor` for such a tuple, which expects
    standardised data. Its latent sites are `weights` and `eta`. `w`, `f`, `sigma` (the noise's
    scale at each row) and `freedom` (of its Student's law, if `beta` is None) follow.

    Args:
        x: The covariates, of shape (n, dim).
        y: The responses, of shape (n,) or (n, outputs). None draws them, as `Predictive` does.
        width: The number of hidden units $D_1$, or a tuple with one for each hidden layer.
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
    given, activation = (rho1, rho2, beta), get_activation(activation)
    for name, value in zip(("rho1", "rho2", "beta"), given, strict=True):
        if _is_known(value):
            check_positive(name, check_array(name, [value], (1,))[0])
    if _is_known(x):
        x = check_array("x", x, ("n", "dim"))
    if _is_known(y):
        y = check_array("y", y, (len(x),), (len(x), "outputs"))
    if _is_known(sample_weight):
        sample_weight = check_masses("sample_weight", sample_weight, len(x))
    weights = jnp.ones(len(x)) if sample_weight is None else sample_weight
    shape = y.shape if y is not None else (len(x), outputs) if outputs else (len(x),)
    columns, freedom = math.prod(shape[1:]), None
    if np.ndim(width) == 0:
        f, noise = _one_layer(x, columns, check_count("width", width), given, prior, activation)
    elif columns > 1 or prior not in ("gaussian", GAUSSIAN):
        raise UsageError(
            f"width={width} takes one column of y and the Gaussian prior. Give width as one number "
            "for several columns or another prior."
        )
    else:
        f, noise, freedom = _many_layers(x, deep.check_widths(width), given, activation)
    f, noise = (
        _recorded("f", f.reshape(shape)),
        noise / jnp.where(weights > 0, weights, 1)[:, None] ** 0.5,
    )
    noise = noise.reshape(len(x), *[1] * (len(shape) - 1))
    law = Normal(f, noise) if freedom is None else StudentT(freedom, f, noise)
    with numpyro.plate("rows", len(x)), numpyro.handlers.mask(mask=weights > 0):
        numpyro.sample("y", law.to_event(len(shape) - 1), obs=y)
