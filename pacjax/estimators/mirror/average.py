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
from pacjax.limits import MAX_MIRROR_N
from pacjax.sampling import diagnostics as health
from pacjax.sampling.convergence import grow
from pacjax.sampling.progress import Report, silent
from pacjax.sampling.settings import Sampler, check_memory

MAX_N = MAX_MIRROR_N
DEFAULT_STRATA = 10
_FIRST_DRAWS = 64  # From each prefix.
_CHUNK = 512  # Points evaluated at once.

Prefixes = Callable[[np.ndarray], Sequence[Tally]]  # The data at each of these rising lengths.


def mirror_weights(
    losses: Float[np.ndarray, "... n candidates"],
    prior: Float[np.ndarray, " candidates"],
    beta: float,
) -> Float[np.ndarray, "... candidates"]:
    r"""The exact weights (8), times the prior, on a finite dictionary.

    $$\frac{1}{n+1} \sum_{m=0}^n \frac{\pi_j e^{-C_{mj}/\beta}}{\sum_k \pi_k e^{-C_{mk}/\beta}}$$

    Here $C_{mj} = \sum_{i \le m} Q(Z_i, f_j)$. `losses` holds the $Q(Z_i, f_j)$, with the
    observations in order, and its leading axes are separate samples. The masses $\pi_j$ of `prior`
    may be zero and need not sum to one. The result is the weight of each $f_j$ in the aggregate
    (7), and these weights sum to one.
    """
    totals = np.insert(np.cumsum(losses, axis=-2), 0, 0.0, axis=-2)
    with np.errstate(divide="ignore"):
        logits = np.log(prior) - totals / check_positive("beta", beta)
    return np.asarray(softmax(logits, axis=-1).mean(axis=-2))


def stratify(
    rng: np.random.Generator, n: int, strata: int, chains: int
) -> tuple[Int[np.ndarray, "chains stages"], Float[np.ndarray, " stages"]]:
    """Draw the prefixes of $n$ observations that each chain visits.

    0 and $n$ stand alone. The rest fall into `strata` runs whose ends grow as cubes, since the
    posterior changes fastest at first. If $n$ is at most `strata` + 1, every prefix is visited.

    The result is each chain's prefix lengths in rising order, and the share of the $n + 1$ prefixes
    that each stage stands for.
    """
    runs = min(strata, n - 1)
    inner = [1 + k + (n - 1 - runs) * k**3 // runs**3 for k in range(runs)]
    edges = np.array([0, *inner, n, n + 1])
    return rng.integers(edges[:-1], edges[1:], (chains, runs + 2)), np.diff(edges) / (n + 1)


@dataclass(frozen=True)
class MirrorSampler:
    """How many prefixes to visit, and for how long.

    `warmup` may be from 0 to a million, and `draws` from 1 to a million.

    Attributes:
        strata: The number of runs in `stratify`, at most 10,000.
        chains: The number of independent chains, from 2 to 10,000.
        warmup: The iterations discarded at each prefix; a quarter of the draws if None.
        draws: The draws kept at each prefix. If None, they double from 64 until the chains
            converge.
        most_draws: The cap on that doubling.
        batching: "map" runs the chains in turn, and "vmap" in lock-step. If None, they run in
            lock-step only on an accelerator.
        nuts: Whether NUTS may join in where the other moves must be small. Its trees lengthen with
            the rows.
    """

    strata: int = DEFAULT_STRATA
    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    most_draws: int = 512
    batching: str | None = None
    nuts: bool = True

    def __post_init__(self) -> None:
        Sampler(batching=self.batching, warmup=self.warmup, draws=self.draws)  # The same limits.
        check_count("strata", self.strata, most=10_000)
        check_count("chains", self.chains, least=2, most=10_000)

    def megabytes(self, width: int, points: int, dim: int) -> float:
        """Forecast the working memory of a fit on this many distinct points, in MB.

        A fit beyond `pacjax.sampling.settings.MAX_MEGABYTES` is refused.
        """
        stages = self.chains * (self.strata + 2)
        stored = stages * (self.draws or self.most_draws) * (2 * width * (dim + 2) + 2 * _CHUNK)
        numbers = points * (8 * width + 4 * stages + 32) + 8 * width**2 + stored
        return check_memory(8e-6 * numbers, width, points)


@dataclass(frozen=True)
class MirrorDiagnostics:
    """The health of a run. Each R-hat is rank-normalised and split, at the worst probe point.

    Attributes:
        error: The root mean square standard error of the aggregate, from strata and sampling.
        rhat: Of the aggregate, formed from the i-th draw of every prefix.
        rhat_last: Of the predictions given all the data: the hardest posterior.
        rhat_hidden: Of the hidden layer's evidence there.
        ess_min: The effective draws of either kind of prediction, at the worst probe point.
        prefixes: The number visited by each chain.
        draws: The number from each of them.
        acceptance: The rate for the moves of the hidden layer.
        nuts: The share of the prefixes that called for NUTS.
        divergent: The share of the iterations that diverged.
    """

    error: float
    rhat: float
    rhat_last: float
    rhat_hidden: float
    ess_min: float
    prefixes: int
    draws: int
    acceptance: float
    nuts: float
    divergent: float

    def worst(self) -> tuple[float, float, float]:
        """What convergence is judged by: the predictions' R-hat, `ess_min` and `rhat_hidden`."""
        return max(self.rhat, self.rhat_last), self.ess_min, self.rhat_hidden


@dataclass(frozen=True)
class MirrorAverage:
    """Draws from the posteriors of the prefixes.

    The leading axes of `path` are chains and stages. `shares` has the share of the $n + 1$ prefixes
    that each stage stands for. The methods take points `x` of shape (points, dim).
    """

    model: ClippedModel
    shares: Float[np.ndarray, " stages"]
    path: Path

    def functions(self, x: np.ndarray) -> Float[np.ndarray, "chains stages draws points"]:
        """The clipped values $f_w(x)$ of every network that was drawn."""
        return self.model.values(self.path.hidden, self.path.output, x)

    def posterior_means(self, x: np.ndarray) -> Float[np.ndarray, "chains stages points"]:
        """The posterior mean of the clipped $f_w(x)$ at each stage. The last has all the data."""
        chunks = np.split(x, range(_CHUNK, len(x), _CHUNK))
        return np.concatenate([self.functions(chunk).mean(axis=2) for chunk in chunks], axis=2)

    def chain_means(self, x: np.ndarray) -> Float[np.ndarray, "chains points"]:
        """Each chain's estimate of the aggregate (7): `posterior_means` weighted by `shares`."""
        return np.asarray(self.shares @ self.posterior_means(x))


def diagnose(average: MirrorAverage, probes: np.ndarray) -> MirrorDiagnostics:
    """Judge two or more chains by their predictions at `probes`, of shape (probes, dim)."""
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
    report: Report = silent,
) -> tuple[MirrorAverage, MirrorDiagnostics]:
    """Mirror averaging, at a cost that depends on the points and not on $n$.

    There are `n` observations, at most `MAX_N`, and they lie on `points`. `prefixes` maps rising
    lengths $m$ to the tallies, on `points`, of the first $m$ observations. It is called once, so it
    may simulate the data as it goes. `sampler` is `MirrorSampler()` by default. `report` is called
    with a few words on the progress, before each prefix.

    Chains that have not converged are returned without a warning. `MirrorSampler.megabytes` refuses
    a fit that needs too much memory.
    """
    sampler = sampler or MirrorSampler()
    sampler.megabytes(model.width, *points.shape)
    lengths, shares = stratify(rng, check_count("n", n, most=MAX_N), sampler.strata, sampler.chains)
    needed = np.unique(lengths)
    tallies = dict(zip(needed, prefixes(needed), strict=True))
    probes = health.probe_points(points)

    def attempt(draws: int) -> tuple[MirrorAverage, MirrorDiagnostics]:
        warmup = max(1, draws // 4) if sampler.warmup is None else sampler.warmup
        how = sampler.batching, report, sampler.nuts
        path = follow(rng, model, points, lengths, tallies, warmup, draws, *how)
        average = MirrorAverage(model, shares, path)
        return average, diagnose(average, probes)

    first = sampler.draws or _FIRST_DRAWS
    doublings = range(max(1, (sampler.most_draws // first).bit_length()))
    return grow((attempt(first << k) for k in doublings), fixed=sampler.draws is not None)
