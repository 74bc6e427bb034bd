"""What `rate_test` returns: tables of slopes, predictions and differences, and a figure."""

import itertools
import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pacjax.arrays import as_numbers
from pacjax.errors import UsageError
from pacjax.rates.fit import Fit, central
from pacjax.rates.interval import UNKNOWN, Interval, Verdict, worst
from pacjax.rates.line import LogCurve
from pacjax.rates.verdict import Judgement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Labels = dict[Hashable, Any]
FOUND = ["slope", "low", "high", "theory", "verdict", "reason", "first", "last"]
FOUND += ["floor", "floor_low", "floor_high", "line", "line_low", "line_high"]
_PREDICTED = "error", "low", "high"


def _difference(one: Judgement, other: Judgement) -> Interval:
    """The ratio of two curves is a curve too, in which the noise that they share has cancelled."""
    value = one.slope.value - other.slope.value
    if not (one.fit and other.fit) or one.points.sign != other.points.sign:
        return UNKNOWN._replace(value=value)
    curves, floor = (one.fit.curve, other.fit.curve), one.level.value
    shared = reduce(np.intersect1d, (own.x[own.rows.summaries > floor] for own in curves))
    # The transients of bent curves seldom cancel. Only replicates tell what is left from noise.
    straight = min(own.posterior.chance("none") for own in (one.fit, other.fit))
    paired = one.floor is not None and (straight > 0.1 or curves[0].replicated)
    if paired and len(shared) >= max(3, *(0.75 * len(own.x) for own in curves)):
        top, bottom = (own.rows.above(floor, np.isin(own.x, shared)) for own in curves)
        draws = Fit.above(LogCurve(shared, top.over(bottom)), 0, straight).slopes
    else:
        draws = np.subtract.outer(*(np.sort(own.slopes)[4::8] for own in (one.fit, other.fit)))
    middle, low, high = one.signed(central(draws))  # It is widened to lie around `value` too.
    return Interval(value, low + min(value - middle, 0), high + max(value - middle, 0))


def summary_line(judged: Judgement) -> str:
    """The slope, any fitted floor, and the verdict."""

    def shown(name: str, interval: Interval, form: str) -> str:
        ends = "" if math.isnan(interval.low) else " [{1:{3}}, {2:{3}}]"
        return f"{name} {{0:{{3}}}}{ends}".format(*interval, form)

    line = "no slope" if math.isnan(judged.slope.value) else shown("slope", judged.slope, "z.3f")
    line += shown(", floor", judged.level, ".4g") if judged.floor is None and judged.fit else ""
    verdict = judged.conclusion[0]
    return line + (f", theory {judged.theory:.3f}: {verdict}" if verdict else "")


@dataclass(frozen=True, repr=False, eq=False)
class RateTest:
    """What `rate_test` found. Printing it gives each curve's slope, verdict and reason."""

    curves: list[tuple[Labels, Judgement]]
    summary: str
    log_power: float

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """A row for each curve, whose sizes run from `first` to `last`. Intervals are for 95%.

        `slope`, from `low` to `high`, is the slope in the limit. `line` is the least-squares slope
        over all sizes. Both are of the errors less the `floor`.
        """
        rows = []
        for labels, each in self.curves:
            (verdict, reason), sizes = each.conclusion, each.points.sizes
            ends = sizes[[0, -1]] if len(sizes) else [math.nan] * 2
            found = *each.slope, each.theory, verdict and str(verdict), reason, *ends
            rows.append(labels | dict(zip(FOUND, (*found, *each.level, *each.line), strict=True)))
        return pd.DataFrame(rows)

    @property
    def verdict(self) -> str | None:
        """The least favourable of the curves' verdicts. None without a theory."""
        verdicts = self.slopes["verdict"].dropna()
        return str(worst(map(Verdict, verdicts))) if len(verdicts) else None

    @cached_property
    def local_slopes(self) -> pd.DataFrame:
        """The slopes between neighbouring sizes. A long curve is cut into twelve pieces."""
        names = [*self.curves[0][0], "first", "last", "slope", "low", "high"]
        rows = [
            (*labels.values(), *piece)
            for labels, each in self.curves
            for piece in each.local_slopes
        ]
        return pd.DataFrame(rows, columns=names)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each pair: the slope of `curve` less that of `other`, with its 95% interval.

        Noise that two curves share cancels if they have most sizes in common, and no fitted floor.
        Bent curves need replicates for that.
        """
        pairs = itertools.combinations(self.curves, 2)
        rows = [(self.name(a[0]), self.name(b[0]), *_difference(a[1], b[1])) for a, b in pairs]
        return pd.DataFrame(rows, columns=["curve", "other", "difference", "low", "high"])

    def predict(self, sizes: Any) -> pd.DataFrame:
        """A row for each curve and each of these sizes: the `error`, from `low` to `high`.

        With replicates, the 95% interval is for their summary. Without, it is for one new error.
        A curve with too few sizes for the model gets NaN.
        """
        sizes, tables = as_numbers("sizes", sizes).astype(float).ravel(), []
        for labels, each in self.curves:
            x = each.points.towards_limit(sizes)
            if not (usable := np.isfinite(x) & ((x > 0) | (not self.log_power))).all():
                raise UsageError(
                    f"Cannot predict at {each.points.name} = {sizes[~usable][0]:g}. Give sizes "
                    "that the table could have held."
                )
            found = each.fit.predict(x) if each.fit else np.full((len(x), 3), math.nan)
            rows = [(*labels.values(), *own) for own in np.column_stack([sizes, found])]
            names = [f"{name}_" * (name == "error") or name for name in labels]
            names += [each.points.name + "_" * (each.points.name in (*names, *_PREDICTED))]
            tables.append(pd.DataFrame(rows, columns=[*names, *_PREDICTED]))
        return pd.concat(tables, ignore_index=True)

    def name(self, labels: Labels) -> str:
        """What a legend calls the curve with these labels."""
        several = len({str(each["value"]) for each, _ in self.curves}) > 1 or len(labels) == 1
        return ", ".join(
            str(v) if isinstance(v, str) else f"{k} = {f'{v:.6g}' if isinstance(v, float) else v}"
            for k, v in labels.items()
            if several or k != "value"
        )

    def figure(self, predict: Any = ()) -> "Figure":
        """The errors with the fitted curves, and their local slopes below.

        The curves go on to any sizes in `predict`.
        """
        from pacjax.rates.figure import draw  # Matplotlib is slow to import.

        return draw(self, self.predict(predict).iloc[:, -4].unique().astype(float))

    def __repr__(self) -> str:
        lines = []
        for labels, each in self.curves:
            lines += [f"{self.name(labels)}: {summary_line(each)}", f"  {each.conclusion[1]}"]
        return "\n".join(line for line in lines if line.strip())
