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
    ahead = [_value(each) for each in ",".join(testing.pop("predict", [])).split(",") if each]
    wanted = {"predictions.csv": bool(ahead), "differences.csv": testing.pop("differences")}
    if out:
        further = wanted | {"errors.csv": function}
        files.check_ours(out, [*_SAVED, *filter(further.get, further)])
    table: Any = source
    if function:
        params = running.pop("param", {})
        table = _simulated(source, running.pop("n", None), params, out=out, **running)
        results = table.columns.drop(["n", "replicate", "failure", *params], errors="ignore")
        testing.setdefault("by", list(params))
        testing.setdefault("value", "error" if "error" in results else list(results))
    test = rate_test(table, **testing)
    asked = {"predictions.csv": test.predict(ahead)} if ahead else {}
    asked |= {"differences.csv": test.differences} if wanted["differences.csv"] else {}
    print(test)
    for name, own in asked.items():
        shown = own.to_string(index=False, float_format="{:.4g}".format)
        print("", Path(name).stem.capitalize(), shown if len(own) else "None.", sep="\n")
    if out:
        from pacjax.report import style, tables  # Matplotlib is slow to import.

        figure = test.figure(ahead)
        contents: list[Any] = [tables.csv(test.slopes), tables.csv(test.local_slopes)]
        contents += [style.render(figure, "png"), style.render(figure, "pdf")]
        asked |= {"errors.csv": table} if function else {}
        saved = {name: tables.csv(own) for name, own in asked.items()}
        files.write_ours(out, dict(zip(_SAVED, contents, strict=True)) | saved)
        print(f"See {out / 'slopes.png'}")
    return not (function and "failure" in table)
