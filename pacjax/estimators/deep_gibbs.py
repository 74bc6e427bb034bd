"""The Gibbs aggregate of deep networks: where its chains start, and what their draws predict."""

import itertools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor

from pacjax.arrays import chunks, padded, round_size
from pacjax.compiling import compiled, own_settings
from pacjax.model import deep
from pacjax.sampling import deep_chains
from pacjax.sampling.chains import Health
from pacjax.sampling.deep_chains import DeepDraws, Length
from pacjax.sampling.deep_potentials import DeepProblem, Rows
from pacjax.sampling.diagnostics import Diagnostics, effective_draws, probe_points, worst_rhat
from pacjax.sampling.hamiltonian import Information, Point
from pacjax.sampling.progress import Report, silent

_BLOCK = 1024  # The most rows in a block.
_ROWS_AN_INPUT = 20  # Chains start with no more inputs switched on than the rows can support.
_NETWORKS, _POINTS = 32, 256  # That are evaluated in one call.


@compiled("net", vectorised=True)
def _evaluate(net: deep.Architecture, medians: deep.Medians, draws: tuple, x: Any) -> Any:
    def one(draw: tuple) -> Any:
        heads = deep.forward(net, draw[0], x)
        return jnp.stack([heads[0], deep.noise_at(net, medians, draw[1], heads)])

    return jax.lax.map(one, draws)


@compiled("net")
def _scales(net: deep.Architecture, medians: deep.Medians, eta: Any) -> Any:
    return jax.vmap(lambda own: deep.flat_scales(net, medians, own))(eta)


def prior_scales(net: deep.Architecture, medians: deep.Medians, eta: np.ndarray) -> np.ndarray:
    """Each weight's prior standard deviation, for each row of `eta`."""
    blocks = padded(eta, _NETWORKS).reshape(-1, _NETWORKS, eta.shape[1])
    with own_settings():
        return np.concatenate([_scales(net, medians, block) for block in blocks])[: len(eta)]


@dataclass(frozen=True)
class DeepPosterior:
    r"""Draws of a deep network with one output. Its methods are those of a `Posterior`.

    The mean response is $f_w(x)$ plus `skew` times the noise's scale $\sigma(x)$.
    """

    net: deep.Architecture
    medians: deep.Medians
    draws: DeepDraws
    skew: float = 0.0

    def evaluate(
        self, x: Float[np.ndarray, "points dim"]
    ) -> Float[np.ndarray, "2 chains draws points"]:
        r"""Every draw of $f_w(x)$, and of the noise's scale $\sigma(x)$, in float64."""
        pooled = [each.reshape(-1, each.shape[2]) for each in self.draws[:2]]
        w, eta, columns = *(padded(each, _NETWORKS) for each in pooled), padded(x, _POINTS).T
        values = np.empty((len(w), 2, columns.shape[1]))
        with own_settings():
            for i, j in itertools.product(range(0, len(w), _NETWORKS), range(0, len(x), _POINTS)):
                networks, points = slice(i, i + _NETWORKS), slice(j, j + _POINTS)
                own = (w[networks], eta[networks]), columns[:, points]
                values[networks, :, points] = _evaluate(self.net, self.medians, *own)
        values = values[: len(pooled[0]), :, : len(x)].reshape(*self.draws.w.shape[:2], 2, len(x))
        return np.moveaxis(values, 2, 0)

    def functions(
        self, x: Float[np.ndarray, "points dim"], conditional: bool = False
    ) -> Float[np.ndarray, "chains draws points 1"]:
        """Every draw of the mean response. No layer is integrated out, so none is `conditional`."""
        centres, sigmas = self.evaluate(x)
        return (centres + self.skew * sigmas)[..., None]

    def _reduced(self, reduce: Any, x: np.ndarray) -> np.ndarray:
        return np.concatenate([reduce(self.functions(own), axis=(0, 1)) for (own,) in chunks(x)])

    def mean(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points 1"]:
        """The aggregate."""
        return self._reduced(np.mean, x)

    def std(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "points 1"]:
        """The posterior standard deviation of the mean response."""
        return self._reduced(np.std, x)

    @property
    def layers(self) -> list[np.ndarray]:
        """The draws of each matrix, with a row for each input, after one for any biases."""
        *hidden, output = self.net.matrices(self.draws.w)
        return [*hidden, output[..., :1]]

    @property
    def layer_scales(self) -> Float[np.ndarray, "chains draws scales"]:
        r"""The draws of $\rho_1$, for the bias and each input, and of $\rho_2$."""
        eta = self.draws.eta
        flat = prior_scales(self.net, self.medians, eta.reshape(-1, eta.shape[2]))
        first, bias, *_, last = self.net.layers(flat.reshape(*eta.shape[:2], -1))
        return np.concatenate([bias[..., 0, :], first[..., 0, :], last[..., 0, :1]], axis=2)

    @property
    def freedom(self) -> Float[np.ndarray, "chains draws"]:
        """The degrees of freedom of the noise, which are infinite if it is normal."""
        learned = deep.freedom(self.net, self.medians, self.draws.eta)
        return np.where("noise" in self.net.learned, learned, np.inf)

    @property
    def statistics(self) -> dict[str, np.ndarray]:
        """Each draw's `potential`, and the shares of its paths `accepted` or `divergent`."""
        shares = Health.of(self.draws.health).shares()
        return {"potential": self.draws.potential} | {
            k: shares[k] for k in ("accepted", "divergent")
        }


def in_blocks(rows: Rows, dtype: Any) -> Rows:
    """Cut the rows into blocks of one size. Every block gets a share of the padding."""
    blocks = -(-len(rows.y) // _BLOCK)
    size = round_size(-(-len(rows.y) // blocks))
    fields = (padded(each, blocks * size).reshape(size, blocks, *each.shape[1:]) for each in rows)
    return Rows(*(np.ascontiguousarray(np.moveaxis(each, 0, -1), dtype) for each in fields))


def _promising(rng: np.random.Generator, rows: Rows) -> np.ndarray:
    """The inputs that trees find most useful. They only set where the chains start.

    Among many idle inputs, a gradient cannot find one whose effect has no linear part.
    """
    x, y = rows[:2]
    room = max(4, len(x) // _ROWS_AN_INPUT)
    if x.shape[1] <= room:
        return np.ones(x.shape[1], bool)
    trees = ExtraTreesRegressor(64, min_samples_leaf=5, random_state=rng.integers(2**31))
    useful = trees.fit(x[:_BLOCK], rankdata(y[:_BLOCK])).feature_importances_
    return np.asarray(rankdata(-useful, "ordinal") <= room)


def _start(
    rng: np.random.Generator,
    net: deep.Architecture,
    medians: deep.Medians,
    rows: Rows,
    chains: int,
    missed: np.ndarray | None,
) -> tuple[Point, Information]:
    """Hidden layers from the prior, and small outputs. Also a guess at the information.

    The noise starts large and even, and with light tails unless there are outliers. Otherwise a
    narrow peak would be left to it.
    """
    eta = np.zeros((chains, sum(net.counts)))
    own = net.normals(eta)
    own.noise[:], own.law[:], own.shares[:] = 0.5, (-1.5, 1.2 if medians.freedom > 10 else -1), 0.7
    if missed is not None:  # Steep units and a small noise, or fast waves would pass for noise.
        own.noise[:], own.levels[:, 0], own.biases[:, 0] = -0.7, 1.5, 1.5
    usual = prior_scales(net, medians, eta)
    if "waist" in net.learned:  # A layer that starts wide is slow to narrow.
        own.shares[:, 1:], own.switches[:] = -1, rng.standard_normal(own.switches.shape)
    if "hidden" in net.learned:
        chosen = _promising(rng, rows) if missed is None else missed
        own.shares[:, 0], own.switches[:, : len(chosen)] = deep.switch_start(chosen)
    z = rng.standard_normal(usual.shape)
    net.layers(z)[-1][:] *= 0.1
    count = min(len(rows.y), _BLOCK)
    return Point(z, eta), Information(0.1 * count / usual**2, np.full_like(eta, count), usual)


def _precision(net: deep.Architecture, medians: deep.Medians, rows: Rows) -> type:
    """Single precision is twice as fast, but cannot hold extreme units or nearly exact data."""
    sizes = np.array([*medians[:4], np.abs(rows.x).max() or 1, rows.roots.max()])
    signal = rows.powers @ (rows.y * rows.roots / medians.sigma) ** 2
    return np.float32 if np.abs(np.log10(sizes)).max() < 5 and signal < 1e8 else np.float64


def _diagnose(posterior: DeepPosterior, probes: np.ndarray, iterations: int) -> Diagnostics:
    draws, values = posterior.draws, posterior.evaluate(probes)[0]
    ess, rhat = effective_draws(values), worst_rhat(values)
    eta = draws.eta[..., : draws.eta.shape[2] * bool(posterior.net.learned)]
    eta = eta[
        ..., : sum(posterior.net.counts[:4])
    ]  # Units can be permuted, and their switches too.
    shares = Health(*draws.health.sum(axis=(0, 1)).tolist()).shares()
    return Diagnostics(
        *(rhat, rhat, worst_rhat(draws.potential[..., None])),
        *(float(np.median(ess)), float(ess.min()), iterations),
        *(shares["accepted"], shares["divergent"], 0.0),
        *(worst_rhat(eta), float(np.min(effective_draws(eta), initial=np.inf))),
    )


def fit_deep(
    rng: np.random.Generator,
    rows: Rows,
    net: deep.Architecture,
    medians: deep.Medians,
    length: Length,
    report: Report = silent,
    missed: np.ndarray | None = None,
) -> tuple[DeepPosterior, Diagnostics]:
    """Sample the posterior, whatever the caller's JAX settings. `rows` are not yet in blocks.

    If an earlier fit left a pattern in its errors, `missed` marks the inputs of that pattern. The
    chains start with those alone. Pressed to fit, they would use others to tell the rows apart.
    """
    order = rng.permutation(len(rows.y))  # The warm-up starts on a part of them.
    rows, medians = Rows(*(each[order] for each in rows)), deep.Medians(*map(float, medians))
    start, information = _start(rng, net, medians, rows, length.chains, missed)
    blocks = in_blocks(rows, _precision(net, medians, rows))
    problem = DeepProblem(net, medians, blocks, len(blocks.y))
    # A GPU's default would round the products to ten bits.
    with own_settings(), jax.default_matmul_precision("highest"):
        pressed = missed is not None
        draws = deep_chains.sample(rng, problem, start, information, length, pressed, report)
    posterior = DeepPosterior(net, medians, draws)
    steps = deep_chains.warmup_steps(length, problem.blocks) + length.draws * length.steps
    probes = probe_points(rows.x[:_BLOCK])
    return posterior, _diagnose(posterior, probes, round(steps / deep_chains.STEPS))
