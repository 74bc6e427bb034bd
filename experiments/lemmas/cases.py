"""The cells of `lemmas`: random small networks, and the counterexamples."""

import math

import numpy as np
from scipy import special, stats

from pacjax.model.activations import ACTIVATIONS, Activation
from pacjax.model.ensemble import activate
from pacjax.model.network import Prior
from pacjax.simulation.activations import ActivationPart
from pacjax.sweep.cells import Result, Seeds, Task
from pacjax.theory import bounds, lemmas, printed
from pacjax.theory.gaussians import Centre, constant_centre, normal_rule

_ZERO_SHARE = 0.15  # Of the layers, those set to zero: several lemmas are attained there.


def _draw(rng: np.random.Generator, activation: Activation, most: tuple[int, ...]) -> Centre:
    inputs, width, outputs, points = rng.integers(1, np.add(most, 1))
    x = np.insert(rng.normal(0, 10 ** rng.uniform(-1, 0.3), (points, inputs - 1)), 0, 1.0, axis=1)
    masses = 10 ** rng.uniform(-1.3, 0.5) * rng.dirichlet(np.ones(points))
    scales = 10 ** rng.uniform(-1, 0.3, 2) * (rng.uniform(size=2) > _ZERO_SHARE)
    layers = rng.normal(0, scales[0], (inputs, width)), rng.normal(0, scales[1], (width, outputs))
    return Centre(activation, x, masses, *layers)


def z_score(differences: np.ndarray, scale: float = 1.0) -> float | None:
    """Of a mean that should be 0, with Hall's correction for skew, which matters far in the tail.

    None if there is next to nothing to measure: few draws differ from 0 by more than rounding.
    """
    if np.sum(np.abs(differences) > 1e-10 * scale) < 100:
        return None
    root = math.sqrt(len(differences))
    centred = (differences - differences.mean()) / differences.std()
    t, a = root * differences.mean() / differences.std(), np.mean(centred**3) / (3 * root)
    return float(t + a * t**2 + a**2 * t**3 / 3 + a / 2)


def _ratios(centre: Centre, tau1: float, tau2: float) -> Result:
    """Left side over right side, for each inequality whose hypotheses the case meets."""
    sigma, (g1, g2) = centre.activation, centre.spread(tau1, tau2)
    case = sigma, centre.measure, centre.weights
    ratios: Result = {}
    if centre.output.any():
        middle, outer = lemmas.lemma_10(*case, tau1, sharper=True), lemmas.lemma_10(*case, tau1)
        # Doubling the activation quadruples G2.
        ratios |= {"lemma_10": g2 / middle, "lemma_10_outer": middle / outer}
        ratios["lemma_10_steep"] = 4 * g2 / middle
    if math.isfinite(sigma.bound):
        ratios["lemma_11"] = g1 / lemmas.lemma_11(*case, tau2)
        ratios["lemma_13_bounded"] = (g1 + g2) / lemmas.lemma_13(*case, tau1, tau2, "i")
    if sigma.vanishes_at_zero:
        ratios["lemma_12"] = g1 / lemmas.lemma_12(*case, tau1, tau2)
        ratios["lemma_13_vanishing"] = (g1 + g2) / lemmas.lemma_13(*case, tau1, tau2, "ii")
    return ratios


def _identities(
    rng: np.random.Generator, centre: Centre, tau1: float, tau2: float, draws: int
) -> Result:
    """Lemma 9, equation (15) and the KL formula, on the same draws of the Gaussian (14)."""
    first, second = (rng.standard_normal((draws, *w.shape)) for w in centre.weights)
    hidden, output = centre.hidden + tau1 * first, centre.output + tau2 * second
    units = activate(centre.activation, centre.inputs @ hidden)
    inner = units @ centre.output - centre.values()

    def norm(f: np.ndarray) -> np.ndarray:
        return np.einsum("dpo,dpo,p->d", f, f, centre.masses)

    def lemma_9(noise: np.ndarray) -> float | None:
        outer = units @ (tau2 * noise)
        whole = norm(outer + inner)
        return z_score(whole - norm(outer) - norm(inner), whole.mean())

    # Given the hidden layer (15) is a conditional mean, so the ratio has mean 1 and a light tail.
    g1, expected = norm(units @ (tau2 * second)), tau2**2 * second.shape[2] * norm(units)
    live = expected > 1e-200
    prior = Prior(*10 ** rng.uniform(-0.7, 0.7, 2))
    layers = (hidden, first, tau1, prior.rho1), (output, second, tau2, prior.rho2)
    log_ratio = sum(
        (((w / rho) ** 2 - z**2) / 2 + math.log(rho / tau)).sum(axis=(1, 2))
        for w, z, tau, rho in layers
    )
    divergence = bounds.gaussian_kl(prior, centre.weights, tau1, tau2)
    return {
        "lemma_9": lemma_9(second),
        "lemma_9_coupled": lemma_9(np.broadcast_to(first[:, 0, :, None], second.shape)),
        "equation_15": z_score(g1[live] / expected[live] - 1),
        "kl": z_score(np.subtract(log_ratio, divergence)),
    }


def _gibbs(rng: np.random.Generator, activation: Activation, draws: int) -> Result:
    """objective(p) = free energy + KL(p | p*), for a network with two weights.

    The three terms come by three routes: closed forms, an integral over the hidden weight alone,
    and Monte Carlo with p* normalised on a grid over both weights.
    """
    centre = _draw(rng, activation, (1, 1, 1, 1))
    rate, value = 10 ** rng.uniform(-1, 0.7) / centre.masses[0], centre.values().item()
    load, prior = rate * centre.masses[0], Prior(*rng.uniform(0.7, 1.3, 2))
    taus = 10 ** rng.uniform(-1, 0, 2)
    objective = rate * sum(centre.spread(*taus)) + bounds.gaussian_kl(prior, centre.weights, *taus)
    nodes, shares = normal_rule(801, 10.0)
    unit = prior.rho2 * activate(activation, prior.rho1 * nodes)
    inflation = 1 + 2 * load * unit**2
    free = -special.logsumexp(-np.log(inflation) / 2 - load * value**2 / inflation, b=shares)
    mass = shares @ np.exp(-load * (np.outer(unit, nodes) - value) ** 2) @ shares
    middle, z = [centre.hidden.item(), centre.output.item()], rng.standard_normal((draws, 2))
    w = middle + taus * z
    log_prior = stats.norm.logpdf(w, 0, [prior.rho1, prior.rho2])
    log_ratio = stats.norm.logpdf(w, middle, taus) - log_prior
    misfit = load * (w[:, 1] * activate(activation, w[:, 0]) - value) ** 2
    to_gibbs = log_ratio.sum(axis=1) + misfit + math.log(mass)
    return {
        "gibbs": z_score(free + to_gibbs - objective),
        "gibbs_prior": z_score(free + log_ratio.sum(axis=1) - objective),
        "infimum": free / objective,
    }


def random_cases(
    seeds: Seeds, activation: ActivationPart, batch: int, cases: int, draws: int
) -> Result:
    """Each column lists its values over the cases that it applies to."""
    rng, sigma = seeds.rng(), activation.function
    found: Result = {}
    for _ in range(cases):
        centre, taus = _draw(rng, sigma, (4, 6, 3, 5)), 10 ** rng.uniform(-1.5, 0.7, 2)
        case = _ratios(centre, *taus) | _identities(rng, centre, taus[0], taus[1], draws)
        for name, value in (case | _gibbs(rng, sigma, draws)).items():
            if value is not None:
                found.setdefault(name, []).append(float(f"{value:.8g}"))
    return found


def counterexamples(seeds: Seeds) -> Result:
    """The true left side, the printed right side and the repaired one, for each erratum."""
    identity, relu, logistic = (ACTIVATIONS[name] for name in ("identity", "relu", "logistic"))
    ten = constant_centre(identity, (2, 1, 1), 1.0, 0.0, 1.0)
    twelve = constant_centre(relu, (1, 1, 1), 0.25, 2.0, 0.0)
    thirteen = constant_centre(logistic, (1, 1, 1), 1.0, 0.0, 0.0)
    on_twelve, on_thirteen = (
        (c.activation, c.measure, c.weights, 0.1, 1.0) for c in (twelve, thirteen)
    )
    return {
        "display_true": ten.spread(1.0, 1.0)[1],
        "display_printed": printed.display_after_lemma_10(ten.measure, ten.weights, 1.0),
        "display_repaired": lemmas.lemma_10(identity, ten.measure, ten.weights, 1.0),
        "lemma_12_true": twelve.spread(0.1, 1.0)[0],
        "lemma_12_printed": printed.lemma_12(*on_twelve),
        "lemma_12_repaired": lemmas.lemma_12(*on_twelve),
        "lemma_13_true": sum(thirteen.spread(0.1, 1.0)),
        "lemma_13_printed": printed.lemma_13(*on_thirteen),
        "lemma_13_repaired": lemmas.lemma_13(*on_thirteen),
    }


RANDOM = Task("lemmas-random", 1, random_cases, {"lemma_10": 1e-5, "infimum": 1e-5, "kl": 1e-4})
_COMPARED = dict.fromkeys(["display_true", "lemma_12_true", "lemma_13_true"], 1e-9)
ERRATA = Task("lemmas-errata", 1, counterexamples, _COMPARED)
