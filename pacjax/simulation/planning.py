"""From settings to the trials of a set of rate curves."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pacjax.errors import UsageError
from pacjax.simulation.activations import ActivationPart
from pacjax.simulation.cases import CASE
from pacjax.simulation.designs import Design
from pacjax.simulation.estimators import Estimator
from pacjax.simulation.noise import NoiseLaw
from pacjax.simulation.priors import PriorRule
from pacjax.simulation.sizes import Sizes, class_units, expected_slope
from pacjax.simulation.trial import SAMPLER, TRAINING, Trial
from pacjax.sweep.cells import Cell
from pacjax.targets.classes import TargetClass
from pacjax.theory.rates import size_for_width, sobolev_exponent
from pacjax.theory.temperatures import choose_temperature, fixed_design_temperature

_DECADES = 4.5  # Of n, over which a wrong exponent shows.
_REGRESSOR_SIZES = 100, 200, 500, 1000, 2000, 5000, 10_000  # Even kernel methods can take these.
_LONGEST = 10**8, 256  # The n and the width at which a curve is lengthened no further.


def claimed_slope(case: Trial, otherwise: float | None = None) -> float:
    """The slope that the estimator declares; or else `otherwise`, or that of the target's class."""
    declared = case.estimator.declared_exponent(case.smoothness, case.dim)
    if declared or otherwise:
        return -declared if declared else otherwise  # type: ignore[return-value]
    return expected_slope(case.target, case.smoothness, case.dim, case.effective_dim)


@dataclass(frozen=True, kw_only=True)
class CurveSettings(Sizes):
    """One rate curve for each combination of the lists. `plan_curves` makes one from names.

    The fields are the settings of `rate`, which `pacjax list rate` describes.
    """

    activation: Sequence[ActivationPart] = (ActivationPart.get(),)
    target: Sequence[TargetClass] = (TargetClass.get(),)
    dim: Sequence[int] = (1,)
    smoothness: Sequence[float] = (1.0,)
    estimator: Sequence[Estimator] = (Estimator.get(),)
    design: Sequence[Design] = (Design.get(),)
    noise_law: Sequence[NoiseLaw] = (NoiseLaw.get(),)
    prior: Sequence[PriorRule] = (PriorRule.get(),)
    design_size: int | None = None
    noise: float | None = None
    beta: float | None = None
    kernel: str | None = None
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    effort: float | None = None
    steps: int | None = None
    restarts: int | None = None
    hidden_dims: bool = True  # Whether the experiment allows for an effective dimension.

    def _units(self, case: Trial) -> float:
        return class_units(case.target, case.smoothness, case.dim) if self.noise is None else 1.0

    def cases(self) -> Iterator[Trial]:
        """For each curve, a trial that has yet to get its n and its width."""
        common = {name: getattr(self, name) for name in ("design_size", *SAMPLER, *TRAINING)}
        for values in itertools.product(*(getattr(self, name) for name in CASE)):
            case = Trial(n=1, width=1, **dict(zip(CASE, values, strict=True)), **common)
            if case.effective_dim < case.dim and not self.hidden_dims:
                raise UsageError(
                    f"This experiment's theory is for all {case.dim} inputs, so it cannot take the "
                    f"effective_dim {case.effective_dim:g}. Use the experiment rate."
                )
            noise = self.noise or self._units(case)
            beta = choose_temperature(self.beta, fixed_design_temperature("gaussian", noise))
            yield replace(case, noise=noise, beta=beta)

    def methods(self) -> Iterator[Trial]:
        """`cases`, but an estimator that takes no prior comes once, under the default one."""
        for case in self.cases():
            if case.estimator.traits.network:
                yield case
            elif case.prior == self.prior[0]:
                yield replace(case, prior=PriorRule.get())

    def sized(self, case: Trial, exponent: float | None = None) -> list[Trial]:
        r"""One trial at each size of a curve, with the width $(n/\beta D_0)^{1 - e}$.

        The `exponent` $e$ is $2r/(2r + D_0)$ by default, which gives equation (12). Any lower
        effective dimension takes the place of $D_0$.
        """
        exponent = exponent or sobolev_exponent(case.smoothness, case.effective_dim)
        beta = case.beta / self._units(case) ** 2
        rows = case.estimator.takes_rows and not (self.n or self.width)
        sizes = replace(self, n=_REGRESSOR_SIZES) if rows else self
        pairs = sizes.widths(beta, case.effective_dim, exponent)
        # The standard sizes are as long as the sampler can afford. A user's method has no sampler.
        fixed = rows or self.n or self.width or case.design.traits.distinct
        longer = case.estimator.is_users and not fixed
        while longer and pairs[-1][0] < 10**_DECADES * pairs[0][0]:
            width = min(2 * pairs[-1][1], _LONGEST[1])
            n = size_for_width(width, beta, case.effective_dim, 1 - exponent)
            if longer := pairs[-1][0] < n <= _LONGEST[0]:
                pairs.append((n, width))
        return [replace(case, n=n, width=width) for n, width in pairs]

    def trials(self, case: Trial, exponent: float | None = None) -> list[Trial]:
        """Those of `sized`, each with its replicates."""
        return [
            replace(trial, replicate=replicate)
            for trial in self.sized(case, exponent)
            for replicate in range(self.replicates_at(trial.width, trial.effective_dim))
        ]

    def cells(self) -> Iterator[Cell]:
        """The cells of every curve, labelled with the slope that theory expects."""
        for case in self.cases():
            labels = {"arm": "main", "theory": claimed_slope(case)}
            yield from (trial.cell(labels) for trial in self.trials(case))
