"""Read settings from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from pacjax.errors import UsageError
from pacjax.text import read_text


def _beside(value: Any, folder: Path) -> Any:
    """A target's file is looked for beside the configuration first, then as it is written."""
    if isinstance(value, list):
        return [_beside(item, folder) for item in value]
    if isinstance(value, dict):
        return {key: _beside(item, folder) for key, item in value.items()}
    if isinstance(value, str) and ".py:" in value:
        file, _, name = value.replace("\\", "/").rpartition(":")
        return f"{folder / file if (folder / file).is_file() else file}:{name}"
    return value


def read_config(path: Path) -> dict[str, Any]:
    """Top-level keys are settings, `profile` or `seed`. A table [NAME] is for one experiment."""
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Write lines such as dim = [1, 2], with straight "
            "quotes around text and single quotes around a Windows path."
        ) from error
    settings = values.pop("settings") if isinstance(values.get("settings"), dict) else {}
    return dict(_beside({**values, **settings}, path.expanduser().parent))
