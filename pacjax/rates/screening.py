"""From the rows of one curve to its points, with an account of every row that cannot be used."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pacjax.errors import UsageError
from pacjax.rates.interval import MAX_FAILED
from pacjax.rates.jackknife import Jackknife
from pacjax.rates.line import LogCurve, slope_weights

STEPS = {"h", "dt", "dx", "stepsize", "meshsize"}
_ROUNDING, _CANCELLATION = 1e-11, 1e-7  # Differences of nearby numbers lose half of the digits.
_PRINTED = 5  # An error of fewer units of its last decimal is mostly rounding.


def _counted(rows: np.ndarray) -> str:
    return f"{rows.sum()} row{'s' * int(rows.sum() > 1)}"


@dataclass
class Points:
    """One curve's usable sizes, in order towards the limit.

    Attributes:
        name: What the sizes are called.
        sign: 1 if the limit is a large size, and -1 if it is a small step.
        base: Given one, the logarithm of a size is the size times that of the base.
        unused: The sizes and the summaries of those that were left out.
        curve: None with fewer than two usable sizes.
        remarks: Clauses on the rows that were unusual.
        doubt: A sentence on why they forbid a verdict, if they do.
        rounding: Whether rounding error may bend the end of the curve.
    """

    name: str
    sign: int = 1
    base: float | None = None
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    unused: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))
    curve: LogCurve | None = None
    remarks: list[str] = field(default_factory=list)
    doubt: str = ""
    rounding: bool = False

    @np.errstate(all="ignore")
    def towards_limit(self, sizes: np.ndarray) -> np.ndarray:
        """The x of the model."""
        return sizes * abs(np.log(self.base)) if self.base else self.sign * np.log(sizes)

    def at(self, sizes: np.ndarray) -> str:
        """Names these sizes, or the range that they lie in."""
        own = np.unique(sizes)[:: 1 if self.base else self.sign]
        each = [f"{n:.0f}" if n == round(n) and n < 1e7 else f"{n:.3g}" for n in own]
        if len(each) > 3:
            return f"{len(each)} sizes from {self.name} = {each[0]} to {each[-1]}"
        return f"{self.name} = {', '.join(each)}"

    @property
    def logarithm(self) -> str:
        """The logarithm that a theory may have a power of."""
        return self.name if self.base else f"log {'1/' * (self.sign < 0)}{self.name}"


def _direction(name: str, sizes: np.ndarray, errors: np.ndarray) -> int:
    """Whole or large sizes are counts, unless named as steps. Others go where the errors fall."""
    if "".join(filter(str.isalpha, name.lower())) in STEPS:
        return -1
    usable = np.isfinite(errors) & (errors != 0)
    whole = np.all(sizes == sizes.round()) or sizes.min() >= (1 if name == "n" else 10)
    if whole or len(np.unique(sizes[usable])) < 2:
        return 1
    return -1 if slope_weights(np.log(sizes[usable])) @ np.log(np.abs(errors[usable])) > 0 else 1


def _reach_rounding(errors: np.ndarray) -> bool:
    """Whether they fall far, to where float64 has few digits left."""
    if len(errors) < 3:
        return False
    first, rises = errors[: errors.argmin() + 1].max(), errors[-1] > 3 * errors.min()
    limit = _CANCELLATION if rises else _ROUNDING * np.clip(first, 1, 1000)
    return bool(errors.min() <= min(limit, first / 1000))


def _lost_to_rounding(x: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The last of such errors, if they flatten."""
    lost, least = np.zeros(len(x), bool), errors.argmin()
    floor = np.quantile(errors[np.argmax(errors < 100 * errors[least]) :], 0.25)
    lost[max(2, np.argmax(errors < 30 * floor)) :] = True
    last, logs = (~lost).sum() - 1, np.log(errors)
    before = slope_weights(x[last // 2 : last + 1]) @ logs[last // 2 : last + 1]
    return lost & (lost.any() and slope_weights(x[last:]) @ logs[last:] > 0.85 * before)


def _lost_in_print(x: np.ndarray, summaries: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Errors that were saved with a fixed number of decimals end in zeros or in equal values."""
    if len(summaries) > 2 and ((last := summaries[-1]) == 0 or last == summaries[-2]):
        for decimals in range(1, 13):
            if np.array_equal(errors.round(decimals), errors):
                unit = 10.0**-decimals
                lost = summaries < 0.99 * _PRINTED * unit
                printed = last <= 2 * unit and summaries.max() > 10 * unit
                if printed and last and (~lost).sum() > 1:  # A floor, if zeros were due by now.
                    line = np.polyfit(x[~lost], np.log(summaries[~lost]), 1)
                    printed = np.polyval(line, x[-1]) > np.log(0.3 * last)
                return np.asarray(lost & printed)
    return np.zeros(len(summaries), bool)


def _account(
    points: Points, sizes: np.ndarray, errors: np.ndarray, summary: str, wide: bool
) -> None:
    """Note the failed, the negative and the zero errors."""
    failed, negative = ~np.isfinite(errors), (errors < 0) & np.isfinite(errors) & (summary != "rms")
    for rows, words in (
        (failed, "the fit leaves out {} with a missing or infinite error"),
        (negative, "the error is negative in {}"),
        (errors == 0, "the error is exactly zero in {}"),
    ):
        if rows.any():
            points.remarks.append(f"{words.format(_counted(rows))}, at {points.at(sizes[rows])}")
    if failed.any():
        shares = pd.Series(failed).groupby(sizes).mean()
        # A method may be unstable at first, and in a wide table it need not be run at every size.
        done = (places := points.towards_limit(sizes))[~failed]
        diverged = np.isinf(errors) & (places > done.min(initial=np.inf))
        diverged |= (places > done.max(initial=-np.inf)) & (not wide)
        if shares.between(MAX_FAILED + 1e-12, 1, "left").any() or diverged.any():
            points.doubt = "The failures could bias the slope, so mend them or drop their sizes."
    if negative.sum() > MAX_FAILED * len(errors):
        points.doubt = 'Give absolute errors, or choose the summary "rms".'


def screen(
    name: str,
    sizes: np.ndarray,
    errors: np.ndarray,
    replicates: np.ndarray,
    summary: str = "mean",
    log_power: float = 0.0,
    base: float | None = None,
    wide: bool = False,
) -> Points:
    """Summarise the rows at each size. `replicates` numbers their replicates from 0."""
    zeros = (sizes == 0) & (base is None)
    sizes, errors, replicates = (each[~zeros] for each in (sizes, errors, replicates))
    points = Points(name, int(np.sign(base - 1)) if base else _direction(name, sizes, errors), base)
    if zeros.any():
        points.remarks.append(f"the fit leaves out {_counted(zeros)} with {name} = 0")
    _account(points, sizes, errors, summary, wide)
    kept, order = np.isfinite(errors), 1 if base else points.sign
    if not kept.any():
        return points

    def summarise() -> tuple[np.ndarray, Jackknife]:
        group, distinct = pd.factorize(order * sizes[kept], sort=True)
        return order * distinct, Jackknife.of(errors[kept], group, replicates[kept], summary)

    distinct, rows = summarise()
    printed = _lost_in_print(x := points.towards_limit(distinct), rows.summaries, errors[kept])
    nonpositive, rounded = ~(rows.summaries > 0) & ~printed, np.zeros(len(x), bool)
    if _reach_rounding(rows.summaries[used := ~(printed | nonpositive)]):
        points.rounding, rounded[used] = True, _lost_to_rounding(x[used], rows.summaries[used])
    for lost, why in (
        (printed, "the errors were rounded to too few decimals"),
        (nonpositive, f"the {summary} error is not positive"),
        (rounded, "rounding error sets a floor there"),
    ):
        if lost.any():
            points.remarks.append(f"the fit leaves out {points.at(distinct[lost])}, because {why}")
    if (used := used & ~rounded).sum() < 2:
        return points
    kept[kept], points.unused = used[rows.group], np.array([distinct, rows.summaries])[:, ~used]
    points.sizes, rows = (distinct, rows) if used.all() else summarise()
    if log_power and x[used][0] <= 0:
        raise UsageError(
            f"log_power needs {points.logarithm} to be positive, but the table has "
            f"{points.at(distinct[x <= 0])}. Leave those sizes out."
        )
    points.curve = LogCurve(x[used], rows, log_power)
    return points
