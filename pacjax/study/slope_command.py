"""`pacjax slope`: read or simulate a table, test its rate, and keep what was found."""

import ast
import re
from pathlib import Path
from typing import Any

from pacjax.errors import UsageError
from pacjax.rates.front import rate_test
from pacjax.sweep import files

_SAVED = ("slopes.csv", "local-slopes.csv", "slopes.png", "slopes.pdf")


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return text.strip()


def _simulated(source: str, n: str | None, params: dict[str, str], **options: Any) -> Any:
    from pacjax.study.simulating import simulate  # A table needs no workers.

    if not n:
        raise UsageError(f"{source} is a function, so it needs sizes: --n 100,1000,10000.")
    lists = {key: [_value(each) for each in text.split(",")] for key, text in params.items()}
    return simulate(source, [_value(each) for each in n.split(",")], params=lists, **options)


def slope(source: str, out: Path | None, testing: dict[str, Any], running: dict[str, Any]) -> bool:
    """Print each curve's slope and verdict. Returns whether every trial ran."""
    function = bool(re.search(r":\w+$", source)) and not Path(source).exists()
    running = {name: value for name, value in running.items() if value not in (None, {})}
    if not function and (running or source.endswith(".py")):
        what = f"--{next(iter(running))} is" if running else "A Python file is"
        raise UsageError(f"{what} for a function. Write FILE.py:NAME in place of {source}.")
    if out:
        files.check_ours(out, [*_SAVED, *["errors.csv"] * function])
    table: Any = source
    if function:
        params = running.pop("param", {})
        table = _simulated(source, running.pop("n", None), params, out=out, **running)
        results = table.columns.drop(["n", "replicate", "failure", *params], errors="ignore")
        testing.setdefault("by", list(params))
        testing.setdefault("value", "error" if "error" in results else list(results))
    test = rate_test(table, **testing)
    print(test)
    if out:
        from pacjax.report import style, tables  # Matplotlib is slow to import.

        figure = test.figure()
        contents: list[Any] = [tables.csv(test.slopes), tables.csv(test.local_slopes)]
        contents += [style.render(figure, "png"), style.render(figure, "pdf")]
        errors = {"errors.csv": tables.csv(table)} if function else {}
        files.write_ours(out, dict(zip(_SAVED, contents, strict=True)) | errors)
        print(f"See {out / 'slopes.png'}")
    return not (function and "failure" in table)
