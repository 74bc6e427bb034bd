"""Find experiments. Their TOML files are read without importing their code, which is slow."""

import functools
import importlib
import importlib.util
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from pacjax.errors import UsageError
from pacjax.study.settings import Setting, Settings, check_names

PROFILES = ("smoke", "quick", "full")
SHARED = Path(__file__).parent / "shared"


@dataclass(frozen=True)
class Experiment:
    """A TOML file, and the module that has `cells(settings)` and `report(table, settings)`.

    `statement`, `method` and the captions in `figures` are prose with $LaTeX$ in it. `limits`
    says in plain text which combinations of settings are refused. The report asks the
    `question` under the heading `group`, and gives the `answer` for the full profile alone.

    The file's `include` names files of shared settings, such as "sampler.toml". Each of its
    `profiles` replaces some defaults. A profile may also have a `seed`, the `commit` that froze it,
    and a list of `blocks` if its grid is not a product. `cells` is then called for each block.

    If a cell failed, `report` gets the other rows, and its claims become inconclusive. A module
    with `COUNTS_FAILURES = True` gets every row instead. One with `curve_of(cell)` takes each curve
    from the first block that has it.
    """

    name: str
    module_name: str
    title: str
    settings: Mapping[str, Setting]
    profiles: Mapping[str, Mapping[str, Any]]
    statement: str = ""
    method: str = ""
    figures: Mapping[str, str] | None = None
    order: float = 1000
    limits: str = ""
    group: str = "Other experiments"
    question: str = ""
    answer: str = ""

    @property
    def module(self) -> ModuleType:
        """The experiment's code."""
        return importlib.import_module(self.module_name)

    def seed(self, profile: str) -> int:
        """The profile's own `seed`, or 0."""
        return int(self.profiles.get(str(profile), {}).get("seed", 0))

    def frozen_at(self, profile: str, seed: int) -> str | None:
        """The `commit` that fixed the profile's rules, if this is the seed that its hash gives."""
        commit = self.profiles.get(profile, {}).get("commit")
        return commit if commit and int(commit[:7], 16) == seed else None

    def earlier(self, stored: Collection[str]) -> dict[str, Any]:
        """The values that a stored run had for the settings that it does not record."""
        own = (each for name, each in self.settings.items() if name not in stored)
        return {each.name: each.earlier for each in own if each.earlier is not None}

    def resolve(self, profile: str, overrides: Mapping[str, Any]) -> list[Settings]:
        """Defaults, then the profile, then the user's values: one set for each block.

        A profile whose grid is not a product lists its parts as `blocks`.
        """
        check_names("profile", [profile], PROFILES)
        defaults = {name: setting.default for name, setting in self.settings.items()}
        own = self.profiles.get(profile, {})
        common = {k: v for k, v in own.items() if k in defaults or k not in ("seed", "commit")}
        blocks = common.pop("blocks", [{}])
        chosen = self._parse({k: v for k, v in overrides.items() if v is not None})
        for name in list(chosen):  # A user's choice displaces the profile's other way of making it.
            for other in self.settings.values():
                if other.name == self.settings[name].instead_of or other.instead_of == name:
                    chosen.setdefault(other.name, other.parse(None))
        return [Settings(**{**self._parse({**defaults, **common, **b}), **chosen}) for b in blocks]

    def _parse(self, values: Mapping[str, Any]) -> dict[str, Any]:
        check_names(f"setting of {self.name}:", values, self.settings)
        return {name: self.settings[name].parse(value) for name, value in values.items()}


def shared_settings(*files: str, beside: Path = SHARED) -> dict[str, Setting]:
    """The settings that these files declare. Those not found `beside` are the library's."""
    paths = [beside / file if (beside / file).exists() else SHARED / file for file in files]
    tables = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
    return {name: Setting(name, **entry) for table in tables for name, entry in table.items()}


def _read(path: Path, package: str, stem: str) -> Experiment:
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8"))
        declared = shared_settings(*entries.pop("include", []), beside=path.parent)
        declared |= {
            name: Setting(name, **entry) for name, entry in entries.pop("settings", {}).items()
        }
        return Experiment(
            name=stem.replace("_", "-"),
            module_name=f"{package}.{stem}",
            settings=declared,
            profiles=entries.pop("profiles", {}),
            **entries,
        )
    except (OSError, TypeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{path} does not describe an experiment: {error}.") from error


@functools.cache
def experiments() -> dict[str, Experiment]:
    """Those of every package that is named in the entry-point group `pacjax.experiments`."""
    found = []
    for package in sorted({point.value for point in entry_points(group="pacjax.experiments")}):
        spec = importlib.util.find_spec(package)
        for folder in (spec.submodule_search_locations if spec else None) or []:
            found += [
                _read(p, package, p.parent.name) for p in Path(folder).glob("*/experiment.toml")
            ]
            flat = [p for p in Path(folder).glob("*.toml") if p.with_suffix(".py").exists()]
            found += [_read(path, package, path.stem) for path in flat]
    return {each.name: each for each in sorted(found, key=lambda e: (e.order, e.name))}


def find(names: Sequence[str]) -> list[Experiment]:
    """The experiments with these names; "all" stands for every one."""
    known = experiments()
    check_names("experiment", [name for name in names if name != "all"], known)
    return list(known.values()) if "all" in names else [known[n] for n in dict.fromkeys(names)]
