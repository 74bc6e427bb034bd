"""Where `width` puts the best width, and its interval for the growth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pacjax_experiments.width import optimum

WIDTHS = 2.0 ** np.arange(7)


def risks(best):
    return np.exp(0.3 * np.log(WIDTHS / best) ** 2)


def test_locators_on_a_parabola():
    assert optimum.best(WIDTHS, risks(11)) == pytest.approx(11)
    assert np.isnan(optimum.best(WIDTHS, risks(200)))
    assert optimum.least_good(WIDTHS, 1 + 4 / WIDTHS**4) == pytest.approx(2, rel=1e-5)


def test_the_interval_covers_a_known_growth():
    """False-alarm rate 1e-3 if the coverage is 95%."""
    rng, misses = np.random.default_rng(0), 0
    for _ in range(40):
        rows = [
            (n, width, replicate, risk * rng.lognormal(0, 0.03))
            for n in (64, 512, 4096)
            for replicate in range(6)
            for width, risk in zip(WIDTHS, risks(n ** (1 / 3)), strict=True)
        ]
        cells = pd.DataFrame(rows, columns=["n", "width", "replicate", "risk"])
        _, low, high = optimum.growth(cells, optimum.best)
        misses += not low < 1 / 3 < high
        assert high - low < 0.3
    assert misses <= stats.binom.isf(1e-3, 40, 0.05)
