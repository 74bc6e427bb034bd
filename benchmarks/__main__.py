"""`python -m benchmarks [PART...]` prints its tables and saves them under runs/benchmark/.

`python -m benchmarks --publish` then copies the saved tables into benchmarks/README.md.
"""

import argparse
import importlib
import re
import sys
from pathlib import Path

import pandas as pd

from pacjax.report.tables import markdown_text, number

PARTS = (
    "samplers",
    "deep",
    "tables",
    "everyday",
    "release",
    "kernels",
    "sweeps",
    "cold",
    "forecasts",
    "rates",
    "calibration",
)
ON_DATA = ("accuracy",)
SAVED = Path("runs/benchmark")
PAGE = Path("benchmarks/README.md")


def _markdown(table: pd.DataFrame) -> str:
    body = [[number(value, 3) for value in row] for row in table.itertuples(index=False)]
    rows = [list(table.columns), ["---"] * table.shape[1], *body]
    return "\n".join(f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def publish() -> None:
    """Replace what stands between each table's two marker comments."""
    for path in sorted(SAVED.glob("*.csv")):
        marker, text = f"<!-- {path.stem} -->", PAGE.read_text(encoding="utf-8")
        table = f"{marker}\n{_markdown(pd.read_csv(path))}\n{marker}"
        PAGE.write_text(re.sub(f"{marker}.*?{marker}", table, text, flags=re.DOTALL), "utf-8")


def _outvoted(table: pd.DataFrame) -> bool:
    """Whether on some problem pacjax disagrees with half or more of the peers that converged."""
    if "agrees" not in table:
        return False
    precise = table["at the worst point"] * table["CPU seconds"] >= 20
    others = table[
        table["sampler"].str.match("NumPyro|BlackJAX") & (table["R-hat"] <= 1.1) & precise
    ]
    return bool((others.groupby("problem")["agrees"].mean() <= 0.5).any())


def main() -> int:
    """Exit with 1 if pacjax's answer is the odd one out."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    choices = f"{', '.join(PARTS)}; with --data, {' and '.join(ON_DATA)}"
    parser.add_argument("parts", nargs="*", help=f"any of {choices}; all by default")
    parser.add_argument("--publish", action="store_true")
    parser.add_argument("--data", type=Path, help="a folder of data sets, as .txt files")
    arguments = parser.parse_args()
    if arguments.data and not any(arguments.data.glob("*.txt")):
        parser.error(f"{arguments.data} has no .txt file; {PAGE} names the data")
    if unknown := set(arguments.parts) - set(parts := ON_DATA if arguments.data else PARTS):
        parser.error(f"cannot run the part {unknown.pop()!r}; choose from {choices}")
    if arguments.publish:
        publish()
        return 0
    SAVED.mkdir(parents=True, exist_ok=True)
    agree = True
    given = [arguments.data] if arguments.data else []
    for part in arguments.parts or parts:
        measure = importlib.import_module(f"benchmarks.{part}").measure
        for name, table in measure(*given).items():
            table.to_csv(SAVED / f"{name}.csv", index=False)
            print(
                f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}",
                flush=True,
            )
            agree &= not _outvoted(table)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
