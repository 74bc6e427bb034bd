r"""Temperatures at which exponential weights meet the bound (2) on a fixed design.

Let $e_i$ be the noise, and $m_i$, $V_i$ the posterior mean and variance of $f_w(x_i)$. The bound
follows from $E[e_i m_i] \le E[V_i]/2$, and $m_i$ has the derivative $2V_i/\beta$ in $Y_i$. Each
threshold below makes that inequality hold. It is sufficient, and need not be the least. The paper
states the Gaussian one; the others are model-derived.
"""

import math
import numbers
import warnings

from pacjax.errors import TheoremWarning, UsageError, check_count, check_positive, unknown_name

NOISE_LAWS = ("gaussian", "uniform", "rademacher", "laplace")
GAUSSIAN_RATIO = 4.0  # The threshold over the variance of Gaussian noise.


def _check_diameter(law: str, diameter: object) -> float:
    if isinstance(diameter, bool) or not isinstance(diameter, numbers.Real):
        raise UsageError(f"diameter must be a number, but is {diameter!r}.")
    if not float(diameter) >= 0:
        raise UsageError(f"diameter is a distance, but is {diameter}. Use a value of at least 0.")
    if math.isinf(diameter) and law in ("rademacher", "laplace"):
        raise UsageError(
            f"Under {law} noise the threshold needs bounded predictors, but diameter is inf. "
            "Clip the predictors, and give the most by which two of them differ at any point."
        )
    return float(diameter)


def fixed_design_temperature(
    law: str, noise: float, diameter: float = math.inf, outputs: int = 1
) -> float:
    r"""A $\beta$ from which on the aggregate of section 4.1 satisfies (2) with $C_{PB} = 1$.

    The errors are independent, with mean zero. By their law, the threshold is:

    - "gaussian": $4\sigma^2$, for any $D$ and any number of outputs.
    - "uniform": $6\sigma^2$, for any $D$.
    - "rademacher": $2\sigma D / \log(1 + D/2\sigma)$, which is at most $4\sigma^2 + \sigma D$.
    - "laplace": $2\sigma^2 + \sqrt{4\sigma^4 + 2\sigma^2 D^2}$.

    The last two need a finite $D$, and tend to $4\sigma^2$ as $D \to 0$. Only "gaussian" allows
    more than one output.

    Here $\sigma$ is `noise`, the standard deviation of an error. The `diameter` is
    $D = \sup |f_w(x) - f_{w'}(x)|$, which is infinite for a network with a Gaussian prior.
    """
    if law not in NOISE_LAWS:
        raise unknown_name("noise law", law, NOISE_LAWS)
    sigma = check_positive("noise", noise)
    spread = _check_diameter(law, diameter) / sigma
    if check_count("outputs", outputs) > 1 and law != "gaussian":
        raise UsageError(
            f"The threshold for {law} noise is derived for one output, but outputs is {outputs}. "
            "Aggregate each output on its own."
        )
    if law == "gaussian":  # Stein's identity E[e g(e)] = E[k g'(e)] asks for 4 sup k.
        return GAUSSIAN_RATIO * sigma**2
    if law == "uniform":  # Here k = (3 sigma^2 - e^2)/2.
        return 6 * sigma**2
    # Moving Y_i by u multiplies V_i by at most exp(2 |u| D / beta), which is where D comes in.
    if law == "rademacher":
        return sigma**2 * (2 * spread / math.log1p(spread / 2) if spread > 1e-100 else 4.0)
    return sigma**2 * (2 + math.hypot(2, math.sqrt(2) * spread))


def choose_temperature(beta: float | None, threshold: float | None) -> float:
    r"""The temperature to run at: the threshold, unless `beta` is given.

    `threshold` is the least $\beta$ that the theorem is known to cover, if any. A `beta` below it
    is still returned, with a `TheoremWarning`. At least one of the two must be given.
    """
    if threshold is not None:
        check_positive("The threshold for beta", threshold)
    if beta is None:
        if threshold is None:
            raise UsageError(
                "This loss has no threshold, so beta has no default. Give beta, or pass "
                "MirrorLoss(function, threshold)."
            )
        return float(threshold)
    if check_positive("beta", beta) < (threshold or 0.0) * (1 - 1e-12):
        warnings.warn(
            f"beta = {beta:g} is below the threshold {threshold:g}; the theorem does not cover it.",
            TheoremWarning,
            stacklevel=3,
        )
    return float(beta)
