import pandas as pd

from pacjax.report import style, tables
from pacjax.report.page import Section, render_report
from pacjax.report.scoreboard import scoreboard

COLUMNS = ["claim", "source", "role", "verdict", "measured", "low", "high", "reference"]
CLAIMS = pd.DataFrame(
    [
        ["ours", "conjecture", "statement", "consistent", 1, 1, 1, 2],
        ["holds", "notes Theorem 7", "statement", "consistent", 1, 1, 1, 2],
        ["<i>open</i> | $x$", "notes Theorem 7", "statement", "inconclusive", 1.9, 1.5, 2.5, 2],
        ["fails", "notes Theorem 7", "erratum", "contradicted", 3, 3, 3, 2],
        ["broken", "paper Theorem 6", "control", "contradicted", 3, 3, 3, 2],
        ["split", "paper Equation 4", "statement", "consistent", 1, 1, 1, 2],
        ["rate", "paper Theorem 6", "statement", "consistent", 1, 1, 1, 2],
    ],
    columns=COLUMNS,
).assign(experiment="toy", note="")


def test_scoreboard_shows_the_least_favourable_check_in_the_order_of_the_sources():
    assert scoreboard(CLAIMS)[["statement", "form", "verdict", "measured"]].values.tolist() == [
        ["Paper Equation 4", "as printed", "consistent", "1"],
        ["Paper Theorem 6", "as repaired", "consistent", "1"],
        ["Notes Theorem 7", "as printed", "contradicted", "3"],
        ["Notes Theorem 7", "as repaired", "inconclusive", "1.9 [1.5, 2.5]"],
        ["Conjecture", "ours", "consistent", "1"],
    ]


def test_report_draws_mathematics_and_keeps_text_as_text():
    section = Section("toy", "A & B", r"If $a<b$, <b>", "", {}, CLAIMS, [], "", "pacjax run toy")
    pages = render_report([section], scoreboard(CLAIMS))
    assert "<mi>a</mi>" in pages["report.html"]
    assert "&lt;i&gt;open" in pages["report.html"]
    assert "&lt;b&gt;" in pages["report.html"]
    assert "<script" not in pages["report.html"]
    assert r"\<i\>open\</i\> \| \$x\$" in pages["README.md"]


def test_latex_escapes_text_and_sets_numbers():
    table = tables.latex(pd.DataFrame({"a_b": [r"50% \input β"], "x": [-1.5e-7]}))
    assert r"a\_b & x" in table
    assert r"50\% \textbackslash{}input $\beta$ & $-1.5\times10^{-7}$" in table


def test_a_long_title_is_broken_outside_its_mathematics():
    figure, axes = style.panels(1, 4)
    axes[0, 0].set_title(r"mine.py:smoother, costs \$5, $f(x, y) = 1$, prior mine.py:scales")
    style.render(figure, "png")
    lines = axes[0, 0].get_title().splitlines()
    assert len(lines) > 2
    assert any("$f(x, y) = 1$" in line for line in lines)
    assert any("mine.py:smoother" in line for line in lines)
