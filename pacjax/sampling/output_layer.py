r"""The output weights given the last hidden layer: their normal law, and what integrating leaves.

With the units' values $H$ and the responses $t$, both over the noise, output weights that are
standard normal a priori are $N(v, A^{-1})$, where $A = HH^\top + I$ and $v = A^{-1} H t$.
Integrating them out leaves the *collapsed* misfit
$(\|t - H^\top v\|^2 + \|v\|^2 + D_2 \log\det A)/2$.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from pacjax.sampling.variates import Key, normal, uniforms

MOST_ERROR = 0.25  # In the log posterior, from rounding. Up to 0.4, no draw showed a bias.
_HINT = 0.3  # The noise on a copy of an output weight, in prior standard deviations.


class Layer(NamedTuple):
    """A hidden layer with the products that moves reuse, all for the untempered problem."""

    z: Any  # The normals behind it.
    h: Float[Array, "width points"]
    gram: Float[Array, "width width"]  # H H^T
    overlap: Float[Array, "width outputs"]  # H t


class Belief(NamedTuple):
    """A normal law for the output weights before the data, which by default is their prior."""

    mean: Any = 0.0
    variance: Any = 1.0


class OutputLayer(NamedTuple):
    """The law of the output weights, and the collapsed misfit."""

    mean: Float[Array, "width outputs"]  # v
    root: Float[Array, "width width"]  # A^{-1} is root^T root.
    residual: Float[Array, "points outputs"]
    misfit: Float[Array, ""]

    @property
    def variances(self) -> Float[Array, " width"]:
        """The diagonal of $A^{-1}$."""
        return jnp.sum(self.root**2, axis=0)

    def draw(self, key: Key) -> Float[Array, "width outputs"]:
        """From this law."""
        return self.mean + self.root.T @ normal(uniforms(key, self.mean.shape)[0])

    def rounding_error(self, layer: Layer, t: Array, fraction: Any) -> Float[Array, ""]:
        """About how far rounding moves the log posterior.

        Each entry of $A$ and $Ht$ is off by its last digit. Solving magnifies that, and the more so
        the better a unit is explained by the others.
        """
        diagonal = 1 + fraction * jnp.sum(layer.gram * jnp.eye(len(layer.h)), axis=0)
        conditioning, squares = diagonal @ self.variances, fraction * jnp.sum(t**2)
        misfit = jnp.abs(squares - fraction * jnp.vdot(self.mean, layer.overlap)) / 2
        sizes = conditioning + jnp.sqrt(conditioning * squares) + misfit
        return jnp.finfo(sizes.dtype).eps * sizes


PRIOR = Belief()


def make_layer(z: Any, h: Float[Array, "width points"], t: Float[Array, "points outputs"]) -> Layer:
    """The units `z`, whose values are `h`."""
    return Layer(z, h, h @ h.T, h @ t)


def output_layer(
    layer: Layer, t: Float[Array, "points outputs"], fraction: Any = 1.0, belief: Belief = PRIOR
) -> OutputLayer:
    """Solve the ridge regression of `t` on the units, with the likelihood to this `fraction`."""
    identity = jnp.eye(len(layer.h))
    precision = fraction * layer.gram + identity / belief.variance
    factor = jax.lax.linalg.cholesky(precision, symmetrize_input=False)
    root = jax.lax.linalg.triangular_solve(factor, identity, left_side=True, lower=True)
    mean = root.T @ (root @ (fraction * layer.overlap + belief.mean / belief.variance))
    residual = t - (mean.T @ layer.h).T  # The shorter |t|^2 - t.Hv cancels at large n.
    squares = fraction * jnp.sum(residual**2) + jnp.sum((mean - belief.mean) ** 2) / belief.variance
    log_volume = t.shape[1] * jnp.sum(jnp.log(jnp.sum(factor * identity, axis=0)))
    return OutputLayer(mean, root, residual, squares / 2 + log_volume)


def hint(output: Array, noise: Array) -> Belief:
    """The output weights' law given only a noisy copy of them.

    The data pin a unit down in proportion to its output weight, so that should set its mass. But a
    mass must not depend on what a path moves. The copy stays fixed, and is drawn anew each time.
    """
    return Belief((output + _HINT * noise) / (1 + _HINT**2), _HINT**2 / (1 + _HINT**2))


def collapsed(point: Any, problem: Any, belief: Belief = PRIOR) -> tuple[Array, Array]:
    """The collapsed misfit of a problem of any depth, and the fit, which has no gradient."""
    h, t, rest = problem.regression(point)
    misfit, residual = _misfit(h, t, belief)
    return misfit + rest, t - residual


@jax.custom_vjp
def _misfit(h: Array, t: Array, belief: Belief) -> tuple[Array, Array]:
    return _forward(h, t, belief)[0]


def _forward(h: Array, t: Array, belief: Belief) -> tuple[tuple[Array, Array], tuple]:
    solved = output_layer(make_layer(None, h, t), t, 1.0, belief)
    return (solved.misfit, solved.residual), (h, solved)


def _backward(saved: tuple[Array, OutputLayer], cotangents: tuple[Array, Array]) -> tuple:
    r"""$dU/dH = D_2 A^{-1} H - v (t - H^\top v)^\top$, far cheaper than through the factoring."""
    (h, (mean, root, residual, _)), (cotangent, _) = saved, cotangents
    slope = (mean.shape[1] * root.T @ root) @ h - mean @ residual.T
    return cotangent * slope, cotangent * residual, None


_misfit.defvjp(_forward, _backward)
