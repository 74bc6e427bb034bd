"""Render the report: HTML that opens offline, and Markdown for a git host."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd
from latex2mathml.converter import convert
from markupsafe import Markup

from pacjax.report import tables
from pacjax.report.scoreboard import measured

_MATHEMATICS = re.compile(r"(\$\$.+?\$\$|\$.+?\$)", re.DOTALL)


@dataclass(frozen=True)
class Section:
    """One experiment's part of the report. `figures` maps each figure's name to its caption."""

    name: str
    title: str
    statement: str
    method: str
    figures: dict[str, str]
    claims: pd.DataFrame
    tables: list[str]
    health: str
    command: str
    parts: Sequence[tuple[str, str]] = ()  # What the run was of: a heading and a description each.


def _mathml(formula: str) -> str:
    spaced = re.sub(r"\\log(?= \w)", r"\\,\\log\\,", formula)  # The converter leaves no space.
    return convert(spaced.strip("$"), display="block" if formula.startswith("$$") else "inline")


def _html_prose(text: str) -> Markup:
    """Mathematics becomes MathML, which browsers draw with no script and no download."""
    parts = _MATHEMATICS.split(" ".join(text.split()))
    parts[::2] = map(html.escape, parts[::2])
    parts[1::2] = map(_mathml, parts[1::2])
    return Markup("".join(parts))


def _markdown_prose(text: str) -> str:
    """Fenced, so that Markdown does not read underscores in formulas as emphasis."""
    parts = _MATHEMATICS.split(" ".join(text.split()))
    parts[1::2] = [
        f"\n\n```math\n{part.strip('$')}\n```\n\n" if part[1] == "$" else f"$`{part.strip('$')}`$"
        for part in parts[1::2]
    ]
    return "".join(parts).replace("\n ", "\n").strip()


def _records(table: pd.DataFrame) -> list[pd.Series]:
    return [row for _, row in table.iterrows()]


def _render(template: str, is_html: bool, **context: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pacjax.report", "."),
        autoescape=is_html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        prose=_html_prose if is_html else _markdown_prose,
        text=tables.markdown_text,
        number=tables.number,
        measured=measured,
        records=_records,
    )
    return environment.get_template(template).render(**context)


def render_report(sections: Sequence[Section], board: pd.DataFrame) -> dict[str, str]:
    """The files of the report, by name."""
    claims = pd.concat([section.claims for section in sections])
    tally = pd.crosstab(claims["role"], claims["verdict"]).reindex(
        index=["statement", "erratum", "control"],
        columns=["consistent", "inconclusive", "contradicted"],
        fill_value=0,
    )
    context = {"sections": sections, "board": board, "tally": tally}
    brief = board[["statement", "form", "verdict", "measured", "reference", "experiment"]]
    return {
        "report.html": _render("report.html.jinja", True, **context),
        "README.md": _render("report.md.jinja", False, **context),
        "scoreboard.csv": tables.csv(board),
        "scoreboard.tex": tables.latex(brief, long=True),
    }
