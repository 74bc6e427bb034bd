"""What a trial will take, and the limits beyond which it is refused."""

from pacjax.errors import UsageError
from pacjax.limits import MAX_POINTS
from pacjax.sampling import settings as sampling
from pacjax.simulation.data import Known
from pacjax.simulation.estimators import Estimator
from pacjax.sweep.cells import Cost

_LEARNED_GROWTH = 16.0  # Learned scales converge that much later than predictions.
# Seconds for each pair of points.
_CUBIC = {"gaussian-process": 3e-6, "adaptive-gp": 6e-6, "linear-oracle": 2e-7}
_TABULAR = {"lasso": (0.1, 2e-6), "boosting": (1.5, 2e-5)}  # Seconds: in all, and for each entry.


def _chains(known: Known, points: int, sampler: sampling.Sampler, learns: bool) -> float:
    length = (sampler.warmup or sampling.DEFAULT_WARMUP) + sampler.round_draws
    trees = sampler.kernel not in ("auto", "units")  # Half a full tree, at 0.8 sweeps a gradient.
    sweeps = sampler.chains * length * (1 + learns + trees * 0.4 * 2**sampler.tree_depth)
    seconds = sweeps * sampling.sweep_seconds(known.width, points, known.dim + 1)
    if sampler.draws is not None:
        return seconds
    # Measured: chains grow once n/β passes about 3e8.
    growth = max(_LEARNED_GROWTH if learns else 1.0, (known.n / known.beta / 3e8) ** 0.7)
    return max(seconds, min(seconds * growth, sampler.effort))  # The first round always runs.


def fit_cost(
    estimator: Estimator,
    known: Known,
    points: int,
    sampler: sampling.Sampler,
    descents: int,
    learns: bool,
) -> Cost:
    """Of one fit to this many points. `descents` is Adam's steps times its restarts."""
    if known.dim == 1 and points <= MAX_POINTS:
        points = min(points, estimator.traits.pooled_to)
    if points > (most := estimator.traits.most_points):
        raise UsageError(
            f"At n = {known.n} and width {known.width} the design would have {points} points, "
            f"beyond the limit of {most} for {estimator.name}. "
            "Set a smaller n, width or design_size."
        )
    if not estimator.traits.network:
        fixed, each = _TABULAR.get(estimator.name, (0.02, 0.0))
        seconds = fixed + each * points * known.dim + _CUBIC.get(estimator.name, 0.0) * points**2
        return Cost(seconds + estimator.takes_rows * 2e-5 * known.n, shape=estimator.name)
    megabytes, seconds = sampling.check_size(known.width, points, known.dim + 1, sampler), 0.0
    if estimator.traits.trained:
        seconds = 3 * descents * (2e-5 + 2e-8 * known.width * points)
    elif estimator.name == "infinite-width":
        seconds = 2e-3 * points
    elif estimator.is_default:
        seconds = 0.03 + _chains(known, points, sampler, learns)
    return Cost(0.02 + seconds, megabytes, f"{estimator.name} {known.dim} {known.width} {points}")
