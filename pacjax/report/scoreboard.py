"""Condense the claims of many experiments to one row for each statement of the sources."""

import tomllib
from pathlib import Path

import pandas as pd

from pacjax.report.tables import number

STATEMENTS: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("statements.toml").read_text(encoding="utf-8")
)
COLUMNS = ["statement", "says", "verdict", "form", "kind", "repaired", "remark", "evidence"]
COLUMNS += ["claim", "measured", "reference", "note", "checks", "experiment"]
_EVIDENCE = {
    "exact": "exact computation",
    "proxy": "simulation",
    "example": "example of existence",
}
_FORMS = {"error": "as repaired", "hypothesis": "given the added hypothesis", "typo": "as meant"}
_WORST_FIRST = ["contradicted", "inconclusive", "consistent"]


def of_sources(claims: pd.DataFrame) -> pd.Series:
    """Which claims stand under a statement of the paper or the notes."""
    return claims["source"].str.startswith(("paper ", "notes "))


def kinds(claims: pd.DataFrame) -> pd.Series:
    """For each erratum, "error", "hypothesis" or "typo". Blank for any other claim."""
    known = claims["source"].map(lambda source: STATEMENTS.get(source, {}).get("kind", ""))
    return known.where(claims["role"] == "erratum", "").astype(str)


def measured(claim: pd.Series | dict, digits: int = 4) -> str:
    """A claim's figure, with its interval where it has one."""
    value, low, high = (number(claim[column], digits) for column in ("measured", "low", "high"))
    return f"{value} [{low}, {high}]" if low and high and low != high else value


def tally(claims: pd.DataFrame) -> str:
    """How many have each verdict."""
    counts = claims["verdict"].value_counts().reindex(_WORST_FIRST[::-1]).dropna()
    return ", ".join(f"{count:.0f} {verdict}" for verdict, count in counts.items())


def _main_check(claims: pd.DataFrame, facts: dict[str, str]) -> pd.Series:
    """The least favourable of the main experiment's. A contradiction counts from anywhere."""
    main = claims["experiment"] == facts.get("experiment")
    own = claims[main | (claims["verdict"] == "contradicted")] if main.any() else claims
    other = ~own["claim"].str.contains(facts.get("shown", ""), regex=False)
    return own.iloc[(2 * own["verdict"].map(_WORST_FIRST.index) + other).argmin()]


def _row(source: str, claims: pd.DataFrame) -> dict[str, str] | None:
    facts = STATEMENTS.get(source, {})
    kind, held = facts.get("kind", ""), claims[claims["role"] == "statement"]
    refuted = claims[(claims["role"] == "erratum") & (claims["verdict"] == "contradicted")]
    shown = _main_check(held, facts) if len(held) else None
    form, repaired = _FORMS.get(kind, "as printed"), ""
    if len(refuted) and kind not in ("typo", "hypothesis"):
        repaired = "" if shown is None else shown["verdict"]
        shown, form = refuted.iloc[0], "as printed"
    if shown is None:
        return None
    return {
        "statement": source[0].upper() + source[1:],
        "says": facts.get("says", ""),
        "verdict": shown["verdict"],
        "form": form,
        "kind": kind,
        "repaired": repaired,
        "remark": facts.get("remark", ""),
        "evidence": _EVIDENCE.get(facts.get("evidence", ""), ""),
        "claim": shown["claim"],
        "measured": measured(shown, 3),
        "reference": number(shown["reference"], 3),
        "note": number(shown["note"]),
        "checks": tally(held),
        "experiment": shown["experiment"],
    }


def scoreboard(claims: pd.DataFrame) -> pd.DataFrame:
    """`claims` holds the rows of every claims.csv, with a column `experiment`.

    Only an erratum of the kind "error" marks its statement as contradicted.
    """
    own = claims[of_sources(claims)]
    shared = own.duplicated(["source", "role", "low", "high"]) & (own["low"] < own["high"])
    groups = dict(list(own[~shared].groupby("source")))  # Experiments can share a curve.
    sources = [source for source in {**STATEMENTS, **groups} if source in groups]
    rows = [row for source in sources if (row := _row(source, groups[source]))]
    return pd.DataFrame(rows, columns=COLUMNS)
