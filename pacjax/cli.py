"""The `pacjax` command. Heavy modules are imported inside the commands that need them."""

import atexit
import contextlib
import gc
import io
import signal
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacjax import limits
from pacjax.errors import Notice, StoreError, TheoremWarning, UsageError
from pacjax.plugins.catalogue import KINDS
from pacjax.study.catalogue import Experiment, find
from pacjax.study.settings import parse_assignments, written

if TYPE_CHECKING:
    from pacjax.study.results import Results

app = typer.Typer(
    help="Test rates of convergence: your own, and the PAC-Bayes bounds for shallow networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Names = Annotated[list[str] | None, typer.Argument(help="Experiments; all by default.")]
Jobs = Annotated[int | None, typer.Option(help="Local workers; one a core by default.")]
Out = Annotated[Path, typer.Option(help="The output folder.", callback=lambda p: p.expanduser())]
RUNS, PUBLISHED = Path("runs"), Path("results")


def _entry(name: str, text: str) -> None:
    print(textwrap.fill(f"  {name:<17} {text}", 100, subsequent_indent=" " * 20))


@app.command("list")
def list_command(names: Names = None) -> None:
    """Show the experiments with their settings and limits, and the built-in parts."""
    for experiment in find(names or ["all"]):
        print(f"{experiment.name}: {experiment.title}")
        for name, setting in experiment.settings.items():
            value = experiment.profiles.get("quick", {}).get(name, setting.default)
            default = "" if value is None else f" [{written(value)}]"
            _entry(name, f"{setting.help} {setting.limits}".strip() + default)
        if experiment.limits:
            _entry("(together)", experiment.limits)
        print()
    print("Values in brackets are those of the quick profile.")
    print("\nLimits of every run, also on sizes that follow from other settings:")
    for name, limit in limits.DESCRIBED.items():
        _entry(name, f"At most {limit}.")
    for setting_name, kind in KINDS.items():
        print(f"\nBuilt in for {setting_name}:")
        for name, builtin in kind.builtins.items():
            _entry(name, builtin.description)
        _entry(
            "your own",
            f"--set {setting_name}=FILE.py:NAME or module:NAME, a function of {kind.signature}",
        )


def _summarise(results: "Results", detail: bool) -> bool:
    """Print the verdicts. True if no cell failed."""
    from pacjax.report.tables import number
    from pacjax.study.records import troubles

    for row in results.claims.itertuples() if detail else []:
        ends = "" if row.low == row.high else f" [{number(row.low)}, {number(row.high)}]"
        print(f"{row.verdict:<13}{row.role:<10}{row.source}: {row.claim}")
        print(f"{'':<23}{number(row.measured)}{ends} against {number(row.reference)}. {row.note}")
    counts = results.claims.groupby(["role", "verdict"]).size().sort_index(ascending=False)
    tally = ", ".join(f"{count} {role} {verdict}" for (role, verdict), count in counts.items())
    print(f"{results.name}: {tally or 'no claims'}; see {results.folder}", flush=True)
    for row in results.checks.itertuples():
        if (row.role, row.verdict) == ("statement", "contradicted"):
            print(f"{results.name}: a check of the run fails: {row.claim}")
    for line in troubles(results.cells):
        print(f"{results.name}: {line}", file=sys.stderr)
    return results.failed.empty


def _draw(experiments: Iterable[Experiment], out: Path, jobs: int, detail: bool) -> None:
    from pacjax.study.overview import write_overview
    from pacjax.study.redrawing import redraw_each

    passed = [_summarise(results, detail) for results in redraw_each(experiments, out, jobs)]
    write_overview(out)
    print(f"Report: {out / 'report.html'}")
    raise typer.Exit(0 if all(passed) else 1)


def _mention_other_checkout() -> None:
    """A copied checkout's `activate` and `pacjax` still start the original's code."""
    from pacjax.plugins.fingerprint import package_digest, source_digest

    packages = {"pacjax": "pacjax", "experiments": "pacjax_experiments"}
    if Path("pacjax/cli.py").exists() and any(
        Path(folder).is_dir() and source_digest(Path(folder)) not in package_digest(name)
        for folder, name in packages.items()
    ):
        message = f"This runs {Path(__file__).parent}, and not the other code in this folder."
        warnings.warn(message, Notice, stacklevel=2)


@app.command()
def run(
    names: Annotated[list[str], typer.Argument(help="Experiments, or all.")],
    profile: Annotated[str | None, typer.Option(help="smoke, quick (default) or full.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=V1,V2", help="Change a setting.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="Settings in a TOML file.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="By default the profile's own, as published, or else 0.")
    ] = None,
    out: Out = RUNS,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count and estimate.")] = False,
) -> None:
    """Compute the missing cells, then write tables, figures and the report."""
    chosen, overrides = find(names), parse_assignments(assignments or [])
    _mention_other_checkout()
    from pacjax.sweep.local import LocalWorkers
    from pacjax.sweep.running import open_workers

    with contextlib.closing(LocalWorkers(jobs)) as local:
        if not (dry_run or scheduler or any((out / each.name).exists() for each in chosen)):
            local.preload(chosen[0].module_name)
        from pacjax.study.api import fill
        from pacjax.study.plans import make_plans

        plans = make_plans(chosen, profile, seed, overrides, config, out)
        if dry_run:
            print("\n".join(plan.forecast(jobs) for plan in plans))
            return

        def filled() -> Iterator[Experiment]:
            with open_workers(jobs, scheduler) if scheduler else contextlib.closing(local) as own:
                yield from fill(plans, own)

        _draw(filled(), out, min(local.jobs, len(plans)), detail=len(plans) == 1)


def _stored(names: list[str] | None, out: Path) -> list[Experiment]:
    named = find(names or ["all"])
    _mention_other_checkout()
    if names and "all" not in names:
        return named
    from pacjax.study.records import is_finished

    if not (found := [each for each in named if is_finished(out, each.name)]):
        raise UsageError(f"There is no finished run under {out}. Name its folder with --out.")
    return found


@app.command()
def figures(
    names: Names = None,
    out: Out = RUNS,
    jobs: Jobs = None,
    style: Annotated[str | None, typer.Option(help="A Matplotlib style's name or file.")] = None,
    column: Annotated[bool, typer.Option("--column", help="One column wide.")] = False,
    to: Annotated[Path, typer.Option(help="Where those two write figures.")] = RUNS / "paper",
) -> None:
    """Redraw tables, figures and the report from stored cells, with no sampling."""
    chosen = _stored(names, out)
    if style or column:
        from pacjax.study.api import export_figures

        for experiment in chosen:
            export_figures(experiment.name, out, to.expanduser(), style, column)
            print(f"{experiment.name}: see {to / experiment.name}", flush=True)
        return
    from pacjax.sweep.local import count_jobs

    _draw(chosen, out, min(count_jobs(jobs), len(chosen)), detail=False)


@app.command()
def verify(names: Names = None, out: Out = PUBLISHED, jobs: Jobs = None) -> None:
    """Recompute a sample of published cells, and compare within Monte Carlo error."""
    chosen, agree = _stored(names, out), True
    from pacjax.study.verify import verify as verify_one
    from pacjax.sweep.running import open_workers

    with open_workers(jobs, None) as workers:
        for experiment in chosen:
            count, problems = verify_one(experiment, out, workers)
            for line in problems or [f"{count} recomputed cells agree"]:
                print(f"{experiment.name}: {line}", flush=True)
            agree &= not problems
    raise typer.Exit(0 if agree else 1)


@app.command()
def compare(
    names: Names = None,
    out: Out = RUNS,
    published: Annotated[Path, typer.Option(help="The folder to compare with.")] = PUBLISHED,
) -> None:
    """Print how each claim of a run compares with the published one."""
    from pacjax.study.compare import compare as compare_claims

    chosen = [each.name for each in _stored(names, out)]
    print("\n".join(compare_claims(chosen, out, published.expanduser())))


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, show_default=False)


@app.command()
def slope(
    source: Annotated[str, typer.Argument(help="A table of errors, or FILE.py:NAME to simulate.")],
    theory: Annotated[str | None, _option("The signed slope, as -2/3, or its column.")] = None,
    size: Annotated[str | None, _option("The column of sizes; n by default.")] = None,
    value: Annotated[list[str] | None, _option("Columns of errors; error by default.")] = None,
    by: Annotated[list[str] | None, _option("Columns that separate curves.")] = None,
    summary: Annotated[str | None, _option("mean (default), rms or median.")] = None,
    bound: Annotated[str | None, _option("upper, for 'at least this fast'.")] = None,
    log_power: Annotated[float | None, _option("The theory has a factor (log n)^p.")] = None,
    tolerance: Annotated[float | None, _option("By default 0.05, or 5% of the theory.")] = None,
    floor: Annotated[str | None, _option("What the errors fall to, or fit; 0 by default.")] = None,
    base: Annotated[float | None, _option("For error ≈ C · base^(theory · size).")] = None,
    predict: Annotated[list[str] | None, _option("Sizes to predict at, as 1e6,1e7.")] = None,
    differences: Annotated[bool, _option("Compare the slopes in pairs.", "--differences")] = False,
    out: Annotated[Path | None, _option("Keeps slopes.csv, the figure and the trials.")] = None,
    n: Annotated[str | None, _option("For a function: its sizes, as 100,300,1000.", "--n")] = None,
    replicates: Annotated[int | None, _option("Calls at each size; 20 by default.")] = None,
    param: Annotated[list[str] | None, _option("KEY=V1,V2: a further argument.")] = None,
    seed: Annotated[int | None, _option("0 by default.")] = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, _option("A Dask scheduler's address.")] = None,
) -> None:
    """Test the rate at which the errors of any method fall."""
    from pacjax.study.slope_command import slope as test_slope

    testing: dict[str, Any] = {"theory": theory, "size": size, "value": value, "by": by}
    testing |= {"summary": summary, "bound": bound, "log_power": log_power, "tolerance": tolerance}
    testing |= {"floor": floor, "base": base, "predict": predict, "differences": differences}
    running = {"n": n, "replicates": replicates, "param": parse_assignments(param or [], "--param")}
    running |= {"seed": seed, "jobs": jobs, "scheduler": scheduler}
    given = {name: each for name, each in testing.items() if each not in (None, [])}
    raise typer.Exit(0 if test_slope(source, out and out.expanduser(), given, running) else 1)


def main() -> None:
    """Exit with 0 when the run finished, 1 when a cell failed, 2 for a bad call or folder."""
    # Scanning the libraries' objects for garbage would slow both the start and the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    default_display, said = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, Notice | TheoremWarning):
            default_display(message, category, *where, **more)
        elif str(message) not in said:
            said.add(str(message))
            print(f"{'note' if category is Notice else 'warning'}: {message}", file=sys.stderr)

    warnings.showwarning = show  # type: ignore[assignment]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="namereplace")
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="pacjax")
    except (UsageError, StoreError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == 130:
            print(
                "Interrupted. Finished cells are stored; the same command resumes.", file=sys.stderr
            )
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
