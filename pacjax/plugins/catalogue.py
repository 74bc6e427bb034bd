"""The kinds of part, and the built-in ones. Imports nothing heavy, so `pacjax list` is quick."""

import math
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pacjax.limits import MAX_CUBIC_POINTS, MAX_POINTS, POOLED_POINTS

YOUR_OWN = "For your own, write FILE.py:NAME or module:NAME."


@dataclass(frozen=True)
class Seconds:
    """The nominal time of a fit, besides that of its chains or of Adam."""

    fixed: float = 0.02
    point: float = 0.0  # For each point of the design.
    entry: float = 0.0  # For each coordinate of a point.
    pair: float = 0.0  # For each pair of points.


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a trial needs to know of a part. The defaults hold for any part, a user's included."""

    network: bool = False  # An estimator that has a width, an activation and a prior.
    sampled: bool = False  # By chains, under any prior. Other networks take the paper's alone.
    trained: bool = False  # By Adam.
    takes_ramps: bool = True  # It can work with the kinks of maiorov-hat.
    on_line: bool = False  # It needs a row at every point of a grid at dim 1.
    most_dim: float = math.inf
    least_points: int = 1
    most_points: int = MAX_POINTS
    pooled_to: int = MAX_POINTS  # The points that it keeps of a longer line.
    seconds: Seconds = Seconds()
    distinct: bool = False  # A design with one point for each row.
    uniform: bool = False  # A design that stands for the uniform law on the cube.
    exact_means: bool = False  # A noise law whose mean over many rows is drawn at once.
    tempered: bool = False  # A noise law for which a temperature is known.
    rule: bool = False  # A prior that is the paper's, and is or was an experiment's default.
    checked: bool = False  # A prior under which a trial checks the hypothesis of Theorem 6.
    relu: bool = False


@dataclass(frozen=True)
class Builtin(Traits):
    """The one declaration of a built-in part. Its module is imported only when it is used."""

    description: str
    location: str = ""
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


def _builtins(location: str, entries: Mapping[str, Builtin | str]) -> dict[str, Builtin]:
    """A part without traits needs only its description. `location` has {} for a part's name."""
    found = {}
    for name, entry in entries.items():
        builtin = Builtin(entry) if isinstance(entry, str) else entry
        found[name] = replace(builtin, location=location.format(name.replace("-", "_")))
    return found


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
    "gibbs": Builtin(
        "The paper's aggregate: the mean network under the Gibbs posterior.",
        network=True,
        sampled=True,
        seconds=Seconds(0.05),
    ),
    "random-features": Builtin(
        "The aggregate over the output weights, the hidden ones left at a prior draw.", network=True
    ),
    "infinite-width": Builtin(
        "The aggregate's exact limit as the width grows: the Gaussian process that has its prior's "
        "covariance.",
        network=True,
        most_points=MAX_CUBIC_POINTS,
        takes_ramps=False,
        seconds=Seconds(point=2e-3),
    ),
    "erm": Builtin("The same network, trained by least squares.", network=True, trained=True),
    "penalised-erm": Builtin(
        "The same network, trained with the ridge penalty that Mallows' Cp chooses.",
        network=True,
        trained=True,
    ),
    "gaussian-process": Builtin(
        "A Matérn Gaussian process whose size and length maximise the evidence.",
        most_points=MAX_CUBIC_POINTS,
        seconds=Seconds(pair=3e-6),
    ),
    "linear-oracle": Builtin(
        "The best linear estimator, told the sizes of the target's cosine coefficients.",
        most_dim=6,
        most_points=MAX_CUBIC_POINTS,
        seconds=Seconds(pair=2e-7),
    ),
    "adaptive-gp": Builtin(
        "A Matérn Gaussian process whose order too maximises the evidence.",
        most_points=MAX_CUBIC_POINTS,
        pooled_to=POOLED_POINTS,
        seconds=Seconds(pair=6e-6),
    ),
    "shift-oracle": Builtin(
        "The best linear estimator over all shifts of the target; a grid at dim 1.",
        on_line=True,
        least_points=4,
    ),
    "wavelet": Builtin(
        "Translation-invariant hard thresholding, tuned by cross-validation; a grid at dim 1.",
        on_line=True,
        least_points=4,
    ),
    "lasso": Builtin(
        "The lasso on the covariates, tuned by cross-validation.",
        least_points=8,
        seconds=Seconds(0.1, entry=2e-6),
    ),
    "boosting": Builtin(
        "Boosted trees, whose depth and number are tuned by cross-validation.",
        least_points=8,
        seconds=Seconds(1.5, entry=2e-5),
    ),
}
_DESIGNS: dict[str, Builtin | str] = {
    "grid": Builtin("A midpoint grid, whose points are repeated to make n rows.", uniform=True),
    "random": Builtin("Uniform points, repeated to make n rows.", uniform=True),
    "distinct": Builtin("n uniform points, one row each.", distinct=True, uniform=True),
}
_NOISE_LAWS: dict[str, Builtin | str] = {
    "gaussian": Builtin("Normal errors.", exact_means=True, tempered=True),
    "uniform": Builtin("Errors uniform on an interval.", tempered=True),
    "rademacher": Builtin("Errors of plus or minus σ.", exact_means=True, tempered=True),
    "laplace": Builtin("Two-sided exponential errors.", exact_means=True, tempered=True),
    "student": "Student's t with 5 degrees of freedom.",
}
_PRIORS: dict[str, Builtin | str] = {
    "rule": Builtin(
        "The paper's Gaussian, with scales fixed beforehand by a rule that had the least risk in a "
        "pilot on Sobolev classes.",
        rule=True,
    ),
    "theorem": Builtin(
        "The paper's Gaussian, with the scales that Theorem 6 needs. Nothing in them is fitted, "
        "and each fit checks the theorem's hypothesis.",
        checked=True,
    ),
    "first-rule": Builtin("The paper's Gaussian, with simple scales that ignore r.", rule=True),
    "relu-rule": Builtin(
        "The paper's Gaussian, with the scales that had the least risk in a pilot with ReLU units.",
        rule=True,
    ),
    "covering": "The paper's Gaussian, wide enough to hold an approximant of the whole unit ball.",
    "learned": "The paper's Gaussian, with ρ1 and ρ2 learned under log-normal hyperpriors. "
    "Here and in the priors below, ρ1 is fixed beyond 6 covariates.",
    "adaptive": "As learned, under a hyperprior that knows nothing of the class.",
    "laplace": "Laplace hidden weights and normal biases, with their scales and ρ2 learned.",
    "cauchy": "Cauchy hidden weights and normal biases, with their scales and ρ2 learned.",
    "sharp": "Normal hidden weights times one half-Cauchy factor a unit, with ρ1 and ρ2 learned.",
}
_ACTIVATIONS: dict[str, Builtin | str] = {
    "tanh": "The hyperbolic tangent.",
    "logistic": "1/(1 + exp(-u)).",
    "relu": Builtin("max(u, 0).", relu=True),
    "maiorov": "The sum of shifted Gaussians of Lemma 4.",
    "maiorov-hat": "The same sum for the hat function: a ramp.",
    "identity": "u itself, in the experiments that list it.",
    "step": "The indicator of u > 0, in the experiments that list it.",
}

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
RULES = tuple(name for name, prior in KINDS["prior"].builtins.items() if prior.rule)
