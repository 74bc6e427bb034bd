"""One table, saved in the ways that people save it."""

import bz2
import gzip
import math
import re

import numpy as np
import pandas as pd
import pytest

from pacjax import rate_test
from pacjax.errors import UsageError

ROWS = [(100, 0.5), (400, 0.25), (1600, 0.125), (6400, 0.0625)]


def lines(form, comma=False):
    text = "".join(form.format(n=n, e=e, i=i + 1) + "\n" for i, (n, e) in enumerate(ROWS))
    return text.replace(".", ",") if comma else text


SAVED = {
    "plain": "n,error\n" + lines("{n},{e}"),
    "bare": lines("{n},{e}"),
    "bare, the error first": lines("{e},{n}"),
    "numpy": "# n error\n" + lines("{n:.18e} {e:.18e}"),
    "aligned": "     n     error\n" + lines("{n:6}{e:10}"),
    "R": '"","n","error"\n' + lines('"{i}",{n},{e}'),
    "R, other names": '"","size","loss"\n' + lines('"{i}",{n},{e}'),
    "R's write.table": '"n" "error"\n' + lines('"{i}" {n} {e}'),
    "R's write.csv2": '"";"n";"error"\n' + lines('"{i}";{n};{e}', comma=True),
    "Excel": "\ufeffN;Error\r\n" + lines("{n};{e}\r", comma=True) + ";\r\n",
    "Excel, bare": lines("{n};{e}", comma=True),
    "Excel, a title": "Run 2, final;\n;\nn;error\n" + lines("{n};{e}", comma=True),
    "Excel, thousands": "n;error\n100;0,5\n400;0,25\n1.600;0,125\n6.400;6,25E-02\n",
    "thousands in quotes": "n,error\n" + lines('"{n:,}",{e}'),
    "commas in quotes": "n,error\n" + lines('{n},"{e}"', comma=True),
    "tabs, a title": "Errors of 2 methods\n\nn\tERROR\tnote\n" + lines("{n}\t{e}\tall is well"),
    "a title with commas": "Errors, seed 1, 2025\nn,error,seconds\n" + lines("{n},{e},1.{i}"),
    "spaces": " n , error \n" + lines(" {n} , {e} ") + "\n\n",
    "the other order": "error,size\n" + lines("{e},{n}"),
    "a last delimiter": "n,error,\n" + lines("{n},{e},"),
    "Fortran": lines("{n} {e:.4E}").replace("E", "D"),
    "Markdown": "| n | error |\n|---|---|\n" + lines("| {n} | {e} |"),
    "a name with a space": "n  L2 error\n" + lines("{n}  {e}"),
    "fractions": "n,error\n100,1/2\n400,1/4\n1600,1/8\n6400,1/16\n",
    "the error first": "err,size\n" + lines("{e},{n}"),
    "a comment under the header": "n,rep,error\n# On Monday, by me, in R\n" + lines("{n},1,{e}"),
    "Excel, powers": "n;error\n100;5,0E-01\n400;2,5E-01\n1.600;1,25E-01\n6.400;6,25E-02\n",
    "comments": "# Run 1\nn,error\n" + lines("{n},{e}") + "# done\n",
}


@pytest.mark.parametrize("strings", ["python", "pyarrow"])
@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_slope(tmp_path, name, strings):
    (path := tmp_path / "t.csv").write_bytes(SAVED[name].encode())
    with pd.option_context("mode.string_storage", strings):
        (row,) = rate_test(path, -0.5).slopes.itertuples()
    assert (row.line, row.first, row.last) == (pytest.approx(-0.5), 100, 6400)
    assert re.fullmatch(
        r"The interval lies within .* theory.( Column .* for the sizes.)?", row.reason
    )


@pytest.mark.parametrize("missing", ["NA", "", "---", "NaN", "#N/A", "#DIV/0!", "Inf"])
@pytest.mark.parametrize("first", [True, False])
def test_a_missing_error_is_reported(tmp_path, missing, first):
    rows = [f"50,{missing}\n", lines("{n},{e}")]
    (path := tmp_path / "t.csv").write_text("n,error\n" + "".join(rows[:: 1 if first else -1]))
    (row,) = rate_test(path).slopes.itertuples()
    assert (row.line, "1 row" in row.reason) == (pytest.approx(-0.5), True)


def test_a_column_for_each_method_and_labels_with_decimal_commas(tmp_path):
    body = lines("{n};0.5;{e};{e}e-3", comma=True) + lines("{n};1.5;{e};1", comma=True)
    (path := tmp_path / "t.csv").write_text("n;Order;k-NN;kernel, wide\n" + body)
    test = rate_test(
        path, lambda order: -math.sqrt(order / 2), "N", ["k-nn", "kernel, wide"], "order"
    )
    assert test.slopes["verdict"].tolist() == ["consistent"] * 2 + ["contradicted"] * 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (("n L2 error rate\n" + lines("{n} {e} 2.0")).encode(), "cannot be told apart"),
        (
            b"n    a    b\n1         9\n2    4    3\n4    2    1\n8    1    1\n",
            "cannot be told apart",
        ),
        (
            ("n,error\n25,unstable\n50,unstable\n" + lines("{n},{e}")).encode(),
            "'unstable' in line 2",
        ),
        (b"n;error\n250;4E-03\n500;2E-03\n1.000;1E-03\n2.000;5E-04\n", "'1.000' in line 4"),
        (b"", "no line with a size"),
        (b"error\n0.5\n0.25\n0.125\n", "nothing that separates"),
        (SAVED["plain"].encode("utf-16"), "not UTF-8"),
        (SAVED["plain"].replace("0.25", "0.2x").encode(), "'0.2x' in line 3"),
        (SAVED["plain"].replace("0.5", "0.5x").encode(), "'0.5x' in line 2"),
        (SAVED["plain"].replace("0.25", "0,25").encode(), "Line 3 .* semicolons"),
        (("n,error\n" + lines("{n},{e}", comma=True)).encode(), "semicolons"),
        (b"n;error\n1,000;2,500\n2,000;1,250\n4,000;1,125\n", "'1,000' in line 2"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, words):
    (path := tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UsageError, match=words):
        rate_test(path)


def test_a_spreadsheets_error_in_the_first_column_is_no_comment(tmp_path):
    (path := tmp_path / "t.csv").write_text("error,n\n" + lines("{e},{n}") + "#DIV/0!,50\n")
    assert "1 row" in rate_test(path).slopes["reason"].item()


@pytest.mark.parametrize("order", [1, -1])
def test_a_label_that_starts_like_a_comment_keeps_its_curve(tmp_path, order):
    curves = [lines("base,{n},{e}"), "# A comment\n", lines("#2,{n},{e}")][::order]
    (path := tmp_path / "t.csv").write_text("method,n,error\n" + "".join(curves))
    assert set(rate_test(path, by="method").slopes["method"]) == {"base", "#2"}


WRITERS = {
    "csv.gz": lambda rows, path: path.write_bytes(gzip.compress(SAVED["Excel"].encode())),
    "csv.bz2": lambda rows, path: path.write_bytes(bz2.compress(SAVED["R"].encode())),
    "npy": lambda rows, path: np.save(path, rows.to_numpy()),
    "parquet": lambda rows, path: rows.to_parquet(path),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False, startrow=2),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_kinds_of_file_are_read_and_a_damaged_one_is_named(tmp_path, suffix):
    WRITERS[suffix](pd.DataFrame(ROWS, columns=["n", "error"]), path := tmp_path / f"t.{suffix}")
    assert rate_test(path).slopes["line"].item() == pytest.approx(-0.5)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(UsageError, match=f"as a .{suffix.split('.')[-1]} table"):
        rate_test(path)


def test_an_unknown_kind_of_file_is_told_which_kinds_are_read(tmp_path):
    (path := tmp_path / "t.mat").write_bytes(b"MATLAB\0\xff")
    with pytest.raises(UsageError, match=r"cannot read such a file.*\.parquet"):
        rate_test(path)


@pytest.mark.parametrize("sizes", [0.5 ** np.arange(1, 6), np.array([0.3, 0.2, 0.07])])
@pytest.mark.parametrize("order", [1, -1])
def test_bare_steps_are_found_in_either_column_and_named(sizes, order):
    errors = sizes**2 * np.exp(np.random.default_rng(0).normal(0, 0.01, len(sizes)))
    (row,) = rate_test(np.column_stack([sizes, errors][::order])).slopes.itertuples()
    assert row.line == pytest.approx(2, abs=0.05)
    assert f"Column {int(order < 0)} was taken for the sizes" in row.reason
