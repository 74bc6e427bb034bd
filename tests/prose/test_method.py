"""The measured numbers in docs/method.md are those of results/."""

import json
import re

import numpy as np
import pandas as pd
from prose.measured import ROOT, check, table

from pacjax.simulation import priors

PILOTS = (ROOT / "results/pilots.txt").read_text(encoding="utf-8")
TANH, RELU = map(json.loads, re.findall(r"^Best coefficients: (.*)", PILOTS, re.MULTILINE))

# Chosen, and not measured.
RULES = [
    *("| 1.5 |", "0.1/dim", "under 20% of fresh", "under 45% with", "70% of the time", "first 60%"),
    *("R-hat is at most 1.1", "at most 5% of", "are at most 1.5", "R-hat of 1.01", "are 95%"),
    *("within 0.02 of theory (0.03 from", "within 0.05 (0.08 from"),
    *("tolerance of 0.1 under it, and of 0.05", "over 1.5 times that", "1.5 decades", "r = 1.5"),
]


def test_the_priors_have_the_coefficients_that_their_pilots_found():
    assert (priors.RULE, [priors.RELU_RULE]) == (TANH, RELU)


def formula(coefficients, unit=""):
    constant, k, r, dim, both = coefficients
    return f"{np.exp(constant):.2g}{unit} · r^{r} · dim^{dim} · k^({k} - {-both} log r)"


def test_the_method():
    first, fitted = (
        [float(value) for value in re.findall(rf"^{name} +([\d.]+)$", PILOTS, re.MULTILINE)]
        for name in ("first rule", "rule")
    )
    cells = pd.concat(
        table(f"{name}/cells", "arm == 'main' and dim == 1 and prior == 'rule'")
        for name in ("rate", "smoothness")
    )
    assert cells["converged"].all()
    power = f"{np.log10(cells['n'].max()):.0f}".translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    phrases = [
        f"| {formula(TANH[0])} | {formula(TANH[1], ' s')} |",
        formula(RELU[0], " s"),
        f"{fitted[0]:.2f} times the linear oracle's in the geometric mean, against {first[0]:.2f}",
        f"{fitted[1]:.2f} times the oracle's, against {first[1]:.2f}",
        f"converge up to n = 10{power}.",
    ]
    check("docs/method.md", phrases, RULES)
