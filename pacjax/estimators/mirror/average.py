r"""Mirror averaging, equations (7) and (8): the mean of the posteriors of all n + 1 prefixes.

The prefixes are cut into strata. Each chain visits one prefix of each stratum, drawn at random, and
weighs it by the stratum's size. So the chains are independent estimates of (7), the choice of
prefixes adds no bias, and their spread measures the error of the shortcut and the sampling at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

from pacjax.errors import check_count, check_positive
from pacjax.estimators.mirror.path import ClippedModel, Path, Tally, follow
from pacjax.sampling import diagnostics as health
from pacjax.sampling.convergence import grow
from pacjax.sampling.settings import MAX_DRAWS, check_memory

MAX_N = 10**12  # Beyond it, rounding in the total loss would reach the acceptance ratios.
DEFAULT_STRATA = 10
_FIRST_DRAWS = 64  # From each prefix.
_CHUNK = 512  # Points evaluated at once.

Prefixes = Callable[[np.ndarray], Sequence[Tally]]  # The data at each of these rising lengths.


def mirror_weights(
    losses: Float[np.ndarray, "... n candidates"],
    prior: Float[np.ndarray, " candidates"],
    beta: float,
) -> Float[np.ndarray, "... candidates"]:
    r"""The exact weights (8), times the prior, on a finite dictionary with losses $Q(Z_i, f_j)$."""
    totals = np.insert(np.cumsum(losses, axis=-2), 0, 0.0, axis=-2)
    with np.errstate(divide="ignore"):
        logits = np.log(prior) - totals / check_positive("beta", beta)
    return np.asarray(softmax(logits, axis=-1).mean(axis=-2))


def stratify(
    rng: np.random.Generator, n: int, strata: int, chains: int
) -> tuple[Int[np.ndarray, "chains stages"], Float[np.ndarray, " stages"]]:
    """Each chain's prefixes, and the share of the n + 1 prefixes that each stands for.

    0 and n stand alone. The rest fall into `strata` runs whose ends grow as cubes, since the
    posterior changes fastest at first. If n is at most `strata` + 1, every prefix is visited.
    """
    runs = min(strata, n - 1)
    inner = [1 + k + (n - 1 - runs) * k**3 // runs**3 for k in range(runs)]
    edges = np.array([0, *inner, n, n + 1])
    return rng.integers(edges[:-1], edges[1:], (chains, runs + 2)), np.diff(edges) / (n + 1)


@dataclass(frozen=True)
class MirrorSampler:
    """Lengths are for each prefix. Without `draws`, they double until convergence or the most."""

    strata: int = DEFAULT_STRATA
    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    most_draws: int = 512

    def __post_init__(self) -> None:
        check_count("strata", self.strata, most=10_000)
        check_count("chains", self.chains, least=2, most=10_000)
        if self.warmup is not None:
            check_count("warmup", self.warmup, least=0, most=MAX_DRAWS)
        if self.draws is not None:
            check_count("draws", self.draws, most=MAX_DRAWS)

    def megabytes(self, width: int, points: int, dim: int) -> float:
        """The working memory of a fit. Refuses one beyond the limit."""
        stages = self.chains * (self.strata + 2)
        stored = stages * (self.draws or self.most_draws) * (2 * width * (dim + 2) + 2 * _CHUNK)
        numbers = points * (8 * width + 4 * stages + 32) + 8 * width**2 + stored
        return check_memory(8e-6 * numbers, width, points)


@dataclass(frozen=True)
class MirrorDiagnostics:
    """The health of a run. Each R-hat is rank-normalised and split, at the worst probe point."""

    error: float  # Root mean square standard error of the aggregate, from strata and sampling.
    rhat: float  # Of the aggregate, formed from the i-th draw of every prefix.
    rhat_last: float  # Of the predictions given all the data: the hardest posterior.
    rhat_hidden: float  # Of the hidden layer's evidence there.
    ess_min: float  # Effective draws of either kind of prediction, at the worst probe point.
    prefixes: int  # Visited by each chain.
    draws: int  # From each of them.
    acceptance: float  # Of the moves of the hidden layer.
    nuts: float  # Share of the prefixes that called for NUTS.
    divergent: float  # Share of the iterations.

    def worst(self) -> tuple[float, float, float]:
        return max(self.rhat, self.rhat_last), self.ess_min, self.rhat_hidden


@dataclass(frozen=True)
class MirrorAverage:
    """Draws from the prefixes. The leading axes of `path` are chains and stages."""

    model: ClippedModel
    shares: Float[np.ndarray, " stages"]
    path: Path

    def functions(self, x: np.ndarray) -> Float[np.ndarray, "chains stages draws points"]:
        """The clipped networks that were drawn."""
        return self.model.values(self.path.hidden, self.path.output, x)

    def posterior_means(self, x: np.ndarray) -> Float[np.ndarray, "chains stages points"]:
        """The mean of each prefix's posterior. The last stage has all the data."""
        chunks = np.split(x, range(_CHUNK, len(x), _CHUNK))
        return np.concatenate([self.functions(chunk).mean(axis=2) for chunk in chunks], axis=2)

    def chain_means(self, x: np.ndarray) -> Float[np.ndarray, "chains points"]:
        """Each chain's own estimate of the aggregate (7)."""
        return np.asarray(self.shares @ self.posterior_means(x))


def diagnose(average: MirrorAverage, probes: np.ndarray) -> MirrorDiagnostics:
    """Judge the draws by their predictions at the probe points."""
    values, path = average.functions(probes), average.path
    aggregate, last = np.einsum("s,csdp->cdp", average.shares, values), values[:, -1]
    variance = np.var(aggregate.mean(axis=1), axis=0, ddof=1) / len(aggregate)
    return MirrorDiagnostics(
        float(np.sqrt(variance.mean())),
        health.worst_rhat(aggregate),
        health.worst_rhat(last),
        health.worst_rhat(path.evidence[:, -1, :, None]),
        float(health.effective_draws(np.concatenate([aggregate, last], axis=2)).min()),
        values.shape[1],
        values.shape[2],
        float(path.acceptance.mean()),
        float(path.nuts.mean()),
        float(path.diverged.mean()),
    )


def fit_mirror(
    rng: np.random.Generator,
    model: ClippedModel,
    points: Float[np.ndarray, "points dim"],
    n: int,
    prefixes: Prefixes,
    sampler: MirrorSampler | None = None,
) -> tuple[MirrorAverage, MirrorDiagnostics]:
    """Mirror averaging of `n` observations at `points`, at a cost that does not depend on `n`.

    `prefixes` is called once, so it may simulate the data as it goes.
    """
    sampler = sampler or MirrorSampler()
    sampler.megabytes(model.width, *points.shape)
    lengths, shares = stratify(rng, check_count("n", n, most=MAX_N), sampler.strata, sampler.chains)
    needed = np.unique(lengths)
    tallies = dict(zip(needed, prefixes(needed), strict=True))
    probes = health.probe_points(points)

    def attempt(draws: int) -> tuple[MirrorAverage, MirrorDiagnostics]:
        warmup = max(1, draws // 4) if sampler.warmup is None else sampler.warmup
        paths = [
            follow(rng, model, points, own, [tallies[m] for m in own], warmup, draws)
            for own in lengths
        ]
        average = MirrorAverage(model, shares, Path(*map(np.stack, zip(*paths, strict=True))))
        return average, diagnose(average, probes)

    first = sampler.draws or _FIRST_DRAWS
    doublings = range(max(1, (sampler.most_draws // first).bit_length()))
    return grow((attempt(first << k) for k in doublings), fixed=sampler.draws is not None)
