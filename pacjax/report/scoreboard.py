"""Condense the claims of many experiments to one row for each statement of the sources."""

import re

import pandas as pd

from pacjax.report.tables import number

# In the order of the sources. Statements that are not listed follow those that are.
STATEMENTS = (
    *(f"paper Equation {k}" for k in (1, 2, 4, 5)),
    "paper Proposition 1",
    "paper Theorem 2",
    "paper Section 4.1",
    "paper Section 4.2",
    "paper Equation 7",
    "paper Equation 8",
    "paper Section 4.3",
    "paper Section 4.4",
    "paper Equation 9",
    "paper Theorem 3",
    "paper Lemma 4",
    "paper Theorem 5",
    "paper Equation 11",
    "paper Theorem 6",
    "paper Proposition 7",
    "paper Proposition 8",
    "paper Section 6.3",
    *(f"paper Lemma {k}" for k in range(9, 14)),
    "paper Remark 14",
    "paper Corollary 15",
    "notes Proposition 1",
    "notes Proposition 2",
    "notes Theorem 3",
    "notes Theorem 4",
    *(f"notes Property {k}" for k in range(1, 5)),
    "notes Proposition 5",
    "notes Proposition 6",
    "notes Theorem 7",
)
# Checked in repaired form, even in a run that holds no erratum for them.
_REPAIRED = {
    *(f"paper Proposition {k}" for k in (1, 7, 8)),
    *(f"paper Section 4.{k}" for k in (2, 3, 4)),
    "paper Equation 11",
    "paper Theorem 6",
}
_UNSOURCED = {"conjecture": "ours", "user": "yours"}
_WORST_FIRST = ["contradicted", "inconclusive", "consistent"]


def measured(claim: pd.Series) -> str:
    """A claim's figure, with its interval where it has one."""
    value, low, high = (number(claim[column]) for column in ("measured", "low", "high"))
    return f"{value} [{low}, {high}]" if low and high and low != high else value


def _row(claims: pd.DataFrame, after_erratum: bool) -> dict[str, str]:
    """The least favourable verdict stands for the group, with the first claim that has it."""
    shown = claims.iloc[claims["verdict"].map(_WORST_FIRST.index).argmin()]
    counts = claims["verdict"].value_counts().reindex(_WORST_FIRST[::-1]).dropna()
    form = "as printed" if shown["role"] == "erratum" or not after_erratum else "as repaired"
    explained = shown["verdict"] == "inconclusive" or shown["source"] in _UNSOURCED
    reason = number(shown["note"]) if explained else ""
    return {
        "statement": re.sub("^[a-z]", lambda first: first[0].upper(), shown["source"]),
        "form": _UNSOURCED.get(shown["source"], form),
        "verdict": shown["verdict"],
        "checks": ", ".join(f"{count:.0f} {verdict}" for verdict, count in counts.items()),
        "claim": f"{shown['claim']}. {reason}" if reason else shown["claim"],
        "measured": measured(shown),
        "reference": number(shown["reference"]),
        "experiment": shown["experiment"],
    }


def scoreboard(claims: pd.DataFrame) -> pd.DataFrame:
    """`claims` holds the rows of every claims.csv, with a column `experiment`.

    A statement gets a row for each experiment that checks it, and its errata get their own.
    Controls are left to the experiments' sections.
    """
    judged = claims[claims["role"] != "control"]
    false_as_printed = _REPAIRED | set(judged.loc[judged["role"] == "erratum", "source"])
    places = {source: place for place, source in enumerate(STATEMENTS)}

    def place(group: pd.DataFrame) -> tuple[bool, int, str, bool]:
        source, role = group.iloc[0][["source", "role"]]
        return source in _UNSOURCED, places.get(source, len(places)), source, role != "erratum"

    groups = [group for _, group in judged.groupby(["source", "role", "experiment"], sort=False)]
    rows = [_row(g, g["source"].iloc[0] in false_as_printed) for g in sorted(groups, key=place)]
    columns = [
        "statement",
        "form",
        "verdict",
        "checks",
        "claim",
        "measured",
        "reference",
        "experiment",
    ]
    return pd.DataFrame(rows, columns=columns)
