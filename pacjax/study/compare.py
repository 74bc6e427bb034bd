"""Set the claims of one output folder beside those of another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from pacjax.report.scoreboard import measured
from pacjax.study.overview import read_table

_KEYS = ["source", "role", "claim"]


def _claims(out: Path, name: str) -> dict[tuple, pd.Series]:
    return {tuple(row[_KEYS]): row for _, row in read_table(out, name, "claims", "note").iterrows()}


def _outcome(new: pd.Series | None, old: pd.Series | None) -> str:
    if new is None or old is None:
        return "not rerun" if new is None else "not published"
    if new["verdict"] == old["verdict"]:
        return "same"
    return "one undecided" if "inconclusive" in (new["verdict"], old["verdict"]) else "OPPOSITE"


def compare(names: Sequence[str], out: Path, published: Path) -> Iterator[str]:
    """Two lines for each claim, then a count of the outcomes."""
    outcomes: Counter[str] = Counter()
    for name in names:
        new, old = _claims(out, name), _claims(published, name)
        for key in {**old, **new}:
            outcome = _outcome(new.get(key), old.get(key))
            outcomes[outcome] += 1
            sides = {"now": new.get(key), "published": old.get(key)}
            found = [
                f"{s} {c['verdict']}, {measured(c)}" for s, c in sides.items() if c is not None
            ]
            yield f"{outcome:<14}{name}, {key[0]}, {key[1]}: {key[2]}"
            yield f"{'':<14}{'; '.join(found)}"
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    yield f"Verdicts: {counts}" + ("" if outcomes["OPPOSITE"] else "; none opposite")
