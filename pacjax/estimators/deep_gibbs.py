"""The Gibbs aggregate of deep networks: where its chains start, and what their draws predict."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from pacjax.arrays import chunks, in_chunks, padded, round_size
from pacjax.compiling import compiled, own_settings
from pacjax.estimators import screening
from pacjax.model import deep
from pacjax.sampling import deep_chains, kronecker
from pacjax.sampling.chains import Health
from pacjax.sampling.deep_chains import Chains, DeepDraws, Length
from pacjax.sampling.deep_potentials import DeepProblem, Rows
from pacjax.sampling.diagnostics import Diagnostics, effective_draws, probe_points, worst_rhat
from pacjax.sampling.hamiltonian import Information, Point
from pacjax.sampling.progress import Report, silent

_BLOCK = 1024  # The most rows in a block.
_NETWORKS, _POINTS = 16, 256  # That are evaluated in one call.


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

    Each chain has its own `medians`, and so its own model of the noise. The mean response is
    $f_w(x)$ plus the draw's `skew` times the noise's scale $\sigma(x)$.
    """

    net: deep.Architecture
    medians: Sequence[deep.Medians]
    draws: DeepDraws
    skew: Any = 0.0

    def evaluate(
        self, x: Float[np.ndarray, "points dim"]
    ) -> Float[np.ndarray, "2 chains draws points"]:
        r"""Every draw of $f_w(x)$, and of the noise's scale $\sigma(x)$, in float64."""
        w, eta = (padded(each, 1, _NETWORKS) for each in self.draws[:2])
        columns, draws = padded(x, _POINTS).T, self.draws.w.shape[1]
        values = np.empty((*w.shape[:2], 2, columns.shape[1]))
        starts = range(len(w)), range(0, draws, _NETWORKS), range(0, len(x), _POINTS)
        with own_settings():
            for chain, i, j in itertools.product(*starts):
                some, points = (chain, slice(i, i + _NETWORKS)), slice(j, j + _POINTS)
                own = self.medians[chain], (w[some], eta[some]), columns[:, points]
                values[*some, :, points] = _evaluate(self.net, *own)
        return np.moveaxis(values[:, :draws, :, : len(x)], 2, 0)

    def functions(
        self, x: Float[np.ndarray, "points dim"], conditional: bool = False
    ) -> Float[np.ndarray, "chains draws points 1"]:
        """Every draw of the mean response. No layer is integrated out, so none is `conditional`."""
        centres, sigmas = self.evaluate(x)
        return (centres + np.expand_dims(self.skew, -1) * sigmas)[..., None]

    def moments(self, x: Float[np.ndarray, "points dim"]) -> Float[np.ndarray, "3 chains points"]:
        """In each chain: the mean and the variance of $f_w(x)$, and the noise's mean scale."""
        values = (self.evaluate(own) for (own,) in chunks(x))
        return np.concatenate([[f.mean(1), f.var(1), sigmas.mean(1)] for f, sigmas in values], 2)

    def _reduced(self, reduce: Any, x: np.ndarray) -> np.ndarray:
        return in_chunks(lambda own: reduce(self.functions(own), axis=(0, 1)), x)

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
        pairs = zip(self.medians, self.draws.eta, strict=True)
        flat = np.array([prior_scales(self.net, *each) for each in pairs])
        first, bias, *_, last = self.net.layers(flat)
        return np.concatenate([bias[..., 0, :], first[..., 0, :], last[..., 0, :1]], axis=2)

    @property
    def freedom(self) -> Float[np.ndarray, "chains draws"]:
        """The degrees of freedom of the noise, which are infinite if it is normal."""
        pairs = zip(self.medians, self.draws.eta, strict=True)
        learned = [deep.freedom(self.net, *each) for each in pairs]
        return np.where("noise" in self.net.learned, learned, np.inf)

    @property
    def statistics(self) -> dict[str, np.ndarray]:
        """Each draw's `potential`, and the shares of its paths `accepted` or `divergent`."""
        shares = Health.of(self.draws.health).shares()
        return {"potential": self.draws.potential} | {
            k: shares[k] for k in ("accepted", "divergent")
        }


def in_blocks(rows: Rows, dtype: Any, room: int) -> tuple[Rows, int]:
    """Cut the rows into blocks of one size, and count those in use. They share the padding.

    The shape depends only on `room`, so that a fit to half of the rows compiles nothing new.
    """
    blocks = 2 * -(-room // (2 * _BLOCK))
    used = -(-len(rows.y) // (size := round_size(-(-room // blocks))))
    fields = (padded(each, used * size).reshape(size, used, *each.shape[1:]) for each in rows)
    return Rows(*(padded(np.moveaxis(f, 0, -1).astype(dtype, "C"), blocks) for f in fields)), used


def _start(
    rng: np.random.Generator, net: deep.Architecture, medians: Sequence[deep.Medians], rows: Rows
) -> Chains:
    """Hidden layers from the prior, small outputs, and a noise that is large and even.

    A rough chain has steep units and a small noise, or fast waves would pass for noise. It has few
    inputs, or it would use the others to tell the rows apart.
    """
    rough = np.array([each.rough for each in medians], bool)
    own = net.normals(eta := np.zeros((len(rough), sum(net.counts))))
    own.noise[:], own.law[:, 0], own.shares[:] = 0.5, -1.5, 0.7
    own.noise[rough], own.levels[rough, 0], own.biases[rough, 0] = -0.7, 1.5, 1.5
    usual = prior_scales(net, medians[0], eta)
    if "waist" in net.learned:  # A layer that starts wide is slow to narrow.
        own.shares[:, 1:], own.switches[:] = -1, rng.standard_normal(own.switches.shape)
    for which, screen in ((~rough, screening.useful_to_trees), (rough, screening.strongest_alone)):
        if which.any() and "hidden" in net.learned:
            share, switches = deep.switch_start(screen(rng, rows.x, rows.y))
            own.shares[which, 0], own.switches[which, : len(switches)] = share, switches
    z, count = rng.standard_normal(usual.shape), min(len(rows.y), _BLOCK)
    net.layers(z)[-1][:] *= 0.1
    guess = Information(0.1 * count / usual**2, np.full_like(eta, count), usual)
    tuning = guess, kronecker.identity(net, len(z)), np.full(len(z), 0.05)
    return Chains(Point(z, eta), *tuning, np.zeros(len(z), bool))


def _precision(medians: deep.Medians, rows: Rows) -> type:
    """Single precision is twice as fast, but cannot hold extreme units or nearly exact data."""
    sizes = np.array([*medians[:4], np.abs(rows.x).max() or 1, rows.roots.max()])
    signal = rows.powers @ (rows.y * rows.roots / medians.sigma) ** 2
    return np.float32 if np.abs(np.log10(sizes)).max() < 5 and signal < 1e8 else np.float64


def diagnose(posterior: DeepPosterior, rows: Rows, length: Length) -> Diagnostics:
    """The health of a run of this length on these rows."""
    draws, values = posterior.draws, posterior.evaluate(probe_points(rows.x[:_BLOCK]))[0]
    ess, rhat = effective_draws(values), worst_rhat(values)
    # Units can be permuted, and so can their switches, which come last.
    eta = draws.eta[..., : sum(posterior.net.counts[:4]) * bool(posterior.net.learned)]
    shares = Health(*draws.health.sum(axis=(0, 1)).tolist()).shares()
    warmup = deep_chains.warmup_steps(length, -(-len(rows.y) // _BLOCK))
    return Diagnostics(
        *(rhat, rhat, worst_rhat(draws.potential[..., None])),
        *(float(np.median(ess)), float(ess.min())),
        round((warmup + length.draws * length.steps) / deep_chains.STEPS),
        *(shares["accepted"], shares["divergent"], 0.0),
        *(worst_rhat(eta), float(np.min(effective_draws(eta), initial=np.inf))),
    )


def fit_deep(
    rng: np.random.Generator,
    rows: Rows,
    net: deep.Architecture,
    medians: Sequence[deep.Medians],
    length: Length,
    report: Report = silent,
    room: int | None = None,
) -> DeepPosterior:
    """Run a chain for each of the `medians`, whatever the caller's JAX settings.

    `rows` are not yet in blocks, and `room` is as for `in_blocks`.
    """
    order = rng.permutation(len(rows.y))  # The warm-up starts on a part of them.
    rows = Rows(*(each[order] for each in rows))
    medians = [deep.Medians(*map(float, each)) for each in medians]
    chains = _start(rng, net, medians, rows)
    blocks = in_blocks(rows, _precision(medians[0], rows), room or len(order))
    problem = DeepProblem(net, deep.Medians(*np.transpose(medians)), *blocks)
    # A GPU's default would round the products to ten bits.
    with own_settings(), jax.default_matmul_precision("highest"):
        return DeepPosterior(net, medians, deep_chains.sample(rng, problem, chains, length, report))
