"""Read a table as R, Excel, NumPy or a person saves it."""

import bz2
import contextlib
import csv
import gzip
import io
import lzma
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd

from pacjax.errors import UsageError, one_line
from pacjax.text import read_text

_HEAD = 20_000  # Characters in which the dialect and the header are looked for.
_NUMBER = re.compile(r"[-+−]?(\d[\d.,' \xa0\u202f]*|[.,]\d+)([eEdD][-+−]?\d+|/\d+)?")
_MISSING = r"(?i)|na|n/a|nan|none|null|missing|fail(ed)?|[-–—.?]+|#[a-z/0-9]+[!?]|#n/?[av]"
_INFINITE = r"[-+]?inf(inity)?"


def _is_number(field: object) -> bool:
    return bool(_NUMBER.fullmatch(str(field).strip()))


def _layout(lines: list[str], path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the first line of data, and the names of the columns."""
    sample = "\n".join([line for line in lines if re.search(r"\d", line)][-30:])
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t| ") if sample else None
    if sample and not (dialect and dialect.delimiter):
        raise UsageError(
            f"Found nothing that separates the columns of {path}. Put one comma, semicolon or tab "
            "between the entries of each row."
        )
    delimiter, aligned = (dialect and dialect.delimiter) or ",", lines
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows = [
        next(csv.reader([line.lstrip("#%")], delimiter=delimiter, skipinitialspace=True), [])
        for line in lines
    ]
    numeric = [i for i, row in enumerate(rows) if any(map(_is_number, row)) and len(row) > 1]
    numeric = [i for i in numeric if not lines[i].startswith(("#", "%"))]
    if not numeric:
        raise UsageError(f"{path} has no line with a size and an error. Give it a table of those.")
    width = int(np.median([len(rows[i]) for i in numeric]) + 0.5)
    usual = [i for i in numeric if len(rows[i]) == width] or numeric
    # The columns that hold a number in nearly every line tell data from titles and headers.
    shares = np.mean([[_is_number(f) for f in [*rows[i], *[""] * width][:width]] for i in usual], 0)
    sure = np.flatnonzero(shares >= min(0.6, shares.max()))

    def is_data(row: list[str]) -> bool:
        own = [row[j].strip() for j in sure if j < len(row)]
        return any(map(_is_number, own)) and all(
            _is_number(f) or re.fullmatch(f"{_MISSING}|{_INFINITE}", f) for f in own
        )

    first = next((i for i in numeric if is_data(rows[i])), numeric[0])
    above = [row for row in rows[:first] if sum(bool(re.search(r"\w", f)) for f in row) > 1]
    headers = [row for row in above if len(row) in (width - 1, width) or len(row) > width > 2]
    plain = [row for row in headers if not lines[rows.index(row)].startswith(("#", "%"))]
    headers = [row for row in headers if not plain or row in plain or any(map(_is_number, row))]
    # A line of data with a slip in it is no header.
    while (counts := [sum(map(_is_number, row)) for row in headers]) and counts[-1] > min(counts):
        first = rows.index(headers.pop())
    names = [name.strip() for name in headers[-1]] if headers else []
    if delimiter == " ":
        header = aligned[rows.index(headers[-1])].lstrip("#%").strip() if headers else ""
        names = re.split(r"\s{2,}|\t", header) if (wider := len(names) > width) else names
        last = min(len(aligned[i].rstrip()) - len(rows[i][-1]) for i in usual)
        gaps = [i for i in numeric if len(rows[i]) < width and len(aligned[i].rstrip()) > last]
        if (wider and len(names) != width) or any(i >= first for i in gaps):
            raise UsageError(
                f"Spaces separate the columns of {path}, and some name has a space in it or some "
                "entry is blank, so the columns cannot be told apart. Separate them by commas."
            )
    if not names or lines[first].startswith('"') or delimiter != ",":  # R's row names have none.
        names = [""] * (width - len(names)) + names
    return delimiter, first, names


def _from_npy(path: Path) -> pd.DataFrame:
    return pd.DataFrame(np.load(path)).rename(columns=lambda n: n if isinstance(n, str) else n + 1)


def _from_sheet(path: Path) -> pd.DataFrame:
    """The first sheet goes through text, in which its header is found under any title."""
    return _from_text(pd.read_excel(path, header=None).to_csv(header=False, index=False), path)


_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    **{".npy": _from_npy, ".parquet": pd.read_parquet, ".feather": pd.read_feather},
    **dict.fromkeys([".xlsx", ".xls", ".ods"], _from_sheet),
}
_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(path: Path) -> pd.DataFrame:
    """Its suffix tells what kind of file it is. A column without a name gets its number."""
    path, suffix = path.expanduser(), path.suffix.lower()
    if suffix not in (*_READERS, *_PACKED):
        kinds = ", ".join([*_READERS, *_PACKED])
        other = f"pacjax cannot read such a file. Save it as UTF-8 text, or as one of {kinds}."
        text = read_text(path, None if suffix in (".csv", ".tsv", ".txt") else other)
        return _from_text(text, path)
    try:
        if suffix in _READERS:
            return _READERS[suffix](path)
        with _PACKED[suffix](path, "rt", encoding="utf-8-sig") as file:
            return _from_text(file.read(), path)
    except UsageError:
        raise
    except Exception as error:  # Each library has errors of its own.
        raise UsageError(f"Cannot read {path} as a {suffix} table: {one_line(error)}") from error


def _from_text(text: str, path: Path) -> pd.DataFrame:
    """The rows, indexed by their line."""
    lines = text[:_HEAD].split("\n")
    delimiter, first, names = _layout(lines[:-1] if len(text) > _HEAD else lines, path)
    try:
        table = pd.read_csv(
            io.StringIO(text.split("\n", first)[-1]),
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(len(names) + 1),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            # With these delimiters, 1.000 may be a thousand.
            dtype=str if delimiter == ";" or (delimiter != "," and "," in text) else None,
        )
    except pd.errors.ParserError as error:
        raise UsageError(
            f"The rows of {path} differ in length, counting from line {first + 1}: "
            f"{str(error).strip()}. Give every row one field for each column."
        ) from error
    table.index = pd.RangeIndex(first + 1, first + 1 + len(table), name="line")
    if not pd.api.types.is_numeric_dtype(table[0]):
        marked = table[0].str.startswith("#", na=False) & ~table[0].str.fullmatch(_MISSING)
        if marked.any() and not table[0][~marked].head(100).map(_is_number).any():
            # In a column of labels, #2 is a label if numbers follow it.
            marked[marked] = ~table[marked].iloc[:, 1:].map(_is_number).any(axis=1)
        table = table[~marked]  # Comments.
    if (line := table[len(names)].first_valid_index()) is not None:
        raise UsageError(
            f"Line {line} of {path} has more than {len(names)} fields. If it has decimal commas, "
            "save the table with semicolons between the columns."
        )
    table = table.iloc[:, :-1].set_axis([name or j + 1 for j, name in enumerate(names)], axis=1)
    blank = [isinstance(name, int) and column.isna().all() for name, column in table.items()]
    return table.loc[:, np.logical_not(blank)].dropna(how="all")


def decimal_mark(table: pd.DataFrame) -> str | None:
    """The comma or the point, by the numbers that can be read in one way alone."""
    text = table.head(2000).select_dtypes(exclude="number")
    fields = pd.Series(text.to_numpy(str).ravel(), dtype=object).str.strip()
    for mark in ",.":
        sure = (
            rf"[-+−]?(0?\{mark}\d+|[\d.,]*\d\{mark}(\d\d?|\d{{4,}}|\d+(?=[eE]))|\d{{4,}}\{mark}\d+)"
        )
        if fields.str.fullmatch(sure + r"([eE][-+−]?\d+)?").any():
            return mark
    return "." if (table.select_dtypes("float") % 1 > 0).any(axis=None) else None


def numbers(column: pd.Series, mark: str | None) -> pd.Series:
    """As floats, with NaN for a missing entry. `mark` is the table's `decimal_mark`."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_complex_dtype(column):
        return column.astype(float)
    codes, fields = pd.factorize(column.astype(str).fillna(""))
    # As objects, since pyarrow's strings would take the patterns in another dialect.
    text = pd.Series(fields, dtype=object).str.strip().str.replace("−", "-")
    groups = r"[' \xa0\u202f" + {",": ".]", ".": ",]", None: "]"}[mark]
    grouped = text.str.match(rf"[-+]?[1-9]\d{{0,2}}({groups}\d{{3}})+(?!\d)")
    plain = text.mask(grouped, text[grouped].str.replace(groups, "", regex=True))
    plain = plain.str.replace(mark or ".", ".").str.replace(
        r"(?<=\d)[dD](?=[-+\d])", "e", regex=True
    )
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    if len(fractions := text[values.isna()].str.extract(r"^(\d+)/(\d+)$").dropna().astype(float)):
        values[fractions.index] = fractions[0] / fractions[1]
    wrong = values.isna() & ~text.str.fullmatch(_MISSING)
    wrong |= text.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}") & (mark is None)  # It may be thousands.
    if wrong.any():
        place = column.index[np.argmax(wrong.to_numpy()[codes])]
        raise UsageError(
            f"Column {column.name!r} has {fields[wrong.argmax()]!r} in "
            f"{column.index.name or 'row'} {place}, which cannot be read as one number. Write it "
            "as in 1500, 0.25 or 1e-3, or leave it empty if it is missing."
        )
    return pd.Series(values.to_numpy()[codes], column.index, name=column.name)


def with_numbers(
    table: pd.DataFrame, size: Hashable, values: list, by: list, mark: str | None, signed: bool
) -> pd.DataFrame:
    """The table with its sizes and errors as floats, and its labels as numbers where they are.

    Only `signed` sizes may be negative.
    """
    table = table[table[[size, *values]].notna().any(axis=1)].copy()
    for name in (size, *values):
        table[name] = numbers(table[name], mark)
    if (wrong := ~np.isfinite(table[size]) | ((table[size] < 0) & (not signed))).any():
        found = f"{table[size][wrong].iloc[0]:g} in {table.index.name or 'row'} {wrong.idxmax()}"
        raise UsageError(f"Column {size!r} has {found}. Every size must be a positive number.")
    for name in by:
        if table[name].dtype == "str" and all(map(_is_number, table[name].astype(str).unique())):
            with contextlib.suppress(UsageError):
                own = numbers(table[name], mark)
                if own.nunique() == table[name].nunique():
                    table[name] = own.astype(int) if (own % 1 == 0).all() else own
    return table
