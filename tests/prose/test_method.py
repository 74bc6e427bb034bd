"""The priors and the limits in docs/method.md are those of the code."""

import json
import re

import pytest
from prose.measured import ROOT, check

from pacjax import Trial
from pacjax.simulation import priors
from pacjax.simulation.standards import TIGHT


def test_the_priors_have_the_coefficients_that_their_pilots_found():
    pilots = (ROOT / "results/pilots.txt").read_text(encoding="utf-8")
    tanh, relu = map(json.loads, re.findall(r"^Best coefficients: (.*)", pilots, re.MULTILINE))
    assert (tanh, relu) == (priors.RULE, [priors.RELU_RULE])


def test_the_theorems_prior_has_the_manuals_formula():
    prior = Trial("sobolev", 3, 2.0, 1000, 64, prior="theorem").scales()
    assert (prior.rho1, prior.rho2) == pytest.approx((4 / 24**0.5, 128**-0.5))


def test_the_method():
    limits = "within {:g} of the minimax one, or up to {:g} with".format(*TIGHT.tolerances)
    check("docs/method.md", [limits], ["95% interval"])
