"""The built-in target classes. Imports nothing heavy, so that `pacjax list` is quick."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Builtin:
    """An entry of the catalogue. Its module is imported only when the class is used."""

    location: str
    description: str
    revision: int = 1  # Raise it when the functions drawn change.


BUILTINS = {
    "sobolev": Builtin(
        "pacjax.targets.sobolev:sobolev",
        "Cosine series with random signs on the edge of the unit Sobolev ball of order r.",
    ),
}
