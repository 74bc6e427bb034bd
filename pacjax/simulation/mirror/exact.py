"""Mirror averaging without sampling: finite dictionaries, and one unit by quadrature."""

import itertools
from functools import partial

import numpy as np
from scipy.special import k0, logsumexp, softmax

from pacjax.estimators.mirror.average import mirror_weights, stratify
from pacjax.simulation.mirror import problems
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.theory.mirror_temperatures import regression_temperature

CONTROL_SHARE = 1 / 32  # Of the threshold.
ERRATUM_CLIP = 20.0
TEMPERATURES = (0.4, 4.0, 40.0, 400.0, 4000.0)
_LISTED = 4  # Observations. Every sample of this size is listed.
_MU = np.array([0.5, 0.5])
_LONG = 2000  # Observations, for the check of the strata.
_REPEATS = 4000


def infimum(risks: np.ndarray, prior: np.ndarray, cost: float) -> float:
    """The least over p of the mean risk plus `cost` times KL(p, prior)."""
    return float(-cost * logsumexp(-risks / cost, b=prior))


def _dictionary(rng: np.random.Generator, kind: problems.Problem, size: int) -> tuple:
    """On two points: f_P, candidates, prior, and each outcome's chance and loss, all random."""
    truth = kind.truth(rng.uniform(-problems.REACH, problems.REACH, 2), _MU)
    values = rng.uniform(*kind.bounds, (size, 2))
    chances, tallies = zip(*kind.outcomes(kind.law(truth, _MU)), strict=True)
    table = np.array([problems.total_loss(kind, tally, values) for tally in tallies])
    return truth, values, rng.dirichlet(np.ones(size)), np.array(chances), table


def enumerate_dictionaries(
    seeds: Seeds, problem: str, dictionaries: int, noise: float | None = None
) -> Result:
    """The largest ratio of risk to right side of (1), at the threshold and far below it.

    The first has the smaller β/(n+1). The second has the printed β/n, so that it breaks (1) itself.
    """
    rng, kind = seeds.rng(), problems.get_problem(problem, noise)
    ratios = []
    for _ in range(dictionaries):
        truth, values, prior, chances, table = _dictionary(rng, kind, int(rng.integers(2, 5)))
        samples = np.array(list(itertools.product(range(len(chances)), repeat=_LISTED)))
        risk = partial(problems.excess_risk, kind, truth, _MU)
        for share, size in ((1.0, _LISTED + 1), (CONTROL_SHARE, _LISTED)):
            beta = share * kind.threshold
            estimates = mirror_weights(table[samples], prior, beta) @ values
            mean = chances[samples].prod(axis=1) @ risk(estimates)
            ratios.append(mean / infimum(risk(values), prior, beta / size))
    return {"ratio": max(ratios[::2]), "ratio_cold": max(ratios[1::2])}


def compare_strata(seeds: Seeds, problem: str, strata: int, noise: float | None = None) -> Result:
    """The stratified weights less the exact ones (8), and the same with every stratum alike."""
    rng, kind = seeds.rng(), problems.get_problem(problem, noise)
    _, _, prior, chances, table = _dictionary(rng, kind, 4)
    losses = table[rng.choice(len(chances), _LONG, p=chances)]
    exact = mirror_weights(losses, prior, kind.threshold)
    totals = np.insert(losses.cumsum(axis=0), 0, 0.0, axis=0)
    posteriors = softmax(np.log(prior) - totals / kind.threshold, axis=1)
    lengths, shares = stratify(rng, _LONG, strata, _REPEATS)
    visited, result = posteriors[lengths], {"repeats": _REPEATS}
    for name, weights in (("gap", shares @ visited), ("gap_equal", visited.mean(axis=1))):
        result[name] = (weights.mean(axis=0) - exact).tolist()
        result[f"{name}_error"] = (weights.std(axis=0, ddof=1) / np.sqrt(_REPEATS)).tolist()
    return result


def _unit_sides(truth: float, beta: float, clip: float, reach: float) -> Result:
    """Both sides of (2) for one ReLU unit, X = 1, n = 1, σ = 1 and ρ1 = ρ2 = 3.

    The prior's value is 0 with chance 1/2, and otherwise a product of two normal variables, whose
    density is a Bessel function. The rule is the trapezoid's in the logarithm of its size.
    """
    spread, step = 9.0, 2e-3
    sizes = np.exp(np.arange(-24, reach, step))
    masses = k0(sizes / spread) / (2 * np.pi * spread) * sizes * step
    values, prior = np.concatenate([-sizes, [0], sizes]), np.concatenate([masses, [0.5], masses])
    values = np.clip(values, -clip, clip)
    errors, chances = np.polynomial.hermite_e.hermegauss(40)
    estimates = [mirror_weights((truth + e - values)[None] ** 2, prior, beta) for e in errors]
    return {
        "risk": np.average((np.array(estimates) @ values - truth) ** 2, weights=chances),
        "bound": infimum((values - truth) ** 2, prior, beta),
    }


def one_unit(seeds: Seeds, clipped: bool, beta: float | None = None) -> Result:
    """For f_P = 18. `beta` None is the threshold."""
    beta = beta or regression_temperature(ERRATUM_CLIP, 1.0)
    return _unit_sides(18.0, beta, ERRATUM_CLIP if clipped else np.inf, 7)


def unbounded_unit(seeds: Seeds, beta: float) -> Result:
    """For f_P = 18 + β. The empty prefix costs about f_P²/4, and the right side only β f_P/9."""
    return _unit_sides(18 + beta, beta, np.inf, np.log(1.5 * beta + 200))


DICTIONARIES = Task(
    "mirror-dictionaries", 1, enumerate_dictionaries, {"ratio": 1e-6, "ratio_cold": 1e-6}
)
STRATA = Task("mirror-strata", 1, compare_strata, {"gap": 1e-6, "gap_equal": 1e-6})
ONE_UNIT = Task("mirror-one-unit", 1, one_unit, {"risk": 1e-8, "bound": 1e-8})
UNBOUNDED = Task("mirror-unbounded", 1, unbounded_unit, {"risk": 1e-8, "bound": 1e-8})
