"""The parts of `remainder` that have exact answers: ReLU networks on one atom, and Remark 14."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from pacjax.model.activations import get_activation
from pacjax.model.network import Prior, Weights
from pacjax.sampling.annealing import Bracket, bracket_network
from pacjax.simulation import brackets
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.theory import bounds, lemmas, printed
from pacjax.theory.gaussians import Centre, constant_centre

WRONG_SCALE = 1.1  # The control compares the bracket with a prior this much wider.
_FEW, _MANY = 1e-9, 1e15  # Values of n/β that stand for the two limits of Remark 14.


class Atom(NamedTuple):
    """A ReLU network whose weights all equal `entry`, with all of μ at (1, ..., 1)."""

    shape: tuple[int, int, int]
    mass: float
    rate: float  # n/β
    rho: float
    entry: float

    @property
    def centre(self) -> Centre:
        relu = get_activation("relu")
        return constant_centre(relu, self.shape, self.mass, self.entry, self.entry)

    @property
    def setup(self) -> bounds.Setup:
        """With β = 1."""
        (_, width, outputs), prior = self.shape, Prior(self.rho, self.rho)
        return bounds.Setup("relu", self.centre.measure, width, prior, self.rate, 1.0, outputs)

    def remainder(self) -> float:
        """Given the k units that are on, each output is normal with a scaled χ²(k) variance."""
        inputs, width, outputs = self.shape
        load = self.rate * self.mass
        misfit = load * outputs * (width * inputs * self.entry**2) ** 2
        log_square, step = np.linspace(-80, 10, 9001, retstep=True)
        inflation = 2 * load * self.rho**4 * inputs * np.exp(log_square)
        log_fit = -outputs / 2 * np.log1p(inflation) - misfit / (1 + inflation)
        half = np.arange(1, width + 1)[:, None] / 2
        log_density = half * (log_square - math.log(2)) - np.exp(log_square) / 2
        given = special.logsumexp(log_fit + log_density - special.gammaln(half), axis=1, b=step)
        shares = special.comb(width, np.arange(width + 1)) / 2**width
        return float(-special.logsumexp([-misfit, *given], b=shares) / self.rate)


PROPOSITION_CASE, COROLLARY_CASE = "zero, width 8", "20 outputs"
ATOMS = {
    PROPOSITION_CASE: Atom((1, 8, 1), 1.0, 1.0, 0.5, 0.0),
    "zero, width 8, colder": Atom((1, 8, 1), 1.0, 25.0, 0.25, 0.0),
    "zero, width 3": Atom((1, 3, 1), 1.0, 1.0, 0.25, 0.0),
    "far from the prior": Atom((2, 4, 1), 1.0, 1e6, 0.5, 1.0),
    COROLLARY_CASE: Atom((20, 1, 20), 1e-4, 100.0, 1.0, math.sqrt(2)),
}


def proof_gaussian(centre: Centre, setup: bounds.Setup) -> float:
    """The objective of the proof's Gaussian: an upper bound on the remainder, with no sampling."""
    taus = bounds.remark_14(setup, centre.weights)
    divergence = bounds.gaussian_kl(setup.prior, centre.weights, *taus)
    return float(sum(centre.spread(*taus)) + setup.beta / setup.n * divergence)


def anneal(
    rng: np.random.Generator, centre: Centre, setup: bounds.Setup, annealers: int, steps: int
) -> Bracket:
    """Bracket the remainder at this centre."""
    rate = setup.n / setup.beta
    data = centre.inputs, rate * centre.masses, centre.values()
    model = setup.width, centre.activation, setup.prior
    return bracket_network(rng, *data, *model, annealers, steps).scaled(1 / rate)


def solve(seeds: Seeds, case: str, annealers: int | None, steps: int | None) -> Result:
    """One atom: the exact remainder, the bounds on it, and the bracket if there are annealers."""
    atom = ATOMS[case]
    setup, w = atom.setup, atom.centre.weights
    result = {
        "exact": atom.remainder(),
        "exact_wider": atom._replace(rho=WRONG_SCALE * atom.rho).remainder(),
        "proposition": bounds.proposition_1(setup, w),
        "proposition_printed": printed.proposition_1_ii(setup, w),
        "corollary": bounds.corollary_15(setup),
        "corollary_printed": printed.corollary_15_ii(setup),
    }
    if annealers and steps:
        bracket = anneal(seeds.rng(), atom.centre, setup, annealers, steps)
        result |= brackets.columns("remainder", bracket)
    return result


def _best_deviations(setup: bounds.Setup, w: Weights) -> np.ndarray:
    """Minimise (17) plus the KL term numerically. The sum separates, so one layer at a time."""
    scales, rate = np.array([setup.prior.rho1, setup.prior.rho2]), setup.n / setup.beta
    taus = 1e-9 * scales

    def objective(log_tau: float, layer: int) -> float:
        trial = np.where(np.arange(2) == layer, math.exp(log_tau), taus)
        loss = lemmas.lemma_13(setup.activation, setup.measure, w, trial[0], trial[1], "i")
        return rate * loss + bounds.gaussian_kl(setup.prior, w, *trial)

    options = {"bounds": (-20, 5), "options": {"xatol": 1e-9}}
    return np.exp([optimize.minimize_scalar(objective, args=(i,), **options).x for i in (0, 1)])


def _limit_error(setup: bounds.Setup, w: Weights, case: str) -> float:
    """How far τ/ρ is from 1 with no data, and from 0 with very many."""
    scales = np.array([setup.prior.rho1, setup.prior.rho2])
    few, many = (bounds.remark_14(replace(setup, n=n), w, case) / scales for n in (_FEW, _MANY))
    return float(max(np.max(np.abs(1 - few)), np.max(many)))


def deviations(seeds: Seeds, cases: int) -> Result:
    """Remark 14 on random tanh networks, to which both cases apply. Gives the worst errors."""
    rng, errors = seeds.rng(), []
    for _ in range(cases):
        dim, width, outputs = rng.integers(1, 5, size=3).tolist()
        prior, n = Prior(*10 ** rng.uniform(-0.5, 0.5, size=2)), 10 ** rng.uniform(-1, 6)
        setup = bounds.Setup("tanh", bounds.Measure.uniform(dim), width, prior, n, 1.0, outputs)
        shapes = (dim + 1, width), (width, outputs)
        layers = [rng.choice([-1, 1], shape) * rng.uniform(0.2, 2, shape) for shape in shapes]
        w, silent = Weights(*layers), Weights(layers[0], 0 * layers[1])
        formula = np.max(np.abs(bounds.remark_14(setup, w) / _best_deviations(setup, w) - 1))
        limits = max(_limit_error(setup, w, case) for case in ("i", "ii"))
        errors.append((formula, limits, _limit_error(setup, silent, "i")))
    names = "formula_error", "limit_error", "limit_error_silent"
    return dict(zip(names, np.max(errors, axis=0), strict=True))


ATOM = Task("remainder-atom", 1, solve, {"exact": 1e-9, "remainder_upper": "remainder_upper_error"})
DEVIATIONS = Task("remainder-deviations", 1, deviations, {"limit_error": 1e-6})
