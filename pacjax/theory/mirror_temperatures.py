r"""Temperatures from which mirror averaging satisfies the bound (1) of the paper.

Sections 4.2 to 4.4 state no condition. Write $\bar f$ for the mean of $f_w$ under a law $p$. If

$$\mathbf E_Z \log \int \exp(-(Q(Z, f_w) - Q(Z, \bar f))/\beta)\, p(dw) \le 0$$

for every $p$, the logarithms telescope over the prefixes, and (1) holds with $C_{PB} = 1$ and even
with $\beta/(n+1)$ for $\beta/n$. Each function gives a $\beta$ from which that is so for networks
clipped at the level $L$, inside the loss as well as in the average. The thresholds are
model-derived and sufficient; none is claimed to be the least. The argument `clip` is $L$.
"""

import math

from pacjax.errors import UsageError, check_positive, unknown_name
from pacjax.theory.temperatures import NOISE_LAWS

MARGIN_LOSSES = ("logistic", "exponential", "squared", "soft-hinge")
_MAX_EXPONENT = 700.0


def regression_temperature(clip: float, noise: float, law: str = "gaussian") -> float:
    r"""The threshold for $Q = (y - g(x))^2$, with $f_P$ in $[-L, L]$.

    With $H = 2L \ge |f_w - f_P|$, it is $2\sigma^2 + 2H^2$ for the sub-Gaussian laws "gaussian",
    "uniform" and "rademacher". For "laplace" noise of scale $b = \sigma/\sqrt2$, it is
    $\max(4bH, 2.31\sigma^2 + 2H^2)$. Here $\sigma$ is `noise`, a standard deviation.
    """
    gap, sigma = 2 * check_positive("clip", clip), check_positive("noise", noise)
    if law not in NOISE_LAWS:
        raise unknown_name("noise law", law, NOISE_LAWS)
    if law == "laplace":
        return max(4 * sigma / math.sqrt(2) * gap, 2.31 * sigma**2 + 2 * gap**2)
    return 2 * sigma**2 + 2 * gap**2


def bounded_regression_temperature(residual: float) -> float:
    r"""$2R^2$, from which the squared loss is exp-concave, for any noise.

    `residual` is a bound $R$ with $|Y - f_w(X)| \le R$ always.
    """
    return 2 * check_positive("residual", residual) ** 2


def general_density_temperature(
    norm: float, diameter: float, distance: float, peak: float
) -> float:
    r"""$\max(G^2 + 2D, 3(H_2^2 + F))$, for $Q = \|g\|^2 - 2g(x)$ and any measure $\mu$.

    Args:
        norm: $G = \sup\|f_w\|_2$.
        diameter: $D = \sup|f_w - f_{w'}|$.
        distance: $H_2 = \sup\|f_w - f_P\|_2$.
        peak: $F = \sup f_P$.
    """
    jump = check_positive("norm", norm) ** 2 + 2 * check_positive("diameter", diameter)
    return max(jump, 3 * (check_positive("distance", distance) ** 2 + check_positive("peak", peak)))


def density_temperature(clip: float, candidates: str = "positive") -> float:
    r"""The threshold for a probability measure $\mu$ and a density $f_P \le L$.

    It is $3L(L+1)$ for "positive" candidates, in $[0, L]$, such as clipped networks; $3L(L+4)$ for
    "signed" ones, in $[-L, L]$; and $7L$ if all are "densities" below $L$.
    """
    level = check_positive("clip", clip)
    factors = {"positive": 3 * (level + 1), "signed": 3 * (level + 4), "densities": 7.0}
    if candidates not in factors:
        raise unknown_name("kind of candidates", candidates, factors)
    return factors[candidates] * level


def check_margin_loss(loss: str) -> str:
    r"""Return a name in `MARGIN_LOSSES`. Refuse others: "hinge" is exp-concave at no $\beta$."""
    if loss == "hinge":
        raise UsageError(
            "The plain hinge loss is not exp-concave at any beta, so no temperature is known to "
            "give the bound (1). Use loss='soft-hinge', its square."
        )
    if loss not in MARGIN_LOSSES:
        raise unknown_name("loss", loss, MARGIN_LOSSES)
    return loss


def _exponential(clip: float) -> float:
    if check_positive("clip", clip) > _MAX_EXPONENT:
        raise UsageError(f"clip is {clip:g}, and exp(clip) overflows. Use a value of a few units.")
    return math.exp(clip)


def classification_temperature(loss: str, clip: float) -> float:
    r"""$\sup \Phi'^2/\Phi''$ over $[-L, L]$, from which $\exp(-\Phi/\beta)$ is concave there.

    It is $e^L$ for "logistic", $\log(1 + e^u)$, and "exponential", $e^u$. It is $2(1+L)^2$ for
    "squared", $(1+u)^2$, and "soft-hinge", $(1+u)_+^2$. Where the threshold is $e^L$, `clip` may be
    at most 700.
    """
    if check_margin_loss(loss) in ("logistic", "exponential"):
        return _exponential(clip)
    return 2 * (1 + check_positive("clip", clip)) ** 2


def classification_curvature(loss: str, clip: float) -> float:
    r"""$c = \sup\Phi''$ over $[-L, L]$, which carries Theorem 2 over to classification.

    It is 1/4 for "logistic", 2 for "squared" and "soft-hinge", and $e^L$ for "exponential", where
    `clip` may be at most 700.

    If the minimiser $f_P$ lies in $[-L, L]$, the excess risk of $g$ is at most
    $(c/2)\|g - f_P\|^2$. So that of the aggregate is at most $c/2$ times the square of the right
    side of (6), taken at the temperature $2\beta/c$.
    """
    if check_margin_loss(loss) == "exponential":
        return _exponential(clip)
    return 0.25 if loss == "logistic" else 2.0
