"""Render the report: HTML that opens offline, and Markdown for a git host."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
import pandas as pd
from latex2mathml.converter import convert
from markupsafe import Markup

from pacjax.report import opening, tables
from pacjax.report.latex import latex
from pacjax.report.scoreboard import kinds, measured, of_sources, tally

OPEN = "Open questions"  # The group that stands apart, and last.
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
    group: str = ""
    question: str = ""
    answer: str = ""  # Only of a published run.
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    slopes: pd.DataFrame = field(default_factory=pd.DataFrame)
    yours: Sequence[str] = ()  # The names of the user's parts.

    @property
    def curves(self) -> list[str]:
        """The measured slopes, where no answer speaks for them."""
        return [] if self.answer else opening.of_slopes(self.slopes, list(self.yours))

    @property
    def unguarded(self) -> list[str]:
        """The controls that did not fail, and so leave the claims beside them without a guard."""
        controls = self.claims[self.claims["role"] == "control"]
        return list(controls.loc[controls["verdict"] != "contradicted", "claim"])

    @property
    def tallies(self) -> dict[str, str]:
        """The verdicts on the claims, by whose they are."""
        source, held = self.claims["source"], self.claims["role"] == "statement"
        groups = {
            "The sources": held & of_sources(self.claims),
            "Our conjectures": held & (source == "conjecture"),
            "Your parts": held & (source == "user"),
            "Controls, which should fail": self.claims["role"] == "control",
        }
        return {name: tally(self.claims[rows]) for name, rows in groups.items() if rows.any()}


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
        with_kinds=lambda claims: claims.assign(kind=kinds(claims)),
    )
    return environment.get_template(template).render(**context)


def render_report(sections: Sequence[Section], board: pd.DataFrame) -> dict[str, str]:
    lead = min(sections, key=lambda each: (not each.yours, not each.figures, bool(each.answer)))
    of_rate = lead.answer
    if lead.answer and "theorem" in set(lead.slopes.get("prior", ())) and lead.name == "rate":
        of_rate = opening.of_rate(lead.claims)
    groups: dict[str, list[Section]] = {}
    for section in sorted(sections, key=lambda each: each.group == OPEN):
        groups.setdefault(section.group, []).append(section)
    found = [text for text in (of_rate, opening.of_board(board)) if text]
    context = {"groups": groups, "board": board, "lead": lead, "found": found, "open": OPEN}
    verdict = board["verdict"] + " " + board["form"]
    verdict += board["repaired"].map(lambda now: now and f"; {now} as repaired")
    brief = board[["statement", "says", "verdict", "evidence"]]
    brief = brief.assign(verdict=verdict, says=board["says"] + " " + board["remark"])
    return {
        "report.html": _render("report.html.jinja", True, **context),
        "README.md": _render("report.md.jinja", False, **context),
        "scoreboard.csv": tables.csv(board),
        "scoreboard.tex": latex(brief, long=True),
    }
