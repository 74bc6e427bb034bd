"""Check a result by computing it again, which shows any change in what it depends on."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

Values = Mapping[str, Any]
OTHER_STATE = (
    "workers give other numbers than this process, whose settings or modules they lack. So this "
    "process does all the work."
)
_SINGLE = 1e-4  # The share by which two float32 results may differ.
_AGREED: dict[Hashable, Values] = {}  # What this process and its workers last both gave.


def differing(one: Values, other: Values, share: float = 1e-12) -> set[str]:
    """The results that one lacks, or that differ by more than this share of their largest entry."""

    def same(name: str) -> bool:
        a, b = (np.asarray(each.get(name, ()), float) for each in (one, other))
        room = share * np.max(np.abs(a), initial=0, where=np.abs(a) < math.inf)
        return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=room, equal_nan=True)

    return {name for name in {*one, *other} if not same(name)}


def _is_single(*values: Any) -> bool:
    numbers = np.array(values, float)
    with np.errstate(all="ignore"):
        return bool(np.all((numbers.astype(np.float32) == numbers) & (numbers % 1 != 0)))


def against_caller(
    key: Hashable, there: Values, own: Values, again: Callable[[], Values]
) -> tuple[bool, set[str]]:
    """Whether a worker gave this process's `own` results, and those that do not repeat even here.

    If only the worker's results have changed, this process holds an old copy of a library.
    """
    # This process may run JAX on more threads, and so add its float32 numbers in another order.
    single = {name for name in own.keys() & there if _is_single(own[name], there[name])}
    wrong = differing(own, there) - single | differing(own, there, _SINGLE)
    unsteady = differing(own, again(), 0) if wrong else set()
    if not wrong - unsteady:
        _AGREED[key] = own
    return not differing(own, _AGREED.get(key, {})) - unsteady, unsteady
