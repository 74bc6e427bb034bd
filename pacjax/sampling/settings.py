"""How long and by which moves to sample, and what that costs. Imports no JAX."""

from dataclasses import dataclass

from pacjax.errors import UsageError, check_count, check_positive, unknown_name
from pacjax.limits import MAX_MEGABYTES, MAX_WIDTH

KERNELS = {
    "auto": "sweeps over the units, with Hamiltonian paths added where the data pin a unit down",
    "units": "sweeps over the units alone",
    "mixed": "sweeps and a path in every iteration",
    "hmc": "Hamiltonian paths on the collapsed posterior alone",
    "nuts": "NUTS on the collapsed posterior alone",
    "joint": "NUTS on all the weights",
}
DEFAULT_WARMUP = 48
DEFAULT_DRAWS = 64
STRICT_DRAWS = 384  # With fewer, even independent draws often miss an R-hat of 1.01.
MANY_ROWS = 8  # With more normals a unit, half of the proposals change only some of them.
MAX_DRAWS = 1_000_000


@dataclass(frozen=True)
class Sampler:
    """How to sample the Gibbs posterior.

    Attributes:
        kernel: The moves, as a key of `KERNELS`.
        chains: The number of independent chains, at most 100,000.
        warmup: The iterations discarded first, from 0 to `MAX_DRAWS`; `DEFAULT_WARMUP` if None.
        draws: If given, each chain has exactly that many, at most `MAX_DRAWS`. Otherwise the chains
            grow until they converge.
        effort: The cap on that growth, in nominal CPU seconds. A fixed formula turns it into
            iterations, so that results never depend on a clock.
        tree_depth: The greatest depth of a NUTS tree, at most 12.
        batching: "map" runs the chains in turn, and "vmap" in lock-step. If None, they run in
            lock-step only on an accelerator.
        mass: If False, the weights have no masses of their own in paths and in NUTS.
        strict: Chains grow to an R-hat of 1.01 and 400 effective draws, in place of 1.1 and 20.
        passes: The most sweeps in one iteration, at most 64.
        recool: Chains that paths leave in different modes start again, with slower cooling.
        batch: The most draws between two reports of progress, at most 64. It changes the draws,
            and not their law.
    """

    kernel: str = "auto"
    chains: int = 2
    warmup: int | None = None
    draws: int | None = None
    effort: float = 60.0
    tree_depth: int = 6
    batching: str | None = None
    mass: bool | None = None
    strict: bool = False
    passes: int = 16
    recool: bool = True
    batch: int = 64

    def __post_init__(self) -> None:
        if self.kernel not in KERNELS:
            raise unknown_name("kernel", self.kernel, KERNELS)
        if self.batching not in (None, "map", "vmap"):
            raise unknown_name("batching", self.batching, ("map", "vmap"))
        check_count("chains", self.chains, most=100_000)
        check_count("tree_depth", self.tree_depth, most=12)
        check_count("passes", self.passes, most=64)
        check_count("batch", self.batch, most=64)
        check_positive("effort", self.effort)
        if self.warmup is not None:
            check_count("warmup", self.warmup, least=0, most=MAX_DRAWS)
        if self.draws is not None:
            check_count("draws", self.draws, most=MAX_DRAWS)

    @property
    def round_draws(self) -> int:
        """The draws that a chain makes before each check of convergence."""
        return self.draws or (STRICT_DRAWS if self.strict else DEFAULT_DRAWS)


def sweep_seconds(width: int, points: int, inputs: int = 1) -> float:
    """The nominal time of one sweep on one core: overhead, activations, Gram matrices, tableau.

    The formula is fixed. `points` counts the distinct points, and `inputs` their coordinates, with
    the constant one. The first few coordinates cost nothing.
    """
    of_units = 1.1 + max(0, inputs - MANY_ROWS) * (0.15 + 1e-3 * points)
    of_points = (4e-3 + 6e-5 * width) * width * points
    return 1e-6 * (4 + of_units * width + of_points + 2.5e-4 * width**3)


def count_blocks(width: int) -> int:
    """Into how many blocks, from 1 to 8, a sweep cuts the units.

    More blocks mean more factorings, and fewer mean larger tableaux.
    """
    return min(-(-width // 12), 4 if width <= 512 else 8)


def block_size(width: int) -> int:
    """The least size of a block with which `count_blocks` blocks cover all the units."""
    return -(-width // count_blocks(width))


def check_memory(megabytes: float, width: int, points: int) -> float:
    """Return the forecast of a fit's working memory, or refuse it beyond `MAX_MEGABYTES`.

    `width` and the number of distinct `points` serve only the message.
    """
    if megabytes > MAX_MEGABYTES:
        raise UsageError(
            f"Width {width} on {points} points would need {megabytes:.0f} MB, beyond the limit of "
            f"{MAX_MEGABYTES} MB. Use a smaller width, fewer draws or fewer distinct points."
        )
    return megabytes


def check_size(width: int, points: int, inputs: int, sampler: Sampler) -> float:
    """Refuse a Gibbs fit beyond `MAX_WIDTH` or `MAX_MEGABYTES`, and return its memory in MB.

    `points` counts the distinct points, and `inputs` is $D_0$, with the constant coordinate.
    """
    check_count("width", width, most=MAX_WIDTH)
    stored = 3 * sampler.chains * (sampler.draws or 2 * sampler.round_draws) * width * (inputs + 2)
    numbers = 8 * width * points + 40 * width**2 + 3 * points * inputs + stored
    return check_memory(8e-6 * numbers, width, points)
