"""From the rows of one curve to its points, with an account of every row that cannot be used."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pacjax.errors import UsageError
from pacjax.rates.interval import MAX_FAILED
from pacjax.rates.jackknife import Jackknife
from pacjax.rates.line import LogCurve, slope_weights

STEPS = {"h", "dt", "dx", "stepsize", "meshsize"}
_PRINTED = 5  # An error of fewer units of its last decimal is mostly rounding.


def written(number: float) -> str:
    """A size, as a sentence shows it."""
    return f"{number:.0f}" if number == round(number) and number < 1e7 else f"{number:.3g}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "3 rows"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


@dataclass
class Points:
    """One curve's usable sizes, in order towards the limit.

    Attributes:
        name: What the sizes are called.
        sign: 1 if the limit is a large size, and -1 if it is a small step.
        curve: None with fewer than two usable sizes.
        remarks: Sentences on the rows that were unusual.
        doubts: Those that forbid a verdict.
    """

    name: str
    sign: int = 1
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    curve: LogCurve | None = None
    remarks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def at(self, sizes: np.ndarray) -> str:
        """Names these sizes, or the range that they lie in."""
        each = np.unique(sizes)[:: self.sign]
        if len(each) > 3:
            return f"{len(each)} sizes from {self.name} = {written(each[0])} to {written(each[-1])}"
        return f"{self.name} = {', '.join(map(written, each))}"

    @property
    def logarithm(self) -> str:
        """The logarithm that a theory may have a power of."""
        return f"log {self.name}" if self.sign > 0 else f"log 1/{self.name}"


def _direction(name: str, sizes: np.ndarray, errors: np.ndarray) -> int:
    """Whole or large sizes are counts, unless named as steps. Others go where the errors fall."""
    if "".join(filter(str.isalpha, name.lower())) in STEPS:
        return -1
    usable = np.isfinite(errors) & (errors != 0)
    whole = np.all(sizes == sizes.round()) or sizes.min() >= (1 if name == "n" else 10)
    if whole or len(np.unique(sizes[usable])) < 2:
        return 1
    return -1 if slope_weights(np.log(sizes[usable])) @ np.log(np.abs(errors[usable])) > 0 else 1


def _lost_in_print(sizes: np.ndarray, summaries: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Errors that were saved with a fixed number of decimals end in zeros or in equal values."""
    if len(summaries) > 2 and ((last := summaries[-1]) == 0 or last == summaries[-2]):
        for decimals in range(1, 13):
            if np.array_equal(errors.round(decimals), errors):
                unit = 10.0**-decimals
                lost = summaries < 0.99 * _PRINTED * unit
                printed = last <= 2 * unit and summaries.max() > 10 * unit
                if printed and last and (~lost).sum() > 1:  # A floor, if zeros were due by now.
                    line = np.polyfit(np.log(sizes[~lost]), np.log(summaries[~lost]), 1)
                    printed = np.polyval(line, np.log(sizes[-1])) > np.log(0.3 * last)
                return np.asarray(lost & printed)
    return np.zeros(len(summaries), bool)


def _account(
    points: Points, sizes: np.ndarray, errors: np.ndarray, summary: str, wide: bool
) -> None:
    """Note the failed, the negative and the zero errors."""
    failed, negative = ~np.isfinite(errors), (errors < 0) & np.isfinite(errors)
    if failed.any():
        points.remarks.append(
            f"The fit leaves out {counted(failed.sum(), 'row')} with a missing or infinite error, "
            f"at {points.at(sizes[failed])}."
        )
        shares = pd.Series(failed).groupby(sizes).mean()
        # A method may be unstable at first, and in a wide table it need not be run at every size.
        done, places = points.sign * sizes[~failed], points.sign * sizes
        diverged = np.isinf(errors) & (places > done.min(initial=np.inf))
        diverged |= (places > done.max(initial=-np.inf)) & (not wide)
        if shares.between(MAX_FAILED + 1e-12, 1, "left").any() or diverged.any():
            points.doubts.append(
                "The failures could bias the slope. Mend them, or leave out their sizes."
            )
    if negative.any() and summary != "rms":
        points.remarks.append(
            f"Kept as they are: {counted(negative.sum(), 'negative error')}, at "
            f"{points.at(sizes[negative])}."
        )
        if negative.mean() > MAX_FAILED:
            points.doubts.append('Give absolute errors, or choose the summary "rms".')
    if (zero := errors == 0).any():
        points.remarks.append(
            f"The error is exactly zero in {counted(zero.sum(), 'row')}, "
            f"at {points.at(sizes[zero])}."
        )


def screen(
    name: str,
    sizes: np.ndarray,
    errors: np.ndarray,
    replicates: np.ndarray,
    summary: str = "mean",
    log_power: float = 0.0,
    wide: bool = False,
) -> Points:
    """Summarise the rows at each size. `replicates` numbers their replicates from 0."""
    zeros, (sizes, errors, replicates) = (
        sizes == 0,
        (a[sizes > 0] for a in (sizes, errors, replicates)),
    )
    points = Points(name, _direction(name, sizes, errors))
    if zeros.any():
        points.remarks.append(f"The fit leaves out {counted(zeros.sum(), 'row')} with {name} = 0.")
    _account(points, sizes, errors, summary, wide)
    kept = np.isfinite(errors)
    if not kept.any():
        return points

    def summarise() -> tuple[np.ndarray, Jackknife]:
        group, distinct = pd.factorize(points.sign * sizes[kept], sort=True)
        labels = pd.factorize(replicates[kept])[0]
        return points.sign * distinct, Jackknife.of(errors[kept], group, labels, summary)

    distinct, rows = summarise()
    printed = _lost_in_print(distinct, rows.summaries, errors[kept])
    nonpositive = ~(rows.summaries > 0) & ~printed
    for lost, why in (
        (printed, "because the errors were rounded to too few decimals"),
        (nonpositive, f"because the {summary} error is not positive"),
    ):
        if lost.any():
            points.remarks.append(f"The fit leaves out {points.at(distinct[lost])}, {why}.")
    kept[kept] = ~(printed | nonpositive)[rows.group]
    if (~(printed | nonpositive)).sum() < 2:
        return points
    points.sizes, rows = summarise() if (printed | nonpositive).any() else (distinct, rows)
    x = points.sign * np.log(points.sizes)
    if log_power and x[0] <= 0:
        raise UsageError(
            f"log_power needs {points.logarithm} to be positive, but the table has "
            f"{points.at(points.sizes[x <= 0])}. Leave those sizes out."
        )
    points.curve = LogCurve(x, np.log(rows.summaries) - (log_power and log_power * np.log(x)), rows)
    return points
