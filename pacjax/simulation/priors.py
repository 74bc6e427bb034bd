r"""The paper leaves the prior open. Ours depends on the class and the width alone."""

import math


def default_rho1(width: int, dim: int) -> float:
    """Units grow sharper as there are more of them along each axis."""
    return float((0.25 if dim == 1 else 0.5) * width ** (1 / dim))


def default_rho2(width: int, scale: float) -> float:
    """Prior draws of the network are about as large as the class."""
    return scale / math.sqrt(width)
