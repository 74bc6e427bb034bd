"""The old spellings by which stored results are found and read.

A cell's id and seeds hash its settings, so a name that a release has stored can never change.
A setting that an experiment gained later has its old value under `earlier` in its TOML file.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pacjax.plugins.catalogue import KINDS
from pacjax.plugins.part import Part
from pacjax.sampling.convergence import THRESHOLDS

# A cell that names no part of a kind means this one, whatever the default is today.
IMPLIED: dict[str, Any] = {
    "target": "sobolev",
    "estimator": "gibbs",
    "design": "grid",
    "noise_law": "gaussian",
    "prior": "first-rule",
    "activation": "tanh",
}
UNSTATED = ("estimator", "design", "noise_law", "prior")  # A trial leaves these out if implied.
_RENAMED = {"member": "draw", "keep_line": "curve"}
_HIDDEN_PRIOR = "random-features"  # Stored as hidden = "prior", with no estimator.
_BY_SIDE = ("grid", "distinct")  # Designs whose size is stored as that of a grid's side.


def _is_builtin(part: Part, *names: str) -> bool:
    return part.name in names and not part.is_users


def is_implied(part: Part) -> bool:
    """Whether a cell that names no part of its kind means this one."""
    return _is_builtin(part, IMPLIED[part.KIND])


def is_versioned(part: Part) -> bool:
    """Whether its version enters a cell's id. A first revision does for a target class alone."""
    return part.KIND == "target" or part.revision != 1


def is_users_name(name: object) -> bool:
    """Cells of release 0.1.0 have no column `yours`, so only the name shows a user's part."""
    return ":" in str(name)


def settings_of(fields: Mapping[str, Any], side: int | None) -> dict[str, Any]:
    """The fields of a `Trial` as its cell holds them. `side` is for a size that was given."""
    own = {
        _RENAMED.get(name, name): value
        for name, value in fields.items()
        if not (name in UNSTATED and is_implied(value))
    }
    if _is_builtin(fields["estimator"], _HIDDEN_PRIOR):
        own |= {"estimator": None, "hidden": "prior"}
    if _is_builtin(fields["design"], *_BY_SIDE):
        own |= {"design_size": None, "side": side}
    return own


def fields_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `settings_of`. The implied parts stay out."""
    names = {stored: name for name, stored in _RENAMED.items()}
    own = {names.get(name, name): value for name, value in settings.items()}
    if own.pop("hidden", None):
        own["estimator"] = _HIDDEN_PRIOR
    if side := own.pop("side", None):
        own["design_size"] = side ** own["dim"]
    return own


def layers_of(cells: pd.DataFrame) -> pd.DataFrame:
    """Release 0.2.0 also stored short runs of `layers`, and only R-hat as their health."""
    table = cells.reindex(columns=cells.columns.union(["short", "rhat", "width"], sort=False))
    if table["short"].notna().any():
        table = table[~table["short"].astype(bool)].assign(
            converged=lambda own: ~(own["rhat"] > THRESHOLDS.rhat)
        )
    return table


def complete(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells with every part named. Those that earlier releases stored name only some."""
    table = cells.reindex(columns=cells.columns.union([*KINDS, "hidden"], sort=False))
    table = table.astype(dict.fromkeys(KINDS, object))
    table.loc[table["hidden"].notna() & table["estimator"].isna(), "estimator"] = _HIDDEN_PRIOR
    return table.fillna(IMPLIED)
