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
    "barron": Builtin(
        "pacjax.targets.barron:barron",
        "Cosine series on the edge of the unit ball of the spectral Barron space of order s.",
    ),
    "holder": Builtin(
        "pacjax.targets.holder:holder",
        "Lacunary series, one plane wave an octave, in the unit Hölder-Zygmund ball of order r.",
    ),
    "bumps": Builtin(
        "pacjax.targets.bumps:bumps",
        "Least-favourable bumps with random signs at every dyadic width; Sobolev norm 1.",
    ),
    "ridge": Builtin(
        "pacjax.targets.ridge:ridge",
        "Single index: a Sobolev profile of order r along a random direction.",
    ),
    "teacher": Builtin(
        "pacjax.targets.teacher:teacher",
        "The paper's network with four tanh units and random weights; ignores the smoothness.",
    ),
    "analytic": Builtin(
        "pacjax.targets.analytic:analytic",
        "Runge's function at a random centre, analytic in a strip of half-width r/4.",
    ),
}
