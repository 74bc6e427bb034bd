r"""The same network, trained by penalised least squares, as in section 6.3 of the paper.

It minimises $\sum_i \|y_i - f_w(x_i)\|^2/\beta + \lambda(\|w_1/\rho_1\|^2 + \|w_2/\rho_2\|^2)/2$,
so $\lambda = 1$ is the mode of the Gibbs posterior and $\lambda = 0$ is plain least squares. At
large n the output layer is too badly conditioned for gradient steps. It is solved exactly at every
step instead (variable projection), and Adam moves the hidden layer alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pacjax.compiling import compiled, own_settings
from pacjax.errors import UsageError, check_count, check_positive
from pacjax.model import ensemble
from pacjax.model.activations import Activation
from pacjax.model.descent import minimise, solve_ridge
from pacjax.model.network import Prior, check_papers
from pacjax.model.observations import Observations
from pacjax.sampling.potentials import Problem, make_problem

_LEARNING_RATE = 0.1  # In units of the prior's standard deviation.
_LEAST_RIDGE = 1e-13  # Of the Gram matrix's trace: below it, float64 cannot solve for the outputs.


@dataclass(frozen=True)
class TrainedNetwork:
    r"""The network that `fit_erm` found at one penalty.

    Attributes:
        hidden: $w_1$. Its first row holds the biases.
        output: $w_2$.
        activation: $\sigma$.
        penalty: $\lambda$.
        squares: Its sum of squared errors, less the spread of the rows about their means.
        freedom: The trace of the hat matrix of the network linearised about these weights.
    """

    hidden: Float[np.ndarray, "inputs width"]
    output: Float[np.ndarray, "width outputs"]
    activation: Activation
    penalty: float
    squares: float
    freedom: float

    def predict(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points outputs"]:
        """$f_w(x)$ in float64, at points without the constant coordinate."""
        return ensemble.evaluate(self.hidden[None], self.output[None], x, self.activation)[0]

    def mallows(self, noise: float) -> float:
        r"""Mallows' $C_p$, which estimates the error on the design from the data alone.

        It is `squares` plus $2\sigma^2$ times `freedom`, where `noise` is the standard deviation
        $\sigma$ of one response. This leaves out a constant that all fits to the same data share.
        """
        return self.squares + 2 * noise**2 * self.freedom


@compiled()
def _train(start: Array, problem: Problem, penalty: Array, steps: Array) -> tuple[Array, ...]:
    def loss(z: Array) -> Array:
        h = problem.features(z)
        # The outputs are optimal, so holding them fixed leaves the gradient as it is.
        v, ridge = solve_ridge(jax.lax.stop_gradient(h), problem.response, penalty, _LEAST_RIDGE)
        squares = jnp.sum((problem.response - h.T @ v) ** 2)
        # The loss falls by decades, and Adam's memory of the first gradients would stall it.
        return jnp.log(squares + ridge * jnp.sum(v**2) + penalty * jnp.sum(z**2) + 1e-100)

    z, least = minimise(loss, start, steps, _LEARNING_RATE)
    before = z.T @ problem.inputs
    ones = jnp.ones_like(before)
    h, slopes = jax.jvp(lambda u: problem.activation(u) * problem.scale, (before,), (ones,))
    return least, z, *solve_ridge(h, problem.response, penalty, _LEAST_RIDGE), h, slopes


def _freedom(
    h: np.ndarray, slopes: np.ndarray, v: np.ndarray, inputs: np.ndarray, ridge: float
) -> float:
    by_hidden = np.einsum("ip,up,uo->poiu", inputs, slopes, v).reshape(h.shape[1] * v.shape[1], -1)
    jacobian = np.hstack([by_hidden, np.kron(h.T, np.eye(v.shape[1]))])
    squares = np.linalg.svd(jacobian, compute_uv=False) ** 2
    return float(np.sum(squares / (squares + ridge)))


def fit_erm(
    rng: np.random.Generator,
    data: Observations,
    width: int,
    activation: Activation,
    prior: Prior,
    beta: float,
    penalties: Sequence[float] = (0.0,),
    steps: int = 200,
    restarts: int = 3,
) -> list[TrainedNetwork]:
    r"""Minimise the penalised empirical risk along a path of penalties, in float64.

    A restart begins at a prior draw and visits the penalties in the order given, each from where
    the last one ended. So list them from the strongest to the weakest. It takes `steps` Adam steps
    at each.

    `penalties` are the values of $\lambda \ge 0$, and `prior` gives the scales $\rho_1$ and
    $\rho_2$. For each penalty, the result has the restart with the least objective.
    """
    check_papers(prior)
    check_positive("beta", beta)
    check_count("steps", steps)
    if not all(0 <= penalty < math.inf for penalty in penalties):
        raise UsageError(f"The penalties are {list(penalties)}. Use finite numbers of at least 0.")
    shape = check_count("restarts", restarts), data.points.shape[1] + 1, check_count("width", width)
    starts, networks = list(rng.standard_normal(shape)), []
    with own_settings():
        problem = make_problem(data, activation, prior, beta)
        inputs, response = np.asarray(problem.inputs), np.asarray(problem.response)
        for penalty in map(float, penalties):
            runs = [jax.device_get(_train(z, problem, penalty, steps)) for z in starts]
            starts = [run[1] for run in runs]
            _, z, v, ridge, h, slopes = min(runs, key=lambda run: float(run[0]))
            squares = beta / 2 * float(np.sum((response - h.T @ v) ** 2))
            freedom = _freedom(h, slopes, v, inputs, float(ridge))
            weights = prior.rho1 * z, prior.rho2 * v
            networks.append(TrainedNetwork(*weights, activation, penalty, squares, freedom))
    return networks
