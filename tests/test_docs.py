"""The examples in the manual and the notebooks run, and the wheel works on its own."""

import ast
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import matplotlib.pyplot as plt
import nbclient
import nbformat
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

from pacjax.study.catalogue import experiments

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
SMALL = "--profile", "smoke", "--set", "arms=main", "--set", "kernel=units", "--jobs", 1
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [page for page in PAGES if re.search("```(python|bash)", page.read_text())]
NUMBER = r"[-−]?\d+\.\d+"
(IN_JUPYTER,) = ROOT.glob("notebooks/3-*.ipynb")  # A kernel and its worker take long to start.
NOTEBOOKS = sorted(set(ROOT.glob("notebooks/*.ipynb")) - {IN_JUPYTER})


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def numbers(text):
    return [float(each.replace("−", "-")) for each in re.findall(NUMBER, text)]


def write_named_files(page, folder):
    """A block that starts with `# NAME.py` or `# NAME.toml` is that file."""
    for block in blocks(page, "(?:python|toml)"):
        if named := re.match(r"# (\w+\.(py|toml))\n", block):
            (folder / named[1]).write_text(block)


def run_here(cells):
    """As a notebook does, but with this process's imports and worker. Returns the figures shown."""
    plt.switch_backend("agg")
    names, figures = {"__name__": "__main__"}, []
    for cell in cells:
        *body, last = ast.parse(cell).body
        shows = isinstance(last, ast.Expr)
        exec(compile(ast.Module(body if shows else [*body, last], []), "<cell>", "exec"), names)
        value = (
            eval(compile(ast.Expression(last.value), "<cell>", "eval"), names) if shows else None
        )
        data, _ = DisplayFormatter().format(value)
        figures += [data["image/png"]] if "image/png" in data else []
        for number in plt.get_fignums():
            plt.figure(number).savefig(picture := io.BytesIO(), format="png")
            figures.append(picture.getvalue())
        plt.close("all")
    return figures


def python(*arguments, folder, **environment):
    command, environment = [sys.executable, *map(str, arguments)], {**os.environ, **environment}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}-{page.stem}")
def test_examples_run_and_print_what_is_shown(cli, tmp_path, capsys, page):
    """`make manual` checks the links. Chains take other paths on other processors."""
    (tmp_path / "results").symlink_to(ROOT / "results")
    write_named_files(page, tmp_path)
    if code := "\n".join(blocks(page, "python")):
        run_here([code])
    printed = " ".join(capsys.readouterr().out.split())
    for shown in (" ".join(block.split()) for block in blocks(page, "text")):
        assert re.sub(NUMBER, "#", printed) == re.sub(NUMBER, "#", shown)
        assert numbers(printed) == pytest.approx(numbers(shown), abs=0.035)
    for line in "".join(blocks(page, "bash")).splitlines():
        if line.startswith("pacjax run"):
            assert "missing" in cli(*shlex.split(line, comments=True)[1:], "--dry-run")
        elif line.startswith("pacjax slope"):
            assert ": consistent" in cli(*shlex.split(line)[1:])


def test_a_new_user_adds_a_class_from_the_manual(cli, tmp_path):
    page = ROOT / "docs/tutorials/class.md"
    write_named_files(page, tmp_path)
    assert (tmp_path / "my_targets.py").read_text().count("\n") < 15
    cli(*shlex.split(blocks(page, "bash")[0])[1:], *SMALL)
    assert (tmp_path / "runs/rate/rate.png").stat().st_size > 10_000
    assert "my_targets.py:kinks" in (tmp_path / "runs/rate/slopes.csv").read_text()


def test_the_manuals_smoother_reaches_the_rate_and_a_frozen_one_does_not(cli, tmp_path, no_png):
    page = ROOT / "docs/extending.md"
    write_named_files(page, tmp_path)
    cli(*shlex.split(blocks(page, "bash")[0].replace("gibbs,", ""))[1:])
    claims = pd.read_csv(tmp_path / "runs/rate/claims.csv")
    assert claims["verdict"].tolist() == ["consistent", "contradicted"]
    assert set(claims["source"]) == {"user"}
    assert "built for this exponent" not in (tmp_path / "runs/report.html").read_text()


def test_a_new_user_adds_an_experiment_from_the_manual(tmp_path):
    (package := tmp_path / "my_package").mkdir()
    write_named_files(ROOT / "docs/extending.md", package)
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pacjax.experiments]\nmine = my_package\n")
    command = "-m", "pacjax", "run", "sample-mean", "--profile", "smoke", "--jobs", 1
    assert "The slope is -1" in python(*command, folder=tmp_path)


@pytest.fixture
def notebooks(tmp_path, monkeypatch):
    (tmp_path / "results").symlink_to(ROOT / "results")
    (folder := tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(folder)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(notebooks, path):
    cells = nbformat.read(path, as_version=4).cells
    assert run_here(cell.source for cell in cells if cell.cell_type == "code")


def test_a_notebook_runs_in_jupyter_and_its_functions_reach_a_worker(notebooks):
    notebook = nbclient.execute(nbformat.read(IN_JUPYTER, as_version=4), timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.unoptimised
def test_the_wheel_works_outside_the_checkout(tmp_path):
    """Without `site`, the editable install is invisible, and only the libraries are borrowed."""
    (source := tmp_path / "source").mkdir()
    for name in ("pacjax", "experiments"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    python(
        "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source, folder=tmp_path
    )
    shutil.rmtree(source)
    (wheel,), site = tmp_path.glob("*.whl"), tmp_path / "site"
    shutil.unpack_archive(wheel, site, "zip")
    assert {path.name for path in site.iterdir() if "-" not in path.name} == {
        "pacjax",
        "pacjax_experiments",
    }
    for folder, package in {"pacjax": "pacjax", "experiments": "pacjax_experiments"}.items():
        for path in (ROOT / folder).rglob("*.*"):
            if path.suffix in (".py", ".toml", ".jinja", ".css"):
                assert (site / package / path.relative_to(ROOT / folder)).exists()
    alone = {
        "folder": tmp_path,
        "PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")]),
    }
    listed = python("-S", "-m", "pacjax", "list", **alone)
    assert all(f"\n{name}: " in f"\n{listed}" for name in experiments())
    python("-S", "-m", "pacjax", "run", "rate", *SMALL, **alone)
    assert (tmp_path / "runs/rate/rate.pdf").exists()
    assert "<math" in (tmp_path / "runs/report.html").read_text()
