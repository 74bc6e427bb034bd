"""How long and by which moves to sample, and what that costs. Imports no JAX."""

from dataclasses import dataclass

from pacjax.errors import UsageError, check_count, check_positive, unknown_name

KERNELS = {
    "auto": "sweeps over the units, with NUTS added where the data pin the units down",
    "units": "sweeps over the units alone",
    "mixed": "sweeps and collapsed NUTS in every iteration",
    "nuts": "NUTS on the collapsed posterior alone",
    "joint": "NUTS on all the weights",
}
DEFAULT_WARMUP = 48
DEFAULT_DRAWS = 64
MAX_WIDTH = 1024
MAX_DRAWS = 1_000_000
MAX_MEGABYTES = 8000


@dataclass(frozen=True)
class Sampler:
    """Given `draws`, a run has exactly that length. Otherwise its chains grow until they converge.

    `effort` caps the growth, in nominal CPU seconds. A fixed formula turns it into iterations, so
    that results never depend on a clock. `batching` is "map" or "vmap"; None picks by device.
    """

    kernel: str = "auto"
    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    effort: float = 60.0
    tree_depth: int = 6
    batching: str | None = None

    def __post_init__(self) -> None:
        if self.kernel not in KERNELS:
            raise unknown_name("kernel", self.kernel, KERNELS)
        if self.batching not in (None, "map", "vmap"):
            raise unknown_name("batching", self.batching, ("map", "vmap"))
        check_count("chains", self.chains, most=100_000)
        check_count("tree_depth", self.tree_depth, most=12)
        check_positive("effort", self.effort)
        if self.warmup is not None:
            check_count("warmup", self.warmup, least=0, most=MAX_DRAWS)
        if self.draws is not None:
            check_count("draws", self.draws, most=MAX_DRAWS)


def sweep_seconds(width: int, points: int) -> float:
    """Nominal time of one sweep on one core: overhead, activations, Gram matrices, tableau."""
    return 1e-6 * (8 + 2.2 * width + (6e-3 + 1e-4 * width) * width * points + 1.3e-3 * width**3)


def sweeps_per_iteration(width: int, points: int) -> int:
    """Several where a sweep costs less than recording and diagnosing a draw."""
    return max(1, min(8, round(4e-4 / sweep_seconds(width, points))))


def check_memory(megabytes: float, width: int, points: int) -> float:
    """Return a fit's working memory, or refuse it if that is beyond the limit."""
    if megabytes > MAX_MEGABYTES:
        raise UsageError(
            f"Width {width} on {points} points would need {megabytes:.0f} MB, beyond the limit of "
            f"{MAX_MEGABYTES} MB. Use a smaller width, fewer draws or fewer distinct points."
        )
    return megabytes


def check_size(width: int, points: int, inputs: int, sampler: Sampler) -> float:
    """Refuse a fit beyond the stated limits. Returns its working memory in MB."""
    check_count("width", width, most=MAX_WIDTH)
    stored = 3 * sampler.chains * (sampler.draws or 2 * DEFAULT_DRAWS) * width * (inputs + 2)
    numbers = 8 * width * points + 40 * width**2 + 3 * points * inputs + stored
    return check_memory(8e-6 * numbers, width, points)
