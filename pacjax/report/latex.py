"""Tables for a paper: readable headers, and no wider than a text block of six inches."""

import re
import textwrap
from typing import NamedTuple

import pandas as pd

from pacjax.report.tables import number

MAX_ROWS = 60
_ROOM = 430.0  # Points.
_GAP = 6.0
_LONGEST = 32  # A longer entry runs over several lines,
_WRAPPED = 26  # of about this many letters.
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{"[": "{[}", "*": "{*}", "²": "$^2$", "³": "$^3$", "−": "$-$", "–": "--", "′": "$'$"},
    **{"√": r"$\surd$", "‖": r"$\|$", "Φ": r"$\Phi$"},
    **{"α": r"$\alpha$", "β": r"$\beta$", "ε": r"$\varepsilon$", "μ": r"$\mu$", "π": r"$\pi$"},
    **{"ρ": r"$\rho$", "σ": r"$\sigma$", "τ": r"$\tau$", "φ": r"$\varphi$", "ψ": r"$\psi$"},
    **{"ℓ": r"$\ell$", "≤": r"$\le$", "≥": r"$\ge$", "±": r"$\pm$", "×": r"$\times$"},
    **{"¼": "1/4", "…": r"\ldots{}", "₀": "$_0$"},
    **{"λ": r"$\lambda$", "·": r"$\cdot$", "∞": r"$\infty$", "→": r"$\to$"},
}

_HEADERS = {
    "dim": "D₀",
    "smoothness": "order",
    "noise_law": "noise",
    "sizes": "sizes of n",
    "decades": "decades of n",
    "least_converged": "share converged",
    "linear_slope": "oracle's slope",
    "worst_ratio": "risk / oracle's",
    "over_oracle": "risk / oracle's",
    "over_pinsker": "risk / Pinsker's",
    "pinsker": "Pinsker's risk",
    "lipschitz": "Lipschitz constant",
    "rival": "one more input",
    "bound_slope": "bound's slope",
    "slope_from_8": "slope from width 8",
    "first_width_under_quarter": "first width with risk < 1/4",
    "least_risk_within": "least risk within it",
    "rule_width": "width of (12)",
    "loss_narrowest": "narrowest / best",
    "loss_rule": "(12) / best",
    "loss_widest": "widest / best",
    "best_gaussian": "best Gaussian",
    "proof_gaussian": "proof's Gaussian",
    "epsilon": "ε",
    "rhat": "R-hat",
    "ess_min": "effective draws",
    "says": "what it says",
}
# Left to the CSV file, in this order, while a table is too wide.
_SECONDARY = ("tolerance", "cells", "sizes", "rival", "linear_slope", "decades", "slope_from_8")


class _Column(NamedTuple):
    header: str
    entries: list[str]
    numeric: bool
    is_key: bool

    @property
    def wraps(self) -> bool:
        return not self.numeric and max(map(len, self.entries), default=0) > _LONGEST

    @property
    def lines(self) -> list[str]:
        longest = min(_WRAPPED, max(map(len, self.entries), default=0))
        return textwrap.wrap(self.header, max(9, longest), break_long_words=False) or [""]

    @property
    def width(self) -> float:
        """In points, a little above the truth for Computer Modern at 8 points."""
        entries = [_WRAPPED * "x"] if self.wraps else self.entries
        return _GAP + max(map(_width, [*entries, *self.lines]))


def _width(text: str) -> float:
    narrow, wide = len(re.findall(r"[ .,\[\]()'ijltfr]", text)), len(re.findall("[A-Zmw<>]", text))
    powers, signs = len(re.findall(r"\de[+-]", text)), len(re.findall(r"-\d", text))
    return 4.3 * len(text) - 1.3 * narrow + 2.6 * wide + 8 * powers + 2.4 * signs


def _text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def _entry(text: str) -> str:
    if not re.fullmatch(r"-?\d[-\d.e+]*( \[[-\d.e+]+, [-\d.e+]+\])?", text):
        return _text(text)
    powers = re.sub(r"e([+-]\d+)", lambda found: rf"{{\times}}10^{{{int(found[1])}}}", text)
    return "$" + powers.replace(" [", r"\ [") + "$"


def _columns(table: pd.DataFrame) -> dict[str, _Column]:
    """An interval's ends join the estimate that stands before them."""
    columns: dict[str, _Column] = {}
    names, leading = [str(name) for name in table], True
    for place, (name, (_, values)) in enumerate(zip(names, table.items(), strict=True)):
        entries = [number(value, digits=3) for value in values]
        numeric = pd.api.types.is_numeric_dtype(values)
        if place > 1 and name.endswith("high") and names[place - 1] == name[:-4] + "low":
            lows, estimate = columns.pop(names[place - 1]), columns[names[place - 2]]
            ends = zip(estimate.entries, lows.entries, entries, strict=True)
            joined = [f"{v} [{a}, {b}]" if a and b and a != b else v for v, a, b in ends]
            columns[names[place - 2]] = estimate._replace(entries=joined)
            continue
        # The columns that name a row end with the first at which the rows all differ.
        leading &= place == 0 or bool(table.iloc[:, :place].astype(str).duplicated().any())
        header = _HEADERS.get(name, name.replace("_", " "))
        columns[name] = _Column(header, entries, numeric, leading)
    return columns


def _fits(columns: list[_Column]) -> bool:
    return sum(column.width for column in columns) - _GAP <= _ROOM


def _pieces(columns: list[_Column]) -> list[list[_Column]]:
    """As few as fit. Each repeats the columns that name a row."""
    keys = [column for column in columns if column.is_key]
    pieces = [list(keys)]
    for column in (column for column in columns if not column.is_key):
        if len(pieces[-1]) > len(keys) and not _fits([*pieces[-1], column]):
            pieces.append(list(keys))
        pieces[-1].append(column)
    return pieces


def _tabular(columns: list[_Column], long: bool) -> str:
    def align(column: _Column) -> str:
        if column.wraps:
            return f"p{{{column.width - _GAP:.0f}pt}}"
        return "r" if column.numeric else "l"

    def head(column: _Column) -> str:
        lines, side = [_text(line) for line in column.lines], "r" if column.numeric else "l"
        start = rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}"
        stacked = start + r"\\".join(lines) + r"\end{tabular}"
        return stacked if len(lines) > 1 else lines[0]

    def line(row: tuple[str, ...]) -> str:
        cells = zip(columns, map(_entry, row), strict=True)
        entries = [rf"\rightskip0pt plus4em {e}" if c.wraps else e for c, e in cells]
        return " & ".join(entries) + r" \\"

    kind, rows = "longtable" if long else "tabular", zip(*(c.entries for c in columns), strict=True)
    lines = [
        rf"\begin{{{kind}}}{{@{{}}{''.join(map(align, columns))}@{{}}}}",
        r"\toprule",
        " & ".join(map(head, columns)) + r" \\",
        r"\midrule\endhead" if long else r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines)


def latex(table: pd.DataFrame, long: bool = False) -> str:
    """Booktabs tables; with `long`, longtables that run over pages.

    A table that is too wide moves its constant columns into a line under it, then loses its
    secondary ones, and is at last cut into pieces.
    """
    table = table.drop(columns="refusal", errors="ignore")  # Whole sentences.
    columns, constant = _columns(table), []
    if len(table) > 1 and not _fits([*columns.values()]):
        same = [name for name, column in columns.items() if len(set(column.entries)) == 1]
        constant = [columns.pop(name) for name in same[: len(columns) - 1]]
    for name in _SECONDARY:
        if not _fits([*columns.values()]):
            columns.pop(name, None)
    blocks = [_tabular(piece, long) for piece in _pieces([*columns.values()])]
    if said := [f"{_text(c.header)} {_entry(c.entries[0])}" for c in constant if c.entries[0]]:
        blocks.append(f"In every row: {'; '.join(said)}.")
    start = rf"{{\fontsize{{8}}{{9.5}}\selectfont\setlength{{\tabcolsep}}{{{_GAP / 2}pt}}"
    separator = "\n\\par\\medskip\\noindent\n"
    return f"{start}\\noindent\n{separator.join(blocks)}\n\\par}}\n"
