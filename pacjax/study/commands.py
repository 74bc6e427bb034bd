"""Commands that a user can paste."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from pacjax.plugins.catalogue import KINDS
from pacjax.study.catalogue import Experiment


def command(*words: str, out: Path) -> str:
    """A command as a message shows it. It starts this pacjax, which may not be on the path."""
    found = shutil.which("pacjax")
    on_path = found and Path(found).parent == Path(sys.executable).parent
    program = ["pacjax"] if on_path else [sys.executable, "-m", "pacjax"]
    return f"`{shlex.join([*program, *words, '--out', str(out)])}`"


def rerun_words(experiment: Experiment, run: dict[str, Any]) -> list[str] | None:
    """The arguments that repeat the call in this run.json. None if it had objects from Python."""
    words = ["run", run["experiment"], "--profile", run["profile"]]
    words += ["--seed", str(run["seed"])] if run["seed"] != experiment.seed(run["profile"]) else []
    earlier = experiment.earlier(run["settings"])
    earlier = {k: v for k, v in earlier.items() if v != experiment.settings[k].default}
    sources = run.get("sources", {})
    for name, value in (earlier | run["overrides"]).items():
        values = [str(each) for each in (value if isinstance(value, list) else [value])]
        if (setting := experiment.settings.get(name)) and setting.type in KINDS:
            values = [sources.get(each, each) for each in values]
            known = KINDS[setting.type].builtins
            if not all(each and (":" in each or each in known) for each in values):
                return None
        if any("," in each or not each.isprintable() for each in values):
            return None
        words += ["--set", f"{name}={','.join(values)}"]
    return words


def rerun(experiment: Experiment, run: dict[str, Any], out: Path) -> str:
    """How to repeat that call into `out`, for a message."""
    words = rerun_words(experiment, run)
    return command(*words, out=out) if words else "its call of pacjax.run"
