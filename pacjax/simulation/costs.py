"""What a trial will take, and the limits beyond which it is refused."""

from pacjax.errors import UsageError
from pacjax.limits import MAX_POINTS
from pacjax.sampling import settings as sampling
from pacjax.simulation.data import Known
from pacjax.simulation.estimators import Estimator
from pacjax.sweep.cells import Cost

_LEARNED_GROWTH = 16.0  # Learned scales converge that much later than predictions.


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
    traits, each = estimator.traits, estimator.traits.seconds
    if known.dim == 1 and points <= MAX_POINTS:
        points = min(points, traits.pooled_to)
    if points > traits.most_points:
        raise UsageError(
            f"At n = {known.n} and width {known.width} the design would have {points} points, "
            f"beyond the limit of {traits.most_points} for {estimator.name}. "
            "Set a smaller n, width or design_size."
        )
    seconds = each.fixed + points * (each.point + each.entry * known.dim + each.pair * points)
    if not traits.network:
        return Cost(seconds + estimator.takes_rows * 2e-5 * known.n, shape=estimator.name)
    megabytes = sampling.check_size(known.width, points, known.dim + 1, sampler)
    if traits.trained:
        seconds += 3 * descents * (2e-5 + 2e-8 * known.width * points)
    if traits.sampled:
        seconds += _chains(known, points, sampler, learns)
    return Cost(seconds, megabytes, f"{estimator.name} {known.dim} {known.width} {points}")
