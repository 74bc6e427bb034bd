"""The kinds of part, and the built-in ones. Imports nothing heavy, so `pacjax list` is quick."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pacjax.limits import MAX_CUBIC_POINTS, MAX_POINTS, POOLED_POINTS

YOUR_OWN = "For your own, write FILE.py:NAME or module:NAME."


@dataclass(frozen=True)
class Traits:
    """What a trial needs to know of a part. The defaults hold for any part, a user's included."""

    implied: bool = False  # A stored cell that names no part of its kind means this one.
    network: bool = False  # An estimator that has a width, an activation and a prior.
    trained: bool = False  # By Adam.
    hidden_drawn: bool = False  # Its hidden weights stay at a prior draw.
    on_line: bool = False  # It needs a row at every point of a grid at dim 1.
    least_points: int = 1
    most_points: int = MAX_POINTS
    pooled_to: int = MAX_POINTS  # The points that it keeps of a longer line.
    by_side: bool = False  # A design whose size is stored as that of a grid's side.
    distinct: bool = False  # One point for each row.
    exact_means: bool = False  # A noise law whose mean over many rows is drawn at once.
    tempered: bool = False  # A noise law for which a temperature is known.
    rule: bool = False  # A prior that is the paper's, and is or was an experiment's default.
    checked: bool = False  # A prior under which a trial checks the hypothesis of Theorem 6.
    relu: bool = False


@dataclass(frozen=True)
class Builtin:
    """An entry of the catalogue. Its module is imported only when the part is used."""

    location: str
    description: str
    traits: Traits
    revision: int = 1  # Raise it when the part's numbers change.

    def load(self, name: str) -> Any:
        """The object at `location`, or its entry `name` if that is a table."""
        found = pkgutil.resolve_name(self.location)
        return found[name] if isinstance(found, Mapping) else found


@dataclass(frozen=True)
class Kind:
    """`part` locates the subclass of `Part`. The first of `builtins` is the default."""

    noun: str
    part: str
    signature: str
    builtins: Mapping[str, Builtin]

    @property
    def default(self) -> str:
        """The name of the part that is used unless another is asked for."""
        return next(iter(self.builtins))


def _builtins(location: str, descriptions: dict[str, str]) -> dict[str, Builtin]:
    return {
        name: Builtin(location.format(name.replace("-", "_")), text, _TRAITS.get(name, Traits()))
        for name, text in descriptions.items()
    }


_TARGETS = {
    "sobolev": "Cosine series with random signs on the edge of the unit Sobolev ball of order r, "
    "built to have the minimax exponent.",
    "barron": "Cosine series on the edge of the unit ball of the spectral Barron space of order s.",
    "holder": "Lacunary series, one plane wave an octave, in the unit Hölder-Zygmund ball of "
    "order r.",
    "bumps": "Least-favourable bumps with random signs at every dyadic width; Sobolev norm 1.",
    "ridge": "Single index: a Sobolev profile of order r along a random direction.",
    "teacher": "The paper's network with four tanh units and random weights; ignores r.",
    "analytic": "Runge's function at a random centre, analytic in a strip of half-width r/4.",
}
_ZERO_MEAN = {"zero-mean": "As sobolev, but with no constant term, which suits densities."}
_LOCAL_TARGETS = {
    "cusps": "Two cusps of the power r/(r + 3), at random places along the first covariate.",
    "jumps": "Four jumps of size 1, at random places along the first covariate; ignores r.",
}
_ESTIMATORS = {
    "gibbs": "The paper's aggregate: the mean network under the Gibbs posterior.",
    "random-features": "The aggregate over the output weights, the hidden ones left at a prior "
    "draw.",
    "infinite-width": "The aggregate's exact limit as the width grows: the Gaussian process that "
    "has its prior's covariance.",
    "erm": "The same network, trained by least squares.",
    "penalised-erm": "The same network, trained with the ridge penalty that Mallows' Cp chooses.",
    "gaussian-process": "A Matérn Gaussian process whose size and length maximise the evidence.",
    "linear-oracle": "The best linear estimator, told the sizes of the target's cosine "
    "coefficients.",
    "adaptive-gp": "A Matérn Gaussian process whose order too maximises the evidence.",
    "shift-oracle": "The best linear estimator over all shifts of the target; a grid at dim 1.",
    "wavelet": "Translation-invariant hard thresholding, tuned by cross-validation; a grid at "
    "dim 1.",
    "lasso": "The lasso on the covariates, tuned by cross-validation.",
    "boosting": "Boosted trees, whose depth and number are tuned by cross-validation.",
}
_DESIGNS = {
    "grid": "A midpoint grid, whose points are repeated to make n rows.",
    "random": "Uniform points, repeated to make n rows.",
    "distinct": "n uniform points, one row each.",
}
_NOISE_LAWS = {
    "gaussian": "Normal errors.",
    "uniform": "Errors uniform on an interval.",
    "rademacher": "Errors of plus or minus σ.",
    "laplace": "Two-sided exponential errors.",
    "student": "Student's t with 5 degrees of freedom.",
}
_PRIORS = {
    "rule": "The paper's Gaussian, with scales fixed beforehand by a rule that had the least risk "
    "in a pilot on Sobolev classes.",
    "theorem": "The paper's Gaussian, with the scales that Theorem 6 needs. Nothing in them is "
    "fitted, and each fit checks the theorem's hypothesis.",
    "first-rule": "The paper's Gaussian, with simple scales that ignore r.",
    "relu-rule": "The paper's Gaussian, with the scales that had the least risk in a pilot with "
    "ReLU units.",
    "covering": "The paper's Gaussian, wide enough to hold an approximant of the whole unit ball.",
    "learned": "The paper's Gaussian, with ρ1 and ρ2 learned under log-normal hyperpriors. "
    "Here and in the priors below, ρ1 is fixed beyond 6 covariates.",
    "adaptive": "As learned, under a hyperprior that knows nothing of the class.",
    "laplace": "Laplace hidden weights and normal biases, with their scales and ρ2 learned.",
    "cauchy": "Cauchy hidden weights and normal biases, with their scales and ρ2 learned.",
    "sharp": "Normal hidden weights times one half-Cauchy factor a unit, with ρ1 and ρ2 learned.",
}
FIRST_RULE = "first-rule"
_ACTIVATIONS = {
    "tanh": "The hyperbolic tangent.",
    "logistic": "1/(1 + exp(-u)).",
    "relu": "max(u, 0).",
    "maiorov": "The sum of shifted Gaussians of Lemma 4.",
    "maiorov-hat": "The same sum for the hat function: a ramp.",
    "identity": "u itself, in the experiments that list it.",
    "step": "The indicator of u > 0, in the experiments that list it.",
}
_TRAITS = {
    "gibbs": Traits(implied=True, network=True),
    "random-features": Traits(network=True, hidden_drawn=True),
    "infinite-width": Traits(network=True, most_points=MAX_CUBIC_POINTS),
    **dict.fromkeys(["erm", "penalised-erm"], Traits(network=True, trained=True)),
    **dict.fromkeys(["gaussian-process", "linear-oracle"], Traits(most_points=MAX_CUBIC_POINTS)),
    "adaptive-gp": Traits(most_points=MAX_CUBIC_POINTS, pooled_to=POOLED_POINTS),
    **dict.fromkeys(["shift-oracle", "wavelet"], Traits(on_line=True, least_points=4)),
    **dict.fromkeys(["lasso", "boosting"], Traits(least_points=8)),
    "grid": Traits(implied=True, by_side=True),
    "distinct": Traits(by_side=True, distinct=True),
    "gaussian": Traits(implied=True, exact_means=True, tempered=True),
    "uniform": Traits(tempered=True),
    **dict.fromkeys(["rademacher", "laplace"], Traits(exact_means=True, tempered=True)),
    FIRST_RULE: Traits(implied=True, rule=True),
    **dict.fromkeys(["rule", "relu-rule"], Traits(rule=True)),
    "theorem": Traits(checked=True),
    "tanh": Traits(implied=True),
    "relu": Traits(relu=True),
}
RULES = tuple(name for name, traits in _TRAITS.items() if traits.rule)

KINDS = {
    "target": Kind(
        "target class",
        "pacjax.targets.classes:TargetClass",
        "(smoothness, dim, rng)",
        _builtins("pacjax.targets.{0}:{0}", _TARGETS)
        | _builtins("pacjax.targets.sobolev:{}", _ZERO_MEAN)
        | _builtins("pacjax.targets.local:{}", _LOCAL_TARGETS),
    ),
    "estimator": Kind(
        "estimator",
        "pacjax.simulation.estimators:Estimator",
        "(data, known, rng)",
        _builtins("pacjax.simulation.methods:{}", _ESTIMATORS),
    ),
    "design": Kind(
        "design",
        "pacjax.simulation.designs:Design",
        "(size, dim, rng)",
        _builtins("pacjax.simulation.designs:{}", _DESIGNS),
    ),
    "noise_law": Kind(
        "noise law",
        "pacjax.simulation.noise:NoiseLaw",
        "(x, rng)",
        _builtins("pacjax.simulation.noise:{}", _NOISE_LAWS),
    ),
    "prior": Kind(
        "prior",
        "pacjax.simulation.priors:PriorRule",
        "(known)",
        _builtins("pacjax.simulation.priors:{}", _PRIORS),
    ),
    "activation": Kind(
        "activation",
        "pacjax.simulation.activations:ActivationPart",
        "(u)",
        _builtins("pacjax.model.activations:ACTIVATIONS", _ACTIVATIONS),
    ),
}
