import shutil
import subprocess
from pathlib import Path

import matplotlib as mpl
import pandas as pd
import pytest

import pacjax
from pacjax.evidence.intervals import Interval
from pacjax.report import curves, style
from pacjax.report.latex import latex
from pacjax.report.page import Section, render_report
from pacjax.report.scoreboard import kinds, scoreboard

RESULTS = Path(__file__).parents[2] / "results"

COLUMNS = ["claim", "source", "role", "verdict", "measured", "low", "high", "reference"]
CLAIMS = pd.DataFrame(
    [
        ["ours", "conjecture", "statement", "consistent", 1, 1, 1, 2],
        ["holds", "notes Theorem 7", "statement", "consistent", 1, 1, 1, 2],
        ["<i>open</i> | $x$", "notes Theorem 7", "statement", "inconclusive", 1.9, 1.5, 2.5, 2],
        ["fails", "notes Theorem 7", "erratum", "contradicted", 3, 3, 3, 2],
        ["broken", "paper Theorem 6", "control", "contradicted", 3, 3, 3, 2],
        ["<i>open</i> | $x$", "paper Equation 4", "statement", "consistent", 1, 1, 1, 2],
        ["slip", "paper Lemma 10", "erratum", "contradicted", 3, 3, 3, 2],
        ["lemma", "paper Lemma 10", "statement", "consistent", 1, 1, 1, 2],
        ["narrow", "paper Theorem 6", "erratum", "contradicted", 3, 3, 3, 2],
        ["rate", "paper Theorem 6", "statement", "consistent", 1, 1, 1, 2],
    ],
    columns=COLUMNS,
).assign(experiment="toy", note="")


def test_a_statement_has_one_row_and_only_an_error_contradicts_it():
    columns = ["statement", "verdict", "form", "repaired", "measured"]
    assert scoreboard(CLAIMS)[columns].values.tolist() == [
        ["Paper Equation 4", "consistent", "as printed", "", "1"],
        ["Paper Theorem 6", "consistent", "given the added hypothesis", "", "1"],
        ["Paper Lemma 10", "consistent", "as meant", "", "1"],
        ["Notes Theorem 7", "contradicted", "as printed", "inconclusive", "3"],
    ]
    assert [kind for kind in kinds(CLAIMS) if kind] == ["error", "typo", "hypothesis"]


@pytest.mark.parametrize(("other", "shown"), [("inconclusive", "rate"), ("contradicted", "toy")])
def test_a_row_is_of_the_main_experiment_unless_another_contradicts_it(other, shown):
    main = CLAIMS[-1:].assign(experiment="rate")
    both = pd.concat([CLAIMS[-1:].assign(verdict=other), main])
    assert scoreboard(both)["experiment"].item() == shown


def test_a_report_opens_with_the_users_figure_and_slope():
    slopes = {"target": ["sobolev", "a.py:<f>"], "slope": [-0.6, -0.5], "low": -0.7, "high": -0.4}
    own = {"slopes": pd.DataFrame(slopes).assign(theory=-0.5), "yours": ["a.py:<f>"]}
    first, second = (
        Section(name, "", "", "", {"risk": ""}, CLAIMS, [], "", "", **more)
        for name, more in (("rate", {}), ("mine", own))
    )
    page = render_report([first, second], scoreboard(CLAIMS))["report.html"]
    opening = page.partition('id="contents"')[0]
    assert "<ul><li>a.py:&lt;f&gt;: slope −0.500 [−0.700, −0.400]" in opening
    assert 'src="mine/risk.png"' in opening


def test_the_published_report_shows_the_rate_first_and_folds_its_claims_away():
    opening, _, rest = (RESULTS / "report.html").read_text().partition("<img")
    assert len(opening.partition("<body>")[2].split()) < 200
    assert rest.startswith(' src="rate/rate.png"')
    for section in rest.split("<section")[1:]:
        assert "<table" not in section.partition("<details>")[0]


def test_report_draws_mathematics_and_keeps_text_as_text():
    section = Section("toy", "A & B", r"If $a<b$, <b>", "", {}, CLAIMS, [], "", "pacjax run toy")
    pages = render_report([section], scoreboard(CLAIMS))
    assert "<mi>a</mi>" in pages["report.html"]
    assert "&lt;i&gt;open" in pages["report.html"]
    assert "&lt;b&gt;" in pages["report.html"]
    assert "<script" not in pages["report.html"]
    assert r"\<i\>open\</i\> \| \$x\$" in pages["README.md"]


def test_latex_escapes_text_and_sets_numbers():
    table = latex(pd.DataFrame({"a_b": [r"50% \input β"], "x": [-1.5e-7]}))
    assert "a b & x" in table
    assert r"50\% \textbackslash{}input $\beta$ & $-1.5{\times}10^{-7}$" in table


def test_a_long_title_is_broken_outside_its_mathematics():
    figure, axes = style.panels(1, 4)
    axes[0, 0].set_title(r"mine.py:smoother, costs \$5, $f(x, y) = 1$, prior mine.py:scales")
    style.render(figure, "png")
    lines = axes[0, 0].get_title().splitlines()
    assert len(lines) > 2
    assert any("$f(x, y) = 1$" in line for line in lines)
    assert any("mine.py:smoother" in line for line in lines)


def test_a_wide_table_keeps_every_value_and_repeats_what_names_a_row():
    values = {f"quantity_{k}": [1000.0 + k, 2000.0 + k] for k in range(24)}
    table = latex(pd.DataFrame({"name": ["one", "two"], "noise_law": "uniform", **values}))
    assert table.count("one &") == table.count("toprule") > 1
    assert all(f"${value:.0f}$" in table for pair in values.values() for value in pair)
    assert "In every row: noise uniform." in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_published_table_compiles_into_six_inches(tmp_path):
    inputs = "\n\n".join(path.read_text() for path in RESULTS.rglob("*.tex"))
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\textwidth6in\begin{document}"
    (tmp_path / "all.tex").write_text(f"{start}\n{inputs}\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Overfull \\hbox" in done.stdout) == (0, False), done.stdout


def test_a_legend_gives_a_slope_with_its_interval():
    assert curves.with_slope("a", Interval(-0.5, -0.6, -0.4)) == r"a: $-0.500{\pm}0.100$"
    assert curves.with_slope("a", Interval(-0.5, -0.7, -0.4)) == "a: $-0.500_{-0.200}^{+0.100}$"


@pytest.mark.slow
def test_figures_are_redrawn_one_column_wide_in_a_users_style(cli, tmp_path):
    (tmp_path / "mine.mplstyle").write_text("axes.prop_cycle: cycler(color=['red'])\nfont.size: 6")
    before = dict(mpl.rcParams)
    figures = pacjax.load("misspecified", RESULTS, style="mine.mplstyle", column=True).figures
    assert list(figures) == ["excess-1", "excess-2", "mistuned"]
    shown = [axes for axes in figures["mistuned"].axes if axes.get_visible()]
    assert [axes.get_subplotspec().get_geometry() for axes in shown] == [(2, 1, 0, 0), (2, 1, 1, 1)]
    assert (shown[1].lines[0].get_color(), shown[1].yaxis.label.get_size()) == ("red", 6)
    assert {figure.get_figwidth() for figure in figures.values()} == {3.3}
    assert dict(mpl.rcParams) == before
    cli("figures", "activations", "--out", RESULTS, "--column")
    assert list(tmp_path.glob("runs/paper/activations/hat*.pdf"))
    assert "no style 'mien'" in cli("figures", "--out", RESULTS, "--style", "mien", status=2)
