"""Name a case, which is what the trials of one curve share: their parts, dim and smoothness."""

from collections.abc import Collection, Sequence

import pandas as pd

from pacjax.plugins.catalogue import KINDS, RULES
from pacjax.report import style
from pacjax.simulation.stored import IMPLIED, is_users_name
from pacjax.simulation.stored import complete as complete

PARTS = ("estimator", "design", "noise_law", "prior")
CASE = ("activation", "target", "dim", "smoothness", *PARTS)
_ORDER = ("estimator", "activation", "target", "design", "noise_law", "prior")
_PHRASES = {"design": "{} design", "noise_law": "{} noise", "prior": "prior {}"}


def users_parts(cells: pd.DataFrame) -> list[tuple[str, str]]:
    """The kind and the name of each part in these cells that a user wrote."""
    marks = cells.reindex(columns=["yours"])["yours"].astype(object).fillna("")
    return [
        (kind, name)
        for kind in _ORDER
        if kind in cells
        for name, mark in dict.fromkeys(zip(cells[kind], marks, strict=True))
        if kind in mark.split() or is_users_name(name)
    ]


def has_users_estimator(row: pd.Series) -> bool:
    return "estimator" in str(row.get("yours")).split()


def without_unused(cells: pd.DataFrame) -> pd.DataFrame:
    """A user's estimator has no prior, activation or width of ours, so none is shown for it."""
    marks = cells.reindex(columns=["yours"])["yours"].astype(str)
    theirs = marks.str.contains("estimator", na=False)
    unused = cells.columns.intersection(["prior", "activation", "width"] * int(theirs.any()))
    return cells.assign(**{name: cells[name].mask(theirs) for name in unused})


def has_network(row: pd.Series) -> bool:
    """Whether the estimator of this row has an activation and a prior."""
    name = row["estimator"] if pd.notna(row.get("estimator")) else IMPLIED["estimator"]
    builtin = KINDS["estimator"].builtins.get(name)
    return bool(builtin and builtin.network) and not has_users_estimator(row)


def part_names(
    row: pd.Series, named: Collection[str] = (), among: Sequence[str] = _ORDER
) -> list[str]:
    """Of the kinds `among`: the parts that are `named`, and those that are not the default."""
    named = set(named) if has_network(row) else set(named) - {"activation", "prior"}
    return [
        _PHRASES.get(kind, "{}").format(row[kind])
        for kind in _ORDER
        if kind in among and kind in row
        if row[kind] not in (RULES if kind == "prior" else [KINDS[kind].default]) or kind in named
    ]


def pool_names(cells: pd.DataFrame) -> pd.Series:
    """For each cell, the parts that keep it out of a claim over our own classes and units."""
    table = complete(cells).reindex(columns=[*_ORDER, "yours"]).astype(object).fillna("")

    def name(row: pd.Series) -> str:
        return ", ".join(part_names(row, among=[*PARTS, *row.yours.split()]))

    distinct = table.drop_duplicates()
    names = distinct.assign(name=[name(row) for _, row in distinct.iterrows()])
    return table.merge(names, "left")["name"].set_axis(cells.index)


def users_first(cells: pd.DataFrame) -> pd.DataFrame:
    """Sort the user's own parts first, for a figure that shows only one case."""
    if "yours" not in cells:
        return cells
    return cells.sort_values("yours", key=lambda mark: mark.fillna("") == "", kind="stable")


def case_name(row: pd.Series, named: Collection[str] = (), among: Sequence[str] = _ORDER) -> str:
    """How a claim names the case of this row."""
    sizes = f"dim {row.dim:g}", f"r = {row.smoothness:g}"
    return ", ".join([*part_names(row, named, among), *sizes])


def part_labels(
    row: pd.Series, named: Collection[str] = (), among: Sequence[str] = _ORDER
) -> list[str]:
    """`part_names` as a figure shows them."""
    return list(map(style.label, part_names(row, named, among)))


def case_title(row: pd.Series, named: Collection[str] = (), among: Sequence[str] = _ORDER) -> str:
    """How a figure names the case of this row, on as many lines as one panel needs."""
    labels = part_labels(row, named, among)
    sizes = f"{style.inputs(row.dim)}, smoothness {row.smoothness:g}"
    separator = ",\n" if len("".join(labels)) > 16 else ", "
    return separator.join(filter(None, [", ".join(labels), sizes]))
