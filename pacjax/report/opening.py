"""The few sentences with which a report opens. Their numbers come from the run's tables."""

import pandas as pd

from pacjax.report.scoreboard import STATEMENTS

_LISTED = 8  # Curves.
_NAMING = ("estimator", "activation", "target", "design", "noise_law", "prior", "variant", "method")


def _tally(claims: pd.DataFrame) -> str:
    counts = claims["verdict"].value_counts()
    return f"{counts.get('consistent', 0)} passed and {counts.get('contradicted', 0)} failed"


def of_rate(claims: pd.DataFrame) -> str:
    """What the published curves of `rate` show, by the test that also judges their controls."""
    tested = claims[claims["claim"].str.startswith("The slope is nearer")]
    own = tested[tested["claim"].str.contains(r"sobolev, (?:distinct design, )?prior theorem")]
    controls = tested[tested["role"] == "control"]
    return (
        "Tinsi and Dalalyan (2022) prove that averaged neural networks learn smooth functions as "
        "fast as possible, up to a logarithm. We simulated them under our own prior. "
        "Our test asks for a slope nearer to the best one than to that for one more input. "
        f"Of {len(own)} curves, {_tally(own)}. Of {len(controls)} deliberately slow methods, "
        f"{_tally(controls)}. The rest stayed undecided."
    )


def of_slopes(slopes: pd.DataFrame, yours: list[str]) -> list[str]:
    """A line for each curve of a run, those of the user's parts first."""
    if not {"slope", "low", "high", "theory"} <= set(slopes):
        return []
    main = slopes[slopes["arm"] == "main"] if "arm" in slopes else slopes
    curves, lines = main.dropna(subset="slope"), []
    parts = [column for column in _NAMING if column in curves]
    own = curves[parts].isin(yours)
    named = [part for part in parts if own[part].any() or curves[part].nunique() > 1]
    for _, row in curves.loc[(~own.any(axis=1)).sort_values(kind="stable").index].iterrows():
        sizes = {"dim": "dim {:g}", "smoothness": "r = {:g}"}
        name = [*filter(None, map(str, row[named].dropna()))]
        name += [sizes[k].format(row[k]) for k in sizes if k in row]
        ends = f" [{row.low:.3f}, {row.high:.3f}]" if pd.notna(row.low) else ""
        figures = f"slope {row.slope:.3f}{ends}, theory {row.theory:.3f}".replace("-", "−")
        lines.append(f"{', '.join(name)}: {figures}")
    more = len(lines) - _LISTED
    return lines[:_LISTED] + ([f"and {more} more in slopes.csv"] if more > 0 else [])


def of_board(board: pd.DataFrame) -> str:
    """How the statements fared. Blank unless all of them were checked."""
    if len(board) < len(STATEMENTS):
        return ""
    now = board["repaired"].where(board["repaired"] != "", board["verdict"])
    kinds, verdicts = board["kind"].value_counts(), now.value_counts()
    return (
        f"Of the {len(board)} statements of the two sources, {kinds.get('error', 0)} need a "
        f"correction, {kinds.get('hypothesis', 0)} a hypothesis that is left unstated, and "
        f"{kinds.get('typo', 0)} have a typo beside them. With those repairs, "
        f"{verdicts.get('consistent', 0)} are consistent with the runs, "
        f"{verdicts.get('inconclusive', 0) or 'none'} undecided and "
        f"{verdicts.get('contradicted', 0) or 'none'} contradicted."
    )
