"""Commands that a user can paste."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from pacjax.plugins.catalogue import KINDS
from pacjax.study.catalogue import Experiment
from pacjax.study.settings import as_list


def command(*words: str, out: Path) -> str:
    """A command as a message shows it. It starts this pacjax, which may not be on the path."""
    found = shutil.which("pacjax")
    on_path = found and Path(found).parent == Path(sys.executable).parent
    program = ["pacjax"] if on_path else [sys.executable, "-m", "pacjax"]
    return f"`{shlex.join([*program, *words, '--out', str(out)])}`"


def from_python(run: dict[str, Any]) -> list[str]:
    """The parts in this run.json that were passed as objects, and so cannot be found again."""
    return [name for name, source in run.get("sources", {}).items() if source is None]


def overrides_of(experiment: Experiment, run: dict[str, Any]) -> dict[str, Any]:
    """The settings that repeat the call in this run.json. A user's part is named by its source."""
    earlier, sources = experiment.earlier(run["settings"]), run.get("sources", {})
    given = {k: v for k, v in earlier.items() if v != experiment.settings[k].default}
    for name, value in run["overrides"].items():
        if (setting := experiment.settings.get(name)) and setting.type in KINDS:
            found = [sources.get(each, each) for each in as_list(value)]
            value = found if isinstance(value, list) else found[0]
        given[name] = value
    return given


def rerun_words(experiment: Experiment, run: dict[str, Any]) -> list[str] | None:
    """The arguments that repeat the call in this run.json. None if it had objects from Python."""
    if from_python(run):
        return None
    words = ["run", run["experiment"], "--profile", run["profile"]]
    words += ["--seed", str(run["seed"])] if run["seed"] != experiment.seed(run["profile"]) else []
    for name, value in overrides_of(experiment, run).items():
        values = [str(each) for each in as_list(value)]
        if (setting := experiment.settings.get(name)) and setting.type in KINDS:
            known = KINDS[setting.type].builtins
            if not all(":" in each or each in known for each in values):
                return None
        if any("," in each or not each.isprintable() for each in values):
            return None
        words += ["--set", f"{name}={','.join(values)}"]
    return words


def rerun(experiment: Experiment, run: dict[str, Any], out: Path) -> str:
    """How to repeat that call into `out`, for a message."""
    words = rerun_words(experiment, run)
    return command(*words, out=out) if words else "its call of pacjax.run"
